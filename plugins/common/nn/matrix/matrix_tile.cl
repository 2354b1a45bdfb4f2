/* The tile of the three kernels for NVIDIA's matrix units, which take halves and sum in float.
 *
 * A tile has 32 by 2 * ROWS pixels. Each of a work-group's four warps takes 16 by ROWS of them: a
 * quadrant or, with a coarse input, the pixels of one parity.
 *
 * On Hopper no other instruction overlaps a product: a product takes six cycles, and anything else
 * adds one or two. So these kernels try above all to run few instructions.
 */
#include "matrix_results.cl"

#define HEIGHT      (2 * ROWS)
#define DIRECT_SIZE (int2)(TILE_WIDTH, HEIGHT)
#define COARSE_SIZE (int2)(TILE_WIDTH / 2, ROWS)
#define STRIDE      (HAS_COARSE ? 2 : 1) /* The distance between a warp's pixels. */

CLF_INLINE uint own_warp(void)
{
    return own_item() / WARP;
}

/* Returns the position of this warp's first pixel in a tile. */
CLF_INLINE int2 first_pixel(void)
{
    return (int2)(own_warp() % 2, own_warp() / 2) * (HAS_COARSE ? (int2)1 : (int2)(16, ROWS));
}

CLF_INLINE input_form direct_form(bool is_thin)
{
    return (input_form){is_thin ? THIN_COLUMNS : 3, 3, STRIDE, PITCH_BYTES(TILE_WIDTH), is_thin};
}

CLF_INLINE input_form coarse_form(void)
{
    return (input_form){2, 2, 1, PITCH_BYTES(TILE_WIDTH / 2), false};
}

/* Starts loading the folded weights of this warp's parity, for a coarse input of `planes`. */
CLF_INLINE void start_coarse_weights(warp_state *w, global const uint4 *weights, int planes)
{
    start_weights(w, weights, own_warp() * planes * FOLDED_TAPS, coarse_form());
}

/* Starts loading the direct input's weights, which follow those of the coarse input. */
CLF_INLINE void start_direct_weights(warp_state *w, global const uint4 *weights, int coarse_planes)
{
    start_weights(w, weights, PARITIES * coarse_planes * FOLDED_TAPS, direct_form(IS_THIN));
}

/* Returns the pixels that this work-group computes, before any pooling, if each takes `size`. */
CLF_INLINE bounds own_pixels(clf_image out, int2 size)
{
    const int2 begin = (out.origin.xy << POOLS) + (int2)(clf_group_id(1), clf_group_id(2)) * size;
    return (bounds){begin, min(begin + size, (out.origin.xy + out.extent.xy) << POOLS)};
}

/* Stores a warp's part of the tile at `corner`, as far as it lies inside `own`. */
CLF_INLINE void store_tile(const warp_state *w, clf_image out, bounds own, int2 corner)
{
    if (POOLS)
        store_pooled(w, out, own, corner + first_pixel());
    else
        store_sums(w, out, own, corner + first_pixel(), STRIDE);
}
