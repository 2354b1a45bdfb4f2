/* Times a workload that is given as pipeline text, and whose output may have any shape.
 *
 * Such a result may depend on the whole input, for which the C reference would be too slow. So the
 * answer is checked on a small image, and the peers compare theirs with ours at full size.
 */
#include "check.h"

#include <math.h>

#define TOLERANCE 1e-5

/* This makes the mask that is labelled. It has many blobs, some of which touch. */
#define BLOBS "gaussian sigma=2 ! expr f=a>0.51 type=u8"

enum { CHECKED_SIDE = 96 };

typedef struct trial {
    const bench *bench;
    const workload *work;
    clf_image input, output, resident_input, resident_output;
    clf_plan *plan;
    clf_error *err;
} trial;

static void free_trial(trial *t)
{
    clf_plan_destroy(&t->plan);
    clf_buffer_destroy(&t->resident_input.buffer);
    clf_buffer_destroy(&t->resident_output.buffer);
    clf_image_free(&t->input);
    clf_image_free(&t->output);
}

static clf_status make_input(trial *t, clf_image shape)
{
    if (t->work->operation != LABEL)
        return noise_image(&shape, 1, &t->input, t->err);
    shape.type = CLF_F32;
    clf_image noise = {0};
    const clf_image *source = &noise;
    const bool failed = noise_image(&shape, 1, &noise, t->err) ||
                        run_unfused(t->bench, BLOBS, (images){&source, 1}, &t->input, t->err);
    clf_image_free(&noise);
    return failed ? t->err->status : CLF_OK;
}

/* Plans the workload for the trial's input, and allocates its output. */
static clf_status plan_work(trial *t, bool is_reference)
{
    const clf_plan_options options = {.size = sizeof options,
                                      .tuning = t->bench->tuning,
                                      .reference = is_reference,
                                      .flags = CLF_PLAN_KEEPS_INT32};
    const clf_image *input = &t->input;
    CLF_TRY(plan_text(t->bench->ctx, t->work->pipeline, &input, 1, &options, &t->plan, t->err));
    return clf_image_allocate(clf_plan_output(t->plan, 0), &t->output, t->err);
}

static clf_status run_small(trial *t, bool is_reference)
{
    clf_image shape = input_shape(t->work, t->bench->is_gpu, 1);
    shape.width = shape.height = CHECKED_SIDE;
    shape.depth = clf_min(shape.depth, CHECKED_SIDE);
    CLF_TRY(make_input(t, shape));
    CLF_TRY(plan_work(t, is_reference));
    const clf_image *input = &t->input, *output = &t->output;
    return clf_plan_run(t->plan, &input, 1, &output, 1, NULL, t->err);
}

static clf_status check_answer(const bench *b, const workload *work, double *error, clf_error *err)
{
    trial ours = {.bench = b, .work = work, .err = err}, reference = ours;
    const bool failed = run_small(&ours, false) || run_small(&reference, true);
    /* An interpolated value that lies halfway between two integers may be rounded to either. */
    const bool interpolates = work->operation == ROTATE || work->operation == RESIZE;
    if (!failed)
        *error = largest_difference_of_rounded(&ours.output, &reference.output, interpolates);
    free_trial(&ours);
    free_trial(&reference);
    return failed ? err->status : CLF_OK;
}

/* Returns how often the work must read its input. A threshold reads it once for the histogram and
 * once for the mask, and floats once more to find the histogram's range. */
static int reads_of_input(const workload *work)
{
    return work->operation != OTSU ? 1 : clf_type_is_float(work->type) ? 3 : 2;
}

static clf_status run_trial(trial *t, measurement *result)
{
    const bench *b = t->bench;
    const clf_image *input = &t->input, *output = &t->output;
    const clf_image *resident_input = &t->resident_input, *resident_output = &t->resident_output;
    CLF_TRY(make_input(t, input_shape(t->work, b->is_gpu, b->shrink)));
    CLF_TRY(plan_work(t, false));
    const double input_bytes = (double)clf_image_bytes(input);
    result->bytes = reads_of_input(t->work) * input_bytes + (double)clf_image_bytes(output);
    result->samples = input_bytes / (double)clf_type_size(input->type);

    CLF_TRY(resident_copy(b->ctx, input, true, &t->resident_input, t->err));
    CLF_TRY(resident_copy(b->ctx, output, false, &t->resident_output, t->err));
    if (!b->quick)
        CLF_TRY(time_plan(t->plan, (images){&input, 1}, (images){&output, 1}, MOST_RUNS,
                          TIMING_SECONDS / 3, &result->with_transfers, t->err));
    CLF_TRY(time_plan(t->plan, (images){&resident_input, 1}, (images){&resident_output, 1},
                      MOST_RUNS, TIMING_SECONDS, &result->resident, t->err));
    if (t->work->without_peers || !b->peers)
        return CLF_OK;
    CLF_TRY(
        clf_buffer_read(resident_output->buffer, 0, output->data, clf_image_bytes(output), t->err));
    const peer_request request = {.work = t->work, .input = input, .ours = output};
    return peers_measure(b->peers, &request, result, t->err);
}

clf_status measure_pipeline(const bench *b, const workload *work, measurement *result,
                            clf_error *err)
{
    result->tolerance = TOLERANCE;
    CLF_TRY(check_answer(b, work, &result->error, err));
    trial t = {.bench = b, .work = work, .err = err};
    const clf_status status = run_trial(&t, result);
    free_trial(&t);
    return status;
}
