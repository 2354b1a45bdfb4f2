/* Walks back through a network, one axis at a time, so that each operation computes only what later
 * ones need. */
#include "regions.h"

#include <math.h>

/* A coarser grid than this is no use for tiles or for padding. */
enum { MAX_GRID = 1024 };

static int64_t divide_down(int64_t value, int64_t divisor)
{
    return (value - clf_modulo(value, divisor)) / divisor;
}

/* Returns the blocks of `size` positions that a span touches. */
static span blocks_of(span s, int64_t size)
{
    return (span){divide_down(s.begin, size), divide_down(s.end - 1, size) + 1};
}

static span times(span s, int64_t factor)
{
    return (span){s.begin * factor, s.end * factor};
}

static span hull(span a, span b)
{
    return (span){clf_min(a.begin, b.begin), clf_max(a.end, b.end)};
}

/* Returns the part of a span that lies inside a tensor, or else the tensor's nearest position. */
static span cut_to(span s, int64_t extent)
{
    const int64_t begin = clf_min(clf_max(s.begin, 0), extent - 1);
    return (span){begin, clf_max(clf_min(s.end, extent), begin + 1)};
}

/* Widens a span to hold the positions that stand in for those that lie beyond the edges. */
static span with_border(span s, int64_t extent, int mode)
{
    if (mode == CLF_WRAP && (s.begin < 0 || s.end > extent))
        return (span){0, extent};
    if (mode != CLF_MIRROR && mode != CLF_REFLECT)
        return s;
    return hull(s, (span){2 * extent - 1 - s.end, 1 - s.begin});
}

/* A walk back through a network. If it `is_endless`, it takes the tensors to have no edges. */
typedef struct walk {
    const network *net;
    int axis;
    bool is_endless;
    span *spans;
} walk;

static span pointwise_needs(const walk *w, const tensor_source *s, span out)
{
    const int64_t up = s->up[w->axis], down = s->down[w->axis];
    if (down == 0)
        return (span){0, 1};
    span read = {out.begin - s->before[w->axis], out.end - s->before[w->axis]};
    if (s->is_padded && !w->is_endless)
        read = with_border(read, tensor_of(w->net, s->tensor)->extent[w->axis] / down * up,
                           s->border.mode);
    return times(blocks_of(read, up), down);
}

static span conv_needs(const walk *w, const conv_layer *layer, int input, span out)
{
    if (input == RESIDUAL_SOURCE)
        return out;
    const bool is_depth = w->axis == CLF_Z;
    const window taps = layer->windows[w->axis];
    const span computed =
        times(blocks_of(out, layer->shuffle[w->axis]), layer->pools && !is_depth ? 2 : 1);
    const span read = {computed.begin * taps.stride - taps.before,
                       (computed.end - 1) * taps.stride - taps.before + window_length(taps)};
    const bool is_halved = input == SIDE && (is_depth ? layer->halves_depth : layer->is_coarse);
    return blocks_of(read, is_halved ? 2 : 1);
}

static span source_needs(const walk *w, const operation *op, int index, span out)
{
    const int64_t extent = tensor_of(w->net, op->sources[index].tensor)->extent[w->axis];
    if (op->kind == OP_POINTWISE)
        return pointwise_needs(w, &op->sources[index], out);
    if (op->kind == OP_CONV)
        return conv_needs(w, &op->conv, index, out);
    if (op->kind == OP_MOMENTS)
        return w->axis == CLF_Z && !op->moments.spans_depth ? out : (span){0, extent};
    const axis_taps taps = taps_along(&op->resampling.axes[w->axis], extent);
    return (span){first_tap(&taps, out.begin),
                  first_tap(&taps, out.end - 1) + (taps.count - 1) * taps.spacing + 1};
}

/* Widens a conv layer's span to what its kernels compute: whole blocks of a shuffle, and pixels of
 * both parities from the start if the side input is coarse. */
static span as_computed(const conv_layer *layer, int axis, span s)
{
    if (layer->is_coarse && axis != CLF_Z)
        s.begin -= clf_modulo(s.begin, 2);
    return times(blocks_of(s, layer->shuffle[axis]), layer->shuffle[axis]);
}

static void walk_back(const walk *w, span out)
{
    const network *net = w->net;
    for (int i = 0; i < net->output; i++)
        w->spans[i] = (span){INT64_MAX, INT64_MIN};
    w->spans[net->output] = out;
    for (int i = net->output; i >= 0; i--) {
        const operation *op = tensor_of(net, i);
        const span needed = w->spans[i];
        if (op->kind == OP_CONV)
            w->spans[i] = as_computed(&op->conv, w->axis, w->spans[i]);
        for (int index = 0; index < op->source_count; index++) {
            const int tensor = op->sources[index].tensor;
            if (tensor == NO_TENSOR)
                continue;
            /* The pixels that are computed but not needed may lack inputs, which then read as 0. A
             * residual has no such rule. */
            const bool is_residual = op->kind == OP_CONV && index == RESIDUAL_SOURCE;
            const span needs = source_needs(w, op, index, is_residual ? w->spans[i] : needed);
            const int64_t extent = tensor_of(net, tensor)->extent[w->axis];
            /* The limits of an endless walk only keep its arithmetic from overflowing. */
            const span limited = {clf_max(needs.begin, -CLF_MAX_EXTENT),
                                  clf_min(needs.end, CLF_MAX_EXTENT)};
            w->spans[tensor] =
                hull(w->spans[tensor], w->is_endless ? limited : cut_to(needs, extent));
        }
    }
}

