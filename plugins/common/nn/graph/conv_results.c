/* Fuses operations into the conv layer whose result only they read. conv_layer.h lists the stages
 * that a conv layer's sums can pass through, and an operation fits if it comes after all that are
 * in use. The conv layer then takes that operation's place in the list. */
#include "fusion.h"

#include <math.h>
#include <string.h>

static bool is_shuffled(const conv_layer *layer)
{
    return clf_volume(layer->shuffle) > 1;
}

static bool has_activation(const conv_layer *layer)
{
    return !has_slope(layer, 1) || layer->curve.count > 0;
}

/* Puts a conv layer in the place of the operation `op`, whose tensor it now makes. */
static void take_over(operation *op, const operation *conv, const conv_layer *layer)
{
    op->kind = OP_CONV;
    op->name = conv->name;
    op->conv = *layer;
    op->source_count = conv->source_count;
    memcpy(op->sources, conv->sources, sizeof op->sources);
}

/* ---- Scaling, ReLUs and their kin --------------------------------------------------------- */

/* The function offset + x * (x < 0 ? below : above). Exporters spell activations and batch
 * normalisation in many ways, so a formula is recognised by working out this form of it. */
typedef struct hinge {
    double below, above, offset;
    bool is_known;
} hinge;

static bool is_constant(hinge h)
{
    return h.below == 0 && h.above == 0;
}

static hinge scaled(hinge h, double factor)
{
    return (hinge){h.below * factor, h.above * factor, h.offset * factor, h.is_known};
}

static hinge combine(step_kind kind, hinge a, hinge b)
{
    if (is_constant(a) && is_constant(b))
        return (hinge){0, 0, step_result(kind, a.offset, b.offset), true};
    switch (kind) {
    case STEP_NEGATE: return scaled(a, -1);
    case STEP_SUBTRACT: return combine(STEP_ADD, a, scaled(b, -1));
    case STEP_ADD: return (hinge){a.below + b.below, a.above + b.above, a.offset + b.offset, true};
    case STEP_MULTIPLY:
        return is_constant(a)   ? scaled(b, a.offset)
               : is_constant(b) ? scaled(a, b.offset)
                                : (hinge){0};
    case STEP_DIVIDE: return is_constant(b) ? scaled(a, 1 / b.offset) : (hinge){0};
    case STEP_ABS:
    case STEP_MIN:
    case STEP_MAX:
    case STEP_SLOPE:
        /* Without offsets these scale with their argument, so their values at -1 and 1 say all. */
        return (hinge){-step_result(kind, -a.below, b.offset - b.below),
                       step_result(kind, a.above, b.offset + b.above), 0,
                       a.offset == 0 && (kind == STEP_SLOPE ? is_constant(b) : b.offset == 0)};
    default: return (hinge){0};
    }
}

/* Returns the form of a formula of one source in one channel. */
static hinge hinge_of(formula f, int64_t channel)
{
    hinge steps[MAX_STEPS], last = {.is_known = true};
    for (int i = 0; last.is_known && i < f.count; i++) {
        const formula_step *s = &f.steps[i];
        if (s->kind == STEP_LOAD)
            last = (hinge){1, 1, 0, true};
        else if (step_arity(s->kind) == 0)
            last = (hinge){0, 0, s->values ? s->values[channel] : s->number, true};
        else
            last =
                combine(s->kind, steps[s->a], step_arity(s->kind) > 1 ? steps[s->b] : (hinge){0});
        steps[i] = last;
    }
    last.is_known &= isfinite(last.below) && isfinite(last.above) && isfinite(last.offset);
    return last;
}

