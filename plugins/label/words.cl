/* How the kernels of `label` find their words and runs. label.h explains the terms.
 *
 * Most kernels give each work-group one chunk, which its ITEMS work-items go through side by side.
 * A CPU's group has one work-item, which goes through a much longer chunk in order.
 *
 * Each chunk has a range of run indices of its own, so it numbers its runs without waiting for
 * other chunks, and the indices of a part still rise in scan order. A run that crosses from one
 * chunk into the next counts as two, which are joined like any others that touch.
 */
#include "shared.h"

#define ITEMS ((int)CLF_GROUP_SIZE(0))
#define ITEM  (ITEMS > 1 ? (int)get_local_id(0) : 0)

typedef CLF_READ_ONLY label_batch *batch_pointer;

/* A word is a uint2. Bit i of its x is set if pixel i is foreground. Its y is the index of the
 * first run that has pixels in the word, or else of the next run to come. */

/* Returns the bits at which the runs in a word start, or enter it. */
CLF_INLINE uint run_starts(uint bits)
{
    return bits & ~(bits << 1);
}

/* Returns the index of the last run in a word that starts at or before a bit. */
CLF_INLINE uint run_at(uint2 word, int bit)
{
    return word.y + popcount(run_starts(word.x) << (WORD_BITS - 1 - bit)) - 1;
}

/* Returns the index after that of a word's last run. */
CLF_INLINE uint runs_end(uint2 word)
{
    return word.y + popcount(run_starts(word.x));
}

/* Returns the position of a part's block, counted in blocks from the corner of the views. */
CLF_INLINE int3 block_of_part(batch_pointer batch, uint part)
{
    const uint block = part / batch->channels, line = block / batch->blocks[0];
    return (int3)(batch->first_block[0] + (int)(block % batch->blocks[0]),
                  batch->first_block[1] + (int)(line % batch->blocks[1]),
                  batch->first_block[2] + (int)(line / batch->blocks[1]));
}

/* This describes the chunk of a work-group. */
typedef struct {
    uint part;
    uint index;      /* among all chunks of the batch */
    uint first_run;  /* Its range of run indices starts here. */
    uint part_start; /* This is the index of the part's first word in the batch. */
    int first_word;  /* counted within the part */
    int word_count;
} chunk;

/* The channels of the same pixels go to neighbouring groups, because they share cache lines. */
CLF_INLINE void find_chunk(batch_pointer batch, chunk *own)
{
    const uint group = get_group_id(0), place = group / batch->channels;
    const uint in_part = place % batch->part_chunks;
    own->part = place / batch->part_chunks * batch->channels + group % batch->channels;
    own->index = own->part * batch->part_chunks + in_part;
    own->first_run = own->index * batch->chunk_runs;
    own->part_start = own->part * batch->part_words;
    own->first_word = in_part * batch->chunk_words;
    own->word_count = min(batch->chunk_words, batch->part_words - own->first_word);
}

/* Returns the site of a part's word: its place in its row, and that row's y and z in the block. */
CLF_INLINE int3 word_site(batch_pointer batch, uint word)
{
    const uint row = word / batch->row_words, rows = batch->layout.block[1];
    return (int3)((int)(word % batch->row_words), (int)(row % rows), (int)(row / rows));
}

/* Moves a site on to the work-item's next word, which is `word`. A CPU mostly needs no division. */
CLF_INLINE int3 next_site(batch_pointer batch, int3 site, uint word)
{
    return ITEMS == 1 && site.x + 1 < batch->row_words ? site + (int3)(1, 0, 0)
                                                       : word_site(batch, word);
}

/* Returns the position in the views of a block's first pixel. */
CLF_INLINE int3 block_corner(batch_pointer batch, uint part)
{
    return block_of_part(batch, part) *
           (int3)(batch->layout.block[0], batch->layout.block[1], batch->layout.block[2]);
}

/* Returns how many pixels of a word lie inside the image, and gives the index of its first sample.
 * A block at the image's far edge has words that lie outside. */
CLF_INLINE int locate_word(clf_image image, int3 corner, uint part, int3 site, long *index)
{
    const int3 at = corner + site * (int3)(WORD_BITS, 1, 1);
    *index = clf_index(image, at.x * image.channels + part % image.channels, at.y, at.z);
    const bool has_row = at.y < image.extent.y && at.z < image.extent.z;
    return has_row ? clamp(image.extent.x - at.x, 0, (int)WORD_BITS) : 0;
}

/* Returns `*total` plus the values of the work-items before this one, and adds the values of the
 * whole group to `*total`. All work-items must call it. `sums` has room for 2 * ITEMS. */
CLF_INLINE uint sum_before(uint value, uint *total, local uint *sums)
{
    uint through = value, all = value;
    if (ITEMS > 1) {
        /* The steps take turns with the two halves of `sums`, so each needs only one barrier. */
        int side = 0;
        sums[ITEM] = through;
        barrier(CLK_LOCAL_MEM_FENCE);
        CLF_UNROLL
        for (int step = 1; step < ITEMS; step *= 2) {
            through += ITEM >= step ? sums[side + ITEM - step] : 0;
            side = ITEMS - side;
            sums[side + ITEM] = through;
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        all = sums[side + ITEMS - 1];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    *total += all;
    return *total - all + through - value;
}
