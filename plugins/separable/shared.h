/* The sizes and the struct on which the kernels of this plugin and the C code that launches them
 * must agree. This header is valid both as C and as OpenCL C. */
#ifndef SEPARABLE_SHARED_H
#define SEPARABLE_SHARED_H

/* gpu_fused.cl pads its rows to suit local memory that has this many banks. */
#define BANKS 32

/* The recursive Gaussian is the sum of this many complex one-pole filters. */
#define POLES 2

/* An image of recursive states has this many rows for each block and pole: the real and the
 * imaginary part of the state in each of the two directions. */
#define STATE_PARTS      2
#define STATE_DIRECTIONS 2

#ifdef CLF_INLINE /* Only kernels have this macro. */
typedef float2 complex_float;
#else
typedef float _Complex complex_float;
#endif

/* One of those filters. At each sample its state becomes `step * state + sample`, and it adds the
 * real part of `gain * state` to the result. */
typedef struct pole {
    complex_float step, gain;
    /* These are `step` to the power of a block's length, and of the last block's length. */
    complex_float block_step, last_block_step;
    /* The state that enters one end of the line is a weighted sum, with these weights, of five
     * values: the states that a start from 0 leaves at that end and at the far end, the samples at
     * those two ends, and the value of a constant border. */
    complex_float near_state, far_state, near_sample, far_sample, border_value;
} pole;

/* truncate_sum.cl has a table of LEVEL_WORDS words, whose first SHORT_LEVELS bits are for the
 * levels with at most 8 significant bits. */
#define LEVEL_WORDS     10
#define LEVEL_WORD_BITS 16
#define SHORT_LEVELS    128

#endif
