/* The median of medium windows on a GPU, found one bit at a time from the highest.
 *
 * A work-group stages one channel of its tile as bit planes. A brick is a box of 32 samples, and a
 * word of a plane holds one bit of each key in a brick. A work-item takes one output, and keeps a
 * bit for each sample of its window that may still be the median. Counting the candidates that have
 * a zero in the next plane tells the median's next bit, and rules out the candidates that differ.
 * The outputs of one brick read the same words, so the reads are broadcasts.
 */
#include "key_source.cl"
#include "shared.h"

#define BRICK ((int3)(BRICK_X, BRICK_Y, BRICK_Z))

/* These extents count bricks. TILE is the work-group's outputs, and SPAN its inputs. COVER is the
 * input that the windows of one brick cover. */
#define SPAN_X (TILE_X + COVER_X - 1)
#define SPAN_Y (TILE_Y + COVER_Y - 1)
#define SPAN_Z (TILE_Z + COVER_Z - 1)
#define PLANE  (SPAN_X * SPAN_Y * SPAN_Z)
#define WORDS  (COVER_X * COVER_Y * COVER_Z)

/* With more words than this, the registers cannot hold a plane's words beside the candidates.
 * Making the words volatile has them read a second time instead. */
#if WORDS > 64
typedef volatile uint plane_word;
#else
typedef uint plane_word;
#endif

/* Returns the position of an element of a box from its index, with x fastest. */
CLF_INLINE int3 position_in(uint index, uint width, uint height)
{
    return (int3)((int)(index % width), (int)(index / width % height),
                  (int)(index / width / height));
}

CLF_INLINE int index_in_plane(int3 brick)
{
    return (brick.z * SPAN_Y + brick.y) * SPAN_X + brick.x;
}

/* Transposes the keys of one brick into one word of each plane. */
CLF_INLINE void stage_brick(source from, int3 corner, int channel, local uint *first_plane)
{
    uint planes[KEY_BITS] = {0};
    int columns[BRICK_X];
    CLF_UNROLLED_FOR (x, BRICK_X)
        columns[x] = source_column(from, (corner.x + x) * from.image.channels + channel);
    CLF_NO_UNROLL
    for (int line = 0; line < BRICK_Y * BRICK_Z; line++) {
        const long row = source_index(from, corner.y + line % BRICK_Y, corner.z + line / BRICK_Y);
        CLF_UNROLLED_FOR (x, BRICK_X) {
            const uint value = load_key(from, row, columns[x]), place = 1u << (line * BRICK_X + x);
            CLF_UNROLL
            for (int bit = 0; bit < KEY_BITS; bit++)
                planes[bit] |= value >> bit & 1 ? place : 0;
        }
    }
    CLF_UNROLL
    for (int bit = 0; bit < KEY_BITS; bit++)
        first_plane[bit * PLANE] = planes[bit];
}

/* Returns the mask of a brick's samples that lie in a window along one axis. The window starts at
 * `begin`. Along that axis the brick has `length` samples, which lie `stride` bits apart. */
CLF_INLINE uint axis_mask(int begin, int side, int length, int stride)
{
    const int end = clamp(begin + side, 0, length);
    const uint slab = (1ul << end * stride) - (1ul << clamp(begin, 0, length) * stride);
    return slab * (uint)(UINT_MAX / ((1ul << length * stride) - 1));
}

/* Counts the set bits of WORDS words. A GPU's popcount is slow, so each three words first go
 * through a carry-save adder, which leaves two. */
CLF_INLINE int count_bits(const uint *words)
{
    int ones = 0, twos = 0;
    CLF_UNROLLED_FOR (i, WORDS) {
        if (i % 3 || i + 2 >= WORDS)
            continue;
        const uint odd = words[i] ^ words[i + 1];
        ones += popcount(odd ^ words[i + 2]);
        twos += popcount((words[i] & words[i + 1]) | (odd & words[i + 2]));
    }
    CLF_UNROLL
    for (int i = WORDS / 3 * 3; i < WORDS; i++)
        ones += popcount(words[i]);
    return ones + 2 * twos;
}

/* Returns the median of the window that starts at the sample `offset` of a brick. `corner` is that
 * brick's word in the first plane. */
CLF_INLINE key select_median(local const plane_word *corner, int3 offset)
{
    uint candidates[WORDS], zeros[WORDS], median = 0;
    CLF_UNROLLED_FOR (i, WORDS) {
        const int3 begin = offset - position_in(i, COVER_X, COVER_Y) * BRICK;
        candidates[i] = axis_mask(begin.x, SIDE_X, BRICK_X, 1) &
                        axis_mask(begin.y, SIDE_Y, BRICK_Y, BRICK_X) &
                        axis_mask(begin.z, SIDE_Z, BRICK_Z, BRICK_X * BRICK_Y);
    }
    int rank = RANK; /* The median's rank among the candidates. */
    CLF_NO_UNROLL
    for (int bit = KEY_BITS - 1; bit >= 0; bit--) {
        local const plane_word *plane = corner + bit * PLANE;
        CLF_UNROLLED_FOR (i, WORDS)
            zeros[i] = candidates[i] & ~plane[index_in_plane(position_in(i, COVER_X, COVER_Y))];
        const int lower = count_bits(zeros);
        const uint flip = rank < lower ? UINT_MAX : 0;
        rank -= lower & ~flip;
        median = 2 * median + 1 + flip;
        CLF_UNROLLED_FOR (i, WORDS)
            candidates[i] &= flip ^ plane[index_in_plane(position_in(i, COVER_X, COVER_Y))];
    }
    return median;
}

CLF_INLINE void median_planes(clf_image in, clf_image out, int mode, int outside,
                              local uint *planes)
{
    const source from = open_source(in, out, mode, outside);
    const int channel = clf_group_id(0) % out.channels;
    const int3 first = (int3)(clf_group_id(0) / out.channels, clf_group_id(1), clf_group_id(2)) *
                       (int3)(TILE_X, TILE_Y, TILE_Z) * BRICK;
    CLF_NO_UNROLL
    for (int i = get_local_id(0); i < PLANE; i += GROUP)
        stage_brick(from, first + position_in(i, SPAN_X, SPAN_Y) * BRICK, channel, planes + i);
    barrier(CLK_LOCAL_MEM_FENCE);

    CLF_NO_UNROLL
    for (uint i = get_local_id(0); i < TILE_X * TILE_Y * TILE_Z * BRICK_SAMPLES; i += GROUP) {
        const int3 brick = position_in(i / BRICK_SAMPLES, TILE_X, TILE_Y);
        const int3 offset = position_in(i % BRICK_SAMPLES, BRICK_X, BRICK_Y);
        const int3 at = first + brick * BRICK + offset;
        if (all(at < out.extent))
            store_key(out, (int3)(at.x * out.channels + channel, at.yz),
                      select_median(planes + index_in_plane(brick), offset));
    }
}
