/* The positions and the arithmetic of a warp, and two kernels that serve any device and matrix.
 *
 * A work-group takes a block of WIDTH by HEIGHT pixels in one slice. The blocks lie on a grid over
 * the whole output, and positions are integers, so no result depends on the tile. AXES is 2 if each
 * slice comes from the same slice of the input. shared.h describes the fixed-point numbers.
 */
#include "quick_fma.cl"
#include "sample_bits.cl"
#include "shared.h"

#define GROUP_WIDTH  ((int)CLF_GROUP_SIZE(0))
#define GROUP_HEIGHT ((int)CLF_GROUP_SIZE(1))

#define NUMBERS CLF_READ_ONLY warp_numbers *numbers

/* These give the two halves of a fixed-point position. */
#define WHOLE(position)    ((int)((position) >> 32))
#define FRACTION(position) ((uint)(position))

/* This is a float from 1 to 2 that has the first 23 bits of a fraction after its point. */
#define ONE_AND(fraction) ((fraction) >> 9 | 0x3f800000u)

/* Returns the value at the share `t` of the way from a to b, for floats or vectors of them. All
 * kernels use this, with its explicit fma, so they agree bit for bit. The form for floats keeps an
 * infinity, and ignores b if it has no weight. */
#define BLEND(image, a, b, t)                                                                      \
    (clf_type_is_float((image).type) ? (t) == 0.0f ? (a) : fma(t, b, (1.0f - (t)) * (a))           \
                                     : fma(t, (b) - (a), a))

CLF_INLINE float share_of(long position)
{
    return as_float(ONE_AND(FRACTION(position))) - 1.0f;
}

/* Returns how far the position moves for one step along the output's `axis`. */
CLF_INLINE long3 step_along(NUMBERS, int axis)
{
    return (long3)(numbers->coarse[0][axis], numbers->coarse[1][axis], numbers->coarse[2][axis]);
}

CLF_INLINE long3 fine_part(NUMBERS, int axis, uint steps)
{
    return (long3)(mul_hi(steps, (uint)numbers->fine[0][axis]),
                   mul_hi(steps, (uint)numbers->fine[1][axis]),
                   mul_hi(steps, (uint)numbers->fine[2][axis]));
}

/* Returns the position in the whole input for the pixel `at` of the whole output. The fine bits
 * count only up to the last multiple of `grid`. */
CLF_INLINE long3 position_of(NUMBERS, int3 at, int grid)
{
    return step_along(numbers, 3) + (long)at.x * step_along(numbers, 0) +
           (long)at.y * step_along(numbers, 1) + (long)at.z * step_along(numbers, 2) +
           fine_part(numbers, 0, at.x & -grid) + fine_part(numbers, 1, at.y & -grid) +
           fine_part(numbers, 2, at.z);
}

/* These give the first pixel of the work-group's block, and the one past its last, within the
 * output's box. */
CLF_INLINE int2 block_corner(clf_image out)
{
    return (int2)(clf_group_id(0) * WIDTH - (out.origin.x & (WIDTH - 1)),
                  clf_group_id(1) * HEIGHT - (out.origin.y & (HEIGHT - 1)));
}

CLF_INLINE int3 block_start(clf_image out)
{
    return (int3)(max(block_corner(out), (int2)0), clf_group_id(2));
}

CLF_INLINE int2 block_end(clf_image out)
{
    return min(block_corner(out) + (int2)(WIDTH, HEIGHT), out.extent.xy);
}

/* ---- Linear --------------------------------------------------------------------------------- */

/* Returns whether all positions from `low` to `high` along an axis see only a constant border. */
CLF_INLINE bool is_beyond(NUMBERS, int mode, int axis, int low, int high)
{
    return mode == CLF_CONSTANT && (high < -1 || low >= numbers->extent[axis]);
}

/* Returns the places in the input's view of the two samples round a position along one axis. A
 * place is negative where a constant border holds. */
CLF_INLINE int2 neighbours(NUMBERS, int mode, int axis, int below, int origin)
{
    return (int2)(clf_border_index(mode, below, numbers->extent[axis]),
                  clf_border_index(mode, below + 1, numbers->extent[axis])) -
           origin;
}

CLF_INLINE float sample_or_value(clf_image in, int x, int y, int z, int channel, float value)
{
    return (x | y | z) < 0 ? value : clf_load(in, clf_index(in, x * CHANNELS + channel, y, z));
}

CLF_INLINE float blend_in_slice(clf_image in, int2 x, int2 y, int z, int channel, float2 share,
                                float value)
{
    const float a = sample_or_value(in, x.s0, y.s0, z, channel, value);
    const float b = sample_or_value(in, x.s1, y.s0, z, channel, value);
    const float c = sample_or_value(in, x.s0, y.s1, z, channel, value);
    const float d = sample_or_value(in, x.s1, y.s1, z, channel, value);
    const float upper = BLEND(in, a, b, share.x), lower = BLEND(in, c, d, share.x);
    return BLEND(in, upper, lower, share.y);
}

/* Blends each channel of the samples at the places `x`, `y` and `z`, into the pixel `at` of the
 * output's box. */
