#ifndef CLF_CHECK_H
#define CLF_CHECK_H

#include "common/cli.h"

#include <clfilter/plugin.h>

/* A result that is wrong, as opposed to a run that fails. */
#define MISMATCH(err, ...) CLF_FAIL(err, CLF_ERROR_PLUGIN, __VA_ARGS__)

enum { MAX_TUNINGS = 64 };

/* A choice of kernels to check. */
typedef struct tuning {
    char text[96];    /* "" for the device's own choice */
    double tolerance; /* of the variant */
} tuning;

/* One example of a filter, on one image. */
typedef struct test_case {
    clf_context *ctx;
    const clf_example *example;
    const char *pipeline;
    clf_image shape;
    const tuning *tunings;
    size_t tuning_count;
} test_case;

/* case.c. Sets `*ran` unless the filter refuses this shape. */
clf_status check_case(const test_case *test, bool *ran, clf_error *err);

/* compare.c */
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

/* guarded.c: runs a plan on device buffers in which poison surrounds every row. */
clf_status run_guarded(clf_context *ctx, clf_plan *plan, const clf_image *const *inputs,
                       size_t input_count, const clf_image *output, clf_error *err);

#endif
