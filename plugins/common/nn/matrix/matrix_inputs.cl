/* Copies tiles of a tensor, with their halo, to local memory. The copies are asynchronous, so that
 * they overlap the arithmetic. */
#include "matrix_shared.h"
#include "ptx.cl"
#include "tensor.cl"

/* Returns the number of this work-item in its work-group, with a range that the compiler knows. */
CLF_INLINE uint own_item(void)
{
    return (uint)get_local_id(0) % MATRIX_GROUP;
}

/* Returns the distance between a tensor's rows. It fits an int, because CLF_MAX_EXTENT limits the
 * samples of a row. */
CLF_INLINE int row_bytes(clf_image tensor)
{
    return sizeof(ushort) * (int)tensor.row_pitch;
}

CLF_INLINE long plane_bytes(clf_image tensor)
{
    return sizeof(ushort) * tensor.slice_pitch;
}

/* Returns the address that lies `rows` rows further down in a tensor. `rows` must be a constant. */
CLF_INLINE global uchar *below(global uchar *address, clf_image tensor, int rows)
{
    return rows ? advance(address, rows, row_bytes(tensor)) : address;
}

/* Returns the offset of a piece in a row of local memory. Column x has the pieces 2x and 2x + 1.
 * They are shuffled within each line of 128 bytes, so that eight pixels `stride` apart lie in
 * different banks. */
CLF_INLINE uint piece_offset(int piece, int stride)
{
    const uint offset = MARGIN_BYTES + piece * PIECE_BYTES;
    return offset ^ (offset / 8 & (2 * stride - 1) * PIECE_BYTES);
}

/* One piece that a work-item copies. */
typedef struct {
    global uchar *from;
    uint to;
    /* This counts from the tensor's first row. It is hugely negative for a column that lies outside
     * the tensor, so that one comparison tests both axes. */
    int row;
} piece_copy;

/* A work-item's share in copying a tile. It copies one piece in every few rows of one column, of
 * which `top` is the first, and perhaps an extra piece of the halo's left or right side. */
typedef struct {
    piece_copy top, extra;
} copy_share;

/* Describes the copy of the piece at `inside`, in a tile of `width` columns at `corner`. The x of
 * `inside` counts pieces, and its y counts from the upper halo. */
CLF_INLINE piece_copy plan_copy(clf_image tensor, int2 corner, int width, int stride, int2 inside)
{
    const int2 at = (corner - tensor.origin.xy) * (int2)(2, 1) - (int2)(0, 1) + inside;
    return (piece_copy){
        .from = advance(advance(tensor.data, at.x, PIECE_BYTES), at.y, row_bytes(tensor)),
        .to = as_a_whole(inside.y * PITCH_BYTES(width) + piece_offset(inside.x, stride)),
        .row = (uint)at.x < 2 * tensor.extent.x ? at.y : INT_MIN};
}

/* Works out this work-item's share for the tile of `size` pixels at `corner`. */
CLF_INLINE copy_share plan_share(clf_image tensor, int2 corner, int2 size, int stride)
{
    const uint item = own_item(), pieces = 2 * size.x;
    const int2 top = (int2)(item % pieces, item / pieces);
    const int2 extra = (int2)(item % 2 + (item & 2 ? pieces : -2), item / 4);
    return (copy_share){plan_copy(tensor, corner, size.x, stride, top),
                        plan_copy(tensor, corner, size.x, stride, extra)};
}

/* Moves a share by some rows and planes. */
CLF_INLINE void move_share(copy_share *share, clf_image tensor, int rows, int planes)
{
    const long bytes = (long)rows * row_bytes(tensor) + planes * plane_bytes(tensor);
    share->top.from += bytes;
    share->extra.from += bytes;
    share->top.row += rows;
    share->extra.row += rows;
}

/* Starts copying the piece that lies `rows` rows below the one that `c` describes. */
CLF_INLINE void fetch_piece(piece_copy c, clf_image tensor, int rows, uint buffer, int width)
{
    start_copy(buffer + c.to + rows * PITCH_BYTES(width), below(c.from, tensor, rows),
               (uint)(c.row + rows) < (uint)tensor.extent.y);
}

/* Starts copying the share's plane to the local address `buffer`, and moves to the next plane. */
CLF_INLINE void fetch_plane(copy_share *share, clf_image tensor, int2 size, uint buffer)
{
    const int item = own_item(), rows = size.y + 2, pieces = 2 * size.x;
    CLF_UNROLL
    for (int y = 0; y < rows; y += MATRIX_GROUP / pieces)
        if (item < (rows - y) * pieces)
            fetch_piece(share->top, tensor, y, buffer, size.x);
    if (item < 4 * rows)
        fetch_piece(share->extra, tensor, 0, buffer, size.x);
    move_share(share, tensor, 0, 1);
}

/* The local addresses of two buffers: one whose inputs are arriving, and one that is in use. */
typedef struct {
    uint filling, ready;
} buffers;

/* Waits for the buffer that is being filled, and lets the two buffers change places. */
CLF_INLINE void swap_buffers(buffers *b)
{
    finish_copies();
    *b = (buffers){b->ready, b->filling};
}
