/* Any weights along the rows and then down the columns, in one pass over the image, on a CPU.
 * strip.cl describes a work-item's part of the image.
 *
 * Each input row is staged, filtered across, and put in a ring of rows. After every CLF_SUMS rows,
 * the ring gives that many rows of results. Its first CLF_SUMS - 1 rows are repeated after its
 * last, so that a span of taps never has to wrap round. The numbers of taps are operands, so a new
 * length compiles nothing.
 */
#include "strip.cl"

/* The sums along a row lie SPACING samples apart, so taps that are SPACING / channels apart can
 * share their loads. Returns that distance, or 0 if it is not whole or the line is too short to
 * gain. */
CLF_INLINE int sharing_distance(clf_image image, int taps)
{
    return SPACING % image.channels == 0 && taps * image.channels >= 2 * SPACING
               ? SPACING / image.channels
               : 0;
}

CLF_INLINE void add_taps_across(clf_lanes *sums, local const float *row, int channels, int distance,
                                CLF_READ_ONLY float *weights, int taps)
{
    if (distance == 0) {
        for (int tap = 0; tap < taps; tap++)
            clf_add_fixed_run(sums, row + tap * channels, SPACING, weights + tap, 0, 1);
        return;
    }
    /* The value does not change, but the compiler now knows it. */
    distance = SPACING / channels;
    for (int start = 0; start < distance; start++)
        for (int tap = start; tap < taps; tap += CLF_SUMS * distance)
            clf_add_run(sums, row + tap * channels, SPACING, weights + tap, distance,
                        (uint)(taps - tap + distance - 1) / distance);
}

/* Filters a staged row into `to`. Meanwhile it prefetches the input and the output at the indices
 * `next_row` and `next_result`. */
CLF_INLINE void filter_across(strip_work work, long next_row, long next_result,
                              local const float *staged, CLF_READ_ONLY float *weights, int taps,
                              local float *to)
{
    const int distance = sharing_distance(work.in, taps);
    for (int block = 0; block < work.width; block += CLF_SUMS * SPACING) {
        for (int x = block; x < block + SPACING; x += CLF_LANES) {
            clf_lanes sums[CLF_SUMS] = {0.0f};
            add_taps_across(sums, staged + x, work.in.channels, distance, weights, taps);
            CLF_UNROLL
            for (int i = 0; i < CLF_SUMS; i++) {
                clf_put(to + x + i * SPACING, sums[i]);
                clf_prefetch(work.in, next_row + x + i * SPACING);
                clf_prefetch(work.out, next_result + x + i * SPACING);
            }
        }
    }
}

/* Filters the ring down its columns, and stores CLF_SUMS rows of results from row y on. */
CLF_INLINE void filter_down(strip_work work, int y, local const float *ring, int ring_rows,
                            CLF_READ_ONLY float *weights, int taps)
{
    const int top = y % ring_rows;
    for (int x = 0; x < work.width; x += CLF_LANES) {
        clf_lanes sums[CLF_SUMS] = {0.0f};
        for (int tap = 0, row = top; tap < taps; tap += CLF_SUMS) {
            clf_add_run(sums, ring + row * work.pitch + x, work.pitch, weights + tap, 1,
                        taps - tap);
            row = row + CLF_SUMS == ring_rows ? 0 : row + CLF_SUMS;
        }
        clf_store_sums(work.out, work.first + (int3)(x, y, 0), work.width - x, work.height - y,
                       sums);
    }
}

CLF_INLINE void taps_strips(clf_image in, clf_image out, clf_border border,
                            CLF_READ_ONLY float *weights_across, int taps_across, int left,
                            CLF_READ_ONLY float *weights_down, int taps_down, int above, int strip,
                            int band, local float *ring)
{
    const strip_work work = find_strip(in, out, left, above, strip, band);
    const int ring_rows = (taps_down + 2 * (CLF_SUMS - 1)) / CLF_SUMS * CLF_SUMS;
    local float *staged = ring + (ring_rows + CLF_SUMS - 1) * work.pitch;
    const bool filters_across = taps_across > 1 || weights_across[0] != 1;

    int row = 0;
    for (int y = 0; y < work.height; y += CLF_SUMS) {
        for (; row < min(y + CLF_SUMS, work.height) + taps_down - 1; row++) {
            local float *slot = ring + row % ring_rows * work.pitch;
            const int3 at = work.corner + (int3)(0, row, 0);
            clf_stage_row(work.in, border, at.x, at.y, at.z,
                          work.width + (taps_across - 1) * in.channels,
                          filters_across ? staged : slot);
            if (filters_across)
                filter_across(work, clf_index(work.in, at.x, at.y + 1, at.z),
                              clf_index(work.out, work.first.x,
                                        work.first.y + max(row + 1 - taps_down, 0), work.first.z),
                              staged, weights_across, taps_across, slot);
            if (row % ring_rows < CLF_SUMS - 1)
                for (int x = 0; x < work.width; x += CLF_LANES)
                    clf_put(slot + ring_rows * work.pitch + x, clf_get(slot + x));
        }
        filter_down(work, y, ring, ring_rows, weights_down, taps_down);
    }
}