CLF_INLINE void blend_places(clf_image in, clf_image out, float value, int3 at, long3 position,
                             int2 x, int2 y, int2 z)
{
    const float3 share = (float3)(share_of(position.x), share_of(position.y), share_of(position.z));
    for (int c = 0; c < CHANNELS; c++) {
        float result = blend_in_slice(in, x, y, z.s0, c, share.xy, value);
        if (AXES == 3) {
            const float next = blend_in_slice(in, x, y, z.s1, c, share.xy, value);
            result = BLEND(in, result, next, share.z);
        }
        clf_store_at(out, (int3)(at.x * CHANNELS + c, at.yz), result);
    }
}

/* Computes the pixel `at` of the output's box, wherever its position lies. */
CLF_INLINE void blend_pixel(clf_image in, clf_image out, NUMBERS, int mode, float value, int3 at,
                            long3 position)
{
    const int3 below = (int3)(WHOLE(position.x), WHOLE(position.y), WHOLE(position.z));
    const int x = below.x - in.origin.x, y = below.y - in.origin.y, z = below.z - in.origin.z;
    if ((uint)x < in.extent.x - 1 && (uint)y < in.extent.y - 1 &&
        (AXES == 2 || (uint)z < in.extent.z - 1)) {
        /* The mask changes nothing, but shows the compiler that no place is negative. */
        const int3 place = (int3)(x, y, z) & (INT_MAX >> 1);
        blend_places(in, out, value, at, position, (int2)(place.x, place.x + 1),
                     (int2)(place.y, place.y + 1), (int2)(place.z, place.z + 1));
    } else if (is_beyond(numbers, mode, 0, below.x, below.x) ||
               is_beyond(numbers, mode, 1, below.y, below.y) ||
               is_beyond(numbers, mode, 2, below.z, below.z)) {
        for (int c = 0; c < CHANNELS; c++)
            clf_store_at(out, (int3)(at.x * CHANNELS + c, at.yz), value);
    } else {
        blend_places(in, out, value, at, position,
                     neighbours(numbers, mode, 0, below.x, in.origin.x),
                     neighbours(numbers, mode, 1, below.y, in.origin.y),
                     AXES == 2 ? z : neighbours(numbers, mode, 2, below.z, in.origin.z));
    }
}

CLF_INLINE void warp_linear(clf_image in, clf_image out, NUMBERS, int mode, float value)
{
    const int3 start = block_start(out) + (int3)((int)get_local_id(0), (int)get_local_id(1), 0);
    const int2 end = block_end(out);
    long3 row = position_of(numbers, out.origin + start, WARP_GRID);
    CLF_NO_UNROLL
    for (int y = start.y; y < end.y; y += GROUP_HEIGHT) {
        long3 position = row;
        CLF_NO_UNROLL
        for (int x = start.x; x < end.x; x += GROUP_WIDTH) {
            blend_pixel(in, out, numbers, mode, value, (int3)(x, y, start.z), position);
            position += (long)GROUP_WIDTH * step_along(numbers, 0);
        }
        row += (long)GROUP_HEIGHT * step_along(numbers, 1);
    }
}

/* ---- Nearest -------------------------------------------------------------------------------- */

/* Returns the index of the nearest sample along an axis, or -1 for a constant border's value. The
 * position has half a sample added.
 *
 * A tie goes to the higher index. SciPy folds a position into the image before it rounds, so in a
 * mirrored copy that is the sample at the lower position. But with `mirror` it does not fold a
 * positive position that lies just past the last sample. */
CLF_INLINE int nearest_index(NUMBERS, int mode, int axis, long position)
{
    const int length = numbers->extent[axis], rounded = WHOLE(position);
    if ((uint)rounded < (uint)length && rounded > 0)
        return rounded;
    const int upper = clf_border_index(mode, rounded, length);
    if (FRACTION(position) > 2 * NEAREST_BIAS || (mode != CLF_MIRROR && mode != CLF_REFLECT))
        return upper;
    const int lower = clf_border_index(mode, rounded - 1, length);
    const bool is_unfolded = mode == CLF_MIRROR && lower == length - 1 && rounded > 0;
    return is_unfolded ? upper : max(lower, upper);
}

CLF_INLINE void warp_nearest(clf_image in, clf_image out, NUMBERS, int mode, int value)
{
    const int3 start = block_start(out) + (int3)((int)get_local_id(0), (int)get_local_id(1), 0);
    const int2 end = block_end(out);
    for (int y = start.y; y < end.y; y += GROUP_HEIGHT) {
        const long3 row =
            position_of(numbers, (int3)(0, out.origin.y + y, out.origin.z + start.z), 1);
        for (int x = start.x; x < end.x; x += GROUP_WIDTH) {
            const int steps = out.origin.x + x;
            const long3 position =
                row + (long)steps * step_along(numbers, 0) + fine_part(numbers, 0, steps);
            const int from_x = nearest_index(numbers, mode, 0, position.x) - in.origin.x;
            const int from_y = nearest_index(numbers, mode, 1, position.y) - in.origin.y;
            const int from_z =
                AXES == 2 ? start.z : nearest_index(numbers, mode, 2, position.z) - in.origin.z;
            const bool is_outside = (from_x | from_y | from_z) < 0;
            const long from =
                is_outside ? OUTSIDE : clf_index(in, from_x * CHANNELS, from_y, from_z);
            for (int c = 0; c < CHANNELS; c++)
                store_bits(out, (int3)(x * CHANNELS + c, y, start.z), pick(in, from + c, value));
        }
    }
}
