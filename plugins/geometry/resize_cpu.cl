/* The CPU's kernel that resamples along x and y at once. If SWAPS is set, z takes the place of y.
 *
 * A work-item takes a strip of `width` samples by ROWS rows, RESIZE_ROWS rows at a time. It
 * first sums along y, where all lanes have one weight, into rows of STAGED floats in local memory.
 * It then sums along x, where each lane has its own window. The taps of a vector lie within SPAN
 * vectors of the staged row, and are permuted out of those. If SPAN is 0 they lie too far apart,
 * and are fetched one by one. X_TAPS is 0 if x stays as it is.
 */
#include "resize.cl"
#include "vectors.cl"

#define X_RECORD ((1 + X_TAPS) * CLF_LANES)

/* Returns up to `count` sums along y, whose first taps lie from `index` on. */
CLF_INLINE clf_lanes sum_along_y(clf_image in, long index, int count, const float *weights)
{
    clf_lanes sum = EMPTY_SUM;
    CLF_UNROLLED_FOR (tap, Y_TAPS)
        sum = add_tap(in, sum, (clf_lanes)weights[tap],
                      clf_load_lanes(in, index + tap * in.row_pitch, count));
    return sum;
}

/* Sums `count` samples along y for the output's row at.y, from the input's sample at.x on. The sums
 * go to `staged`, or straight to the output if x stays as it is. */
CLF_INLINE void sum_row(clf_image in, clf_image out, global const float *y_table, int3 at,
                        int count, float divisor, local float *staged)
{
    global const float *window = y_table + (long)at.y * WINDOW_FLOATS(Y_TAPS);
    const long index = clf_index(in, at.x, as_int(window[0]) - in.origin.y, at.z);
    float weights[Y_TAPS];
    CLF_UNROLLED_FOR (tap, Y_TAPS)
        weights[tap] = window[1 + tap];
    int i = 0;
    for (; i + CLF_LANES <= count; i += CLF_LANES) {
        const clf_lanes sums = sum_along_y(in, index + i, CLF_LANES, weights);
        if (X_TAPS)
            CLF_VSTORE(float, local, staged + i, sums);
        else
            store_sums(out, (int3)(at.x + i, at.yz), CLF_LANES, sums, divisor);
    }
    /* The rest goes sample by sample, through the same arithmetic. */
    CLF_NO_UNROLL
    for (; i < count; i++) {
        clf_lanes sum = EMPTY_SUM;
        CLF_NO_UNROLL
        for (int tap = 0; tap < Y_TAPS; tap++)
            sum = add_tap(in, sum, (clf_lanes)window[1 + tap],
                          (clf_lanes)clf_load(in, index + i + tap * in.row_pitch));
        if (X_TAPS)
            staged[i] = sum.s0;
        else
            store_sums(out, (int3)(at.x + i, at.yz), 1, sum, divisor);
    }
}

/* Returns the floats at each lane's offset from `from`. */
CLF_INLINE clf_lanes gather(local const float *from, clf_int_lanes offsets)
{
    clf_lane_array taps;
    if (SPAN == 0) {
        const clf_lane_array places = {CLF_WIDE(as_float)(offsets)};
        CLF_UNROLLED_FOR (i, CLF_LANES)
            taps.lane[i] = from[as_int(places.lane[i])];
        return taps.all;
    }
    taps.all = permute(CLF_VLOAD(float, local, from), offsets);
    CLF_UNROLL
    for (int i = CLF_LANES; i < SPAN * CLF_LANES; i += CLF_LANES)
        taps.all = offsets >= i ? permute(CLF_VLOAD(float, local, from + i), offsets) : taps.all;
    return taps.all;
}

/* Returns the first sample of the pixel in which a lane's window starts, in the input's whole row.
 */
CLF_INLINE int window_pixel(clf_image in, global const float *x_table, int sample)
{
    const uint start = as_int(x_table[(long)(sample / CLF_LANES) * X_RECORD + sample % CLF_LANES]);
    return start - start % in.channels;
}

/* Sums along x the vector at `at`, in up to `rows` rows. `staged` starts at the sample `first`. */
CLF_INLINE void sum_along_x(clf_image in, clf_image out, global const float *x_table, int3 at,
                            int count, int rows, float divisor, local const float *staged,
                            int first)
{
    global const float *record = x_table + (long)(at.x / CLF_LANES) * X_RECORD;
    const int base = window_pixel(in, x_table, at.x);
    const clf_int_lanes offsets = CLF_WIDE(as_int)(CLF_VLOAD(float, global, record)) - base;
    local const float *from = staged + (base - first);
    clf_lanes sums[RESIZE_ROWS];
    CLF_UNROLLED_FOR (row, RESIZE_ROWS)
        sums[row] = EMPTY_SUM;
    CLF_UNROLL
    for (int tap = 0; tap < X_TAPS; tap++) {
        const clf_lanes weights = CLF_VLOAD(float, global, record + (1 + tap) * CLF_LANES);
        CLF_UNROLLED_FOR (row, RESIZE_ROWS)
            sums[row] = add_tap(in, sums[row], weights,
                                gather(from + row * STAGED + tap * in.channels, offsets));
    }
    if (count >= CLF_LANES && rows >= RESIZE_ROWS) {
        CLF_UNROLLED_FOR (row, RESIZE_ROWS) {
            /* A store must fetch its cache line first, so that is asked for in good time. */
            clf_prefetch(out, clf_index(out, at.x, at.y + (int)row + RESIZE_ROWS, at.z));
            store_sums(out, at + (int3)(0, (int)row, 0), CLF_LANES, sums[row], divisor);
        }
        return;
    }
    /* The loop below indexes a copy, so that `sums` can stay in registers. */
    clf_lanes spilled[RESIZE_ROWS];
    CLF_UNROLLED_FOR (row, RESIZE_ROWS)
        spilled[row] = sums[row];
    CLF_NO_UNROLL
    for (int row = 0; row < min(rows, RESIZE_ROWS); row++)
        store_sums(out, at + (int3)(0, row, 0), count, spilled[row], divisor);
}

CLF_INLINE void resize_strip(clf_image given_in, clf_image given_out, global const void *x_table,
                             global const void *y_table, float divisor, int width,
                             local float *staged)
{
    const clf_image in = SWAPS ? clf_swap_yz(given_in) : given_in;
    const clf_image out = SWAPS ? clf_swap_yz(given_out) : given_out;
    const int left = clf_group_id(0) * width, right = min(left + width, clf_row_samples(out));
    const int top = clf_group_id(1) * ROWS, bottom = min(top + ROWS, out.extent.y);
    const int z = clf_group_id(2), origin = in.origin.x * in.channels;
    const int first = X_TAPS ? window_pixel(in, x_table, left) : origin + left;
    const int end =
        X_TAPS ? window_pixel(in, x_table, right - 1) + X_TAPS * in.channels : origin + right;
    /* Whole vectors are quicker, where the row has the samples for them. */
    const int count =
        min((end - first + CLF_LANES - 1) & -CLF_LANES, origin + clf_row_samples(in) - first);
    for (int y = top; y < bottom; y += RESIZE_ROWS) {
        CLF_NO_UNROLL
        for (int row = 0; row < min(RESIZE_ROWS, bottom - y); row++)
            sum_row(in, out, y_table, (int3)(first - origin, y + row, z), count, divisor,
                    staged + row * STAGED);
        CLF_NO_UNROLL
        for (int x = left; X_TAPS && x < right; x += CLF_LANES)
            sum_along_x(in, out, x_table, (int3)(x, y, z), right - x, bottom - y, divisor, staged,
                        first);
    }
}
