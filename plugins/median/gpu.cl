/* The median by a selection network, on a GPU.
 *
 * A work-group stages the keys of its tile in local memory. Each work-item then runs the network in
 * registers, down one or two columns of 32-bit words. Where the device has packed minima, LANES is
 * 2, and a word holds the keys of two neighbouring 8- or 16-bit samples in its halves.
 *
 * A line is one staged row of one slice, and a chunk is CHUNK_WORDS words of it, which one load
 * brings.
 */
#include "network.cl"
#include "pick_bytes.cl"

typedef uint keys, staged;

#define STAGED_ROWS  (ROWS + 2 * RADIUS_Y)
#define STAGED_LINES (STAGED_ROWS * STAGED_SLICES)
#define BLOCK_WORDS  (BLOCK_X * BLOCK_Y * BLOCK_Z)
/* A line has a body, which covers the columns of the results, and a margin of whole chunks on each
 * side. HALO words of each margin are read, and the first window starts LEAD samples into the
 * line. */
#define BODY   (GROUP * BLOCK_X)
#define MARGIN ((PITCH - BODY) / 2)
#define HALO   ((RADIUS_X * CHANNELS + LANES - 1) / LANES)
#define LEAD   (MARGIN * LANES - RADIUS_X * CHANNELS)
/* STRIDE is the distance in words from a block's first column to its second. If the two words are
 * neighbours, they are loaded and stored as a pair. */
#define STRIDE   (BLOCK_X > 1 ? CHANNELS / LANES : 1)
#define IN_PAIRS (BLOCK_X > 1 && CHANNELS == LANES)

#if CLF_NVIDIA
/* These are written as PTX, because NVIDIA's compiler takes a minute to inline some thousand calls
 * of min and max. */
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
#if LANES == 1
#define AS_LANES as_uint
#else
#define AS_LANES as_ushort2
#endif
#if CLF_MESA /* Mesa builds a long network several times sooner from these than from selections.   \
              */
#define LOWER(a, b)  as_uint(min(AS_LANES(a), AS_LANES(b)))
#define HIGHER(a, b) as_uint(max(AS_LANES(a), AS_LANES(b)))
#else /* Long chains of min and max crash Intel's compiler. */
#define LOWER(a, b)  as_uint(AS_LANES(a) < AS_LANES(b) ? AS_LANES(a) : AS_LANES(b))
#define HIGHER(a, b) as_uint(AS_LANES(a) < AS_LANES(b) ? AS_LANES(b) : AS_LANES(a))
#endif
#endif

/* Minima and maxima can use only half of NVIDIA's integer units. So all but one maximum in each
 * PERIOD is computed by the multipliers instead, as a + b - lower. The compiler would turn those
 * multiply-adds into additions if it knew the value of `minus_one`. A long network does without
 * this, because it would outgrow the instruction cache. */
#if CLF_NVIDIA && OPERATIONS < (BLOCK_X > 1 ? 4000 : 1700)
#define PERIOD (BLOCK_X > 1 ? 8 : 4)
#define SUBTRACT(a, b)                                                                             \
    ({                                                                                             \
        uint rest, taken = b;                                                                      \
        __asm__("mad.lo.u32 %0, %1, %2, %3;" : "=r"(rest) : "r"(taken), "r"(minus_one), "r"(a));   \
        rest;                                                                                      \
    })
#define OTHER(n, a, b, lower) (n % PERIOD ? SUBTRACT(b, SUBTRACT(lower, a)) : HIGHER(a, b))
#else
#define OTHER(n, a, b, lower) HIGHER(a, b)
#endif
#define NETWORK_PARAMETERS local const staged *corner, keys *medians, uint minus_one

/* These types hold the samples of one word, of two words and of a chunk, as they lie in the image.
 * They are not vectors of samples, because compilers would split such a load. */
#if KEY_BITS * LANES == 8
typedef uchar packed;
typedef uchar2 packed2;
typedef uint chunk;
#elif KEY_BITS * LANES == 16
typedef ushort packed;
typedef ushort2 packed2;
typedef uint2 chunk;
#else
typedef uint packed;
typedef uint2 packed2;
typedef uint4 chunk;
#endif

/* Turns the samples of one word into keys. */
CLF_INLINE keys to_word(int type, packed bits)
{
    if (LANES == 1)
        return to_key(type, bits);
    return pick_bytes(to_key(type, bits), to_key(type, (uint)bits >> 16), 0x5410);
}

/* Turns the samples of a chunk into keys. */
CLF_INLINE uint4 to_words(int type, chunk bits)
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

