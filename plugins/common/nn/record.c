/* Gives each tensor of a tile its box, type and layout, and records the operations in order. The
 * core then lets tensors share memory if their lives do not overlap. */
#include "record.h"

#include "graph/regions.h"
#include "launch/tensor.h"
#include "rows/rows.h"

#include <math.h>
#include <stdlib.h>

/* Where the size is ignored, kernels are chosen for a picture or a volume of this size. */
static const int64_t typical_picture[CLF_AXES] = {1920, 1088, 1};
static const int64_t typical_volume[CLF_AXES] = {128, 128, 128};

typedef struct tile_tensor {
    clf_box box;
    clf_view view;
    bool is_planar;
    int readers;
    bool feeds_conv, needs_planes;
} tile_tensor;

typedef struct tile {
    const network_call *call;
    tile_tensor *tensors;
    clf_memory overflow;
    bool convolves_depth;
} tile;

/* Gives each tensor the box that `out` needs of it. Returns false if out of memory. */
static bool find_boxes(const tile *t, const clf_box *out)
{
    const network *net = t->call->net;
    span *spans = calloc((size_t)net->count, sizeof *spans);
    if (!spans)
        return false;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        find_spans(net, axis, (span){out->origin[axis], out->origin[axis] + out->extent[axis]},
                   spans);
        for (int i = 0; i < net->count; i++) {
            t->tensors[i].box.origin[axis] = spans[i].begin;
            t->tensors[i].box.extent[axis] = spans[i].end - spans[i].begin;
        }
    }
    free(spans);
    return true;
}

static void find_readers(tile *t)
{
    for (int i = 0; i < t->call->net->count; i++) {
        const operation *op = tensor_of(t->call->net, i);
        t->convolves_depth |= op->kind == OP_CONV && op->conv.windows[CLF_Z].size > 1;
        for (const tensor_source *s = op->sources; s < op->sources + op->source_count; s++) {
            if (s->tensor == NO_TENSOR)
                continue;
            t->tensors[s->tensor].readers++;
            t->tensors[s->tensor].feeds_conv |= op->kind == OP_CONV;
            t->tensors[s->tensor].needs_planes |= op->kind != OP_POINTWISE;
        }
    }
}

/* Returns the channels of an operation's tensor if that is to be interleaved, and otherwise 0. */
static int64_t interleaved_channels(const tile *t, int index)
{
    const operation *op = tensor_of(t->call->net, index);
    const int64_t narrow = t->call->method->narrow_plane;
    if (t->tensors[index].needs_planes)
        return 0;
    if (op->kind == OP_POINTWISE)
        return op->channels <= FEW_CHANNELS ? op->channels : 0;
    const bool can_narrow = op->kind == OP_CONV && !op->conv.is_depthwise &&
                            op->conv.residual == NO_RESIDUAL && op->conv.output_count <= narrow;
    return can_narrow ? narrow : 0;
}

/* Only the tensors of conv layers have the method's type. All others stay in float, because squares
 * and exponentials would soon overflow a half. */
static void make_view(const tile *t, int index)
{
    const operation *op = tensor_of(t->call->net, index);
    tile_tensor *own = &t->tensors[index];
    const clf_type type =
        op->kind == OP_CONV || own->feeds_conv ? t->call->method->tensor_type : CLF_F32;
    const int64_t channels = interleaved_channels(t, index);
    own->is_planar = channels == 0;
    own->view = own->is_planar ? make_tensor(t->call->builder, type, op->channels, own->box)
                               : clf_scratch_view(t->call->builder, type, channels, own->box);
}

static operation_call call_of(const tile *t, int index)
{
    const operation *op = tensor_of(t->call->net, index);
    const tile_tensor *own = &t->tensors[index];
    operation_call call = {t->call->builder,
                           t->call->net,
                           op,
                           .out = own->view,
                           .has_planar_out = own->is_planar,
                           .box = own->box,
                           .overflow = t->overflow,
                           .checks = t->call->overflow.id && own->view.type == CLF_F16};
    const tensor_source *present = &op->sources[op->sources[0].tensor == NO_TENSOR];
    for (int i = 0; i < MAX_SOURCES; i++) {
        const bool is_present = i < op->source_count && op->sources[i].tensor != NO_TENSOR;
        const tile_tensor *from = &t->tensors[(is_present ? &op->sources[i] : present)->tensor];
        call.sources[i] = from->view;
        call.is_planar[i] = from->is_planar;
    }
    const int64_t *typical = t->convolves_depth ? typical_volume : typical_picture;
    for (int axis = 0; axis < CLF_AXES; axis++)
        call.typical_extent[axis] = !t->call->ignores_size ? own->box.extent[axis]
                                    : op->step[axis] > 0
                                        ? (int64_t)ceil((double)typical[axis] / op->step[axis])
                                        : 1;
    return call;
}

/* Records the conv layer `index` together with the next, if that is possible. */
static bool record_pair(const tile *t, int index)
{
    const network *net = t->call->net;
    if (!t->call->method->record_pair || index + 1 == net->count || t->tensors[index].readers > 1)
        return false;
    const operation *first = tensor_of(net, index), *second = tensor_of(net, index + 1);
    if (first->kind != OP_CONV || second->kind != OP_CONV ||
        second->sources[DIRECT].tensor != index)
        return false;
    const operation_call calls[] = {call_of(t, index), call_of(t, index + 1)};
    return t->call->method->record_pair(&calls[0], &calls[1]);
}

static void record_operation(const tile *t, int index)
{
    const operation_call call = call_of(t, index);
    if (call.op->kind == OP_POINTWISE)
        record_formula(&call);
    else if (call.op->kind == OP_RESAMPLE)
        record_resampling(&call);
    else if (call.op->kind == OP_MOMENTS)
        record_moments(&call);
    else if (call.op->conv.is_depthwise)
        record_depthwise(&call);
    else
        t->call->method->record(&call);
}

/* `out` is NULL if the result goes to a new tensor. */
static void record_operations(tile *t, const clf_view *out)
{
    const network *net = t->call->net;
    find_readers(t);
    for (int i = 0; i < net->count; i++) {
        if (tensor_of(net, i)->kind == OP_INPUT)
            t->tensors[i].view = *t->call->in[tensor_of(net, i)->port];
        else if (i == net->output && out)
            t->tensors[i].view = *out;
        else
            make_view(t, i);
    }
    /* Kernels take a flag even if they never set it. */
    if (!t->overflow.id)
        t->overflow = clf_scratch(t->call->builder, sizeof(int32_t));
    for (int i = 0; i < net->count; i++) {
        if (record_pair(t, i))
            i++;
        else if (tensor_of(net, i)->kind != OP_INPUT)
            record_operation(t, i);
    }
}

static clf_view record_tile(const network_call *call, const clf_box *box, const clf_view *out)
{
    tile t = {call, calloc((size_t)call->net->count, sizeof *t.tensors), call->overflow};
    clf_view result = {0};
    if (t.tensors && find_boxes(&t, box)) {
        record_operations(&t, out);
        result = t.tensors[call->net->output].view;
    } else {
        clf_fail(call->builder->stage, CLF_ERROR_MEMORY, "out of host memory");
    }
    free(t.tensors);
    return result;
}

void record_network(const network_call *call, const clf_view *out)
{
    record_tile(call, &out->box, out);
}

clf_view record_network_to_tensor(const network_call *call, const clf_box *box)
{
    return record_tile(call, box, NULL);
}
