/* `onnx_network`, which runs a model's network for some outputs of one size. */
#include "onnx.h"

#include "blend.h"
#include "common/nn/graph/regions.h"
#include "common/placement.h"

#include <clfilter/colour.h>

#include <math.h>
#include <string.h>

#define LARGEST_HALF      65504.0
#define LEAST_NORMAL_HALF 0x1p-14
#define NO_TILING(size)                                                                            \
    "the network takes statistics of the whole image, so no tiling is exact; to blend windows "    \
    "of its training size, add for example window=" size " overlap=0.5"

/* One input of a network, as the context of its reach. */
typedef struct input_reach {
    const struct model_stage *owner;
    int port;
} input_reach;

typedef struct model_stage {
    const onnx_model *model;
    const network *net;      /* This is NULL if the outputs cannot be made. */
    const char *refusal;     /* This then says why, unless the model has no such output. */
    const blending *windows; /* This is NULL if the network takes the whole image. */
    bool fits_half;
    input_reach reaches[MAX_MODEL_INPUTS];
} model_stage;

static clf_box reach_of(const void *context, const clf_box *out)
{
    const input_reach *own = context;
    const model_stage *s = own->owner;
    return s->windows ? blended_region(s->windows, out) : input_region(s->net, own->port, out);
}

/* Returns whether halves can hold all weights. The scale factors that are fused into a conv layer
 * may make its weights so small that they would lose their digits. */
static bool has_half_weights(const network *net)
{
    for (int i = 0; i < net->count; i++) {
        const operation *op = tensor_of(net, i);
        const double largest = op->kind == OP_CONV ? largest_weight(&op->conv) : 0;
        /* A folded weight of a coarse input is the sum of up to 2x2 weights. */
        if (largest > 0 && (largest < LEAST_NORMAL_HALF ||
                            largest * (op->conv.is_coarse ? 2 * 2 : 1) > LARGEST_HALF))
            return false;
    }
    return true;
}

/* Returns how many pixels of the input lie before the first that an output covers. Conv layers
 * without padding take the same margin off both ends, and a crop need not. */
static double margin_before(const network *sample, int tensor, int axis)
{
    const operation *op = tensor_of(sample, tensor);
    const double lost =
        (double)tensor_of(sample, 0)->extent[axis] - op->step[axis] * (double)op->extent[axis];
    return op->step[axis] > 0 && fabs(lost) > 1e-3 ? lost / 2 + shift_by_crops(sample, tensor, axis)
                                                   : 0;
}

/* Sets the output's shape, and keeps its samples at their places. */
static void shape_output(clf_stage *stage, const model_stage *s, const survey *known, int output)
{
    const operation *result = tensor_of(s->net, s->net->output);
    const operation *sample = tensor_of(known->sample.net, known->sample.outputs[output]);
    clf_shape *out = stage->out[0];
    out->type = CLF_F32;
    out->channels = result->channels;
    affine to_input = {0};
    for (int axis = 0; axis < CLF_AXES; axis++) {
        out->extent[axis] = s->windows ? s->windows->axes[axis].out_extent : result->extent[axis];
        const double whole = (double)stage->in[0]->extent[axis] / (double)out->extent[axis];
        const double step = sample->step[axis] > 0 ? sample->step[axis] : whole;
        to_input.at[axis][axis] = step;
        to_input.at[axis][OFFSET_COLUMN] =
            margin_before(known->sample.net, known->sample.outputs[output], axis) + (step - 1) / 2;
    }
    move_metadata(stage, &to_input);
}

/* Removes what the metadata says of the input's channels, and marks the output's as new, so that a
 * writer does not give them a file's own settings either. */
static void forget_channels(clf_stage *stage)
{
    static const char *const entries[] = {CLF_CHANNEL_NAMES, CLF_MAIN_LAYER,     CLF_ALPHA,
                                          CLF_ICC_PROFILE,   CLF_CHROMATICITIES, CLF_BAYER_PATTERN};
    for (size_t i = 0; i < CLF_COUNT(entries); i++)
        clf_output_metadata(stage, 0, entries[i], NULL, 0);
    forget_camera(stage);
    const size_t count = (size_t)stage->out[0]->channels;
    int64_t *sources = clf_allocate(stage, count, sizeof *sources);
    for (size_t i = 0; sources && i < count; i++)
        sources[i] = -1;
    clf_output_metadata(stage, 0, CLF_SOURCE_CHANNELS, sources, count * sizeof *sources);
}

/* Tiles that start on the grid waste no work on its coarse levels. Statistics of the whole image
 * leave no way to cut it at all. */
static void align_tiles(clf_stage *stage, const model_stage *s, const survey *known)
{
    const operation *result = tensor_of(s->net, s->net->output);
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const double step = result->step[axis];
        const bool is_whole = !s->windows && spans_axis(s->net, axis);
        stage->alignment[axis] =
            s->windows ? blended_alignment(s->windows, axis)
            : is_whole ? result->extent[axis]
            : step > 0 ? llround(fmin((double)known->grid[axis] / step, CLF_MAX_EXTENT))
                       : 1;
        if (is_whole)
            clf_set_memory_advice(stage, axis_count_of(known->layout) == 3 ? NO_TILING("128,128,64")
                                                                           : NO_TILING("256,256"));
    }
}

