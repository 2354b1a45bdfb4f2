/* Adds operations to a network, and works out the shapes of their tensors. */
#include "network.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { FIRST_CAPACITY = 64 };

network *network_create(const clf_stage *stage, size_t budget)
{
    network *net = clf_allocate(stage, 1, sizeof *net);
    if (net)
        *net = (network){.stage = stage, .budget = budget};
    return net;
}

void network_fail(network *net, clf_status status, const char *format, ...)
{
    if (net->status)
        return;
    net->status = status;
    va_list args;
    va_start(args, format);
    vsnprintf(net->message, sizeof net->message, format, args);
    va_end(args);
}

bool network_spend(network *net, int64_t count, size_t size)
{
    if ((uint64_t)count > net->budget / size)
        network_fail(net, CLF_ERROR_FILE, "its constants would take too much memory");
    if (!net->status)
        net->budget -= (size_t)count * size;
    return !net->status;
}

void *network_allocate(network *net, int64_t count, size_t size)
{
    void *memory =
        network_spend(net, count, size) ? clf_allocate(net->stage, (size_t)count, size) : NULL;
    if (!memory)
        network_fail(net, CLF_ERROR_MEMORY, "out of host memory");
    return memory;
}

void *network_copy(network *net, const void *items, int64_t count, size_t size)
{
    void *copy = network_allocate(net, count, size);
    return copy && count ? memcpy(copy, items, (size_t)count * size) : copy;
}

/* ---- Shapes ------------------------------------------------------------------------------- */

static void measure_pointwise(network *net, operation *op, int axis)
{
    bool is_known = false;
    op->step[axis] = 0;
    for (const tensor_source *s = op->sources; s < op->sources + op->source_count; s++) {
        const operation *from = tensor_of(net, s->tensor);
        if (s->down[axis] == 0)
            continue;
        const int64_t extent =
            s->before[axis] + from->extent[axis] / s->down[axis] * s->up[axis] + s->after[axis];
        if (is_known && extent != op->extent[axis])
            network_fail(net, CLF_ERROR_IMAGE, "it combines %" PRId64 " with %" PRId64 " samples",
                         op->extent[axis], extent);
        is_known = true;
        op->extent[axis] = extent;
        if (op->step[axis] == 0)
            op->step[axis] = from->step[axis] * (double)s->down[axis] / (double)s->up[axis];
    }
}

/* Returns whether the ratio of two sizes is a whole enlargement, or a simple fraction. Any other
 * ratio means that the new size is fixed, and does not follow the old one. */
static bool is_usual_scale(double scale)
{
    enum { MAX_DENOMINATOR = 8 };
    for (int denominator = 1; denominator <= MAX_DENOMINATOR; denominator++) {
        const double numerator = scale * denominator;
        if (fabs(numerator - round(numerator)) < 1e-9)
            return denominator == 1 || numerator <= MAX_DENOMINATOR;
    }
    return false;
}

/* Returns how many of the input's pixels one of the result's spans, or 0 if that is not fixed. */
static double resampled_step(const resample_axis *axis)
{
    if (axis->method == RESAMPLE_WINDOW || axis->method == RESAMPLE_WHOLE)
        return axis->method == RESAMPLE_WINDOW ? (double)axis->window.stride : 0;
    return !axis->was_sized || is_usual_scale(axis->scale) ? 1 / axis->scale : 0;
}

static void measure_along(network *net, operation *op, int axis)
{
    if (op->kind == OP_INPUT) {
        op->step[axis] = 1;
        return;
    }
    const operation *from = tensor_of(net, op->sources[op->kind == OP_CONV ? DIRECT : 0].tensor);
    if (op->kind == OP_POINTWISE) {
        measure_pointwise(net, op, axis);
    } else if (op->kind == OP_CONV) {
        op->extent[axis] = window_count(op->conv.windows[axis], from->extent[axis]);
        op->step[axis] = from->step[axis] * (double)op->conv.windows[axis].stride;
    } else if (op->kind == OP_RESAMPLE) {
        op->extent[axis] = taps_along(&op->resampling.axes[axis], from->extent[axis]).to;
        op->step[axis] = from->step[axis] * resampled_step(&op->resampling.axes[axis]);
    } else {
        const bool is_kept = axis == CLF_Z && !op->moments.spans_depth;
        op->extent[axis] = is_kept ? from->extent[axis] : 1;
        op->step[axis] = is_kept ? from->step[axis] : 0;
    }
}

static void measure(network *net, operation *op)
{
    double samples = (double)op->channels;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        measure_along(net, op, axis);
        samples *= (double)op->extent[axis];
        if (op->extent[axis] < 1)
            network_fail(
                net, CLF_ERROR_IMAGE,
                "the image is too small: nothing is left along %c; enlarge it with the filter pad",
                "xyz"[axis]);
        if (op->extent[axis] > CLF_MAX_EXTENT || samples > 0x1p60)
            network_fail(net, CLF_ERROR_IMAGE, "its result would be too large");
    }
    if (op->channels < 1 || op->channels > MAX_CHANNELS)
        network_fail(net, CLF_ERROR_FILE, "a tensor must have 1 to %d channels", MAX_CHANNELS);
}

