/* The kernels of `interpolate` for any matrix, which evaluate a B-spline of the degree ORDER.
 *
 * In interpolate_pixels a work-group takes a block of the output, as in warp.cl, and the cache
 * keeps the samples under it. Most pixels have all their taps inside the image, side by side, and
 * go a short way. interpolate_rows is for a matrix that leaves x alone: one set of weights then
 * serves a whole row, which is read in vectors.
 */
#include "spline_positions.cl"

#include <lanes.cl>

#define TAPS(axis) (IS_ALONG(axis) ? ORDER + 1 : 1)

/* A pixel's channels are summed side by side if they are few, and otherwise one at a time. */
#define BATCH (CHANNELS <= SPLINE_CHANNELS ? CHANNELS : 1)

/* Each tap's weight is a polynomial in the position's share of the way between two knots. These are
 * its coefficients times the factorial of ORDER, from the highest power down. */
// clang-format off
#if ORDER <= 1
#define FACTORIAL   1.0f
#define POLYNOMIALS {{-1, 1}, {1, 0}}
#elif ORDER == 2
#define FACTORIAL   2.0f
#define POLYNOMIALS {{1, -2, 1}, {-2, 2, 0}, {1, 1, 0}}
#elif ORDER == 3
#define FACTORIAL   6.0f
#define POLYNOMIALS {{-1, 3, -3, 1}, {3, -6, 3, 0}, {-3, 0, 3, 0}, {1, 4, 1, 0}}
#elif ORDER == 4
#define FACTORIAL   24.0f
#define POLYNOMIALS {{1, -4, 6, -4, 1}, {-4, 12, -12, 4, 0}, {6, -6, -6, 6, 0},                    \
                     {-4, -12, 12, 4, 0}, {1, 11, 11, 1, 0}}
#else
#define FACTORIAL   120.0f
#define POLYNOMIALS {{-1, 5, -10, 10, -5, 1}, {5, -20, 30, -20, 5, 0}, {-10, 20, 0, -20, 10, 0},   \
                     {10, 20, -60, 20, 10, 0}, {-5, -50, 0, 50, 5, 0}, {1, 26, 66, 26, 1, 0}}
#endif
// clang-format on

/* The rows have room for whole vectors of four. */
constant float polynomials[MAX_SPLINE_ORDER + 1][8] = POLYNOMIALS;

/* The knots of a spline of even order lie halfway between the samples. */
CLF_INLINE long from_knots(int axis, long position)
{
    return position + (IS_ALONG(axis) && ORDER % 2 == 0 ? FIXED_HALF : 0);
}

/* Returns the index in the whole input of a position's first tap, before the border acts on it. */
CLF_INLINE int first_tap(int axis, long position)
{
    return WHOLE(from_knots(axis, position)) - (TAPS(axis) - 1) / 2;
}

CLF_INLINE float weight_of(int axis, long position, int tap)
{
    if (TAPS(axis) == 1)
        return 1.0f;
    const float share = share_of(from_knots(axis, position));
    float weight = polynomials[0][tap];
    CLF_UNROLL
    for (int power = 1; power <= ORDER; power++)
        weight = fma(weight, share, polynomials[power][tap]);
    return weight * (1.0f / FACTORIAL);
}

/* Returns a tap's place in the input's view, which is negative where a constant border holds. */
CLF_INLINE int place_of(NUMBERS, int mode, int axis, long position, int tap, int origin)
{
    const int index = first_tap(axis, position) + tap;
    return (IS_ALONG(axis) ? clf_border_index(TAP_BORDER(mode), index, numbers->extent[axis])
                           : index) -
           origin;
}

/* Returns whether all taps along an axis lie inside the image, with `spare` samples to each side.
 */
CLF_INLINE bool has_room(NUMBERS, int axis, long position, int spare)
{
    const int starts = max(numbers->extent[axis] - ORDER - 2 * spare, 0);
    return !IS_ALONG(axis) || (uint)(first_tap(axis, position) - spare) < (uint)starts;
}

CLF_INLINE bool is_central(NUMBERS, long3 position, int spare)
{
    return has_room(numbers, 0, position.x, spare) && has_room(numbers, 1, position.y, spare) &&
           has_room(numbers, 2, position.z, spare);
}

