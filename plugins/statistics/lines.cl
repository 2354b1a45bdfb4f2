/* The kernels that summarise pixels which follow each other in memory: each row, or the whole view.
 *
 * A team of work-items shares a stretch of up to `length` pixels, and gives one part of the result.
 * The parts lie along x in `parts`. A team takes TOGETHER channels, and the work-groups for the
 * other channels are its neighbours, so that they find the pixels in the cache.
 */
#define LANES       TOGETHER
#define TALLY_SPACE private
#include "tally.cl"

typedef struct {
    tally lanes;
    long pixels;
} visitor;

CLF_INLINE void visit(visitor *v, int channel, key bits)
{
    add_sample(&v->lanes, channel, bits);
    v->pixels += channel == 0;
}

#define VECTOR_PIXELS (KEEPS_SUM ? (IS_EXACT ? 16 : 8) : TOGETHER > 1 ? 16 : 32 / BYTES)

CLF_INLINE void visit_alone(visitor *v, global const sample *run, int pixels)
{
    /* The pragma lets the compiler reorder the sums, as it must to use vectors. */
#if CLF_CLANG_BUILTINS && HAS_DOUBLES
#pragma clang loop vectorize(enable) vectorize_width(VECTOR_PIXELS) interleave_count(2)
#endif
    for (long pixel = 0; pixel < pixels; pixel++) {
        CLF_UNROLL
        for (int channel = 0; channel < TOGETHER; channel++)
            visit(v, channel, run[pixel * STEP + channel]);
    }
}

#include "sweep.cl"

#define CHANNEL_GROUPS (STEP / TOGETHER)

CLF_INLINE void start_visit(visitor *v, global const sample *pixel)
{
    v->pixels = 0;
    CLF_UNROLLED_FOR (lane, TOGETHER)
        start_tally(&v->lanes, lane, KEEPS_SPREAD && !IS_EXACT ? pixel[lane] : 0);
}

/* Joins the tallies of a team, and stores the summaries from `at` on if `is_stored` is set. */
CLF_INLINE void finish_visit(const visitor *v, int team, local uint *shared, clf_image parts,
                             int3 at, bool is_stored)
{
    CLF_UNROLLED_FOR (lane, TOGETHER) {
        summary s;
        summarize_tally(&v->lanes, lane, v->pixels, &s);
        if (GROUP > 1 && lane > 0)
            barrier(CLK_LOCAL_MEM_FENCE);
        join_team(&s, team, shared);
        if (is_stored && (get_local_id(0) & (team - 1)) == 0)
            store_summary(parts, at + (int3)((int)lane, 0, 0), &s);
    }
}

/* A team takes a stretch of each of `rows` rows, one after the other. */
CLF_INLINE void summarize_rows(clf_image in, clf_image parts, int length, int team, int rows,
                               local uint *shared)
{
    const int channel = clf_group_id(0) % CHANNEL_GROUPS * TOGETHER;
    const int part = clf_group_id(0) / CHANNEL_GROUPS, z = clf_group_id(2);
    const int item = get_local_id(0), top = (clf_group_id(1) * GROUP + item) / team * rows;
    for (int y = top; y < top + (GROUP > 1 ? 1 : rows); y++) {
        const bool is_inside = y < in.extent.y;
        global const sample *run =
            sample_address(in, part * length * STEP + channel, is_inside ? y : 0, z);
        visitor v;
        start_visit(&v, run);
        sweep_run(&v, run, is_inside ? min(length, in.extent.x - part * length) : 0,
                  item & (team - 1), team);
        finish_visit(&v, team, shared, parts, (int3)(part * STEP + channel, y, z), is_inside);
    }
}

/* A first sample that is NaN is no pivot. This makes the mean of what was seen the pivot of such
 * lanes, and returns whether it has emptied the tallies for a second visit. */
CLF_INLINE bool restart_visit(visitor *v, global const sample *pixel)
{
    bool lacks_pivot = false;
    CLF_UNROLLED_FOR (lane, TOGETHER)
        lacks_pivot |= is_nan(pixel[lane]) && v->lanes.left_out[lane] < v->pixels;
    if (!lacks_pivot)
        return false;
    CLF_UNROLLED_FOR (lane, TOGETHER) {
        summary s;
        summarize_tally(&v->lanes, lane, v->pixels, &s);
        const float mean = wide_to_float(wide_divide(s.sum, s.count));
        start_tally(&v->lanes, lane, 0);
        v->lanes.pivot[lane] = wide_from_float(isfinite(mean) ? mean : 0);
    }
    v->pixels = 0;
    return true;
}

/* The whole work-group is one team. */
CLF_INLINE void summarize_view(clf_image in, clf_image parts, int length, local uint *shared)
{
    const int channel = clf_group_id(0) % CHANNEL_GROUPS * TOGETHER;
    const int part = clf_group_id(0) / CHANNEL_GROUPS;
    const long first = (long)part * length, row = first / in.extent.x;
    global const sample *pixel = sample_address(in, (first - row * in.extent.x) * STEP + channel,
                                                row % in.extent.y, row / in.extent.y);
    visitor v;
    start_visit(&v, pixel);
    bool may_restart = IS_FLOAT && KEEP == KEEP_ALL;
    for (bool goes_on = true; goes_on; may_restart = false) {
        sweep_stretch(&v, in, channel, first, length);
        goes_on = may_restart && restart_visit(&v, pixel);
    }
    finish_visit(&v, GROUP, shared, parts, (int3)(part * STEP + channel, 0, 0), true);
}
