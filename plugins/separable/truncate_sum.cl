/* The pointwise function of `truncate_sum`.
 *
 * SciPy sums in doubles and drops the fraction. The mean of a flat window then comes out as its
 * level or as one less, depending on the last bit of a double, which a sum in floats cannot tell.
 * So a mean that is within rounding of the window's centre is replaced by SciPy's answer for that
 * level, which the caller has worked out. The stage's numbers hold those answers, one bit each:
 *
 *   bits 0 to 127    the levels 128 to 255, each of them times any power of two
 *   bit 128          all the levels that have no other bit
 *   bits 137 to 152  the levels 2^9 - 1 to 2^24 - 1, at which sensors saturate
 */
#include "shared.h"
#include <divide.cl>

#define FRACTION_BITS 23
#define DROPPED_BITS  16 /* The levels up to 255 have zeros in so many bits of their fraction. */

CLF_INLINE int bit_of_level(float level)
{
    const uint fraction = as_uint(level) & ((1u << FRACTION_BITS) - 1), next = as_uint(level + 1);
    const int power = (int)(next >> FRACTION_BITS) - 127;
    const bool saturates = (next << (32 - FRACTION_BITS) == 0) & (power <= 24);
    return fraction % (1u << DROPPED_BITS) ? SHORT_LEVELS + (saturates ? power : 0)
                                           : (int)(fraction >> DROPPED_BITS);
}

CLF_INLINE float truncate_sum(float value, truncate_sum_params p)
{
    const float mean = clf_divide(value, p.divisor), level = fabs(p.centre);
    const float slack = fabs(value) < p.exact_below ? 0.0f : p.slack * level;
    const bool is_flat = (fabs(mean - p.centre) <= slack) & (level >= 1) & (level < INFINITY);

    /* Indexing the numbers by a sample's value would move them from registers to memory. */
    const int bit = bit_of_level(level);
    float word = 0;
    CLF_UNROLL
    for (int i = 0; i < LEVEL_WORDS; i++)
        word = bit / LEVEL_WORD_BITS == i ? p.clf_numbers[i] : word;
    const bool is_lowered = ((int)word >> bit % LEVEL_WORD_BITS & 1) & (level == trunc(level));
    const float whole = trunc(level) - (is_lowered ? 1.0f : 0.0f);
    return is_flat ? (p.centre < 0 ? -whole : whole) : trunc(mean);
}
