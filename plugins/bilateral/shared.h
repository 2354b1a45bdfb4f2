/* The sizes and the struct on which the kernels of `bilateral` and the C code that launches them
 * must agree. This header is valid both as C and as OpenCL C. */
#ifndef BILATERAL_SHARED_H
#define BILATERAL_SHARED_H

/* The sums of at most this many channels are kept in registers, of which each channel takes two for
 * each row. The GPU kernel takes no more than these. */
#define MAX_UNROLLED_CHANNELS 64

/* A work-item of naive.cl sums at most this many channels. */
#define NAIVE_CHANNELS 32

/* How the weights fall off. The base-2 logarithm of a neighbour's weight is
 *
 *     x * dx^2 + y * dy^2 + z * dz^2 - the sum over channels of (difference_scale * difference)^2
 */
typedef struct falloff {
    float x, y, z, difference_scale;
} falloff;

#endif
