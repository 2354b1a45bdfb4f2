/* Strings a stage's passes together, through float scratch images. */
#include "separable.h"

chain chain_begin(clf_builder *builder)
{
    return (chain){builder, builder->stage->state, *builder->in[0],
                   clf_stage_border(builder->stage)};
}

clf_view chain_target(const chain *c, int first, int last)
{
    const clf_view *out = c->builder->out[0];
    bool is_last_pass = true;
    for (int axis = 0; axis < first; axis++)
        is_last_pass &= is_identity(&c->lines[axis]);
    if (is_last_pass)
        return *out;
    clf_box box = c->source.box;
    for (int axis = first; axis <= last; axis++) {
        box.origin[axis] = out->box.origin[axis];
        box.extent[axis] = out->box.extent[axis];
    }
    return clf_scratch_view(c->builder, CLF_F32, out->channels, box);
}

void chain_advance(chain *c, clf_view target, int first, int last)
{
    c->source = target;
    for (int axis = first; axis <= last; axis++)
        c->border.value = (float)(c->border.value * sum_of(c->lines[axis].applied));
}

clf_memory chain_weights(const chain *c, const line_filter *line)
{
    clf_memory memory;
    const size_t count = (size_t)line->applied.count;
    float *weights = clf_constants(c->builder, count * sizeof(float), &memory);
    for (size_t i = 0; weights && i < count; i++)
        weights[i] = (float)line->applied.weights[i];
    return memory;
}
