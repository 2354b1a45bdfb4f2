/* Compares results sample by sample. */
#ifndef CLF_COMPARE_H
#define CLF_COMPARE_H

#include <clfilter/clfilter.h>

/* A result that is wrong, as opposed to a run that fails. */
#define MISMATCH(err, ...) CLF_FAIL(err, CLF_ERROR_PLUGIN, __VA_ARGS__)

/* The error that float sums of a few thousand terms may have, as a share of the largest result. */
#define FLOAT_TOLERANCE 1e-5

typedef struct allowance {
    double absolute;
    double roundings; /* how many times each of two values may have been rounded to their type */
} allowance;

/* Compares `box` of two packed images, or all of them if it is NULL. `expected` may be f32 with
 * unrounded values, whatever the type of `actual`. */
clf_status compare(const clf_image *actual, const clf_image *expected, const clf_box *box,
                   allowance allowed, const char *what, clf_error *err);
double largest_magnitude(const clf_image *image);
bool box_holds(const clf_box *box, const clf_image *image, size_t sample);

#endif
