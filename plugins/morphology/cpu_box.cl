/* Erosion by a box, along the rows and then down the columns in one pass, on a CPU.
 *
 * A work-item walks down a band of rows in a strip of columns. Along a row, each sweep makes the
 * window four times as wide. Down the columns it uses the method of van Herk, Gil and Werman: the
 * rows are cut into blocks as tall as the window, so a window is a suffix of one block and a prefix
 * of the next. That takes three comparisons at any height. With ALONG_Z, y and z are exchanged.
 */
#include "cpu_rows.cl"

#define GROWTH 4

/* Returns the least of GROWTH vectors, which lie `step` apart, except that none is beyond `last`.
 */
CLF_INLINE keys least_across(local const key *at, long step, long last)
{
    keys least = VECTOR_AT(local, at);
    CLF_UNROLL
    for (int i = 1; i < GROWTH; i++)
        least = lesser(least, VECTOR_AT(local, at + min(i * step, last)));
    return least;
}

/* Turns each row of a full block into the least of itself and all later rows. */
CLF_INLINE void take_suffixes(local key *block, int rows, int pitch, int width)
{
    for (int y = rows - 2; y > 0; y--) {
        local key *row = block + y * pitch;
        for (long x = 0; x < width; x += LANES)
            VECTOR_AT(local, row + x) =
                lesser(VECTOR_AT(local, row + x), VECTOR_AT(local, row + pitch + x));
    }
}

CLF_INLINE void box_strips(clf_image in, clf_image out, int mode, int outside, int flip, int across,
                           int down, int left, int above, int strip_width, int band, int pitch,
                           local key *block, local key *line, local int *columns)
{
    if (ALONG_Z) {
        in = clf_swap_yz(in);
        out = clf_swap_yz(out);
    }
    const int3 first =
        (int3)(clf_group_id(0) * strip_width, clf_group_id(1) * band, clf_group_id(2));
    const int3 corner = first + output_corner(in, out) - (int3)(left * in.channels, above, 0);
    const int width = min(strip_width, clf_row_samples(out) - first.x);
    const int height = min(band, out.extent.y - first.y);
    strip s = {.columns = columns, .mode = mode, .outside = outside, .flip = flip};
    open_strip(&s, in, corner.x, width + (across - 1) * in.channels);

    /* The row after the block stands for an empty prefix or suffix. */
    local key *nothing = block + down * pitch, *prefix = nothing + pitch;
    fill_row(nothing, width, LAST_RANK);
    for (int row = 0, nth = 0; row < height + down - 1; row++) {
        stage_row(&s, in, corner.y + row, corner.z, 0, line);
        int covered = 1;
        for (; covered * GROWTH < across; covered *= GROWTH) {
            const long step = covered * in.channels, end = s.count - (GROWTH - 1) * step;
            for (long x = 0; x < end; x += LANES)
                VECTOR_AT(local, line + x) = least_across(line + x, step, (GROWTH - 1) * step);
        }

        /* The last sweep also filters down. The row takes the place of the suffix that the row
         * before it used, and the results take the place of the line. */
        const int y = first.y + row - (down - 1);
        const long next_in = clf_index(in, corner.x, corner.y + row + 1, corner.z);
        const long next_out = clf_index(out, first.x, max(y, first.y), first.z);
        local key *slot = block + nth * pitch;
        local const key *earlier = nth ? prefix : nothing;
        for (long x = 0; x < width; x += LANES) {
            const keys own =
                least_across(line + x, covered * in.channels, (across - covered) * in.channels);
            const keys so_far = lesser(own, VECTOR_AT(local, earlier + x));
            VECTOR_AT(local, line + x) = lesser(so_far, VECTOR_AT(local, slot + pitch + x));
            VECTOR_AT(local, slot + x) = own;
            VECTOR_AT(local, prefix + x) = so_far;
            clf_prefetch(in, next_in + x);
            clf_prefetch(out, next_out + x);
        }
        if (y >= first.y)
            store_row(out, flip, (int3)(first.x, y, first.z), width, line);
        if (++nth == down) {
            take_suffixes(block, down, pitch, width);
            nth = 0;
        }
    }
}
