/* Any number of taps down columns, on a GPU.
 *
 * A window of values slides through registers, BLOCK taps at a time, so that each value is loaded
 * once for BLOCK multiply-adds. Only the number of taps left over is compiled in.
 */
#include "column_pass.cl"

CLF_INLINE void taps_down_columns(clf_image in, clf_image out, clf_border border, int phase,
                                  local float *tile, CLF_READ_ONLY float *weights, int rounds,
                                  int before)
{
    const column_work work = find_work(in, out, border, phase);
    float sums[BLOCK] = {0};
    if (work.has_work) {
        float window[2 * BLOCK - 1];
        float *fresh = window + BLOCK - 1;
        int row = work.first_in - before;
        clf_read_column(work.column, row, BLOCK - 1, window);
        row += BLOCK - 1;
        CLF_NO_UNROLL
        for (int round = 0; round < rounds; round++, row += BLOCK, weights += BLOCK) {
            clf_read_column(work.column, row, BLOCK, fresh);
            clf_add_taps(sums, BLOCK, window, weights, BLOCK);
            CLF_UNROLL
            for (int i = 0; i < BLOCK - 1; i++)
                window[i] = window[i + BLOCK];
        }
        clf_read_column(work.column, row, ODD_TAPS, fresh);
        clf_add_taps(sums, BLOCK, window, weights, ODD_TAPS);
    }
    store_block(work, sums, tile);
}
