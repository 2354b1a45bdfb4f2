/* Finds Otsu's threshold from a histogram, with scikit-image's arithmetic, as methods.c does.
 *
 * A split after a bin has two classes, each with a weight and a mean. The weights are running sums
 * of the counts in floats, from either end, so they round once they pass 2^24. The peak of the
 * score is flat enough for that to move it. Summing 65536 bins in order would take longer than
 * counting them, though, so the bins are taken in blocks:
 *
 *   prepare_block  finds how far a block's counts move a running sum. Between two powers of two,
 *                  in an octave, that step depends only on whether the sum's last bit is set.
 *   search_block   gets the sums at its block by taking those steps, and scores its own bins.
 *   choose_split   picks the best of the blocks.
 *
 * A histogram of one block needs only search_block. The launch defines BLOCKS.
 */
#include <divide.cl>

#include "samples.cl"
#include "wide.cl"

enum { UPWARD, DOWNWARD, DIRECTIONS };

/* A block has a step for each direction, octave and last bit. */
#define STEPS (DIRECTIONS * OTSU_OCTAVES * 2)
/* A loop that must go in order loads this many numbers at a time, so that the loads overlap. */
#define BATCH 8
/* The work-items that sum in order lie this far apart, so that a GPU runs them side by side. */
#define SPACING max(GROUP / 4, 1)
/* Floats are exact integers below 2 to this power, which is all of octave 0. */
#define EXACT_BITS 24

/* This is what prepare_block leaves of a block. A moment is a sum of counts times values. */
typedef struct {
    float counts[OTSU_BLOCK], steps[STEPS];
    long moment;
} block_facts;

typedef struct {
    /* The score is 1 plus the bits of the variance between the classes, or 0 for no split. */
    ulong score;
    long bin;
} split;

typedef struct {
    float counts[OTSU_BLOCK], weights[DIRECTIONS][OTSU_BLOCK];
    float moments[DIRECTIONS][OTSU_BLOCK]; /* These serve images of floats. */
    float steps[BLOCKS][STEPS];
    long sums[GROUP], bins[GROUP], terms[OTSU_BLOCK];
} workspace;

CLF_INLINE float load_count(clf_image histogram, int bin, int population)
{
    const long index = clf_index(histogram, bin * COUNT_WORDS, population, 0);
    const ulong count =
        upsample(clf_load_bits(histogram, index + 1), clf_load_bits(histogram, index));
    return wide_to_float(wide_from_ulong(count));
}

