/* The kernels of `interpolate` for a diagonal matrix, which takes one axis at a time.
 *
 * The host works out the taps in doubles. For each of the output's positions along the axis, its
 * table has the indices of TAPS samples in the whole input, and then the bits of their weights. An
 * index of -1 stands for the border's value. A work-group takes WIDTH samples of HEIGHT rows.
 */
#include "quick_fma.cl"
#include "shared.h"

#if CLF_LANES == 1
#include <lanes.cl>
#define LANE_NUMBERS 0
#else
#include "vectors.cl"
#endif

#define GROUP_WIDTH ((int)CLF_GROUP_SIZE(0))

#define INSIDE CLF_READ_ONLY inside_box *inside

CLF_INLINE bool is_inside(INSIDE, int axis, int at)
{
    return at >= inside->first[axis] && at < inside->end[axis];
}

/* Interpolates along x. A sample's taps are loaded once, for all the rows. */
CLF_INLINE void interpolate_across(clf_image in, clf_image out, global const int *table, INSIDE,
                                   int value)
{
    const int first = clf_group_id(0) * WIDTH, end = min(first + WIDTH, clf_row_samples(out));
    const int top = clf_group_id(1) * HEIGHT, z = clf_group_id(2);
    const int3 moved = out.origin - in.origin;
    CLF_NO_UNROLL
    for (int s = first + get_local_id(0); s < end; s += GROUP_WIDTH) {
        const int x = s / out.channels, channel = s % out.channels;
        global const int *entry = table + (long)x * 2 * TAPS;
        int places[TAPS], signs = 0;
        float weights[TAPS];
        CLF_UNROLLED_FOR (k, TAPS) {
            places[k] = entry[k] < 0 ? -1 : (entry[k] - in.origin.x) * in.channels + channel;
            weights[k] = as_float(entry[TAPS + k]);
            signs |= places[k];
        }
        const bool has_column = is_inside(inside, 0, x) && is_inside(inside, 2, z);
        CLF_UNROLLED_FOR (i, HEIGHT) {
            const int y = top + (int)i;
            if (y >= out.extent.y)
                continue;
            const long row = clf_index(in, 0, y + moved.y, z + moved.z);
            float sum = 0.0f;
            if (signs >= 0) {
                CLF_UNROLLED_FOR (k, TAPS)
                    sum = fma(weights[k], clf_load(in, row + places[k]), sum);
            } else {
                CLF_UNROLLED_FOR (k, TAPS) {
                    const float sample = clf_load(in, row + max(places[k], 0));
                    sum = fma(weights[k], places[k] < 0 ? as_float(value) : sample, sum);
                }
            }
            clf_store_at(out, (int3)(s, y, z),
                         has_column && is_inside(inside, 1, y) ? sum : as_float(value));
        }
    }
}

/* Interpolates along y or z. Each row of the output is a weighted sum of the input's rows. */
CLF_INLINE void interpolate_down(clf_image in, clf_image out, global const int *table, INSIDE,
                                 int value, int axis)
{
    const int first = clf_group_id(0) * WIDTH, end = min(first + WIDTH, clf_row_samples(out));
    const int top = clf_group_id(1) * HEIGHT, z = clf_group_id(2);
    const int left = inside->first[0] * out.channels, right = inside->end[0] * out.channels;
    const int3 moved = out.origin - in.origin;
    const clf_lanes border = as_float(value);
    CLF_NO_UNROLL
    for (int y = top; y < min(top + HEIGHT, out.extent.y); y++) {
        global const int *entry = table + (long)(axis == 1 ? y : z) * 2 * TAPS;
        long rows[TAPS];
        float weights[TAPS];
        CLF_UNROLLED_FOR (k, TAPS) {
            const int from_y = axis == 1 ? entry[k] - in.origin.y : y + moved.y;
            const int from_z = axis == 1 ? z + moved.z : entry[k] - in.origin.z;
            rows[k] = entry[k] < 0 ? -1 : clf_index(in, moved.x * in.channels, from_y, from_z);
            weights[k] = as_float(entry[TAPS + k]);
        }
        const int row_end = is_inside(inside, 1, y) && is_inside(inside, 2, z) ? right : 0;
        for (int s = first + get_local_id(0) * CLF_LANES; s < end; s += GROUP_WIDTH * CLF_LANES) {
            clf_lanes sum = 0.0f;
            CLF_UNROLLED_FOR (k, TAPS)
                sum = fma((clf_lanes)weights[k],
                          rows[k] < 0 ? border : clf_load_lanes(in, rows[k] + s, end - s), sum);
            clf_store_lanes_at(out, (int3)(s, y, z), end - s,
                               LANE_NUMBERS + s >= left && LANE_NUMBERS + s < row_end ? sum
                                                                                      : border);
        }
    }
}
