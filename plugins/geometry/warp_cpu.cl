/* The CPU's kernel for a linear warp. A work-item takes a block, whose input stays in the cache.
 *
 * Each lane takes one pixel. The two pixels that are blended along x lie side by side, and are
 * fetched together as a pair of one or more words. Such loads cannot be vectors, and a CPU stalls
 * if it reads as a vector what it has only just written in parts. So vectors wait in a queue, and
 * each step runs over the whole queue: find the offsets, copy the pairs, and blend them. Vectors
 * that touch an edge go the general way.
 */
#include "vectors.cl"
#include "warp.cl"

#define PIXEL_BYTES (CHANNELS * SAMPLE_BYTES)
#define PAIR_WORDS  ((2 * PIXEL_BYTES + 3) / 4)

/* The words of a pair of pixels reach at most this many pixels past its first. */
#define PAIR_REACH ((4 * PAIR_WORDS - 1) / PIXEL_BYTES)

#define CACHE_LINE 64

#if CLF_CLANG_BUILTINS

/* A pixel is blended from a pair in each of these rows of the input. */
#define ROWS  (AXES == 2 ? 2 : 4)
#define QUEUE (PAIR_WORDS <= 2 ? 8 : 4)

/* A pair is copied in parts of two words, and then the last word if one is left. */
#define PARTS ((PAIR_WORDS + 1) / 2)

typedef union {
    clf_int_lanes all;
    int lane[CLF_LANES];
} lane_ints;

typedef union {
    uint_lanes vectors[2];
    ulong two_words[CLF_LANES];
    uint word[CLF_LANES];
} lane_parts;

/* This is a vector of pixels that waits in the queue. */
typedef struct {
    lane_ints offsets; /* These count the bytes from `base` to each lane's first pair. */
    clf_lanes shares[AXES];
    lane_parts parts[ROWS][PARTS];
    global const uchar *base;
    int3 at;
} waiting_vector;

#define UNALIGNED(type, at)                                                                        \
    (((global const struct __attribute__((packed, may_alias)) { type value; } *)(at))->value)

/* The stores are volatile to keep the compiler from making gather instructions, which many CPUs run
 * more slowly than single loads. */
CLF_INLINE void copy_pairs(clf_image in, waiting_vector *vector)
{
    global const uchar *rows[ROWS];
    CLF_UNROLLED_FOR (row, ROWS)
        rows[row] = vector->base + SAMPLE_BYTES * clf_index(in, 0, row % 2, row / 2);
    CLF_UNROLLED_FOR (i, CLF_LANES) {
        const long offset = vector->offsets.lane[i];
        CLF_UNROLLED_FOR (k, ROWS * PARTS) {
            global const uchar *from = rows[k / PARTS] + offset + 8 * (k % PARTS);
            volatile lane_parts *to = &vector->parts[k / PARTS][k % PARTS];
            if (k % PARTS < PAIR_WORDS / 2)
                to->two_words[i] = UNALIGNED(ulong, from);
            else
                to->word[i] = UNALIGNED(uint, from);
        }
    }
}

/* Sorts the parts of each lane's pair into a vector for each word. */
CLF_INLINE void sort_words(const lane_parts *parts, uint_lanes *words)
{
    CLF_UNROLLED_FOR (k, PAIR_WORDS / 2) {
        const uint_lanes low = parts[k].vectors[0], high = parts[k].vectors[1];
        words[2 * k] = (uint_lanes)(low.even, high.even);
        words[2 * k + 1] = (uint_lanes)(low.odd, high.odd);
    }
    if (PAIR_WORDS % 2)
        words[PAIR_WORDS - 1] = parts[PARTS - 1].vectors[0];
}

/* Returns sample number `n` of each lane's pair of pixels. */
CLF_INLINE clf_lanes sample_of_pair(clf_image in, const uint_lanes *words, int n)
{
    const uint_lanes word = words[n * SAMPLE_BYTES / 4] >> (n * SAMPLE_BYTES % 4 * 8);
    const clf_int_lanes whole = CLF_WIDE(as_int)(word);
    const CLF_WIDE(ushort) halves = CLF_CONVERT(ushort, word);
    switch (in.type) {
    case CLF_U8: return CLF_CONVERT(float, whole &UCHAR_MAX);
    case CLF_U16: return CLF_CONVERT(float, whole &USHRT_MAX);
    case CLF_I16: return CLF_CONVERT(float, whole << 16 >> 16);
    case CLF_U32: return CLF_CONVERT(float, word);
    case CLF_I32: return CLF_CONVERT(float, whole);
    case CLF_F16: return CLF_WIDE(vload_half)(0, (const half *)&halves);
    default: return CLF_WIDE(as_float)(word);
    }
}

