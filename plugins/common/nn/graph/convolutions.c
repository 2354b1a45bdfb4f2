/* Adds the kinds of convolution to a network, in terms of the two that have kernels: the dense one
 * and the depthwise one. */
#include "network.h"

#include <string.h>

static int64_t taps_of(const window *windows)
{
    return windows[CLF_X].size * windows[CLF_Y].size * windows[CLF_Z].size;
}

/* Returns weights from every input to every output, which are 0 between different groups. */
static const float *ungrouped_weights(network *net, const convolution *c, int64_t inputs)
{
    const int64_t row = inputs * taps_of(c->windows), own = row / c->groups;
    float *dense = network_allocate(net, c->outputs * row, sizeof *dense);
    for (int64_t output = 0; dense && output < c->outputs; output++)
        memcpy(dense + output * row + output / (c->outputs / c->groups) * own,
               c->weights + output * own, (size_t)own * sizeof *dense);
    return dense;
}

/* Repeats each channel, for a depthwise convolution that makes several outputs of each. */
static int add_repeated_channels(network *net, int tensor, int64_t channels)
{
    tensor_source from = plain_source(net, tensor);
    pick *picks = network_allocate(net, channels, sizeof *picks);
    for (int64_t i = 0; picks && i < channels; i++)
        picks[i].channel = (int32_t)(i / (channels / from.channels));
    from.picks = picks;
    from.channels = channels;
    return add_move(net, channels, from);
}

/* ---- Thin inputs -------------------------------------------------------------------------- */

/* Kernels work on whole planes, which an image of one or two channels leaves nearly empty. The copy
 * that turns the image into a tensor can fill them up at no cost, with each pixel's neighbours
 * along one axis. The convolution then has more input channels, and only one tap along that axis.
 */

/* Returns the axis along which to unfold a convolution's input, or -1. */
static int axis_to_unfold(const network *net, int tensor, const convolution *c)
{
    const operation *from = tensor_of(net, tensor);
    const window *w = c->windows;
    const int axis = w[CLF_Z].size > 1 ? CLF_Z : CLF_X;
    const bool is_image =
        is_move(from) && tensor_of(net, from->sources[0].tensor)->kind == OP_INPUT;
    /* The kernels for 3x3 taps have their own ways with few channels. */
    const int64_t least_taps = axis == CLF_Z ? 2 : 4;
    const bool fits = w[axis].size <= MAX_SOURCES && w[axis].size * from->channels <= PLANE;
    return is_image && c->groups == 1 && w[axis].stride == 1 && w[axis].size >= least_taps && fits
               ? axis
               : -1;
}

/* Adds a tensor whose channels are those of `tensor` at each tap of a window along an axis. */
static int add_unfolded(network *net, int tensor, window w, int axis)
{
    tensor_source taps[MAX_SOURCES];
    formula_step steps[2 * MAX_SOURCES];
    int count = 0;
    for (int i = 0; i < w.size; i++) {
        taps[i] = plain_source(net, tensor);
        taps[i].before[axis] = w.before - i * w.dilation;
        taps[i].after[axis] = w.after - (w.size - 1 - i) * w.dilation;
        taps[i].is_padded = true;
        taps[i].border.mode = CLF_CONSTANT;
        taps[i].first_channel = -i * taps[i].channels;
        steps[count++] = (formula_step){STEP_LOAD, i};
        if (i > 0) {
            steps[count] = (formula_step){STEP_JOIN, count - 2, count - 1};
            count++;
        }
    }
    return add_formula(net, w.size * tensor_of(net, tensor)->channels, (formula){steps, count},
                       taps, (int)w.size);
}

static int add_unfolded_convolution(network *net, int tensor, convolution c, int axis)
{
    const int64_t inputs = tensor_of(net, tensor)->channels, size = c.windows[axis].size;
    const int64_t taps = taps_of(c.windows), kept = taps / size;
    float *weights = network_allocate(net, c.outputs * inputs * taps, sizeof *weights);
    for (int64_t i = 0; weights && i < c.outputs * inputs * taps; i++) {
        const int64_t tap = i % taps, input = i / taps % inputs, output = i / taps / inputs;
        /* The axis is the slowest or the fastest of the taps. */
        const int64_t along = axis == CLF_Z ? tap / kept : tap % size;
        const int64_t rest = axis == CLF_Z ? tap % kept : tap / size;
        weights[((output * size + along) * inputs + input) * kept + rest] = c.weights[i];
    }
    tensor = add_unfolded(net, tensor, c.windows[axis], axis);
    c.windows[axis] = SINGLE_TAP;
    c.weights = weights;
    return net->status ? 0 : add_convolution(net, tensor, &c);
}

/* ---- Plain convolutions ------------------------------------------------------------------- */

