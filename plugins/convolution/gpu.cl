/* Direct convolution on a GPU.
 *
 * A work-group computes GROUP samples of ROWS rows from a tile in local memory, and a work-item
 * computes one column of those in registers. For each column of the convolution kernel it loads
 * ROWS + TAPS_Y - 1 values and does ROWS * TAPS_Y multiply-adds. All reuse is down the column, so
 * channels change only the distance between the kernel's columns. A large kernel is applied in
 * blocks, each from its own tile.
 */
#include "kernel_column.cl"

#include <tile.cl>

#define HALO      ((TAPS_X - 1) * CHANNELS)
#define TILE_ROWS (ROWS + TAPS_Y - 1)
#define PITCH     (GROUP + HALO)

CLF_INLINE void convolve_tiles(clf_image in, clf_image out, clf_border border,
                               CLF_READ_ONLY float *weights, int left, int above, int in_front,
                               local float *tile)
{
    const int item = get_local_id(0);
    const int3 first = (int3)(clf_group_id(0) * GROUP, clf_group_id(1) * ROWS, clf_group_id(2));
    const int3 shift = out.origin - in.origin - (int3)(left, above, in_front);

    float sums[ROWS] = {0};
    CLF_NO_UNROLL
    for (int block = 0; block < BLOCKS_X * BLOCKS_Y * PLANES; block++) {
        const int3 tap = (int3)(block % BLOCKS_X * TAPS_X, block / BLOCKS_X % BLOCKS_Y * TAPS_Y,
                                block / (BLOCKS_X * BLOCKS_Y));
        if (BLOCKS_X * BLOCKS_Y * PLANES > 1)
            barrier(CLK_LOCAL_MEM_FENCE);
        clf_load_tile(in, border, first + (shift + tap) * (int3)(CHANNELS, 1, 1), HALO, TILE_ROWS,
                      tile);
        barrier(CLK_LOCAL_MEM_FENCE);
#if TAPS_X * TAPS_Y <= 49 && !CLF_CPU
        CLF_UNROLL
#else
        CLF_NO_UNROLL
#endif
        for (int x = 0; x < TAPS_X; x++)
            add_kernel_column(sums, tile + item + x * CHANNELS, PITCH,
                              weights + (block * TAPS_X + x) * TAPS_Y);
    }
    clf_write_column(out, first.x + item, first.y, first.z, ROWS, sums);
}
