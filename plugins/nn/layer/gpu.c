/* Launches gpu.cl, and lays out its weights. */
#include "layer.h"

/* As in gpu.cl. */
enum { SET = 64, SET_OUTPUTS = 8, HEIGHT = 16, PHASES = 4 };

static void fill_output(const layer *l, int64_t output, float (*to)[SET_OUTPUTS])
{
    const int64_t lane = output % SET_OUTPUTS;
    (*to++)[lane] = layer_bias(l, output);
    for (int phase = 0; phase < PHASES; phase++)
        for (int64_t channel = 0; channel < l->coarse; channel++)
            for (int tap = 0; tap < 4; tap++)
                (*to++)[lane] = folded_weight(l, output, channel, phase, tap % 2, tap / 2);
    for (int64_t channel = 0; channel < l->direct; channel++)
        for (int tap = 0; tap < TAPS; tap++)
            (*to++)[lane] = direct_weight(l, output, channel, tap % 3, tap / 3);
}

void record_on_gpu(clf_builder *builder, const layer *l, const layer_views *views)
{
    const clf_traits *traits = builder->traits;
    const int64_t sets = clf_div_up(l->outputs, SET_OUTPUTS);
    const int64_t set_size = 1 + PHASES * 4 * l->coarse + TAPS * l->direct;
    clf_memory table;
    float(*entries)[SET_OUTPUTS] =
        clf_table(builder, 0, (size_t)(sets * set_size) * sizeof *entries, &table);
    for (int64_t output = 0; entries && output < l->outputs; output++)
        fill_output(l, output, entries + output / SET_OUTPUTS * set_size);

    int64_t sharing = clf_tuned(builder, "sharing", 2);
    while (sharing > 1 && (sets % sharing || sharing * SET > (int64_t)traits->max_group_size))
        sharing /= 2;
    const int64_t chunk = traits->local_bytes >= 32 << 10 ? 8 : 4;
    const int64_t tile_bytes = chunk * (TILE_WIDTH + 2) * (HEIGHT + 2) * (int64_t)sizeof(float);
    clf_launch(
        builder,
        &(clf_kernel){
            .source = "gpu.cl",
            .function = "layer_on_gpu",
            .label = l->name,
            .operands = CLF_OPERANDS(CLF_VIEW(views->coarse), CLF_VIEW(views->direct),
                                     CLF_VIEW(views->out), CLF_MEMORY(table), CLF_INT(set_size),
                                     CLF_INT(l->coarse), CLF_INT(l->direct), CLF_INT(l->rectifies),
                                     CLF_INT(l->pools), CLF_LOCAL(tile_bytes)),
            .defines =
                CLF_DEFINES({"SHARING", sharing}, {"CHUNK", chunk}, {"HAS_COARSE", l->coarse > 0}),
            .groups = {sets / sharing, clf_div_up(computed_extent(l, views, CLF_X), TILE_WIDTH),
                       clf_div_up(computed_extent(l, views, CLF_Y), HEIGHT)},
            .group_size = {(int)(SET * sharing)},
        });
}
