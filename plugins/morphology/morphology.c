/* The descriptors of the six filters, and how the compound ones chain `erode` and `dilate`. */
#include "morphology.h"

#include <string.h>

/* Returns the new state of a stage of any of the six filters, or NULL after failing the stage.
 * `steps` is the number of erosions and dilations that the filter chains. */
static morphology *configure_window(clf_stage *stage, int steps)
{
    morphology *m = stage->state = clf_allocate(stage, 1, sizeof *m);
    if (!m || !configure_footprint(stage, m))
        return NULL;
    int64_t halo[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++)
        halo[axis] = steps * (m->shape.bounds.extent[axis] / 2);
    clf_set_window(stage, 0, halo, clf_stage_border(stage));
    stage->reach[FOOTPRINT_PORT]->access = CLF_ACCESS_VALUES;
    return m;
}

static void configure_erode(clf_stage *stage)
{
    configure_window(stage, 1);
}

static void configure_dilate(clf_stage *stage)
{
    morphology *m = configure_window(stage, 1);
    if (m)
        m->dilates = true;
}

/* Adds a stage of `erode` or `dilate` with this stage's arguments. Returns its result, or 0. */
static clf_node add_step(clf_stage *stage, bool dilates, clf_node source)
{
    const clf_value *radius = clf_param_value(stage, "radius");
    const clf_value *matrix = clf_param_value(stage, "footprint");
    clf_arg args[] = {
        {.name = "footprint", .image = stage->in[FOOTPRINT_PORT]->node},
        {.name = "shape", .text = clf_param_value(stage, "shape")->text},
        {.name = "physical", .numbers = &clf_param_value(stage, "physical")->number},
        {.name = "border", .text = clf_param_value(stage, "border")->text},
        {.name = "value", .numbers = &clf_param_value(stage, "value")->number},
    };
    if (radius->given)
        args[0] = (clf_arg){.name = "radius", .numbers = radius->axes, .count = CLF_AXES};
    else if (matrix->given)
        args[0] = (clf_arg){.name = "footprint",
                            .numbers = matrix->list,
                            .count = matrix->count,
                            .columns = (size_t)matrix->extent[CLF_X],
                            .rows = (size_t)matrix->extent[CLF_Y]};
    const char *filter = dilates ? "dilate" : "erode";
    return source ? clf_add_stage(stage, filter, source, args, CLF_COUNT(args)) : 0;
}

/* This says what one of the four compound filters does. */
typedef struct compound {
    bool closes;    /* The dilation comes before the erosion. */
    bool subtracts; /* The result is the distance between the input and what those two leave. */
} compound;

static void configure_compound(clf_stage *stage, compound kind)
{
    if (!configure_window(stage, 2))
        return;
    const clf_node in = stage->in[0]->node;
    clf_node result = add_step(stage, !kind.closes, add_step(stage, kind.closes, in));
    const clf_arg args[] = {
        {.name = "original", .image = in},
        {.name = "closed", .numbers = &(double){kind.closes}},
    };
    if (result && kind.subtracts)
        result = clf_add_stage(stage, "tophat_difference", result, args, CLF_COUNT(args));
    if (result)
        clf_forward(stage, 0, result);
}

static void copy_input(const clf_array *in, const clf_array *out)
{
    memcpy(out->samples, in->samples, (size_t)clf_array_count(out) * sizeof(double));
}

static void reference_extreme(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    copy_input(in, out);
    reference_step(stage, in, ((const morphology *)stage->state)->dilates, out);
}

/* Replaces an opened or closed image by its distance from the original. */
static void subtract(const clf_array *image, const clf_array *original, bool closed)
{
    for (int64_t i = 0; i < clf_array_count(image); i++)
        image->samples[i] = closed ? image->samples[i] - original->samples[i]
                                   : original->samples[i] - image->samples[i];
}

static void reference_compound(const clf_stage *stage, const clf_array *in, const clf_array *out,
                               compound kind)
{
    copy_input(in, out);
    reference_step(stage, in, kind.closes, out);
    reference_step(stage, in, !kind.closes, out);
    if (kind.subtracts)
        subtract(out, in, kind.closes);
}

