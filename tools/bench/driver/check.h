/* What the measurements share for checking clfilter's answers. */
#ifndef CLF_BENCH_CHECK_H
#define CLF_BENCH_CHECK_H

#include "measure.h"

/* Returns the largest value of an unsigned integer type, or 1 for a float type. */
double full_scale(clf_type type);

/* Returns a view of one box of a host image, which shares the image's samples. */
clf_image part_of(const clf_image *image, const clf_box *box);

/* Returns the largest difference from the float image `exact`, as a share of full scale. Rounding
 * and clamping to an integer type do not count. A NaN gives infinity. */
double largest_difference(const clf_image *actual, const clf_image *exact);

/* Returns the largest difference between two images of one type and shape. It is a share of the
 * expected value for floats beyond 1. Integers may differ by `allowed_steps`. */
double largest_difference_of_rounded(const clf_image *actual, const clf_image *expected,
                                     int allowed_steps);

/* Runs a pipeline once, with each stage in a launch of its own, which gives the answer that a fused
 * or streamed run must match. The caller frees `expected`, even after a failure. */
clf_status run_unfused(const bench *b, const char *pipeline, images inputs, clf_image *expected,
                       clf_error *err);

/* Returns whether two packed host images of one shape have the same bytes. */
bool is_identical(const clf_image *a, const clf_image *b);

#endif
