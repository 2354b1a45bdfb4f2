/* Launches fft.cl, and transforms the kernel for it. */
#include "convolution.h"

#include <complex.h>
#include <math.h>

enum {
    /* As in fourier.cl and fft.cl. */
    SIDE = 64,
    TILE_BYTES = SIDE * (SIDE + 4) * sizeof(float),
    /* What a tile costs, in the multiply-adds of direct convolution. */
    TILE_COST = 300000,
};

void fft_block(const stencil *kernel, int64_t block[2])
{
    const int64_t columns = SIDE + 1 - kernel->extent[CLF_X],
                  rows = SIDE + 1 - kernel->extent[CLF_Y];
    const bool pays = kernel->extent[CLF_Z] == 1 && clf_min(columns, rows) > 0 &&
                      clf_volume(kernel->extent) * columns * rows > TILE_COST;
    block[CLF_X] = pays ? columns : 0;
    block[CLF_Y] = pays ? 2 * rows : 0;
}

bool fft_can_run(const clf_stage *stage, const clf_traits *traits)
{
    int64_t block[2];
    fft_block(stage->state, block);
    return block[CLF_X] && traits->max_group_size >= SIDE &&
           traits->local_bytes >= (size_t)2 * TILE_BYTES;
}

/* `weights` are by column. The sign of the exponent makes the product a correlation. */
static void fill_spectrum(const float *weights, const int64_t *extent, float complex (*to)[SIDE][2])
{
    double complex turns[SIDE];
    for (int i = 0; i < SIDE; i++)
        turns[i] = cexp(2 * M_PI * I * i / SIDE);
    for (int v = 0; v < SIDE; v++) {
        double complex columns[SIDE] = {0};
        for (int64_t i = 0; i < extent[CLF_X] * extent[CLF_Y]; i++)
            columns[i / extent[CLF_Y]] += weights[i] * turns[i % extent[CLF_Y] * v % SIDE];
        for (int u = 0; u < SIDE; u++) {
            double complex sum = 0;
            for (int64_t x = 0; x < extent[CLF_X]; x++)
                sum += columns[x] * turns[x * u % SIDE];
            to[u / 2][v][u % 2] = (float complex)(sum / (SIDE * SIDE));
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
    float weights[SIDE * SIDE];
    bool has_zeros = false;
    uint64_t fingerprint = 0; /* a kernel image may change from run to run */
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
        clf_table(builder, (int64_t)fingerprint, sizeof(float complex[SIDE][SIDE]), &table);
    if (spectrum)
        fill_spectrum(weights, extent, spectrum);

    const clf_view *out = builder->out[0];
    const int64_t columns = SIDE + 1 - extent[CLF_X], rows = SIDE + 1 - extent[CLF_Y];
    clf_launch(builder,
               &(clf_kernel){
                   .source = "fft.cl",
                   .function = "convolve_fft",
                   .operands =
                       CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*out),
                                    CLF_BORDER(clf_stage_border(builder->stage)), CLF_MEMORY(table),
                                    CLF_MEMORY(taps), CLF_INT(kernel.before[CLF_X]),
                                    CLF_INT(kernel.before[CLF_Y]), CLF_INT(0), CLF_INT(4),
                                    CLF_LOCAL(TILE_BYTES), CLF_LOCAL(2 * sizeof(uint32_t))),
                   .defines = CLF_DEFINES({"TAPS_X", extent[CLF_X]}, {"TAPS_Y", extent[CLF_Y]},
                                          {"ROWS", rows}, {"HAS_ZEROS", has_zeros}),
                   .groups = {clf_div_up(out->box.extent[CLF_X], columns) * out->channels,
                              clf_div_up(out->box.extent[CLF_Y], 2 * rows), out->box.extent[CLF_Z]},
                   .group_size = {SIDE},
               });
}
