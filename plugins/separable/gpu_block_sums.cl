/* Sums the rows of each column in blocks of BLOCK, on a GPU. A long box in gpu_box.cl then adds up
 * these sums in place of the rows. Each work-item makes one sum. */
#include "sum_rows.cl"

CLF_INLINE void sum_blocks(clf_image in, clf_image sums, clf_border border, int first_row)
{
    if (ALONG_Z)
        in = clf_swap_yz(in);
    const int sample = get_global_id(0), block = get_global_id(1), z = get_global_id(2);
    if (sample >= clf_row_samples(sums))
        return;
    const int3 shift = sums.origin - in.origin;
    const clf_column column =
        clf_column_at(in, border, sample + shift.x * in.channels, z + shift.z);
    clf_store(sums, clf_index(sums, sample, block, z),
              sum_rows(column, first_row - in.origin.y + block * BLOCK, BLOCK));
}
