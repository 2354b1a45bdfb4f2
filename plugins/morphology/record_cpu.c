/* The CPU variant. It sizes the strips of cpu_box.cl and the tiles of cpu_chords.cl so that they
 * fit the cache. */
#include "morphology.h"

#include "common/keys.h"

#include <stdlib.h>

enum {
    MIN_LOCAL_BYTES = 16 << 10,
    MAX_LOCAL_BYTES = 512 << 10,
    /* The driver may pad each of a kernel's three local arrays. */
    PADDING_BYTES = 1 << 10,
    JOBS_PER_CORE = 2,
    BOX_STRIP_BYTES = 4096,
    /* A band is at least this many windows high, so that its halo is a small part of it. */
    MIN_WINDOWS_PER_BAND = 4,
    /* The core can only cut a launch between work-groups, so no band is much higher than this. */
    USUAL_BAND = 512,
    CHORD_STRIP_BYTES = 2048,
    MAX_PATCH_SIDE = 128,
    MIN_TILE_ROWS = 32,
    MAX_TILE_ROWS = 128,
    LEVEL_COST = 4,
    MAX_DIRECT_PIXELS = 13,
    DIRECT_STRIP_BYTES = 32 << 10,
    VECTORS_PER_END_SAMPLE = 8,
    DIRECT_BAND = 64,
};

bool cpu_can_run(const clf_stage *stage, const clf_traits *traits)
{
    (void)stage;
    return traits->is_cpu && clf_cpu_local_bytes(traits) >= MIN_LOCAL_BYTES;
}

static int64_t local_budget(const clf_builder *builder)
{
    return clf_min(clf_cpu_local_bytes(builder->traits), MAX_LOCAL_BYTES) - PADDING_BYTES;
}

static int64_t sample_bytes(const clf_builder *builder)
{
    return (int64_t)clf_type_size(builder->in[0]->type);
}

static int64_t vector_samples(const clf_builder *builder)
{
    return builder->traits->lanes * (int64_t)sizeof(float) / sample_bytes(builder);
}

/* Returns the distance between rows of `samples` in local memory. A row has room for a vector that
 * starts on its last sample. An odd number of vectors spreads a column over the cache's sets. */
static int64_t pitch_for(const clf_builder *builder, int64_t samples)
{
    const int64_t vector = vector_samples(builder);
    return ((clf_div_up(samples, vector) + 1) | 1) * vector;
}

/* ---- Boxes -------------------------------------------------------------------------------- */

/* These are the sizes of the local arrays of cpu_box.cl. */
typedef struct box_memory {
    int64_t block_bytes, line_bytes, column_bytes;
} box_memory;

static int64_t halo_of(const clf_builder *builder, const box_window *window)
{
    return (window->across - 1) * builder->in[0]->channels;
}

static box_memory box_memory_for(const clf_builder *builder, const box_window *window,
                                 int64_t strip)
{
    const int64_t line = pitch_for(builder, strip + halo_of(builder, window));
    return (box_memory){(window->down + 2) * pitch_for(builder, strip) * sample_bytes(builder),
                        line * sample_bytes(builder), line * (int64_t)sizeof(int32_t)};
}

/* Returns the widest strip that is wanted and fits, in samples, or 0 if none fits. */
static int64_t widest_strip(clf_builder *builder, const box_window *window)
{
    const int64_t vector = vector_samples(builder);
    const int64_t wanted = clf_tuned(builder, "strip", BOX_STRIP_BYTES) / sample_bytes(builder);
    int64_t strip = clf_round_up(clf_max(wanted, 2 * halo_of(builder, window)), vector);
    for (; strip > 0; strip = strip * 3 / 4 / vector * vector) {
        const box_memory memory = box_memory_for(builder, window, strip);
        if (memory.block_bytes + memory.line_bytes + memory.column_bytes <= local_budget(builder))
            break;
    }
    return strip;
}

/* A tall window leaves room only for narrow strips, which must not be mostly halo. */
static bool fits_box(clf_builder *builder, const box_window *window)
{
    return widest_strip(builder, window) > halo_of(builder, window) / 2;
}

