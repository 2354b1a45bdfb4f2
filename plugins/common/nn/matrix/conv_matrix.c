/* The method for conv layers on NVIDIA's matrix units. It chooses among four kernels, which all
 * use the tile of matrix_tile.cl, and launches them. */
#include "../variants.h"
#include "matrix_weights.h"

enum {
    /* A warp usually computes this many rows of this many planes. */
    USUAL_ROWS = 4,
    USUAL_PLANES = 2,
    /* With fewer work-groups than this for each compute unit, a launch is bound by the time that
     * one group takes. Each warp then gets only SPARSE_ROWS rows. */
    SPARSE_GROUPS = 2,
    SPARSE_ROWS = 2,
    /* From this many tiles for each compute unit on, one work-group may compute all the sets. */
    AMPLE_TILES = 3,
    /* A compute unit runs this many work-groups of a pair of conv layers at a time. Such a launch
     * fills the device up to MOST_PAIR_WAVES times over. */
    PAIR_GROUPS = 2,
    MOST_PAIR_WAVES = 8,
    MOST_PAIR_INPUT_PLANES = 4,
    LOCAL_BYTES = 48 << 10, /* Every NVIDIA card gives a work-group this much local memory. */
};

/* How a conv layer is cut up. Each warp computes `rows` rows of a set of `planes` planes. */
typedef struct blocking {
    int64_t rows, planes, sets;
    bool is_sparse, has_ample_tiles;
} blocking;

/* Returns the number of tiles of a conv layer, if its result has its typical extents. */
static int64_t typical_tiles(const operation_call *call, int64_t rows)
{
    const conv_layer *layer = &call->op->conv;
    return clf_div_up(summed_extent(layer, call->typical_extent, CLF_X), TILE_WIDTH) *
           clf_div_up(summed_extent(layer, call->typical_extent, CLF_Y), 2 * rows) *
           clf_max(summed_extent(layer, call->typical_extent, CLF_Z), 1);
}

static blocking choose_blocking(const operation_call *call)
{
    clf_builder *builder = call->builder;
    const int64_t units = builder->traits->compute_units;
    /* The planes depend on the channels alone, so that all tiles of an image share one table. */
    const bool has_odd_planes = planes_of(call->op->channels) % 2;
    blocking b = {.rows = clf_tuned(builder, "warp_rows", USUAL_ROWS),
                  .planes = has_odd_planes ? 1 : clf_tuned(builder, "warp_planes", USUAL_PLANES)};
    b.sets = planes_of(call->op->conv.output_count) / b.planes;
    const int64_t tiles = typical_tiles(call, b.rows);
    b.is_sparse = b.sets * tiles < SPARSE_GROUPS * units;
    b.has_ample_tiles = !b.is_sparse && tiles >= AMPLE_TILES * units;
    if (b.is_sparse)
        b.rows = SPARSE_ROWS;
    return b;
}

/* Returns whether a conv layer ends with a ReLU, which the conversion to halves then applies. */
static bool rectifies(const conv_layer *layer)
{
    return has_slope(layer, 0) && !layer->curve.count && layer->residual != RESIDUAL_LAST;
}

static bool needs_slopes(const conv_layer *layer)
{
    return !rectifies(layer) && !has_slope(layer, 1);
}

/* The macros that matrix_tile.cl needs, for the conv layers from `first` to `last`. */
// clang-format off
#define TILE_DEFINES(call, first, last, rows, planes, lookahead)                                   \
    {"ROWS", rows}, {"PLANES", planes}, {"LOOKAHEAD", lookahead}, {"HAS_DEPTH", has_depth(call)},  \
    {"HAS_SIDE", (first)->inputs[SIDE].channels > 0}, {"IS_COARSE", (first)->is_coarse},           \
    {"HALVES_DEPTH", (first)->halves_depth}, {"IS_THIN", has_thin_input(first)},                   \
    {"HAS_DIRECT", (first)->inputs[DIRECT].channels > 0},                                          \
    AXIS_DEFINES("SIZE", (first)->windows, size), AXIS_DEFINES("BEFORE", (first)->windows, before),\
    AXIS_DEFINES("STRIDE", (first)->windows, stride),                                              \
    AXIS_DEFINES("DILATION", (first)->windows, dilation),                                          \
    {"RECTIFIES", rectifies(last)}, {"HAS_SLOPES", needs_slopes(last)},                            \
    {"RESIDUAL", (last)->residual}, {"POOLS", (last)->pools}, {"CHECKS", (call)->checks},          \
    {"SHUFFLE_X", (last)->shuffle[CLF_X]}, {"SHUFFLE_Y", (last)->shuffle[CLF_Y]},                  \
    {"SHUFFLE_Z", (last)->shuffle[CLF_Z]}
