/* How the core tells a kernel where an image lies in its buffer. Both C and OpenCL C include this
 * header, so the two cannot disagree. */
#ifndef CLF_LAYOUT_H
#define CLF_LAYOUT_H

#if defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__)
typedef long clf_int64;
#else
#include <stdint.h>
typedef int64_t clf_int64;
#endif

/* The offset and the pitches count samples. `padding` makes the size the same for all compilers. */
typedef struct {
    clf_int64 offset, slice_pitch;
    int row_pitch, origin[3], extent[3], padding;
} clf_layout;

#endif
