/* A conv layer of any size on matrix units. A work-group computes one set of outputs for one tile.
 *
 * Inputs pass through two buffers in local memory, so that the next step's inputs arrive while this
 * step's are used. Each of the first steps holds a few coarse planes, and each later one holds a
 * direct plane. The loops test at their ends, because otherwise the compiler sets the sums twice.
 */
#include "matrix_tile.cl"

#define COARSE_PER_STEP (DIRECT_BYTES(ROWS) / COARSE_BYTES(ROWS))

/* Starts copying as many of the coarse planes that are `left` as fit in one buffer. */
CLF_INLINE void fetch_coarse(copy_share *share, clf_image coarse, int left, uint buffer)
{
    int i = 0;
    CLF_NO_UNROLL
    do
        fetch_plane(share, coarse, COARSE_SIZE, buffer + i * COARSE_BYTES(ROWS));
    while (++i < min(left, COARSE_PER_STEP));
}

/* Starts copying the first direct plane of the tile at `corner`, and returns the share for the next
 * one. */
CLF_INLINE copy_share start_direct(clf_image direct, int2 corner, uint buffer)
{
    copy_share share = plan_share(direct, corner, DIRECT_SIZE, STRIDE);
    fetch_plane(&share, direct, DIRECT_SIZE, buffer);
    return share;
}

/* Sets the sums to the biases plus the coarse input's part. It ends as start_direct does. */
CLF_INLINE copy_share sum_coarse(warp_state *w, global const uint4 *weights, clf_image coarse,
                                 clf_image direct, int2 corner, buffers *b)
{
    int left = coarse.extent.z;
    copy_share share = plan_share(coarse, corner >> 1, COARSE_SIZE, 1);
    fetch_coarse(&share, coarse, left, b->filling);
    start_sums(w, weights);
    start_coarse_weights(w, weights, left);
    CLF_NO_UNROLL
    do {
        swap_buffers(b);
        const uint end = b->ready + min(left, COARSE_PER_STEP) * COARSE_BYTES(ROWS);
        left -= COARSE_PER_STEP;
        if (left > 0)
            fetch_coarse(&share, coarse, left, b->filling);
        else
            share = start_direct(direct, corner, b->filling);
        uint buffer = b->ready;
        CLF_NO_UNROLL
        do
            add_plane(w, buffer, first_pixel(), coarse_form());
        while ((buffer += COARSE_BYTES(ROWS)) < end);
    } while (left > 0);
    return share;
}

CLF_INLINE void layer_on_matrix_units(clf_image coarse, clf_image direct, clf_image out,
                                      global const uint4 *weights, int set_size, local void *memory)
{
    const uint set = clf_group_id(0);
    const bounds own = own_pixels(out, DIRECT_SIZE);
    buffers b = {shared_address(memory), shared_address(memory) + DIRECT_BYTES(ROWS)};
    weights += set * set_size + own_item() % WARP;
    warp_state w;
    copy_share share;
    if (HAS_COARSE) {
        share = sum_coarse(&w, weights, coarse, direct, own.begin, &b);
    } else {
        share = start_direct(direct, own.begin, b.filling);
        start_sums(&w, weights);
    }

    start_direct_weights(&w, weights, HAS_COARSE ? coarse.extent.z : 0);
    int left = IS_THIN ? 1 : direct.extent.z;
    CLF_NO_UNROLL
    do {
        swap_buffers(&b);
        if (--left > 0)
            fetch_plane(&share, direct, DIRECT_SIZE, b.filling);
        add_plane(&w, b.ready, first_pixel(), direct_form(IS_THIN));
    } while (left > 0);
    out.data += set * PLANES * plane_bytes(out);
    store_tile(&w, out, own, own.begin);
}