/* Turns a word of keys back into samples. */
CLF_INLINE packed from_word(int type, keys word)
{
    if (LANES == 1)
        return from_key(type, word);
    if (KEY_BITS == 8)
        return pick_bytes(word, 0, 0x4420);
    return pick_bytes(from_key(type, word), from_key(type, word >> 16), 0x5410);
}

/* Returns the word of keys that starts at a sample of a line. It may straddle two staged words. */
CLF_INLINE keys word_at(local const staged *line, int sample)
{
    if (IN_PAIRS) {
        const uint2 pair = ((local const uint2 *)line)[sample / LANES / 2];
        return sample / LANES % 2 ? pair.y : pair.x;
    }
    local const staged *word = line + sample / LANES;
    return sample % LANES ? pick_bytes(word[0], word[1], 0x5432) : word[0];
}

#define SAMPLE(corner, x, y, z) word_at(corner + (z * STAGED_ROWS + y) * PITCH, LEAD + x * CHANNELS)

/* network.c generates the definition. */
NETWORK_FUNCTION void select_medians(NETWORK_PARAMETERS);

/* Returns whether the samples from `first` on can be moved `count` at a time, in every row. */
CLF_INLINE bool is_aligned(clf_image image, global const key *first, int count)
{
    return (size_t)first % (count * sizeof(key)) == 0 && image.row_pitch % count == 0 &&
           (image.extent.z == 1 || image.slice_pitch % count == 0);
}

CLF_INLINE keys load_samples(source from, long row, int2 columns)
{
    const keys word = load_key(from, row, columns.x);
    return LANES == 1 ? word : word | (keys)load_key(from, row, columns.y) << 16;
}

/* Returns the input columns of the first and the last sample of a staged word. */
CLF_INLINE int2 columns_of(source from, int first, int word)
{
    const int sample = first - LEAD + word * LANES;
    return (int2)(source_column(from, sample), source_column(from, sample + LANES - 1));
}

/* Returns the index of the input row that a line of the tile holds. `is_inside` promises that the
 * row needs no border rule. */
CLF_INLINE long row_of(source from, int3 first, uint line, bool is_inside)
{
    const int slice = STAGED_SLICES > 1 ? line / STAGED_ROWS : 0;
    const int y = first.y + line - slice * STAGED_ROWS, z = first.z + slice;
    return is_inside ? clf_index(from.image, 0, y + from.shift.y, z + from.shift.z)
                     : source_index(from, y, z);
}

/* Stages the words of both margins that the windows read. */
CLF_INLINE void stage_halo(source from, int3 first, bool is_inside, local staged *tile)
{
    CLF_NO_UNROLL
    for (uint n = get_local_id(0); n < 2 * HALO * STAGED_LINES; n += GROUP) {
        const uint nth = n % max(2 * HALO, 1), line = n / max(2 * HALO, 1);
        const int word = MARGIN - HALO + nth + (nth < HALO ? 0 : BODY);
        tile[line * PITCH + word] = load_samples(from, row_of(from, first, line, is_inside),
                                                 columns_of(from, first.x, word));
    }
}

/* Stages a tile whose body is aligned and lies inside the image, which is the fast case. In each
 * turn the work-group loads a few whole lines, a chunk for each work-item. */
CLF_INLINE void stage_chunks(source from, int3 first, global const key *body, local staged *tile)
{
    enum {
        CHUNKS = BODY / CHUNK_WORDS,
        LINES = GROUP / CHUNKS,
        SLICE_TURNS = (STAGED_ROWS + LINES - 1) / LINES,
        TURNS = SLICE_TURNS * STAGED_SLICES,
        BATCH = TURNS < MOST_LOADS ? TURNS : MOST_LOADS
    };
    const uint line = get_local_id(0) / CHUNKS, column = get_local_id(0) % CHUNKS * CHUNK_WORDS;
    body += clf_index(from.image, column * LANES, line < STAGED_ROWS ? line : 0, 0);
    local staged *own = tile + line * PITCH + MARGIN + column;
    CLF_UNROLL
    for (int start = 0; start < TURNS; start += BATCH) {
        chunk bits[BATCH];
        int targets[BATCH];
        CLF_UNROLLED_FOR (i, BATCH) {
            const int y = (start + i) % SLICE_TURNS * LINES, z = (start + i) / SLICE_TURNS;
            const bool exists =
                z < STAGED_SLICES && (y + LINES <= STAGED_ROWS || y + line < STAGED_ROWS);
            bits[i] = *(global const chunk *)(body + (exists ? clf_index(from.image, 0, y, z) : 0));
            targets[i] = exists ? (z * STAGED_ROWS + y) * PITCH : -1;
        }
        if (start == 0) /* The halo is staged while the first loads are under way. */
            stage_halo(from, first, true, tile);
        CLF_UNROLLED_FOR (i, BATCH)
            if (targets[i] >= 0)
                *(local uint4 *)(own + targets[i]) = to_words(from.image.type, bits[i]);
    }
}

