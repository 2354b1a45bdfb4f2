/* Turns the sums of a warp into halves, and stores them.
 *
 * A lane has two pixels of each row. The near one is number lane / 4 of the warp's row, and the far
 * one is 8 further on. Of each it has a quarter of the set's channels, which are neighbours: four
 * if the set has one plane, and a whole piece if it has two.
 */
#include "matrix_sums.cl"

enum { NEAR, FAR };

/* The positions from `begin` up to `end`, which a work-group may write. */
typedef struct {
    int2 begin, end;
} bounds;

/* Returns the near or the far pixel's two sums from the result of a product, as halves. */
CLF_INLINE uint finish_product(float4 sums, int which, bool rectifies)
{
    return to_halves(which == FAR ? sums.zw : sums.xy, rectifies);
}

/* Returns a lane's channels of the near or the far pixel in a row. */
CLF_INLINE uint4 finish_pixel(const warp_state *w, int row, int which, bool rectifies)
{
    uint halves[4] = {0};
    CLF_UNROLL
    for (int i = 0; i < 2 * PLANES; i++)
        halves[i] = finish_product(w->sums[row][i], which, rectifies);
    return (uint4)(halves[0], halves[1], halves[2], halves[3]);
}

/* Returns the first of a lane's channels, counted from the set's first. */
CLF_INLINE uint own_channel(void)
{
    return own_item() % 4 * (PLANES * PLANE / 4);
}

/* Returns the address of a channel of the pixel at `at`. The channel is in the first two planes. */
CLF_INLINE global uchar *find_target(clf_image out, int2 at, uint channel)
{
    at -= out.origin.xy;
    global uchar *plane = out.data + (channel < PLANE ? 0 : plane_bytes(out));
    return advance(advance(plane, at.y, row_bytes(out)), at.x * out.channels + channel % PLANE,
                   sizeof(ushort));
}

/* Returns whether a lane may write its channels of the pixel at `at`, which must not lie left of
 * the bounds. A narrow plane has no room for the channels of some lanes. */
CLF_INLINE bool may_write(clf_image out, bounds b, int2 at, uint channel)
{
    const uint rows = at.x < b.end.x && channel % PLANE < out.channels ? b.end.y - b.begin.y : 0;
    return (uint)(at.y - b.begin.y) < rows;
}

CLF_INLINE void store_halves(global uchar *to, uint4 halves)
{
    if (PLANES == 2)
        *(global uint4 *)to = halves;
    else
        *(global uint2 *)to = halves.xy;
}

/* Stores the sums of a warp whose first pixel is at `first`. */
CLF_INLINE void store_sums(const warp_state *w, clf_image out, bounds b, int2 first, int stride)
{
    const int2 near = first + (int2)(own_item() % WARP / 4 * stride, 0);
    global uchar *top = find_target(out, near, own_channel());
    CLF_UNROLL
    for (int i = 0; i < 2 * ROWS; i++) {
        const int2 step = (int2)(i % 2 * 8, i / 2) * stride;
        const uint4 halves = finish_pixel(w, i / 2, i % 2, RECTIFIES);
        if (may_write(out, b, near + step, own_channel()))
            store_halves(below(top, out, step.y) + step.x * out.channels * sizeof(ushort), halves);
    }
}

/* Returns the maxima of a lane's pixel and the one below it. */
CLF_INLINE uint4 pool_rows(const warp_state *w, int row, int which)
{
    return larger_halves(finish_pixel(w, row, which, RECTIFIES),
                         finish_pixel(w, row + 1, which, RECTIFIES));
}

/* Stores the sums as store_sums does, but pooled. Two lanes that hold neighbouring pixels work
 * together: one finishes their near pixels, and the other their far ones. */
CLF_INLINE void store_pooled(const warp_state *w, clf_image out, bounds b, int2 first)
{
    const uint pixel = own_item() % WARP / 4, takes_far = pixel % 2;
    const int2 at = (first >> 1) + (int2)(pixel / 2 + takes_far * 4, 0);
    global uchar *top = find_target(out, at, own_channel());
    b = (bounds){b.begin >> 1, b.end >> 1};
    CLF_UNROLL
    for (int y = 0; y < ROWS / 2; y++) {
        const uint4 near = pool_rows(w, 2 * y, NEAR), far = pool_rows(w, 2 * y, FAR);
        const uint4 halves =
            larger_halves(takes_far ? far : near, exchange(takes_far ? near : far, 4));
        if (may_write(out, b, at + (int2)(0, y), own_channel()))
            store_halves(below(top, out, y), halves);
    }
}
