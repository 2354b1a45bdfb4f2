/* Chooses the images that lie between a filter's passes along the axes. */
#include "axis_passes.h"

axis_passes axis_passes_begin(clf_builder *builder, axis_set axes, clf_type scratch_type)
{
    return (axis_passes){builder, scratch_type, *builder->in[0], axes};
}

clf_view axis_passes_target(const axis_passes *passes, axis_set axes)
{
    const clf_view *out = passes->builder->out[0];
    const bool is_last_pass = (passes->pending & ~axes) == 0;
    if (is_last_pass)
        return *out;
    clf_box box = passes->source.box;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        if (axes & AXIS_BIT(axis)) {
            box.origin[axis] = out->box.origin[axis];
            box.extent[axis] = out->box.extent[axis];
        }
    }
    return clf_scratch_view(passes->builder, passes->scratch_type, passes->source.channels, box);
}

void axis_passes_advance(axis_passes *passes, axis_set axes, clf_view target)
{
    passes->source = target;
    passes->pending &= ~axes;
}

bool axis_passes_are_done(const axis_passes *passes)
{
    return passes->source.id == passes->builder->out[0]->id;
}
