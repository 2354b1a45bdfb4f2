/* The CPU method for conv layers. For dense square windows it transforms the weights for Winograd's
 * method, and launches conv_cpu.cl. For others it launches direct_cpu.cl, and for those with few
 * outputs narrow_cpu.cl. */
#include "../variants.h"

#include <string.h>

enum {
    VECTOR_BYTES = PLANE * sizeof(float),
    WORKERS_PER_CORE = 4,
    /* This many of the machine's vectors hide the latency of its arithmetic. */
    SUMS_IN_REGISTERS = 12,
    DEFAULT_BATCH = 24,
    /* Transforming a whole plane costs more than it saves for this few channels. */
    THIN_CHANNELS = 2,
    WIDEST_WINDOW = 9,
    /* The coarse input has weights only at the positions where its transform is not 0. */
    COARSE_POSITIONS = (WINOGRAD_SIDE - 1) * (WINOGRAD_SIDE - 1),
};

/* Each row evaluates the polynomial of three taps at one point: 0, 1, -1, 2, -2 and infinity. The
 * rows are scaled to suit the transforms of the inputs and outputs in conv_cpu.cl. */
static const double transform[WINOGRAD_SIDE][3] = {
    {1 / 4.0, 0, 0},
    {-1 / 6.0, -1 / 6.0, -1 / 6.0},
    {-1 / 6.0, 1 / 6.0, -1 / 6.0},
    {1 / 24.0, 1 / 12.0, 1 / 6.0},
    {1 / 24.0, -1 / 12.0, 1 / 6.0},
    {0, 0, 1},
};

/* Returns into how many parts of 3x3 taps a window is cut along x, and along y. */
static int64_t parts_across(const conv_layer *layer)
{
    return clf_div_up(layer->windows[CLF_X].size, 3);
}

/* Returns how many sets of 3x3 taps a window has: one for each part, and each slice of it. */
static int64_t stacked_taps(const conv_layer *layer)
{
    return parts_across(layer) * parts_across(layer) * layer->windows[CLF_Z].size;
}

/* Transforms one set of the taps that join an input channel to one plane of outputs, first along x
 * and then along y. */
static void transform_taps(const conv_layer *layer, int64_t first_output, int input,
                           int64_t channel, int64_t set,
                           float transformed[WINOGRAD_POSITIONS][PLANE])
{
    const int64_t size = layer->windows[CLF_X].size, depth = layer->windows[CLF_Z].size;
    const int64_t part = set / depth, across = parts_across(layer);
    double taps[3][3][PLANE] = {0}, rows[3][WINOGRAD_SIDE][PLANE];
    for (int tap = 0; tap < 3 * 3; tap++) {
        const int64_t x = part % across * 3 + tap % 3, y = part / across * 3 + tap / 3;
        for (int lane = 0; x < size && y < size && lane < PLANE; lane++)
            taps[tap / 3][tap % 3][lane] = conv_weight(layer, first_output + lane, input, channel,
                                                       (set % depth * size + y) * size + x);
    }
    for (int u = 0; u < WINOGRAD_SIDE; u++)
        for (int y = 0; y < 3; y++)
            for (int lane = 0; lane < PLANE; lane++)
                rows[y][u][lane] = transform[u][0] * taps[y][0][lane] +
                                   transform[u][1] * taps[y][1][lane] +
                                   transform[u][2] * taps[y][2][lane];
    for (int position = 0; position < WINOGRAD_POSITIONS; position++) {
        const double *along_y = transform[position / WINOGRAD_SIDE];
        const int u = position % WINOGRAD_SIDE;
        for (int lane = 0; lane < PLANE; lane++)
            transformed[position][lane] =
                (float)(along_y[0] * rows[0][u][lane] + along_y[1] * rows[1][u][lane] +
                        along_y[2] * rows[2][u][lane]);
    }
}

static bool skips_side(const conv_layer *layer, int position)
{
    return layer->is_coarse && (position % WINOGRAD_SIDE == WINOGRAD_ZERO_LINE ||
                                position / WINOGRAD_SIDE == WINOGRAD_ZERO_LINE);
}

/* Writes the table that layer_on_cpu in conv_cpu.cl describes. The side input's channels come
 * first there, and are rounded up to whole planes. */
