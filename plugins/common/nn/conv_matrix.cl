/* A conv layer on NVIDIA's matrix units, with half inputs and float sums.
 *
 * A work-group computes PLANES planes of outputs for a tile of 32 by 2 * ROWS pixels. Each of its
 * four warps takes 16 by ROWS of those pixels: a quadrant of the tile or, with a coarse input, the
 * pixels of one parity.
 *
 * Inputs pass through two buffers in local memory, so that the next step's inputs arrive while this
 * step's are used. Each of the first steps holds a few coarse planes, and each later one holds a
 * direct plane. A row of 16 pixels is loaded once for a whole column of taps. Weights come straight
 * from the cache, in the order and the layout in which they are used.
 */
#include "ptx.cl"
#include "tensor.cl"

#define HEIGHT      (2 * ROWS)
#define DIRECT_SIZE (int2)(TILE_WIDTH, HEIGHT)
#define COARSE_SIZE (int2)(TILE_WIDTH / 2, ROWS)
#define STRIDE      (HAS_COARSE ? 2 : 1) /* The distance between a warp's pixels. */

/* In local memory, one plane of a pixel is two pieces of 16 bytes. Each row starts with a margin
 * that holds the halo, so that the tile's own columns start on a line of 128 bytes, as they do in
 * the tensor. */
#define PIECE_BYTES     16
#define DIRECT_PITCH    ((TILE_WIDTH + MATRIX_MARGIN) * 2 * PIECE_BYTES)
#define COARSE_PITCH    ((TILE_WIDTH / 2 + MATRIX_MARGIN) * 2 * PIECE_BYTES)
#define STEP_BYTES      (DIRECT_PITCH * (HEIGHT + 2))
#define COARSE_BYTES    (COARSE_PITCH * (ROWS + 2))
#define COARSE_PER_STEP (STEP_BYTES / COARSE_BYTES)

/* The registers of one lane of a warp. */
typedef struct {
    float4 sums[ROWS][PLANES][2];
    /* A ring of weights that are being loaded ahead of their use. The part in use has 4 entries for
     * 2x2 taps and 3 for 3x3, so that its length divides the number of taps. */
    uint4 ahead[MATRIX_MAX_AHEAD];
    global const uint4 *weights; /* The next weights to load. */
} warp_state;

/* Returns the byte offset in a row of piece `side` (0 or 1) of column x. Pieces are shuffled within
 * each line of 128 bytes, so that eight pixels `stride` apart lie in different banks. */
CLF_INLINE uint piece_offset(int x, int side, int stride)
{
    const uint column = x + MATRIX_MARGIN;
    return ((2 * column + side) ^ (column / 4 % (2 * stride))) * PIECE_BYTES;
}

/* A work-item's share in copying a tile and its halo to local memory. It copies one piece in every
 * few rows of one column, and perhaps an extra piece of the halo's left or right side. */
typedef struct {
    global const uchar *from, *extra_from;
    uint to, extra_to;
    int y;
    uint rows; /* The tensor's height, or 0 if the column lies outside the tensor. */
    bool extra_is_real;
} copy_share;

/* Works out this work-item's share for the tile of `size` pixels at `corner`. */
CLF_INLINE copy_share plan_copies(clf_image tensor, int2 corner, int2 size, int stride)
{
    const int item = get_local_id(0), side = item % 2,
              pitch = (size.x + MATRIX_MARGIN) * 2 * PIECE_BYTES;
    const int2 own = (int2)(item / 2 % size.x, item / 2 / size.x - 1);
    const int2 extra = (int2)(item / 2 % 2 ? size.x : -1, item / 4 - 1);
    const int2 at = corner + own - tensor.origin.xy;
    copy_share c;
    c.from = tensor.data + 2 * tensor_index(tensor, corner + own, 0) + side * PIECE_BYTES;
    c.extra_from = c.from + 2 * ((extra.y - own.y) * tensor.row_pitch + (extra.x - own.x) * PLANE);
    c.to = (own.y + 1) * pitch + piece_offset(own.x, side, stride);
    c.extra_to = (extra.y + 1) * pitch + piece_offset(extra.x, side, stride);
    c.y = at.y;
    c.rows = (uint)at.x < (uint)tensor.extent.x ? tensor.extent.y : 0;
    c.extra_is_real = holds(tensor, corner + extra);
    return c;
}

