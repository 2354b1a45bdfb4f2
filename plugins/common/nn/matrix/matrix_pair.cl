/* Two conv layers in a row on matrix units. The first takes DIRECT_PLANES planes and gives one set,
 * which stays in local memory. That saves writing and reading a whole tensor.
 *
 * A work-group walks down a strip of the image, a tile at a time. Two buffers take turns, as in
 * matrix_streamed.cl, and the last step of each tile holds the first conv layer's results.
 *
 * The second conv layer's tile lies one pixel further right and one higher than the first one's.
 * Its last two columns lack inputs, and so do the strip's first two rows; neither are stored.
 */
#include "matrix_tile.cl"

#define PLANE_BYTES DIRECT_BYTES(ROWS)
#define ROW_BYTES   PITCH_BYTES(TILE_WIDTH)

/* A lane's results in the last two rows of a tile, which are the upper halo of the next tile. */
enum { CARRIED = 2 * 2 };

/* Starts copying as many planes from number `first` on as fit in one buffer. */
CLF_INLINE void fetch_step(copy_share *share, clf_image direct, int first, uint buffer)
{
    CLF_UNROLL
    for (int i = 0; i < PAIR_BUFFER_PLANES; i++)
        if (first + i < DIRECT_PLANES)
            fetch_plane(share, direct, DIRECT_SIZE, buffer + i * PLANE_BYTES);
}

/* Computes the first conv layer's sums. Its first step must be on its way. */
CLF_INLINE void sum_first(warp_state *w, global const uint4 *weights, clf_image direct,
                          copy_share *share, buffers *b)
{
    start_sums(w, weights);
    start_direct_weights(w, weights, 0, 0);
    CLF_UNROLL
    for (int plane = 0; plane < DIRECT_PLANES; plane++) {
        const int slot = plane % PAIR_BUFFER_PLANES;
        if (slot == 0) {
            swap_buffers(b);
            fetch_step(share, direct, plane + PAIR_BUFFER_PLANES, b->filling);
        }
        add_plane(w, b->ready + slot * PLANE_BYTES, first_pixel(), direct_form(IS_THIN));
    }
}

/* Puts a lane's channels of its pixel number `i` in local memory. Pixel 0 is the near one of its
 * first row, and goes to `to`. */
CLF_INLINE void keep_pixel(local uchar *to, int i, uint4 halves)
{
    to += i / 2 * ROW_BYTES + i % 2 * 8 * PIXEL_BYTES;
    if (PLANES == 2)
        *(local uint4 *)to = halves;
    else
        *(local uint2 *)to = halves.xy;
}

/* Puts the first conv layer's results for the tile at `corner` in a buffer, below the two rows that
 * the lower warps have `carried` from the tile above. Results outside the image become 0, which is
 * how a tensor would be read there. Returns their marks. */
CLF_INLINE uint keep_sums(const warp_state *w, uint4 *carried, local uchar *buffer,
                          clf_image direct, int2 corner)
{
    const int2 near = near_pixel(first_pixel(), 1);
    uint4 pixels[2 * ROWS];
    CLF_UNROLL
    for (int i = 0; i < 2 * ROWS; i++)
        pixels[i] = finish_pixel(w, i / 2, i % 2, FIRST_RECTIFIES);
    if (!holds(direct, corner) || !holds(direct, corner + DIRECT_SIZE - 1)) {
        keep_branch();
        CLF_UNROLL
        for (int i = 0; i < 2 * ROWS; i++)
            pixels[i] = holds(direct, corner + near + (int2)(i % 2 * 8, i / 2)) ? pixels[i] : 0;
    }

    const uint channel = own_channel(), piece = channel % PLANE / PIECE_CHANNELS;
    buffer += channel / PLANE * PLANE_BYTES + piece_offset(2 * (near.x - 1) + piece, 1) +
              channel % PIECE_CHANNELS * sizeof(ushort);
    uint marks = 0;
    CLF_UNROLL
    for (int i = 0; i < 2 * ROWS; i++) {
        keep_pixel(buffer + (near.y + 2) * ROW_BYTES, i, pixels[i]);
        marks = mark_halves(marks, pixels[i]);
    }
    CLF_UNROLL
    for (int i = 0; i < CARRIED; i++) {
        if (near.y > 0)
            keep_pixel(buffer, i, carried[i]);
        carried[i] = pixels[2 * ROWS - CARRIED + i];
    }
    return marks;
}

