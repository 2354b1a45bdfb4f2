/* The linear methods of `demosaic` on a GPU, where memory limits the speed, and stores are three
 * quarters of the traffic.
 *
 * A work-item computes two columns of ROWS rows in registers. Tiles start on a red or blue pixel,
 * so the compiler knows the kind of each pixel. All loads are started at once, and the cache serves
 * those that neighbours share. Storing RGB straight from the registers would write each line of
 * memory in several scattered parts, so the work-group gathers its tile in local memory and copies
 * it out in wide pieces.
 */
#include "linear.cl"
#include "pairs.cl"

/* The extents of the input that one work-item reads. */
#define WINDOW_ROWS (ROWS + 2 * MHC_HALO)
#define WINDOW_SIDE (2 + 2 * MHC_HALO)

/* Applies the mirror border without branches. For a position further out than MHC_HALO the result
 * is wrong, but still lies inside the line. */
CLF_INLINE int mirrored(int position, int length)
{
    const int last = length - 1;
    return min((int)abs(last - (int)abs(last - (int)abs(position))), last);
}

/* Loads a work-item's input as raw pairs of samples, with one access for each pair if the input is
 * aligned and crosses no border. */
CLF_INLINE void load_pairs(clf_image in, int3 corner, pair pairs[WINDOW_ROWS][WINDOW_SIDE / 2])
{
    const int bytes = clf_sample_bytes(in.type);
    const long top = clf_index(in, corner.x, corner.y, corner.z);
    const bool is_inside = (corner.x | corner.y) >= 0 && corner.x + WINDOW_SIDE <= in.extent.x &&
                           corner.y + WINDOW_ROWS <= in.extent.y;
    if (is_inside && address_bits(in, top) % (2 * bytes) == 0) {
        global const uchar *row = address_of(in, top);
        CLF_UNROLL
        for (int y = 0; y < WINDOW_ROWS; y++, row += in.row_pitch * bytes) {
            CLF_UNROLL
            for (int x = 0; x < WINDOW_SIDE; x += 2)
                pairs[y][x / 2] = load_aligned_pair(in.type, row + x * bytes);
        }
        return;
    }
    CLF_UNROLLED_FOR (y, WINDOW_ROWS) {
        global const uchar *row =
            address_of(in, clf_index(in, 0, mirrored(corner.y + y, in.extent.y), corner.z));
        CLF_UNROLL
        for (int x = 0; x < WINDOW_SIDE; x += 2)
            pairs[y][x / 2] = load_any_pair(in.type, row, mirrored(corner.x + x, in.extent.x),
                                            mirrored(corner.x + x + 1, in.extent.x));
    }
}

CLF_INLINE void read_window(clf_image in, int3 corner, float window[WINDOW_ROWS][WINDOW_SIDE])
{
    pair pairs[WINDOW_ROWS][WINDOW_SIDE / 2];
    load_pairs(in, corner, pairs);
    CLF_UNROLL
    for (int y = 0; y < WINDOW_ROWS; y++) {
        CLF_UNROLL
        for (int x = 0; x < WINDOW_SIDE; x += 2) {
            const float2 samples = unpack(in.type, pairs[y][x / 2]);
            window[y][x] = samples.x;
            window[y][x + 1] = samples.y;
        }
    }
}

CLF_INLINE colours interpolate(float w[WINDOW_ROWS][WINDOW_SIDE], int x, int y)
{
    const surroundings s = {
        .centre = w[y][x],
        .near_x = w[y][x - 1] + w[y][x + 1],
        .near_y = w[y - 1][x] + w[y + 1][x],
        .far_x = w[y][x - 2] + w[y][x + 2],
        .far_y = w[y - 2][x] + w[y + 2][x],
        .diagonal = (w[y - 1][x - 1] + w[y - 1][x + 1]) + (w[y + 1][x - 1] + w[y + 1][x + 1]),
    };
    if ((x + y) % 2)
        return at_green(s);
    return at_chroma(s);
}

/* Applies any fused stages to a pixel; without them, put_pair does all that is needed. A pixel
 * outside the image borrows a position inside it, so that the stages' other inputs can be read
 * there. */
