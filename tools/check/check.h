/* The checks of clfilter-check. main.c chooses the cases, case.c and huge.c check one case each,
 * and guarded.c watches for accesses outside an image. */
#ifndef CLF_CHECK_H
#define CLF_CHECK_H

#include "common/cli.h"
#include "common/compare.h"

#include <clfilter/plugin.h>

enum { MAX_TUNINGS = 64 };

/* A float of any size that is made of these bytes is a NaN. */
enum { POISON_BYTE = 0xff };

/* A choice of kernels to check. */
typedef struct tuning {
    char text[96];    /* as for --tuning; "" leaves the choice to the library */
    double tolerance; /* what the variant's arithmetic adds to the example's tolerance */
} tuning;

/* One example of a filter, on one image. */
typedef struct test_case {
    clf_context *ctx;
    const clf_example *example;
    const char *pipeline;
    clf_image shape;
    const tuning *tunings;
    size_t tuning_count;
    bool is_pointwise;
    bool with_fusion;     /* The case also compares fused stages with separate ones. */
    bool has_one_variant; /* The user chose the variant, so it is no error if it cannot run. */
} test_case;

/* Checks one case with each of its tunings. Sets `*ran` if any of them ran; a filter may refuse
 * the case's shape, and that is no failure. */
clf_status check_case(const test_case *test, bool *ran, clf_error *err);

/* Allocates the noise that check_huge reads, which takes over 4 GiB. Free it with
 * clf_image_free. */
clf_status huge_noise(clf_image *noise, clf_error *err);

/* Checks one tuning on more than 2^31 samples, with the first of the filter's examples that can
 * be planned. Sets `*ran` if there is such an example, and prints a line if it passes. */
clf_status check_huge(clf_context *ctx, const clf_filter *filter, const tuning *choice,
                      const clf_image *noise, bool *ran, clf_error *err);

/* Runs a plan of one or two inputs on device buffers in which poison surrounds every row, and
 * copies the result to `output`. It fails if a kernel wrote outside the output. */
clf_status run_guarded(clf_context *ctx, clf_plan *plan, const clf_image *const *inputs,
                       size_t input_count, const clf_image *output, clf_error *err);

#endif
