/* Compares results sample by sample, for the tools that check kernels. All images here are
 * packed and in host memory. */
#ifndef CLF_COMPARE_H
#define CLF_COMPARE_H

#include <clfilter/clfilter.h>

/* Reports a run that succeeded but gave a wrong result. */
#define MISMATCH(err, ...) CLF_FAIL(err, CLF_ERROR_PLUGIN, __VA_ARGS__)

/* The error that float sums of a few thousand terms may have, as a share of the largest result. */
#define FLOAT_TOLERANCE 1e-5

/* How far a sample may lie from its expected value. The two parts add up, and a zeroed allowance
 * asks for equal values. */
typedef struct allowance {
    double absolute;
    double roundings; /* how many times each of two values may have been rounded to their type */
} allowance;

/* Compares the samples in `box` of two images, or all samples if `box` is NULL. At the first
 * difference that is not allowed it fails, with a message that starts with `what`. `expected`
 * may be f32 with unrounded values, whatever the type of `actual`. */
clf_status compare(const clf_image *actual, const clf_image *expected, const clf_box *box,
                   allowance allowed, const char *what, clf_error *err);

/* Returns the largest absolute value among the finite samples. */
double largest_magnitude(const clf_image *image);

/* Returns whether the sample with this index lies in the box. A box that reaches past an edge of
 * the image continues on the far side. */
bool box_holds(const clf_box *box, const clf_image *image, size_t sample);

#endif
