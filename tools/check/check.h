#ifndef CLF_CHECK_H
#define CLF_CHECK_H

#include "common/cli.h"
#include "common/compare.h"

#include <clfilter/plugin.h>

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
    bool is_pointwise, with_fusion;
    bool has_one_variant; /* by the user's choice, so that it may suit no case */
} test_case;

/* case.c. Sets `*ran` unless the filter refuses this shape. */
clf_status check_case(const test_case *test, bool *ran, clf_error *err);

/* huge.c. It takes the first example that suits the choice, and sets `*ran` if there is one. */
clf_status huge_noise(clf_image *noise, clf_error *err);
clf_status check_huge(clf_context *ctx, const clf_filter *filter, const tuning *choice,
                      const clf_image *noise, bool *ran, clf_error *err);

/* guarded.c: runs a plan on device buffers in which poison surrounds every row. */
clf_status run_guarded(clf_context *ctx, clf_plan *plan, const clf_image *const *inputs,
                       size_t input_count, const clf_image *output, clf_error *err);

#endif
