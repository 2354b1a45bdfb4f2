/* A conv layer of one slice of 3x3 taps on matrix units, whose tile fits in local memory with all
 * its SIDE_PLANES and DIRECT_PLANES. A work-group copies the inputs once, and then computes each
 * set of outputs in turn without waiting again. */
#include "matrix_tile.cl"

CLF_INLINE void resident_layer_on_matrix_units(MATRIX_PARAMETERS, local void *memory)
{
    const int z = own_slice(out, 1);
    const bounds own = own_pixels(out, DIRECT_SIZE);
    const uint direct_buffer = shared_address(memory);
    const uint side_buffer = direct_buffer + DIRECT_PLANES * DIRECT_BYTES(ROWS);
    side = find_planes(side, SIDE_PLANES, z, HALVES_DEPTH).tensor;
    direct = find_planes(direct, DIRECT_PLANES, z, 0).tensor;
    copy_share share = plan_share(side, own.begin >> IS_COARSE, SIDE_SIZE, 1);
    CLF_UNROLL
    for (int i = 0; i < SIDE_PLANES; i++)
        fetch_plane(&share, side, SIDE_SIZE, side_buffer + i * SIDE_BYTES);
    share = plan_share(direct, own.begin, DIRECT_SIZE, STRIDE);
    CLF_UNROLL
    for (int i = 0; i < DIRECT_PLANES; i++)
        fetch_plane(&share, direct, DIRECT_SIZE, direct_buffer + i * DIRECT_BYTES(ROWS));
    finish_copies();

    weights += own_item() % WARP;
    int set = 0;
    CLF_NO_UNROLL
    do {
        warp_state w;
        start_sums(&w, weights);
        start_side_weights(&w, weights, SIDE_PLANES, 0);
        CLF_UNROLL
        for (int i = 0; i < SIDE_PLANES; i++)
            add_plane(&w, side_buffer + i * SIDE_BYTES, first_pixel(), side_form());
        start_direct_weights(&w, weights, SIDE_PLANES, 0);
        CLF_UNROLL
        for (int i = 0; i < DIRECT_PLANES; i++)
            add_plane(&w, direct_buffer + i * DIRECT_BYTES(ROWS), first_pixel(),
                      direct_form(IS_THIN));
        finish_set(&w, out, residual, out_planes, biases, sets, set, z, own, overflow);
        weights += set_size;
    } while (++set < sets);
}
