/* Distributions, and the bins that numpy.histogram gives to floats. */
#include "statistics.h"

#include <math.h>
#include <stdlib.h>

/* The memory is not the stage's, because that would grow with each run. */
bool reserve_distribution(const clf_stage *stage, size_t capacity, distribution *made)
{
    *made = (distribution){malloc(capacity * sizeof(atom)), 0};
    if (!made->atoms)
        clf_fail(stage, CLF_ERROR_MEMORY, "out of host memory");
    return made->atoms != NULL;
}

void free_distribution(distribution *d)
{
    free(d->atoms);
    *d = (distribution){0};
}

void add_atom(distribution *d, double value, double count)
{
    if (count == 0 || isnan(value))
        return;
    if (d->size && d->atoms[d->size - 1].value == value)
        d->atoms[d->size - 1].count += count;
    else
        d->atoms[d->size++] = (atom){value, count};
}

static int by_value(const void *a, const void *b)
{
    const double left = ((const atom *)a)->value, right = ((const atom *)b)->value;
    return (left > right) - (left < right);
}

bool sort_population(const clf_stage *stage, const clf_array *image, int64_t population,
                     bool keeps_infinity, distribution *sorted)
{
    const int64_t populations = count_populations(stage, stage->in[0]);
    if (!reserve_distribution(stage, (size_t)(clf_array_count(image) / populations), sorted))
        return false;
    for (int64_t i = population; i < clf_array_count(image); i += populations)
        add_atom(sorted, image->samples[i], keeps_infinity || isfinite(image->samples[i]));
    qsort(sorted->atoms, sorted->size, sizeof(atom), by_value);
    const size_t size = sorted->size;
    sorted->size = 0;
    for (size_t i = 0; i < size; i++)
        add_atom(sorted, sorted->atoms[i].value, sorted->atoms[i].count);
    return true;
}

/* NumPy rounds each result to the image's type. */
void find_edges(const clf_stage *stage, clf_type type, double low, double high, edges *found)
{
    const double step = rounded_to(stage, type, rounded_to(stage, type, high - low) / EDGE_BINS);
    found->stage = stage;
    found->type = type;
    found->at[0] = low;
    for (int i = 1; i < EDGE_BINS; i++)
        found->at[i] = rounded_to(stage, type, rounded_to(stage, type, i * step) + low);
    found->at[EDGE_BINS] = high;
}

int bin_of(const edges *e, double value)
{
    int bin = 0;
    for (int step = EDGE_BINS / 2; step > 0 && value > e->at[0]; step /= 2)
        bin += value >= e->at[bin + step] ? step : 0;
    return bin;
}