static void record_box(const pass *p, const box_window *window)
{
    clf_builder *builder = p->builder;
    const int64_t *extent = p->target.box.extent, row = clf_row_samples(&p->target);
    const int64_t height = extent[window->along_z ? CLF_Z : CLF_Y];
    const int64_t depth = extent[window->along_z ? CLF_Y : CLF_Z];
    const int64_t widest = widest_strip(builder, window);
    const int64_t strip = clf_round_up(even_part(row, widest), vector_samples(builder));
    const int64_t strips = clf_div_up(row, strip);
    const int64_t jobs = JOBS_PER_CORE * (int64_t)builder->traits->compute_units;
    const int64_t wanted_bands =
        clf_round_up(clf_div_up(height, USUAL_BAND), clf_div_up(jobs, strips * depth));
    const int64_t most_bands = clf_max(1, height / (MIN_WINDOWS_PER_BAND * window->down));
    const int64_t band = clf_div_up(height, clf_min(wanted_bands, most_bands));
    const box_memory memory = box_memory_for(builder, window, strip);
    clf_launch(builder,
               &(clf_kernel){
                   .source = "cpu_box.cl",
                   .function = "box_strips",
                   .operands = CLF_OPERANDS(
                       PASS_OPERANDS(p), CLF_INT(window->across), CLF_INT(window->down),
                       CLF_INT(window->left), CLF_INT(window->above), CLF_INT(strip), CLF_INT(band),
                       CLF_INT(pitch_for(builder, strip)), CLF_LOCAL(memory.block_bytes),
                       CLF_LOCAL(memory.line_bytes), CLF_LOCAL(memory.column_bytes)),
                   .defines = CLF_DEFINES({"KEY_BITS", key_bits(builder->stage)},
                                          {"CLF_LANES", builder->traits->lanes},
                                          {"ALONG_Z", window->along_z}),
                   .groups = {strips, clf_div_up(height, band), depth},
                   .stores = CLF_STORES_SAMPLES,
               });
}

/* ---- Chords ------------------------------------------------------------------------------- */

/* This is a tile of cpu_chords.cl, and the sizes of its local arrays. */
typedef struct chord_tile {
    int64_t width, height;
    table_layout table;
    int64_t table_bytes, result_bytes, column_bytes;
} chord_tile;

/* Plans a tile whose sides and patches are at most 1 / `shrink` of the usual. */
static chord_tile plan_tile(const pass *p, const footprint *shape, int64_t shrink)
{
    clf_builder *builder = p->builder;
    const int64_t *extent = shape->bounds.extent, channels = p->source.channels;
    const int64_t bytes = sample_bytes(builder), unit = CHORD_VECTORS * vector_samples(builder);
    const int64_t strip =
        clf_div_up(clf_tuned(builder, "strip", CHORD_STRIP_BYTES) / bytes, shrink);
    const int64_t side = clf_div_up(MAX_PATCH_SIDE, shrink);
    chord_tile tile = {.table = {.patch_width = even_part(extent[CLF_X], 1 + strip / channels),
                                 .patch_height = even_part(extent[CLF_Y], side),
                                 .step = channels,
                                 .level_cost = LEVEL_COST}};
    const int64_t rows = clf_min(clf_max(2 * extent[CLF_Y], MIN_TILE_ROWS), MAX_TILE_ROWS);
    tile.width = clf_round_up(even_part(clf_row_samples(&p->target), strip), unit);
    tile.height = even_part(p->target.box.extent[CLF_Y], clf_div_up(rows, shrink));
    tile.table.pitch = pitch_for(builder, tile.width + (tile.table.patch_width - 1) * channels);
    /* The table has a spare row, for that of a twin slice. */
    tile.table_bytes = (tile.height + tile.table.patch_height) * tile.table.pitch * bytes;
    tile.result_bytes = tile.height * tile.width * bytes;
    tile.column_bytes = tile.table.pitch * (int64_t)sizeof(int32_t);
    return tile;
}