/* Starts copying the tensor's next plane to the local address `buffer`. */
CLF_INLINE void fetch_plane(copy_share *c, clf_image tensor, int2 size, uint buffer)
{
    const int item = get_local_id(0), rows = size.y + 2, rows_at_once = MATRIX_GROUP / 2 / size.x;
    global const uchar *from = c->from;
    CLF_UNROLL
    for (int y = 0; y < rows; y += rows_at_once, from += 2 * rows_at_once * tensor.row_pitch)
        if (y + rows_at_once <= rows || item < (rows - y) * 2 * size.x)
            start_copy(buffer + c->to + y * (size.x + MATRIX_MARGIN) * 2 * PIECE_BYTES, from,
                       c->y + y < c->rows);
    if (item < 4 * rows)
        start_copy(buffer + c->extra_to, c->extra_from, c->extra_is_real);
    c->from += 2 * tensor.slice_pitch;
    c->extra_from += 2 * tensor.slice_pitch;
}

/* Starts copying as many of the remaining `planes` coarse planes as fit in one buffer. */
CLF_INLINE void fetch_coarse(copy_share *c, clf_image coarse, int planes, uint buffer)
{
    CLF_NO_UNROLL
    for (int i = 0; i < min(planes, COARSE_PER_STEP); i++)
        fetch_plane(c, coarse, COARSE_SIZE, buffer + i * COARSE_BYTES);
}

/* Fills the ring with the first weights of an input that has `taps` by `taps` of them. */
CLF_INLINE void start_weights(warp_state *w, global const uint4 *weights, int taps)
{
    CLF_UNROLL
    for (int i = 0; i < (taps == 2 ? 4 : 3); i++)
        w->ahead[i] = weights[i * WARP];
    w->weights = weights + (taps == 2 ? 4 : 3) * WARP;
}

/* Adds `taps` by `taps` weights on one plane of inputs to the sums. `first` is the position of the
 * warp's first pixel in the tile. */
CLF_INLINE void add_plane(warp_state *w, uint buffer, int2 first, int pitch, int stride, int taps)
{
    const int depth = taps == 2 ? 4 : 3, lane = get_local_id(0) % WARP;
    CLF_UNROLL
    for (int x = 0; x < taps; x++) {
        const uint column = buffer + first.y * pitch +
                            piece_offset(first.x + lane % 16 * stride + x - 1, lane / 16, stride);
        uint4 rows[2 * ROWS + 1];
        CLF_UNROLL
        for (int y = 0; y < taps; y++) {
            CLF_UNROLL
            for (int row = 0; row < ROWS; row++)
                if (y < stride || row == ROWS - 1)
                    rows[row * stride + y] = load_matrix(column + (row * stride + y) * pitch);
            CLF_UNROLL
            for (int plane = 0; plane < PLANES; plane++) {
                const int turn = (x * taps + y) * PLANES + plane;
                const uint4 weights = w->ahead[turn % depth];
                w->ahead[turn % depth] = w->weights[turn * WARP];
                CLF_UNROLL
                for (int row = 0; row < ROWS; row++) {
                    float4 *sums = w->sums[row][plane];
                    sums[0] = multiply_matrices(sums[0], rows[row * stride + y], weights.xy);
                    sums[1] = multiply_matrices(sums[1], rows[row * stride + y], weights.zw);
                }
            }
        }
    }
    w->weights += taps * taps * PLANES * WARP;
}

/* Converts a lane's sums to halves. The lane has four neighbouring channels of two pixels: `xy` is
 * pixel lane / 4 of the warp's row, and `zw` is the pixel 8 further on. */
CLF_INLINE uint4 results(const float4 *sums)
{
    return (uint4)(to_halves(sums[0].xy, RECTIFIES), to_halves(sums[1].xy, RECTIFIES),
                   to_halves(sums[0].zw, RECTIFIES), to_halves(sums[1].zw, RECTIFIES));
}

/* Stores a lane's four channels in `count` rows, `stride` apart, of each plane. */
CLF_INLINE void store_column(clf_image out, int2 at, int first_plane, int count, int stride,
                             uint2 halves[PLANES][ROWS])
{
    global uchar *top = out.data + 2 * tensor_index(out, at, first_plane) + get_local_id(0) % 4 * 8;
    const int2 room = out.origin.xy + out.extent.xy - at;
    const int rows = room.x > 0 && get_local_id(0) % 4 * 4 < out.channels ? room.y : 0;
    CLF_UNROLL
    for (int plane = 0; plane < PLANES; plane++, top += 2 * out.slice_pitch) {
        global uchar *to = top;
        CLF_UNROLL
        for (int row = 0; row < count; row++, to += 2 * stride * out.row_pitch)
            if (row * stride < rows)
                *(global uint2 *)to = halves[plane][row];
    }
}

/* Stores a warp's sums, after pooling if the conv layer pools. `near` is each lane's first pixel,
 * and `far` the one 8 further on. */