/* Makes a position final, for the pixel `at` of the whole output. Returns false if the result is
 * the border's value. Away from the edges, only ties and the spread of NaN could be in doubt, and
 * neither matters to the smooth splines. */
CLF_INLINE bool settle(SPLINE_NUMBERS, int mode, int3 at, bool is_far_inside, long3 *position)
{
    if (ORDER <= 1 || !is_far_inside)
        *position = without_doubt(numbers, mode, at, *position);
    return is_far_inside || apply_border(&numbers->fixed, mode, position);
}

#if BY_PIXELS

#define VECTORS(floats) (((floats) + CLF_LANES - 1) / CLF_LANES)

/* A row of taps has this many samples. Its last vector may overlap the one before it. */
#define ROW_SAMPLES         (TAPS(0) * BATCH)
#define VECTOR_START(index) min((int)(index)*CLF_LANES, ROW_SAMPLES - CLF_LANES)

CLF_INLINE float lane_of(clf_lanes vector, int lane)
{
#if CLF_LANES == 1
    return vector;
#else
    return lane == 0 ? vector.s0 : lane == 1 ? vector.s1 : lane == 2 ? vector.s2 : vector.s3;
#endif
}

/* Works as weight_of does, for a tap that is a constant. The compiler then finds the vector of
 * weights just once for all its taps. */
CLF_INLINE float known_weight(int axis, long position, int tap)
{
    if (TAPS(axis) == 1)
        return 1.0f;
    const clf_lanes share = share_of(from_knots(axis, position));
    const int first = tap - tap % CLF_LANES;
    clf_lanes weights = CLF_VLOAD(float, constant, &polynomials[0][first]);
    CLF_UNROLL
    for (int power = 1; power <= ORDER; power++)
        weights = fma(weights, share, CLF_VLOAD(float, constant, &polynomials[power][first]));
    return lane_of(weights * (1.0f / FACTORIAL), tap - first);
}

/* Computes a pixel whose taps all lie inside the image. The rows are summed first, because their
 * samples lie side by side and share a weight, so that a CPU can take four at a time. */
CLF_INLINE void sum_central(clf_image in, clf_image out, int3 at, long3 position)
{
    const int left = first_tap(0, position.x) - in.origin.x;
    const int top = first_tap(1, position.y) - in.origin.y;
    const int front = first_tap(2, position.z) - in.origin.z;
    CLF_NO_UNROLL
    for (int channel = 0; channel < CHANNELS; channel += BATCH) {
        const long corner = clf_index(in, left * CHANNELS + channel, top, front);
        clf_lanes columns[VECTORS(ROW_SAMPLES)];
        CLF_UNROLLED_FOR (k, VECTORS(ROW_SAMPLES))
            columns[k] = 0.0f;
        for (int z = 0; z < TAPS(2); z++) {
            const float z_weight = weight_of(2, position.z, z);
            CLF_UNROLLED_FOR (y, TAPS(1)) {
                const clf_lanes weight = z_weight * known_weight(1, position.y, y);
                const long row = corner + clf_index(in, 0, y, z);
                CLF_UNROLLED_FOR (k, VECTORS(ROW_SAMPLES)) {
                    const long index = row + VECTOR_START(k) * (CHANNELS / BATCH);
                    columns[k] = fma(weight, clf_load_vector(in, index), columns[k]);
                }
            }
        }
        CLF_UNROLLED_FOR (c, BATCH) {
            float sum = 0.0f;
            CLF_UNROLLED_FOR (x, TAPS(0)) {
                const int sample = x * BATCH + c, k = sample / CLF_LANES;
                const float column = lane_of(columns[k], sample - VECTOR_START(k));
                sum = fma(known_weight(0, position.x, x), column, sum);
            }
            clf_store_at(out, (int3)(at.x * CHANNELS + channel + (int)c, at.yz), sum);
        }
    }
}

