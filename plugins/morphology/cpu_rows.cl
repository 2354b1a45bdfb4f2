/* Rows of ranks in local memory, for the CPU kernels.
 *
 * Each work-group is one work-item. It stages rows of the input with their borders, works on them
 * in whole vectors, and stores rows of results. Every row in local memory starts on a whole vector.
 */
#include "ranks.cl"

#include <lanes.cl>

/* OpenCL's standard vectors end at 16 lanes, and 16 bytes fill only a quarter of an AVX-512
 * register, so Clang's wider vectors are used where they exist. */
#if CLF_CLANG_BUILTINS
#define LANES (CLF_LANES * 32 / KEY_BITS)
typedef key keys __attribute__((ext_vector_type(LANES), may_alias));
typedef struct __attribute__((packed, may_alias)) {
    keys all;
} unaligned;
#define VECTOR_AT(space, pointer) (((space unaligned *)(pointer))->all)
#else
#define LANES                     1
typedef key keys;
#define VECTOR_AT(space, pointer) (*(pointer))
#endif

KEY_CONVERSIONS(keys)
RANK_CONVERSIONS(keys)

CLF_INLINE keys lesser(keys a, keys b)
{
#if CLF_CLANG_BUILTINS && __clang_major__ >= 14
    return __builtin_elementwise_min(a, b);
#else
    return a < b ? a : b;
#endif
}

CLF_INLINE void fill_row(local key *row, int count, key rank)
{
    for (int x = 0; x < count; x += LANES)
        VECTOR_AT(local, row + x) = (keys)rank;
}

/* A strip is `count` samples of each row of the input, from the sample `first` on. Those from
 * `inner` up to `outer` lie inside the image and are loaded as vectors. For each of the others,
 * `columns` holds the place in the row that the border rule leads to, or -1 for a constant. */
typedef struct {
    local int *columns;
    int first, count, inner, outer;
    int mode;
    key outside, flip;
} strip;

CLF_INLINE void open_strip(strip *s, clf_image in, int first, int count)
{
    s->first = first;
    s->count = count;
    s->inner = max(-first, 0);
    s->outer = min(clf_row_samples(in) - first, count);
    if (s->outer - s->inner < LANES)
        s->inner = s->outer = 0;
    for (int i = 0; i < s->inner; i++)
        s->columns[i] = clf_border_sample(in, s->mode, first + i);
    for (int i = s->outer; i < count; i++)
        s->columns[i] = clf_border_sample(in, s->mode, first + i);
}

CLF_INLINE void stage_margin(const strip *s, int type, global const key *from, int begin, int end,
                             local key *row)
{
    CLF_NO_UNROLL
    for (int i = begin; i < end; i++)
        row[i] = rank_key(type, s->flip, s->columns[i] < 0 ? s->outside : from[s->columns[i]]);
}

/* Copies the ranks of a strip's row (y, z) to `row`, and prefetches the row `ahead` rows on. */
CLF_INLINE void stage_row(const strip *s, clf_image in, int y, int z, int ahead, local key *row)
{
    y = clf_border_index(s->mode, y, in.extent.y);
    z = clf_border_index(s->mode, z, in.extent.z);
    if ((y | z) < 0) {
        fill_row(row, s->count, rank_key(in.type, s->flip, s->outside));
        return;
    }
    global const key *from = bits_at(in, 0, y, z);
    const int first = s->first, last = s->outer - LANES;
    const key flip = s->flip;
    const long later = clf_index(in, first, y + ahead, z);
    stage_margin(s, in.type, from, 0, s->inner, row);
    stage_margin(s, in.type, from, s->outer, s->count, row);
    if (last < 0)
        return;
    for (long x = s->inner; x < last; x += LANES) {
        VECTOR_AT(local, row + x) = rank_keys(in.type, flip, VECTOR_AT(global, from + first + x));
        if (ahead)
            clf_prefetch(in, later + x);
    }
    /* The last vector overlaps the one before it. */
    VECTOR_AT(local, row + last) = rank_keys(in.type, flip, VECTOR_AT(global, from + first + last));
}

/* Stores a row through the fused stages, which take floats. */
CLF_INLINE void store_fused_row(clf_image out, key flip, int3 at, int count, local const key *row)
{
    for (int x = 0; x < count; x += CLF_LANES) {
        clf_lane_array values;
        CLF_VECTORISE(CLF_LANES)
        for (int i = 0; i < CLF_LANES; i++)
            values.lane[i] = clf_bits_to_float(out.type, unrank_key(out.type, flip, row[x + i]));
        clf_store_lanes_at(out, at + (int3)(x, 0, 0), count - x, values.all);
    }
}

/* Stores the samples of `count` ranks, from the position `at` on. */
CLF_INLINE void store_row(clf_image out, key flip, int3 at, int count, local const key *row)
{
    if (clf_is_fused(out)) {
        store_fused_row(out, flip, at, count, row);
        return;
    }
    global key *to = bits_at(out, at.x, at.y, at.z);
    const int last = count - LANES;
    if (last < 0) {
        CLF_NO_UNROLL
        for (int x = 0; x < count; x++)
            to[x] = unrank_key(out.type, flip, row[x]);
        return;
    }
    for (long x = 0; x < last; x += LANES)
        VECTOR_AT(global, to + x) = unrank_keys(out.type, flip, VECTOR_AT(local, row + x));
    VECTOR_AT(global, to + last) = unrank_keys(out.type, flip, VECTOR_AT(local, row + last));
}
