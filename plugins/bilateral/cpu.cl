/* The bilateral filter on a CPU. Each work-group is one work-item, which stages every input slice
 * of a tile that fits the cache. It then sums a vector of neighbouring pixels in each of ROWS rows
 * at once, which hides the latency of the exponential. */
#include <rows.cl>

#include "taps.cl"

#define SLICE (PLANE * CHANNELS)

/* Stages PITCH pixels of one input row, with each channel in its own plane. */
CLF_INLINE void stage_line(clf_image in, clf_border border, int3 first, local float *line)
{
    if (CHANNELS == 1) {
        clf_stage_row(in, border, first.x, first.y, first.z, PITCH, line);
        return;
    }
    const int y = clf_border_index(border.mode, first.y, in.extent.y);
    const int z = clf_border_index(border.mode, first.z, in.extent.z);
    for (int i = 0; i < PITCH; i++) {
        const int x = clf_border_index(border.mode, first.x + i, in.extent.x);
        for (int c = 0; c < CHANNELS; c++)
            line[c * PLANE + i] = (x | y | z) < 0
                                      ? border.value
                                      : clf_load(in, clf_index(in, x * CHANNELS + c, y, z));
    }
}

/* Interleaves the channels of a vector of results, and stores the pixels that lie inside the
 * row. */
CLF_INLINE void store_row(clf_image out, int3 at, const sums *row)
{
    const int count = min(CLF_LANES, out.extent.x - at.x);
    float pixels[CLF_LANES * CHANNELS];
    UNROLL_CHANNELS
    for (int c = 0; c < CHANNELS; c++) {
        const clf_lane_array result = {result_of(row, c)};
        for (int lane = 0; lane < CLF_LANES; lane++)
            pixels[lane * CHANNELS + c] = result.lane[lane];
    }
    CLF_NO_UNROLL
    for (int i = 0; i < count * CHANNELS; i += CLF_LANES)
        clf_store_lanes_at(out, (int3)(at.x * CHANNELS + i, at.yz), count * CHANNELS - i,
                           CLF_VLOAD(float, private, pixels + i));
}

CLF_INLINE void bilateral_strips(clf_image in, clf_image out, clf_border border,
                                 CLF_READ_ONLY falloff *rate, local float *tile)
{
    const int3 first = (int3)(clf_group_id(0) * WIDTH, clf_group_id(1) * HEIGHT, clf_group_id(2));
    const int3 corner = first + out.origin - in.origin - (int3)(RADIUS_X, RADIUS_Y, RADIUS_Z);
    const int3 left = out.extent - first;
    for (int z = 0; z <= 2 * RADIUS_Z; z++)
        for (int y = 0; y < LINES; y++)
            stage_line(in, border, corner + (int3)(0, y, z), tile + z * SLICE + y * PITCH);

    for (int y = 0; y < min(HEIGHT, left.y); y += ROWS) {
        for (int x = 0; x < min(WIDTH, left.x); x += CLF_LANES) {
            local const float *middle = tile + RADIUS_Z * SLICE + y * PITCH + x;
            sums rows[ROWS];
            begin_sums(rows, middle);
            CLF_NO_UNROLL
            for (int dz = -RADIUS_Z; dz <= RADIUS_Z; dz++)
                add_slice(rows, middle + dz * SLICE, *rate, dz);
            CLF_UNROLL
            for (int row = 0; row < ROWS; row++)
                if (y + row < left.y)
                    store_row(out, first + (int3)(x, y + row, 0), &rows[row]);
        }
    }
}
