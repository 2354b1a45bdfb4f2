/* Packs the foreground into words, and makes each run a set of its own. A work-item takes a word.
 */
#include "words.cl"

/* The test looks at the bits, because a device may take a denormal float for 0. */
CLF_INLINE uint is_foreground(clf_image in, long index)
{
    const uint sign = in.type == CLF_F32 ? 0x80000000 : in.type == CLF_F16 ? 0x8000 : 0;
    return (clf_load_bits(in, index) & ~sign) != 0;
}

/* Returns a bit for each of eight bytes that is not 0. */
CLF_INLINE uint pack_bytes(ulong bytes)
{
    const ulong low_bits = 0x7f7f7f7f7f7f7f7f;
    const ulong top_bits = (((bytes & low_bits) + low_bits) | bytes) & ~low_bits;
    /* The product moves the top bit of byte i to bit 56 + i. */
    return top_bits * 0x0002040810204081 >> 56;
}

CLF_INLINE uint pack_word(clf_image in, long index, int count)
{
    uint bits = 0;
    if (count < WORD_BITS) {
        CLF_NO_UNROLL
        for (int i = 0; i < count; i++)
            bits |= is_foreground(in, index + i * in.channels) << i;
        return bits;
    }
#ifdef __ENDIAN_LITTLE__
    if (in.type == CLF_U8 && in.channels == 1 && (size_t)(in.data + index) % sizeof(ulong) == 0) {
        CLF_UNROLL
        for (int i = 0; i < WORD_BITS / 8; i++)
            bits |= pack_bytes(((global ulong *)(in.data + index))[i]) << 8 * i;
        return bits;
    }
#endif
    CLF_UNROLL
    for (int i = 0; i < WORD_BITS; i++)
        bits |= is_foreground(in, index + i * in.channels) << i;
    return bits;
}

CLF_INLINE void pack_runs(batch_pointer batch, clf_image in, global uint2 *words,
                          global uint *run_counts, global uint *parents, local uint *sums)
{
    chunk own;
    find_chunk(batch, &own);
    const int3 corner = block_corner(batch, own.part);
    int3 site = word_site(batch, own.first_word + ITEM);
    uint next_run = own.first_run;
    for (int first = 0; first < own.word_count; first += ITEMS) {
        const int word = first + ITEM;
        const bool exists = word < own.word_count;
        long index;
        const int count = locate_word(in, corner, own.part, site, &index);
        const uint bits = exists ? pack_word(in, index, count) : 0;
        const uint continued =
            word > 0 && site.x > 0 && bits ? bits & is_foreground(in, index - in.channels) : 0;
        const uint run = sum_before(popcount(run_starts(bits)) - continued, &next_run, sums);
        if (exists)
            words[own.part_start + own.first_word + word] = (uint2)(bits, run - continued);
        site = next_site(batch, site, own.first_word + word + ITEMS);
    }
    for (uint run = own.first_run + ITEM; run < next_run; run += ITEMS)
        parents[run] = run;
    if (ITEM == 0)
        run_counts[own.index] = next_run - own.first_run;
}
