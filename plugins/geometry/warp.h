/* The state of a stage of `warp` or `rotate`, and what `interpolate` shares with them. */
#ifndef GEOMETRY_WARP_H
#define GEOMETRY_WARP_H

#include "geometry.h"
#include "shared.h"

/* The kernels' fixed-point positions have room for twice this distance from the first sample. */
#define MAX_POSITION 0x1p30

/* A kernel's position lies closer than this to the one that is computed in double precision. */
#define POSITION_ERROR 1e-5

typedef struct warping {
    picking picks; /* This must stay the first field. It is in use if it has a `position`. */
    affine to_input;
    int64_t length[CLF_AXES]; /* These are the input's extents. */
    int mode;                 /* This is the border's mode. */
    bool is_nearest, is_spline;
    int axes; /* This is 2 if each slice comes from the same slice of the input, and otherwise 3. */
} warping;

/* ---- warp.c ------------------------------------------------------------------------------- */

/* Gives the least and the greatest position along an input's axis for a box of the output. */
void find_range(const affine *to_input, int axis, const clf_box *out, double range[2]);

/* Returns false after failing the stage if a position of its output is too far for the kernels. */
bool positions_fit(clf_stage *stage, const affine *to_input);

/* Returns whether every pixel of the output keeps its index along an axis, inside the input. */
bool keeps_index(const clf_stage *stage, const affine *to_input, int axis);

/* Reads the parameters `matrix` and `size`. Returns false after failing the stage. */
bool read_map(clf_stage *stage, affine *to_input, double extent[CLF_AXES]);

/* Moves the metadata for a matrix that may be singular. */
void place_output(clf_stage *stage, affine to_input);

// clang-format off
#define MAP_PARAMS                                                                                 \
    {.name = "matrix", .type = CLF_PARAM_MATRIX,                                                   \
     .help = "2x3 or 3x4; it takes an output's x, y, z and 1 to the input's x, y and z",           \
     .min = -MAX_POSITION, .max = MAX_POSITION},                                                   \
    {.name = "size", .type = CLF_PARAM_INT_AXES,                                                   \
     .help = "the result's extents; 0 or none keeps the input's", .optional = true,                \
     .max = (double)CLF_MAX_EXTENT}
// clang-format on

/* ---- record_warp.c ------------------------------------------------------------------------ */

/* Returns a matrix in fixed point, with the extents of its input. */
warp_numbers fixed_point_map(const affine *to_input, const int64_t length[CLF_AXES]);

/* Returns how many blocks of a grid over the whole image a box touches along an axis. */
int64_t blocks_touched(const clf_box *box, int axis, int side);

void record_warp(clf_builder *builder);

#endif