/* Defines configure_NAME and reference_NAME for a compound filter. */
#define COMPOUND_CALLBACKS(name, ...)                                                              \
    static void configure_##name(clf_stage *stage)                                                 \
    {                                                                                              \
        configure_compound(stage, (compound){__VA_ARGS__});                                        \
    }                                                                                              \
    static void reference_##name(const clf_stage *stage, const clf_array *in,                      \
                                 const clf_array *out)                                             \
    {                                                                                              \
        reference_compound(stage, in, out, (compound){__VA_ARGS__});                               \
    }

COMPOUND_CALLBACKS(open, .closes = false)
COMPOUND_CALLBACKS(close, .closes = true)
COMPOUND_CALLBACKS(tophat, .closes = false, .subtracts = true)
COMPOUND_CALLBACKS(blackhat, .closes = true, .subtracts = true)

static const clf_param params[] = {
    {.name = "radius",
     .type = CLF_PARAM_FLOAT_AXES,
     .help = "how far the footprint reaches from its centre; 0 leaves an axis alone",
     .optional = true,
     .max = 1e9},
    {.name = "shape",
     .type = CLF_PARAM_CHOICE,
     .help = "a ball holds the offsets d for which the sum of (d / radius)^2 is at most 1",
     .fallback = "box",
     .choices = "box|ball"},
    {.name = "physical",
     .type = CLF_PARAM_BOOL,
     .help = "radius is in the units of the image's spacing, not in samples",
     .fallback = "false"},
    {.name = "footprint",
     .type = CLF_PARAM_MATRIX,
     .help = "in place of radius, the samples that are not 0 in 0,1,0/1,1,1/0,1,0 or in @image",
     .optional = true},
    CLF_BORDER_PARAMS,
    {0},
};

#define FOOTPRINT_INPUT                                                                            \
    {                                                                                              \
        .name = "footprint", .help = "any shape, in 2D or 3D", .optional = true, .max_channels = 1 \
    }

/* A filter that only selects samples keeps 32-bit integers, and one that subtracts takes floats in
 * their place. */
static const clf_port inputs[] = {
    {.name = "in", .help = "the image to filter", .types = CLF_ALL_TYPES},
    FOOTPRINT_INPUT,
    {0},
};

static const clf_port subtracting_inputs[] = {
    {.name = "in", .help = "the image to filter"},
    FOOTPRINT_INPUT,
    {0},
};

static const clf_variant variants[] = {
    {.name = "gpu", .record = record_gpu, .for_gpu = true, .can_run = gpu_can_run},
    {.name = "cpu", .record = record_cpu, .for_cpu = true, .can_run = cpu_can_run},
    {0},
};

static const clf_tunable tunables[] = {
    {.name = "group", .help = "work-items in a GPU group", .candidates = {128, 256, 512}},
    {.name = "strip", .help = "bytes across a CPU strip", .candidates = {1024, 2048, 4096, 8192}},
    {0},
};

#define EXTREME_NOTES(scipy_name)                                                                  \
    "The result is exact, and equals that of scipy.ndimage." scipy_name ", also for a footprint "  \
    "that has an even side or is not symmetric. It is NaN wherever the footprint holds a NaN, "    \
    "and infinity is an ordinary value. The cost of a box hardly grows with its radius. That of "  \
    "another footprint grows with the number of its runs along x, which is at most 262144."

#define CHAIN_NOTES(scipy_name)                                                                    \
    "The result equals that of scipy.ndimage." scipy_name ". The border applies to both steps, "   \
    "and NaN spreads over the footprint in each."

#define DIFFERENCE_NOTES(scipy_name)                                                               \
    CHAIN_NOTES(scipy_name)                                                                        \
    " Infinity less infinity is NaN. The result has the input's type, or `f32` for 32-bit "        \
    "integers, and where an integer does "                                                         \
    "not fit, it saturates while SciPy's wraps round. That happens to an `i16` difference above "  \
    "32767, and to a negative difference in an unsigned type, which only the border can cause. "   \
    "Convert to `f32` first to keep those."