/* Computes a pixel whose taps may lie anywhere. */
CLF_INLINE void sum_anywhere(clf_image in, clf_image out, NUMBERS, int mode, float value, int3 at,
                             long3 position)
{
    int places[TAPS(0)];
    float weights[TAPS(0)];
    CLF_UNROLLED_FOR (x, TAPS(0)) {
        places[x] = place_of(numbers, mode, 0, position.x, x, in.origin.x);
        weights[x] = weight_of(0, position.x, x);
    }
    CLF_NO_UNROLL
    for (int channel = 0; channel < CHANNELS; channel++) {
        float sum = 0.0f;
        CLF_NO_UNROLL
        for (int row = 0; row < TAPS(1) * TAPS(2); row++) {
            const int down = row % TAPS(1), deep = row / TAPS(1);
            const int y = place_of(numbers, mode, 1, position.y, down, in.origin.y);
            const int z = place_of(numbers, mode, 2, position.z, deep, in.origin.z);
            float part = 0.0f;
            CLF_UNROLLED_FOR (x, TAPS(0))
                part = fma(weights[x], sample_or_value(in, places[x], y, z, channel, value), part);
            sum = fma(weight_of(1, position.y, down) * weight_of(2, position.z, deep), part, sum);
        }
        clf_store_at(out, (int3)(at.x * CHANNELS + channel, at.yz), sum);
    }
}

/* Copies the bits of the nearest pixel, or those of the border's value. */
CLF_INLINE void copy_nearest(clf_image in, clf_image out, NUMBERS, int mode, int value, int3 at,
                             long3 position, bool is_far_inside)
{
    int x = first_tap(0, position.x) - in.origin.x, y = first_tap(1, position.y) - in.origin.y;
    int z = first_tap(2, position.z) - in.origin.z;
    if (!is_far_inside) {
        x = place_of(numbers, mode, 0, position.x, 0, in.origin.x);
        y = place_of(numbers, mode, 1, position.y, 0, in.origin.y);
        z = place_of(numbers, mode, 2, position.z, 0, in.origin.z);
    }
    const long from = (x | y | z) < 0 ? OUTSIDE : clf_index(in, x * CHANNELS, y, z);
    for (int c = 0; c < CHANNELS; c++)
        store_bits(out, (int3)(at.x * CHANNELS + c, at.yz), pick(in, from + c, value));
}

CLF_INLINE void store_value(clf_image out, int3 at, int bits)
{
    if (ORDER == 0)
        store_bits(out, at, bits);
    else
        clf_store_at(out, at, as_float(bits));
}

/* Computes the pixel `at` of the output's box. `value` has the bits of a sample of the output. */
CLF_INLINE void interpolate_pixel(clf_image in, clf_image out, SPLINE_NUMBERS, int mode, int value,
                                  int3 at, long3 position, bool is_far_inside)
{
    is_far_inside = is_far_inside || is_central(&numbers->fixed, position, 1);
    if (!settle(numbers, mode, out.origin + at, is_far_inside, &position))
        for (int c = 0; c < CHANNELS; c++)
            store_value(out, (int3)(at.x * CHANNELS + c, at.yz), value);
    else if (ORDER == 0)
        copy_nearest(in, out, &numbers->fixed, mode, value, at, position, is_far_inside);
    else if (is_far_inside || is_central(&numbers->fixed, position, 0))
        sum_central(in, out, at, position);
    else
        sum_anywhere(in, out, &numbers->fixed, mode, as_float(value), at, position);
}

/* Returns whether all positions from `low` to `high` along an axis surely give the border's value.
 */
CLF_INLINE bool is_far_outside(NUMBERS, int mode, int axis, long low, long high)
{
    return (mode == CLF_CONSTANT || mode == BORDER_CUTOFF) && IS_ALONG(axis) &&
           (WHOLE(high) < -ORDER - 2 || WHOLE(low) > numbers->extent[axis] + ORDER + 1);
}

CLF_INLINE long index_at(clf_image in, long3 position)
{
    return clf_index(in, 0, WHOLE(position.y), WHOLE(position.z)) + (position.x >> 32) * CHANNELS;
}

/* A CPU cannot foresee what the next block will read and write, so it is told. */
CLF_INLINE void prefetch_ahead(clf_image in, clf_image out, int3 at, long3 position, long ahead)
{
    if (at.x % 4 == 0) {
        clf_prefetch(in, index_at(in, position) + ahead);
        clf_prefetch(out, clf_index(out, (at.x + WIDTH) * CHANNELS, at.y, at.z));
    }
}

