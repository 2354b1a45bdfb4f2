/* The CPU method for conv layers. It transforms the weights for Winograd's method, and launches
 * conv_cpu.cl. */
#include "variants.h"

#include <string.h>

enum {
    WORKERS_PER_CORE = 4,
    /* This many of the machine's vectors hide the latency of its arithmetic. */
    SUMS_IN_REGISTERS = 12,
    DEFAULT_BATCH = 24,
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

/* Transforms the taps that join an input to one plane of outputs, first along x and then along y.
 * `input` counts the coarse channels, rounded up to whole planes, and then the direct ones. */
static void transform_taps(const conv_layer *layer, int64_t first_output, int64_t input,
                           float transformed[WINOGRAD_POSITIONS][PLANE])
{
    const int64_t direct = input - clf_round_up(layer->coarse, PLANE);
    double taps[3][3][PLANE], rows[3][WINOGRAD_SIDE][PLANE];
    for (int lane = 0; lane < PLANE; lane++)
        for (int y = 0; y < 3; y++)
            for (int x = 0; x < 3; x++)
                taps[y][x][lane] = direct < 0
                                       ? coarse_weight(layer, first_output + lane, input, x, y)
                                       : direct_weight(layer, first_output + lane, direct, x, y);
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

static bool skips_coarse(int position)
{
    return position % WINOGRAD_SIDE == WINOGRAD_ZERO_LINE ||
           position / WINOGRAD_SIDE == WINOGRAD_ZERO_LINE;
}

/* Writes the table that layer_on_cpu in conv_cpu.cl describes. */
static void fill_weights(const conv_layer *layer, float *to)
{
    const int64_t coarse = clf_round_up(layer->coarse, PLANE);
    const int64_t outputs = clf_round_up(layer->outputs, PLANE);
    for (int64_t output = 0; output < outputs; output++)
        *to++ = conv_bias(layer, output);
    /* Each position has a part of the table, and all the parts are filled side by side. */
    float *next[WINOGRAD_POSITIONS];
    for (int position = 0; position < WINOGRAD_POSITIONS; position++) {
        next[position] = to;
        to += outputs * (layer->direct + (skips_coarse(position) ? 0 : coarse));
    }
    for (int64_t output = 0; output < outputs; output += PLANE) {
        for (int64_t input = 0; input < coarse + layer->direct; input++) {
            float transformed[WINOGRAD_POSITIONS][PLANE];
            transform_taps(layer, output, input, transformed);
            for (int position = 0; position < WINOGRAD_POSITIONS; position++) {
                if (input < coarse && skips_coarse(position))
                    continue;
                memcpy(next[position], transformed[position], sizeof transformed[position]);
                next[position] += PLANE;
            }
        }
    }
}

static void record(clf_builder *builder, const conv_layer *layer, const conv_views *views)
{
    const size_t vector_bytes = PLANE * sizeof(float);
    const int64_t coarse_planes = planes_of(layer->coarse), planes = planes_of(layer->outputs);
    const int64_t vectors = planes * (1 + WINOGRAD_POSITIONS * layer->direct +
                                      COARSE_POSITIONS * coarse_planes * PLANE);
    clf_memory table;
    float *weights = clf_table(builder, 0, (size_t)vectors * vector_bytes, &table);
    if (weights)
        fill_weights(layer, weights);

    const int64_t held = SUMS_IN_REGISTERS * builder->traits->lanes / PLANE;
    /* A CPU whose vector holds a whole plane has 32 registers, and so room for twice the sums. */
    const int64_t held_planes = builder->traits->lanes == PLANE ? 2 : 1;
    const int64_t batch = clf_tuned(builder, "batch", DEFAULT_BATCH);
    const int64_t blocks = clf_div_up(computed_extent(layer, views, CLF_X), WINOGRAD_BLOCK) *
                           clf_div_up(computed_extent(layer, views, CLF_Y), WINOGRAD_BLOCK);
    const int64_t batches = clf_div_up(blocks, batch);
    const int64_t workers =
        clf_min(batches, WORKERS_PER_CORE * (int64_t)builder->traits->compute_units);
    /* An odd size spreads the slots over the sets of the cache. */
    const int64_t slot_size = clf_max(coarse_planes + planes_of(layer->direct), planes) * batch + 1;
    const clf_memory scratch = clf_scratch(
        builder, (size_t)(workers * (WINOGRAD_POSITIONS + 1) * slot_size) * vector_bytes);
    clf_launch(
        builder,
        &(clf_kernel){
            .source = "conv_cpu.cl",
            .function = "layer_on_cpu",
            .label = layer->name,
            .operands = CLF_OPERANDS(
                CLF_VIEW(views->coarse), CLF_VIEW(views->direct), CLF_VIEW(views->out),
                CLF_MEMORY(table), CLF_INT(coarse_planes), CLF_INT(layer->direct),
                CLF_INT(layer->rectifies), CLF_INT(layer->pools),
                CLF_INT(clf_div_up(batches, workers)), CLF_INT(slot_size), CLF_MEMORY(scratch)),
            .defines = CLF_DEFINES({"HELD", held}, {"HELD_PLANES", held_planes}, {"BATCH", batch}),
            .groups = {workers},
            .stores = CLF_STORES_BITS,
        });
}

const conv_method conv_on_cpu = {.tensor_type = CLF_F32, .record = record};
