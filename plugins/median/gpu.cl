/* The median by a selection network, on a GPU.
 *
 * A group stages the keys of its tile in local memory, and each work-item then runs the network
 * down one column of words, in registers. Where the device has packed minima, a word holds the keys
 * of two neighbouring 8- or 16-bit samples in its halves.
 */
#include "network.cl"

typedef uint keys, staged;

#define STAGED_ROWS  (ROWS + 2 * RADIUS_Y)
#define STAGED_LINES (STAGED_ROWS * STAGED_SLICES)
#define PIECE_WORDS  4
#define PIECES       (PITCH / PIECE_WORDS) /* in a line */
#define HALO_WORDS   (PITCH - GROUP)
/* Staging starts this many samples early, so that it loads whole pieces. */
#define LEAD (HALO_WORDS / 2 * LANES - RADIUS_X * CHANNELS)

#if CLF_NVIDIA
/* Its compiler takes a minute to inline some thousand calls of min and max. */
#define INSTRUCTION(name, a, b)                                                                    \
    ({                                                                                             \
        uint result;                                                                               \
        __asm__(name " %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));                              \
        result;                                                                                    \
    })
#if LANES == 1
#define LOWER(a, b)  INSTRUCTION("min.u32", a, b)
#define HIGHER(a, b) INSTRUCTION("max.u32", a, b)
#else
#define LOWER(a, b)  INSTRUCTION("min.u16x2", a, b)
#define HIGHER(a, b) INSTRUCTION("max.u16x2", a, b)
#endif
#else
/* Long chains of min and max crash Intel's compiler. */
#if LANES == 1
#define AS_LANES as_uint
#else
#define AS_LANES as_ushort2
#endif
#define LOWER(a, b)  as_uint(AS_LANES(a) < AS_LANES(b) ? AS_LANES(a) : AS_LANES(b))
#define HIGHER(a, b) as_uint(AS_LANES(a) < AS_LANES(b) ? AS_LANES(b) : AS_LANES(a))
#endif

/* Minima use only half of NVIDIA's units, so three maxima in four are made by the multipliers, as
 * a + b - lower. The compiler would turn that into additions if it knew `minus_one`. A long network
 * would outgrow the instruction cache. */
#if CLF_NVIDIA && OPERATIONS < 1700
#define SUBTRACT(a, b)                                                                             \
    ({                                                                                             \
        uint rest, taken = b;                                                                      \
        __asm__("mad.lo.u32 %0, %1, %2, %3;" : "=r"(rest) : "r"(taken), "r"(minus_one), "r"(a));   \
        rest;                                                                                      \
    })
#define OTHER(n, a, b, lower) (n % 4 ? SUBTRACT(b, SUBTRACT(lower, a)) : HIGHER(a, b))
#else
#define OTHER(n, a, b, lower) HIGHER(a, b)
#endif
#define NETWORK_PARAMETERS local const staged *corner, keys *medians, uint minus_one

/* The samples of a word, and of a piece, as they lie in the image. Compilers would split the load
 * of a vector of narrower elements. */
#if KEY_BITS * LANES == 8
typedef uchar packed;
typedef uint piece;
#elif KEY_BITS * LANES == 16
typedef ushort packed;
typedef uint2 piece;
#else
typedef uint packed;
typedef uint4 piece;
#endif

/* Picks four of the eight bytes of two words, by the hexadecimal digits of `picks`. */
CLF_INLINE uint pick_bytes(uint low, uint high, uint picks)
{
    uint picked = 0;
#if CLF_NVIDIA
    __asm__("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(low), "r"(high), "r"(picks));
#else
    CLF_UNROLL
    for (int i = 0; i < 4; i++) {
        const uint pick = picks >> 4 * i & 7;
        picked |= ((pick < 4 ? low : high) >> pick % 4 * 8 & 0xff) << 8 * i;
    }
#endif
    return picked;
}

CLF_INLINE keys to_word(int type, packed bits)
{
    if (LANES == 1)
        return to_key(type, bits);
    return pick_bytes(to_key(type, bits), to_key(type, (uint)bits >> 16), 0x5410);
}

CLF_INLINE uint4 to_words(int type, piece bits)
{
#if KEY_BITS * LANES == 8
    const uint4 parts = bits >> (uint4)(0, 8, 16, 24);
#elif KEY_BITS * LANES == 16
    const uint4 parts = bits.xxyy >> (uint4)(0, 16, 0, 16);
#else
    const uint4 parts = bits;
#endif
#if KEY_BITS == 8 && LANES == 2
    return (uint4)(pick_bytes(parts.x, 0, 0x4140), pick_bytes(parts.x, 0, 0x4342),
                   pick_bytes(parts.z, 0, 0x4140), pick_bytes(parts.z, 0, 0x4342));
#else
    return (uint4)(to_word(type, parts.x), to_word(type, parts.y), to_word(type, parts.z),
                   to_word(type, parts.w));
#endif
}

CLF_INLINE packed from_word(int type, keys word)
{
    if (LANES == 1)
        return from_key(type, word);
    if (KEY_BITS == 8)
        return pick_bytes(word, 0, 0x4420);
    return pick_bytes(from_key(type, word), from_key(type, word >> 16), 0x5410);
}

CLF_INLINE keys word_at(local const staged *line, int sample)
{
    local const staged *word = line + sample / LANES;
    return sample % LANES ? pick_bytes(word[0], word[1], 0x5432) : word[0];
}

#define SAMPLE(corner, x, y, z) word_at(corner + (z * STAGED_ROWS + y) * PITCH, LEAD + x * CHANNELS)

/* Generated by network.c. */
NETWORK_FUNCTION void select_medians(NETWORK_PARAMETERS);

/* Whether the samples from `first` on can be moved `count` at a time, in every row. */
CLF_INLINE bool is_aligned(clf_image image, global const key *first, int count)
{
    return (size_t)first % (count * sizeof(key)) == 0 && image.row_pitch % count == 0 &&
           (image.extent.z == 1 || image.slice_pitch % count == 0);
}

/* For an aligned tile that touches no edge. */
CLF_INLINE void stage_pieces(clf_image in, global const key *corner, local staged *tile)
{
    CLF_UNROLL
    for (int turn = 0; turn * GROUP < STAGED_LINES * PIECES; turn++) {
        const uint next = turn * GROUP + get_local_id(0);
        const uint index = min(next, (uint)(STAGED_LINES * PIECES - 1)), line = index / PIECES;
        const long row = clf_index(in, 0, STAGED_SLICES > 1 ? line % STAGED_ROWS : line,
                                   STAGED_SLICES > 1 ? line / STAGED_ROWS : 0);
        const piece bits = ((global const piece *)(corner + row))[index % PIECES];
        if (next == index)
            ((local uint4 *)tile)[index] = to_words(in.type, bits);
    }
}

CLF_INLINE keys load_samples(source from, long row, int2 columns)
{
    const keys word = load_key(from, row, columns.x);
    return LANES == 1 ? word : word | (keys)load_key(from, row, columns.y) << 16;
}

CLF_INLINE int2 columns_of(source from, int first, int word)
{
    const int sample = first - LEAD + word * LANES;
    return (int2)(source_column(from, sample), source_column(from, sample + LANES - 1));
}

/* For any tile, once `rows` has the index of each line's row. */
CLF_INLINE void stage_samples(source from, int first, local const long *rows, local staged *tile)
{
    const int2 own = columns_of(from, first, get_local_id(0));
    /* More loads at once would cost the whole kernel registers. */
#pragma unroll 6
    for (int line = 0; line < STAGED_LINES; line++)
        tile[line * PITCH + get_local_id(0)] = load_samples(from, rows[line], own);
    for (uint next = get_local_id(0); next < STAGED_LINES * HALO_WORDS; next += GROUP) {
        const int word = GROUP + next % max(HALO_WORDS, 1), line = next / max(HALO_WORDS, 1);
        tile[line * PITCH + word] = load_samples(from, rows[line], columns_of(from, first, word));
    }
}

CLF_INLINE void store_block(clf_image out, int3 at, const keys *medians)
{
    const int3 left = (int3)(clf_row_samples(out), out.extent.yz) - at;
    global key *first = bits_at(out, at.x, at.y, at.z);
    if (!clf_is_fused(out) && left.x >= LANES && left.y >= BLOCK_Y && left.z >= BLOCK_Z &&
        is_aligned(out, first, LANES)) {
        CLF_UNROLL
        for (int i = 0; i < BLOCK_Y * BLOCK_Z; i++)
            *(global packed *)(first + clf_index(out, 0, i % BLOCK_Y, i / BLOCK_Y)) =
                from_word(out.type, medians[i]);
        return;
    }
    CLF_UNROLL
    for (int i = 0; i < BLOCK_Y * BLOCK_Z; i++) {
        CLF_UNROLL
        for (int lane = 0; lane < LANES; lane++)
            if (lane < left.x && i % BLOCK_Y < left.y && i / BLOCK_Y < left.z)
                store_key(out, at + (int3)(lane, i % BLOCK_Y, i / BLOCK_Y),
                          medians[i] >> 16 * lane);
    }
}

CLF_INLINE void median_tiles(clf_image in, clf_image out, int mode, int outside, uint minus_one,
                             local staged *tile, local long *rows)
{
    const source from = open_source(in, out, mode, outside);
    const int3 first = (int3)(clf_group_id(0), clf_group_id(1), clf_group_id(2)) *
                       (int3)(GROUP * LANES, ROWS, BLOCK_Z);
    const int3 begin = first + from.shift - (int3)(LEAD, 0, 0);
    const int3 end = begin + (int3)(PITCH * LANES, STAGED_ROWS, STAGED_SLICES);
    global const key *corner = bits_at(in, begin.x, begin.y, begin.z);
    const bool is_plain = all(begin >= 0) &&
                          all(end <= (int3)(clf_row_samples(in), in.extent.yz)) &&
                          is_aligned(in, corner, PIECE_WORDS * LANES);
    const int own = get_local_id(0);
    if (is_plain)
        stage_pieces(in, corner, tile);
    else
        for (int line = own; line < STAGED_LINES; line += GROUP)
            rows[line] =
                source_index(from, first.y + line % STAGED_ROWS, first.z + line / STAGED_ROWS);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!is_plain)
        stage_samples(from, first.x, rows, tile);
    barrier(CLK_LOCAL_MEM_FENCE);

    CLF_NO_UNROLL
    for (int y = 0; y < min(ROWS, out.extent.y - first.y); y += BLOCK_Y) {
        keys medians[BLOCK_Y * BLOCK_Z];
        select_medians(tile + y * PITCH + own, medians, minus_one);
        store_block(out, first + (int3)(own * LANES, y, 0), medians);
    }
}
