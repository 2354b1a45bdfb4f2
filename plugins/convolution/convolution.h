#ifndef CONVOLUTION_H
#define CONVOLUTION_H

#include <clfilter/plugin.h>

/* A kernel as the device applies it: out(p) = sum of weight(t) * in(p + t - before). */
typedef struct stencil {
    const double *given; /* NULL until the samples of a kernel image are known */
    int64_t extent[CLF_AXES], before[CLF_AXES];
    bool flipped;
    double scale;
} stencil;

/* The stage's stencil, with the samples of its kernel image if it has one. */
stencil recorded_stencil(const clf_builder *builder);

/* 0 outside the kernel. */
float stencil_weight(const stencil *kernel, int64_t x, int64_t y, int64_t z);

/* The results that one transform gives, or zeros if the kernel is better applied directly. */
void fft_block(const stencil *kernel, int64_t block[2]);

bool fft_can_run(const clf_stage *stage, const clf_traits *traits);
bool gpu_can_run(const clf_stage *stage, const clf_traits *traits);
bool cpu_can_run(const clf_stage *stage, const clf_traits *traits);
void record_fft(clf_builder *builder);
void record_gpu(clf_builder *builder);
void record_cpu(clf_builder *builder);
void record_naive(clf_builder *builder);

#endif