static void fill_transformed(const conv_layer *layer, float *to)
{
    const int64_t side = clf_round_up(layer->inputs[SIDE].channels, PLANE);
    const int64_t inputs = side + layer->inputs[DIRECT].channels;
    const int64_t sets = stacked_taps(layer);
    const int64_t outputs = clf_round_up(layer->output_count, PLANE);
    /* Each position has a part of the table, and all the parts are filled side by side. */
    float *next[WINOGRAD_POSITIONS];
    for (int position = 0; position < WINOGRAD_POSITIONS; position++) {
        next[position] = to;
        to += outputs * sets * (inputs - (skips_side(layer, position) ? side : 0));
    }
    for (int64_t i = 0; i < outputs / PLANE * sets * inputs; i++) {
        const int64_t channel = i % inputs;
        const bool is_side = channel < side;
        float transformed[WINOGRAD_POSITIONS][PLANE];
        transform_taps(layer, i / inputs / sets * PLANE, is_side ? SIDE : DIRECT,
                       is_side ? channel : channel - side, i / inputs % sets, transformed);
        for (int position = 0; position < WINOGRAD_POSITIONS; position++) {
            if (is_side && skips_side(layer, position))
                continue;
            memcpy(next[position], transformed[position], sizeof transformed[position]);
            next[position] += PLANE;
        }
    }
}

/* The macros that say how many pixels or blocks, and how many planes, a kernel sums up at a time. A
 * CPU whose vector holds a whole plane has 32 registers, and so room for twice the sums. */
// clang-format off
#define HELD_DEFINES(traits)                                                                       \
    {"HELD", SUMS_IN_REGISTERS * (traits)->lanes / PLANE},                                         \
    {"HELD_PLANES", (traits)->lanes == PLANE ? 2 : 1}
// clang-format on

static void record_winograd(const operation_call *call)
{
    clf_builder *builder = call->builder;
    const conv_layer *layer = &call->op->conv;
    const int64_t side = planes_of(layer->inputs[SIDE].channels);
    const int64_t direct = layer->inputs[DIRECT].channels, depth = layer->windows[CLF_Z].size;
    const int64_t planes = planes_of(layer->output_count);
    const int64_t side_positions = layer->is_coarse ? COARSE_POSITIONS : WINOGRAD_POSITIONS;
    const int64_t vectors = planes * stacked_taps(layer) *
                            (WINOGRAD_POSITIONS * direct + side_positions * side * PLANE);
    const clf_memory form = form_constants(call);
    clf_memory table;
    float *weights = clf_table(builder, 0, (size_t)vectors * VECTOR_BYTES, &table);
    if (weights)
        fill_transformed(layer, weights);

    const int64_t batch = clf_tuned(builder, "batch", DEFAULT_BATCH);
    const int64_t blocks = clf_div_up(computed_extent(call, CLF_X), WINOGRAD_BLOCK) *
                           clf_div_up(computed_extent(call, CLF_Y), WINOGRAD_BLOCK) *
                           (computed_extent(call, CLF_Z) + depth - 1);
    const int64_t batches = clf_div_up(blocks, batch);
    const int64_t workers =
        clf_min(batches, WORKERS_PER_CORE * (int64_t)builder->traits->compute_units);
    const int64_t parts = parts_across(layer) * parts_across(layer);
    /* An odd size spreads the slots over the sets of the cache. */
    const int64_t slot_size =
        clf_max((side + planes_of(direct)) * parts * (batch + depth - 1), planes * batch) | 1;
    const clf_memory scratch = clf_scratch(
        builder, (size_t)(workers * (WINOGRAD_POSITIONS + 1) * slot_size) * VECTOR_BYTES);
    launch_conv(
        call, (clf_kernel){
                  .source = "conv_cpu.cl",
                  .function = "layer_on_cpu",
                  .operands = CLF_OPERANDS(CONV_OPERANDS(call), CLF_MEMORY(form), CLF_MEMORY(table),
                                           CLF_INT(clf_div_up(batches, workers)),
                                           CLF_INT(slot_size), CLF_MEMORY(scratch)),
                  .defines = CLF_DEFINES(
                      HELD_DEFINES(builder->traits), {"BATCH", batch}, {"DEPTH_TAPS", depth},
                      {"PARTS_ACROSS", parts_across(layer)}, {"RESIDUAL", layer->residual}),
                  .groups = {workers},
              });
}

