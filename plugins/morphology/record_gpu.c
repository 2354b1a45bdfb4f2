/* The GPU variant. It sizes the tiles of gpu_box.cl and gpu_chords.cl so that they fit local
 * memory. */
#include "morphology.h"

#include "common/groups.h"
#include "common/keys.h"

enum {
    MIN_LOCAL_BYTES = 16 << 10,
    MIN_GROUP = CHORD_COLUMNS,
    MAX_GROUP = 512,
    BOX_GROUP = 128,
    /* A tile's width is a multiple of this many words, so that its stores fill whole sectors. */
    SECTOR_WORDS = 8,
    CHORD_GROUP = 256,
    /* A table's halo is rounded up to a multiple of this, so that similar footprints share a
     * program. */
    HALO_UNIT = 8,
    MAX_HALO = 256,
    /* This much local memory is set aside for the places of a table's columns and rows. */
    PLACE_WORDS = 640,
    /* If the halo of all channels is wider than this, each work-group takes one channel. */
    MAX_INTERLEAVED_HALO = 32,
};

static const int64_t word_bytes = sizeof(uint32_t);

bool gpu_can_run(const clf_stage *stage, const clf_traits *traits)
{
    (void)stage;
    return traits->max_group_size >= MIN_GROUP && traits->local_bytes >= MIN_LOCAL_BYTES;
}

/* Returns the number of samples in a word. */
static int64_t lanes_of(const clf_builder *builder)
{
    return word_bytes / (int64_t)clf_type_size(builder->in[0]->type);
}

/* Returns the tuned size of a work-group, halved until the device allows it. */
static int64_t wanted_group(clf_builder *builder, int usual)
{
    return group_size_up_to(builder, clf_tuned(builder, "group", usual));
}

/* ---- Boxes -------------------------------------------------------------------------------- */

typedef struct box_tile {
    int64_t group, bytes;
    int64_t width; /* A work-group writes at most this many samples of a row. */
} box_tile;

static box_tile box_tile_for(const clf_builder *builder, const box_window *window, int64_t group)
{
    const int64_t lanes = lanes_of(builder), channels = builder->in[0]->channels;
    box_tile tile = {group, (group + 2) * BOX_ROWS * word_bytes, group * lanes};
    if (window->across == 1)
        return tile;
    /* Each span of each channel needs a work-item. The last span may read past the tile's end. */
    const int64_t spans = group * lanes / BOX_ROWS / channels, unit = SECTOR_WORDS * lanes;
    const int64_t margin = (window->across - 1) * channels + lanes - 1;
    tile.width = clf_min(tile.width - margin, spans * BOX_SPAN * channels) / unit * unit;
    tile.bytes += BOX_SPAN * channels * word_bytes;
    return tile;
}

/* Chooses the smallest work-group whose tile is not largely halo, or else the largest. */
static box_tile plan_box_tile(clf_builder *builder, const box_window *window)
{
    const int64_t most = clf_min(MAX_GROUP, (int64_t)builder->traits->max_group_size);
    const int64_t local_bytes = clf_gpu_local_bytes(builder->traits);
    box_tile tile = box_tile_for(builder, window, wanted_group(builder, BOX_GROUP));
    while (tile.bytes > local_bytes && tile.group > MIN_GROUP)
        tile = box_tile_for(builder, window, tile.group / 2);
    while (4 * tile.width < 3 * tile.group * lanes_of(builder) && 2 * tile.group <= most) {
        const box_tile larger = box_tile_for(builder, window, 2 * tile.group);
        if (larger.bytes > local_bytes)
            break;
        tile = larger;
    }
    return tile;
}

static bool fits_box(clf_builder *builder, const box_window *window)
{
    const box_tile tile = plan_box_tile(builder, window);
    return 4 * tile.width >= tile.group * lanes_of(builder) &&
           tile.bytes <= clf_gpu_local_bytes(builder->traits);
}

/* Returns the define for one side of a window. Only short sides are compiled in. */
static int64_t compiled_side(int64_t side)
{
    return side <= BOX_ROWS ? side : 0;
}

/* Returns whether gpu_small.cl serves a window. Its samples to either side must lie in one word. */
static bool is_small(const pass *p, const box_window *window)
{
    const bool is_centred_square =
        window->across == 3 && window->down == 3 && window->left == 1 && window->above == 1;
    return is_centred_square && p->source.type == CLF_U8 && p->source.channels <= word_bytes &&
           clf_stage_border(p->builder->stage).mode <= CLF_NEAREST;
}

