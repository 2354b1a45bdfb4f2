/* Ranks packed into words of 32 bits, for the GPU kernels.
 *
 * A word holds LANES ranks, and one comparison takes them all. GPUs compare lanes of 16 bits, but
 * not of 8. A comparison of two such lanes is decided by their upper bytes, whatever the lower ones
 * hold. So a word of bytes is compared twice: as it is, and shifted up by one byte.
 */
#include "pick_bytes.cl"
#include "ranks.cl"

#define LANES (32 / KEY_BITS)

/* A bundle is a word in the form in which it is compared. */
#if LANES == 4
typedef uint2 bundle;
#else
typedef uint bundle;
#endif

CLF_INLINE uint lesser_lanes(uint a, uint b)
{
#if LANES == 1
    return a < b ? a : b;
#elif CLF_NVIDIA >= 90
    uint least;
    __asm__("min.u16x2 %0, %1, %2;" : "=r"(least) : "r"(a), "r"(b));
    return least;
#elif CLF_MESA
    return as_uint(min(as_ushort2(a), as_ushort2(b)));
#else /* Long chains of min crash Intel's compiler. */
    return as_uint(as_ushort2(a) < as_ushort2(b) ? as_ushort2(a) : as_ushort2(b));
#endif
}

#if LANES == 4
CLF_INLINE bundle to_bundle(uint word)
{
    return (bundle)(word << 8, word);
}

CLF_INLINE uint from_bundle(bundle ranks)
{
    return pick_bytes(ranks.x, ranks.y, 0x7351);
}

CLF_INLINE bundle lesser(bundle a, bundle b)
{
    return (bundle)(lesser_lanes(a.x, b.x), lesser_lanes(a.y, b.y));
}
#else
#define to_bundle(word)    (word)
#define from_bundle(ranks) (ranks)
#define lesser             lesser_lanes
#endif

CLF_INLINE uint lesser_word(uint a, uint b)
{
    return from_bundle(lesser(to_bundle(a), to_bundle(b)));
}

/* Returns a word with the same bits in every lane. */
CLF_INLINE uint in_all_lanes(key bits)
{
    return bits * (UINT_MAX / LAST_RANK);
}

CLF_INLINE key lane_of(uint word, int lane)
{
    return word >> lane * KEY_BITS;
}

/* Turns the bits of a word's samples into ranks. For integers that only flips bits. */
CLF_INLINE uint rank_word(int type, key flip, uint bits)
{
    if (type == CLF_F16)
        return rank_key(type, flip, bits) | (uint)rank_key(type, flip, bits >> 16) << 16;
    return LANES == 1 ? rank_key(type, flip, bits) : bits ^ in_all_lanes(rank_key(type, flip, 0));
}

/* Turns a word of ranks back into the bits of its samples. */
CLF_INLINE uint unrank_word(int type, key flip, uint ranks)
{
    if (type == CLF_F16)
        return unrank_key(type, flip, ranks) | (uint)unrank_key(type, flip, ranks >> 16) << 16;
    return LANES == 1 ? unrank_key(type, flip, ranks) : rank_word(type, flip, ranks);
}

/* store_column takes at most this many words. */
#define MAX_COLUMN_WORDS (LANES == 1 ? 16 : 8)

/* Stores `count` words of ranks in one column, from the position `at` down. `steps` has the rows
 * from one word to the next, and from one lane to the next. Rows below the output are skipped.
 *
 * Fused stages may load other images, and a compiler cannot move those loads past a store. So all
 * values are finished first, which lets the loads overlap. */
CLF_INLINE void store_column(clf_image out, key flip, int3 at, int2 steps, int count,
                             const uint *ranks)
{
    key bits[MAX_COLUMN_WORDS * LANES];
    float values[MAX_COLUMN_WORDS * LANES];
    CLF_UNROLLED_FOR (i, MAX_COLUMN_WORDS * LANES) {
        const int word = (int)i / LANES, lane = (int)i % LANES;
        if (word < count) {
            const int y = min(at.y + word * steps.x + lane * steps.y, out.extent.y - 1);
            bits[i] = lane_of(unrank_word(out.type, flip, ranks[word]), lane);
            values[i] =
                clf_finish(out, (int3)(at.x, y, at.z), clf_bits_to_float(out.type, bits[i]));
        }
    }
    const long top = clf_index(out, at.x, at.y, at.z);
    CLF_UNROLLED_FOR (i, MAX_COLUMN_WORDS * LANES) {
        const int word = (int)i / LANES, row = word * steps.x + (int)i % LANES * steps.y;
        if (word >= count || row >= out.extent.y - at.y)
            continue;
        if (clf_is_fused(out))
            clf_store(clf_finished(out), top + row * out.row_pitch, values[i]);
        else
            ((global key *)out.data)[top + row * out.row_pitch] = bits[i];
    }
}
