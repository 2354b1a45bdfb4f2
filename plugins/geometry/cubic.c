/* `method=spline` of `warp` and `rotate`: the stages that compute it, and its C reference.
 *
 * A spline passes through the samples only if it is made from coefficients, which a prefilter finds
 * from those samples. The cubic's prefilter has the weights sqrt(3) * (sqrt(3) - 2)^|k|. They fall
 * so quickly that a short line of them is exact in floats, and such a line can be tiled.
 */
#include "interpolate.h"

#include <math.h>

enum {
    CUBIC = 3,
    /* The prefilter's weights past this radius add up to less than 2^-24. */
    PREFILTER_RADIUS = 13,
    /* With a border that does not repeat the image, the coefficients differ from the border's
     * samples for some way. They are found this far out, as in SciPy. */
    PREFILTER_MARGIN = 12,
};

static double prefilter_weight(int distance)
{
    return sqrt(3) * pow(sqrt(3) - 2, fabs((double)distance));
}

static bool is_along(const interpolation *spline, int axis)
{
    return spline->along & AXIS_BIT(axis);
}

/* Returns how far the coefficients reach past each end of the input along an axis. */
static int64_t margin_of(const interpolation *spline, int axis)
{
    return is_along(spline, axis) && !clf_border_period(spline->mode, 1) ? PREFILTER_MARGIN : 0;
}

/* Describes the last step, which goes from the coefficients to the result. */
static interpolation cubic_for(const clf_stage *stage, const affine *to_input)
{
    interpolation spline = {.picks.value = clf_number(stage, "value"),
                            .to_input = *to_input,
                            .order = CUBIC,
                            .mode = clf_stage_border(stage).mode};
    for (int axis = 0; axis < CLF_AXES; axis++) {
        spline.along |= keeps_index(stage, to_input, axis) ? 0 : AXIS_BIT(axis);
        spline.length[axis] = stage->in[0]->extent[axis] + 2 * margin_of(&spline, axis);
        spline.to_input.at[axis][OFFSET_COLUMN] += (double)margin_of(&spline, axis);
    }
    return spline;
}

/* ---- The stages --------------------------------------------------------------------------- */

static clf_node add_conversion(clf_stage *stage, clf_node source, clf_type from, clf_type to)
{
    static const char *const names[] = {[CLF_U8] = "u8",
                                        [CLF_U16] = "u16",
                                        [CLF_I16] = "i16",
                                        [CLF_F16] = "f16",
                                        [CLF_F32] = "f32"};
    if (!source || from == to)
        return source;
    return clf_add_stage(stage, "convert", source, &(clf_arg){"type", .text = names[to]}, 1);
}

static clf_node add_interpolation(clf_stage *stage, clf_node source, const interpolation *spline,
                                  const int64_t extent[CLF_AXES])
{
    double size[CLF_AXES], along[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++) {
        size[axis] = (double)extent[axis];
        along[axis] = is_along(spline, axis);
    }
    const clf_arg args[] = {
        {"matrix", .numbers = (const double *)&spline->to_input,
         .count = sizeof(affine) / sizeof(double), .columns = AFFINE_COLUMNS},
        {"size", .numbers = size, .count = CLF_AXES},
        {"along", .numbers = along, .count = CLF_AXES},
        {"order", .numbers = &(double){spline->order}},
        {"border", .text = clf_param_value(stage, "border")->text},
        {"value", .numbers = &spline->picks.value},
        {"start", .numbers = spline->start, .count = CLF_AXES},
    };
    const size_t count = spline->is_separable ? CLF_COUNT(args) : CLF_COUNT(args) - 1;
    return source ? clf_add_stage(stage, interpolate_filter.name, source, args, count) : 0;
}

/* This does not use `pad`, because a user's plugin may have taken that name. */
static clf_node add_margin(clf_stage *stage, clf_node source, const interpolation *cubic)
{
    interpolation copy = {cubic->picks, IDENTITY_MAP, .along = cubic->along, .is_separable = true};
    bool has_margin = false;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        copy.start[axis] = (double)-margin_of(cubic, axis);
        has_margin |= margin_of(cubic, axis) > 0;
    }
    return has_margin ? add_interpolation(stage, source, &copy, cubic->length) : source;
}

static clf_node add_prefilter(clf_stage *stage, clf_node source, const interpolation *cubic)
{
    static const char *const names[] = {"x", "y", "z"};
    double weights[2 * PREFILTER_RADIUS + 1];
    for (int k = -PREFILTER_RADIUS; k <= PREFILTER_RADIUS; k++)
        weights[k + PREFILTER_RADIUS] = prefilter_weight(k);
    clf_arg args[2 + CLF_AXES] = {
        {"border", .text = clf_param_value(stage, "border")->text},
        {"value", .numbers = &cubic->picks.value},
    };
    size_t count = 2;
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (is_along(cubic, axis))
            args[count++] = (clf_arg){names[axis], .numbers = weights, .count = CLF_COUNT(weights)};
    return source ? clf_add_stage(stage, "separable", source, args, count) : 0;
}

void forward_to_cubic(clf_stage *stage, const affine *to_input)
{
    const interpolation cubic = cubic_for(stage, to_input);
    const clf_type type = stage->in[0]->type;
    stage->out[0]->type = clf_type_is_int32(type) ? CLF_F32 : type;
    clf_node image = add_conversion(stage, stage->in[0]->node, type, CLF_F32);
    image = add_margin(stage, image, &cubic);
    image = add_prefilter(stage, image, &cubic);
    image = add_interpolation(stage, image, &cubic, stage->out[0]->extent);
    image = add_conversion(stage, image, CLF_F32, stage->out[0]->type);
    if (image)
        clf_forward(stage, 0, image);
    else
        clf_fail(stage, CLF_ERROR_PLUGIN, "method=spline needs the filters convert and separable");
}

/* ---- The C reference ---------------------------------------------------------------------- */

/* Prefilters along one axis, into a target that has that axis's margin. */
static void prefilter_axis(const interpolation *cubic, int axis, clf_border border,
                           const clf_array *source, const clf_array *target)
{
    enum { RADIUS = 2 * PREFILTER_RADIUS };
    double weights[2 * RADIUS + 1];
    for (int k = -RADIUS; k <= RADIUS; k++)
        weights[k + RADIUS] = prefilter_weight(k);
    for (int64_t i = 0; i < clf_array_count(target); i++) {
        clf_site site = clf_array_site(target, i);
        site.at[axis] -= margin_of(cubic, axis) + RADIUS;
        for (size_t k = 0; k < CLF_COUNT(weights); k++, site.at[axis]++)
            target->samples[i] += weights[k] * clf_array_read(source, site, border);
    }
}

void reference_cubic(const clf_stage *stage, const affine *to_input, const clf_array *in,
                     const clf_array *out)
{
    const interpolation cubic = cubic_for(stage, to_input);
    clf_array source = *in;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        if (!is_along(&cubic, axis))
            continue;
        clf_array target = source;
        target.extent[axis] = cubic.length[axis];
        target.samples = clf_allocate(stage, (size_t)clf_array_count(&target), sizeof(double));
        if (!target.samples)
            return;
        prefilter_axis(&cubic, axis, clf_stage_border(stage), &source, &target);
        source = target;
    }
    evaluate_spline(&cubic, &source, out);
}
