/* `convert`, the pointwise filter that scales samples and changes their type. */
#include "pixel.h"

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

static void configure(clf_stage *stage)
{
    const clf_value *type = clf_param_value(stage, "type");
    if (type->given)
        stage->out[0]->type = (clf_type)(CLF_U8 + (int)type->number);
    convert_levels(stage, CLF_BLACK_LEVEL);
    convert_levels(stage, CLF_WHITE_LEVEL);
    scale_opaque_alpha(stage);
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const double scale = clf_number(stage, "scale"), offset = clf_number(stage, "offset");
    for (int64_t i = 0; i < clf_array_count(out); i++)
        out->samples[i] = in->samples[i] * scale + offset;
}

const clf_filter convert_filter = {
    .name = "convert",
    .summary = "Changes the sample type, as value * scale + offset",
    .notes = "Integers round to nearest even and saturate, and NaN becomes 0. Floats are never "
             "clipped: what is too large for f16 becomes infinity.",
    .params =
        (const clf_param[]){
            {.name = "type",
             .type = CLF_PARAM_CHOICE,
             .help = "the new type; without it the type stays",
             .optional = true,
             .choices = "u8|u16|i16|f16|f32|u32|i32"},
            {.name = "scale", .type = CLF_PARAM_FLOAT, .help = "a factor", .fallback = "1"},
            {.name = "offset", .type = CLF_PARAM_FLOAT, .help = "added last", .fallback = "0"},
            {0},
        },
    .configure = configure,
    .pointwise = "convert.cl",
    .reference = reference,
    .examples =
        (const clf_example[]){
            {.args = "type=u8 scale=0.5 offset=10"},
            {.args = "scale=-1.5 offset=100"},
            {0},
        },
};
