/* Chains a stage's passes through float images, and keeps the value of a constant border in step
 * with them. */
#include "separable.h"

chain chain_begin(clf_builder *builder)
{
    const line_filter *lines = builder->stage->state;
    axis_set axes = 0;
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (!is_identity(&lines[axis]))
            axes |= AXIS_BIT(axis);
    return (chain){builder, lines, axis_passes_begin(builder, axes, CLF_F32),
                   clf_stage_border(builder->stage),
                   builder->traits->has_few_registers ? FULL_BLOCK / 2 : FULL_BLOCK};
}

void chain_advance(chain *c, axis_set axes, clf_view target)
{
    axis_passes_advance(&c->passes, axes, target);
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (axes & AXIS_BIT(axis) && !c->lines[axis].keeps_border)
            c->border.value = (float)(c->border.value * sum_of(c->lines[axis].applied));
}

bool chain_may_join_xy(const chain *c)
{
    return !c->lines[CLF_Y].keeps_border || c->border.mode != CLF_CONSTANT || c->border.value == 0;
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
