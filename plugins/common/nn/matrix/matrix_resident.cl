/* A conv layer on matrix units whose tile fits in local memory with all its COARSE_PLANES and
 * DIRECT_PLANES. A work-group copies the inputs once, and then computes each set of outputs in turn
 * without waiting again. */
#include "matrix_tile.cl"

CLF_INLINE void resident_layer_on_matrix_units(clf_image coarse, clf_image direct, clf_image out,
                                               global const uint4 *weights, int set_size,
                                               local void *memory)
{
    const bounds own = own_pixels(out, DIRECT_SIZE);
    const uint direct_buffer = shared_address(memory);
    const uint coarse_buffer = direct_buffer + DIRECT_PLANES * DIRECT_BYTES(ROWS);
    copy_share share = plan_share(coarse, own.begin >> 1, COARSE_SIZE, 1);
    CLF_UNROLL
    for (int i = 0; i < COARSE_PLANES; i++)
        fetch_plane(&share, coarse, COARSE_SIZE, coarse_buffer + i * COARSE_BYTES(ROWS));
    share = plan_share(direct, own.begin, DIRECT_SIZE, STRIDE);
    CLF_UNROLL
    for (int i = 0; i < DIRECT_PLANES; i++)
        fetch_plane(&share, direct, DIRECT_SIZE, direct_buffer + i * DIRECT_BYTES(ROWS));
    finish_copies();

    weights += own_item() % WARP;
    int sets = out.extent.z / PLANES;
    CLF_NO_UNROLL
    do {
        warp_state w;
        start_sums(&w, weights);
        start_coarse_weights(&w, weights, COARSE_PLANES);
        CLF_UNROLL
        for (int i = 0; i < COARSE_PLANES; i++)
            add_plane(&w, coarse_buffer + i * COARSE_BYTES(ROWS), first_pixel(), coarse_form());
        start_direct_weights(&w, weights, COARSE_PLANES);
        CLF_UNROLL
        for (int i = 0; i < DIRECT_PLANES; i++)
            add_plane(&w, direct_buffer + i * DIRECT_BYTES(ROWS), first_pixel(),
                      direct_form(IS_THIN));
        store_tile(&w, out, own, own.begin);
        weights += set_size;
        out.data += PLANES * plane_bytes(out);
    } while (--sets > 0);
}
