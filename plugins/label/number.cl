/* Numbers the roots of each part in order, and writes each pixel's number. */
#include "words.cl"

/* A vector holds half a word. */
#define CLF_LANES 16
#include <lanes.cl>

/* Replaces each chunk's count of roots by that of the chunks before it in its part, and gives the
 * part's total. A work-group takes a part, and a work-item a span of SPAN_CHUNKS at a time. */
CLF_INLINE void sum_roots(batch_pointer batch, global uint *root_counts, global uint *totals,
                          local uint *sums)
{
    enum { SPAN_CHUNKS = 8 };
    const uint part = get_group_id(0);
    global uint *counts = root_counts + part * batch->part_chunks;
    uint total = 0;
    for (int first = 0; first < batch->part_chunks; first += ITEMS * SPAN_CHUNKS) {
        const int begin = first + ITEM * SPAN_CHUNKS;
        const int end = min(begin + SPAN_CHUNKS, batch->part_chunks);
        uint roots = 0;
        for (int i = begin; i < end; i++)
            roots += counts[i];
        uint before = sum_before(roots, &total, sums);
        for (int i = begin; i < end; i++) {
            const uint count = counts[i];
            counts[i] = before;
            before += count;
        }
    }
    if (ITEM == 0)
        totals[part] = total;
}

/* Each work-item takes an equal span of the chunk's runs. */
CLF_INLINE void number_roots(batch_pointer batch, global uint *run_counts, global uint *parents,
                             global uint *roots_before, global uint *numbers, local uint *sums)
{
    chunk own;
    find_chunk(batch, &own);
    const uint count = run_counts[own.index], span = (count + ITEMS - 1) / ITEMS;
    const uint begin = own.first_run + min(ITEM * span, count);
    const uint end = own.first_run + min((ITEM + 1) * span, count);
    uint roots = 0, total = roots_before[own.index];
    for (uint run = begin; run < end; run++)
        roots += parents[run] == run;
    uint number = sum_before(roots, &total, sums);
    /* Only the numbers of roots are ever read, but a test would cost a CPU more than a store. */
    for (uint run = begin; roots && run < end; run++) {
        const bool is_root = parents[run] == run;
        number += is_root;
        if (is_root || ITEMS == 1)
            numbers[run] = number;
    }
}

/* Writes the first `count` pixels of a word, for a CPU. Each run paints its number from its start
 * to the word's end, in two vectors, and the background is cleared last. */
CLF_INLINE void write_word(clf_image out, long index, int count, uint2 word, global uint *parents,
                           global uint *numbers)
{
    const uint16 low_bits = (uint16)1
                            << (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const uint16 high_bits = low_bits << 16;
    uint16 low = 0, high = 0;
    for (uint starts = run_starts(word.x), run = word.y; starts; starts &= starts - 1, run++) {
        const uint16 number = numbers[parents[run]], from_start = starts | -starts;
        low = (from_start & low_bits) != 0 ? number : low;
        high = (from_start & high_bits) != 0 ? number : high;
    }
    low = (word.x & low_bits) != 0 ? low : 0;
    high = (word.x & high_bits) != 0 ? high : 0;
    if (count == WORD_BITS && out.channels == 1 && !clf_is_fused(out)) {
        CLF_VSTORE(uint, global, (global uint *)out.data + index, low);
        CLF_VSTORE(uint, global, (global uint *)out.data + index + 16, high);
        return;
    }
    uint pixels[WORD_BITS];
    CLF_VSTORE(uint, private, pixels, low);
    CLF_VSTORE(uint, private, pixels + 16, high);
    for (int i = 0; i < count; i++)
        clf_store_bits(out, index + i * out.channels, pixels[i]);
}

CLF_INLINE void write_by_words(batch_pointer batch, global uint2 *words, global uint *parents,
                               global uint *numbers, clf_image out)
{
    chunk own;
    find_chunk(batch, &own);
    const int3 corner = block_corner(batch, own.part);
    int3 site = word_site(batch, own.first_word + ITEM);
    for (int word = own.first_word + ITEM; word < own.first_word + own.word_count; word += ITEMS) {
        long index;
        const int count = locate_word(out, corner, own.part, site, &index);
        write_word(out, index, count, words[own.part_start + word], parents, numbers);
        site = next_site(batch, site, word + ITEMS);
    }
}

/* A GPU's neighbouring work-items must write neighbouring pixels. So each first puts a word in
 * `staged`, with its place in the output, and then takes a pixel at a time. */
CLF_INLINE void write_by_pixels(batch_pointer batch, global uint2 *words, global uint *parents,
                                global uint *numbers, clf_image out, local uint4 *staged)
{
    /* A place is the index of the word's first sample, with its count of pixels in the low bits. */
    enum { COUNT_BITS = 6 };
    chunk own;
    find_chunk(batch, &own);
    const int3 corner = block_corner(batch, own.part);
    for (int i = ITEM; i < own.word_count; i += ITEMS) {
        const int word = own.first_word + i;
        long index;
        const int count = locate_word(out, corner, own.part, word_site(batch, word), &index);
        staged[i] = (uint4)(words[own.part_start + word], as_uint2(index << COUNT_BITS | count));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint pixel = ITEM; pixel < own.word_count * WORD_BITS; pixel += ITEMS) {
        const uint4 entry = staged[pixel / WORD_BITS];
        const long place = as_long(entry.zw);
        const int bit = pixel % WORD_BITS;
        const uint number = entry.x >> bit & 1 ? numbers[parents[run_at(entry.xy, bit)]] : 0;
        if (bit < (place & ((1 << COUNT_BITS) - 1)))
            clf_store_bits(out, (place >> COUNT_BITS) + bit * out.channels, number);
    }
}