/* Writes the table that direct_layer_on_cpu in direct_cpu.cl describes. */
static void fill_plain(const conv_layer *layer, float *to)
{
    for (int64_t first = 0; first < layer->output_count; first += PLANE)
        for (int input = 0; input < CONV_INPUTS; input++)
            for (int64_t i = 0, count = layer->inputs[input].channels;
                 i < tap_count(layer) * count * PLANE; i++)
                *to++ = conv_weight(layer, first + i % PLANE, input, i / PLANE % count,
                                    i / PLANE / count);
}

static void record_direct(const operation_call *call)
{
    const conv_layer *layer = &call->op->conv;
    const int64_t plane_size = tap_count(layer) * layer->row_inputs;
    const clf_memory form = form_constants(call);
    clf_memory table;
    float *weights =
        clf_table(call->builder, 0,
                  (size_t)(planes_of(layer->output_count) * plane_size) * VECTOR_BYTES, &table);
    if (weights)
        fill_plain(layer, weights);
    launch_conv(call, (clf_kernel){
                          .source = "direct_cpu.cl",
                          .function = "direct_layer_on_cpu",
                          .operands = CLF_OPERANDS(CONV_OPERANDS(call), CLF_MEMORY(form),
                                                   CLF_MEMORY(table), CLF_INT(plane_size)),
                          .defines = CLF_DEFINES(HELD_DEFINES(call->builder->traits),
                                                 {"STRIDE", layer->windows[CLF_X].stride},
                                                 {"RESIDUAL", layer->residual}),
                          .groups = {computed_extent(call, CLF_Y), computed_extent(call, CLF_Z)},
                      });
}

static bool is_narrow(const conv_layer *layer)
{
    const window w = layer->windows[CLF_X];
    return w.size > 1 && w.size * layer->output_count <= PLANE && w.stride == 1 &&
           window_length(w) <= NARROW_REACH;
}

/* Writes the table that narrow_layer_on_cpu in narrow_cpu.cl describes. */
static void fill_narrow(const conv_layer *layer, float *to)
{
    const int64_t size = layer->windows[CLF_X].size, outputs = layer->output_count;
    for (int input = 0; input < CONV_INPUTS; input++)
        for (int64_t row = 0; row < tap_count(layer); row += size)
            for (int64_t channel = 0; channel < layer->inputs[input].channels;
                 channel++, to += PLANE)
                for (int64_t lane = 0; lane < size * outputs; lane++)
                    to[lane] =
                        conv_weight(layer, lane % outputs, input, channel, row + lane / outputs);
}

static void record_narrow(const operation_call *call)
{
    const conv_layer *layer = &call->op->conv;
    const int64_t vectors = tap_count(layer) / layer->windows[CLF_X].size * layer->row_inputs;
    const clf_memory form = form_constants(call);
    clf_memory table;
    float *weights = clf_table(call->builder, 0, (size_t)vectors * VECTOR_BYTES, &table);
    if (weights)
        fill_narrow(layer, weights);
    launch_conv(call, (clf_kernel){
                          .source = "narrow_cpu.cl",
                          .function = "narrow_layer_on_cpu",
                          .operands = CLF_OPERANDS(CONV_OPERANDS(call), CLF_MEMORY(form),
                                                   CLF_MEMORY(table), CLF_INT(layer->output_count)),
                          .defines = CLF_DEFINES(
                              {"HELD", SUMS_IN_REGISTERS * call->builder->traits->lanes / PLANE},
                              {"HELD_PLANES", 1}, {"STRIDE", 1}, {"RESIDUAL", layer->residual}),
                          .groups = {computed_extent(call, CLF_Y), computed_extent(call, CLF_Z)},
                      });
}

static bool suits_winograd(const conv_layer *layer)
{
    const int64_t size = layer->windows[CLF_X].size;
    if (is_dense_3x3(layer))
        return layer->is_coarse || layer->pools || layer->row_inputs > THIN_CHANNELS;
    return size > 3 && size <= WIDEST_WINDOW && is_dense_square(layer, size) &&
           layer->row_inputs > THIN_CHANNELS * parts_across(layer);
}

static void record(const operation_call *call)
{
    if (suits_winograd(&call->op->conv))
        record_winograd(call);
    else if (is_narrow(&call->op->conv))
        record_narrow(call);
    else
        record_direct(call);
}

const conv_method conv_on_cpu = {.tensor_type = CLF_F32, .record = record};
