/* Helpers for CPU kernels that filter rows of floats in local memory.
 *
 * Such a kernel runs one work-item in each work-group, and treats local memory as scratch that fits
 * the cache. It first stages rows there, which means copying them as floats together with their
 * borders. Its inner loops then deal with neither sample types nor edges.
 */
#include <lanes.cl>
#include <row_sums.h>

/* Loads a vector from local memory, at any alignment. */
CLF_INLINE clf_lanes clf_get(local const float *at)
{
    return CLF_VLOAD(float, local, at);
}

/* Stores a vector to local memory, at any alignment. */
CLF_INLINE void clf_put(local float *at, clf_lanes value)
{
    CLF_VSTORE(float, local, at, value);
}

/* Copies `count` samples of row (y, z) to `row` as floats, starting at the sample `first`.
 * Positions count from the corner of the box, and those outside it follow the border rule. */
CLF_INLINE void clf_stage_row(clf_image image, clf_border border, int first, int y, int z,
                              int count, local float *row)
{
    y = clf_border_index(border.mode, y, image.extent.y);
    z = clf_border_index(border.mode, z, image.extent.z);
    const bool is_outside = (y | z) < 0;
    const long start = clf_index(image, 0, y, z);
    const int inner_end = is_outside ? 0 : min(count, clf_row_samples(image) - first);
    int i = 0;
    while (i < count) {
        if (first + i >= 0 && i + CLF_LANES <= inner_end) {
            for (; i + CLF_LANES < inner_end; i += CLF_LANES)
                clf_put(row + i, clf_load_vector(image, start + first + i));
            /* The last vector overlaps the one before it. */
            i = inner_end;
            clf_put(row + i - CLF_LANES, clf_load_vector(image, start + first + i - CLF_LANES));
        }
        if (i < count) {
            const int sample = is_outside ? -1 : clf_border_sample(image, border.mode, first + i);
            row[i++] = sample < 0 ? border.value : clf_load(image, start + sample);
        }
    }
}

/* Does what clf_add_run does, for a number of taps that is a compile-time constant. */
CLF_INLINE void clf_add_fixed_run(clf_lanes *sums, local const float *values, int stride,
                                  CLF_READ_ONLY float *weights, int weight_stride, int taps)
{
    CLF_UNROLL
    for (int i = 0; i < CLF_SUMS + taps - 1; i++) {
        const clf_lanes value = clf_get(values + (long)i * stride);
        CLF_UNROLL
        for (int tap = 0; tap < taps; tap++)
            if (i - tap >= 0 && i - tap < CLF_SUMS)
                sums[i - tap] += weights[tap * weight_stride] * value;
    }
}

/* Adds a span of consecutive filter taps to each of CLF_SUMS sums. Sum i gains weights[t *
 * weight_stride] times the vector at values + (i + t) * stride, for each tap t.
 *
 * `taps` must be at least 1, and only the first CLF_SUMS taps are applied. Sums and taps have the
 * same stride, so each vector is loaded once and feeds up to `taps` sums.
 */
CLF_INLINE void clf_add_run(clf_lanes *sums, local const float *values, int stride,
                            CLF_READ_ONLY float *weights, int weight_stride, int taps)
{
    switch (taps) {
    case 1: clf_add_fixed_run(sums, values, stride, weights, weight_stride, 1); break;
    case 2: clf_add_fixed_run(sums, values, stride, weights, weight_stride, 2); break;
    case 3: clf_add_fixed_run(sums, values, stride, weights, weight_stride, 3); break;
    case 4: clf_add_fixed_run(sums, values, stride, weights, weight_stride, 4); break;
    case 5: clf_add_fixed_run(sums, values, stride, weights, weight_stride, 5); break;
    case 6: clf_add_fixed_run(sums, values, stride, weights, weight_stride, 6); break;
    case 7: clf_add_fixed_run(sums, values, stride, weights, weight_stride, 7); break;
    default: clf_add_fixed_run(sums, values, stride, weights, weight_stride, CLF_SUMS);
    }
}

/* Stores CLF_SUMS vectors, one in each row from the position `at` downwards, and applies any fused
 * stages. It writes at most `rows` rows, and at most `lanes` samples in each. */
CLF_INLINE void clf_store_sums(clf_image image, int3 at, int lanes, int rows, const clf_lanes *sums)
{
    const long index = clf_index(image, at.x, at.y, at.z);
    if (lanes >= CLF_LANES && rows >= CLF_SUMS) {
        CLF_UNROLL
        for (int i = 0; i < CLF_SUMS; i++)
            clf_store_vector(clf_finished(image), index + i * image.row_pitch,
                             clf_finish_lanes(image, at + (int3)(0, i, 0), CLF_LANES, sums[i]));
        return;
    }
    /* The loop below indexes a copy, because indexing `sums` itself would force the caller's sums
     * out of registers on the fast path too. */
    clf_lanes spilled[CLF_SUMS];
    CLF_UNROLL
    for (int i = 0; i < CLF_SUMS; i++)
        spilled[i] = sums[i];
    CLF_NO_UNROLL
    for (int i = 0; i < min(rows, CLF_SUMS); i++)
        clf_store_lanes_at(image, at + (int3)(0, i, 0), lanes, spilled[i]);
}
