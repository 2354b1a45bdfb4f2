/* Turns the sums of a warp into halves, and stores them.
 *
 * A lane has two pixels of each row. The near one is number lane / 4 of the warp's row, and the far
 * one is 8 further on. Of each it has a quarter of the set's channels, which are neighbours: four
 * if the set has one plane, and a whole piece if it has two.
 */
#include "matrix_sums.cl"

/* The launch defines this function, from the conv layer's curve. */
typedef float4 results;
CLF_INLINE results curve(results x);

#define SHUFFLE (int3)(SHUFFLE_X, SHUFFLE_Y, SHUFFLE_Z)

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

/* Returns the part of a tensor of so many planes that one set of slice z covers. With a pixel
 * shuffle, the set belongs to one pixel of each block, and the part is moved by that pixel's place.
 */
CLF_INLINE clf_image part_for_set(clf_image tensor, uint planes, uint set, int z)
{
    const uint pixel = SHUFFLE_X * SHUFFLE_Y * SHUFFLE_Z > 1 ? set * PLANES / planes : 0;
    const int3 place =
        (int3)(pixel % SHUFFLE_X, pixel / SHUFFLE_X % SHUFFLE_Y, pixel / (SHUFFLE_X * SHUFFLE_Y));
    const int slice = HAS_DEPTH ? z * SHUFFLE_Z + place.z - tensor.origin.z : 0;
    tensor.data += ((slice - (int)pixel) * (int)planes + (int)set * PLANES) * plane_bytes(tensor);
    tensor.origin.xy -= place.xy;
    return tensor;
}

/* Returns the address of a channel of the pixel at `at`. The channel is in the first two planes. */
CLF_INLINE global uchar *find_target(clf_image out, int2 at, uint channel)
{
    at = at * SHUFFLE.xy - out.origin.xy;
    global uchar *plane = out.data + (channel < PLANE ? 0 : plane_bytes(out));
    return advance(advance(plane, at.y, row_bytes(out)), at.x * out.channels + channel % PLANE,
                   sizeof(ushort));
}

/* Returns the address that lies `step` pixels from one that find_target gave. */
CLF_INLINE global uchar *step_from(global uchar *address, clf_image tensor, int2 step)
{
    return below(address, tensor, step.y * SHUFFLE_Y) +
           step.x * SHUFFLE_X * tensor.channels * sizeof(ushort);
}

/* Returns whether a lane may write its channels of the pixel at `at`, which must not lie left of
 * the bounds. A narrow plane has no room for the channels of some lanes. */
CLF_INLINE bool may_write(clf_image out, bounds b, int2 at, uint channel)
{
    const uint rows = at.x < b.end.x && channel % PLANE < out.channels ? b.end.y - b.begin.y : 0;
    return (uint)(at.y - b.begin.y) < rows;
}

/* Adds a lane's halves to the marks of mark_overflow. */
CLF_INLINE uint mark_halves(uint marks, uint4 halves)
{
    if (!CHECKS)
        return marks;
    marks = mark_overflow(mark_overflow(marks, halves.x), halves.y);
    return PLANES == 2 ? mark_overflow(mark_overflow(marks, halves.z), halves.w) : marks;
}

CLF_INLINE void report_marks(uint marks, global int *overflow)
{
    if (CHECKS && marks)
        *overflow = 1;
}

CLF_INLINE void store_halves(global uchar *to, uint4 halves)
{
    if (PLANES == 2)
        *(global uint4 *)to = halves;
    else
        *(global uint2 *)to = halves.xy;
}

/* Returns the position of this lane's near pixel in the first row of a warp. */
CLF_INLINE int2 near_pixel(int2 first, int stride)
{
    return first + (int2)(own_item() % WARP / 4 * stride, 0);
}

/* Returns how far a lane's pixel number `i` lies from its first. Even numbers are the near ones. */
CLF_INLINE int2 pixel_step(int i, int stride)
{
    return (int2)(i % 2 * 8, i / 2) * stride;
}

