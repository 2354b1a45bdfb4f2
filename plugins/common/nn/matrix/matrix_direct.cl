/* A conv layer with any window on matrix units. A work-group computes one set of outputs for one
 * tile.
 *
 * With strides, dilations or a single tap, a tile's pixels share few inputs. So each lane loads its
 * own part of the matrices straight from the cache, and local memory is not used. A lane loads four
 * neighbouring channels at once, and the weights are ordered to match.
 */
#include "matrix_tile.cl"

/* From one row of taps to the next, all rows of pixels but the last can be used again. */
#define SHARES_ROWS (STRIDE_Y == 1 && DILATION_Y == 1)

/* Loads a lane's part of the row of 16 pixels that lies `y` rows below the one at `near`, whose
 * address is `from`. Positions count from the tensor's corner. */
CLF_INLINE uint4 load_row(clf_image tensor, global uchar *from, int2 near, int y)
{
    const bool has_row = (uint)(near.y + y) < (uint)tensor.extent.y;
    global const uint2 *own = (global const uint2 *)below(from, tensor, y);
    uint2 first = 0, second = 0;
    if (has_row && (uint)near.x < (uint)tensor.extent.x)
        first = own[0];
    if (has_row && (uint)(near.x + 8 * STRIDE_X) < (uint)tensor.extent.x)
        second = own[8 * STRIDE_X * PIXEL_BYTES / sizeof *own];
    return (uint4)(first.x, second.x, first.y, second.y);
}

/* Adds one column of the taps on one plane of inputs to the sums. */
CLF_INLINE void add_taps(warp_state *w, clf_image tensor, global uchar *from, int2 near)
{
    uint4 pixels[ROWS];
    CLF_UNROLL
    for (int y = 0; y < SIZE_Y; y++) {
        CLF_UNROLL
        for (int row = 0; row < ROWS; row++)
            pixels[row] = SHARES_ROWS && y > 0 && row + 1 < ROWS
                              ? pixels[(row + 1) % ROWS]
                              : load_row(tensor, from, near, row * STRIDE_Y + y * DILATION_Y);
        CLF_UNROLL
        for (int plane = 0; plane < PLANES; plane++, w->weights += WARP) {
            const uint4 weights = *w->weights;
            CLF_UNROLL
            for (int row = 0; row < ROWS; row++) {
                float4 *sums = &w->sums[row][2 * plane];
                sums[0] = multiply_matrices(sums[0], pixels[row], weights.xy);
                sums[1] = multiply_matrices(sums[1], pixels[row], weights.zw);
            }
        }
    }
}

/* Adds an input to the sums of a warp whose first pixel is at `first`. */
CLF_INLINE void add_input(warp_state *w, clf_image tensor, int planes, int2 first, int z)
{
    const int2 near = near_pixel(first, 1) * (int2)(STRIDE_X, STRIDE_Y) -
                      (int2)(BEFORE_X, BEFORE_Y) - tensor.origin.xy;
    global uchar *corner = advance(advance(tensor.data, near.y, row_bytes(tensor)),
                                   near.x * 4 + own_item() % 4, PIXEL_BYTES / 4);
    CLF_NO_UNROLL
    for (int tap = 0; tap < SIZE_Z; tap++) {
        const int slice = HAS_DEPTH ? z * STRIDE_Z - BEFORE_Z + tap * DILATION_Z : 0;
        if (HAS_DEPTH && !holds_slice(tensor, planes, slice)) {
            w->weights += planes * SIZE_X * SIZE_Y * TAP_SIZE;
            continue;
        }
        global uchar *from = corner + (slice - tensor.origin.z) * planes * plane_bytes(tensor);
        CLF_NO_UNROLL
        for (int plane = 0; plane < planes; plane++, from += plane_bytes(tensor)) {
            CLF_NO_UNROLL
            for (int x = 0; x < SIZE_X * DILATION_X; x += DILATION_X)
                add_taps(w, tensor, from + x * PIXEL_BYTES, near + (int2)(x, 0));
        }
    }
}

CLF_INLINE void direct_layer_on_matrix_units(MATRIX_PARAMETERS)
{
    const uint set = own_share(sets);
    const int z = own_slice(out, sets);
    const bounds own = own_pixels(out, DIRECT_SIZE);
    weights += set * set_size + own_item() % WARP;
    warp_state w;
    start_sums(&w, weights);
    w.weights = weights + BIAS_TAPS * TAP_SIZE;
    if (HAS_SIDE)
        add_input(&w, side, side_planes, own.begin + first_pixel(), z);
    add_input(&w, direct, direct_planes, own.begin + first_pixel(), z);
    finish_set(&w, out, residual, out_planes, biases, sets, set, z, own, overflow);
}