void find_spans(const network *net, int axis, span out, span *spans)
{
    walk_back(&(walk){net, axis, false, spans}, out);
}

/* Returns what a walk back from `out` needs of the input at `port`. */
static span input_span(const network *net, int axis, bool is_endless, int port, span out)
{
    span spans[MAX_OPERATIONS];
    walk_back(&(walk){net, axis, is_endless, spans}, out);
    for (int i = 0; i <= net->output; i++)
        if (tensor_of(net, i)->kind == OP_INPUT && tensor_of(net, i)->port == port)
            return spans[i];
    return (span){0, 1};
}

clf_box input_region(const network *net, int port, const clf_box *out)
{
    clf_box region;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const span along = {out->origin[axis], out->origin[axis] + out->extent[axis]};
        const span needed = input_span(net, axis, false, port, along);
        region.origin[axis] = needed.begin;
        region.extent[axis] = needed.end - needed.begin;
    }
    return region;
}

int64_t network_grid(const network *net, int axis)
{
    int64_t grid = 1;
    for (int i = 0; i < net->count; i++) {
        const double step = tensor_of(net, i)->step[axis];
        if (step < 1 || step > MAX_GRID || fabs(step - round(step)) > 1e-6)
            continue;
        int64_t multiple = grid;
        while (multiple % llround(step))
            multiple += grid;
        grid = multiple <= MAX_GRID ? multiple : grid;
    }
    return grid;
}

bool spans_axis(const network *net, int axis)
{
    for (int i = 0; i < net->count; i++) {
        const operation *op = tensor_of(net, i);
        if ((op->kind == OP_MOMENTS && (axis != CLF_Z || op->moments.spans_depth)) ||
            (op->kind == OP_RESAMPLE && op->resampling.axes[axis].method == RESAMPLE_WHOLE))
            return true;
    }
    return false;
}

int64_t network_halo(const network *net, int axis, int64_t alignment)
{
    const operation *result = tensor_of(net, net->output);
    const double step = result->step[axis];
    const int64_t period =
        step > 0 ? llround(fmin((double)network_grid(net, axis) / step, MAX_GRID)) : 1;
    /* A network without padding takes the same amount off both ends. */
    const double margin =
        ((double)tensor_of(net, 0)->extent[axis] - (double)result->extent[axis] * step) / 2;
    double halo = 0;
    for (int64_t begin = 0; begin < clf_max(period, 1); begin += alignment) {
        const span needed = input_span(net, axis, true, 0, (span){begin, begin + alignment});
        halo = fmax(halo, floor(margin + (double)begin * step) - (double)needed.begin);
        halo = fmax(halo, (double)needed.end - ceil(margin + (double)(begin + alignment) * step));
    }
    return llround(halo);
}

/* Returns how far an operation moves the middle of a tensor that it reads, in its own pixels. It
 * may read that tensor at several offsets, as the taps of a window do. */
static double mean_shift(const operation *op, int tensor, int axis)
{
    double total = 0, count = 0;
    for (const tensor_source *s = op->sources; s < op->sources + op->source_count; s++) {
        if (s->tensor == tensor) {
            total += (double)(s->after[axis] - s->before[axis]) / 2;
            count++;
        }
    }
    return total / count;
}

double shift_by_crops(const network *net, int tensor, int axis)
{
    double shift = 0;
    for (const operation *op = tensor_of(net, tensor);
         op->kind != OP_INPUT && op->step[axis] > 0;) {
        /* A tensor with a step has a source that has one too. */
        const tensor_source *s = op->sources;
        while (s->tensor == NO_TENSOR || tensor_of(net, s->tensor)->step[axis] == 0 ||
               (op->kind == OP_POINTWISE && s->down[axis] == 0))
            s++;
        shift += op->step[axis] * mean_shift(op, s->tensor, axis);
        op = tensor_of(net, s->tensor);
    }
    return shift;
}

double network_operations(const network *net)
{
    double operations = 0;
    for (int i = 0; i < net->count; i++) {
        const operation *op = tensor_of(net, i);
        if (op->kind == OP_CONV)
            operations += 2 * (double)clf_volume(op->extent) * (op->conv.pools ? 4 : 1) *
                          (double)(op->channels * op->conv.row_inputs * tap_count(&op->conv));
    }
    return operations;
}
