/* The linear methods of `demosaic` on a CPU.
 *
 * Each work-group is one work-item, which walks down BAND_ROWS rows of a strip, with the five input
 * rows that it needs staged in a ring. It applies both the filters for green pixels and those for
 * the others to whole vectors, and keeps alternate lanes of each result. That costs less than
 * separating the even and odd columns and interleaving them again.
 */
#include "linear.cl"

#include <rows.cl>

/* `rows` point at the strip's first column in each row, from two above the result to two below. */
CLF_INLINE surroundings surroundings_at(local float *const *rows, int x)
{
    local const float *above = rows[1] + x, *at = rows[2] + x, *below = rows[3] + x;
    const surroundings s = {
        .centre = clf_get(at),
        .near_x = clf_get(at - 1) + clf_get(at + 1),
        .near_y = clf_get(above) + clf_get(below),
        .far_x = clf_get(at - 2) + clf_get(at + 2),
        .far_y = clf_get(rows[0] + x) + clf_get(rows[4] + x),
        .diagonal =
            (clf_get(above - 1) + clf_get(above + 1)) + (clf_get(below - 1) + clf_get(below + 1)),
    };
    return s;
}

CLF_INLINE colours interpolate(surroundings s, int is_green_first)
{
    colours pixels = at_chroma(s);
    const colours greens = at_green(s);
    clf_int_lanes is_green;
    is_green.even = -is_green_first;
    is_green.odd = is_green_first - 1;
    pixels.chroma = is_green ? greens.chroma : pixels.chroma;
    pixels.green = is_green ? greens.green : pixels.green;
    pixels.other = is_green ? greens.other : pixels.other;
    return pixels;
}

CLF_INLINE void demosaic_strips(clf_image in, clf_image out, int red_x, int red_y, float white,
                                local float *ring)
{
    const int3 first =
        (int3)(clf_group_id(1) * STRIP, clf_group_id(0) * BAND_ROWS, clf_group_id(2));
    const int3 corner = first + out.origin - in.origin;
    const int width = min(STRIP, out.extent.x - first.x);
    const int height = min(BAND_ROWS, out.extent.y - first.y);
    const clf_border mirror = {CLF_MIRROR, 0};

    for (int y = -2 * MHC_HALO; y < height; y++) {
        /* Each row has one vector of room on its left, which holds the halo and keeps the strip
         * aligned. */
        local float *rows[RING_ROWS];
        CLF_UNROLL
        for (int i = 0; i < RING_ROWS; i++)
            rows[i] = ring + (y + i + RING_ROWS) % RING_ROWS * PITCH + CLF_LANES;
        clf_stage_row(in, mirror, corner.x - MHC_HALO, corner.y + y + MHC_HALO, corner.z,
                      width + 2 * MHC_HALO, rows[RING_ROWS - 1] - MHC_HALO);
        if (y < 0)
            continue;

        const long upcoming = clf_index(in, corner.x, corner.y + y + MHC_HALO + 1, corner.z);
        for (int x = 0; x < width; x += CLF_LANES) {
            clf_prefetch(in, upcoming + x);
            const colours pixels =
                interpolate(surroundings_at(rows, x), starts_green(red_x, red_y, y));
            store_pixels(out, first + (int3)(x, y, 0), to_rgb(pixels, is_red_row(red_y, y)), white);
        }
    }
}
