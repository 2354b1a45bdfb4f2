/* The sizes and structs on which the kernels of this plugin and the C code that launches them must
 * agree. This header is valid both as C and as OpenCL C. */
#ifndef CONVOLUTION_SHARED_H
#define CONVOLUTION_SHARED_H

#include <row_sums.h>

/* ---- cpu.cl ------------------------------------------------------------------------------- */

/* Consecutive weights, none of them 0, down one column of the convolution kernel. */
typedef struct tap_span {
    int offset; /* The offset in the tile of the first tap's sample, for the tile's first output. */
    int taps;
    float weights[CLF_SUMS];
} tap_span;

/* A part of the convolution kernel that is applied from one tile. */
typedef struct weight_block {
    int x, y, z;  /* The position of its first weight, relative to the kernel's centre. */
    int end_span; /* Its spans end before this one, and start where the last block's end. */
} weight_block;

/* ---- fft.cl ------------------------------------------------------------------------------- */

/* A transform covers a square tile of this side. */
#define FFT_SIDE 64
/* Rows in local memory are padded, so that a transposition avoids bank conflicts. */
#define FFT_PITCH (FFT_SIDE + 4)

#endif
