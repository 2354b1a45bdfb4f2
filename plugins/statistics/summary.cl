/* Summaries: how they are joined, and how they lie in images and in local memory. The launch
 * defines KEEP. The compiler drops the fields that are not kept. */
#include "samples.cl"
#include "wide.cl"

#define KEEPS_LOW    (FIRST_WORD(KEEP) == WORD_LOW)
#define KEEPS_HIGH   (KEEP == KEEP_MAX || KEEP == KEEP_RANGE || KEEP == KEEP_ALL)
#define KEEPS_SUM    (KEEP >= KEEP_SUM)
#define KEEPS_SPREAD (KEEP >= KEEP_SPREAD)
#define WORDS        KEPT_WORDS(KEEP)
/* An image of minima or of maxima holds them as samples, so that it is a projection as it is. */
#define IS_OF_SAMPLES (KEEP <= KEEP_MAX)

typedef struct {
    uint low, high;
    wide sum, count, spread;
} summary;

CLF_INLINE wide wide_of(key bits)
{
    return IS_FLOAT ? wide_from_float(float_of(bits)) : wide_from_long(integer_of(bits));
}

CLF_INLINE void clear_summary(summary *s)
{
    s->low = MAX_KEY;
    s->high = 0;
    s->sum = s->count = s->spread = WIDE_ZERO;
}

/* Adds the samples that `other` describes to those of `s`. The spread grows with the distance
 * between the two means, by the formula of Chan, Golub and LeVeque. */
CLF_INLINE void join(summary *s, const summary *other)
{
    s->low = min(s->low, other->low);
    s->high = max(s->high, other->high);
    if (KEEPS_SPREAD) {
        const wide count = wide_add(s->count, other->count);
        const wide pairs = wide_multiply(s->count, other->count);
        const wide gap =
            wide_subtract(wide_multiply(other->sum, s->count), wide_multiply(s->sum, other->count));
        s->spread = wide_add(s->spread, other->spread);
        if (wide_is_positive(pairs))
            s->spread = wide_add(s->spread,
                                 wide_divide(wide_multiply(gap, gap), wide_multiply(pairs, count)));
        s->count = count;
    }
    if (KEEPS_SUM)
        s->sum = wide_add(s->sum, other->sum);
}

/* Returns the kept word that has the number `index`. */
CLF_INLINE uint word_of(const summary *s, int index)
{
    const int word = FIRST_WORD(KEEP) + index;
    const wide number = word >= WORD_SPREAD ? s->spread : word >= WORD_COUNT ? s->count : s->sum;
    return word == WORD_LOW    ? s->low
           : word == WORD_HIGH ? s->high
                               : (uint)(wide_bits(number) >> word % 2 * 32);
}

/* Sets a kept word of a summary that was cleared. */
CLF_INLINE void set_word(summary *s, int index, uint bits)
{
    const int word = FIRST_WORD(KEEP) + index;
    const ulong placed = (ulong)bits << word % 2 * 32;
    if (word == WORD_LOW)
        s->low = bits;
    else if (word == WORD_HIGH)
        s->high = bits;
    else if (word < WORD_COUNT)
        s->sum = wide_from_bits(wide_bits(s->sum) | placed);
    else if (word < WORD_SPREAD)
        s->count = wide_from_bits(wide_bits(s->count) | placed);
    else
        s->spread = wide_from_bits(wide_bits(s->spread) | placed);
}

/* In this function and the next, `at.x` counts the summaries in a row. */
CLF_INLINE void store_summary(clf_image image, int3 at, const summary *s)
{
    const long index = clf_index(image, at.x * WORDS, at.y, at.z);
    CLF_UNROLLED_FOR (i, WORDS)
        clf_store_bits(image, index + i, IS_OF_SAMPLES ? bits_of(word_of(s, i)) : word_of(s, i));
}

CLF_INLINE void load_summary(clf_image image, int3 at, summary *s)
{
    const long index = clf_index(image, at.x * WORDS, at.y, at.z);
    clear_summary(s);
    CLF_UNROLLED_FOR (i, WORDS) {
        const uint bits = clf_load_bits(image, index + i);
        set_word(s, i, IS_OF_SAMPLES ? key_of(bits) : bits);
    }
}

/* In local memory a summary's words lie `pitch` apart, which avoids bank conflicts. */
CLF_INLINE void share(local uint *to, int pitch, const summary *s)
{
    CLF_UNROLLED_FOR (i, WORDS)
        to[i * pitch] = word_of(s, i);
}

CLF_INLINE void join_shared(summary *s, local const uint *from, int pitch)
{
    summary other;
    clear_summary(&other);
    CLF_UNROLLED_FOR (i, WORDS)
        set_word(&other, i, from[i * pitch]);
    join(s, &other);
}

/* Joins the summaries of each team, which is `team` neighbouring work-items, into that of its
 * first. The size is a power of two. The whole work-group must call this. */
CLF_INLINE void join_team(summary *s, int team, local uint *shared)
{
    const int item = get_local_id(0), member = item & (team - 1);
    for (int upper = team / 2; GROUP > 1 && upper > 0; upper /= 2) {
        if (member >= upper && member < 2 * upper)
            share(shared + item, GROUP, s);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (member < upper)
            join_shared(s, shared + item + upper, GROUP);
    }
}
