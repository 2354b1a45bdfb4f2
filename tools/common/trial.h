/* Makes test images, and plans and times pipelines on them, for the tools that check, tune and
 * benchmark filters. */
#ifndef CLF_TRIAL_H
#define CLF_TRIAL_H

#include <clfilter/clfilter.h>
#include <clfilter/plugin.h>

enum { MAX_TRIAL_INPUTS = 8 };

/* Pipeline text knows the inputs by these names. They start with "in", "side" and "third". */
extern const char *const trial_input_names[MAX_TRIAL_INPUTS];

/* The inputs or the outputs of a run. */
typedef struct images {
    const clf_image *const *at;
    size_t count;
} images;

/* Returns the seconds since an arbitrary moment, for measuring durations. */
double now_in_seconds(void);

/* Allocates an image like `shape`, for clf_image_free, and fills it with noise that depends only
 * on `seed`. The noise covers the range of an integer type, or 0 to 1 for floats. */
clf_status noise_image(const clf_image *shape, uint64_t seed, clf_image *image, clf_error *err);

typedef struct sample_range {
    double least, most;
} sample_range;

/* Returns whether an example, which may be NULL, states the range of its samples. */
bool has_sample_range(const clf_example *example);

/* Returns the range that an example states, or else the one that noise_image uses for the type. */
sample_range noise_range(const clf_example *example, clf_type type);

/* Works as noise_image does, within an example's range. Each `input` gets other noise. */
clf_status example_noise(const clf_example *example, const clf_image *shape, size_t input,
                         clf_image *image, clf_error *err);

/* Returns the shape of an example's @side. One that has a width of its own, as a kernel has, is one
 * channel of f32. Any other is like the first input, apart from the extents that the example gives.
 */
clf_image side_shape(const clf_example *example, const clf_image *first);

/* Allocates the noise that a filter's example runs on: the main input, with this shape, and a
 * second input if the example uses @side. `example` may be NULL. Sets `count` to the number of
 * inputs. */
clf_status example_inputs(const clf_example *example, const clf_image *shape, clf_image inputs[2],
                          size_t *count, clf_error *err);

/* Plans pipeline text for inputs that have the trial_input_names. */
clf_status plan_text(clf_context *ctx, const char *pipeline, const clf_image *const *inputs,
                     size_t input_count, const clf_plan_options *options, clf_plan **plan,
                     clf_error *err);

/* Works as plan_text does, for the first `output_count` outputs of the text's last stage. */
clf_status plan_outputs(clf_context *ctx, const char *pipeline, images inputs, size_t output_count,
                        const clf_plan_options *options, clf_plan **plan, clf_error *err);

/* Makes an image on the device with the layout of a packed host image, and uploads the samples
 * if `with_samples` is set. The copy borrows the host image's metadata, so destroy only its
 * `buffer`. */
clf_status resident_copy(clf_context *ctx, const clf_image *host, bool with_samples,
                         clf_image *resident, clf_error *err);

/* Measures the median wall time of `runs` runs, after one run that is not counted. It stops
 * early once at least three runs have taken `patience` seconds in all. */
clf_status time_plan(clf_plan *plan, images inputs, images outputs, size_t runs, double patience,
                     double *seconds, clf_error *err);

/* Returns the name of a filter in the plan that cannot be computed in C, or NULL if all can. */
const char *filter_without_reference(const clf_plan *plan);

#endif
