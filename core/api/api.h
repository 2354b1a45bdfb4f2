/* The public API's two large objects, contexts and plans, which tie the layers below together.
 *
 * include/clfilter/clfilter.h says what each public function does.
 */
#ifndef CLF_API_H
#define CLF_API_H

#include "executor/executor.h"

struct clf_context {
    /* These do not change once the context is created. */
    warnings sink, notes;
    registry filters;
    char *selector, *cache_folder, *tuning_path;
    int worker;
    check_mode self_check;

    /* These have locks of their own. */
    file_cache files;
    slot_pool slots;

    /* The devices are opened on first need. This lock guards the opening, after which the fields
     * below stay as they are. */
    os_mutex lock;
    device_list known;
    text description;            /* of all devices; empty until the host asks for it */
    device devices[MAX_DEVICES]; /* The best comes first, and holds the host's buffers. */
    size_t device_count;
    tuning_file tuning;
};

typedef struct frame_ring frame_ring;

struct clf_plan {
    clf_context *context;
    model *model;
    plan_settings settings;
    clf_image outputs[MAX_GRAPH_PORTS]; /* clf_plan_output lends these out. */
    text explanation;

    /* There is always at least one. That of a reference plan never gets a device. */
    executor executors[MAX_DEVICES];
    size_t executor_count;

    frame_ring *submitted; /* NULL until the first clf_plan_submit */
};

/* Returns the replica that the host's questions about a plan are answered from. */
static inline const replica *first_replica(const clf_plan *plan)
{
    return &plan->executors[0].replicas[0];
}

/* Opens the context's devices, unless they are open already (context.c). */
clf_status context_open(clf_context *ctx, clf_error *err);

/* Fails if a buffer is imported, and the other API has the use of it (buffer.c). */
clf_status check_acquired(const clf_buffer *buffer, clf_error *err);

/* ---- check_images.c ----------------------------------------------------------------------- */

/* Fails unless all samples of a resolved image lie inside its buffer. */
clf_status check_within_buffer(const clf_image *image, clf_error *err);

/* Checks the images of a run against the plan. `checked` receives the inputs and then the outputs,
 * with every default filled in. */
clf_status check_images(const clf_plan *plan, const clf_image *const *inputs, size_t input_count,
                        const clf_image *const *outputs, size_t output_count, clf_image *checked,
                        clf_error *err);

/* Checks the images for one box of a phase in the same way. `boxes` receives the box of its node
 * that each image holds. */
clf_status check_box_images(const clf_plan *plan, const clf_box *box,
                            const clf_image *const *inputs, size_t input_count,
                            const clf_image *output, clf_image *checked, clf_box *boxes,
                            clf_error *err);

/* Checks a box of an output, and gives the box that it depends on for each of the inputs. */
clf_status find_dependencies(const model *m, size_t output, const clf_box *box, clf_box *needed,
                             clf_error *err);

/* ---- check_numbers.c ---------------------------------------------------------------------- */

/* Checks the numbers that the host sets for a run, and gives them with the initial values of the
 * others. */
clf_status check_run_numbers(const model *m, const clf_arg *args, size_t count,
                             run_numbers *numbers, clf_error *err);

/* ---- run.c -------------------------------------------------------------------------------- */

/* Makes the request for checked images, and checks the host's options, which may be NULL. The
 * request points to the images and the boxes, but not to the options. */
clf_status make_request(const clf_plan *plan, const clf_image *images, const clf_box *boxes,
                        const clf_run_options *options, run_request *request, clf_error *err);

/* Does a run whose images have been checked, in the way that the plan's options ask for. */
clf_status plan_run_request(clf_plan *plan, const run_request *request, clf_error *err);

/* ---- submit.c ----------------------------------------------------------------------------- */

/* Waits for the submitted runs that have started, and frees the ring, which may be NULL. */
void frame_ring_destroy(frame_ring *ring);

#endif