CLF_INLINE void store_results(const warp_state *w, clf_image out, int2 first, int first_plane)
{
    const int pixel = get_local_id(0) % WARP / 4;
    uint2 near[PLANES][ROWS], far[PLANES][ROWS];
    CLF_UNROLL
    for (int i = 0; i < PLANES * ROWS; i++) {
        const uint4 halves = results(w->sums[i % ROWS][i / ROWS]);
        near[i / ROWS][i % ROWS] = halves.xy;
        far[i / ROWS][i % ROWS] = halves.zw;
    }
    if (!POOLS) {
        store_column(out, first + (int2)(STRIDE * pixel, 0), first_plane, ROWS, STRIDE, near);
        store_column(out, first + (int2)(STRIDE * (pixel + 8), 0), first_plane, ROWS, STRIDE, far);
        return;
    }
    /* Pooling pairs two lanes that hold neighbouring pixels. One lane finishes their near pixels,
     * and the other their far ones. */
    const int takes_far = pixel % 2;
    uint2 pooled[PLANES][ROWS];
    CLF_UNROLL
    for (int i = 0; i < PLANES * ROWS; i += 2) {
        const int plane = i / ROWS, row = i % ROWS;
        const uint2 a = larger_halves(near[plane][row], near[plane][row + 1]);
        const uint2 b = larger_halves(far[plane][row], far[plane][row + 1]);
        pooled[plane][row / 2] = larger_halves(takes_far ? b : a, exchange(takes_far ? a : b, 4));
    }
    store_column(out, first / 2 + (int2)(pixel / 2 + takes_far * 4, 0), first_plane, ROWS / 2, 1,
                 pooled);
}

/* Each set of PLANES planes of outputs has `set_size` elements of `weights`: first its biases, then
 * the folded weights of the coarse input for each parity, and then the weights of the direct
 * input. */
CLF_INLINE void layer_on_matrix_units(clf_image coarse, clf_image direct, clf_image out,
                                      global const uint4 *weights, int set_size, local void *tiles)
{
    const uint item = get_local_id(0);
    const int lane = item % WARP, warp = item / WARP;
    const int set = clf_group_id(0);
    const int2 corner = out.origin.xy * (POOLS ? 2 : 1) +
                        (int2)(clf_group_id(1) * TILE_WIDTH, clf_group_id(2) * HEIGHT);
    const int2 first = (int2)(warp % 2, warp / 2) * (HAS_COARSE ? (int2)1 : (int2)(16, ROWS));
    const int coarse_planes = HAS_COARSE ? coarse.extent.z : 0;
    uint current = shared_address(tiles);
    /* Subtracting one buffer's address from this sum gives that of the other buffer. */
    const uint both = 2 * current + STEP_BYTES;
    copy_share c = HAS_COARSE ? plan_copies(coarse, corner / 2, COARSE_SIZE, 1)
                              : plan_copies(direct, corner, DIRECT_SIZE, 1);
    if (HAS_COARSE)
        fetch_coarse(&c, coarse, coarse_planes, current);
    else
        fetch_plane(&c, direct, DIRECT_SIZE, current);

    warp_state w;
    weights += set * set_size + lane;
    CLF_UNROLL
    for (int i = 0; i < PLANES * ROWS; i++) {
        const float4 bias = as_float4(weights[i / ROWS * WARP]);
        w.sums[i % ROWS][i / ROWS][0] = bias.xyxy;
        w.sums[i % ROWS][i / ROWS][1] = bias.zwzw;
    }
    weights += PLANES * WARP;

    const int parity_size = coarse_planes * FOLDED_TAPS * PLANES * WARP;
    if (HAS_COARSE)
        start_weights(&w, weights + warp * parity_size, 2);
    CLF_NO_UNROLL
    for (int left = coarse_planes; left > 0; left -= COARSE_PER_STEP, current = both - current) {
        finish_copies();
        if (left > COARSE_PER_STEP) {
            fetch_coarse(&c, coarse, left - COARSE_PER_STEP, both - current);
        } else {
            c = plan_copies(direct, corner, DIRECT_SIZE, STRIDE);
            fetch_plane(&c, direct, DIRECT_SIZE, both - current);
        }
        CLF_NO_UNROLL
        for (int i = 0; i < min(left, COARSE_PER_STEP); i++)
            add_plane(&w, current + i * COARSE_BYTES, first, COARSE_PITCH, 1, 2);
    }

    start_weights(&w, weights + PARITIES * parity_size, 3);
    CLF_NO_UNROLL
    for (int left = direct.extent.z; left > 0; left--, current = both - current) {
        finish_copies();
        if (left > 1)
            fetch_plane(&c, direct, DIRECT_SIZE, both - current);
        add_plane(&w, current, first, DIRECT_PITCH, STRIDE, 3);
    }
    store_results(&w, out, corner + first, set * PLANES);
}
