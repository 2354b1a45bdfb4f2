/* Pads an image to the sizes that a package allows, and crops the results.
 *
 * A package's halos are not used. They tell other programs how to cut tiles, and the halo that
 * follows from the graph makes tiles equal to the whole image. */
#include "stages.h"

#include <math.h>
#include <string.h>

static bool has_size(const int64_t *extent, const int64_t *wanted)
{
    return memcmp(extent, wanted, CLF_AXES * sizeof *extent) == 0;
}

void take_fixed_sizes(const package *pack, given_input inputs[MAX_MODEL_INPUTS])
{
    const size_rule *rules = pack->inputs[0].sizes;
    for (int i = MAX_MODEL_INPUTS; i-- > 0;) {
        const bool is_like_first = has_size(inputs[i].extent, inputs[0].extent);
        for (int axis = 0; is_like_first && axis < CLF_AXES; axis++)
            if (rules[axis].min && !rules[axis].step)
                inputs[i].extent[axis] = rules[axis].min;
    }
}

/* Returns how many samples the first image gains along an axis. */
static int64_t padding_along(const clf_stage *stage, const package *pack, const survey *known,
                             int axis)
{
    /* Windows have a size of their own, and a 2D image never becomes a volume. */
    if (clf_param_value(stage, "window")->given || axis >= axis_count_of(known->layout) ||
        (axis == CLF_Z && stage->in[0]->rank < 3))
        return 0;
    const size_rule rule = pack->inputs[0].sizes[axis];
    const int64_t extent = stage->in[0]->extent[axis];
    const int64_t working = tensor_of(known->sample.net, 0)->extent[axis];
    if (rule.step)
        return extent < rule.min ? rule.min - extent : clf_modulo(rule.min - extent, rule.step);
    /* A fixed size is mostly just that of the export, so it counts only if the graph needs it. */
    const bool needs_size =
        known->declared[axis] ? known->sample.is_bound_to_size : working == rule.min;
    if (rule.min && needs_size)
        return clf_max(rule.min - extent, 0);
    /* The network would mirror the image out to its grid, which may not be the package's border. */
    return pack->inputs[0].border ? clf_modulo(working - extent, known->grid[axis]) : 0;
}

void pad_to_size_rules(clf_stage *stage, const package *pack, const survey *known,
                       clf_node images[MAX_MODEL_INPUTS])
{
    double after[CLF_AXES], total = 0;
    for (int axis = 0; axis < CLF_AXES; axis++)
        total += after[axis] = (double)padding_along(stage, pack, known, axis);
    for (int i = 0; total > 0 && i < pack->input_count; i++) {
        const package_tensor *t = &pack->inputs[i];
        const clf_arg args[] = {{"after", .numbers = after, .count = CLF_AXES},
                                {"border", t->border ? t->border : "mirror"},
                                {"value", .numbers = &t->border_value}};
        if (images[i] && has_size(stage->in[i]->extent, stage->in[0]->extent))
            images[i] = clf_add_stage(stage, "pad", images[i], args, CLF_COUNT(args));
    }
}

clf_node crop_padding(clf_stage *stage, const package *pack, const survey *known, int output,
                      clf_node image)
{
    const operation *sample = tensor_of(known->sample.net, known->sample.outputs[output]);
    const clf_shape shape = shape_of(stage, image);
    double kept[CLF_AXES];
    bool crops = false;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const double added = (double)padding_along(stage, pack, known, axis),
                     step = sample->step[axis];
        const double surplus = step > 0 ? floor(added / step + 1e-6) : 0;
        kept[axis] = (double)shape.extent[axis] - surplus;
        crops |= surplus > 0;
        if (kept[axis] < 1)
            clf_fail(stage, CLF_ERROR_IMAGE, "%s: the image is too small along %c to give a result",
                     pack->path, "xyz"[axis]);
    }
    const clf_arg args[] = {{"width", .numbers = &kept[CLF_X]},
                            {"height", .numbers = &kept[CLF_Y]},
                            {"depth", .numbers = &kept[CLF_Z]}};
    return crops ? clf_add_stage(stage, "crop", image, args, CLF_COUNT(args)) : image;
}