static void record_box(const pass *p, const box_window *window)
{
    clf_builder *builder = p->builder;
    const box_tile tile = plan_box_tile(builder, window);
    const int64_t *extent = p->target.box.extent, row = clf_row_samples(&p->target);
    const int64_t width =
        clf_round_up(even_part(row, tile.width), SECTOR_WORDS * lanes_of(builder));
    const bool small = is_small(p, window);
    const int64_t rows = small ? SMALL_TILES * BOX_ROWS : BOX_ROWS;
    clf_launch(
        builder,
        &(clf_kernel){
            .source = small ? "gpu_small.cl" : "gpu_box.cl",
            .function = small ? "small_box_tiles" : "box_tiles",
            .operands = CLF_OPERANDS(PASS_OPERANDS(p), CLF_INT(window->across),
                                     CLF_INT(window->down), CLF_INT(window->left),
                                     CLF_INT(window->above), CLF_INT(width), CLF_LOCAL(tile.bytes)),
            .defines =
                CLF_DEFINES({"KEY_BITS", key_bits(builder->stage)}, {"GROUP", tile.group},
                            {"ACROSS", compiled_side(window->across)},
                            {"DOWN", compiled_side(window->down)}, {"ALONG_Z", window->along_z}),
            .groups = {clf_div_up(row, width),
                       clf_div_up(extent[window->along_z ? CLF_Z : CLF_Y], rows),
                       extent[window->along_z ? CLF_Y : CLF_Z]},
            .group_size = {(int)tile.group},
            .stores = CLF_STORES_SAMPLES,
        });
}

/* ---- Chords ------------------------------------------------------------------------------- */

/* Chooses the table for a tile of `rows` rows, so that the footprint takes the fewest patches. */
static table_layout plan_table(const clf_builder *builder, const footprint *shape, int64_t rows,
                               int64_t step)
{
    const int64_t *extent = shape->bounds.extent;
    const int64_t words = clf_gpu_local_bytes(builder->traits) / word_bytes - PLACE_WORDS;
    table_layout best = {0};
    int64_t fewest = INT64_MAX;
    for (int64_t halo = HALO_UNIT; halo <= MAX_HALO; halo += HALO_UNIT) {
        const int64_t pitch = CHORD_COLUMNS + halo,
                      most_height = clf_min(words / pitch - (rows - 1), MAX_HALO / 2);
        if (most_height < 1)
            break;
        const table_layout table = {.patch_width = even_part(extent[CLF_X], halo / step + 1),
                                    .patch_height = even_part(extent[CLF_Y], most_height),
                                    .step = step,
                                    .pitch = pitch};
        const int64_t patches = clf_div_up(extent[CLF_X], table.patch_width) *
                                clf_div_up(extent[CLF_Y], table.patch_height);
        best = patches < fewest ? table : best;
        fewest = clf_min(fewest, patches);
    }
    /* A level takes two loads and a store for each word of the table. */
    best.level_cost = 3 * best.pitch * (rows + best.patch_height - 1) / (CHORD_COLUMNS * rows);
    return best;
}

static void record_chords(const pass *p, const footprint *shape)
{
    clf_builder *builder = p->builder;
    const int64_t *extent = p->target.box.extent, channels = p->source.channels;
    const int64_t halo = (shape->bounds.extent[CLF_X] - 1) * channels;
    const int64_t spread = halo > MAX_INTERLEAVED_HALO ? channels : 1;
    const int64_t group = clf_min(wanted_group(builder, CHORD_GROUP), CHORD_GROUP);
    const int64_t rows = group / CHORD_COLUMNS * CHORD_OUTPUTS;
    const table_layout table = plan_table(builder, shape, rows, channels / spread);
    const patch_list patches = record_patches(builder, shape, &table);
    const int64_t places = table.pitch + rows * lanes_of(builder) + table.patch_height - 1;
    const int64_t table_bytes = (rows + table.patch_height - 1) * table.pitch * word_bytes;
    clf_launch(
        builder,
        &(clf_kernel){
            .source = "gpu_chords.cl",
            .function = "chord_tiles",
            .operands =
                CLF_OPERANDS(PASS_OPERANDS(p), CLF_MEMORY(patches.memory), CLF_INT(patches.count),
                             CLF_LOCAL(table_bytes), CLF_LOCAL(places * word_bytes)),
            .defines = CLF_DEFINES({"KEY_BITS", key_bits(builder->stage)}, {"GROUP", group},
                                   {"PITCH", table.pitch}, {"SPREAD", spread}),
            .groups = {clf_div_up(clf_row_samples(&p->target), CHORD_COLUMNS * spread) * spread,
                       clf_div_up(extent[CLF_Y], rows * lanes_of(builder)), extent[CLF_Z]},
            .group_size = {(int)group},
            .operations = chord_operations(p, &patches),
            .stores = CLF_STORES_SAMPLES,
        });
}

void record_gpu(clf_builder *builder)
{
    record_passes(builder, &(kernel_set){fits_box, record_box, record_chords, NULL, NULL});
}
