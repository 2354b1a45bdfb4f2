/* Decides which passes an erosion or a dilation takes, for either variant. */
#include "morphology.h"

#include "common/axis_passes.h"
#include "common/keys.h"

#include <stdlib.h>

static const axis_set x_and_y = AXIS_BIT(CLF_X) | AXIS_BIT(CLF_Y);

clf_operand flip_bits(const clf_stage *stage)
{
    const morphology *m = stage->state;
    const clf_type type = stage->in[0]->type;
    const int64_t sign = -((int64_t)1 << (key_bits(stage) - 1));
    return CLF_INT(!m->dilates ? 0 : clf_type_is_float(type) ? sign : -1);
}

/* Returns a box's window along `axes`, which may be x, y, both of those, or z. */
static box_window window_along(clf_box bounds, axis_set axes)
{
    box_window window = {.across = 1, .down = 1, .along_z = axes & AXIS_BIT(CLF_Z)};
    const int down_axis = window.along_z ? CLF_Z : CLF_Y;
    if (axes & AXIS_BIT(CLF_X)) {
        window.across = bounds.extent[CLF_X];
        window.left = -bounds.origin[CLF_X];
    }
    if (axes & AXIS_BIT(down_axis)) {
        window.down = bounds.extent[down_axis];
        window.above = -bounds.origin[down_axis];
    }
    return window;
}

/* Filters one axis of a box, if that is still to do. The kernel for chords takes any line that is
 * too long for the kernel for boxes. */
static void record_line(axis_passes *passes, const kernel_set *kernels, clf_box bounds, int axis)
{
    if (!(passes->pending & AXIS_BIT(axis)))
        return;
    const pass p = {passes->builder, passes->source, axis_passes_target(passes, AXIS_BIT(axis))};
    const box_window window = window_along(bounds, AXIS_BIT(axis));
    footprint line = {0};
    if (kernels->fits_box(p.builder, &window))
        kernels->record_box(&p, &window);
    else if (make_box_footprint(p.builder->stage, line_of(bounds, axis), &line))
        kernels->record_chords(&p, &line);
    free(line.chords);
    axis_passes_advance(passes, AXIS_BIT(axis), p.target);
}

static void record_box(clf_builder *builder, const kernel_set *kernels, clf_box bounds)
{
    axis_set axes = 0;
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (bounds.extent[axis] > 1)
            axes |= AXIS_BIT(axis);
    axis_passes passes = axis_passes_begin(builder, axes, builder->in[0]->type);
    record_line(&passes, kernels, bounds, CLF_Z);
    if (axis_passes_are_done(&passes))
        return;
    const box_window both = window_along(bounds, x_and_y);
    if (kernels->fits_box(builder, &both)) {
        kernels->record_box(&(pass){builder, passes.source, *builder->out[0]}, &both);
        return;
    }
    record_line(&passes, kernels, bounds, CLF_Y);
    record_line(&passes, kernels, bounds, CLF_X);
}

void record_passes(clf_builder *builder, const kernel_set *kernels)
{
    const morphology *m = builder->stage->state;
    const double *image = m->has_image ? builder->values[FOOTPRINT_PORT] : NULL;
    footprint shape;
    if (!make_footprint(builder->stage, image, m->dilates, &shape))
        return;
    const pass whole = {builder, *builder->in[0], *builder->out[0]};
    /* An image may be a box in one run and not in the next, and the plan's scratch memory must suit
     * both. So it is treated as a box only if that needs none. */
    const box_window flat = window_along(shape.bounds, x_and_y);
    const bool is_one_pass = shape.bounds.extent[CLF_Z] == 1 && kernels->fits_box(builder, &flat);
    if (kernels->fits_direct && kernels->fits_direct(builder, &shape))
        kernels->record_direct(&whole, &shape);
    else if (shape.is_box && (is_one_pass || !m->has_image))
        record_box(builder, kernels, shape.bounds);
    else
        kernels->record_chords(&whole, &shape);
    free(shape.chords);
}