/* Stages any tile, a word at a time. `rows` must hold the index of each line's input row. */
CLF_INLINE void stage_samples(source from, int3 first, local const long *rows, local staged *tile)
{
    CLF_NO_UNROLL
    for (int word = MARGIN + get_local_id(0); word < MARGIN + BODY; word += GROUP) {
        const int2 columns = columns_of(from, first.x, word);
        /* Having more loads in flight would raise the register count of the whole kernel. */
#pragma unroll 6
        for (int line = 0; line < STAGED_LINES; line++)
            tile[line * PITCH + word] = load_samples(from, rows[line], columns);
    }
    stage_halo(from, first, false, tile);
}

/* Returns the position of the nth word of a block, with x in samples. */
CLF_INLINE int3 place_in_block(int n)
{
    return (int3)(n % BLOCK_X * CHANNELS, n / BLOCK_X % BLOCK_Y, n / (BLOCK_X * BLOCK_Y));
}

/* Stores a block's medians, in whole words if the block is aligned, lies inside the output, and
 * nothing is fused. */
CLF_INLINE void store_block(clf_image out, int3 at, const keys *medians)
{
    const int3 left = (int3)(clf_row_samples(out), out.extent.yz) - at;
    const int3 last = place_in_block(BLOCK_WORDS - 1) + (int3)(LANES - 1, 0, 0);
    global key *first = bits_at(out, at.x, at.y, at.z);
    if (!clf_is_fused(out) && all(last < left) && is_aligned(out, first, LANES << IN_PAIRS)) {
        CLF_UNROLL
        for (int i = 0; i < BLOCK_WORDS; i += 1 + IN_PAIRS) {
            const int3 place = place_in_block(i);
            global key *to = first + clf_index(out, place.x, place.y, place.z);
            const packed bits = from_word(out.type, medians[i]);
            if (IN_PAIRS)
                *(global packed2 *)to = (packed2)(bits, from_word(out.type, medians[i + IN_PAIRS]));
            else
                *(global packed *)to = bits;
        }
        return;
    }
    CLF_UNROLLED_FOR (i, BLOCK_WORDS) {
        CLF_UNROLLED_FOR (lane, LANES) {
            const int3 place = place_in_block(i) + (int3)(lane, 0, 0);
            if (place.x < left.x && place.y < left.y && place.z < left.z)
                store_key(out, at + place, medians[i] >> 16 * lane);
        }
    }
}

CLF_INLINE void median_tiles(clf_image in, clf_image out, int mode, int outside, uint minus_one,
                             local staged *tile, local long *rows)
{
    const source from = open_source(in, out, mode, outside);
    const int3 first = (int3)(clf_group_id(0), clf_group_id(1), clf_group_id(2)) *
                       (int3)(WIDTH * LANES, ROWS, BLOCK_Z);
    const int3 begin = first + from.shift + (int3)(RADIUS_X * CHANNELS, 0, 0);
    const int3 end = begin + (int3)(BODY * LANES, STAGED_ROWS, STAGED_SLICES);
    global const key *body = bits_at(in, begin.x, begin.y, begin.z);
    const bool is_plain = all(begin >= 0) &&
                          all(end <= (int3)(clf_row_samples(in), in.extent.yz)) &&
                          is_aligned(in, body, CHUNK_WORDS * LANES);
    const uint own = get_local_id(0);
    if (is_plain)
        stage_chunks(from, first, body, tile);
    else
        for (int line = own; line < STAGED_LINES; line += GROUP)
            rows[line] = row_of(from, first, line, false);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!is_plain)
        stage_samples(from, first, rows, tile);
    barrier(CLK_LOCAL_MEM_FENCE);

    const int word = own + own / STRIDE * STRIDE * (BLOCK_X - 1);
    if (word >= WIDTH)
        return;
    CLF_NO_UNROLL
    for (int y = 0; y < min(ROWS, out.extent.y - first.y); y += BLOCK_Y) {
        keys medians[BLOCK_WORDS];
        select_medians(tile + y * PITCH + word, medians, minus_one);
        store_block(out, first + (int3)(word * LANES, y, 0), medians);
    }
}
