/* Erosion by any footprint, on a GPU. shared.h describes the patches and their tables.
 *
 * A work-group takes LANES blocks of outputs, one below the other, each of CHORD_COLUMNS by ROWS.
 * A word of the table holds the same place of each block, so no lookup ever splits a word. A
 * work-item keeps the least ranks so far of CHORD_OUTPUTS words in registers.
 *
 * The columns are SPREAD samples apart. That is 1, or the number of channels if each work-group
 * takes one channel, which keeps the halo of a wide patch small.
 */
#include "gpu_words.cl"
#include "shared.h"

#define ROWS (GROUP / CHORD_COLUMNS * CHORD_OUTPUTS)
/* A work-item stages or doubles this many entries at a time, so that their loads overlap. */
#define BATCH 8

/* A source is the part of the input from which a table is staged. */
typedef struct {
    /* Unless the source lies inside the input, these hold the place in the input of each of its
     * columns and rows, or -1 for a constant border. */
    local int *columns, *rows;
    int left, top, width, height; /* The last two count the table's words. */
    int outside, flip;
} source;

/* Returns whether a source lies inside the input. If not, it fills the source's places, which may
 * be read after the next barrier. */
CLF_INLINE bool find_places(const source *from, clf_image in, int mode)
{
    const int rows = from->height + (LANES - 1) * ROWS;
    if (from->left >= 0 && from->left + (from->width - 1) * SPREAD < clf_row_samples(in) &&
        from->top >= 0 && from->top + rows <= in.extent.y)
        return true;
    CLF_NO_UNROLL
    for (int x = get_local_id(0); x < from->width; x += GROUP)
        from->columns[x] = clf_border_sample(in, mode, from->left + x * SPREAD);
    CLF_NO_UNROLL
    for (int y = get_local_id(0); y < rows; y += GROUP)
        from->rows[y] = clf_border_index(mode, from->top + y, in.extent.y);
    return false;
}

/* Returns the samples of the word at (x, y) in a table. */
CLF_INLINE uint load_word(const source *from, bool is_inside, global const key *slice,
                          long row_pitch, int x, int y)
{
    const int column = is_inside ? from->left + x * SPREAD : from->columns[x];
    uint bits = 0;
    CLF_UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        const int row = is_inside ? from->top + y + lane * ROWS : from->rows[y + lane * ROWS];
        const bool is_constant = !is_inside && (row | column) < 0;
        const key sample = slice[is_constant ? 0 : row * row_pitch + column];
        bits += (uint)(is_constant ? (key)from->outside : sample) << lane * KEY_BITS;
    }
    return bits;
}

/* Fills the table from slice z, or if `merges` is set, lowers its entries to those of that slice.
 * A z of -1 stands for a constant border. */
CLF_INLINE void stage_slice(const source *from, bool is_inside, clf_image in, int z, bool merges,
                            local uint *table)
{
    global const key *slice = bits_at(in, 0, 0, max(z, 0));
    const int count = from->height * PITCH;
    CLF_NO_UNROLL
    for (int start = get_local_id(0); start < count; start += BATCH * GROUP) {
        uint words[BATCH];
        CLF_UNROLLED_FOR (i, BATCH) {
            const uint at = start + (int)i * GROUP;
            words[i] = in_all_lanes(from->outside);
            if (at < count && at % PITCH < from->width && z >= 0)
                words[i] = load_word(from, is_inside, slice, in.row_pitch, at % PITCH, at / PITCH);
        }
        CLF_UNROLLED_FOR (i, BATCH) {
            const int at = start + (int)i * GROUP;
            const uint ranks = rank_word(in.type, from->flip, words[i]);
            if (at < count)
                table[at] = merges ? lesser_word(ranks, table[at]) : ranks;
        }
    }
}

/* Makes the table of the next level, whose entries are `step` words longer. An entry depends only
 * on later ones, so the table can be replaced from its start, one batch after another. */
CLF_INLINE void double_entries(local uint *table, int count, int step)
{
    const int item = get_local_id(0);
    CLF_NO_UNROLL
    for (int start = 0; start < count; start += BATCH * GROUP) {
        local uint *own = table + start + item;
        const int remaining = count - start - item;
        uint longer[BATCH];
        CLF_UNROLLED_FOR (i, BATCH)
            if (i * GROUP < remaining)
                longer[i] = lesser_word(own[i * GROUP], own[i * GROUP + step]);
        barrier(CLK_LOCAL_MEM_FENCE);
        CLF_UNROLLED_FOR (i, BATCH)
            if (i * GROUP < remaining)
                own[i * GROUP] = longer[i];
    }
}

CLF_INLINE void chord_tiles(clf_image in, clf_image out, int mode, int outside, int flip,
                            CLF_READ_ONLY int *patch, int patch_count, local uint *table,
                            local int *places)
{
    const int group = clf_group_id(0), step = in.channels / SPREAD;
    const int3 first = (int3)(group / SPREAD * CHORD_COLUMNS * SPREAD + group % SPREAD,
                              clf_group_id(1) * ROWS * LANES, clf_group_id(2));
    const int3 corner = first + output_corner(in, out);
    const int x = get_local_id(0) % CHORD_COLUMNS;
    const int y = get_local_id(0) / CHORD_COLUMNS * CHORD_OUTPUTS;
    bundle least[CHORD_OUTPUTS];
    CLF_UNROLL
    for (int i = 0; i < CHORD_OUTPUTS; i++)
        least[i] = UINT_MAX;

    CLF_NO_UNROLL
    for (int n = 0; n < patch_count; n++) {
        source from;
        from.columns = places;
        from.rows = places + PITCH;
        from.left = corner.x + patch[PATCH_X] * in.channels;
        from.top = corner.y + patch[PATCH_Y];
        from.width = CHORD_COLUMNS + (patch[PATCH_WIDTH] - 1) * step;
        from.height = ROWS + patch[PATCH_HEIGHT] - 1;
        from.outside = outside;
        from.flip = flip;
        const bool is_inside = find_places(&from, in, mode);
        barrier(CLK_LOCAL_MEM_FENCE);
        CLF_NO_UNROLL
        for (int twin = 0; twin <= patch[PATCH_HAS_TWIN]; twin++) {
            const int z = clf_border_index(
                mode, twin ? corner.z - patch[PATCH_Z] : corner.z + patch[PATCH_Z], in.extent.z);
            if (is_inside)
                stage_slice(&from, true, in, z, twin, table);
            else
                stage_slice(&from, false, in, z, twin, table);
        }
        const int levels = patch[PATCH_LEVELS];
        patch += PATCH_FIELDS;
        CLF_NO_UNROLL
        for (int level = 0; level < levels; level++) {
            barrier(CLK_LOCAL_MEM_FENCE);
            const int count = *patch++;
#pragma unroll 2
            for (int k = 0; k < count; k++) {
                local const uint *entry = table + y * PITCH + x + patch[k];
                CLF_UNROLL
                for (int i = 0; i < CHORD_OUTPUTS; i++)
                    least[i] = lesser(least[i], to_bundle(entry[i * PITCH]));
            }
            patch += count;
            const int next_step = step << level;
            double_entries(table, level + 1 < levels ? from.height * PITCH - next_step : 0,
                           next_step);
        }
    }
    const int3 at = first + (int3)(x * SPREAD, y, 0);
    uint words[CHORD_OUTPUTS];
    CLF_UNROLL
    for (int i = 0; i < CHORD_OUTPUTS; i++)
        words[i] = from_bundle(least[i]);
    if (at.x < clf_row_samples(out))
        store_column(out, flip, at, (int2)(1, ROWS), CHORD_OUTPUTS, words);
}