// clang-format on

/* One of the kernels for a single conv layer, and how it is used. */
typedef struct kernel_choice {
    const char *source, *function;
    int lookahead;
    int64_t local_bytes;
    bool is_resident; /* A work-group computes all sets, and the counts of planes are constants. */
} kernel_choice;

static kernel_choice choose_kernel(const conv_layer *layer, const blocking *b)
{
    if (!is_dense_3x3(layer))
        return (kernel_choice){"matrix_direct.cl", "direct_layer_on_matrix_units"};
    const int64_t side_bytes = layer->is_coarse ? COARSE_BYTES(b->rows) : DIRECT_BYTES(b->rows);
    const int64_t all_inputs = planes_of(layer->inputs[SIDE].channels) * side_bytes +
                               planes_of(layer->inputs[DIRECT].channels) * DIRECT_BYTES(b->rows) +
                               MARGIN_BYTES;
    if (b->has_ample_tiles && all_inputs <= LOCAL_BYTES && layer->windows[CLF_Z].size == 1)
        return (kernel_choice){"matrix_resident.cl", "resident_layer_on_matrix_units",
                               LOOKAHEAD_TAP, all_inputs, true};
    const bool has_spare_registers = b->is_sparse || b->planes == 1;
    return (kernel_choice){"matrix_streamed.cl", "layer_on_matrix_units",
                           has_spare_registers ? LOOKAHEAD_PLANE : LOOKAHEAD_COLUMN,
                           2 * DIRECT_BYTES(b->rows) + MARGIN_BYTES};
}

static void record(const operation_call *call)
{
    const conv_layer *layer = &call->op->conv;
    const blocking b = choose_blocking(call);
    const kernel_choice k = choose_kernel(layer, &b);
    const int64_t side = planes_of(layer->inputs[SIDE].channels);
    const int64_t direct = planes_of(layer->inputs[DIRECT].channels);
    const clf_memory table = matrix_table(call->builder, layer, b.planes);
    launch_conv(
        call,
        (clf_kernel){
            .source = k.source,
            .function = k.function,
            .operands = CLF_OPERANDS(
                CONV_OPERANDS(call), CLF_MEMORY(table), CLF_INT(b.sets),
                CLF_INT(matrix_set_entries(layer, b.planes) * WARP), CLF_INT(side), CLF_INT(direct),
                CLF_INT(planes_of(call->op->channels)), CLF_MEMORY(call->overflow),
                k.local_bytes ? CLF_LOCAL(k.local_bytes) : (clf_operand){0}),
            .defines = CLF_DEFINES(TILE_DEFINES(call, layer, layer, b.rows, b.planes, k.lookahead),
                                   {"SIDE_PLANES", k.is_resident ? side : 0},
                                   {"DIRECT_PLANES", k.is_resident ? direct : 0}),
            .groups = {(k.is_resident ? 1 : b.sets) * computed_extent(call, CLF_Z),
                       clf_div_up(computed_extent(call, CLF_X), TILE_WIDTH),
                       clf_div_up(computed_extent(call, CLF_Y), 2 * b.rows)},
            .group_size = {MATRIX_GROUP},
        });
}

/* Returns how many of a strip's `rows` one work-group of a pair computes. Tall work-groups waste
 * the least at their start, but they are few, so their last wave may leave much of the device idle.
 */
