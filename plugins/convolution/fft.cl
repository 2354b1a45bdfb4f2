/* Convolution with a large 2D kernel on a GPU, through the Fourier transform of 64x64 tiles.
 *
 * A group takes two tiles of one channel, one above the other, as the real and the imaginary part.
 * Each work-item transforms a column in registers and, after a transposition, a row. The same two
 * steps on the product with the kernel's spectrum, with the parts exchanged, are the inverse.
 *
 * A transform spreads rounding errors, and NaN, over the whole tile. So a float tile with a part
 * far weaker than its strongest, or with a sample that is not finite, is summed directly instead.
 */
#include "fourier.cl"
#include "kernel_column.cl"

#define COLUMNS (SIDE + 1 - TAPS_X) /* of results in a tile, as ROWS is */
#define PITCH   (SIDE + 4)

/* Each run of this many rows of a column must reach this share of the largest magnitude. */
#define RUN         8
#define LEAST_SHARE 0x1p-8f
#define MOST_TO_FIT 0x1p100f

/* PoCL 7 would repeat a plain load after the next barriers, when the tile holds something else. */
#if CLF_CPU
typedef volatile float4 quad;
#else
typedef float4 quad;
#endif

/* One part of a transformed line goes to local memory, and one row of all the lines comes back. */
CLF_INLINE void transpose(float *part, local float *tile)
{
    const int item = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    CLF_UNROLL
    for (int i = 0; i < SIDE; i++)
        tile[i * PITCH + item] = part[reversed_bits(i)];
    barrier(CLK_LOCAL_MEM_FENCE);
    CLF_UNROLL
    for (int i = 0; i < SIDE; i += 4) {
        const float4 four = ((local const quad *)tile)[(item * PITCH + i) / 4];
        part[i] = four.x;
        part[i + 1] = four.y;
        part[i + 2] = four.z;
        part[i + 3] = four.w;
    }
}

/* Puts the frequencies back in order, and exchanges the parts. An entry holds two frequencies. */
CLF_INLINE void multiply(line *l, global const float4 *spectrum)
{
    const line given = *l;
    CLF_UNROLL
    for (int i = 0; i < SIDE; i++) {
        const float4 entry = spectrum[i / 2 * SIDE + get_local_id(0)];
        const float2 factor = i % 2 ? entry.zw : entry.xy;
        const float real = given.real[reversed_bits(i)],
                    imaginary = given.imaginary[reversed_bits(i)];
        l->imaginary[i] = real * factor.x - imaginary * factor.y;
        l->real[i] = real * factor.y + imaginary * factor.x;
    }
}

/* The same for the whole group. */
CLF_INLINE bool is_even_enough(const float *values, local uint *bounds)
{
    /* The bits of magnitudes are in their order, with NaN above infinity. */
    uint weakest = UINT_MAX, strongest = 0;
    CLF_UNROLL
    for (int end = SIDE + ROWS; end > 0; end -= RUN) {
        uint peak = 0;
        CLF_UNROLL
        for (int i = 0; i < RUN; i++)
            peak = max(peak, as_uint(values[max(end - RUN, 0) + i]) << 1);
        weakest = min(weakest, peak);
        strongest = max(strongest, peak);
    }
    atomic_min(&bounds[0], weakest >> 1);
    atomic_max(&bounds[1], strongest >> 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    return as_float(bounds[1]) <= min(MOST_TO_FIT, as_float(bounds[0]) / LEAST_SHARE);
}

CLF_INLINE void sum_directly(clf_column column, int top, CLF_READ_ONLY float *weights, float *sums,
                             local float *tile)
{
    const int item = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    CLF_NO_UNROLL
    for (int y = 0; y < SIDE; y += RUN) {
        float values[RUN];
        clf_read_column(column, top + y, RUN, values);
        CLF_UNROLL
        for (int i = 0; i < RUN; i++)
            tile[(y + i) * PITCH + item] = values[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    CLF_NO_UNROLL
    for (int x = 0; x < TAPS_X; x++)
        add_kernel_column(sums, tile + min(item, COLUMNS - 1) + x, PITCH, weights + x * TAPS_Y);
}

CLF_INLINE void convolve_fft(clf_image in, clf_image out, clf_border border,
                             global const float4 *spectrum, CLF_READ_ONLY float *weights, int left,
                             int above, int first_pass, int end_pass, local float *tile,
                             local uint *bounds)
{
    const int item = get_local_id(0), channel = clf_group_id(0) % in.channels;
    const int3 first = (int3)(clf_group_id(0) / in.channels * COLUMNS, clf_group_id(1) * 2 * ROWS,
                              clf_group_id(2));
    const int3 corner = first + out.origin - in.origin - (int3)(left, above, 0);
    const int sample =
        item < COLUMNS ? (first.x + item) * out.channels + channel : clf_row_samples(out);
    if (item < 2)
        bounds[item] = item ? 0 : UINT_MAX;
    barrier(CLK_LOCAL_MEM_FENCE);

    /* What no result needs repeats the last sample that one does, so that every tiling rounds
     * alike. */
    const int2 needed = out.extent.xy - first.xy + (int2)(TAPS_X - 1, TAPS_Y - 1);
    const clf_column column = clf_column_at(
        in, border, (corner.x + min(item, needed.x - 1)) * in.channels + channel, corner.z);
    float values[SIDE + ROWS];
    clf_read_column(column, corner.y, SIDE + ROWS, values);
    if (needed.y < SIDE + ROWS) {
        CLF_UNROLL
        for (int y = TAPS_Y; y < SIDE + ROWS; y++)
            values[y] = y < needed.y ? values[y] : values[y - 1];
    }

    if (in.type >= CLF_F16 && !is_even_enough(values, bounds)) {
        CLF_NO_UNROLL
        for (int y = 0; y < 2 * ROWS; y += ROWS) {
            float sums[ROWS] = {0};
            sum_directly(column, corner.y + y, weights, sums, tile);
            clf_write_column(out, sample, first.y + y, first.z, ROWS, sums);
        }
        return;
    }

    line l;
    CLF_UNROLL
    for (int y = 0; y < SIDE; y++) {
        l.real[y] = values[y];
        l.imaginary[y] = values[ROWS + y];
    }
    /* Passes 0 to 3. Knowing that, a compiler would unroll them past the instruction cache. */
    CLF_NO_UNROLL
    for (int pass = first_pass; pass < end_pass; pass++) {
        if (pass % 2) {
            transpose(l.real, tile);
            transpose(l.imaginary, tile);
        } else if (pass) {
            multiply(&l, spectrum);
        }
        transform(&l);
    }
    float results[2 * ROWS];
    CLF_UNROLL
    for (int y = 0; y < ROWS; y++) {
        results[y] = l.imaginary[reversed_bits(y)];
        results[ROWS + y] = l.real[reversed_bits(y)];
    }
    clf_write_column(out, sample, first.y, first.z, 2 * ROWS, results);
}
