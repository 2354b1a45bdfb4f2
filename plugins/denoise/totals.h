/* The totals from which the automatic exposure follows, for both the C code and the kernels.
 *
 * The logarithms are summed as integers, and the scale is found from that sum in integers too. So
 * the scale has the same bits in whatever order the bins are added, on the device or on the host.
 */
#ifndef DENOISE_TOTALS_H
#define DENOISE_TOTALS_H

#include "shared.h"

#ifdef __OPENCL_VERSION__
typedef long int64_t;
#define TOTALS_FUNCTION CLF_INLINE
#else
#include <math.h>
#include <stdint.h>
#define TOTALS_FUNCTION static inline
#endif

#define LOG_BITS     22        /* A logarithm has this many bits after the point. */
#define SERIES_BITS  30        /* So many has the power of two that is found from their mean. */
#define SERIES_LN2   744261118 /* This is the natural logarithm of 2, with SERIES_BITS. */
#define SERIES_TERMS 10

/* An image holds a total as the sum of this many floats. After the BIN_CHANNELS of all layers, each
 * layer has the terms of its `logarithms`, and then those of its `lit`. */
#define TOTAL_TERMS    3
#define TOTAL_CHANNELS (2 * TOTAL_TERMS)

typedef struct totals {
    int64_t logarithms; /* of the bins that are not dark */
    int lit;            /* This counts those bins, and is negative once one was infinite. */
    float repairs;
} totals;

TOTALS_FUNCTION void add_totals(totals *sum, int64_t logarithms, int lit, float repairs)
{
    sum->logarithms += logarithms;
    sum->lit = (sum->lit | lit) < 0 ? -1 : sum->lit + lit;
    sum->repairs += repairs;
}

/* Returns the term with the number `index` of a total, of which the first is the largest. */
TOTALS_FUNCTION float term_of(int64_t total, int index)
{
    for (int i = 0; i < index; i++)
        total -= (int64_t)(float)total;
    return (float)total;
}

/* Returns MIDDLE_GREY over the geometric mean of the bins. */
TOTALS_FUNCTION float scale_of(const totals *sum)
{
    if (sum->lit <= 0)
        return sum->lit == 0 ? 1.0f : 0.0f;
    const int64_t exponent = -sum->logarithms / sum->lit, one = 1 << SERIES_BITS;
    const int64_t fraction = exponent & ((1 << LOG_BITS) - 1);
    const int64_t natural = fraction * SERIES_LN2 >> LOG_BITS;
    int64_t power = one;
    for (int i = SERIES_TERMS; i > 0; i--)
        power = one + (int)(natural * power >> SERIES_BITS) / i;
    const int whole = (int)((exponent - fraction) / (1 << LOG_BITS));
    return (float)ldexp(MIDDLE_GREY * (float)power, whole - SERIES_BITS);
}

#endif
