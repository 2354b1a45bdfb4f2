/* Erosion of bytes by a 3x3 box, on a GPU. The kernel of gpu_box.cl would spend longer on passing
 * them through local memory than memory takes to deliver them.
 *
 * A work-group takes SMALL_TILES of that kernel's tiles, one below the other. If their rows are
 * aligned, each work-item takes a column of 16 bytes through one of them, all in registers.
 * Otherwise they go the general way.
 *
 * The borders `mirror`, `reflect` and `nearest` only repeat samples that the window holds anyway.
 * So rows beyond an edge are replaced by the nearest one, and samples beyond it by the last rank.
 */
#include "gpu_box.cl"

#define WORDS 4
#define BYTES (WORDS * LANES)

/* Returns the word that starts at byte number `at` of a work-item's own. `words` has two more words
 * before those, and one after. */
CLF_INLINE uint word_at(const uint *words, int at)
{
    const int index = (at + 2 * LANES) / LANES, skipped = (at + 2 * LANES) % LANES;
    return skipped ? pick_bytes(words[index], words[index + 1], 0x3210 + 0x1111 * skipped)
                   : words[index];
}

/* The word that starts one byte earlier has the same upper bytes as one that is shifted up. */
CLF_INLINE bundle bundle_at(const uint *words, int at)
{
    return (bundle)(word_at(words, at - 1), word_at(words, at));
}

/* Loads the samples from `at` on, and slides the window along them. */
CLF_INLINE void filter_row(clf_image in, key flip, int3 at, bundle *least)
{
    global const uint *row =
        (global const uint *)bits_at(in, at.x, clamp(at.y, 0, in.extent.y - 1), at.z);
    const bool is_first = at.x == 0, is_last = at.x + BYTES == clf_row_samples(in);
    const uint flips = rank_word(CLF_U8, flip, 0);
    const uint4 own = *(global const uint4 *)row ^ flips;
    uint words[WORDS + 3];
    words[0] = 0;
    words[1] = is_first ? UINT_MAX : row[-1] ^ flips;
    words[2] = own.x;
    words[3] = own.y;
    words[4] = own.z;
    words[5] = own.w;
    words[6] = is_last ? UINT_MAX : row[WORDS] ^ flips;
    CLF_UNROLLED_FOR (i, WORDS) {
        const bundle sides = lesser(bundle_at(words, i * LANES - in.channels),
                                    bundle_at(words, i * LANES + in.channels));
        least[i] = lesser(sides, bundle_at(words, i * LANES));
    }
}

/* Computes up to BOX_ROWS rows from `at` down. */
CLF_INLINE void filter_column(clf_image in, clf_image out, key flip, int3 at)
{
    const int3 centre = at + output_corner(in, out);
    bundle last[WORDS], last_two[WORDS], next[WORDS];
    filter_row(in, flip, centre - (int3)(0, 1, 0), last_two);
    filter_row(in, flip, centre, last);
    CLF_UNROLLED_FOR (i, WORDS)
        last_two[i] = lesser(last_two[i], last[i]);
    global key *to = bits_at(out, at.x, at.y, at.z);
    CLF_UNROLL
    for (int y = 0; y < BOX_ROWS; y++, to += out.row_pitch) {
        filter_row(in, flip, centre + (int3)(0, y + 1, 0), next);
        uint results[WORDS];
        CLF_UNROLLED_FOR (i, WORDS) {
            results[i] = unrank_word(CLF_U8, flip, from_bundle(lesser(last_two[i], next[i])));
            last_two[i] = lesser(last[i], next[i]);
            last[i] = next[i];
        }
        if (at.y + y < out.extent.y)
            *(global uint4 *)to = (uint4)(results[0], results[1], results[2], results[3]);
    }
}

/* Returns whether each row of an image consists of aligned vectors. */
CLF_INLINE bool has_whole_vectors(clf_image image, int z)
{
    return ((size_t)bits_at(image, 0, 0, z) | image.row_pitch | clf_row_samples(image)) % BYTES ==
           0;
}

CLF_INLINE void small_box_tiles(clf_image in, clf_image out, int mode, int outside, int flip,
                                int across, int down, int left, int above, int tile_width,
                                local uint *tile)
{
    const int rows = SMALL_TILES * BOX_ROWS;
    const int3 first =
        (int3)(clf_group_id(0) * tile_width, clf_group_id(1) * rows, clf_group_id(2));
    const int3 corner = output_corner(in, out);
    if (has_whole_vectors(in, first.z + corner.z) && has_whole_vectors(out, first.z) &&
        corner.x % BYTES == 0 && !clf_is_fused(out)) {
        const int columns = GROUP / SMALL_TILES, item = get_local_id(0);
        const int3 at = first + (int3)(item % columns * BYTES, item / columns * BOX_ROWS, 0);
        if (at.x < min(first.x + tile_width, clf_row_samples(out)) && at.y < out.extent.y)
            filter_column(in, out, flip, at);
        return;
    }
    CLF_NO_UNROLL
    for (int y = 0; y < min(rows, out.extent.y - first.y); y += BOX_ROWS) {
        filter_tile(in, out, mode, outside, flip, across, down, left, above,
                    first + (int3)(0, y, 0), tile_width, tile);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