CLF_INLINE void interpolate_pixels(clf_image in, clf_image out, SPLINE_NUMBERS, int mode, int value)
{
    CLF_READ_ONLY warp_numbers *fixed = &numbers->fixed;
    const int3 start = block_start(out);
    const int2 end = block_end(out), own = (int2)((int)get_local_id(0), (int)get_local_id(1));
    const long3 right = step_along(fixed, 0), down = step_along(fixed, 1);
    const long3 first = position_of(fixed, out.origin + start, WARP_GRID);
    const long3 across = (long)(end.x - start.x - 1) * right;
    const long3 along = (long)(end.y - start.y - 1) * down;
    const long3 low = first + min(across, (long3)0) + min(along, (long3)0);
    const long3 high = first + max(across, (long3)0) + max(along, (long3)0);
    if (is_far_outside(fixed, mode, 0, low.x, high.x) ||
        is_far_outside(fixed, mode, 1, low.y, high.y) ||
        is_far_outside(fixed, mode, 2, low.z, high.z)) {
        for (int y = start.y + own.y; y < end.y; y += GROUP_HEIGHT)
            for (int s = start.x * CHANNELS + own.x; s < end.x * CHANNELS; s += GROUP_WIDTH)
                store_value(out, (int3)(s, y, start.z), value);
        return;
    }
    const bool is_far_inside = is_central(fixed, low, 1) && is_central(fixed, high, 1);
    const long ahead = index_at(in, (long)WIDTH * right) -
                       clf_index(in, in.origin.x * CHANNELS, in.origin.y, in.origin.z);
    CLF_NO_UNROLL
    for (int y = own.y; y < end.y - start.y; y += GROUP_HEIGHT) {
        const long3 row = first + (long)y * down;
        CLF_NO_UNROLL
        for (int x = own.x; x < end.x - start.x; x += GROUP_WIDTH) {
            /* A CPU is quicker with three scalars than with a vector that it must take apart. */
            const long3 position =
                (long3)(row.x + x * right.x, row.y + x * right.y, row.z + x * right.z);
            prefetch_ahead(in, out, (int3)(start.x + x, start.y + y, start.z), position, ahead);
            interpolate_pixel(in, out, numbers, mode, value,
                              (int3)(start.x + x, start.y + y, start.z), position, is_far_inside);
        }
    }
}

#else

/* A work-group takes WIDTH samples of one row. */
CLF_INLINE void interpolate_rows(clf_image in, clf_image out, SPLINE_NUMBERS, int mode, int value)
{
    const int3 at = (int3)(0, clf_group_id(1), clf_group_id(2));
    long3 position = position_of(&numbers->fixed, out.origin + at, 1);
    const bool is_value = !settle(numbers, mode, out.origin + at, false, &position);
    int ys[TAPS(1)], zs[TAPS(2)];
    float y_weights[TAPS(1)], z_weights[TAPS(2)];
    CLF_UNROLLED_FOR (y, TAPS(1)) {
        ys[y] = is_value ? -1 : place_of(&numbers->fixed, mode, 1, position.y, y, in.origin.y);
        y_weights[y] = weight_of(1, position.y, y);
    }
    CLF_UNROLLED_FOR (z, TAPS(2)) {
        zs[z] = is_value ? -1 : place_of(&numbers->fixed, mode, 2, position.z, z, in.origin.z);
        z_weights[z] = weight_of(2, position.z, z);
    }
    const clf_lanes border = as_float(value);
    const int first = clf_group_id(0) * WIDTH, end = min(first + WIDTH, clf_row_samples(out));
    const int skipped = (out.origin.x - in.origin.x) * CHANNELS;
    CLF_NO_UNROLL
    for (int s = first + get_local_id(0) * CLF_LANES; s < end; s += GROUP_WIDTH * CLF_LANES) {
        clf_lanes sum = 0.0f;
        CLF_UNROLLED_FOR (z, TAPS(2)) {
            clf_lanes part = 0.0f;
            CLF_UNROLLED_FOR (y, TAPS(1)) {
                const long index = clf_index(in, skipped + s, ys[y], zs[z]);
                part = fma((clf_lanes)y_weights[y],
                           (ys[y] | zs[z]) < 0 ? border : clf_load_lanes(in, index, end - s), part);
            }
            sum = fma((clf_lanes)z_weights[z], part, sum);
        }
        clf_store_lanes_at(out, (int3)(s, at.yz), end - s, is_value ? border : sum);
    }
}

#endif
