/* Launches matrix.cl, and lays out its weights. */
#include "layer.h"

enum {
    WARP = 32,
    PHASES = 4,
    MARGIN = 4, /* as in matrix.cl */
    PIXEL_BYTES = 2 * PLANE,
    /* The kernel loads this many entries past the last. */
    ENTRIES_AHEAD = 4,
};

/* What a warp loads at once: one plane of biases, or the weights of one tap between two planes. */
typedef union entry {
    float bias[WARP][4];
    uint16_t halves[WARP][8];
} entry;

/* The entry for outputs from `output` on and inputs from `input` on; phase -1 is the direct input.
 * Outputs are shuffled so that each lane ends up with four neighbours. */
static void fill_weights(const clf_stage *stage, const layer *l, int64_t output, int64_t input,
                         int phase, int x, int y, entry *to)
{
    double weights[WARP][8];
    for (int lane = 0; lane < WARP; lane++) {
        for (int i = 0; i < 8; i++) {
            const int64_t o = output + lane / 8 * 4 + i / 4 * 2 + lane / 4 % 2;
            const int64_t k = input + i / 2 % 2 * 8 + lane % 4 * 2 + i % 2;
            weights[lane][i] =
                phase < 0 ? direct_weight(l, o, k, x, y) : folded_weight(l, o, k, phase, x, y);
        }
    }
    stage->core->from_double(CLF_F16, weights[0], to->halves, sizeof weights / sizeof(double));
}

static entry *fill_taps(const clf_stage *stage, const layer *l, int64_t output, int64_t planes,
                        int phase, entry *to)
{
    const int taps = phase < 0 ? 3 : 2;
    for (int64_t input = 0; input < (phase < 0 ? l->direct : l->coarse); input += PLANE)
        for (int tap = 0; tap < taps * taps; tap++)
            for (int64_t plane = 0; plane < planes; plane++)
                fill_weights(stage, l, output + plane * PLANE, input, phase, tap / taps, tap % taps,
                             to++);
    return to;
}

static void fill_set(const clf_stage *stage, const layer *l, int64_t output, int64_t planes,
                     entry *to)
{
    for (int64_t plane = 0; plane < planes; plane++, to++)
        for (int i = 0; i < WARP * 4; i++)
            to->bias[i / 4][i % 4] = layer_bias(l, output + plane * PLANE + i % PLANE);
    for (int phase = 0; phase < PHASES; phase++)
        to = fill_taps(stage, l, output, planes, phase, to);
    fill_taps(stage, l, output, planes, -1, to);
}

void record_on_matrix_units(clf_builder *builder, const layer *l, const layer_views *views)
{
    const int64_t rows = clf_tuned(builder, "warp_rows", 8);
    const int64_t planes =
        clf_div_up(l->outputs, PLANE) % 2 ? 1 : clf_tuned(builder, "warp_planes", 2);
    const int64_t sets = clf_div_up(l->outputs, planes * PLANE);
    const int64_t set_size = planes * (1 + PHASES * 4 * clf_div_up(l->coarse, PLANE) +
                                       TAPS * clf_div_up(l->direct, PLANE));
    clf_memory table;
    entry *entries = clf_table(builder, planes,
                               (size_t)(sets * set_size + ENTRIES_AHEAD) * sizeof *entries, &table);
    for (int64_t set = 0; entries && set < sets; set++)
        fill_set(builder->stage, l, set * planes * PLANE, planes, entries + set * set_size);

    const int64_t height = 2 * rows;
    const int64_t tile_bytes = (TILE_WIDTH + MARGIN) * (height + 2) * PIXEL_BYTES;
    clf_launch(builder,
               &(clf_kernel){
                   .source = "matrix.cl",
                   .function = "layer_on_matrix_units",
                   .label = l->name,
                   .operands = CLF_OPERANDS(CLF_VIEW(views->coarse), CLF_VIEW(views->direct),
                                            CLF_VIEW(views->out), CLF_MEMORY(table),
                                            CLF_INT(set_size * WARP),
                                            CLF_LOCAL(2 * tile_bytes + MARGIN * PIXEL_BYTES)),
                   .defines = CLF_DEFINES({"ROWS", rows}, {"PLANES", planes},
                                          {"HAS_COARSE", l->coarse > 0},
                                          {"RECTIFIES", l->rectifies}, {"POOLS", l->pools}),
                   .groups = {sets, clf_div_up(computed_extent(l, views, CLF_X), TILE_WIDTH),
                              clf_div_up(computed_extent(l, views, CLF_Y), height)},
                   .group_size = {4 * WARP},
               });
}
