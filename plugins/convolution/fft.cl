/* Convolution with a large 2D kernel on a GPU, through the Fourier transform of 64x64 tiles.
 *
 * A work-group takes two tiles of one channel, one above the other, as the real and the imaginary
 * part of one transform. Each work-item transforms a column in registers and, after a
 * transposition, a row. It multiplies by the kernel's spectrum, and exchanges the real and
 * imaginary parts. The same two steps then give the inverse transform.
 *
 * A transform spreads rounding errors and NaN over the whole tile. A float tile is therefore summed
 * directly if it has a sample that is not finite, or a part that is far weaker than its strongest.
 */
#include "fourier.cl"
#include "kernel_column.cl"

/* A tile gives COLUMNS by ROWS results. */
#define COLUMNS (FFT_SIDE + 1 - TAPS_X)

/* For a transform to be accurate, each span of SPAN rows in a column must reach MIN_SHARE of the
 * largest magnitude. For it not to overflow, that magnitude must be at most MAX_MAGNITUDE. */
#define SPAN          8
#define MIN_SHARE     0x1p-8f
#define MAX_MAGNITUDE 0x1p100f

/* PoCL 7 would repeat a plain load after the next barriers, when the tile holds something else, so
 * on a CPU the loads are volatile. */
#if CLF_CPU
typedef volatile float4 quad;
#else
typedef float4 quad;
#endif

/* Transposes the real or the imaginary parts of the work-group's lines through local memory. It
 * also puts the frequencies of each line back in order. */
CLF_INLINE void transpose(float *part, local float *tile)
{
    const int item = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    CLF_UNROLL
    for (int i = 0; i < FFT_SIDE; i++)
        tile[i * FFT_PITCH + item] = part[reversed_bits(i)];
    barrier(CLK_LOCAL_MEM_FENCE);
    CLF_UNROLL
    for (int i = 0; i < FFT_SIDE; i += 4) {
        const float4 four = ((local const quad *)tile)[(item * FFT_PITCH + i) / 4];
        part[i] = four.x;
        part[i + 1] = four.y;
        part[i + 2] = four.z;
        part[i + 3] = four.w;
    }
}

/* Multiplies a transformed line by the spectrum, puts its frequencies back in order, and exchanges
 * its real and imaginary parts. Each entry of the spectrum holds two frequencies. */
CLF_INLINE void multiply(line *l, global const float4 *spectrum)
{
    const line given = *l;
    CLF_UNROLL
    for (int i = 0; i < FFT_SIDE; i++) {
        const float4 entry = spectrum[i / 2 * FFT_SIDE + get_local_id(0)];
        const float2 factor = i % 2 ? entry.zw : entry.xy;
        const float real = given.real[reversed_bits(i)],
                    imaginary = given.imaginary[reversed_bits(i)];
        l->imaginary[i] = real * factor.x - imaginary * factor.y;
        l->real[i] = real * factor.y + imaginary * factor.x;
    }
}

/* Returns whether the work-group's tiles may be transformed. Every work-item gets the same answer.
 * `bounds` collects the weakest and the strongest peak. */
CLF_INLINE bool is_even_enough(const float *values, local uint *bounds)
{
    /* Magnitudes are compared by their bits, which have the same order and put NaN above infinity.
     * The shift drops the sign. */
    uint weakest = UINT_MAX, strongest = 0;
    CLF_UNROLL
    for (int end = FFT_SIDE + ROWS; end > 0; end -= SPAN) {
        uint peak = 0;
        CLF_UNROLL
        for (int i = 0; i < SPAN; i++)
            peak = max(peak, as_uint(values[max(end - SPAN, 0) + i]) << 1);
        weakest = min(weakest, peak);
        strongest = max(strongest, peak);
    }
    atomic_min(&bounds[0], weakest >> 1);
    atomic_max(&bounds[1], strongest >> 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    return as_float(bounds[1]) <= min(MAX_MAGNITUDE, as_float(bounds[0]) / MIN_SHARE);
}

/* Adds up one tile's ROWS results of this work-item's column without a transform. */
CLF_INLINE void sum_directly(clf_column column, int top, CLF_READ_ONLY float *weights, float *sums,
                             local float *tile)
{
    const int item = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    CLF_NO_UNROLL
    for (int y = 0; y < FFT_SIDE; y += SPAN) {
        float values[SPAN];
        clf_read_column(column, top + y, SPAN, values);
        CLF_UNROLL
        for (int i = 0; i < SPAN; i++)
            tile[(y + i) * FFT_PITCH + item] = values[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    CLF_NO_UNROLL
    for (int x = 0; x < TAPS_X; x++)
        add_kernel_column(sums, tile + min(item, COLUMNS - 1) + x, FFT_PITCH, weights + x * TAPS_Y);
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

    /* Samples that no result needs are replaced by the last one that is needed, so that the
     * rounding is the same whatever the tiling. */
    const int2 needed = out.extent.xy - first.xy + (int2)(TAPS_X - 1, TAPS_Y - 1);
    const clf_column column = clf_column_at(
        in, border, (corner.x + min(item, needed.x - 1)) * in.channels + channel, corner.z);
    float values[FFT_SIDE + ROWS];
    clf_read_column(column, corner.y, FFT_SIDE + ROWS, values);
    if (needed.y < FFT_SIDE + ROWS) {
        CLF_UNROLL
        for (int y = TAPS_Y; y < FFT_SIDE + ROWS; y++)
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
    for (int y = 0; y < FFT_SIDE; y++) {
        l.real[y] = values[y];
        l.imaginary[y] = values[ROWS + y];
    }
    /* Passes 0 and 1 are the transform, and 2 and 3 the inverse. If the compiler knew these bounds,
     * it would unroll the loop, and the code would outgrow the instruction cache. */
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
