/* Launches cpu.cl, and transforms its weights. */
#include "layer.h"

/* As in cpu.cl. */
enum { SIDE = 6, POSITIONS = SIDE * SIDE, SILENT = 2 };
enum { WORKERS_FOR_A_CORE = 4 };

/* Evaluates three taps at 0, 1, -1, 2, -2 and infinity, scaled to suit the other two transforms. */
static const double transform[SIDE][3] = {
    {1 / 4.0, 0, 0},
    {-1 / 6.0, -1 / 6.0, -1 / 6.0},
    {-1 / 6.0, 1 / 6.0, -1 / 6.0},
    {1 / 24.0, 1 / 12.0, 1 / 6.0},
    {1 / 24.0, -1 / 12.0, 1 / 6.0},
    {0, 0, 1},
};

static float transformed_weight(const layer *l, int64_t output, int64_t input, int position)
{
    const int64_t direct = input - clf_round_up(l->coarse, PLANE);
    double sum = 0;
    for (int y = 0; y < 3; y++)
        for (int x = 0; x < 3; x++)
            sum += transform[position / SIDE][y] * transform[position % SIDE][x] *
                   (direct < 0 ? coarse_weight(l, output, input, x, y)
                               : direct_weight(l, output, direct, x, y));
    return (float)sum;
}

static void fill_weights(const layer *l, float *to)
{
    const int64_t coarse = clf_round_up(l->coarse, PLANE);
    for (int64_t output = 0; output < clf_round_up(l->outputs, PLANE); output++)
        *to++ = layer_bias(l, output);
    for (int position = 0; position < POSITIONS; position++) {
        const bool is_silent = position % SIDE == SILENT || position / SIDE == SILENT;
        for (int64_t output = 0; output < l->outputs; output += PLANE)
            for (int64_t input = is_silent ? coarse : 0; input < coarse + l->direct; input++)
                for (int lane = 0; lane < PLANE; lane++)
                    *to++ = transformed_weight(l, output + lane, input, position);
    }
}

void record_on_cpu(clf_builder *builder, const layer *l, const layer_views *views)
{
    const size_t vector_bytes = PLANE * sizeof(float);
    const int64_t coarse_planes = clf_div_up(l->coarse, PLANE),
                  planes = clf_div_up(l->outputs, PLANE);
    const int64_t vectors =
        planes * (1 + POSITIONS * l->direct + (SIDE - 1) * (SIDE - 1) * coarse_planes * PLANE);
    clf_memory table;
    float *weights = clf_table(builder, 0, (size_t)vectors * vector_bytes, &table);
    if (weights)
        fill_weights(l, weights);

    /* Twelve of the machine's vectors hide the latency of its arithmetic. */
    const int64_t held = 12 * builder->traits->lanes / PLANE;
    const int64_t batch = clf_tuned(builder, "batch", 24);
    const int64_t batches = clf_div_up(clf_div_up(computed_extent(l, views, CLF_X), 4) *
                                           clf_div_up(computed_extent(l, views, CLF_Y), 4),
                                       batch);
    const int64_t workers =
        clf_min(batches, WORKERS_FOR_A_CORE * (int64_t)builder->traits->compute_units);
    /* An odd size spreads the slots over the sets of the cache. */
    const int64_t slot_size =
        clf_max(coarse_planes + clf_div_up(l->direct, PLANE), planes) * batch + 1;
    const clf_memory scratch =
        clf_scratch(builder, (size_t)(workers * (POSITIONS + 1) * slot_size) * vector_bytes);
    clf_launch(builder, &(clf_kernel){
                            .source = "cpu.cl",
                            .function = "layer_on_cpu",
                            .label = l->name,
                            .operands = CLF_OPERANDS(
                                CLF_VIEW(views->coarse), CLF_VIEW(views->direct),
                                CLF_VIEW(views->out), CLF_MEMORY(table), CLF_INT(coarse_planes),
                                CLF_INT(l->direct), CLF_INT(l->rectifies), CLF_INT(l->pools),
                                CLF_INT(clf_div_up(batches, workers)), CLF_INT(slot_size),
                                CLF_MEMORY(scratch)),
                            .defines = CLF_DEFINES({"HELD", held}, {"BATCH", batch}),
                            .groups = {workers},
                        });
}