static void configure(clf_stage *stage)
{
    model_stage *s = stage->state = clf_allocate(stage, 1, sizeof *s);
    if (!s || !(s->model = load_any_model(stage, NULL)))
        return;
    const clf_value *listed = clf_param_value(stage, "outputs");
    const int count = (int)clf_min((int64_t)listed->count, MAX_MODEL_OUTPUTS);
    int outputs[MAX_MODEL_OUTPUTS] = {0};
    for (int i = 0; i < count; i++)
        if ((outputs[i] = (int)listed->list[i]) >= s->model->output_count)
            return;

    given_input inputs[MAX_MODEL_INPUTS];
    read_inputs(stage, inputs);
    survey known;
    if (!survey_model(stage, s->model, clf_param_value(stage, "layout")->text, inputs, &known))
        return;
    blending *windows = NULL;
    if (clf_param_value(stage, "window")->given &&
        !(windows = plan_windows(stage, axis_count_of(known.layout), inputs)))
        return;
    const network *net = fit_model(stage, s->model, &known, inputs, outputs, count);
    if (!net)
        return;
    if (clf_param_value(stage, "most_work")->given &&
        reference_work(net) > clf_number(stage, "most_work")) {
        clf_fail(stage, CLF_ERROR_IMAGE, "%s takes more work than most_work allows",
                 s->model->path);
        return;
    }
    if (windows && !place_results(windows, net)) {
        s->refusal = "the result of a window does not cover that window, so windows cannot be "
                     "blended; leave out window, or choose a size on the network's grid";
        return;
    }
    s->net = net;
    s->windows = windows;
    s->fits_half = has_half_weights(net);
    shape_output(stage, s, &known, outputs[0]);
    /* A graph does not say what its results mean. Only a sole output with as many channels as the
     * input may be the same picture again, as a denoiser's is. */
    if (s->model->output_count > 1 || stage->out[0]->channels != stage->in[0]->channels)
        forget_channels(stage);
    align_tiles(stage, s, &known);
    for (int port = 0; port < MAX_MODEL_INPUTS; port++) {
        s->reaches[port] = (input_reach){s, port};
        if (stage->in[port]->type)
            clf_set_box_reach(stage, port, reach_of, &s->reaches[port]);
    }
}

/* Returns the stage's state, or NULL after failing it. `onnx` has a stage for every port, so an
 * output that cannot be made is a fault only now that it is used. */
static const model_stage *usable_state(const clf_stage *stage)
{
    const model_stage *s = stage->state;
    if (s->refusal)
        clf_fail(stage, CLF_ERROR_IMAGE, "%s: %s", s->model->path, s->refusal);
    else if (!s->net)
        clf_fail(stage, CLF_ERROR_USAGE, "%s has only %d output%s, so give it no more labels",
                 s->model->path, s->model->output_count, s->model->output_count == 1 ? "" : "s");
    return s->net ? s : NULL;
}

static void record(clf_builder *builder, const conv_method *method)
{
    const model_stage *s = usable_state(builder->stage);
    if (!s)
        return;
    network_call call = {builder, method, s->net, builder->in, .ignores_size = true};
    if (method->tensor_type == CLF_F16)
        call.overflow =
            clf_give_up_flag(builder, "a value overflows half precision, so the work is "
                                      "done again in float; precision=f32 starts there");
    if (s->windows)
        record_blended(s->windows, call);
    else
        record_network(&call, builder->out[0]);
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const model_stage *s = usable_state(stage);
    if (s && s->windows)
        blended_reference(stage, s->windows, s->net, in, out);
    else if (s)
        network_reference(stage, s->net, in, out);
}

static bool suits_half(const clf_stage *stage, const clf_traits *traits)
{
    const model_stage *s = stage->state;
    return may_use_half(stage, traits) && s->fits_half;
}

CONV_VARIANTS(variants, record, suits_half);

const clf_filter onnx_network_filter = {
    .name = "onnx_network",
    .summary = "Runs an ONNX model for some of its outputs, whose channels it joins",
    .params =
        (const clf_param[]){
            MODEL_PARAMS,
            PRECISION_PARAM,
            WINDOW_PARAMS,
            {.name = "outputs",
             .type = CLF_PARAM_INT_LIST,
             .help = "the outputs, counted from 0",
             .max = MAX_MODEL_OUTPUTS - 1},
            {.name = "most_work",
             .type = CLF_PARAM_FLOAT,
             .optional = true,
             .help = "refuse a network whose C reference takes more steps, as a fuzzer must"},
            {0},
        },
    .inputs = model_ports,
    .configure = configure,
    .variants = variants,
    .tunables = conv_tunables,
    .reference = reference,
    .examples =
        (const clf_example[]){
            {.args = "model=example outputs=0", .rank = 3, .channels = 3, .long_tail = true},
            {.args = "model=example outputs=0 window=16,12", .channels = 3},
            {0}},
    .flags = CLF_FILTER_INTERNAL,
};
