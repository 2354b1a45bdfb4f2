/* The state of a stage of `warp` or `rotate`. */
#ifndef GEOMETRY_WARP_H
#define GEOMETRY_WARP_H

#include "geometry.h"

typedef struct warping {
    picking picks; /* This must stay the first field. It is in use if it has a `position`. */
    affine to_input;
    int64_t length[CLF_AXES]; /* These are the input's extents. */
    int mode;                 /* This is the border's mode. */
    bool is_nearest;
    int axes; /* This is 2 if each slice comes from the same slice of the input, and otherwise 3. */
} warping;

void record_warp(clf_builder *builder);

#endif
