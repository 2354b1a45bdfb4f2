/* The sum of a few rows of one column, which gpu_box.cl and gpu_block_sums.cl share. */
#include "shared.h"

#include <columns.cl>

/* Returns the sum of `count` rows from `first` on. `count` must be a constant, and at most
 * BLOCK. */
CLF_INLINE float sum_rows(clf_column column, int first, int count)
{
    float values[BLOCK], sum = 0;
    clf_read_column(column, first, count, values);
    CLF_UNROLL
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum;
}
