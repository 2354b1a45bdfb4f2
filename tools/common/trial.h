/* Making, planning and timing small jobs. */
#ifndef CLF_TRIAL_H
#define CLF_TRIAL_H

#include <clfilter/clfilter.h>
#include <clfilter/plugin.h>

double now_in_seconds(void);

/* Allocates an image of seeded noise: over an integer type's range, or from 0 to 1. */
clf_status noise_image(const clf_image *shape, uint64_t seed, clf_image *image, clf_error *err);

/* Noise of this shape, and for @side too if the example, which may be NULL, uses it. */
clf_status example_inputs(const clf_example *example, const clf_image *shape, clf_image inputs[2],
                          size_t *count, clf_error *err);

/* Plans pipeline text for the inputs @in, @side and @third, or the first few of them. */
clf_status plan_text(clf_context *ctx, const char *pipeline, const clf_image *const *inputs,
                     size_t input_count, const clf_plan_options *options, clf_plan **plan,
                     clf_error *err);

/* Gives a packed host image a twin on the device; destroy its `buffer` afterwards. */
clf_status resident_copy(clf_context *ctx, const clf_image *host, bool with_samples,
                         clf_image *resident, clf_error *err);

typedef struct images {
    const clf_image *const *at;
    size_t count;
} images;

/* The median wall time of `runs` runs, after one that is not counted. It stops early, after at
 * least three, once they have taken `patience` seconds. */
clf_status time_plan(clf_plan *plan, images inputs, images outputs, size_t runs, double patience,
                     double *seconds, clf_error *err);

#endif