/* Blends each channel of the pairs from the rows `row` and `row` + 1. */
CLF_INLINE void blend_slice(clf_image in, const waiting_vector *vector, int row, clf_lanes *results)
{
    const clf_lanes *shares = vector->shares;
    uint_lanes top[PAIR_WORDS], bottom[PAIR_WORDS];
    sort_words(vector->parts[row], top);
    sort_words(vector->parts[row + 1], bottom);
    CLF_UNROLLED_FOR (k, CHANNELS) {
        const clf_lanes a = sample_of_pair(in, top, k), b = sample_of_pair(in, top, CHANNELS + k);
        const clf_lanes c = sample_of_pair(in, bottom, k);
        const clf_lanes d = sample_of_pair(in, bottom, CHANNELS + k);
        const clf_lanes upper = BLEND(in, a, b, shares[0]), lower = BLEND(in, c, d, shares[0]);
        results[k] = BLEND(in, upper, lower, shares[1]);
    }
}

/* Stores a vector of pixels at `at`, given a vector for each channel. */
CLF_INLINE void store_pixels(clf_image out, int3 at, const clf_lanes *channels)
{
    CLF_UNROLLED_FOR (k, CHANNELS) {
        const clf_int_lanes sample = LANE_NUMBERS + k * CLF_LANES;
        clf_lanes mixed = permute(channels[0], sample / CHANNELS);
        CLF_UNROLL
        for (int c = 1; c < CHANNELS; c++)
            mixed = sample % CHANNELS == c ? permute(channels[c], sample / CHANNELS) : mixed;
        clf_store_lanes_at(out, (int3)(at.x * CHANNELS + k * CLF_LANES, at.yz), CLF_LANES, mixed);
    }
}

CLF_INLINE void finish_queue(clf_image in, clf_image out, waiting_vector *queue, int count)
{
    CLF_NO_UNROLL
    for (int i = 0; i < count; i++)
        copy_pairs(in, &queue[i]);
    CLF_NO_UNROLL
    for (int i = 0; i < count; i++) {
        clf_lanes results[CHANNELS], next[CHANNELS];
        blend_slice(in, &queue[i], 0, results);
        if (AXES == 3) {
            blend_slice(in, &queue[i], ROWS - 2, next);
            CLF_UNROLLED_FOR (c, CHANNELS)
                results[c] = BLEND(in, results[c], next[c], queue[i].shares[AXES - 1]);
        }
        store_pixels(out, queue[i].at, results);
    }
}

/* This says how far each lane's position lies from the first lane's. */
typedef struct {
    uint_lanes fraction[3];
    clf_int_lanes offset; /* The whole samples of all axes come to this many bytes. */
    int pitch[3];         /* A step along each axis of the input is this many bytes. */
    bool fits;            /* All offsets fit an int. */
} lane_steps;

CLF_INLINE void find_lane_steps(clf_image in, long3 right, lane_steps *steps)
{
    const long pitches[] = {PIXEL_BYTES, in.row_pitch * SAMPLE_BYTES,
                            in.slice_pitch * SAMPLE_BYTES};
    float reach = 0;
    steps->offset = 0;
    CLF_UNROLLED_FOR (axis, AXES) {
        const CLF_WIDE(long) moved = CLF_CONVERT(long, LANE_NUMBERS) * right[axis];
        steps->fraction[axis] = CLF_CONVERT(uint, moved);
        steps->pitch[axis] = (int)pitches[axis];
        steps->offset += CLF_CONVERT(int, (moved >> 32) * pitches[axis]);
        reach += ((float)abs(WHOLE(right[axis])) + 1) * CLF_LANES * (float)pitches[axis];
    }
    steps->fits = reach < (float)(INT_MAX / 2);
}

/* Finds each lane's offset and shares, given the first lane's position. */
CLF_INLINE void place_lanes(const lane_steps *steps, const long *position, waiting_vector *vector)
{
    clf_int_lanes offsets = steps->offset;
    CLF_UNROLLED_FOR (axis, AXES) {
        const uint_lanes fraction = steps->fraction[axis] + FRACTION(position[axis]);
        const clf_int_lanes carries = fraction < steps->fraction[axis];
        offsets += carries & steps->pitch[axis];
        vector->shares[axis] = CLF_WIDE(as_float)(ONE_AND(fraction)) - 1.0f;
    }
    vector->offsets.all = offsets;
}

