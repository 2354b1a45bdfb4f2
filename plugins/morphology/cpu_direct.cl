/* Erosion by a footprint of a few pixels, on a CPU.
 *
 * Memory limits such a filter, so nothing is staged. A work-item walks down a band of rows, and
 * loads each of the footprint's PIXELS straight from the image, in vectors. Only the samples near
 * the ends of a row go one at a time. `offsets` has the x, y and z of each pixel.
 */
#include "cpu_rows.cl"

/* This is what one row of results reads. */
typedef struct {
    local long *rows; /* For each pixel, this has the index of its row, or OUTSIDE. */
    CLF_READ_ONLY int *offsets;
    int mode, shift; /* Adding `shift` to an output's sample gives the input's. */
    key outside, flip;
} row_source;

#define OUTSIDE LONG_MIN

/* Returns the result for one sample, wherever it lies. */
CLF_INLINE key least_sample(const row_source *from, clf_image in, int sample)
{
    key least = LAST_RANK;
    CLF_NO_UNROLL
    for (int i = 0; i < PIXELS; i++) {
        const int column = clf_border_sample(
            in, from->mode, sample + from->shift + from->offsets[3 * i] * in.channels);
        const bool is_outside = from->rows[i] == OUTSIDE || column < 0;
        const key bits =
            is_outside ? from->outside : ((global key *)in.data)[from->rows[i] + column];
        least = min(least, rank_key(in.type, from->flip, bits));
    }
    return least;
}

/* Stores the results from `begin` up to `end` in the row of `at`, whose pixels all lie inside the
 * input's rows. There must be at least LANES of them. */
CLF_INLINE void filter_vectors(const row_source *from, clf_image in, clf_image out, int3 at,
                               int begin, int end, local key *spare)
{
    /* A row in a constant border is replaced by another, which does no harm to a minimum. */
    const key flip = from->flip;
    key start = LAST_RANK;
    long indices[PIXELS], real = OUTSIDE;
    CLF_UNROLL
    for (int i = 0; i < PIXELS; i++) {
        const int column = from->shift + from->offsets[3 * i] * in.channels;
        indices[i] = from->rows[i] == OUTSIDE ? OUTSIDE : from->rows[i] + column;
        real = max(real, indices[i]);
    }
    global const key *pixels[PIXELS];
    CLF_UNROLL
    for (int i = 0; i < PIXELS; i++) {
        start = indices[i] == OUTSIDE ? rank_key(in.type, flip, from->outside) : start;
        pixels[i] = (global const key *)in.data + (indices[i] == OUTSIDE ? real : indices[i]);
    }
    global key *to = bits_at(out, 0, at.y, at.z);
    /* The first and the last vector overlap their neighbours, so that the others are aligned. */
    const long last = end - LANES, phase = (size_t)to / sizeof(key) % LANES;
    for (long x = begin;; x = min(((x + phase) | (LANES - 1)) + 1 - phase, last)) {
        keys least = start;
        CLF_UNROLL
        for (int i = 0; i < PIXELS; i++)
            least = lesser(least, rank_keys(in.type, flip, VECTOR_AT(global, pixels[i] + x)));
        clf_prefetch(in, real + in.row_pitch + x);
        clf_prefetch(out, clf_index(out, 0, at.y + 1, at.z) + x);
        if (clf_is_fused(out)) {
            VECTOR_AT(local, spare) = least;
            store_fused_row(out, flip, (int3)((int)x, at.yz), LANES, spare);
        } else {
            VECTOR_AT(global, to + x) = unrank_keys(out.type, flip, least);
        }
        if (x == last)
            break;
    }
}

CLF_INLINE void direct_bands(clf_image in, clf_image out, int mode, int outside, int flip,
                             CLF_READ_ONLY int *offsets, int left, int right, int strip_width,
                             int band, local long *rows, local key *spare)
{
    const int3 corner = output_corner(in, out);
    const row_source from = {rows, offsets, mode, corner.x, outside, flip};
    const int first = clf_group_id(0) * strip_width, z = clf_group_id(2);
    const int stop = first + min(strip_width, clf_row_samples(out) - first);
    const int begin = max(first, left * in.channels - corner.x);
    const int end = min(stop, clf_row_samples(in) - right * in.channels - corner.x);
    const int top = clf_group_id(1) * band;
    for (int y = top; y < min(top + band, out.extent.y); y++) {
        bool has_rows = false;
        CLF_NO_UNROLL
        for (int i = 0; i < PIXELS; i++) {
            const int row = clf_border_index(mode, corner.y + y + offsets[3 * i + 1], in.extent.y);
            const int slice =
                clf_border_index(mode, corner.z + z + offsets[3 * i + 2], in.extent.z);
            rows[i] = (row | slice) < 0 ? OUTSIDE : clf_index(in, 0, row, slice);
            has_rows |= rows[i] != OUTSIDE;
        }
        CLF_NO_UNROLL
        for (int x = first; x < stop;) {
            if (x == begin && end - begin >= LANES && has_rows) {
                filter_vectors(&from, in, out, (int3)(0, y, z), begin, end, spare);
                x = end;
            } else {
                const key least = least_sample(&from, in, x);
                store_bits(out, (int3)(x++, y, z), unrank_key(out.type, flip, least));
            }
        }
    }
}
