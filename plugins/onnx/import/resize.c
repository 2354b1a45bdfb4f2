/* Resize, and Upsample, which it replaced. */
#include "nodes.h"

#include <math.h>
#include <string.h>

/* A scale must lie between this and its inverse. */
#define MAX_SCALE 0x1p20

/* The scale along each dimension. */
typedef struct scales {
    double at[MAX_RANK];
    bool were_sizes;
} scales;

/* Makes the scales along `axes` equal, if the node asks to keep the aspect ratio. */
static void keep_aspect(importer *imp, dimension_set axes, scales *s)
{
    enum { STRETCH, NOT_LARGER };
    const int policy =
        choice_attribute(imp, "keep_aspect_ratio_policy",
                         (const char *[]){"stretch", "not_larger", "not_smaller", NULL});
    double common = policy == NOT_LARGER ? INFINITY : 0;
    for (int d = 0; d < MAX_RANK; d++)
        if (has_dimension(axes, d))
            common = policy == NOT_LARGER ? fmin(common, s->at[d]) : fmax(common, s->at[d]);
    for (int d = 0; policy != STRETCH && d < MAX_RANK; d++)
        s->at[d] = has_dimension(axes, d) ? common : 1;
}

/* `is_old` is true for the forms before opset 11, which have only scales. */
static scales read_scales(importer *imp, const dimensions *shape, bool is_old)
{
    const Onnx__Attribute *attribute = find_attribute(imp, "scales");
    const integers axes = integers_of(imp, "axes", ONLY_AN_ATTRIBUTE);
    scales s = {.were_sizes = !is_old && has_input(imp, 3)};
    const value given = attribute ? no_value()
                                  : constant_input(imp, is_old         ? 1
                                                        : s.were_sizes ? 3
                                                                       : 2);
    const int count = axes.count ? axes.count : shape->rank;
    if ((attribute ? (int64_t)attribute->n_floats : element_count(&given)) != count)
        network_fail(imp->net, CLF_ERROR_FILE, "it needs a scale or a size for each axis");
    for (int d = 0; d < MAX_RANK; d++)
        s.at[d] = 1;
    for (int i = 0; !imp->net->status && i < count; i++) {
        const int d = dimension_at(imp, axes.count ? axes.at[i] : i, shape->rank);
        s.at[d] = attribute ? attribute->floats[i] : constant_at(&given, i);
        s.at[d] /= s.were_sizes ? (double)shape->at[d] : 1;
        if (!(s.at[d] <= MAX_SCALE && s.at[d] >= 1 / MAX_SCALE))
            network_fail(imp->net, CLF_ERROR_FILE, "its scale or size is out of range");
    }
    if (s.were_sizes)
        keep_aspect(imp,
                    axes.count ? dimensions_in(imp, &axes, shape->rank) : dimensions_from(0, count),
                    &s);
    return s;
}

/* Returns all that the node says of an axis, except for the scale. */
static resample_axis read_method(importer *imp, bool is_old)
{
    static const char *const methods[] = {"nearest", "linear", "cubic", "bilinear", NULL};
    static const resample_method method_of[] = {RESAMPLE_NEAREST, RESAMPLE_LINEAR, RESAMPLE_CUBIC,
                                                RESAMPLE_LINEAR};
    /* These two lists are in the order of their enumerations. */
    static const char *const mappings[] = {"half_pixel",
                                           "half_pixel_symmetric",
                                           "pytorch_half_pixel",
                                           "align_corners",
                                           "asymmetric",
                                           "tf_half_pixel_for_nn",
                                           NULL};
    static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor",
                                            "ceil", NULL};
    const resample_method method = method_of[choice_attribute(imp, "mode", methods)];
    return (resample_axis){
        method,
        SINGLE_TAP,
        .mapping = is_old ? MAP_ASYMMETRIC
                          : (resize_mapping)choice_attribute(imp, "coordinate_transformation_mode",
                                                             mappings),
        .rounding =
            is_old ? ROUND_DOWN : (resize_rounding)choice_attribute(imp, "nearest_mode", roundings),
        .cubic_coefficient = float_attribute(imp, "cubic_coeff_a", -0.75f),
        .excludes_outside = integer_attribute(imp, "exclude_outside", 0),
        .antialiases = integer_attribute(imp, "antialias", 0)};
}

/* Returns how often an axis repeats each sample, or 0 if it does more than that. */
static int64_t repeats_of(const resample_axis *axis, int64_t extent)
{
    if (axis->method == RESAMPLE_WINDOW)
        return 1;
    if (axis->method != RESAMPLE_NEAREST || axis->scale != floor(axis->scale) ||
        axis->mapping == MAP_ALIGN_CORNERS)
        return 0;
    /* With a whole scale and these mappings, every sample is treated as the first is. */
    const axis_taps taps = taps_along(axis, clf_max(extent, 2));
    const int64_t repeats = (int64_t)axis->scale;
    return first_tap(&taps, 0) == 0 && first_tap(&taps, repeats - 1) == 0 ? repeats : 0;
}

value import_resize(importer *imp)
{
    const value v = input_at(imp, 0);
    const bool is_old =
        imp->model->opset < 11 || strcmp(imp->node->proto->op_type, "Upsample") == 0;
    const scales s = read_scales(imp, &v.shape, is_old);
    const resample_axis method = read_method(imp, is_old);
    dimension_set scaled = 0;
    for (int d = 0; d < v.shape.rank; d++)
        scaled |= (unsigned)(s.at[d] != 1) << d;
    const frame f = frame_of(imp, &v, scaled, 0);
    tensor_source from = plain_source(imp->net, tensor_in(imp, &v, &f));
    if (imp->net->status)
        return no_value();

    resampling how = unchanged_resampling();
    for (int d = 0; d < v.shape.rank; d++) {
        if (!has_dimension(scaled, d))
            continue;
        resample_axis *axis = &how.axes[f.roles[d]];
        *axis = method;
        axis->scale = s.at[d];
        axis->was_sized = s.were_sizes;
        from.up[f.roles[d]] = repeats_of(axis, v.shape.at[d]);
    }
    /* Repeating is a kind of source, which a conv layer or a formula can read without a copy. */
    return image_of(imp,
                    clf_volume(from.up) ? add_move(imp->net, from.channels, from)
                                        : add_resampling(imp->net, from.tensor, &how),
                    f);
}