/* Changes one output of a conv layer so that it also applies `h`, and returns whether it could. */
static bool apply_hinge(const conv_layer *layer, conv_output *output, hinge h)
{
    const bool is_straight = h.below == h.above, was_straight = output->slope == 1;
    /* A positive factor can move to before a slope and a pooling, but an offset cannot. */
    const bool moves_freely = h.offset == 0 && h.above > 0;
    const bool is_first = was_straight && !layer->pools;
    if (!h.is_known || !(moves_freely || (is_straight && is_first)))
        return false;
    if (layer->residual != NO_RESIDUAL && h.above != 1)
        return false;
    output->gain = (float)(output->gain * h.above);
    output->bias = (float)(output->bias * h.above + h.offset);
    /* After a negative slope, no result is negative. */
    if (!is_straight && output->slope > 0)
        output->slope = (float)(output->slope * h.below / h.above);
    return !layer->pools || output->slope >= 0;
}

static bool fuse_hinge(network *net, operation *op, const operation *conv)
{
    conv_layer layer = conv->conv;
    if (layer.curve.count || layer.residual == RESIDUAL_LAST ||
        !hinge_of(op->pointwise.formula, 0).is_known)
        return false;
    conv_output *outputs = network_copy(net, layer.outputs, layer.output_count, sizeof *outputs);
    const int64_t period = clf_round_up(op->channels, PLANE);
    for (int64_t i = 0; outputs && i < layer.output_count; i++)
        if (outputs[i].row >= 0 &&
            !apply_hinge(&layer, &outputs[i], hinge_of(op->pointwise.formula, i % period)))
            return false;
    layer.outputs = outputs;
    if (outputs)
        take_over(op, conv, &layer);
    return outputs;
}

/* ---- Other activations -------------------------------------------------------------------- */

static bool fuse_curve(operation *op, const operation *conv)
{
    conv_layer layer = conv->conv;
    const formula f = op->pointwise.formula;
    /* The channels that fill up a plane are 0, and must stay finite. */
    const float filler = (float)formula_result(f, 0, &(double){0});
    if (layer.curve.count || layer.residual == RESIDUAL_LAST || layer.pools ||
        count_steps(f, STEP_PER_CHANNEL) || !isfinite(filler))
        return false;
    layer.curve = f;
    take_over(op, conv, &layer);
    return true;
}

/* ---- Residual sums ------------------------------------------------------------------------ */

/* `own` is the source of `op` that reads the conv layer. A sum with an input is better left to the
 * pointwise operation that writes the result, which reads the image itself, and so unrounded. */
static bool fuse_residual(const network *net, operation *op, int own, const operation *conv)
{
    conv_layer layer = conv->conv;
    const formula f = op->pointwise.formula;
    const tensor_source other = op->sources[!own];
    const bool is_sum = f.count == 3 && count_steps(f, STEP_LOAD) == 2 &&
                        f.steps[2].kind == STEP_ADD && f.steps[2].a != f.steps[2].b;
    if (!is_sum || layer.residual != NO_RESIDUAL || layer.pools ||
        !is_plain(net, &other, op->channels) || is_input_or_copy(net, other.tensor))
        return false;
    layer.residual = has_activation(&layer) ? RESIDUAL_LAST : RESIDUAL_FIRST;
    take_over(op, conv, &layer);
    op->sources[RESIDUAL_SOURCE] = other;
    return true;
}

/* ---- Pixel shuffles ----------------------------------------------------------------------- */

static bool is_shuffle(const tensor_source *s, int64_t channels)
{
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (s->down[axis] != 1 || s->before[axis] || s->after[axis])
            return false;
    return s->picks && !s->is_padded && !s->spreads && !s->first_channel && s->channels == channels;
}

