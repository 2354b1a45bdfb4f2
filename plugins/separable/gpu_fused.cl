/* Short lines along both y and x in one pass over the image, on a GPU.
 *
 * A work-group takes GROUP samples, including the halo, of ROWS rows. First each work-item filters
 * one column, straight from global memory, into a tile in local memory. Then it takes a span of
 * SPAN pixels in one channel of one row of the tile, and filters those in registers. Finally the
 * tile is stored column by column, so that the stores are coalesced.
 */
#include "shared.h"

#include <columns.cl>

#define SPANS (GROUP / ROWS / CHANNELS)
#define WIDTH (SPANS * SPAN * CHANNELS)
/* This padding puts the rows that neighbouring work-items filter into different banks. */
#define PITCH (GROUP + BANKS / ROWS)

CLF_INLINE void filter_column(clf_column column, int top, CLF_READ_ONLY float *weights,
                              local float *to)
{
    float values[ROWS + TAPS_Y - 1], sums[ROWS] = {0};
    clf_read_column(column, top, ROWS + TAPS_Y - 1, values);
    CLF_UNROLLED_FOR (tap, TAPS_Y)
        clf_add_taps(sums, ROWS, values + tap, weights + tap, 1);
    CLF_UNROLL
    for (int y = 0; y < ROWS; y++)
        to[y * PITCH] = sums[y];
}

CLF_INLINE void filter_span_in_place(local float *span, CLF_READ_ONLY float *weights)
{
    float values[SPAN + TAPS_X - 1], sums[SPAN] = {0};
    CLF_UNROLL
    for (int x = 0; x < SPAN + TAPS_X - 1; x++)
        values[x] = span[x * CHANNELS];
    CLF_UNROLLED_FOR (tap, TAPS_X)
        clf_add_taps(sums, SPAN, values + tap, weights + tap, 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    CLF_UNROLL
    for (int x = 0; x < SPAN; x++)
        span[x * CHANNELS] = sums[x];
}

CLF_INLINE void taps_fused(clf_image in, clf_image out, clf_border border,
                           CLF_READ_ONLY float *weights_x, CLF_READ_ONLY float *weights_y, int left,
                           int above, local float *tile)
{
    const int item = get_local_id(0), part = item / ROWS;
    const int3 first = (int3)(clf_group_id(0) * WIDTH, clf_group_id(1) * ROWS, clf_group_id(2));
    const int3 corner =
        first + (out.origin - in.origin - (int3)(left, above, 0)) * (int3)(CHANNELS, 1, 1);

    filter_column(clf_column_at(in, border, corner.x + item, corner.z), corner.y, weights_y,
                  tile + item);
    barrier(CLK_LOCAL_MEM_FENCE);
    filter_span_in_place(tile + item % ROWS * PITCH + part / CHANNELS * SPAN * CHANNELS +
                             part % CHANNELS,
                         weights_x);
    barrier(CLK_LOCAL_MEM_FENCE);

    float results[ROWS];
    CLF_UNROLL
    for (int y = 0; y < ROWS; y++)
        results[y] = tile[y * PITCH + item];
    if (item < WIDTH)
        clf_write_column(out, first.x + item, first.y, first.z, ROWS, results);
}
