/* The GPU's kernel that resamples along x and y at once. If SWAPS is set, z takes the place of y.
 *
 * A work-group takes `width` samples in each of ROWS rows. It first sums along y, where a work-item
 * takes four neighbouring samples, so that even bytes are loaded as words. The sums go to rows of
 * STAGED floats in local memory. Each work-item then takes columns of the output, and sums along x
 * with its weights in registers. X_TAPS is 0 if x stays as it is.
 */
#include "resize.cl"

#define GROUP ((int)CLF_GROUP_SIZE(0))

/* A work-item has the loads for this many rows in flight. */
#define Y_BATCH (Y_TAPS <= 2 ? ROWS : Y_TAPS <= 6 ? 4 : 1)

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

CLF_INLINE int start_of_window(global const int *table, int index, int taps)
{
    return table[(long)index * WINDOW_FLOATS(taps)];
}

/* Returns how many samples lie between the last address that suits a vector of four and `index`. */
CLF_INLINE int misalignment(clf_image image, long index)
{
    return (int)((size_t)image.data / clf_sample_bytes(image.type) + index) & 3;
}

/* Converts numbers below 2^16. That takes a logical operation and an addition, which are quicker
 * than a conversion. */
CLF_INLINE float4 small_to_float(uint4 numbers)
{
    return as_float4(numbers | as_uint(CLF_ROUNDER)) - CLF_ROUNDER;
}

/* Loads four samples from an address that suits a vector of them. */
CLF_INLINE float4 load_aligned(clf_image in, long index)
{
    global const void *from = in.data + index * clf_sample_bytes(in.type);
    switch (in.type) {
    case CLF_U8: return small_to_float((uint4)*(global const uint *)from >> (uint4)(0, 8, 16, 24) & 0xffu);
    case CLF_U16:
        return small_to_float((*(global const uint2 *)from).xxyy >> (uint4)(0, 16, 0, 16) & 0xffffu);
    case CLF_I16: return convert_float4(*(global const short4 *)from);
    case CLF_F16: return vloada_half4(0, (global const half *)from);
    case CLF_U32: return convert_float4(*(global const uint4 *)from);
    case CLF_I32: return convert_float4(*(global const int4 *)from);
    default: return *(global const float4 *)from;
    }
}

/* Returns the sums along y for the output's row `y`, and the input's samples `columns`. If
 * `is_aligned`, those are neighbours and can be loaded as a vector. */
CLF_INLINE float4 sum_along_y(clf_image in, global const void *y_table, int4 columns, int y, int z,
                              bool is_aligned)
{
    float record[WINDOW_FLOATS(Y_TAPS)];
    long row = clf_index(in, 0, load_window(y_table, y, Y_TAPS, record) - in.origin.y, z);
    float4 sum = EMPTY_SUM;
    CLF_UNROLLED_FOR (tap, Y_TAPS) {
        const float4 values =
            is_aligned ? load_aligned(in, row + columns.s0)
                       : (float4)(clf_load(in, row + columns.s0), clf_load(in, row + columns.s1),
                                  clf_load(in, row + columns.s2), clf_load(in, row + columns.s3));
        const float weight = record[1 + tap];
        sum = (float4)(add_tap(in, sum.s0, weight, values.s0), add_tap(in, sum.s1, weight, values.s1),
                       add_tap(in, sum.s2, weight, values.s2), add_tap(in, sum.s3, weight, values.s3));
        row += in.row_pitch;
    }
    return sum;
}

/* Stages the sums for the four samples from at.x on, in ROWS rows from at.y on. Samples and rows
 * that do not exist repeat the nearest ones that do. */
CLF_INLINE void stage_sums(clf_image in, global const void *y_table, int3 at, int last_row,
                           local float4 *staged)
{
    const int4 columns = clamp(at.x + (int4)(0, 1, 2, 3), 0, clf_row_samples(in) - 1);
    if (columns.s3 - columns.s0 == 3 && in.row_pitch % 4 == 0) {
        CLF_NO_UNROLL
        for (int row = 0; row < ROWS; row += Y_BATCH) {
            CLF_UNROLL
            for (int i = 0; i < Y_BATCH; i++)
                staged[(row + i) * (STAGED / 4)] =
                    sum_along_y(in, y_table, columns, min(at.y + row + i, last_row), at.z, true);
        }
        return;
    }
#pragma unroll 2
    for (int row = 0; row < ROWS; row++)
        staged[row * (STAGED / 4)] =
            sum_along_y(in, y_table, columns, min(at.y + row, last_row), at.z, false);
}

CLF_INLINE float sum_along_x(clf_image in, local const float *taps, const float *record)
{
    float sum = X_TAPS ? EMPTY_SUM : taps[0];
    CLF_UNROLL
    for (int tap = 0; tap < X_TAPS; tap++)
        sum = add_tap(in, sum, record[1 + tap], taps[tap * in.channels]);
    return sum;
}

CLF_INLINE void resize_tile(clf_image given_in, clf_image given_out, global const void *x_table,
                            global const void *y_table, float divisor, int width,
                            local float *staged)
{
    const clf_image in = SWAPS ? clf_swap_yz(given_in) : given_in;
    const clf_image out = SWAPS ? clf_swap_yz(given_out) : given_out;
    const int left = clf_group_id(0) * width, right = min(left + width, clf_row_samples(out));
    const int top = clf_group_id(1) * ROWS, z = clf_group_id(2), own = get_local_id(0);
    int first = left, end = right;
    if (X_TAPS) {
        first = (start_of_window(x_table, left / in.channels, X_TAPS) - in.origin.x) * in.channels;
        end = (start_of_window(x_table, (right - 1) / in.channels, X_TAPS) + X_TAPS - in.origin.x) *
              in.channels;
    }
    first -= misalignment(in, clf_index(in, first, 0, z));
    for (int i = own; first + 4 * i < end; i += GROUP)
        stage_sums(in, y_table, (int3)(first + 4 * i, top, z), out.extent.y - 1,
                   (local float4 *)staged + i);
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int sample = left + own; sample < right; sample += GROUP) {
        float record[WINDOW_FLOATS(X_TAPS)];
        const int x = (uint)sample / in.channels;
        const int shift = X_TAPS ? load_window(x_table, x, X_TAPS, record) - in.origin.x - x : 0;
        local const float *taps = staged + (sample + shift * in.channels - first);
        if (top + ROWS <= out.extent.y) {
            CLF_UNROLL
            for (int row = 0; row < ROWS; row++)
                store_sums(out, (int3)(sample, top + row, z), 1,
                           sum_along_x(in, taps + row * STAGED, record), divisor);
            continue;
        }
        CLF_NO_UNROLL
        for (int y = top; y < out.extent.y; y++, taps += STAGED)
            store_sums(out, (int3)(sample, y, z), 1, sum_along_x(in, taps, record), divisor);
    }
}