static void record_chords(const pass *p, const footprint *shape)
{
    clf_builder *builder = p->builder;
    chord_tile tile;
    int64_t shrink = 1;
    do
        tile = plan_tile(p, shape, shrink++);
    while (tile.table_bytes + tile.result_bytes + tile.column_bytes > local_budget(builder));
    const patch_list patches = record_patches(builder, shape, &tile.table);
    const int64_t *extent = p->target.box.extent;
    clf_launch(builder, &(clf_kernel){
                            .source = "cpu_chords.cl",
                            .function = "chord_tiles",
                            .operands = CLF_OPERANDS(
                                PASS_OPERANDS(p), CLF_MEMORY(patches.memory),
                                CLF_INT(patches.count), CLF_INT(tile.width), CLF_INT(tile.height),
                                CLF_INT(tile.table.pitch), CLF_LOCAL(tile.table_bytes),
                                CLF_LOCAL(tile.result_bytes), CLF_LOCAL(tile.column_bytes)),
                            .defines = CLF_DEFINES({"KEY_BITS", key_bits(builder->stage)},
                                                   {"CLF_LANES", builder->traits->lanes}),
                            .groups = {clf_div_up(clf_row_samples(&p->target), tile.width),
                                       clf_div_up(extent[CLF_Y], tile.height), extent[CLF_Z]},
                            .operations = chord_operations(p, &patches),
                            .stores = CLF_STORES_SAMPLES,
                        });
}

/* ---- Few pixels --------------------------------------------------------------------------- */

static bool fits_direct(const clf_builder *builder, const footprint *shape)
{
    /* The pixels at the ends of a row are slow, so they must be few beside its vectors. */
    const int64_t end_pixels = shape->bounds.extent[CLF_X] - 1;
    const int64_t row_pixels = builder->stage->in[0]->extent[CLF_X];
    return count_pixels(shape) <= MAX_DIRECT_PIXELS &&
           end_pixels * vector_samples(builder) * VECTORS_PER_END_SAMPLE <= row_pixels;
}

static void record_direct(const pass *p, const footprint *shape)
{
    clf_builder *builder = p->builder;
    const int64_t pixels = count_pixels(shape), row = clf_row_samples(&p->target);
    const int64_t *extent = p->target.box.extent, *first = shape->bounds.origin;
    const int64_t width = shape->bounds.extent[CLF_X];
    footprint listed = *shape;
    if (!shape->chords && !make_box_footprint(builder->stage, shape->bounds, &listed))
        return;
    clf_memory memory;
    int32_t *offset = clf_constants(builder, (size_t)pixels * CLF_AXES * sizeof *offset, &memory);
    for (const chord *c = listed.chords; offset && c < listed.chords + listed.chord_count; c++)
        for (int32_t x = 0; x < c->length; x++)
            for (int axis = 0; axis < CLF_AXES; axis++)
                *offset++ = c->start[axis] + (axis == CLF_X ? x : 0);
    if (!shape->chords)
        free(listed.chords);
    const int64_t strip = even_part(row, DIRECT_STRIP_BYTES / sample_bytes(builder));
    clf_launch(builder, &(clf_kernel){
                            .source = "cpu_direct.cl",
                            .function = "direct_bands",
                            .operands = CLF_OPERANDS(
                                PASS_OPERANDS(p), CLF_MEMORY(memory), CLF_INT(-first[CLF_X]),
                                CLF_INT(first[CLF_X] + width - 1), CLF_INT(strip),
                                CLF_INT(DIRECT_BAND), CLF_LOCAL(pixels * (int64_t)sizeof(int64_t)),
                                CLF_LOCAL(vector_samples(builder) * sample_bytes(builder))),
                            .defines = CLF_DEFINES({"KEY_BITS", key_bits(builder->stage)},
                                                   {"CLF_LANES", builder->traits->lanes},
                                                   {"PIXELS", pixels}),
                            .groups = {clf_div_up(row, strip),
                                       clf_div_up(extent[CLF_Y], DIRECT_BAND), extent[CLF_Z]},
                            .stores = CLF_STORES_SAMPLES,
                        });
}

void record_cpu(clf_builder *builder)
{
    record_passes(builder,
                  &(kernel_set){fits_box, record_box, record_chords, fits_direct, record_direct});
}
