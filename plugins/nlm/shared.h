/* The constants and the struct that the kernels of `nlm3d` and its C code share. This header is
 * valid both as C and as OpenCL C. */
#ifndef NLM_SHARED_H
#define NLM_SHARED_H

/* ---- The search --------------------------------------------------------------------------- */

/* The largest radius of a patch. */
#define MAX_PATCH 3

/* cpu.cl works on vectors of this many floats, whatever the width of the machine's own. */
#define CPU_LANES 16

/* The parameters that are not compiled into the kernels. */
typedef struct settings {
    float h, h_per_sigma;      /* If `h` is 0, it is `h_per_sigma` times the noise level. */
    float rate;                /* A weight is 2^(rate * distance / h^2). */
    float taps[MAX_PATCH + 1]; /* A patch's weights along an axis, from its middle outwards. */
    int width, height;         /* These are the extents of the whole image. */
} settings;

/* ---- The noise estimate, which noise.c explains ------------------------------------------- */

/* A block needs this percentage of cells that count, or else its level is 0. It is also low unless
 * this percentage of those cells is not low. */
#define MIN_PERCENT 90
/* A cell is low if its first sample is within this many mean residuals of 0. */
#define FLOOR_RESIDUALS 3
/* A low block is air if less than this percentage of its cells is not low. */
#define AIR_PERCENT 40
/* A magnitude image with no signal, as in the air around a scan, has this standard deviation for a
 * noise level of 1. It is the square root of 2 - pi / 2. */
#define RAYLEIGH_SPREAD 0.655136378f
/* A structure of this many squared mean residuals cuts a cell's weight to a quarter. */
#define EDGE_SQUARES 8
/* A block is doubtful if it has more than this many times the structure of white noise. */
#define MAX_TEXTURE 2
/* The clear blocks give the level, unless there are this many doubtful ones for each. */
#define MAX_DOUBTFUL_TO_CLEAR 64

#endif
