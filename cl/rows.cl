/* Rows of floats in local memory: the unit of work of the CPU filters.
 *
 * A CPU kernel runs one work-item to a group, and treats local memory as cache-sized scratch. It
 * stages rows there with their borders, so that its inner loops have neither types nor edges.
 */
#include <lanes.cl>

/* Sums that an inner loop keeps in registers: enough to hide the latency of two FMA units. */
#define CLF_SUMS 8

CLF_INLINE clf_lanes clf_get(local const float *at)
{
    return CLF_VLOAD(float, local, at);
}

CLF_INLINE void clf_put(local float *at, clf_lanes value)
{
    CLF_VSTORE(float, local, at, value);
}

/* Copies `count` samples of row (y, z), from `first` on. Any of them may lie outside the box. */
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

/* Adds 1 to CLF_SUMS taps to CLF_SUMS sums. Both lie `stride` floats apart, so that each vector
 * that is loaded feeds up to `taps` sums. */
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

/* Stores a vector in each of CLF_SUMS rows, leaving out what lies past `lanes` and `rows`. */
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
    /* Indexing `sums` in a loop would keep them out of registers everywhere. */
    clf_lanes spilled[CLF_SUMS];
    CLF_UNROLL
    for (int i = 0; i < CLF_SUMS; i++)
        spilled[i] = sums[i];
    CLF_NO_UNROLL
    for (int i = 0; i < min(rows, CLF_SUMS); i++)
        clf_store_lanes_at(image, at + (int3)(0, i, 0), lanes, spilled[i]);
}
