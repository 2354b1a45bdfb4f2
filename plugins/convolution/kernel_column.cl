/* The inner loop of direct convolution on a GPU, which gpu.cl and fft.cl share. */
#include <columns.cl>

/* Adds one column of TAPS_Y weights to ROWS sums. `column` is the first of the tile's values under
 * those weights, which lie `pitch` apart. */
CLF_INLINE void add_kernel_column(float *sums, local const float *column, int pitch,
                                  CLF_READ_ONLY float *weights)
{
    float values[ROWS + TAPS_Y - 1];
    CLF_UNROLL
    for (int y = 0; y < ROWS + TAPS_Y - 1; y++)
        values[y] = column[y * pitch];
    /* As in SciPy, a weight of 0 ignores even a NaN. */
    CLF_UNROLLED_FOR (tap, TAPS_Y)
        if (!HAS_ZEROS || weights[tap] != 0)
            clf_add_taps(sums, ROWS, values + tap, weights + tap, 1);
}
