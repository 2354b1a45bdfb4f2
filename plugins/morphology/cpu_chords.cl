/* Erosion by any footprint, on a CPU. shared.h describes the patches and their tables.
 *
 * A work-item takes a tile of outputs that fits the cache. It keeps their least ranks so far in
 * local memory, while it goes through the patches and the levels of each.
 */
#include "cpu_rows.cl"
#include "shared.h"

/* A tile's rows are too short for the CPU to prefetch them by itself. */
#define ROWS_AHEAD 2

/* Makes the first table of a patch, with `rows` rows. The row after them is used as scratch. */
CLF_INLINE void stage_table(const strip *s, clf_image in, int3 corner, CLF_READ_ONLY int *patch,
                            int rows, int pitch, local key *table)
{
    local key *twin = table + rows * pitch;
    const int top = corner.y + patch[PATCH_Y];
    for (int y = 0; y < rows; y++, table += pitch) {
        stage_row(s, in, top + y, corner.z + patch[PATCH_Z], ROWS_AHEAD, table);
        if (!patch[PATCH_HAS_TWIN])
            continue;
        stage_row(s, in, top + y, corner.z - patch[PATCH_Z], ROWS_AHEAD, twin);
        for (long x = 0; x < s->count; x += LANES)
            VECTOR_AT(local, table + x) =
                lesser(VECTOR_AT(local, table + x), VECTOR_AT(local, twin + x));
    }
}

/* Makes the table of the next level, whose entries are `step` samples longer. */
CLF_INLINE void double_entries(local key *table, int pitch, int2 size, long step)
{
    for (int y = 0; y < size.y; y++, table += pitch)
        for (long x = 0; x < size.x; x += LANES)
            VECTOR_AT(local, table + x) =
                lesser(VECTOR_AT(local, table + x), VECTOR_AT(local, table + x + step));
}

/* Lowers a row of results by `count` lookups each. */
CLF_INLINE void look_up(local key *results, int width, local const key *table,
                        CLF_READ_ONLY int *offsets, int count)
{
    for (long x = 0; x < width; x += CHORD_VECTORS * LANES) {
        keys least[CHORD_VECTORS];
        CLF_UNROLL
        for (int i = 0; i < CHORD_VECTORS; i++)
            least[i] = VECTOR_AT(local, results + x + i * LANES);
        CLF_NO_UNROLL
        for (int n = 0; n < count; n++) {
            local const key *entry = table + x + offsets[n];
            CLF_UNROLL
            for (int i = 0; i < CHORD_VECTORS; i++)
                least[i] = lesser(least[i], VECTOR_AT(local, entry + i * LANES));
        }
        CLF_UNROLL
        for (int i = 0; i < CHORD_VECTORS; i++)
            VECTOR_AT(local, results + x + i * LANES) = least[i];
    }
}

CLF_INLINE void chord_tiles(clf_image in, clf_image out, int mode, int outside, int flip,
                            CLF_READ_ONLY int *patch, int patch_count, int tile_width,
                            int tile_height, int pitch, local key *table, local key *results,
                            local int *columns)
{
    const int3 first =
        (int3)(clf_group_id(0) * tile_width, clf_group_id(1) * tile_height, clf_group_id(2));
    const int3 corner = first + output_corner(in, out);
    const int width = min(tile_width, clf_row_samples(out) - first.x);
    const int height = min(tile_height, out.extent.y - first.y);
    strip s = {.columns = columns, .mode = mode, .outside = outside, .flip = flip};
    fill_row(results, height * tile_width, LAST_RANK);

    for (int n = 0; n < patch_count; n++) {
        int2 size = (int2)(width + (patch[PATCH_WIDTH] - 1) * in.channels,
                           height + patch[PATCH_HEIGHT] - 1);
        open_strip(&s, in, corner.x + patch[PATCH_X] * in.channels, size.x);
        stage_table(&s, in, corner, patch, size.y, pitch, table);
        const int levels = patch[PATCH_LEVELS];
        patch += PATCH_FIELDS;
        for (int level = 0; level < levels; level++) {
            if (level > 0) {
                const int step = in.channels << (level - 1);
                size.x -= step;
                double_entries(table, pitch, size, step);
            }
            const int count = *patch++;
            for (int y = 0; count > 0 && y < height; y++)
                look_up(results + y * tile_width, width, table + y * pitch, patch, count);
            patch += count;
        }
    }
    for (int y = 0; y < height; y++)
        store_row(out, flip, first + (int3)(0, y, 0), width, results + y * tile_width);
}
