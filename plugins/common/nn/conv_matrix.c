/* The method for conv layers on NVIDIA's matrix units. It lays out the weights as the mma
 * instruction takes them, and launches conv_matrix.cl. */
#include "variants.h"

enum {
    PIXEL_BYTES = PLANE * sizeof(uint16_t),
    NARROW_PLANE = 4,  /* One lane stores this many channels. */
    DIRECT_INPUT = -1, /* In place of a parity, this stands for the direct input. */
};

/* The data that a warp loads at once: either the biases of one plane, or the weights of one tap
 * between a plane of inputs and a plane of outputs. */
typedef union entry {
    float bias[WARP][4];
    uint16_t halves[WARP][8];
} entry;

/* Writes the entry for the planes that start at the channels `output` and `input`. The outputs are
 * shuffled so that each lane of the warp ends up with four neighbouring channels. */
static void fill_weights(const clf_stage *stage, const conv_layer *layer, int64_t output,
                         int64_t input, int parity, int x, int y, entry *to)
{
    double weights[WARP][8];
    for (int lane = 0; lane < WARP; lane++) {
        for (int i = 0; i < 8; i++) {
            const int64_t o = output + lane / 8 * 4 + i / 4 * 2 + lane / 4 % 2;
            const int64_t k = input + i / 2 % 2 * 8 + lane % 4 * 2 + i % 2;
            weights[lane][i] = parity == DIRECT_INPUT ? direct_weight(layer, o, k, x, y)
                                                      : folded_weight(layer, o, k, parity, x, y);
        }
    }
    stage->core->from_double(CLF_F16, weights[0], to->halves, sizeof weights / sizeof(double));
}

/* Writes the entries of one parity of the coarse input, or of the direct input, for `planes` planes
 * of outputs. Returns the next free entry. */
static entry *fill_taps(const clf_stage *stage, const conv_layer *layer, int64_t output,
                        int64_t planes, int parity, entry *to)
{
    const int taps = parity == DIRECT_INPUT ? 3 : 2;
    for (int64_t input = 0; input < (parity == DIRECT_INPUT ? layer->direct : layer->coarse);
         input += PLANE)
        for (int tap = 0; tap < taps * taps; tap++)
            for (int64_t plane = 0; plane < planes; plane++)
                fill_weights(stage, layer, output + plane * PLANE, input, parity, tap / taps,
                             tap % taps, to++);
    return to;
}

/* Writes all the entries of one set of outputs, in the order that layer_on_matrix_units in
 * conv_matrix.cl describes. */
static void fill_set(const clf_stage *stage, const conv_layer *layer, int64_t output,
                     int64_t planes, entry *to)
{
    for (int64_t plane = 0; plane < planes; plane++, to++)
        for (int i = 0; i < WARP * 4; i++)
            to->bias[i / 4][i % 4] = conv_bias(layer, output + plane * PLANE + i % PLANE);
    for (int parity = 0; parity < PARITIES; parity++)
        to = fill_taps(stage, layer, output, planes, parity, to);
    fill_taps(stage, layer, output, planes, DIRECT_INPUT, to);
}

static void record(clf_builder *builder, const conv_layer *layer, const conv_views *views)
{
    const int64_t rows = clf_tuned(builder, "warp_rows", 8);
    const int64_t planes =
        clf_div_up(layer->outputs, PLANE) % 2 ? 1 : clf_tuned(builder, "warp_planes", 2);
    const int64_t sets = clf_div_up(layer->outputs, planes * PLANE);
    const int64_t set_size =
        planes * (1 + PARITIES * FOLDED_TAPS * clf_div_up(layer->coarse, PLANE) +
                  TAPS * clf_div_up(layer->direct, PLANE));
    /* The kernel loads ahead, and so reads a few entries past the last. */
    clf_memory table;
    entry *entries = clf_table(
        builder, planes, (size_t)(sets * set_size + MATRIX_MAX_AHEAD) * sizeof *entries, &table);
    for (int64_t set = 0; entries && set < sets; set++)
        fill_set(builder->stage, layer, set * planes * PLANE, planes, entries + set * set_size);

    const int64_t height = 2 * rows;
    const int64_t tile_bytes = (TILE_WIDTH + MATRIX_MARGIN) * (height + 2) * PIXEL_BYTES;
    clf_launch(builder,
               &(clf_kernel){
                   .source = "conv_matrix.cl",
                   .function = "layer_on_matrix_units",
                   .label = layer->name,
                   .operands = CLF_OPERANDS(
                       CLF_VIEW(views->coarse), CLF_VIEW(views->direct), CLF_VIEW(views->out),
                       CLF_MEMORY(table), CLF_INT(set_size * WARP),
                       CLF_LOCAL(2 * tile_bytes + MATRIX_MARGIN * PIXEL_BYTES)),
                   .defines = CLF_DEFINES({"ROWS", rows}, {"PLANES", planes},
                                          {"HAS_COARSE", layer->coarse > 0},
                                          {"RECTIFIES", layer->rectifies}, {"POOLS", layer->pools}),
                   .groups = {sets, clf_div_up(computed_extent(layer, views, CLF_X), TILE_WIDTH),
                              clf_div_up(computed_extent(layer, views, CLF_Y), height)},
                   .group_size = {MATRIX_GROUP},
                   .stores = CLF_STORES_BITS,
               });
}

const conv_method conv_on_matrix_units = {
    .tensor_type = CLF_F16, .narrow_plane = NARROW_PLANE, .record = record};
