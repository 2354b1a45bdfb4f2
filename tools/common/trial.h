/* Makes test images, and plans and times pipelines on them, for the tools that check, tune and
 * benchmark filters. */
#ifndef CLF_TRIAL_H
#define CLF_TRIAL_H

#include <clfilter/clfilter.h>
#include <clfilter/plugin.h>

/* Returns the seconds since an arbitrary moment, for measuring durations. */
double now_in_seconds(void);

/* Allocates an image like `shape`, for clf_image_free, and fills it with noise that depends only
 * on `seed`. The noise covers the range of an integer type, or 0 to 1 for floats. */
clf_status noise_image(const clf_image *shape, uint64_t seed, clf_image *image, clf_error *err);

/* Allocates the noise that a filter's example runs on: the main input, with this shape, and a
 * second input if the example uses @side. `example` may be NULL. Sets `count` to the number of
 * inputs. */
clf_status example_inputs(const clf_example *example, const clf_image *shape, clf_image inputs[2],
                          size_t *count, clf_error *err);

/* Plans pipeline text for up to three inputs, which it knows as @in, @side and @third. */
clf_status plan_text(clf_context *ctx, const char *pipeline, const clf_image *const *inputs,
                     size_t input_count, const clf_plan_options *options, clf_plan **plan,
                     clf_error *err);

/* Makes an image on the device with the layout of a packed host image, and uploads the samples
 * if `with_samples` is set. The copy borrows the host image's metadata, so destroy only its
 * `buffer`. */
clf_status resident_copy(clf_context *ctx, const clf_image *host, bool with_samples,
                         clf_image *resident, clf_error *err);

/* The inputs or the outputs of a run. */
typedef struct images {
    const clf_image *const *at;
    size_t count;
} images;

/* Measures the median wall time of `runs` runs, after one run that is not counted. It stops
 * early once at least three runs have taken `patience` seconds in all. */
clf_status time_plan(clf_plan *plan, images inputs, images outputs, size_t runs, double patience,
                     double *seconds, clf_error *err);

#endif
