/* The tile of the kernels for NVIDIA's matrix units, which take halves and sum in float.
 *
 * A tile has 32 by 2 * ROWS pixels of one slice. Each of a work-group's four warps takes 16 by ROWS
 * of them: a quadrant or, with a coarse input, the pixels of one parity.
 *
 * On Hopper no other instruction overlaps a product: a product takes six cycles, and anything else
 * adds one or two. So these kernels try above all to run few instructions.
 */
#include "matrix_results.cl"

#define HEIGHT      (2 * ROWS)
#define DIRECT_SIZE (int2)(TILE_WIDTH, HEIGHT)
#define STRIDE      (IS_COARSE ? 2 : 1) /* The distance between a warp's pixels. */
#define SIDE_SIZE   (DIRECT_SIZE / STRIDE)
#define SIDE_BYTES  (IS_COARSE ? COARSE_BYTES(ROWS) : DIRECT_BYTES(ROWS))

/* The kernels for a single conv layer have these parameters. Its outputs are `sets` sets, and each
 * has `set_size` elements of the weights. The counts of planes are those of one slice. */
#define MATRIX_PARAMETERS                                                                          \
    clf_image side, clf_image direct, clf_image residual, clf_image out,                           \
        global const float *biases, global const uint4 *weights, int sets, int set_size,           \
        int side_planes, int direct_planes, int out_planes, global int *overflow

CLF_INLINE uint own_warp(void)
{
    return own_item() / WARP;
}

/* Returns the position of this warp's first pixel in a tile. */
CLF_INLINE int2 first_pixel(void)
{
    return (int2)(own_warp() % 2, own_warp() / 2) * (IS_COARSE ? (int2)1 : (int2)(16, ROWS));
}

CLF_INLINE input_form direct_form(bool is_thin)
{
    return (input_form){is_thin ? THIN_COLUMNS : 3, 3, STRIDE, PITCH_BYTES(TILE_WIDTH), is_thin};
}

CLF_INLINE input_form side_form(void)
{
    return IS_COARSE ? (input_form){2, 2, 1, PITCH_BYTES(TILE_WIDTH / 2), false}
                     : direct_form(false);
}

/* Starts loading the weights of a side input that has `planes` in all its slices of taps, from the
 * plane `first` on. Each warp has its own folded weights for a coarse input. */
CLF_INLINE void start_side_weights(warp_state *w, global const uint4 *weights, int planes,
                                   int first)
{
    start_weights(w, weights,
                  IS_COARSE ? (own_warp() * planes + first) * FOLDED_TAPS : first * 3 * 3,
                  side_form());
}

/* Starts loading the direct input's weights, which follow those of the side input. */
CLF_INLINE void start_direct_weights(warp_state *w, global const uint4 *weights, int side_planes,
                                     int first)
{
    const input_form form = direct_form(IS_THIN);
    start_weights(w, weights,
                  side_planes * (IS_COARSE ? PARITIES * FOLDED_TAPS : 3 * 3) +
                      first * form.columns * form.rows,
                  form);
}

/* Returns the pixels that this work-group computes, before any pooling or pixel shuffle, if each
 * takes `size`. */
CLF_INLINE bounds own_pixels(clf_image out, int2 size)
{
    const int2 origin = (out.origin.xy << POOLS) / SHUFFLE.xy;
    const int2 begin = origin + (int2)(clf_group_id(1), clf_group_id(2)) * size;
    return (bounds){begin, min(begin + size, origin + (out.extent.xy << POOLS) / SHUFFLE.xy)};
}

/* The work-groups along dimension 0 take `shares` shares of each slice. These two functions return
 * this one's share and slice. */

CLF_INLINE uint own_share(uint shares)
{
    return HAS_DEPTH ? clf_group_id(0) % shares : clf_group_id(0);
}

CLF_INLINE int own_slice(clf_image out, uint shares)
{
    return HAS_DEPTH ? out.origin.z / SHUFFLE_Z + clf_group_id(0) / shares : 0;
}

/* The planes of an input that the 3x3 taps of one slice meet. They follow one another in memory,
 * except that a coarse input may serve two slices of taps with one of its own. */
typedef struct {
    clf_image tensor; /* This starts with the first of them. */
    int count;
    int skipped; /* So many planes of taps before them lie outside the input. */
    int slice;   /* The first of them is this slice, at the result's resolution. */
} plane_run;

CLF_INLINE plane_run find_planes(clf_image tensor, int planes, int z, int halving)
{
    /* The kernels take the padding to be one pixel, so any other amount moves the input. */
    tensor.origin.xy += (int2)(BEFORE_X - 1, BEFORE_Y - 1);
    if (!HAS_DEPTH)
        return (plane_run){tensor, planes, 0, 0};
    const int top = z - BEFORE_Z, first = max(top, tensor.origin.z << halving);
    const int before = ((first >> halving) - tensor.origin.z) * planes;
    const int left = ((tensor.extent.z - before) << halving) - (first & halving) * planes;
    tensor.data += before * plane_bytes(tensor);
    return (plane_run){tensor, min((top + SIZE_Z - first) * planes, left), (first - top) * planes,
                       first};
}

/* Stores a warp's part of the tile at `corner`, as far as it lies inside `own`, and returns its
 * marks. */
CLF_INLINE uint store_tile(const warp_state *w, clf_image out, bounds own, int2 corner)
{
    return POOLS ? store_pooled(w, out, own, corner + first_pixel())
                 : store_sums(w, out, own, corner + first_pixel(), STRIDE);
}

/* Takes the sums of one set in slice z through the stages that conv_layer.h lists, and stores them.
 */
CLF_INLINE void finish_set(warp_state *w, clf_image out, clf_image residual, int out_planes,
                           global const float *biases, int sets, uint set, int z, bounds own,
                           global int *overflow)
{
    residual = part_for_set(residual, out_planes, set, z);
    if (RESIDUAL == RESIDUAL_FIRST)
        add_residual(w, residual, own, own.begin + first_pixel(), STRIDE);
    activate(w, biases + (sets + set) * (PLANES * PLANE));
    if (RESIDUAL == RESIDUAL_LAST)
        add_residual(w, residual, own, own.begin + first_pixel(), STRIDE);
    report_marks(store_tile(w, part_for_set(out, out_planes, set, z), own, own.begin), overflow);
}
