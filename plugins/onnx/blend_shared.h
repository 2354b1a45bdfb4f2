/* The table on which blend.c and blend.cl must agree. It is valid both as C and as OpenCL C. */
#ifndef BLEND_SHARED_H
#define BLEND_SHARED_H

/* No weight is less than this, so that a window's corners count where no other window lies. */
#define LEAST_WEIGHT 1e-3f

/* The table starts with one of these for each axis. The fields after `count` say at which of the
 * table's words a list starts. */
typedef struct {
    int count;
    int starts, out_starts; /* These lists give where each window and its result begin. */
    int weights;            /* This list has a float for each position of a result. */
} window_lists;

#endif
