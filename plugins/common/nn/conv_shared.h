/* The sizes on which the kernels of a conv layer and the C code that launches them must agree.
 * This header is valid both as C and as OpenCL C. */
#ifndef CONV_SHARED_H
#define CONV_SHARED_H

/* A tensor stores its channels in planes of this many. */
#define PLANE 16

/* These are the inputs of a conv layer, and the places of its residual sum. See conv_layer.h. */
enum { SIDE, DIRECT, CONV_INPUTS };
enum { NO_RESIDUAL, RESIDUAL_FIRST, RESIDUAL_LAST };

/* The kernels for 3x3 taps take up to this many slices of them. */
#define MAX_DEPTH_TAPS 5

/* What a float kernel needs to know of a conv layer. */
typedef struct {
    int channels[CONV_INPUTS], is_coarse, halves_depth;
    int size[3], stride[3], dilation[3], before[3];
    int planes;     /* The conv layer computes so many planes. */
    int out_planes; /* Its result has so many, which is fewer after a pixel shuffle. */
    int pools, shuffle[3];
} conv_form;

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

/* ---- narrow_cpu.cl ------------------------------------------------------------------------ */

/* A work-item computes NARROW_RUN pixels at a time, whose taps span at most NARROW_REACH pixels. */
#define NARROW_RUN   256
#define NARROW_REACH 64

/* ---- conv_gpu.cl -------------------------------------------------------------------------- */

/* A set of this many work-items computes one plane of outputs for a whole tile, which is
 * GPU_PAIRS pairs of rows high. */
#define GPU_SET_ITEMS 64
#define GPU_PAIRS     4
/* A tile is this wide if a work-item takes `columns` columns and a plane has `quads` float4s. */
#define GPU_TILE_WIDTH(columns, quads) (GPU_SET_ITEMS / GPU_PAIRS / (quads) * (columns))

/* The inputs of a pair are transformed into this many lines. Here and below, `halving` is 1 for the
 * coarse input, and otherwise 0. */
#define GPU_LINES(halving) (4 - (halving))
/* These are the floats of one line and of one channel in local memory. A line has two columns of
 * halo. The rest is padding, which aligns the lines and spreads them over the memory's banks. */
#define GPU_PITCH(width, halving) (((width) >> (halving)) + 4)
#define GPU_CHANNEL_SIZE(width, halving)                                                           \
    (GPU_LINES(halving) * GPU_PAIRS * GPU_PITCH(width, halving) + 4)

#endif
