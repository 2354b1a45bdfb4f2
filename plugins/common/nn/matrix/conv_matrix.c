/* The method for conv layers on NVIDIA's matrix units. It chooses among three kernels, which all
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
    int64_t across, down; /* These count the tiles. */
    bool is_sparse;
} blocking;

static blocking choose_blocking(clf_builder *builder, const conv_layer *layer,
                                const conv_views *views)
{
    /* The planes depend on the channels alone, so that all tiles of an image share one table. */
    const int64_t outputs = planes_of(layer->outputs);
    const int64_t height = computed_extent(layer, views, CLF_Y);
    blocking b = {.rows = clf_tuned(builder, "warp_rows", USUAL_ROWS),
                  .planes = outputs % 2 ? 1 : clf_tuned(builder, "warp_planes", USUAL_PLANES),
                  .across = clf_div_up(computed_extent(layer, views, CLF_X), TILE_WIDTH)};
    b.sets = outputs / b.planes;
    const int64_t groups = b.sets * b.across * clf_div_up(height, 2 * b.rows);
    b.is_sparse = groups < (int64_t)SPARSE_GROUPS * builder->traits->compute_units;
    if (b.is_sparse)
        b.rows = SPARSE_ROWS;
    b.down = clf_div_up(height, 2 * b.rows);
    return b;
}

/* The macros that matrix_tile.cl needs, for the conv layers from `first` to `last`. */
// clang-format off
#define TILE_DEFINES(first, last, rows, planes, lookahead)                                         \
    {"ROWS", rows}, {"PLANES", planes}, {"LOOKAHEAD", lookahead},                                  \
    {"HAS_COARSE", (first)->coarse > 0}, {"IS_THIN", has_thin_input(first)},                       \
    {"RECTIFIES", (last)->rectifies}, {"POOLS", (last)->pools}
// clang-format on

/* Launches a kernel for one conv layer. The caller has set its source, function, defines and
 * groups. */
static void launch_layer(clf_builder *builder, const conv_layer *layer, const conv_views *views,
                         int64_t planes, int64_t local_bytes, clf_kernel kernel)
{
    const clf_memory table = matrix_table(builder, layer, planes);
    kernel.label = layer->name;
    kernel.operands = CLF_OPERANDS(
        CLF_VIEW(views->coarse), CLF_VIEW(views->direct), CLF_VIEW(views->out), CLF_MEMORY(table),
        CLF_INT(matrix_set_entries(layer, planes) * WARP), CLF_LOCAL(local_bytes));
    kernel.group_size[0] = MATRIX_GROUP;
    kernel.stores = CLF_STORES_BITS;
    clf_launch(builder, &kernel);
}

static void record(clf_builder *builder, const conv_layer *layer, const conv_views *views)
{
    const blocking b = choose_blocking(builder, layer, views);
    const int64_t coarse = planes_of(layer->coarse), direct = planes_of(layer->direct);
    const int64_t all_inputs =
        coarse * COARSE_BYTES(b.rows) + direct * DIRECT_BYTES(b.rows) + MARGIN_BYTES;
    const bool has_ample_tiles =
        !b.is_sparse && b.across * b.down >= (int64_t)AMPLE_TILES * builder->traits->compute_units;
    if (has_ample_tiles && all_inputs <= LOCAL_BYTES) {
        launch_layer(
            builder, layer, views, b.planes, all_inputs,
            (clf_kernel){
                .source = "matrix_resident.cl",
                .function = "resident_layer_on_matrix_units",
                .defines = CLF_DEFINES(TILE_DEFINES(layer, layer, b.rows, b.planes, LOOKAHEAD_TAP),
                                       {"COARSE_PLANES", coarse}, {"DIRECT_PLANES", direct}),
                .groups = {1, b.across, b.down},
            });
        return;
    }
    const bool has_spare_registers = b.is_sparse || b.planes == 1;
    const int lookahead = has_spare_registers ? LOOKAHEAD_PLANE : LOOKAHEAD_COLUMN;
    launch_layer(
        builder, layer, views, b.planes, 2 * DIRECT_BYTES(b.rows) + MARGIN_BYTES,
        (clf_kernel){
            .source = "matrix_streamed.cl",
            .function = "layer_on_matrix_units",
            .defines = CLF_DEFINES(TILE_DEFINES(layer, layer, b.rows, b.planes, lookahead)),
            .groups = {b.sets, b.across, b.down},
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

static bool record_pair(clf_builder *builder, const conv_layer layers[2], const conv_views *views)
{
    const conv_layer *first = &layers[0], *second = &layers[1];
    const int64_t planes = planes_of(first->outputs), inputs = planes_of(first->direct);
    const bool is_narrow = views->out.channels == NARROW_PLANE && !second->pools;
    const bool suits_first = !first->coarse && !first->pools && inputs <= MOST_PAIR_INPUT_PLANES &&
                             planes <= PAIR_BUFFER_PLANES;
    const bool suits_second =
        is_narrow || (planes_of(second->outputs) == planes && !has_thin_input(second));
    if (!suits_first || !suits_second)
        return false;

    const clf_memory first_table = matrix_table(builder, first, planes);
    const clf_memory second_table =
        is_narrow ? matrix_narrow_table(builder, second) : matrix_table(builder, second, planes);
    const int64_t strips = clf_div_up(computed_extent(second, views, CLF_X), PAIR_WIDTH);
    const int64_t rows = computed_extent(second, views, CLF_Y);
    const int64_t height = choose_pair_height(builder->traits, strips, rows);
    clf_launch(builder,
               &(clf_kernel){
                   .source = "matrix_pair.cl",
                   .function = "pair_on_matrix_units",
                   .label = second->name,
                   .operands = CLF_OPERANDS(
                       CLF_VIEW(views->direct), CLF_VIEW(views->out), CLF_INT(height),
                       CLF_MEMORY(first_table), CLF_MEMORY(second_table),
                       CLF_LOCAL(2 * PAIR_BUFFER_PLANES * DIRECT_BYTES(USUAL_ROWS) + MARGIN_BYTES)),
                   .defines = CLF_DEFINES(
                       TILE_DEFINES(first, second, USUAL_ROWS, planes, LOOKAHEAD_COLUMN),
                       {"DIRECT_PLANES", inputs}, {"IS_NARROW", is_narrow},
                       {"FIRST_RECTIFIES", first->rectifies}),
                   .groups = {1, strips, clf_div_up(rows, height)},
                   .group_size = {MATRIX_GROUP},
                   .stores = CLF_STORES_BITS,
               });
    return true;
}

const conv_method conv_on_matrix_units = {.tensor_type = CLF_F16,
                                          .narrow_plane = NARROW_PLANE,
                                          .record = record,
                                          .record_pair = record_pair};
