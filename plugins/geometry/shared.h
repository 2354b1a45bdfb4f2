/* The numbers and layouts on which the C code and the kernels of the geometry filters agree. */
#ifndef GEOMETRY_SHARED_H
#define GEOMETRY_SHARED_H

#include <layout.h>

/* This says where the samples at one position along an output's axis are copied from. */
typedef struct {
    int position; /* It lies along the input's axis, or is -1 for a constant border's value. */
    /* So many positions from this one on are neighbours in the input too. The count is negative if
     * they run backwards there. */
    int run;
} pick_entry;

/* A warp's positions are fixed-point numbers with 32 bits on each side of the point, because floats
 * would be off by a thousandth of a sample in a large image, and doubles are optional. */
typedef struct {
    clf_int64 coarse[3][4]; /* This is the matrix, rounded down. */
    clf_int64 fine[3][4];   /* These are the next 32 bits of each number. */
    int extent[4];          /* These are the extents of the whole input, and one unused number. */
} warp_numbers;

/* Linear warps work in blocks that lie on a grid with this spacing in the whole output. The fine
 * bits count only once for each cell of that grid, so positions advance by plain additions. */
#define WARP_GRID 64

/* Positions are only ever rounded down. They start this much too high, in units of their last bit,
 * so that one which should be a whole number, or a tie, does not fall short of it. */
#define LINEAR_BIAS  256
#define NEAREST_BIAS 8

/* `interpolate` has two borders after those of clf_border. Both mirror the samples that a spline
 * needs past an edge. The first repeats positions with the distance from the first sample to the
 * last. With the second, every position outside that span gives the border's value. */
#define BORDER_OVERLAP 5
#define BORDER_CUTOFF  6

#define TAP_BORDER(mode) ((mode) >= BORDER_OVERLAP ? CLF_MIRROR : (mode))

#define MAX_SPLINE_ORDER 5

/* The kernel for any matrix sums up to this many channels side by side. */
#define SPLINE_CHANNELS 4

/* These are the numbers with which `interpolate` follows a matrix. */
typedef struct {
    warp_numbers fixed;
    /* The matrix's doubles are exactly digits * 2^exponent. */
    clf_int64 digits[3][4];
    int exponent[3][4];
    /* For each axis, a position in doubles lies less than this far from the fixed-point one, in
     * units of its last bit. It is 0 if neither is ever rounded. */
    int doubt[4];
} spline_numbers;

/* A pass of `interpolate` along one axis gives the border's value outside this box of its target.
 */
typedef struct {
    int first[4], end[4];
} inside_box;

/* A window of a resize is a record of floats: the bits of the position of its first tap, and then a
 * weight for each tap. Its length is a multiple of 4, so that a GPU can load it as vectors. */
#define WINDOW_FLOATS(taps) (((taps) + 4) / 4 * 4)

/* All windows along an axis have the same number of taps. A tap that only fills its window up has
 * this weight, which tells it from a real weight of 0, so that a NaN there does not spread. */
#define UNUSED_TAP (-0.0f)

/* The resize kernel for CPUs works on this many rows at a time. */
#define RESIZE_ROWS 4

#endif