/* Loads a block's counts, and the terms of its moment. */
CLF_INLINE void load_block(clf_image histogram, int block, int population, local workspace *w)
{
    for (int i = get_local_id(0); i < OTSU_BLOCK; i += GROUP) {
        const int bin = block * OTSU_BLOCK + i;
        w->counts[i] = load_count(histogram, bin, population);
        w->terms[i] = (long)w->counts[i] * (bin - (long)KEY_OFFSET);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* Returns the index of the bin or block that is number `i` of `count` in a direction. */
CLF_INLINE int in_order(int direction, int i, int count)
{
    return direction == UPWARD ? i : count - 1 - i;
}

/* Sums a number over the work-group. Every work-item gets the total. */
CLF_INLINE long group_sum(long own, local workspace *w)
{
    const int item = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    w->sums[item] = own;
    for (int upper = GROUP / 2; upper > 0; upper /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < upper)
            w->sums[item] += w->sums[item + upper];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return w->sums[0];
}

CLF_INLINE void prepare_block(clf_image histogram, global void *scratch, local workspace *w)
{
    const int item = get_local_id(0), block = clf_group_id(0), population = clf_group_id(1);
    global block_facts *facts = (global block_facts *)scratch + population * BLOCKS + block;
    load_block(histogram, block, population, w);
    long moment = 0;
    for (int i = item; i < OTSU_BLOCK; i += GROUP) {
        facts->counts[i] = w->counts[i];
        moment += w->terms[i];
    }
    for (int step = item; step < STEPS; step += GROUP) {
        const int direction = step / (2 * OTSU_OCTAVES), octave = step / 2 % OTSU_OCTAVES;
        const float start = octave ? as_float(((126 + EXACT_BITS + octave) << 23) + step % 2) : 0;
        float sum = start;
#pragma unroll 16
        for (int i = 0; i < OTSU_BLOCK; i++)
            sum += w->counts[in_order(direction, i, OTSU_BLOCK)];
        facts->steps[step] = sum - start;
    }
    moment = group_sum(moment, w);
    if (item == 0)
        facts->moment = moment;
}

CLF_INLINE int octave_of(float sum)
{
    return max(clf_exponent_field(sum) - (126 + EXACT_BITS), 0);
}

/* Returns a running sum after `count` blocks from number `first` in a direction, or -1 if it leaves
 * its octave on the way. */
CLF_INLINE float take_steps(float sum, int direction, int first, int count,
                            local const workspace *w)
{
    const int octave = octave_of(sum);
    const int step = (direction * OTSU_OCTAVES + min(octave, OTSU_OCTAVES - 1)) * 2;
    CLF_UNROLL
    for (int i = 0; i < count; i++) {
        local const float *pair = w->steps[in_order(direction, first + i, BLOCKS)] + step;
        const float if_even = pair[0], if_odd = pair[1];
        sum += as_int(sum) & 1 ? if_odd : if_even;
    }
    return octave < OTSU_OCTAVES && octave_of(sum) == octave ? sum : -1;
}

/* Returns the running sum with which a direction reaches a block. A block in which the sum leaves
 * its octave is summed bin by bin. */
CLF_INLINE float weight_before(int block, int direction, global const block_facts *facts,
                               local const workspace *w)
{
    const int end = in_order(direction, block, BLOCKS);
    float sum = 0;
    for (int k = 0; k < end;) {
        const bool has_batch = k % BATCH == 0 && k + BATCH <= end;
        float next = has_batch ? take_steps(sum, direction, k, BATCH, w) : -1;
        const int taken = next < 0 ? 1 : BATCH;
        if (next < 0)
            next = take_steps(sum, direction, k, 1, w);
        if (next < 0) {
            global const float *counts = facts[in_order(direction, k, BLOCKS)].counts;
            next = sum;
#pragma unroll 64
            for (int i = 0; i < OTSU_BLOCK; i++)
                next += counts[in_order(direction, i, OTSU_BLOCK)];
        }
        sum = next;
        k += taken;
    }
    return sum;
}

/* Returns the least and the largest finite sample of a population of floats. */
CLF_INLINE float2 range_of(clf_image range, int population, int populations)
{
    uint low = MAX_KEY, high = 0;
    for (int i = population; IS_FLOAT && i < range.channels / 2; i += populations) {
        low = min(low, clf_load_bits(range, 2 * i + WORD_LOW));
        high = max(high, clf_load_bits(range, 2 * i + WORD_HIGH));
    }
    return (float2)(float_of(bits_of(low)), float_of(bits_of(high)));
}

/* Returns the value that a bin stands for. */
CLF_INLINE float centre_of(int bin, float2 range)
{
    if (!IS_FLOAT)
        return bin - (int)KEY_OFFSET;
    const float step = (range.y - range.x) * (1.0f / EDGE_BINS);
    const float upper = bin == EDGE_BINS - 1 ? range.y : (bin + 1) * step + range.x;
    return range.x == range.y ? range.x : (bin * step + range.x + upper) * 0.5f;
}

/* Scores the split between two classes, of which the upper may be empty. For integers the moments
 * are given; for floats they are in the workspace. */
CLF_INLINE ulong score_of(int i, float above, long moment_below, long moment_above,
                          local const workspace *w)
{
    const float below = w->weights[UPWARD][i];
    if (above == 0)
        return 1;
    if (IS_FLOAT) {
        const float gap =
            clf_divide(w->moments[UPWARD][i], below) - clf_divide(w->moments[DOWNWARD][i], above);
        return 1UL + as_uint(fabs(below * above * (gap * gap)));
    }
    const wide gap =
        wide_subtract(wide_divide(wide_from_long(moment_below), wide_from_float(below)),
                      wide_divide(wide_from_long(moment_above), wide_from_float(above)));
    return 1 + wide_bits(wide_multiply(wide_from_float(below * above), wide_multiply(gap, gap)));
}

/* Of two equal scores, that of the lower bin wins. */
CLF_INLINE void keep_better(split *best, ulong score, long bin)
{
    const bool is_better = score > best->score || (score == best->score && bin < best->bin);
    best->score = is_better ? score : best->score;
    best->bin = is_better ? bin : best->bin;
}

/* Gives work-item 0 the best split of the work-group. */
CLF_INLINE void group_best(split *best, local workspace *w)
{
    const int item = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int upper = GROUP / 2; upper > 0; upper /= 2) {
        if (item >= upper && item < 2 * upper) {
            w->sums[item] = best->score;
            w->bins[item] = best->bin;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < upper)
            keep_better(best, w->sums[item + upper], w->bins[item + upper]);
    }
}

CLF_INLINE void store_level(clf_image out, int population, const split *best, float2 range)
{
    const long index = population * LEVEL_FIELDS;
    clf_store(out, index + LEVEL_ROUNDED, best->score ? centre_of(best->bin, range) : NAN);
    clf_store(out, index + LEVEL_REST, 0);
    clf_store(out, index + LEVEL_SPAN, 1);
}

/* Turns a block's terms into running sums. Those from below include their own bin, and those from
 * above do not, so that both describe the split after that bin. */
CLF_INLINE void sum_in_order(int direction, float sum, local const float *terms, local float *sums)
{
    for (int first = 0; first < OTSU_BLOCK; first += BATCH) {
        float loaded[BATCH];
        CLF_UNROLLED_FOR (i, BATCH)
            loaded[i] = terms[in_order(direction, first + i, OTSU_BLOCK)];
        CLF_UNROLLED_FOR (i, BATCH) {
            const float next = sum + loaded[i];
            sums[in_order(direction, first + i, OTSU_BLOCK)] = direction == UPWARD ? next : sum;
            sum = next;
        }
    }
}

CLF_INLINE void sum_moments(long sum, local long *terms)
{
    for (int first = 0; first < OTSU_BLOCK; first += BATCH) {
        long loaded[BATCH];
        CLF_UNROLLED_FOR (i, BATCH)
            loaded[i] = terms[first + i];
        CLF_UNROLLED_FOR (i, BATCH)
            terms[first + i] = sum += loaded[i];
    }
}

CLF_INLINE void search_block(clf_image histogram, clf_image ranges, global const void *scratch,
                             global void *splits, clf_image out, local workspace *w)
{
    const int item = get_local_id(0), block = clf_group_id(0), population = clf_group_id(1);
    global const block_facts *facts = (global const block_facts *)scratch + population * BLOCKS;
    const float2 range = range_of(ranges, population, out.extent.x);
    for (int i = item; BLOCKS > 1 && i < BLOCKS; i += GROUP) {
        float loaded[STEPS];
        CLF_UNROLLED_FOR (step, STEPS)
            loaded[step] = facts[i].steps[step];
        CLF_UNROLLED_FOR (step, STEPS)
            w->steps[i][step] = loaded[step];
    }
    load_block(histogram, block, population, w);
    for (int i = item; IS_FLOAT && i < OTSU_BLOCK; i += GROUP)
        w->moments[UPWARD][i] = w->moments[DOWNWARD][i] = w->counts[i] * centre_of(i, range);
    long before = 0, after = 0;
    for (int i = item; BLOCKS > 1 && i < BLOCKS; i += GROUP) {
        before += i < block ? facts[i].moment : 0;
        after += i > block ? facts[i].moment : 0;
    }
    if (BLOCKS > 1) {
        before = group_sum(before, w);
        after = group_sum(after, w);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    /* The first two jobs sum the weights, and the others the moments. */
    for (int job = item / SPACING; item % SPACING == 0 && job < 2 * DIRECTIONS;
         job += GROUP / SPACING) {
        const int direction = job % DIRECTIONS;
        if (job < DIRECTIONS)
            sum_in_order(direction, BLOCKS > 1 ? weight_before(block, direction, facts, w) : 0,
                         w->counts, w->weights[direction]);
        else if (IS_FLOAT)
            sum_in_order(direction, 0, w->moments[direction], w->moments[direction]);
        else if (direction == UPWARD)
            sum_moments(before, w->terms);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const long all = w->terms[OTSU_BLOCK - 1] + after;
    split best = {0, 0};
    for (int i = item; i < OTSU_BLOCK; i += GROUP)
        if (w->counts[i] > 0)
            keep_better(&best,
                        score_of(i, w->weights[DOWNWARD][i], w->terms[i], all - w->terms[i], w),
                        block * OTSU_BLOCK + i);
    group_best(&best, w);
    global split *stored = (global split *)splits + population * BLOCKS + block;
    if (item == 0 && BLOCKS == 1) {
        store_level(out, population, &best, range);
    } else if (item == 0) {
        stored->score = best.score;
        stored->bin = best.bin;
    }
}

CLF_INLINE void choose_split(global const void *splits, clf_image out, local workspace *w)
{
    const int population = clf_group_id(1);
    global const split *found = (global const split *)splits + population * BLOCKS;
    split best = {0, 0};
    for (int i = get_local_id(0); i < BLOCKS; i += GROUP)
        keep_better(&best, found[i].score, found[i].bin);
    group_best(&best, w);
    if (get_local_id(0) == 0)
        store_level(out, population, &best, 0);
}
