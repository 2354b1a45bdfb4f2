/* A box filter along the rows and then down the columns, in one pass over the image, on a CPU.
 * strip.cl describes a work-item's part of the image.
 *
 * Along a row, sums of 1, 4, 16 and more samples are built one from another, and a window is put
 * together from the base-4 digits of its length. Down the columns it uses van Herk's method: the
 * rows fall into segments as long as the window, at fixed places in the image, and a window is the
 * end of one segment plus the start of the next. Nothing is ever subtracted, so there is no drift,
 * and a NaN affects only the windows that hold it.
 */
#include "strip.cl"

/* Writes the sum of `taps` pixels for each of `width` samples. `row` holds those samples and their
 * halo, and is overwritten. */
CLF_INLINE void sum_across(local float *row, int width, int taps, int channels, local float *sums)
{
    for (int x = 0; x < width; x += CLF_LANES)
        clf_put(sums + x, 0.0f);
    int covered = 0;
    for (int step = channels, rest = taps;; step *= 4) {
        for (int digit = 0; digit < rest % 4; digit++, covered += step)
            for (int x = 0; x < width; x += CLF_LANES)
                clf_put(sums + x, clf_get(sums + x) + clf_get(row + covered + x));
        rest /= 4;
        if (rest == 0)
            return;
        for (int x = covered; x < width + taps * channels - 4 * step; x += CLF_LANES)
            clf_put(row + x, (clf_get(row + x) + clf_get(row + x + step)) +
                                 (clf_get(row + x + 2 * step) + clf_get(row + x + 3 * step)));
    }
}

/* Replaces each row of a finished segment, from row `first` on, by the sum of the rows from there
 * to the segment's end. */
CLF_INLINE void sum_upwards(local float *ring, int first, int rows, int width, int pitch)
{
    for (int row = rows - 2; row >= first; row--) {
        local float *at = ring + row * pitch;
        for (int x = 0; x < width; x += CLF_LANES)
            clf_put(at + x, clf_get(at + x) + clf_get(at + pitch + x));
    }
}

CLF_INLINE void box_strips(clf_image in, clf_image out, clf_border border,
                           CLF_READ_ONLY float *weights_across, int taps_across, int left,
                           CLF_READ_ONLY float *weights_down, int taps_down, int above, int strip,
                           int band, local float *ring)
{
    const strip_work work = find_strip(in, out, left, above, strip, band);
    local float *segment_start = ring + taps_down * work.pitch,
                *staged = segment_start + work.pitch;
    const float weight = weights_across[0] * weights_down[0];

    int slot = clf_modulo(work.out.origin.y + work.first.y, taps_down);
    for (int row = 0; row < work.height + taps_down - 1; row++) {
        const int3 at = work.corner + (int3)(0, row, 0);
        local float *current = ring + slot * work.pitch;
        clf_stage_row(work.in, border, at.x, at.y, at.z,
                      work.width + (taps_across - 1) * in.channels, staged);
        sum_across(staged, work.width, taps_across, in.channels, current);

        const int y = row - (taps_down - 1);
        const bool ends_segment = slot == taps_down - 1;
        const long from = clf_index(work.in, at.x, at.y + 1, at.z);
        for (int x = 0; x < work.width; x += CLF_LANES) {
            const clf_lanes start =
                clf_get(current + x) + (slot && row ? clf_get(segment_start + x) : 0.0f);
            clf_put(segment_start + x, start);
            clf_prefetch(work.in, from + x);
            if (y >= 0)
                clf_store_lanes_at(
                    work.out, work.first + (int3)(x, y, 0), work.width - x,
                    weight * (start + (ends_segment ? 0.0f : clf_get(current + work.pitch + x))));
        }
        if (ends_segment)
            sum_upwards(ring, max(1, slot - row), taps_down, work.width, work.pitch);
        slot = ends_segment ? 0 : slot + 1;
    }
}