/* Adds the residual to the sums of a warp whose first pixel is at `first`. */
CLF_INLINE void add_residual(warp_state *w, clf_image residual, bounds b, int2 first, int stride)
{
    const int2 near = near_pixel(first, stride);
    global uchar *top = find_target(residual, near, own_channel());
    CLF_UNROLL
    for (int i = 0; i < 2 * ROWS; i++) {
        global const uchar *from = step_from(top, residual, pixel_step(i, stride));
        uint4 loaded = 0;
        if (may_write(residual, b, near + pixel_step(i, stride), own_channel()))
            loaded = PLANES == 2 ? *(global const uint4 *)from : (*(global const uint2 *)from).xyxy;
        const uint halves[] = {loaded.x, loaded.y, loaded.z, loaded.w};
        CLF_UNROLL
        for (int product = 0; product < 2 * PLANES; product++) {
            if (i % 2 == FAR)
                w->sums[i / 2][product].zw += from_halves(halves[product]);
            else
                w->sums[i / 2][product].xy += from_halves(halves[product]);
        }
    }
}

/* Applies the slopes of a set and the curve. A plain ReLU is left to the conversion to halves. */
CLF_INLINE void activate(warp_state *w, global const float *slopes)
{
    CLF_UNROLL
    for (int product = 0; product < 2 * PLANES; product++) {
        const float2 own = ((global const float2 *)(slopes + own_channel()))[product];
        CLF_UNROLL
        for (int row = 0; row < ROWS; row++) {
            float4 *sums = &w->sums[row][product];
            if (HAS_SLOPES)
                *sums = *sums < 0.0f ? *sums * own.xyxy : *sums;
            *sums = curve(*sums);
        }
    }
}

/* Stores the sums of a warp whose first pixel is at `first`, and returns their marks. */
CLF_INLINE uint store_sums(const warp_state *w, clf_image out, bounds b, int2 first, int stride)
{
    const int2 near = near_pixel(first, stride);
    global uchar *top = find_target(out, near, own_channel());
    uint marks = 0;
    CLF_UNROLL
    for (int i = 0; i < 2 * ROWS; i++) {
        const uint4 halves = finish_pixel(w, i / 2, i % 2, RECTIFIES);
        if (may_write(out, b, near + pixel_step(i, stride), own_channel())) {
            store_halves(step_from(top, out, pixel_step(i, stride)), halves);
            marks = mark_halves(marks, halves);
        }
    }
    return marks;
}

/* Returns the maxima of a lane's pixel and the one below it. */
CLF_INLINE uint4 pool_rows(const warp_state *w, int row, int which)
{
    return larger_halves(finish_pixel(w, row, which, RECTIFIES),
                         finish_pixel(w, row + 1, which, RECTIFIES));
}

/* Stores the sums as store_sums does, but pooled. Two lanes that hold neighbouring pixels work
 * together: one finishes their near pixels, and the other their far ones. */
CLF_INLINE uint store_pooled(const warp_state *w, clf_image out, bounds b, int2 first)
{
    const uint pixel = own_item() % WARP / 4, takes_far = pixel % 2;
    const int2 at = (first >> 1) + (int2)(pixel / 2 + takes_far * 4, 0);
    global uchar *top = find_target(out, at, own_channel());
    b = (bounds){b.begin >> 1, b.end >> 1};
    uint marks = 0;
    CLF_UNROLL
    for (int y = 0; y < ROWS / 2; y++) {
        const uint4 near = pool_rows(w, 2 * y, NEAR), far = pool_rows(w, 2 * y, FAR);
        const uint4 halves =
            larger_halves(takes_far ? far : near, exchange(takes_far ? near : far, 4));
        if (may_write(out, b, at + (int2)(0, y), own_channel())) {
            store_halves(below(top, out, y), halves);
            marks = mark_halves(marks, halves);
        }
    }
    return marks;
}
