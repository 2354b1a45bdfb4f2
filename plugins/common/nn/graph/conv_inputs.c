/* Lets conv layers read the tensors that their input is made from, so that nothing needs to be
 * padded, concatenated or upsampled in memory. */
#include "fusion.h"

/* Returns the operation that makes one input of a conv layer, or NULL if that input is absent. */
static const operation *maker_of(const network *net, const operation *op, int input)
{
    const int tensor = op->sources[input].tensor;
    return tensor == NO_TENSOR ? NULL : tensor_of(net, tensor);
}

/* Returns whether a source reads all channels of a tensor that a conv layer could read too. */
static bool passes_channels(const network *net, const tensor_source *s, int64_t channels)
{
    const operation *from = tensor_of(net, s->tensor);
    return !s->picks && !s->spreads && s->first_channel == 0 && from->channels == channels &&
           from->kind != OP_INPUT;
}

static void fuse_zero_padding(const network *net, operation *op)
{
    const operation *from = maker_of(net, op, DIRECT);
    const tensor_source *s = from->sources;
    if (!is_move(from) || !passes_channels(net, s, from->channels) || !s->is_padded ||
        s->border.mode != CLF_CONSTANT || s->border.value != 0)
        return;
    /* An input's padding may depend on its size, which must not change the conv layer's kernel. */
    if (is_input_or_copy(net, s->tensor))
        return;
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (s->up[axis] != 1 || s->down[axis] != 1 || s->before[axis] < 0 || s->after[axis] < 0)
            return;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        op->conv.windows[axis].before += s->before[axis];
        op->conv.windows[axis].after += s->after[axis];
    }
    op->sources[DIRECT].tensor = s->tensor;
}

static void fuse_concatenation(const network *net, operation *op)
{
    const operation *from = maker_of(net, op, DIRECT);
    if (!is_join(from) || op->conv.is_depthwise)
        return;
    const tensor_source *first = &from->sources[0], *second = &from->sources[1];
    op->sources[SIDE].tensor = first->tensor;
    op->sources[DIRECT].tensor = second->tensor;
    op->conv.inputs[SIDE] = (conv_input){0, first->channels};
    op->conv.inputs[DIRECT] = (conv_input){first->channels, second->channels};
}

/* Returns whether an operation repeats each pixel twice along x and y, and perhaps along z. */
static bool doubles_pixels(const network *net, const operation *from)
{
    if (!from || !is_move(from) || !passes_channels(net, from->sources, from->channels))
        return false;
    tensor_source s = from->sources[0];
    const bool doubles = s.up[CLF_X] == 2 && s.up[CLF_Y] == 2 && s.up[CLF_Z] <= 2;
    s.up[CLF_X] = s.up[CLF_Y] = s.up[CLF_Z] = 1;
    return doubles && keeps_positions(&s);
}

static void exchange_inputs(operation *op)
{
    const tensor_source side_source = op->sources[SIDE];
    const conv_input side = op->conv.inputs[SIDE];
    op->sources[SIDE] = op->sources[DIRECT];
    op->sources[DIRECT] = side_source;
    op->conv.inputs[SIDE] = op->conv.inputs[DIRECT];
    op->conv.inputs[DIRECT] = side;
}

static void fuse_upsampling(const network *net, operation *op)
{
    conv_layer *layer = &op->conv;
    if (!is_dense_3x3(layer) || layer->windows[CLF_X].before != 1 ||
        layer->windows[CLF_Y].before != 1)
        return;
    if (doubles_pixels(net, maker_of(net, op, DIRECT)))
        exchange_inputs(op);
    const operation *from = maker_of(net, op, SIDE);
    if (!doubles_pixels(net, from))
        return;
    layer->is_coarse = true;
    layer->halves_depth = from->sources[0].up[CLF_Z] == 2;
    op->sources[SIDE].tensor = from->sources[0].tensor;
}

void fuse_conv_inputs(fusion *f)
{
    for (int i = 0; i < f->net->count; i++) {
        operation *op = tensor_of(f->net, i);
        if (op->kind != OP_CONV)
            continue;
        fuse_zero_padding(f->net, op);
        fuse_concatenation(f->net, op);
        fuse_upsampling(f->net, op);
    }
}
