/* Tallies, which are what one work-item accumulates before it makes summaries of them.
 *
 * A tally takes at most 65536 samples in each of its LANES lanes. Its sums for 8-bit and 16-bit
 * integers are then exact. For other types it sums the differences from a pivot, which is one of
 * the samples, so that a large offset does not cancel the spread's digits. The file that includes
 * this one defines LANES, and the address space TALLY_SPACE.
 */
#include "summary.cl"

#define IS_EXACT (!IS_FLOAT && BYTES < 4)

#if IS_EXACT
typedef uint tally_sum;
#if BYTES == 1
typedef uint tally_squares;
#else
typedef ulong tally_squares;
#endif
#else
typedef wide tally_sum;
typedef wide tally_squares;
#endif

/* Each field is an array, so that a CPU can work on many lanes at once. */
typedef struct {
    tally_squares squares[LANES];
    tally_sum sum[LANES], pivot[LANES];
    uint left_out[LANES];
    key low[LANES], high[LANES];
} tally;

/* Empties a lane. `pivot` is any sample that lies among those to come. */
CLF_INLINE void start_tally(TALLY_SPACE tally *t, int lane, key pivot)
{
    if (KEEPS_LOW)
        t->low[lane] = MAX_KEY;
    if (KEEPS_HIGH)
        t->high[lane] = 0;
    if (KEEPS_SUM)
        t->sum[lane] = 0;
    if (KEEPS_SPREAD) {
        t->squares[lane] = t->left_out[lane] = 0;
        t->pivot[lane] = !IS_EXACT && is_finite(pivot) ? wide_of(pivot) : 0;
    }
}

CLF_INLINE void add_sample(TALLY_SPACE tally *t, int lane, key bits)
{
    const bool is_left_out =
        KEEP == KEEP_RANGE ? !is_finite(bits) : KEEP == KEEP_ALL && is_nan(bits);
    /* A NaN that counts gets the most extreme key, which is that of a NaN too. */
    const bool wins = IS_OF_SAMPLES && is_nan(bits);
    const key sorted = key_of(bits);
    const key low = is_left_out ? MAX_KEY : wins ? 0 : sorted;
    const key high = is_left_out ? 0 : wins ? MAX_KEY : sorted;
    if (KEEPS_LOW)
        t->low[lane] = low < t->low[lane] ? low : t->low[lane];
    if (KEEPS_HIGH)
        t->high[lane] = high > t->high[lane] ? high : t->high[lane];
#if IS_EXACT
    if (KEEPS_SUM)
        t->sum[lane] += sorted;
    if (KEEPS_SPREAD)
        t->squares[lane] += (tally_squares)sorted * sorted;
#else
    const wide value = KEEPS_SPREAD ? wide_subtract(wide_of(bits), t->pivot[lane]) : wide_of(bits);
    const wide term = is_left_out ? WIDE_ZERO : value;
    if (KEEPS_SUM)
        t->sum[lane] = wide_add(t->sum[lane], term);
    if (KEEPS_SPREAD)
        t->squares[lane] = wide_add(t->squares[lane], wide_multiply(term, term));
    if (KEEP == KEEP_ALL)
        t->left_out[lane] += is_left_out;
#endif
}

/* Makes the summary of a lane, to which `added` samples were added. */
CLF_INLINE void summarize_tally(TALLY_SPACE const tally *t, int lane, uint added, summary *s)
{
    clear_summary(s);
    if (KEEPS_LOW)
        s->low = t->low[lane];
    if (KEEPS_HIGH)
        s->high = t->high[lane];
    if (!KEEPS_SUM)
        return;
    const uint count = added - (KEEP == KEEP_ALL ? t->left_out[lane] : 0);
    const tally_sum sum = t->sum[lane];
    s->count = wide_from_long(count);
#if IS_EXACT
    s->sum = wide_from_long((long)sum - (long)count * KEY_OFFSET);
    if (KEEPS_SPREAD && count)
        s->spread = wide_divide(wide_from_ulong((ulong)count * t->squares[lane] - (ulong)sum * sum),
                                s->count);
#else
    s->sum = KEEPS_SPREAD ? wide_add(sum, wide_multiply(s->count, t->pivot[lane])) : sum;
    if (KEEPS_SPREAD && count)
        s->spread = wide_subtract(t->squares[lane], wide_divide(wide_multiply(sum, sum), s->count));
#endif
}
