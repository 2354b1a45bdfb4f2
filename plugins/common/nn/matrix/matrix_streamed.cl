/* A conv layer of 3x3 taps and any size on matrix units. A work-group computes one set of outputs
 * for one tile.
 *
 * Inputs pass through two buffers in local memory, so that the next step's inputs arrive while this
 * step's are used. Each of the first steps holds one plane of the side input, or a few if that is
 * coarse, and each later one holds a direct plane. Further slices of taps are simply further
 * planes. The loops test at their ends, because otherwise the compiler sets the sums twice.
 */
#include "matrix_tile.cl"

#define SIDE_PER_STEP (DIRECT_BYTES(ROWS) / SIDE_BYTES)

/* The copying of the side input. */
typedef struct {
    copy_share share;
    int planes;               /* A slice has so many. */
    int slice, left_in_slice; /* These say which plane comes next, if HALVES_DEPTH is set. */
} side_copy;

/* Starts copying as many of the side input's planes that are `left` as fit in one buffer. */
CLF_INLINE void fetch_side(side_copy *copy, clf_image side, int left, uint buffer)
{
    int i = 0;
    CLF_NO_UNROLL
    do {
        fetch_plane(&copy->share, side, SIDE_SIZE, buffer + i * SIDE_BYTES);
        if (HALVES_DEPTH && --copy->left_in_slice == 0) {
            /* An odd slice repeats the even one before it. */
            copy->left_in_slice = copy->planes;
            move_share(&copy->share, side, 0, ++copy->slice % 2 ? -copy->planes : 0);
        }
    } while (++i < min(left, SIDE_PER_STEP));
}

/* Starts copying the first direct plane of the tile at `corner`, and returns the share for the next
 * one. */
CLF_INLINE copy_share start_direct(clf_image direct, int2 corner, uint buffer)
{
    copy_share share = plan_share(direct, corner, DIRECT_SIZE, STRIDE);
    fetch_plane(&share, direct, DIRECT_SIZE, buffer);
    return share;
}

/* Sets the sums to the biases plus the side input's part. It ends as start_direct does. */
CLF_INLINE copy_share sum_side(warp_state *w, global const uint4 *weights, plane_run side,
                               int planes, clf_image direct, int2 corner, buffers *b)
{
    int left = side.count;
    side_copy copy = {plan_share(side.tensor, corner >> IS_COARSE, SIDE_SIZE, 1), planes,
                      side.slice, planes};
    fetch_side(&copy, side.tensor, left, b->filling);
    start_sums(w, weights);
    start_side_weights(w, weights, SIZE_Z * planes, side.skipped);
    CLF_NO_UNROLL
    do {
        swap_buffers(b);
        const uint end = b->ready + min(left, SIDE_PER_STEP) * SIDE_BYTES;
        left -= SIDE_PER_STEP;
        if (left > 0)
            fetch_side(&copy, side.tensor, left, b->filling);
        else if (HAS_DIRECT)
            copy.share = start_direct(direct, corner, b->filling);
        uint buffer = b->ready;
        CLF_NO_UNROLL
        do
            add_plane(w, buffer, first_pixel(), side_form());
        while (SIDE_PER_STEP > 1 && (buffer += SIDE_BYTES) < end);
    } while (left > 0);
    return copy.share;
}

/* Adds the direct input to the sums. Its first plane must be on its way. */
CLF_INLINE void sum_direct(warp_state *w, plane_run direct, copy_share *share, buffers *b)
{
    int left = IS_THIN && SIZE_Z == 1 ? 1 : direct.count;
    CLF_NO_UNROLL
    do {
        swap_buffers(b);
        if (--left > 0)
            fetch_plane(share, direct.tensor, DIRECT_SIZE, b->filling);
        add_plane(w, b->ready, first_pixel(), direct_form(IS_THIN));
    } while (left > 0);
}

CLF_INLINE void layer_on_matrix_units(MATRIX_PARAMETERS, local void *memory)
{
    const uint set = own_share(sets);
    const int z = own_slice(out, sets);
    const bounds own = own_pixels(out, DIRECT_SIZE);
    const plane_run direct_run = find_planes(direct, direct_planes, z, 0);
    buffers b = {shared_address(memory), shared_address(memory) + DIRECT_BYTES(ROWS)};
    weights += set * set_size + own_item() % WARP;
    warp_state w;
    copy_share share;
    if (HAS_SIDE) {
        share = sum_side(&w, weights, find_planes(side, side_planes, z, HALVES_DEPTH), side_planes,
                         direct_run.tensor, own.begin, &b);
    } else {
        share = start_direct(direct_run.tensor, own.begin, b.filling);
        start_sums(&w, weights);
    }
    if (HAS_DIRECT) {
        start_direct_weights(&w, weights, HAS_SIDE ? SIZE_Z * side_planes : 0, direct_run.skipped);
        sum_direct(&w, direct_run, &share, &b);
    }
    finish_set(&w, out, residual, out_planes, biases, sets, set, z, own, overflow);
}
