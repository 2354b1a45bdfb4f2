/* The GPU's kernel that resamples along x and y at once. If SWAPS is set, z takes the place of y.
 *
 * A work-group takes `width` samples in each of ROWS rows. It first sums along y, where a work-item
 * takes four neighbouring samples, so that even bytes are loaded as words. The sums go to rows of
 * STAGED floats in local memory. Each work-item then takes columns of the output, and sums along x
 * with its weights in registers. X_TAPS is 0 if x stays as it is.
 */
#include "pick_bytes.cl"
#include "resize.cl"

#define GROUP    ((int)CLF_GROUP_SIZE(0))
#define Y_FLOATS WINDOW_FLOATS(Y_TAPS)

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

/* Converts one unsigned sample out of each word. `picks` puts its bytes into the low end of
 * CLF_ROUNDER. That and a subtraction are quicker than shifting, masking and converting. */
CLF_INLINE float4 unpack(uint4 words, uint4 picks)
{
    const uint rounder = as_uint(CLF_ROUNDER);
    return as_float4((uint4)(pick_bytes(words.x, rounder, picks.x),
                             pick_bytes(words.y, rounder, picks.y),
                             pick_bytes(words.z, rounder, picks.z),
                             pick_bytes(words.w, rounder, picks.w))) -
           CLF_ROUNDER;
}

/* Loads four samples from an address that suits a vector of them. */
CLF_INLINE float4 load_aligned(int type, global const void *from)
{
    switch (type) {
    case CLF_U8: return unpack(*(global const uint *)from, (uint4)(0x7640, 0x7641, 0x7642, 0x7643));
    case CLF_U16:
        return unpack((*(global const uint2 *)from).xxyy, (uint4)(0x7610, 0x7632, 0x7610, 0x7632));
    case CLF_I16: return convert_float4(*(global const short4 *)from);
    case CLF_F16: return vloada_half4(0, (global const half *)from);
    case CLF_U32: return convert_float4(*(global const uint4 *)from);
    case CLF_I32: return convert_float4(*(global const int4 *)from);
    default: return *(global const float4 *)from;
    }
}

CLF_INLINE float4 add_taps(clf_image in, float4 sum, float weight, float4 values)
{
    return (float4)(add_tap(in, sum.s0, weight, values.s0), add_tap(in, sum.s1, weight, values.s1),
                    add_tap(in, sum.s2, weight, values.s2), add_tap(in, sum.s3, weight, values.s3));
}

/* Stages the sums along y for four samples that can be loaded as a vector. `column` is their
 * address in row 0 of the view. With a pitch of 32 bits, each address takes one instruction. */
CLF_INLINE void stage_aligned(clf_image in, global const uchar *column, uint pitch,
                              local const float *windows, local float4 *staged)
{
    CLF_NO_UNROLL
    for (int first = 0; first < ROWS; first += Y_BATCH) {
        float4 sums[Y_BATCH];
        CLF_UNROLLED_FOR (i, Y_BATCH) {
            local const float *window = windows + (first + i) * Y_FLOATS;
            global const uchar *top = column + (ulong)(as_uint(window[0]) - in.origin.y) * pitch;
            sums[i] = EMPTY_SUM;
            CLF_UNROLLED_FOR (tap, Y_TAPS)
                sums[i] = add_taps(in, sums[i], window[1 + tap],
                                   load_aligned(in.type, top + (ulong)tap * pitch));
        }
        CLF_UNROLLED_FOR (i, Y_BATCH)
            staged[(first + i) * (STAGED / 4)] = sums[i];
    }
}

/* Stages the sums along y for the four samples from `x` on, in the slice `z`. Samples that do not
 * exist repeat the nearest ones that do. */
CLF_INLINE void stage_sums(clf_image in, int x, int z, local const float *windows,
                           local float4 *staged)
{
    const int4 columns = clamp(x + (int4)(0, 1, 2, 3), (int4)0, (int4)(clf_row_samples(in) - 1));
    const int bytes = clf_sample_bytes(in.type);
    if (columns.s3 - columns.s0 == 3 && in.row_pitch % 4 == 0 &&
        (ulong)in.row_pitch <= UINT_MAX / 4) {
        stage_aligned(in, in.data + clf_index(in, x, 0, z) * bytes, in.row_pitch * bytes, windows,
                      staged);
        return;
    }
#pragma unroll 2
    for (int y = 0; y < ROWS; y++) {
        local const float *window = windows + y * Y_FLOATS;
        long row = clf_index(in, 0, as_int(window[0]) - in.origin.y, z);
        float4 sum = EMPTY_SUM;
        CLF_UNROLLED_FOR (tap, Y_TAPS) {
            const float4 values =
                (float4)(clf_load(in, row + columns.s0), clf_load(in, row + columns.s1),
                         clf_load(in, row + columns.s2), clf_load(in, row + columns.s3));
            sum = add_taps(in, sum, window[1 + tap], values);
            row += in.row_pitch;
        }
        staged[y * (STAGED / 4)] = sum;
    }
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
                            global const float *y_table, float divisor, int width,
                            local float *staged, local float4 *y_windows)
{
    const clf_image in = SWAPS ? clf_swap_yz(given_in) : given_in;
    const clf_image out = SWAPS ? clf_swap_yz(given_out) : given_out;
    const int left = clf_group_id(0) * width, right = min(left + width, clf_row_samples(out));
    const int top = clf_group_id(1) * ROWS, z = clf_group_id(2), own = get_local_id(0);
    /* All work-items need the same windows along y. Rows past the output's end repeat the last. */
    local float *windows = (local float *)y_windows;
    for (int i = own; i < ROWS * Y_FLOATS; i += GROUP)
        windows[i] =
            y_table[(long)min(top + i / Y_FLOATS, out.extent.y - 1) * Y_FLOATS + i % Y_FLOATS];
    int first = left, end = right;
    if (X_TAPS) {
        first = (start_of_window(x_table, left / in.channels, X_TAPS) - in.origin.x) * in.channels;
        end = (start_of_window(x_table, (right - 1) / in.channels, X_TAPS) + X_TAPS - in.origin.x) *
              in.channels;
    }
    first -= misalignment(in, clf_index(in, first, 0, z));
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = own; first + 4 * i < end; i += GROUP)
        stage_sums(in, first + 4 * i, z, windows, (local float4 *)staged + i);
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int sample = left + own; sample < right; sample += GROUP) {
        float record[WINDOW_FLOATS(X_TAPS)];
        const int x = (uint)sample / in.channels;
        const int shift = X_TAPS ? load_window(x_table, x, X_TAPS, record) - in.origin.x - x : 0;
        local const float *taps = staged + (sample + shift * in.channels - first);
        if (top + ROWS <= out.extent.y && (ulong)out.row_pitch <= UINT_MAX / 4) {
            clf_image column = clf_finished(out);
            const int bytes = clf_sample_bytes(column.type);
            global uchar *first_row = out.data + clf_index(out, sample, top, z) * bytes;
            CLF_UNROLL
            for (int row = 0; row < ROWS; row++) {
                const float sum = sum_along_x(in, taps + row * STAGED, record);
                column.data = first_row + (ulong)row * (uint)(out.row_pitch * bytes);
                clf_store(column, 0,
                          clf_finish(out, (int3)(sample, top + row, z),
                                     DIVIDES ? clf_divide(sum, divisor) : sum));
            }
            continue;
        }
        CLF_NO_UNROLL
        for (int y = top; y < out.extent.y; y++, taps += STAGED)
            store_sums(out, (int3)(sample, y, z), 1, sum_along_x(in, taps, record), divisor);
    }
}