static const clf_filter erode = {
    .name = "erode",
    .summary = "Takes the least sample in a box, a ball or any footprint",
    .notes = EXTREME_NOTES("grey_erosion"),
    .params = params,
    .inputs = inputs,
    .configure = configure_erode,
    .variants = variants,
    .tunables = tunables,
    .reference = reference_extreme,
    .examples =
        (const clf_example[]){
            {.args = "radius=1"},
            {.args = "radius=5 shape=ball"},
            {.args = "radius=25,11"},
            {.args = "radius=2,1,3", .rank = 3},
            {0},
        },
};

static const clf_filter dilate = {
    .name = "dilate",
    .summary = "Takes the greatest sample in a box, a ball or any footprint",
    .notes = EXTREME_NOTES("grey_dilation"),
    .params = params,
    .inputs = inputs,
    .configure = configure_dilate,
    .variants = variants,
    .tunables = tunables,
    .reference = reference_extreme,
    .examples =
        (const clf_example[]){
            {.args = "footprint=1,1,0,0/0,1,1,1"},
            {.args = "radius=3,3,1.5 shape=ball", .rank = 3},
            {.args = "footprint=@side", .side_extent = {6, 3, 1}},
            {0},
        },
};

static const clf_filter open_filter = {
    .name = "open",
    .summary = "Erodes and then dilates, which removes bright details smaller than the footprint",
    .notes = CHAIN_NOTES("grey_opening"),
    .params = params,
    .inputs = inputs,
    .configure = configure_open,
    .reference = reference_open,
    .examples = (const clf_example[]){{.args = "radius=1"}, {0}},
};

static const clf_filter close_filter = {
    .name = "close",
    .summary = "Dilates and then erodes, which fills dark details smaller than the footprint",
    .notes = CHAIN_NOTES("grey_closing"),
    .params = params,
    .inputs = inputs,
    .configure = configure_close,
    .reference = reference_close,
    .examples = (const clf_example[]){{.args = "footprint=0,1,0/1,1,1/0,1,0"}, {0}},
};

static const clf_filter tophat = {
    .name = "tophat",
    .summary = "Subtracts the opening from the image, which leaves bright details on no background",
    .notes = DIFFERENCE_NOTES("white_tophat"),
    .params = params,
    .inputs = subtracting_inputs,
    .configure = configure_tophat,
    .reference = reference_tophat,
    .examples = (const clf_example[]){{.args = "radius=4 shape=ball"}, {0}},
};

static const clf_filter blackhat = {
    .name = "blackhat",
    .summary = "Subtracts the image from its closing, which leaves dark details as bright ones",
    .notes = DIFFERENCE_NOTES("black_tophat"),
    .params = params,
    .inputs = subtracting_inputs,
    .configure = configure_blackhat,
    .reference = reference_blackhat,
    .examples = (const clf_example[]){{.args = "radius=3"}, {0}},
};

static void configure_difference(clf_stage *stage)
{
    (void)stage;
}

static void reference_difference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    copy_input(in, out);
    subtract(out, &in[1], clf_number(stage, "closed") != 0);
}

static const clf_filter difference = {
    .name = "tophat_difference",
    .summary = "Takes the difference that ends `tophat` and `blackhat`",
    .notes = "NaN stays NaN, and infinity less infinity is NaN.",
    .params =
        (const clf_param[]){
            {.name = "closed",
             .type = CLF_PARAM_BOOL,
             .help = "the input is a closing, and not an opening",
             .fallback = "false"},
            {0},
        },
    .inputs =
        (const clf_port[]){
            {.name = "in", .help = "the opened or closed image"},
            {.name = "original", .help = "the image before that"},
            {0},
        },
    .configure = configure_difference,
    .pointwise = "difference.cl",
    .reference = reference_difference,
    .examples = (const clf_example[]){{.args = "original=@side"}, {0}},
    .flags = CLF_FILTER_INTERNAL,
};

CLF_PLUGIN(&erode, &dilate, &open_filter, &close_filter, &tophat, &blackhat, &difference);