static bool fuse_shuffle(network *net, operation *op, const operation *conv)
{
    conv_layer layer = conv->conv;
    const tensor_source *s = op->sources;
    const int64_t pixels = clf_volume(s->up), period = clf_round_up(op->channels, PLANE);
    /* Each pixel of a block needs whole planes, which is too much waste for a few channels. */
    const bool is_wasteful = pixels * period > 2 * clf_round_up(layer.output_count, PLANE);
    if (!is_move(op) || !is_shuffle(s, op->channels) || is_wasteful || layer.is_depthwise ||
        layer.is_coarse || layer.residual != NO_RESIDUAL || layer.pools || is_shuffled(&layer))
        return false;
    conv_output *outputs = network_allocate(net, pixels * period, sizeof *outputs);
    if (!outputs)
        return false;
    for (int64_t i = 0; i < pixels * period; i++)
        outputs[i] = i % period < op->channels
                         ? layer.outputs[s->picks[i / period * op->channels + i % period].channel]
                         : (conv_output){.row = -1};
    layer.outputs = outputs;
    layer.output_count = pixels * period;
    memcpy(layer.shuffle, s->up, sizeof layer.shuffle);
    take_over(op, conv, &layer);
    return true;
}

/* ---- Pooling ------------------------------------------------------------------------------ */

static bool pools_pairs(const operation *op, const operation *conv, int axis)
{
    const resample_axis *along = &op->resampling.axes[axis];
    const window w = along->window;
    return along->method == RESAMPLE_WINDOW && w.size == 2 && w.stride == 2 && w.dilation == 1 &&
           w.before == 0 && op->extent[axis] == conv->extent[axis] / 2;
}

static bool has_negative_slope(const conv_layer *layer)
{
    for (int64_t i = 0; i < layer->output_count; i++)
        if (layer->outputs[i].slope < 0)
            return true;
    return false;
}

/* A conv layer pools along x and y. Any pooling along z stays an operation of its own. */
static bool fuse_pooling(operation *op, operation *conv)
{
    conv_layer *layer = &conv->conv;
    if (!op->resampling.takes_maximum || !pools_pairs(op, conv, CLF_X) ||
        !pools_pairs(op, conv, CLF_Y) || !is_dense_3x3(layer) || layer->is_coarse || layer->pools ||
        layer->curve.count || layer->residual != NO_RESIDUAL || is_shuffled(layer) ||
        has_negative_slope(layer))
        return false;
    layer->pools = true;
    const window depth = op->resampling.axes[CLF_Z].window;
    if (depth.size == 1 && depth.stride == 1 && !depth.before && !depth.after) {
        take_over(op, conv, layer);
        return true;
    }
    for (int axis = CLF_X; axis <= CLF_Y; axis++) {
        op->resampling.axes[axis] = unchanged_resampling().axes[axis];
        conv->extent[axis] = op->extent[axis];
        conv->step[axis] = op->step[axis];
    }
    return true;
}

/* ---- The pass ----------------------------------------------------------------------------- */

/* Tries to fuse an operation into the conv layer that its source number `own` reads. */
static bool fuse_into_conv(fusion *f, operation *op, int own, bool takes_curves)
{
    const tensor_source *s = &op->sources[own];
    operation *conv = tensor_of(f->net, s->tensor);
    if (conv->kind != OP_CONV || f->readers[s->tensor] != 1)
        return false;
    if (op->kind == OP_RESAMPLE)
        return fuse_pooling(op, conv);
    if (op->pointwise.reduction != KEEP_CHANNELS)
        return false;
    if (!is_plain(f->net, s, op->channels))
        return fuse_shuffle(f->net, op, conv);
    if (op->source_count == 1)
        return fuse_hinge(f->net, op, conv) || (takes_curves && fuse_curve(op, conv));
    return op->source_count == 2 && fuse_residual(f->net, op, own, conv);
}

void fuse_conv_results(fusion *f, bool takes_curves)
{
    count_readers(f);
    for (int i = 0; i < f->net->output + f->net->gives_tensor; i++) {
        operation *op = tensor_of(f->net, i);
        if (!f->readers[i] || (op->kind != OP_POINTWISE && op->kind != OP_RESAMPLE))
            continue;
        int own = op->source_count - 1;
        while (own >= 0 && !fuse_into_conv(f, op, own, takes_curves))
            own--;
    }
}
