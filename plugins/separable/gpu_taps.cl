/* Any number of taps down the columns, on a GPU. column_pass.cl describes a work-item's block of
 * outputs.
 *
 * A window of values slides through the registers in rounds of ROUND taps, so that each value is
 * loaded once for BLOCK multiply-adds. The next round's values are loaded while a round is
 * computed. Only ODD_TAPS, the number of taps left over, is compiled in.
 */
#include "column_pass.cl"

/* One round needs this many values. */
#define HELD (BLOCK - 1 + ROUND)

CLF_INLINE void taps_down_columns(clf_image in, clf_image out, clf_border border, int lead,
                                  local float *tile, CLF_READ_ONLY float *weights, int rounds,
                                  int before)
{
    const column_work work = find_work(in, out, border, lead);
    float sums[BLOCK] = {0};
    if (work.has_work) {
        float window[HELD + ROUND];
        int row = work.first_in - before;
        clf_read_column(work.column, row, HELD, window);
        row += HELD;
        CLF_NO_UNROLL
        for (int round = 0; round < rounds; round++, row += ROUND, weights += ROUND) {
            clf_read_column(work.column, row, ROUND, window + HELD);
            clf_add_taps(sums, BLOCK, window, weights, ROUND);
            CLF_UNROLL
            for (int i = 0; i < HELD; i++)
                window[i] = window[i + ROUND];
        }
        clf_add_taps(sums, BLOCK, window, weights, ODD_TAPS);
    }
    store_block(work, sums, tile);
}
