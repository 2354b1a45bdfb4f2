/* What the kernels of this folder and the C code that launches them must agree on. This header is
 * valid both as C and as OpenCL C. */
#ifndef ROWS_SHARED_H
#define ROWS_SHARED_H

/* A work-item takes this many channels at a time. On a GPU, 8 halves are one wide load. */
#define CPU_LANES 16
#define GPU_LANES 8
/* On a GPU, a work-item takes one column of this many rows. */
#define GPU_ITEM_ROWS 4

/* A pointwise result of at most this many channels is interleaved, if its readers allow that. */
#define FEW_CHANNELS 4

/* The ways in which a formula's channels read those of a source. */
enum {
    READS_VECTORS, /* Each vector is one of the source's. */
    READS_SHIFTED, /* The channels are moved, and some may lie outside the source. */
    READS_ONE,
    READS_PICKS,
};

/* This takes the place of a border mode for a source that is not padded. */
#define NO_BORDER (-1)

/* What a formula's kernel needs to know of a source; see network.h. */
typedef struct {
    int before[3], extent[3]; /* `extent` is that of the rearranged tensor, without padding. */
    int planes, first_channel, channels;
    int picks; /* They start at this int4 of the table. */
    int padding[6];
} source_form;

/* One tap of a resampling along one axis. */
typedef struct {
    int position;
    float weight;
} weighted_tap;

/* Statistics are first taken of segments of this many pixels. */
#define SEGMENT_PIXELS 2048

#endif
