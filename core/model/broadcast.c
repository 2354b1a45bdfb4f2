/* Broadcasts the inputs of a pointwise stage, as NumPy does: an input with an extent of 1 serves
 * every position along that axis, so that one flat field corrects a whole stack.
 *
 * Regions need no care for this, because a window that lies outside an input gets its nearest
 * sample. record/fused_code.c writes the loads.
 */
#include "internal.h"

const node *largest_input(const wiring *ports)
{
    const node *largest = ports->in[0];
    for (int port = 1; port < ports->input_count; port++) {
        const node *image = ports->in[port];
        if (image && clf_volume(image->shape.extent) > clf_volume(largest->shape.extent))
            largest = image;
    }
    return largest;
}

clf_shape broadcast_shape(const wiring *ports)
{
    clf_shape shape = largest_input(ports)->shape;
    shape.type = ports->in[0]->shape.type;
    shape.channels = ports->in[0]->shape.channels;
    for (int port = 0; port < ports->input_count; port++) {
        for (int axis = 0; ports->in[port] && axis < CLF_AXES; axis++) {
            const clf_shape *own = &ports->in[port]->shape;
            if (shape.extent[axis] > 1 || own->extent[axis] == 1)
                continue;
            shape.extent[axis] = own->extent[axis];
            shape.spacing[axis] = own->spacing[axis];
            shape.origin[axis] = own->origin[axis];
            shape.rank = (int)clf_max(shape.rank, axis + 1);
        }
    }
    return shape;
}

bool stage_broadcasts(const stage *s)
{
    for (int port = 1; s->filter->about.pointwise && port < s->ports.input_count; port++)
        if (s->ports.in[port] && !same_extents(&s->ports.in[port]->shape, &s->ports.in[0]->shape))
            return true;
    return false;
}

static bool can_broadcast(const clf_shape *a, const clf_shape *b)
{
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (a->extent[axis] != b->extent[axis] && a->extent[axis] > 1 && b->extent[axis] > 1)
            return false;
    return true;
}

void check_broadcast(plugin_call *pc)
{
    const stage *s = pc->stage;
    const clf_port *names = s->filter->about.inputs;
    for (int port = 1; port < s->ports.input_count; port++) {
        if (!s->ports.in[port])
            continue;
        const clf_shape *own = pc->in[port];
        if (own->channels != pc->in[0]->channels && own->channels > 1)
            plugin_call_fail(pc, CLF_ERROR_IMAGE,
                             "the input '%s' (%s) must have the channels of '%s' (%s), or one",
                             names[port].name, describe_shape(own).chars, names[0].name,
                             describe_shape(pc->in[0]).chars);
        for (int other = 0; other < port; other++)
            if (s->ports.in[other] && !can_broadcast(own, pc->in[other]))
                plugin_call_fail(pc, CLF_ERROR_IMAGE,
                                 "the input '%s' (%s) must have the size of '%s' (%s), except "
                                 "along axes where one of them has the extent 1",
                                 names[port].name, describe_shape(own).chars, names[other].name,
                                 describe_shape(pc->in[other]).chars);
    }
}
