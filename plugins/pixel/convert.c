/* `convert`, the pointwise filter that scales samples and changes their type. */
#include "pixel.h"

#include <math.h>

/* Within these limits, sample * scale + offset fits in 64 bits. */
#define MAX_EXACT_SCALE  0x1p30
#define MAX_EXACT_OFFSET 0x1p40

/* Converts a camera's black or white levels in the metadata, because they are in the samples'
 * units. */
static void convert_levels(clf_stage *stage, const char *entry)
{
    size_t bytes = 0;
    const double *known = clf_input_metadata(stage, 0, entry, &bytes);
    double levels[3];
    if (!known || bytes > sizeof levels || bytes % sizeof *levels)
        return;
    for (size_t i = 0; i < bytes / sizeof *levels; i++)
        levels[i] = known[i] * clf_number(stage, "scale") + clf_number(stage, "offset");
    clf_output_metadata(stage, 0, entry, levels, bytes);
}

static void declare_output(clf_stage *stage)
{
    const clf_value *type = clf_param_value(stage, "type");
    if (type->given)
        stage->out[0]->type = (clf_type)(CLF_U8 + (int)type->number);
    convert_levels(stage, CLF_BLACK_LEVEL);
    convert_levels(stage, CLF_WHITE_LEVEL);
    scale_opaque_alpha(stage);
}

static bool is_whole_within(double number, double limit)
{
    return number == rint(number) && fabs(number) <= limit;
}

/* Returns whether the stage takes integers to integers by whole numbers. It reads the parameters
 * last, because they then cannot vary between runs. */
static bool works_in_integers(const clf_stage *stage)
{
    return !clf_type_is_float(stage->in[0]->type) && !clf_type_is_float(stage->out[0]->type) &&
           is_whole_within(clf_number(stage, "scale"), MAX_EXACT_SCALE) &&
           is_whole_within(clf_number(stage, "offset"), MAX_EXACT_OFFSET);
}

static void configure(clf_stage *stage)
{
    const clf_type from = stage->in[0]->type;
    /* As with any filter that computes, 32-bit integers become f32 unless a type is asked for. */
    if (clf_type_is_int32(from) && !clf_param_value(stage, "type")->given &&
        (clf_number(stage, "scale") != 1 || clf_number(stage, "offset") != 0))
        stage->out[0]->type = CLF_F32;
    declare_output(stage);
    if ((clf_type_is_int32(from) || clf_type_is_int32(stage->out[0]->type)) &&
        works_in_integers(stage))
        forward_to_twin(stage, &convert_int32_filter);
}

static void configure_int32(clf_stage *stage)
{
    declare_output(stage);
    stage->reach[0]->access = CLF_ACCESS_WINDOW;
    if (!works_in_integers(stage))
        clf_fail(stage, CLF_ERROR_IMAGE,
                 "it takes only integer types and whole numbers; use convert");
}

static void record_int32(clf_builder *builder)
{
    launch_integer_map(builder, (int64_t)clf_number(builder->stage, "scale"),
                       (int64_t)clf_number(builder->stage, "offset"));
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const double scale = clf_number(stage, "scale"), offset = clf_number(stage, "offset");
    for (int64_t i = 0; i < clf_array_count(out); i++)
        out->samples[i] = in->samples[i] * scale + offset;
}

static const clf_param params[] = {
    {.name = "type",
     .type = CLF_PARAM_CHOICE,
     .help =
         "the new type; without it the type stays, but u32 and i32 become f32 if scaled or offset",
     .optional = true,
     .choices = "u8|u16|i16|f16|f32|u32|i32"},
    {.name = "scale", .type = CLF_PARAM_FLOAT, .help = "a factor", .fallback = "1"},
    {.name = "offset", .type = CLF_PARAM_FLOAT, .help = "added last", .fallback = "0"},
    {0},
};

const clf_filter convert_filter = {
    .name = "convert",
    .summary = "Changes the sample type, as value * scale + offset",
    .notes = "Integers round to nearest even and saturate, and NaN becomes 0. Floats are never "
             "clipped: what is too large for f16 becomes infinity. Between u32 or i32 and any "
             "integer type, the result is exact if scale and offset are whole numbers, up to "
             "2^30 and 2^40. All else is computed in f32, which has 24 bits.",
    .params = params,
    .inputs = input_of_any_type,
    .configure = configure,
    .pointwise = "convert.cl",
    .reference = reference,
    .examples =
        (const clf_example[]){
            {.args = "type=u8 scale=0.5 offset=10"},
            {.args = "scale=-1.5 offset=100"},
            {.args = "type=i32 scale=-70000.5", .tolerance = 1e-7},
            {0},
        },
};

const clf_filter convert_int32_filter = {
    .name = "convert_int32",
    .summary = "Does the work of convert to or from 32-bit integers, exactly",
    .params = params,
    .inputs = input_of_any_type,
    .configure = configure_int32,
    .record = record_int32,
    .reference = reference,
    .examples = (const clf_example[]){{.args = "type=u32"},
                                      {.args = "type=i32 scale=-3 offset=2147483648"},
                                      {0}},
    .flags = CLF_FILTER_INTERNAL,
};