CLF_INLINE rgb finish(clf_image out, int3 at, rgb pixel, float white)
{
    if (!clf_is_fused(out))
        return pixel;
    pixel = finished_pixel(out, clamp(at, (int3)0, out.extent - 1), pixel, white);
    if (out.stored_type == CLF_I16) { /* put_pair would turn NaN into -32768, not 0. */
        pixel.red = clf_rounded(CLF_I16, pixel.red);
        pixel.green = clf_rounded(CLF_I16, pixel.green);
        pixel.blue = clf_rounded(CLF_I16, pixel.blue);
    }
    return pixel;
}

CLF_INLINE int tile_row_bytes(clf_image out)
{
    return 2 * GROUP * 3 * clf_sample_bytes(out.type);
}

/* Copies the first `bytes` of each row of the tile that lies inside the image, in pieces of `piece`
 * bytes. */
CLF_INLINE void copy_out(clf_image out, int3 first, local const uchar *tile, int bytes, int piece)
{
    const int sample_bytes = clf_sample_bytes(out.type), own = get_local_id(0) * piece;
    global uchar *to = address_of(out, clf_index(out, 3 * first.x, first.y, first.z)) + own;
    CLF_UNROLL
    for (int y = 0; y < ROWS; y++, to += out.row_pitch * sample_bytes) {
        const bool is_inside = (uint)(first.y + y) < (uint)out.extent.y;
        CLF_UNROLL
        for (int at = 0; at < tile_row_bytes(out); at += GROUP * piece)
            if (is_inside && own + at < bytes)
                copy_piece(to + at, tile + y * tile_row_bytes(out) + own + at, piece);
    }
}

/* Copies the tile out in the widest pieces that the output's alignment allows. */
CLF_INLINE void write_tile(clf_image out, int3 first, local const uchar *tile)
{
    const int sample_bytes = clf_sample_bytes(out.type);
    const int bytes = min(2 * GROUP, out.extent.x - first.x) * 3 * sample_bytes;
    const uint bits = address_bits(out, clf_index(out, 3 * first.x, first.y, first.z)) | bytes;
    if (bits % 16 == 0)
        copy_out(out, first, tile, bytes, 16);
    else if (sample_bytes < 4 && bits % 4 == 0)
        copy_out(out, first, tile, bytes, 4);
    else if (sample_bytes < 2 && bits % 2 == 0)
        copy_out(out, first, tile, bytes, 2);
    else
        copy_out(out, first, tile, bytes, sample_bytes);
}

CLF_INLINE void demosaic_tiles(clf_image in, clf_image out, int red_x, int red_y, float white,
                               local uchar *tile)
{
    const int item = get_local_id(0);
    const int3 first =
        (int3)(clf_group_id(0) * 2 * GROUP, clf_group_id(1) * ROWS - starts_green(red_x, red_y, 0),
               clf_group_id(2));
    float window[WINDOW_ROWS][WINDOW_SIDE];
    read_window(in, first + out.origin - in.origin + (int3)(2 * item - MHC_HALO, -MHC_HALO, 0),
                window);

    const clf_image stored = clf_finished(out);
    CLF_UNROLLED_FOR (y, ROWS) {
        const int3 at = first + (int3)(2 * item, y, 0);
        const bool is_red = is_red_row(red_y, at.y);
        const rgb a =
            finish(out, at, to_rgb(interpolate(window, MHC_HALO, MHC_HALO + y), is_red), white);
        const rgb b =
            finish(out, at + (int3)(1, 0, 0),
                   to_rgb(interpolate(window, MHC_HALO + 1, MHC_HALO + y), is_red), white);
        local uchar *row = tile + y * tile_row_bytes(stored);
        const float most = clf_is_fused(out) ? clf_rounded(stored.type, INFINITY) : white;
        put_pair(stored.type, row, 3 * item, a.red, a.green, most);
        put_pair(stored.type, row, 3 * item + 1, a.blue, b.red, most);
        put_pair(stored.type, row, 3 * item + 2, b.green, b.blue, most);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    write_tile(stored, first, tile);
}