int add_convolution(network *net, int tensor, const convolution *c)
{
    const int axis = net->status ? -1 : axis_to_unfold(net, tensor, c);
    if (axis >= 0)
        return add_unfolded_convolution(net, tensor, *c, axis);
    const int64_t inputs = tensor_of(net, tensor)->channels;
    const bool is_depthwise = c->groups == inputs && inputs > 1;
    conv_output *outputs = network_allocate(net, c->outputs, sizeof *outputs);
    if (!outputs)
        return 0;
    for (int64_t i = 0; i < c->outputs; i++)
        outputs[i] = (conv_output){i, .gain = 1, .bias = c->bias ? c->bias[i] : 0, .slope = 1};
    if (is_depthwise && c->outputs > inputs)
        tensor = add_repeated_channels(net, tensor, c->outputs);

    const int64_t row_inputs = is_depthwise ? 1 : inputs;
    const bool has_groups = c->groups > 1 && !is_depthwise;
    operation op = {
        OP_CONV,
        .sources = {[SIDE] = {NO_TENSOR}, [DIRECT] = {tensor}, [RESIDUAL_SOURCE] = {NO_TENSOR}},
        .source_count = RESIDUAL_SOURCE + 1,
        .conv = {.weights = has_groups ? ungrouped_weights(net, c, inputs) : c->weights,
                 .row_inputs = row_inputs,
                 .is_depthwise = is_depthwise,
                 .inputs[DIRECT].channels = row_inputs,
                 .outputs = outputs,
                 .output_count = c->outputs,
                 .shuffle = {1, 1, 1}},
        .channels = c->outputs};
    memcpy(op.conv.windows, c->windows, sizeof c->windows);
    return add_operation(net, &op);
}

/* ---- Transposed convolutions -------------------------------------------------------------- */

/* A transposed convolution gives a block of `stride` pixels for each pixel of its input. Each pixel
 * of that block is a plain convolution of the input, with some of the taps. So the whole is one
 * convolution with more outputs, followed by a pixel shuffle, and nothing is computed on the zeros
 * that the textbook's definition puts between the input's pixels. */

/* Where one tap of a transposed convolution goes, along one axis. */
typedef struct moved_tap {
    int64_t phase;  /* It contributes to this pixel of each block. */
    int64_t offset; /* It reads the input this far from the block's own position. */
} moved_tap;

static moved_tap move_tap(window w, int64_t tap)
{
    const int64_t lands = tap * w.dilation - w.before, phase = clf_modulo(lands, w.stride);
    return (moved_tap){phase, (phase - lands) / w.stride};
}

/* Returns how many more pixels the result has than the blocks of the input's own pixels. */
static int64_t surplus_of(window w)
{
    return window_length(w) - w.stride - w.before - w.after;
}

/* Returns the window of the plain convolution, which makes whole blocks. */
static window plain_window(window w)
{
    const int64_t surplus = surplus_of(w);
    const int64_t more_blocks = (surplus + clf_modulo(-surplus, w.stride)) / w.stride;
    const int64_t least = move_tap(w, w.size - 1).offset, most = move_tap(w, 0).offset;
    return (window){most - least + 1, 1, 1, .before = -least, .after = most + more_blocks};
}

/* Copies the weights between one input and one output. `to` points at those for the first pixel of
 * the block, and the next pixel's lie `phase_step` further on. */
static void move_taps(const convolution *c, const window *plain, const float *from, float *to,
                      int64_t phase_step)
{
    for (int64_t tap = 0; tap < taps_of(c->windows); tap++) {
        int64_t phase = 0, place = 0, left = tap, phases = 1, places = 1;
        for (int axis = 0; axis < CLF_AXES; axis++) {
            const moved_tap moved = move_tap(c->windows[axis], left % c->windows[axis].size);
            phase += moved.phase * phases;
            place += (moved.offset + plain[axis].before) * places;
            left /= c->windows[axis].size;
            phases *= c->windows[axis].stride;
            places *= plain[axis].size;
        }
        to[phase * phase_step + place] = from[tap];
    }
}

int add_transposed_convolution(network *net, int tensor, const convolution *c)
{
    tensor_source blocks = {.down = {1, 1, 1}, .channels = c->outputs};
    convolution plain = {.groups = c->groups};
    for (int axis = 0; axis < CLF_AXES; axis++) {
        plain.windows[axis] = plain_window(c->windows[axis]);
        blocks.up[axis] = c->windows[axis].stride;
        blocks.after[axis] = -clf_modulo(-surplus_of(c->windows[axis]), blocks.up[axis]);
    }
    const int64_t phases = clf_volume(blocks.up);
    if (phases * c->outputs > MAX_CHANNELS) {
        network_fail(net, CLF_ERROR_FILE, "its strides are too large");
        return 0;
    }
    /* An output's phases lie side by side, so that each stays in the output's group. */
    plain.outputs = phases * c->outputs;
    const int64_t inputs = tensor_of(net, tensor)->channels / c->groups;
    const int64_t outputs = c->outputs / c->groups, taps = taps_of(plain.windows);
    float *weights = network_allocate(net, plain.outputs * inputs * taps, sizeof *weights);
    float *bias = network_allocate(net, plain.outputs, sizeof *bias);
    pick *picks = network_allocate(net, plain.outputs, sizeof *picks);
    if (!weights || !bias || !picks)
        return 0;
    for (int64_t output = 0; output < c->outputs; output++) {
        for (int64_t input = 0; input < inputs; input++) {
            const int64_t pair = (output / outputs * inputs + input) * outputs + output % outputs;
            move_taps(c, plain.windows, c->weights + pair * taps_of(c->windows),
                      weights + (output * phases * inputs + input) * taps, inputs * taps);
        }
        for (int64_t phase = 0; phase < phases; phase++) {
            bias[output * phases + phase] = c->bias ? c->bias[output] : 0;
            picks[phase * c->outputs + output].channel = (int32_t)(output * phases + phase);
        }
    }
    plain.weights = weights;
    plain.bias = bias;
    blocks.tensor = add_convolution(net, tensor, &plain);
    blocks.picks = phases > 1 ? picks : NULL;
    return add_move(net, c->outputs, blocks);
}
