/* The state of a stage of `interpolate`, and the rules by which it finds a spline's taps. */
#ifndef GEOMETRY_INTERPOLATE_H
#define GEOMETRY_INTERPOLATE_H

#include "common/axis_passes.h"
#include "warp.h"

typedef struct interpolation {
    picking picks; /* This must stay the first field. Its `value` is that of the border. */
    affine to_input;
    double start[CLF_AXES];   /* This is added to the output's indices before the matrix acts. */
    int64_t length[CLF_AXES]; /* These are the input's extents. */
    int order, mode;
    axis_set along;    /* Along the input's other axes, each position is a sample's own. */
    bool is_separable; /* The matrix is diagonal, and the axes are taken one at a time. */
} interpolation;

/* These are the samples along one axis that a result is made from. */
typedef struct spline_taps {
    int count; /* This is 0 if the position is cut off, so that the result is the border's value. */
    int64_t index[MAX_SPLINE_ORDER + 1]; /* An index of -1 stands for the border's value. */
    double weight[MAX_SPLINE_ORDER + 1];
} spline_taps;

/* ---- spline.c ----------------------------------------------------------------------------- */

/* Returns the position along an input's axis for the output's pixel `at`, rounded as in SciPy. */
double position_along(const interpolation *spline, int axis, const int64_t at[CLF_AXES]);

/* Returns the taps for a position along an input's axis. */
spline_taps taps_at(const interpolation *spline, int axis, double position);

/* Returns the taps of a separable stage for the output's position `at` along an axis. */
spline_taps separable_taps(const interpolation *spline, int axis, int64_t at);

/* Computes a spline from its coefficients, in plain C. */
void evaluate_spline(const interpolation *spline, const clf_array *in, const clf_array *out);

/* ---- cubic.c ------------------------------------------------------------------------------ */

/* Hands the work of a stage of `warp` or `rotate`, whose extents are set, to the stages that
 * compute the cubic spline through its samples. */
void forward_to_cubic(clf_stage *stage, const affine *to_input);

/* Computes such a stage in plain C. */
void reference_cubic(const clf_stage *stage, const affine *to_input, const clf_array *in,
                     const clf_array *out);

/* ---- record_interpolate.c ----------------------------------------------------------------- */

void record_interpolate(clf_builder *builder);

#endif
