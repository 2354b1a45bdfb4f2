#include <columns.cl>

/* The sum of up to 32 rows of a column; `count` must be a constant. */
CLF_INLINE float sum_rows(clf_column column, int first, int count)
{
    float values[32], sum = 0;
    clf_read_column(column, first, count, values);
    CLF_UNROLL
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum;
}
