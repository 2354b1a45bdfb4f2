/* Helpers for GPU kernels in which a work-item holds part of a column of samples in registers.
 *
 * Neighbouring work-items take neighbouring samples of a row, whatever their channel, so their
 * memory accesses are coalesced for any channel count and any alignment. Every `count` and `taps`
 * must be a compile-time constant, so that the loops unroll and the arrays stay in registers. Mesa
 * unrolls them only up to 32.
 */
#include <lanes.cl>

/* One column of samples in one slice of an image. Make it with clf_column_at. As in clf_image, the
 * fields leave no padding. */
typedef struct {
    clf_image image;
    clf_border border;
    long top;       /* The index of the column's sample in row 0. */
    int lanes;      /* The number of samples from this column to the row's end. */
    int is_outside; /* The whole column lies in a constant border. */
    long padding;
} clf_column;

/* Returns the column at a sample of the row, in slice z. Both count from the corner of the image's
 * box. If CLF_LANES is 1 they may lie outside the box, and the border rule then applies. */
CLF_INLINE clf_column clf_column_at(clf_image image, clf_border border, int sample, int z)
{
    sample = clf_border_sample(image, border.mode, sample);
    z = clf_border_index(border.mode, z, image.extent.z);
    const clf_column column = {image, border, clf_index(image, max(sample, 0), 0, max(z, 0)),
                               clf_row_samples(image) - sample, (sample | z) < 0};
    return column;
}

/* The slow path of clf_read_column, for rows that may lie outside the box. It uses no branch or
 * division for each row, so that the loads still overlap. */
CLF_INLINE void clf_read_across_border(clf_column column, int first, int count, float *values)
{
    const int mode = column.border.mode, height = column.image.extent.y;
    const int period = clf_border_period(mode, height);
    /* A mirrored position is `fold` less the position. The other modes get a `fold` that is too
     * large to matter. */
    const int fold = mode <= CLF_REFLECT ? period - (mode == CLF_REFLECT) : 3 << 29;
    const int restart = period ? period : INT_MAX;
    int wrapped = period ? clf_modulo(first, period) : first;
    CLF_UNROLL
    for (int i = 0; i < count; i++) {
        const int y = clamp(min(wrapped, fold - wrapped), 0, height - 1);
        values[i] = clf_load(column.image, column.top + y * column.image.row_pitch);
        wrapped = wrapped + 1 == restart ? 0 : wrapped + 1;
    }
    if (mode != CLF_CONSTANT)
        return;
    const uint real_rows = column.is_outside ? 0 : height;
    CLF_UNROLL
    for (int i = 0; i < count; i++)
        values[i] = (uint)(first + i) < real_rows ? values[i] : column.border.value;
}

/* Reads `count` rows of a column into `values`, starting at row `first`. Rows outside the box
 * follow the border rule. */
CLF_INLINE void clf_read_column(clf_column column, int first, int count, float *values)
{
    const clf_image image = column.image;
    if (first < 0 || first + count > image.extent.y || column.is_outside) {
        clf_read_across_border(column, first, count, values);
        return;
    }
    const long start = column.top + first * image.row_pitch;
    CLF_UNROLL
    for (int i = 0; i < count; i++)
        values[i] = clf_load(image, start + i * image.row_pitch);
}

/* Returns values[index]. Mesa does not unroll a loop with long stores, and an index that varies
 * would move the array to memory, so there the element is picked by comparisons. */
CLF_INLINE clf_lanes clf_element(const clf_lanes *values, int count, int index)
{
    if (!CLF_MESA)
        return values[index];
    clf_lanes picked = values[0];
    for (int i = 1; i < count; i++)
        picked = i == index ? values[i] : picked;
    return picked;
}

/* Stores `count` values down a column, starting at row `first`, and applies any fused stages. Each
 * value holds CLF_LANES neighbouring samples. Samples above, below or to the right of the box are
 * skipped. */
CLF_INLINE void clf_write_column(clf_image image, int sample, int first, int z, int count,
                                 const clf_lanes *values)
{
    const int lanes = clf_row_samples(image) - sample;
    const long start = clf_index(image, sample, first, z);
    const int3 at = (int3)(sample, first, z);
    if (lanes >= CLF_LANES && first >= 0 && first + count <= image.extent.y) {
        CLF_UNROLL
        for (int i = 0; i < count; i++)
            clf_store_vector(clf_finished(image), start + i * image.row_pitch,
                             clf_finish_lanes(image, at + (int3)(0, i, 0), CLF_LANES,
                                              clf_element(values, count, i)));
    } else if (lanes > 0) {
        CLF_UNROLL
        for (int i = 0; i < count; i++)
            if ((uint)(first + i) < (uint)image.extent.y)
                clf_store_lanes(clf_finished(image), start + i * image.row_pitch, lanes,
                                clf_finish_lanes(image, at + (int3)(0, i, 0), lanes,
                                                 clf_element(values, count, i)));
    }
}

/* Adds weights[t] * values[i + t] to sums[i], for each of `count` sums and `taps` weights. `values`
 * must have `count + taps - 1` elements. */
CLF_INLINE void clf_add_taps(float *sums, int count, const float *values,
                             CLF_READ_ONLY float *weights, int taps)
{
    CLF_UNROLL
    for (int tap = 0; tap < taps; tap++) {
        const float weight = weights[tap];
        CLF_UNROLL
        for (int i = 0; i < count; i++)
            sums[i] += weight * values[i + tap];
    }
}
