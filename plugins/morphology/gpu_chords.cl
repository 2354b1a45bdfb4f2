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
/* This many work-items stage each row, which wastes few of them on a row's ragged end. */
#define STAGERS 32
/* A work-item doubles this many entries between two barriers. */
#define BATCH 8

/* Returns the samples of one word, with the border rule applied to the rows. `column` is a place
 * in a row, or -1 for a constant border. */
CLF_INLINE uint load_at_border(clf_image in, int mode, key outside, int column, int y, int z)
{
    uint bits = 0;
    CLF_UNROLLED_FOR (lane, LANES) {
        const int row = clf_border_index(mode, y + (int)lane * ROWS, in.extent.y);
        const key sample = *bits_at(in, max(column, 0), max(row, 0), max(z, 0));
        bits |= (uint)((column | row | z) < 0 ? outside : sample) << (int)lane * KEY_BITS;
    }
    return bits;
}

/* Fills `size` words of the table, with the samples from `corner` on. */
CLF_INLINE void stage_table(clf_image in, int mode, key outside, key flip, int3 corner, int2 size,
                            local uint *table)
{
    const int item = get_local_id(0), z = clf_border_index(mode, corner.z, in.extent.z);
    const bool has_rows_inside =
        z >= 0 && corner.y >= 0 && corner.y + size.y + (LANES - 1) * ROWS <= in.extent.y;
    CLF_NO_UNROLL
    for (int x = item % STAGERS; x < size.x; x += STAGERS) {
        const int column = clf_border_sample(in, mode, corner.x + x * SPREAD);
        if (has_rows_inside && column >= 0) {
            global const key *top = bits_at(in, column, corner.y, z);
#pragma unroll 4
            for (int y = item / STAGERS; y < size.y; y += GROUP / STAGERS) {
                uint bits = 0;
                CLF_UNROLL
                for (int lane = 0; lane < LANES; lane++)
                    bits |= (uint)top[(y + lane * ROWS) * in.row_pitch] << lane * KEY_BITS;
                table[y * PITCH + x] = rank_word(in.type, flip, bits);
            }
        } else {
            for (int y = item / STAGERS; y < size.y; y += GROUP / STAGERS)
                table[y * PITCH + x] = rank_word(
                    in.type, flip, load_at_border(in, mode, outside, column, corner.y + y, z));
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
                longer[i] = from_bundle(
                    lesser(to_bundle(own[i * GROUP]), to_bundle(own[i * GROUP + step])));
        barrier(CLK_LOCAL_MEM_FENCE);
        CLF_UNROLLED_FOR (i, BATCH)
            if (i * GROUP < remaining)
                own[i * GROUP] = longer[i];
    }
}

CLF_INLINE void chord_tiles(clf_image in, clf_image out, int mode, int outside, int flip,
                            CLF_READ_ONLY int *patch, int patch_count, local uint *table)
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
        const int3 offset = (int3)(patch[PATCH_X] * in.channels, patch[PATCH_Y], patch[PATCH_Z]);
        const int2 size =
            (int2)(CHORD_COLUMNS + (patch[PATCH_WIDTH] - 1) * step, ROWS + patch[PATCH_HEIGHT] - 1);
        const int levels = patch[PATCH_LEVELS];
        patch += PATCH_FIELDS;
        barrier(CLK_LOCAL_MEM_FENCE);
        stage_table(in, mode, outside, flip, corner + offset, size, table);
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
            double_entries(table, level + 1 < levels ? size.y * PITCH - next_step : 0, next_step);
        }
    }
    const int3 at = first + (int3)(x * SPREAD, y, 0);
    if (at.x < clf_row_samples(out))
        CLF_UNROLLED_FOR (i, CHORD_OUTPUTS)
            store_lanes_down(out, flip, at + (int3)(0, (int)i, 0), ROWS, from_bundle(least[i]));
}