bool network_resize(network *net)
{
    for (int i = 0; !net->status && i < net->count; i++) {
        net->label = net->operations[i]->name;
        measure(net, net->operations[i]);
    }
    return !net->status;
}

/* ---- Operations --------------------------------------------------------------------------- */

static void make_room(network *net)
{
    if (net->count == MAX_OPERATIONS)
        network_fail(net, CLF_ERROR_FILE, "it has more than %d operations", MAX_OPERATIONS);
    if (net->count < net->capacity)
        return;
    const int capacity = net->capacity ? 2 * net->capacity : FIRST_CAPACITY;
    operation **grown = network_allocate(net, capacity, sizeof *grown);
    for (int i = 0; grown && i < net->count; i++)
        grown[i] = net->operations[i];
    if (grown) {
        net->operations = grown;
        net->capacity = capacity;
    }
}

int add_operation(network *net, const operation *op)
{
    make_room(net);
    operation *added = network_copy(net, op, 1, sizeof *op);
    if (!added)
        return 0;
    added->name = net->label;
    measure(net, added);
    net->operations[net->count++] = added;
    return net->status ? 0 : net->count - 1;
}

tensor_source plain_source(const network *net, int tensor)
{
    return (tensor_source){
        tensor, {1, 1, 1}, {1, 1, 1}, .channels = tensor_of(net, tensor)->channels};
}

bool keeps_positions(const tensor_source *s)
{
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (s->up[axis] != 1 || s->down[axis] != 1 || s->before[axis] || s->after[axis])
            return false;
    return !s->is_padded;
}

bool is_plain(const network *net, const tensor_source *s, int64_t channels)
{
    return keeps_positions(s) && !s->picks && !s->spreads && s->first_channel == 0 &&
           tensor_of(net, s->tensor)->channels == channels;
}

bool is_move(const operation *op)
{
    return op->kind == OP_POINTWISE && op->pointwise.formula.count == 1 &&
           op->pointwise.reduction == KEEP_CHANNELS;
}

bool is_input_or_copy(const network *net, int tensor)
{
    while (is_move(tensor_of(net, tensor)))
        tensor = tensor_of(net, tensor)->sources[0].tensor;
    return tensor_of(net, tensor)->kind == OP_INPUT;
}

bool is_join(const operation *op)
{
    const tensor_source *parts = op->sources;
    return op->kind == OP_POINTWISE && op->source_count == 2 && op->pointwise.formula.count == 3 &&
           op->pointwise.formula.steps[2].kind == STEP_JOIN && keeps_positions(&parts[0]) &&
           keeps_positions(&parts[1]) && parts[1].first_channel == -parts[0].channels;
}

int add_input(network *net, int port, int64_t channels, const int64_t extent[CLF_AXES])
{
    operation op = {OP_INPUT, .port = port, .channels = channels};
    memcpy(op.extent, extent, sizeof op.extent);
    return add_operation(net, &op);
}

int add_formula(network *net, int64_t channels, formula f, const tensor_source *sources,
                int source_count)
{
    f.steps = network_copy(net, f.steps, f.count, sizeof *f.steps);
    operation op = {OP_POINTWISE, .source_count = source_count, .pointwise = {f, channels},
                    .channels = channels, .extent = {1, 1, 1}};
    memcpy(op.sources, sources, (size_t)source_count * sizeof *sources);
    return add_operation(net, &op);
}

int add_move(network *net, int64_t channels, tensor_source from)
{
    return add_formula(net, channels, (formula){&(formula_step){STEP_LOAD}, 1}, &from, 1);
}

int add_step(network *net, step_kind kind, int tensor, float number)
{
    const tensor_source from = plain_source(net, tensor);
    const formula_step steps[] = {{STEP_LOAD}, {STEP_NUMBER, .number = number}, {kind, 0, 1}};
    return add_formula(net, from.channels, (formula){steps, CLF_COUNT(steps)}, &from, 1);
}

int add_join(network *net, int first, int second)
{
    tensor_source parts[] = {plain_source(net, first), plain_source(net, second)};
    parts[1].first_channel = -parts[0].channels;
    const formula_step steps[] = {{STEP_LOAD, 0}, {STEP_LOAD, 1}, {STEP_JOIN, 0, 1}};
    return add_formula(net, parts[0].channels + parts[1].channels,
                       (formula){steps, CLF_COUNT(steps)}, parts, 2);
}

int add_resampling(network *net, int tensor, const resampling *how)
{
    return add_operation(net, &(operation){OP_RESAMPLE, .sources = {{tensor}}, .source_count = 1,
                                           .resampling = *how,
                                           .channels = tensor_of(net, tensor)->channels});
}
