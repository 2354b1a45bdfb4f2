/* A box filter down the columns on a GPU, for a window longer than BLOCK. column_pass.cl describes
 * a work-item's block of outputs.
 *
 * The windows of a block's outputs share all but their ends. Each output is the sum of the shared
 * rows, plus a running sum of the rows above them taken upwards, plus one of the rows below them
 * taken downwards. Nothing is ever subtracted, so there is no drift, and a NaN affects only the
 * windows that hold it.
 */
#include "column_pass.cl"
#include "sum_rows.cl"

CLF_INLINE void box_down_columns(clf_image in, clf_image out, clf_border border, int lead,
                                 local float *tile, clf_image block_sums, int taps, float weight)
{
    const column_work work = find_work(in, out, border, lead);
    float sums[BLOCK] = {0};
    if (work.has_work) {
        const int top = work.first_in - taps / 2;
        const int whole_blocks = (taps - (BLOCK - 1)) / BLOCK;
        float shared = sum_rows(work.column, top + taps - ODD_ROWS, ODD_ROWS);
        for (int i = 0; i < whole_blocks; i++)
            shared += PRESUMMED ? clf_load(block_sums, clf_index(block_sums, work.sample,
                                                                 work.block + i, work.z))
                                : sum_rows(work.column, top + BLOCK - 1 + i * BLOCK, BLOCK);

        float ends[BLOCK - 1];
        clf_read_column(work.column, top, BLOCK - 1, ends);
        sums[BLOCK - 1] = shared;
        CLF_UNROLL
        for (int i = BLOCK - 2; i >= 0; i--)
            sums[i] = sums[i + 1] + ends[i];

        clf_read_column(work.column, top + taps, BLOCK - 1, ends);
        float after = 0;
        CLF_UNROLL
        for (int i = 0; i < BLOCK; i++) {
            after += i ? ends[i - 1] : 0;
            sums[i] = (sums[i] + after) * weight;
        }
    }
    store_block(work, sums, tile);
}
