/* Launches fft.cl, and computes the spectrum of the convolution kernel for it. */
#include "convolution.h"

#include <complex.h>
#include <math.h>

enum {
    TILE_BYTES = FFT_SIDE * FFT_PITCH * sizeof(float),
    /* A tile costs as much as this many multiply-adds of direct convolution. */
    TILE_COST = 300000,
    /* The kernel transforms the columns and the rows, and then does both again for the inverse. It
       gets these bounds of its loop as operands, so that its compiler cannot see them. */
    FIRST_PASS = 0,
    END_PASS = 4,
};

void fft_block(const stencil *kernel, int64_t block[2])
{
    const int64_t columns = FFT_SIDE + 1 - kernel->extent[CLF_X],
                  rows = FFT_SIDE + 1 - kernel->extent[CLF_Y];
    const bool pays = kernel->extent[CLF_Z] == 1 && clf_min(columns, rows) > 0 &&
                      clf_volume(kernel->extent) * columns * rows > TILE_COST;
    block[CLF_X] = pays ? columns : 0;
    block[CLF_Y] = pays ? 2 * rows : 0;
}

bool fft_can_run(const clf_stage *stage, const clf_traits *traits)
{
    int64_t block[2];
    fft_block(stage->state, block);
    /* A work-item keeps a whole line of complex values in registers. */
    return block[CLF_X] && !traits->has_few_registers && traits->max_group_size >= FFT_SIDE &&
           traits->local_bytes >= (size_t)2 * TILE_BYTES;
}

/* Writes the spectrum in the layout that `multiply` in fft.cl reads. `weights` holds the kernel
 * column by column. The positive sign of the exponent makes the product a correlation. */
static void fill_spectrum(const float *weights, const int64_t *extent,
                          float complex (*to)[FFT_SIDE][2])
{
    double complex turns[FFT_SIDE];
    for (int i = 0; i < FFT_SIDE; i++)
        turns[i] = cexp(2 * M_PI * I * i / FFT_SIDE);
    for (int v = 0; v < FFT_SIDE; v++) {
        double complex columns[FFT_SIDE] = {0};
        for (int64_t i = 0; i < extent[CLF_X] * extent[CLF_Y]; i++)
            columns[i / extent[CLF_Y]] += weights[i] * turns[i % extent[CLF_Y] * v % FFT_SIDE];
        for (int u = 0; u < FFT_SIDE; u++) {
            double complex sum = 0;
            for (int64_t x = 0; x < extent[CLF_X]; x++)
                sum += columns[x] * turns[x * u % FFT_SIDE];
            to[u / 2][v][u % 2] = (float complex)(sum / (FFT_SIDE * FFT_SIDE));
        }
    }
}

void record_fft(clf_builder *builder)
{
    const stencil kernel = recorded_stencil(builder);
    const int64_t *extent = kernel.extent, count = clf_volume(extent);
    clf_memory taps, table;
    float *packed = clf_constants(builder, (size_t)count * sizeof *packed, &taps);
    if (!packed)
        return;
    float weights[FFT_SIDE * FFT_SIDE];
    bool has_zeros = false;
    /* A kernel image may change from run to run, so the spectrum's table is known by a hash of the
     * weights. */
    uint64_t fingerprint = 0;
    for (int64_t i = 0; i < count; i++) {
        const union {
            float value;
            uint32_t bits;
        } weight = {stencil_weight(&kernel, i / extent[CLF_Y], i % extent[CLF_Y], 0)};
        packed[i] = weights[i] = weight.value;
        has_zeros |= weight.value == 0;
        fingerprint =
            (fingerprint ^ fingerprint >> 29 ^ weight.bits) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    }
    void *spectrum =
        clf_table(builder, (int64_t)fingerprint, sizeof(float complex[FFT_SIDE][FFT_SIDE]), &table);
    if (spectrum)
        fill_spectrum(weights, extent, spectrum);

    const clf_view *out = builder->out[0];
    const int64_t columns = FFT_SIDE + 1 - extent[CLF_X], rows = FFT_SIDE + 1 - extent[CLF_Y];
    clf_launch(
        builder,
        &(clf_kernel){
            .source = "fft.cl",
            .function = "convolve_fft",
            .operands = CLF_OPERANDS(
                CLF_VIEW(*builder->in[0]), CLF_VIEW(*out),
                CLF_BORDER(clf_stage_border(builder->stage)), CLF_MEMORY(table), CLF_MEMORY(taps),
                CLF_INT(kernel.before[CLF_X]), CLF_INT(kernel.before[CLF_Y]), CLF_INT(FIRST_PASS),
                CLF_INT(END_PASS), CLF_LOCAL(TILE_BYTES), CLF_LOCAL(2 * sizeof(uint32_t))),
            .defines = CLF_DEFINES({"TAPS_X", extent[CLF_X]}, {"TAPS_Y", extent[CLF_Y]},
                                   {"ROWS", rows}, {"HAS_ZEROS", has_zeros}),
            .groups = {clf_div_up(out->box.extent[CLF_X], columns) * out->channels,
                       clf_div_up(out->box.extent[CLF_Y], 2 * rows), out->box.extent[CLF_Z]},
            .group_size = {FFT_SIDE},
            .stores = CLF_STORES_SAMPLES,
        });
}
