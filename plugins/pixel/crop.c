/* `crop`, which keeps a box of the image. It is a pointwise copy whose reach has an offset. */
#include "pixel.h"

#include <inttypes.h>
#include <string.h>

static const char *const corner_names[] = {"x", "y", "z"};
static const char *const extent_names[] = {"width", "height", "depth"};

/* Updates the Bayer pattern in the metadata for a corner with an odd coordinate. An image of one
 * channel without a pattern may still be a mosaic, so it counts as having the default pattern of
 * `demosaic`. */
static void shift_bayer_pattern(clf_stage *stage)
{
    const int64_t *corner = stage->reach[0]->offset;
    const int64_t shift = corner[CLF_X] % 2 + corner[CLF_Y] % 2 * 2;
    const char *pattern = clf_input_metadata(stage, 0, CLF_BAYER_PATTERN, NULL);
    if (!pattern && stage->in[0]->channels == 1)
        pattern = "rggb";
    if (!shift || !pattern || strlen(pattern) != 4)
        return;
    char shifted[5] = {0};
    for (int i = 0; i < 4; i++)
        shifted[i] = pattern[i ^ shift];
    clf_output_metadata(stage, 0, CLF_BAYER_PATTERN, shifted, sizeof shifted);
}

static void declare_box(clf_stage *stage)
{
    clf_shape *out = stage->out[0];
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int64_t length = stage->in[0]->extent[axis];
        const int64_t corner = (int64_t)clf_number(stage, corner_names[axis]);
        const clf_value *extent = clf_param_value(stage, extent_names[axis]);
        out->extent[axis] = extent->given ? (int64_t)extent->number : clf_max(length - corner, 1);
        if (corner + out->extent[axis] > length)
            clf_fail(stage, CLF_ERROR_IMAGE,
                     "%s=%" PRId64 " with a %s of %" PRId64
                     " reaches past the image, whose %s is %" PRId64,
                     corner_names[axis], corner, extent_names[axis], out->extent[axis],
                     extent_names[axis], length);
        stage->reach[0]->offset[axis] = corner;
        out->origin[axis] += (double)corner * (out->spacing[axis] != 0 ? out->spacing[axis] : 1);
    }
    stage->reach[0]->access = CLF_ACCESS_WINDOW;
    shift_bayer_pattern(stage);
}

static void configure(clf_stage *stage)
{
    declare_box(stage);
    if (clf_type_is_int32(stage->in[0]->type))
        forward_to_twin(stage, &crop_int32_filter);
}

static void record_int32(clf_builder *builder)
{
    launch_integer_map(builder, 1, 0);
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    int64_t corner[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++)
        corner[axis] = (int64_t)clf_number(stage, corner_names[axis]);
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        clf_site site = clf_array_site(out, i);
        for (int axis = 0; axis < CLF_AXES; axis++)
            site.at[axis] += corner[axis];
        out->samples[i] = clf_array_read(in, site, (clf_border){0});
    }
}

#define CORNER(axis, what)                                                                         \
    {                                                                                              \
        .name = (axis), .type = CLF_PARAM_INT, .help = "the first " what " to keep",               \
        .fallback = "0", .max = (double)CLF_MAX_EXTENT                                             \
    }
#define EXTENT(extent, what)                                                                       \
    {                                                                                              \
        .name = (extent), .type = CLF_PARAM_INT, .help = what " to keep; without it, the rest",    \
        .optional = true, .min = 1, .max = (double)CLF_MAX_EXTENT                                  \
    }

static const clf_param params[] = {
    CORNER("x", "column"),
    CORNER("y", "row"),
    CORNER("z", "slice"),
    EXTENT("width", "columns"),
    EXTENT("height", "rows"),
    EXTENT("depth", "slices"),
    {0},
};

const clf_filter crop_filter = {
    .name = "crop",
    .summary = "Keeps a box of the image",
    .notes = "The box must lie inside the image. The image's origin moves to its corner, and a "
             "Bayer pattern moves with it.",
    .params = params,
    .inputs = input_of_any_type,
    .configure = configure,
    .pointwise = "crop.cl",
    .reference = reference,
    .examples =
        (const clf_example[]){
            {.args = "x=3 y=2 width=20"},
            {.args = "x=1 z=2 height=4", .rank = 3},
            {0},
        },
};

const clf_filter crop_int32_filter = {
    .name = "crop_int32",
    .summary = "Does the work of crop for 32-bit integers, exactly",
    .params = params,
    .inputs =
        (const clf_port[]){
            {"in", "the integers", .types = CLF_TYPE_BIT(CLF_U32) | CLF_TYPE_BIT(CLF_I32)}, {0}},
    .configure = declare_box,
    .record = record_int32,
    .reference = reference,
    .examples = (const clf_example[]){{.args = "x=1 y=1"}, {0}},
    .flags = CLF_FILTER_INTERNAL,
};
