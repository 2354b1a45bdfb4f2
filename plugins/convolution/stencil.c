/* The weights of a convolution kernel, as the variants and the C reference get them. */
#include "convolution.h"

#include <float.h>
#include <math.h>

float stencil_weight(const stencil *kernel, int64_t x, int64_t y, int64_t z)
{
    const int64_t *extent = kernel->extent;
    if (x >= extent[CLF_X] || y >= extent[CLF_Y] || z >= extent[CLF_Z])
        return 0;
    const int64_t index = (z * extent[CLF_Y] + y) * extent[CLF_X] + x;
    return (float)(kernel->scale *
                   kernel->given[kernel->flipped ? clf_volume(extent) - 1 - index : index]);
}

stencil with_weights(const clf_stage *stage, stencil kernel, const double *weights)
{
    double sum = 0, size = 0;
    for (int64_t i = 0; i < clf_volume(kernel.extent); i++) {
        sum += weights[i];
        size += fabs(weights[i]);
    }
    kernel.given = weights;
    kernel.scale = 1;
    if (!isfinite(size))
        clf_fail(stage, CLF_ERROR_IMAGE, "the kernel image holds NaN or infinity");
    if (clf_number(stage, "normalize") == 0)
        return kernel;
    if (fabs(sum) <= size * FLT_EPSILON)
        clf_fail(stage, CLF_ERROR_USAGE, "the kernel sums to 0, so it cannot be normalized");
    else
        kernel.scale = 1 / sum;
    return kernel;
}

stencil recorded_stencil(const clf_builder *builder)
{
    const stencil *kernel = builder->stage->state;
    const double *samples = builder->values[KERNEL_PORT];
    return samples ? with_weights(builder->stage, *kernel, samples) : *kernel;
}
