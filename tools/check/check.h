/* The checks of clfilter-check. main.c chooses the cases, case.c and huge.c check one case each,
 * inputs.c makes their images, and guarded.c watches for accesses outside an image. */
#ifndef CLF_CHECK_H
#define CLF_CHECK_H

#include "common/cli.h"
#include "common/compare.h"
#include "common/trial.h"

#include <clfilter/plugin.h>

enum { MAX_TUNINGS = 64, MAX_OUTPUTS = 8, TYPE_COUNT = 7 };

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
    const clf_filter *filter;
    const clf_example *example;
    const char *pipeline;
    clf_image shape;
    const tuning *tunings;
    size_t tuning_count;
    bool with_fusion;     /* The case also compares fused stages with separate ones. */
    bool has_one_variant; /* The user chose the variant, so it is no error if it cannot run. */
} test_case;

/* This sums up what the cases of one example could check, and what they could not. */
typedef struct coverage {
    int cases;
    const char *without_reference; /* This filter has no C reference, or it is NULL. */
    bool has_poisoned;             /* Some input sample lay beyond a declared reach. */
    bool merging_rounds; /* The tiles of a reduction of floats changed a result's last bits. */
} coverage;

/* Checks one case with each of its tunings, and adds it to `covered` if any of them ran. A filter
 * may refuse the case's shape, and that is no failure. */
clf_status check_case(const test_case *test, coverage *covered, clf_error *err);

/* Returns whether a run has failed because a forced variant gave up on the test's samples, which
 * clf_give_up_flag allows. That is no fault. */
bool has_given_up(clf_status status, const clf_error *err);

/* Allocates the noise that check_huge reads, which takes over 4 GiB. Free it with
 * clf_image_free. */
clf_status huge_noise(clf_image *noise, clf_error *err);

/* Checks one tuning on more than 2^31 samples, with one example. Sets `*ran` if that can be
 * planned, and prints a line if it passes. */
clf_status check_huge(clf_context *ctx, const clf_filter *filter, const clf_example *example,
                      const tuning *choice, const clf_image *noise, bool *ran, clf_error *err);

/* ---- inputs.c ----------------------------------------------------------------------------- */

typedef struct sample_format {
    clf_type type;
    int64_t channels;
} sample_format;

/* Lists the formats to try for the first input, one for each type that its port takes, and returns
 * their number. */
size_t list_formats(const clf_filter *filter, const clf_example *example,
                    sample_format formats[TYPE_COUNT]);

/* Returns the channel count nearest to `wanted` that a port takes. */
int64_t channels_for(const clf_port *port, int64_t wanted);

/* A case has one input for the filter's first port, and one for each mention of @side. */
typedef struct case_inputs {
    char *pipeline; /* This is the case's pipeline, with a name of its own for each input. */
    size_t count;
    clf_image images[MAX_TRIAL_INPUTS];
    const clf_image *at[MAX_TRIAL_INPUTS]; /* These point to `images`. */
    const char *names[MAX_TRIAL_INPUTS];   /* These are the names of their ports. */
} case_inputs;

/* Makes the inputs, and fills them with noise. Call inputs_free even if this fails. */
clf_status inputs_create(const test_case *test, case_inputs *inputs, clf_error *err);
void inputs_free(case_inputs *inputs);

/* A minimum or a maximum may pass over a NaN, so there is a second kind of poison. */
typedef enum poison_kind {
    POISON_NAN,     /* Floats become NaN, and integers have some high bits flipped. */
    POISON_EXTREME, /* Low samples become very high, and high ones very low. */
} poison_kind;

/* Changes each sample outside `kept` so much that a filter which reads it gives another result.
 * Returns whether there was any such sample. */
bool poison_outside(const clf_example *example, poison_kind kind, const clf_box *kept,
                    const clf_image *image);

/* ---- guarded.c ---------------------------------------------------------------------------- */

/* Runs a plan on device buffers that start full of the byte `fill`, with margins around every row,
 * and copies the results to `outputs`. It fails if a kernel wrote outside an output. */
clf_status run_guarded(clf_context *ctx, clf_plan *plan, const case_inputs *inputs,
                       const clf_image *outputs, size_t output_count, int fill, clf_error *err);

#endif
