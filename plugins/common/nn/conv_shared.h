/* The sizes on which the kernels of a conv layer and the C code that launches them must agree.
 * This header is valid both as C and as OpenCL C. */
#ifndef CONV_SHARED_H
#define CONV_SHARED_H

/* A tensor stores its channels in planes of this many. */
#define PLANE 16

/* A GPU work-group computes this many columns. */
#define TILE_WIDTH 32

/* A pixel's parity is x % 2 + y % 2 * 2. Each parity has its own 2x2 weights for the coarse input,
 * which folded_weight in conv_layer.h explains. */
#define PARITIES    4
#define FOLDED_TAPS 4

/* ---- conv_cpu.cl -------------------------------------------------------------------------- */

/* Winograd's method makes a square block of outputs from a larger square of transformed inputs. */
#define WINOGRAD_BLOCK     4
#define WINOGRAD_SIDE      (WINOGRAD_BLOCK + 2)
#define WINOGRAD_POSITIONS (WINOGRAD_SIDE * WINOGRAD_SIDE)
/* This row and this column of the transform of an upsampled input are always 0. */
#define WINOGRAD_ZERO_LINE 2

/* ---- conv_gpu.cl -------------------------------------------------------------------------- */

/* A set of this many work-items computes one float8 of output channels for a whole tile. */
#define GPU_SET_ITEMS 64

/* ---- conv_matrix.cl ----------------------------------------------------------------------- */

#define WARP         32
#define MATRIX_GROUP (4 * WARP)
/* Each row of a tile in local memory is this many pixels longer than the tile is wide. */
#define MATRIX_MARGIN 4
/* The kernel loads at most this many entries of weights before it needs them. */
#define MATRIX_MAX_AHEAD 4

#endif
