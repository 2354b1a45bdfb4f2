/* From a camera's RGB to linear sRGB. */

/* As in develop.c. */
typedef struct {
    float black[3], gain[3], matrix[3][3];
} development;

/* Clipping all colours at the level where the first one can saturate keeps highlights white. */
CLF_INLINE float balanced(clf_image in, long pixel, CLF_READ_ONLY development *d, int colour)
{
    const float value = (clf_load(in, pixel + colour) - d->black[colour]) * d->gain[colour];
    return value > 1 ? 1 : value;
}

CLF_INLINE float3 read_balanced(clf_image in, long pixel, CLF_READ_ONLY development *d)
{
    return (float3)(balanced(in, pixel, d, 0), balanced(in, pixel, d, 1),
                    balanced(in, pixel, d, 2));
}

CLF_INLINE float3 matrix_row(CLF_READ_ONLY development *d, int row)
{
    return (float3)(d->matrix[row][0], d->matrix[row][1], d->matrix[row][2]);
}

CLF_INLINE float weigh(float3 colour, float3 weights)
{
    return weights.x * colour.x + weights.y * colour.y + weights.z * colour.z;
}

/* On a GPU a work-item takes one sample of ROWS rows, not a pixel, so that stores are coalesced. */
CLF_INLINE void develop_columns(clf_image in, clf_image out, CLF_READ_ONLY development *d)
{
    const int sample = get_global_id(0), top = clf_group_id(1) * ROWS, z = clf_group_id(2);
    if (sample >= clf_row_samples(out))
        return;
    /* Picking from three rows, where indexing would move the constants to slow memory. */
    const int channel = sample % 3;
    const float3 weights = channel == 0   ? matrix_row(d, 0)
                           : channel == 1 ? matrix_row(d, 1)
                                          : matrix_row(d, 2);
    float results[ROWS];
    CLF_UNROLL
    for (int i = 0; i < ROWS; i++) {
        const long pixel = clf_index(in, sample - channel, min(top + i, in.extent.y - 1), z);
        results[i] = weigh(read_balanced(in, pixel, d), weights);
    }
    CLF_UNROLL
    for (int i = 0; i < ROWS; i++)
        if (top + i < out.extent.y)
            clf_store(out, clf_index(out, sample, top + i, z), results[i]);
}

/* On a CPU it takes ROWS whole rows, in a loop that the compiler turns into vector code. */
CLF_INLINE void develop_rows(clf_image in, clf_image out, CLF_READ_ONLY development *d)
{
    const int top = clf_group_id(0) * ROWS, z = clf_group_id(2);
    for (int y = top; y < min(top + ROWS, out.extent.y); y++) {
        const long from = clf_index(in, 0, y, z), to = clf_index(out, 0, y, z);
        for (long x = 0; x < out.extent.x; x++) {
            const float3 colour = read_balanced(in, from + 3 * x, d);
            CLF_UNROLL
            for (int channel = 0; channel < 3; channel++)
                clf_store(out, to + 3 * x + channel, weigh(colour, matrix_row(d, channel)));
        }
    }
}
