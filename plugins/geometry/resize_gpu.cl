/* The GPU's kernel that resamples along x and y at once. If SWAPS is set, z takes the place of y.
 *
 * A work-item takes one column of samples in `height` rows, with its weights along x in registers.
 * It first resamples along x all the input rows that it needs, and keeps the results in its own
 * column of local memory, which unlike registers can be indexed. It then sums down that column.
 * X_TAPS is 0 if x stays as it is.
 */
#include "resize.cl"

#define GROUP ((int)CLF_GROUP_SIZE(0))

/* A work-item has the loads of this many rows in flight. */
#define BATCH (X_TAPS <= 2 ? 8 : X_TAPS <= 8 ? 4 : 1)

/* Loads the record of a window as vectors, and returns the position of its first tap. */
CLF_INLINE int load_window(global const float4 *table, int index, int taps, float *record)
{
    CLF_UNROLL
    for (int i = 0; i < WINDOW_FLOATS(taps) / 4; i++) {
        const float4 four = (table + (long)index * (WINDOW_FLOATS(taps) / 4))[i];
        record[4 * i] = four.s0;
        record[4 * i + 1] = four.s1;
        record[4 * i + 2] = four.s2;
        record[4 * i + 3] = four.s3;
    }
    return as_int(record[0]);
}

CLF_INLINE float sum_along_x(clf_image in, long index, const float *record)
{
    float sum = X_TAPS ? EMPTY_SUM : clf_load(in, index);
    CLF_UNROLL
    for (int tap = 0; tap < X_TAPS; tap++)
        sum = add_tap(in, sum, record[1 + tap], clf_load(in, index + tap * in.channels));
    return sum;
}

CLF_INLINE void resize_columns(clf_image given_in, clf_image given_out, global const void *x_table,
                               global const void *y_table, float divisor, int width, int height,
                               local float *memory)
{
    const clf_image in = SWAPS ? clf_swap_yz(given_in) : given_in;
    const clf_image out = SWAPS ? clf_swap_yz(given_out) : given_out;
    const int sample = clf_group_id(0) * width + get_local_id(0), z = clf_group_id(2);
    const int top = clf_group_id(1) * height, bottom = min(top + height, out.extent.y);
    if (sample >= clf_row_samples(out))
        return;
    float x_record[WINDOW_FLOATS(X_TAPS)], y_record[WINDOW_FLOATS(Y_TAPS)];
    const int x = sample / in.channels;
    const int shift = X_TAPS ? load_window(x_table, x, X_TAPS, x_record) - in.origin.x - x : 0;
    const int first = load_window(y_table, top, Y_TAPS, y_record);
    const int rows = load_window(y_table, bottom - 1, Y_TAPS, y_record) + Y_TAPS - first;

    local float *column = memory + get_local_id(0);
    long index = clf_index(in, sample + shift * in.channels, first - in.origin.y, z);
    int row = 0;
    CLF_NO_UNROLL
    for (; row + BATCH <= rows; row += BATCH) {
        float sums[BATCH];
        CLF_UNROLLED_FOR (i, BATCH) {
            sums[i] = sum_along_x(in, index, x_record);
            index += in.row_pitch;
        }
        CLF_UNROLLED_FOR (i, BATCH)
            column[(row + i) * GROUP] = sums[i];
    }
    for (; row < rows; row++, index += in.row_pitch)
        column[row * GROUP] = sum_along_x(in, index, x_record);

#pragma unroll 4
    for (int y = top; y < bottom; y++) {
        local const float *taps =
            column + (load_window(y_table, y, Y_TAPS, y_record) - first) * GROUP;
        float sum = EMPTY_SUM;
        CLF_UNROLL
        for (int tap = 0; tap < Y_TAPS; tap++)
            sum = add_tap(in, sum, y_record[1 + tap], taps[tap * GROUP]);
        store_sums(out, (int3)(sample, y, z), 1, sum, divisor);
    }
}
