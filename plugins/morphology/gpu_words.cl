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

/* Stores the lanes of a word of ranks in one column, in rows that lie `spread` apart, from the
 * position `at` down. Rows below the output's box are skipped. */
CLF_INLINE void store_lanes_down(clf_image out, key flip, int3 at, int spread, uint ranks)
{
    const uint bits = unrank_word(out.type, flip, ranks);
    CLF_UNROLLED_FOR (lane, LANES) {
        const int3 place = at + (int3)(0, (int)lane * spread, 0);
        if (place.y < out.extent.y)
            store_bits(out, place, lane_of(bits, lane));
    }
}
