/* The arithmetic that the kernels of `resize` and `bin` share, and a kernel for windows of any
 * length. shared.h describes the windows. */
#include "shared.h"

#include <divide.cl>
#include <lanes.cl>

#include "quick_fma.cl"

/* A sum starts at this, so that a lone tap of weight 1 keeps even the sign of a zero. */
#define EMPTY_SUM (-0.0f)

/* Adds a tap to a sum. Only floats can be NaN, so only they need to skip unused taps. */
CLF_INLINE clf_lanes add_tap(clf_image in, clf_lanes sum, clf_lanes weight, clf_lanes value)
{
    const clf_lanes added = fma(weight, value, sum);
    if (!clf_type_is_float(in.type))
        return added;
    return CLF_WIDE(as_int)(weight) == as_int(UNUSED_TAP) ? sum : added;
}

/* Stores up to `count` sums at `at`, after the division that `bin` may still need. */
CLF_INLINE void store_sums(clf_image out, int3 at, int count, clf_lanes sums, float divisor)
{
#if DIVIDES && CLF_LANES == 1
    sums = clf_divide(sums, divisor);
#elif DIVIDES
    clf_lane_array each = {sums};
    CLF_VECTORISE(CLF_LANES)
    for (int i = 0; i < CLF_LANES; i++)
        each.lane[i] = clf_divide(each.lane[i], divisor);
    sums = each.all;
#endif
    clf_store_lanes_at(out, at, count, sums);
}

/* A long window is summed in parts of this many taps. */
#define PART_TAPS 32

/* Resamples along one axis. A work-item takes one vector of the output, which along x must have one
 * lane. The rounding errors of adding up the parts are carried along, as in Kahan's sum. */
CLF_INLINE void resize_axis(clf_image in, clf_image out, global const float *table, int axis,
                            int taps, float divisor)
{
    const int3 at =
        (int3)((int)get_global_id(0) * CLF_LANES, (int)get_global_id(1), (int)get_global_id(2));
    const int count = clf_row_samples(out) - at.x;
    if (count <= 0)
        return;
    const int own = axis == 0 ? at.x / out.channels : axis == 1 ? at.y : at.z;
    const int origin = axis == 0 ? in.origin.x : axis == 1 ? in.origin.y : in.origin.z;
    const long pitch = axis == 0 ? in.channels : axis == 1 ? in.row_pitch : in.slice_pitch;
    global const float *window = table + (long)own * WINDOW_FLOATS(taps);
    const long first = clf_index(in, at.x, at.y, at.z) + (as_int(window[0]) - origin - own) * pitch;

    clf_lanes total = EMPTY_SUM, lost = 0.0f;
    for (int start = 0; start < taps; start += PART_TAPS) {
        clf_lanes part = lost;
        for (int tap = start; tap < min(start + PART_TAPS, taps); tap++)
            part = add_tap(in, part, (clf_lanes)window[1 + tap],
                           clf_load_lanes(in, first + tap * pitch, count));
        const clf_lanes sum = total + part;
        lost = sum - sum == 0.0f ? part - (sum - total) : 0.0f;
        total = sum;
    }
    store_sums(out, at, count, total, divisor);
}