/* Returns the index of the first sample round a position that lies inside the view. */
CLF_INLINE long index_of(clf_image in, long x, long y, long z)
{
    return clf_index(in, (WHOLE(x) - in.origin.x) * CHANNELS, WHOLE(y) - in.origin.y,
                     WHOLE(z) - in.origin.z);
}

enum { ALL_INSIDE, ALL_VALUE, MIXED };

/* Finds where the samples lie for `width` by `height` pixels whose first is at `position`. */
CLF_INLINE int classify(clf_image in, NUMBERS, int mode, long3 position, int width, int height)
{
    bool is_inside = true, is_value = false;
    CLF_UNROLLED_FOR (axis, AXES) {
        const long across = (width - 1) * numbers->coarse[axis][0];
        const long down = (height - 1) * numbers->coarse[axis][1];
        const int low = WHOLE(position[axis] + min(across, 0L) + min(down, 0L));
        const int high = WHOLE(position[axis] + max(across, 0L) + max(down, 0L));
        is_inside &= low >= in.origin[axis] &&
                     high + (axis == 0 ? PAIR_REACH : 1) < in.origin[axis] + in.extent[axis];
        is_value |= is_beyond(numbers, mode, axis, low, high);
    }
    return is_inside ? ALL_INSIDE : is_value ? ALL_VALUE : MIXED;
}

CLF_INLINE void warp_vectors(clf_image in, clf_image out, NUMBERS, int mode, float value)
{
    const int3 start = block_start(out);
    const int2 size = block_end(out) - start.xy;
    lane_steps steps;
    find_lane_steps(in, step_along(numbers, 0), &steps);
    if (size.x < CLF_LANES || !steps.fits) {
        warp_linear(in, out, numbers, mode, value);
        return;
    }
    const long3 first = position_of(numbers, out.origin + start, WARP_GRID);
    const long3 right = step_along(numbers, 0), down = step_along(numbers, 1);
    const int whole_block = classify(in, numbers, mode, first, size.x, size.y);
    /* The CPU cannot foresee what the next block will read and write, so it is told. */
    const long ahead =
        index_of(in, WIDTH * right.x, WIDTH * right.y, WIDTH * right.z) - index_of(in, 0, 0, 0);
    waiting_vector queue[QUEUE];
    int waiting = 0;
    for (int y = 0; y < size.y; y++) {
        CLF_NO_UNROLL
        for (int next = 0; next < size.x; next += CLF_LANES) {
            /* The last vector overlaps the one before it. */
            const int x = min(next, size.x - CLF_LANES);
            const int3 at = (int3)(start.x + x, start.y + y, start.z);
            const long position[] = {first.x + x * right.x + y * down.x,
                                     first.y + x * right.y + y * down.y,
                                     AXES == 2 ? first.z : first.z + x * right.z + y * down.z};
            const long3 joined = (long3)(position[0], position[1], position[2]);
            const int kind = whole_block != MIXED
                                 ? whole_block
                                 : classify(in, numbers, mode, joined, CLF_LANES, 1);
            CLF_UNROLL
            for (int bytes = 0; bytes < CLF_LANES * PIXEL_BYTES; bytes += CACHE_LINE)
                clf_prefetch(out, clf_index(out, (at.x + WIDTH) * CHANNELS + bytes / SAMPLE_BYTES,
                                            at.y, at.z));
            if (kind == ALL_INSIDE) {
                const long index = index_of(in, position[0], position[1], position[2]);
                clf_prefetch(in, index + ahead);
                queue[waiting].base = in.data + index * SAMPLE_BYTES;
                queue[waiting].at = at;
                place_lanes(&steps, position, &queue[waiting++]);
            } else if (kind == ALL_VALUE) {
                CLF_UNROLLED_FOR (k, CHANNELS)
                    clf_store_lanes_at(out, (int3)(at.x * CHANNELS + k * CLF_LANES, at.yz),
                                       CLF_LANES, (clf_lanes)value);
            } else {
                CLF_NO_UNROLL
                for (int i = 0; i < CLF_LANES; i++)
                    blend_pixel(in, out, numbers, mode, value, at + (int3)(i, 0, 0),
                                joined + (long)i * right);
            }
            if (waiting == QUEUE || (y == size.y - 1 && x == size.x - CLF_LANES)) {
                finish_queue(in, out, queue, waiting);
                waiting = 0;
            }
        }
    }
}

#else

/* Without Clang's extensions a lane cannot be reached by an index, so the general kernel serves. */
#define warp_vectors warp_linear

#endif
