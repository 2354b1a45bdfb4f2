/* Times `nlm3d` on a cube of floats with wrapped borders, and on a GPU our direct baseline too. */
#include "check.h"

#include <math.h>
#include <string.h>

#define TOLERANCE 1e-5
#define STRENGTH  0.4
/* The direct baseline adds thousands of terms to one float, so it is less exact than `nlm3d`. */
#define DIRECT_TOLERANCE 1e-3

enum {
    /* The separable form needs this many for a pair of voxels, if an exponential counts as one. */
    OPERATIONS_A_PAIR = 12,
    CHECKED_VOXELS = 7,
    TRANSFER_RUNS = 3,
    /* The CPU's peers would take many minutes on a larger volume. */
    MOST_VOXELS_FOR_CPU_PEERS = 1 << 21
};

typedef struct trial {
    const bench *bench;
    char pipeline[128];
    clf_image input, output, mask, resident_input, resident_output;
    clf_image other; /* This takes each answer that is compared with `output`, or thrown away. */
    clf_plan *plan;
    clf_error *err;
} trial;

/* Plans and times a pipeline on the resident input, and reads its answer into `result`. */
static clf_status time_resident(trial *t, const char *pipeline, size_t runs,
                                const clf_image *result, double *seconds)
{
    const clf_image *input = &t->resident_input, *output = &t->resident_output;
    clf_plan_destroy(&t->plan);
    CLF_TRY(plan_text(t->bench->ctx, pipeline, &input, 1,
                      &(clf_plan_options){.tuning = t->bench->tuning}, &t->plan, t->err));
    CLF_TRY(time_plan(t->plan, (images){&input, 1}, (images){&output, 1}, runs, TIMING_SECONDS,
                      seconds, t->err));
    return clf_buffer_read(output->buffer, 0, result->data, clf_image_bytes(result), t->err);
}

/* The C reference is slow, so a mask keeps it to a few voxels, from corner to corner. */
static clf_status check_voxels(trial *t, double *error)
{
    clf_image shape = t->input;
    shape.type = CLF_U8;
    CLF_TRY(clf_image_allocate(&shape, &t->mask, t->err));
    const size_t count = clf_image_bytes(&t->mask);
    uint8_t *inside = memset(t->mask.data, 0, count);
    for (size_t i = 0; i < CHECKED_VOXELS; i++)
        inside[i * (count - 1) / (CHECKED_VOXELS - 1)] = true;
    char pipeline[2 * sizeof t->pipeline];
    snprintf(pipeline, sizeof pipeline, "%s mask=@side", t->pipeline);
    const clf_image *inputs[] = {&t->input, &t->mask}, *exact = &t->other;
    clf_plan_destroy(&t->plan);
    CLF_TRY(plan_text(t->bench->ctx, pipeline, inputs, 2, &(clf_plan_options){.reference = true},
                      &t->plan, t->err));
    CLF_TRY(clf_plan_run(t->plan, inputs, 2, &exact, 1, NULL, t->err));
    for (size_t i = 0; i < count; i++) {
        const double difference = ((float *)t->output.data)[i] - ((float *)exact->data)[i];
        if (inside[i])
            *error = isnan(difference) ? INFINITY : fmax(*error, fabs(difference));
    }
    return CLF_OK;
}

static clf_status time_direct(trial *t, const workload *work, measurement *result)
{
    char pipeline[sizeof t->pipeline];
    snprintf(pipeline, sizeof pipeline, "bench_direct_nlm search=%d h=%g", work->size, STRENGTH);
    double seconds;
    CLF_TRY(time_resident(t, pipeline, 1, &t->other, &seconds));
    if (largest_difference(&t->other, &t->output) > DIRECT_TOLERANCE)
        return CLF_FAIL(t->err, CLF_ERROR_PLUGIN, "%s: the direct baseline gives another answer",
                        work->name);
    add_baseline(result, DIRECT_BASELINE, seconds);
    return CLF_OK;
}

static clf_status run_trial(trial *t, const workload *work, measurement *result)
{
    const bench *b = t->bench;
    const int64_t side = clf_max(work->size + 2, work->width / b->shrink);
    const int64_t voxels = side * side * side;
    const clf_image shape = {.type = CLF_F32, .width = side, .height = side, .depth = side};
    CLF_TRY(noise_image(&shape, 1, &t->input, t->err));
    CLF_TRY(clf_image_allocate(&shape, &t->output, t->err));
    CLF_TRY(clf_image_allocate(&shape, &t->other, t->err));
    CLF_TRY(resident_copy(b->ctx, &t->input, true, &t->resident_input, t->err));
    CLF_TRY(resident_copy(b->ctx, &t->output, false, &t->resident_output, t->err));
    snprintf(t->pipeline, sizeof t->pipeline, "nlm3d search=%d border=wrap h=%g", work->size,
             STRENGTH);
    result->bytes = 2 * (double)clf_image_bytes(&shape);
    /* A CPU visits each pair once, and a GPU from both ends. */
    result->multiply_adds =
        (double)voxels * pow(window_side(work), 3) * OPERATIONS_A_PAIR / (b->is_gpu ? 1 : 2);

    CLF_TRY(time_resident(t, t->pipeline, MOST_RUNS, &t->output, &result->resident));
    const clf_image *input = &t->input, *output = &t->other;
    if (!b->quick && b->is_gpu)
        CLF_TRY(time_plan(t->plan, (images){&input, 1}, (images){&output, 1}, TRANSFER_RUNS, 0,
                          &result->with_transfers, t->err));
    CLF_TRY(check_voxels(t, &result->error));
    if (b->is_gpu && !b->quick)
        CLF_TRY(time_direct(t, work, result));
    const bool suits_peers = b->is_gpu || voxels <= MOST_VOXELS_FOR_CPU_PEERS;
    const peer_request request = {
        .work = work, .input = input, .ours = &t->output, .strength = STRENGTH};
    return b->peers && suits_peers ? peers_measure(b->peers, &request, result, t->err) : CLF_OK;
}

clf_status measure_nlm(const bench *b, const workload *work, measurement *result, clf_error *err)
{
    trial t = {.bench = b, .err = err};
    result->tolerance = TOLERANCE;
    const clf_status status = run_trial(&t, work, result);
    clf_plan_destroy(&t.plan);
    clf_buffer_destroy(&t.resident_input.buffer);
    clf_buffer_destroy(&t.resident_output.buffer);
    clf_image_free(&t.input);
    clf_image_free(&t.output);
    clf_image_free(&t.other);
    clf_image_free(&t.mask);
    return status;
}
