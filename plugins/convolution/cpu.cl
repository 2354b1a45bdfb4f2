/* Convolution on a CPU.
 *
 * Each work-group is one work-item, which computes BAND_ROWS rows of a strip. It stages the tile's
 * input rows just ahead of the arithmetic. It keeps a vector in each of CLF_SUMS rows in registers,
 * and applies the convolution kernel as vertical spans of weights, so each vector that it loads
 * feeds up to CLF_SUMS rows. Zero weights are in no span, and the kernel's size is not compiled in.
 * A large kernel is applied in blocks, each from its own tile.
 */
#include "shared.h"

#include <rows.cl>

CLF_INLINE void convolve_strips(clf_image in, clf_image out, clf_border border,
                                CLF_READ_ONLY weight_block *blocks, int block_count,
                                CLF_READ_ONLY tap_span *spans, int taps_x, int taps_y, int strip,
                                int pitch, local float *scratch)
{
    const int3 first =
        (int3)(clf_group_id(1) * strip, clf_group_id(0) * BAND_ROWS, clf_group_id(2));
    const int width = min(strip, clf_row_samples(out) - first.x);
    const int height = min(BAND_ROWS, out.extent.y - first.y);
    local float *partial_sums = scratch, *tile = scratch + BAND_ROWS * strip;

    for (int b = 0; b < block_count; b++) {
        const int3 shift = out.origin - in.origin + (int3)(blocks[b].x, blocks[b].y, blocks[b].z);
        const int3 corner = first + shift * (int3)(in.channels, 1, 1);
        const int begin_span = b ? blocks[b - 1].end_span : 0, end_span = blocks[b].end_span;
        int staged = 0;
        for (int y = 0; y < height; y += CLF_SUMS) {
            for (; staged < min(y + CLF_SUMS, height) + taps_y - 1; staged++)
                clf_stage_row(in, border, corner.x, corner.y + staged, corner.z,
                              width + (taps_x - 1) * in.channels, tile + staged * pitch);
            const long upcoming = clf_index(in, corner.x, corner.y + staged, corner.z);
            const long written = clf_index(out, first.x, first.y + y, first.z);

            for (int x = 0; x < width; x += CLF_LANES) {
                local float *partial = partial_sums + y * strip + x * CLF_SUMS;
                clf_lanes sums[CLF_SUMS];
                CLF_UNROLL
                for (int i = 0; i < CLF_SUMS; i++) {
                    sums[i] = b ? clf_get(partial + i * CLF_LANES) : 0.0f;
                    clf_prefetch(in, upcoming + i * in.row_pitch + x);
                    clf_prefetch(out, written + (CLF_SUMS + i) * out.row_pitch + x);
                }
                for (int i = begin_span; i < end_span; i++)
                    clf_add_run(sums, tile + y * pitch + x + spans[i].offset, pitch,
                                spans[i].weights, 1, spans[i].taps);
                if (b == block_count - 1) {
                    clf_store_sums(out, first + (int3)(x, y, 0), width - x, height - y, sums);
                    continue;
                }
                CLF_UNROLL
                for (int i = 0; i < CLF_SUMS; i++)
                    clf_put(partial + i * CLF_LANES, sums[i]);
            }
        }
    }
}
