/* The sizes on which the kernels of `median` and the C code that launches them must agree. This
 * header is valid both as C and as OpenCL C. */
#ifndef MEDIAN_SHARED_H
#define MEDIAN_SHARED_H

/* gpu.cl stages its tile in chunks of this many 32-bit words. */
#define CHUNK_WORDS 4

/* A histogram of histogram.cl has one bin for each 8-bit value. */
#define BINS 256

/* A brick of planes.cl has one sample for each bit of a 32-bit word. */
#define BRICK_SAMPLES 32

/* sort.cl moves this many items at a time, so that no load waits for the store before it. */
#define SORT_BATCH 4

/* sort.cl leaves a gap after this many counters, to keep them in different banks on a GPU. */
#define COUNTERS_BETWEEN_GAPS 32

#endif