/* Computes and stores a second conv layer that has a narrow output. Half of the columns of each
 * product are for one row of pixels, and half for the row below. Returns the marks. */
CLF_INLINE uint finish_narrow(uint buffer, global const uint4 *weights, clf_image out, bounds own,
                              int2 corner)
{
    float4 sums[ROWS / 2];
    CLF_UNROLL
    for (int i = 0; i < ROWS / 2; i++)
        sums[i] = as_float4(*weights);
    CLF_UNROLL
    for (int column = 0; column < PLANES * 3; column++) {
        uint4 pixels[ROWS + 2];
        CLF_UNROLL
        for (int row = 0; row < ROWS + 2; row++)
            pixels[row] = load_pixels(buffer + column / 3 * PLANE_BYTES + row * ROW_BYTES,
                                      first_pixel(), column % 3, direct_form(false));
        CLF_UNROLL
        for (int y = 0; y < NARROW_ROWS; y++) {
            const uint4 two_taps = weights[(1 + (column * NARROW_ROWS + y) / 2) * WARP];
            CLF_UNROLL
            for (int i = 0; i < ROWS / 2; i++)
                sums[i] = multiply_matrices(sums[i], pixels[2 * i + y],
                                            y % 2 ? two_taps.zw : two_taps.xy);
        }
    }

    const uint lane = own_item() % WARP, channel = lane % 2 * 2;
    const int2 near = corner + first_pixel() + (int2)(lane / 4, lane / 2 % 2);
    global uchar *top = find_target(out, near, channel);
    uint marks = 0;
    CLF_UNROLL
    for (int i = 0; i < ROWS; i++) {
        const int2 step = (int2)(i % 2 * 8, i / 2 * 2);
        const uint halves = finish_product(sums[i / 2], i % 2, RECTIFIES);
        if (may_write(out, own, near + step, channel)) {
            ((global uint *)below(top, out, step.y))[step.x * NARROW_PLANE / 2] = halves;
            marks = CHECKS ? mark_overflow(marks, halves) : 0;
        }
    }
    return marks;
}

/* Computes and stores a second conv layer that gives a whole set, and returns its marks. */
CLF_INLINE uint finish_wide(uint buffer, global const uint4 *weights, clf_image out, bounds own,
                            int2 corner)
{
    warp_state w;
    start_sums(&w, weights);
    start_weights(&w, weights, 0, direct_form(false));
    CLF_UNROLL
    for (int plane = 0; plane < PLANES; plane++)
        add_plane(&w, buffer + plane * PLANE_BYTES, first_pixel(), direct_form(false));
    return store_tile(&w, out, own, corner);
}

/* Each work-group computes `height` rows of the second conv layer. */
CLF_INLINE void pair_on_matrix_units(clf_image direct, clf_image out, int height,
                                     global const uint4 *first_weights,
                                     global const uint4 *second_weights, global int *overflow,
                                     local void *memory)
{
    const int z = own_slice(out, 1);
    direct = find_planes(direct, DIRECT_PLANES, z, 0).tensor;
    out = part_for_set(out, IS_NARROW ? 1 : PLANES, 0, z);
    const bounds own = own_pixels(out, (int2)(PAIR_WIDTH, height));
    const uint start = shared_address(memory);
    buffers b = {start, start + PAIR_BUFFER_PLANES * PLANE_BYTES};
    int2 corner = own.begin - 1;
    copy_share share = plan_share(direct, corner, DIRECT_SIZE, 1);
    fetch_step(&share, direct, 0, b.filling);
    uint4 carried[CARRIED] = {0};
    CLF_NO_UNROLL
    for (bool goes_on = true; goes_on; corner.y += HEIGHT) {
        /* The compiler would otherwise try to keep all the weights in registers for good. */
        const uint lane = own_item() % WARP + unknown_zero();
        warp_state w;
        sum_first(&w, first_weights + lane, direct, &share, &b);
        local uchar *kept = (local uchar *)memory + (b.filling - start);
        report_marks(keep_sums(&w, carried, kept, direct, corner), overflow);
        swap_buffers(&b);

        goes_on = corner.y + HEIGHT - 1 < own.end.y;
        move_share(&share, direct, HEIGHT, -DIRECT_PLANES);
        if (goes_on)
            fetch_step(&share, direct, 0, b.filling);
        const int2 second = corner + (int2)(1, -1);
        report_marks(IS_NARROW ? finish_narrow(b.ready, second_weights + lane, out, own, second)
                               : finish_wide(b.ready, second_weights + lane, out, own, second),
                     overflow);
    }
}