static int64_t choose_pair_height(const clf_traits *traits, int64_t strips, int64_t rows)
{
    const int64_t wave = (int64_t)PAIR_GROUPS * traits->compute_units;
    int64_t best = 0, least_time = INT64_MAX;
    for (int waves = 1; waves <= MOST_PAIR_WAVES; waves++) {
        /* A work-group computes whole tiles, and loses two rows of the first. */
        const int64_t parts = clf_max(1, waves * wave / strips);
        const int64_t tiles = clf_div_up(clf_div_up(rows, parts) + 2, 2 * USUAL_ROWS);
        const int64_t height = tiles * 2 * USUAL_ROWS - 2;
        /* Starting a work-group takes about as long as a tile. */
        const int64_t time = clf_div_up(strips * clf_div_up(rows, height), wave) * (tiles + 1);
        if (time < least_time) {
            least_time = time;
            best = height;
        }
    }
    return best;
}

/* Returns whether a conv layer has 3x3 taps on one input, keeps its size, and needs nothing after
 * its sums but a ReLU or a pooling. */
static bool is_simple(const conv_layer *layer)
{
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int64_t padding = axis == CLF_Z ? 0 : 1;
        if (layer->windows[axis].before != padding || layer->windows[axis].after != padding)
            return false;
    }
    return is_dense_3x3(layer) && layer->windows[CLF_Z].size == 1 &&
           !layer->inputs[SIDE].channels && layer->residual == NO_RESIDUAL &&
           !needs_slopes(layer) && !layer->curve.count && clf_volume(layer->shuffle) == 1;
}

static bool record_pair(const operation_call *first_call, const operation_call *call)
{
    clf_builder *builder = call->builder;
    const conv_layer *first = &first_call->op->conv, *second = &call->op->conv;
    const int64_t planes = planes_of(first->output_count);
    const int64_t inputs = planes_of(first->inputs[DIRECT].channels);
    const bool is_narrow = call->out.channels == NARROW_PLANE && !second->pools;
    const bool suits_first = is_simple(first) && !first->pools &&
                             inputs <= MOST_PAIR_INPUT_PLANES && planes <= PAIR_BUFFER_PLANES;
    const bool suits_second =
        is_narrow || (planes_of(second->output_count) == planes && !has_thin_input(second));
    if (!suits_first || !is_simple(second) || !suits_second)
        return false;

    const clf_memory first_table = matrix_table(builder, first, planes);
    const clf_memory second_table =
        is_narrow ? matrix_narrow_table(builder, second) : matrix_table(builder, second, planes);
    const int64_t strips = clf_div_up(computed_extent(call, CLF_X), PAIR_WIDTH);
    const int64_t rows = computed_extent(call, CLF_Y), depth = computed_extent(call, CLF_Z);
    const int64_t height = choose_pair_height(builder->traits, strips * depth, rows);
    launch_conv(
        call, (clf_kernel){
                  .source = "matrix_pair.cl",
                  .function = "pair_on_matrix_units",
                  .operands = CLF_OPERANDS(
                      CLF_VIEW(first_call->sources[DIRECT]), CLF_VIEW(call->out), CLF_INT(height),
                      CLF_MEMORY(first_table), CLF_MEMORY(second_table), CLF_MEMORY(call->overflow),
                      CLF_LOCAL(2 * PAIR_BUFFER_PLANES * DIRECT_BYTES(USUAL_ROWS) + MARGIN_BYTES)),
                  .defines = CLF_DEFINES(
                      TILE_DEFINES(call, first, second, USUAL_ROWS, planes, LOOKAHEAD_COLUMN),
                      {"DIRECT_PLANES", inputs}, {"IS_NARROW", is_narrow},
                      {"FIRST_RECTIFIES", rectifies(first)}),
                  .groups = {depth, strips, clf_div_up(rows, height)},
                  .group_size = {MATRIX_GROUP},
              });
    return true;
}

const conv_method conv_on_matrix_units = {.tensor_type = CLF_F16,
                                          .narrow_plane = NARROW_PLANE,
                                          .record = record,
                                          .record_pair = record_pair};
