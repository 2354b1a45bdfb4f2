/* Finds where `interpolate` evaluates its spline, so that it agrees with SciPy at ties and edges.
 *
 * Positions are the fixed-point numbers of warp.cl. A result can jump only at a whole or a half
 * sample, and there the last bit of SciPy's doubles decides. So the few positions that lie in doubt
 * are computed again, as doubles. ALONG has a bit for each axis of the spline.
 */
#include "doubles.cl"
#include "warp.cl"

#define SPLINE_NUMBERS CLF_READ_ONLY spline_numbers *numbers

#define IS_ALONG(axis) (ALONG >> (axis)&1)

#define FIXED(whole) ((long)(whole) << 32)
#define FIXED_HALF   (1L << 31)

CLF_INLINE int period_of(int mode, int length)
{
    return mode == BORDER_OVERLAP ? length - 1 : clf_border_period(mode, length);
}

/* Returns a position in doubles as a fixed-point one that falls on the same side of every whole and
 * half sample, after the roundings that SciPy makes on the way to its taps. */
CLF_INLINE long decided_position(long2 position, int mode, int length)
{
    const bool wraps = mode == CLF_WRAP || mode == BORDER_OVERLAP;
    const int period = period_of(mode, length);
    if (wraps && position.x < 0 && double_to_fixed(position) > -FIXED(period))
        position = double_sum(position, (long2)(period, 0));
    const long fixed = double_to_fixed(position);
    /* The last double before 1/2 is rounded to 1 when 1/2 is added to it. */
    const long2 size = normalised((long2)((long)abs(position.x), position.y));
    const long2 almost_half = normalised((long2)((1L << DOUBLE_BITS) - 1, -DOUBLE_BITS - 1));
    const bool rounds_up = ORDER % 2 == 0 && size.x == almost_half.x && size.y == almost_half.y;
    return !rounds_up ? fixed : fixed < 0 ? -FIXED_HALF : FIXED_HALF;
}

CLF_INLINE long2 matrix_entry(SPLINE_NUMBERS, int axis, int column)
{
    return (long2)(numbers->digits[axis][column], numbers->exponent[axis][column]);
}

/* Computes the position of the whole output's pixel `at` as position_along in spline.c does. */
CLF_INLINE long exact_position(SPLINE_NUMBERS, int mode, int axis, int3 at)
{
    long2 sum = matrix_entry(numbers, axis, 3);
    CLF_NO_UNROLL
    for (int k = 2; k >= 0; k--) {
        const int index = k == 2 ? at.z : k == 1 ? at.y : at.x;
        sum = double_sum(sum, double_product(matrix_entry(numbers, axis, k), index));
    }
    return decided_position(sum, mode, numbers->fixed.extent[axis]);
}

CLF_INLINE bool is_in_doubt(SPLINE_NUMBERS, int axis, long position)
{
    const uint doubt = numbers->doubt[axis];
    return IS_ALONG(axis) && (FRACTION(position) + doubt) % (uint)FIXED_HALF < 2 * doubt;
}

CLF_INLINE long3 without_doubt(SPLINE_NUMBERS, int mode, int3 at, long3 position)
{
    if (!is_in_doubt(numbers, 0, position.x) && !is_in_doubt(numbers, 1, position.y) &&
        !is_in_doubt(numbers, 2, position.z))
        return position;
    CLF_NO_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if (!IS_ALONG(axis))
            continue;
        const long exact = exact_position(numbers, mode, axis, at);
        position = (long3)(axis == 0 ? exact : position.x, axis == 1 ? exact : position.y,
                           axis == 2 ? exact : position.z);
    }
    return position;
}

CLF_INLINE bool is_outside(NUMBERS, int axis, long position)
{
    return IS_ALONG(axis) && (ulong)position > (ulong)FIXED(numbers->extent[axis] - 1);
}

/* Returns whether a position along an axis makes the result the border's value. */
CLF_INLINE bool is_cut_off(NUMBERS, int mode, int axis, long position)
{
    const int whole = WHOLE(position);
    if (mode == CLF_CONSTANT)
        return IS_ALONG(axis) && (whole < -ORDER - 1 || whole > numbers->extent[axis] + ORDER);
    return mode == BORDER_CUTOFF && is_outside(numbers, axis, position);
}

/* Folds a position along an axis as `fold` in spline.c does. */
CLF_INLINE long folded(NUMBERS, int mode, int axis, long position)
{
    const int length = numbers->extent[axis];
    if (!is_outside(numbers, axis, position) || mode == CLF_NEAREST || mode == CLF_CONSTANT)
        return position;
    if (length == 1)
        return 0;
    const int period = period_of(mode, length);
    const long rest = FIXED(clf_modulo(WHOLE(position), period)) + FRACTION(position);
    const long back = FIXED(period) - rest;
    if (mode == CLF_MIRROR)
        return position < 0 ? min(rest, back) : rest < FIXED(length) ? rest : back;
    if (mode == CLF_REFLECT)
        return rest < FIXED(length) ? rest : back - FIXED(1);
    return position < 0 && rest == 0 ? back : rest;
}

/* Applies the border to a position. Returns false if the result is the border's value. */
CLF_INLINE bool apply_border(NUMBERS, int mode, long3 *position)
{
    const long3 at = *position;
    if (is_cut_off(numbers, mode, 0, at.x) || is_cut_off(numbers, mode, 1, at.y) ||
        is_cut_off(numbers, mode, 2, at.z))
        return false;
    *position = (long3)(folded(numbers, mode, 0, at.x), folded(numbers, mode, 1, at.y),
                        folded(numbers, mode, 2, at.z));
    return true;
}
