/* What the files of `convolve` and `correlate` share: a stage's state, and its variants. */
#ifndef CONVOLUTION_H
#define CONVOLUTION_H

#include "shared.h"

#include <clfilter/plugin.h>

enum { KERNEL_PORT = 1 };

/* The state of a stage, which describes its convolution kernel. Devices always correlate: the
 * output at p is the sum over t of stencil_weight(t) times the input at p + t - before. */
typedef struct stencil {
    /* The weights as the user gave them. This is NULL in the state if they come from an image,
     * whose samples are known only in a run. */
    const double *given;
    int64_t extent[CLF_AXES], before[CLF_AXES];
    bool flipped; /* The given weights are applied in reverse order, as `convolve` does. */
    double scale; /* This factor normalizes the weights, or is 1. */
} stencil;

/* ---- stencil.c ---------------------------------------------------------------------------- */

/* Returns a copy of a stencil that has these weights and their scale. It fails the stage if they
 * are not finite, or cannot be normalized. */
stencil with_weights(const clf_stage *stage, stencil kernel, const double *weights);

/* Returns the stage's stencil, with the samples of its kernel image if it has one. */
stencil recorded_stencil(const clf_builder *builder);

/* Returns a weight after flipping and scaling. A position past the kernel's extents gives 0. */
float stencil_weight(const stencil *kernel, int64_t x, int64_t y, int64_t z);

/* ---- record_fft.c ------------------------------------------------------------------------- */

/* Writes the width and the height of the results that one work-group of fft.cl gives. Both are 0 if
 * the kernel is too large for that method, or is quicker to apply directly. */
void fft_block(const stencil *kernel, int64_t block[2]);

/* Returns whether the FFT pays for this kernel, and fits the device. */
bool fft_can_run(const clf_stage *stage, const clf_traits *traits);

/* Launches fft.cl. */
void record_fft(clf_builder *builder);

/* ---- record_gpu.c ------------------------------------------------------------------------- */

/* Returns whether the device has the work-group size and local memory for gpu.cl. */
bool gpu_can_run(const clf_stage *stage, const clf_traits *traits);

/* Launches gpu.cl. */
void record_gpu(clf_builder *builder);

/* Launches naive.cl, which any device can run. */
void record_naive(clf_builder *builder);

/* ---- record_cpu.c ------------------------------------------------------------------------- */

/* Returns whether the device is a CPU with enough local memory for cpu.cl. */
bool cpu_can_run(const clf_stage *stage, const clf_traits *traits);

/* Launches cpu.cl. */
void record_cpu(clf_builder *builder);

#endif
