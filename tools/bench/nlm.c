/* Times `nlm3d` on a cube of floats with wrapped borders, and on a GPU the direct kernel too. */
#include "bench.h"

#include <clfilter/plugin.h>

#include <math.h>
#include <string.h>

#define TOLERANCE 1e-5
/* The libraries weigh patches in their own ways, so a large difference is no fault. */
#define PEER_TOLERANCE 0.2
#define STRENGTH       "h=0.4"

/* The least that the separable form needs for a pair, with an exponential as one. */
enum { OPERATIONS_A_PAIR = 12, CHECKED_VOXELS = 7, MOST_VOXELS_FOR_PEERS = 1 << 21 };

typedef struct trial {
    const bench *bench;
    char pipeline[128];
    clf_image input, output, other, mask, on_device[2];
    clf_plan *plan;
    clf_error *err;
} trial;

static clf_status time_resident(trial *t, const char *pipeline, size_t runs,
                                const clf_image *result, double *seconds)
{
    const clf_image *both[] = {&t->on_device[0], &t->on_device[1]};
    clf_plan_destroy(&t->plan);
    CLF_TRY(plan_text(t->bench->ctx, pipeline, both, 1,
                      &(clf_plan_options){.tuning = t->bench->tuning}, &t->plan, t->err));
    CLF_TRY(time_plan(t->plan, (images){both, 1}, (images){both + 1, 1}, runs, PATIENCE_SECONDS,
                      seconds, t->err));
    return clf_buffer_read(t->on_device[1].buffer, 0, result->data, clf_image_bytes(result),
                           t->err);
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
        if (inside[i] && !(fabs(difference) <= *error))
            *error = isnan(difference) ? INFINITY : fabs(difference);
    }
    return CLF_OK;
}

static clf_status time_direct(trial *t, const workload *work, measurement *result)
{
    char pipeline[sizeof t->pipeline];
    snprintf(pipeline, sizeof pipeline, "bench_direct_nlm search=%d " STRENGTH, work->size);
    peer_result *direct = &result->peers[result->peer_count++];
    *direct = (peer_result){"direct"};
    CLF_TRY(time_resident(t, pipeline, 1, &t->other, &direct->seconds));
    direct->error = largest_difference(&t->output, &t->other);
    return CLF_OK;
}

static clf_status run_trial(trial *t, const workload *work, measurement *result)
{
    const bench *b = t->bench;
    const int64_t side = clf_max(work->size + 2, work->width / b->shrink),
                  voxels = side * side * side;
    const clf_image shape = {.type = CLF_F32, .width = side, .height = side, .depth = side};
    CLF_TRY(noise_image(&shape, 1, &t->input, t->err));
    CLF_TRY(clf_image_allocate(&shape, &t->output, t->err));
    CLF_TRY(clf_image_allocate(&shape, &t->other, t->err));
    for (int i = 0; i < 2; i++)
        CLF_TRY(resident_copy(b->ctx, &t->input, i == 0, &t->on_device[i], t->err));
    snprintf(t->pipeline, sizeof t->pipeline, "nlm3d search=%d border=wrap " STRENGTH, work->size);
    result->bytes = 2 * (double)clf_image_bytes(&shape);
    /* A CPU visits each pair once, and a GPU from both ends. */
    result->multiply_adds =
        (double)voxels * pow(2 * work->size + 1, 3) * OPERATIONS_A_PAIR / (b->is_gpu ? 1 : 2);

    CLF_TRY(time_resident(t, t->pipeline, RUNS, &t->output, &result->resident));
    const clf_image *on_host[] = {&t->input, &t->other};
    if (!b->quick && b->is_gpu)
        CLF_TRY(time_plan(t->plan, (images){on_host, 1}, (images){on_host + 1, 1}, 3, 0,
                          &result->with_transfers, t->err));
    CLF_TRY(check_voxels(t, &result->error));
    if (b->is_gpu)
        return b->quick ? CLF_OK : time_direct(t, work, result);
    result->peer_tolerance = PEER_TOLERANCE;
    if (!b->peers || voxels > MOST_VOXELS_FOR_PEERS)
        return CLF_OK;
    return peers_measure(b->peers, work, &t->input, &t->output, NULL, result, t->err);
}

clf_status measure_nlm(const bench *b, const workload *work, measurement *result, clf_error *err)
{
    trial t = {.bench = b, .err = err};
    *result = (measurement){.tolerance = TOLERANCE};
    const clf_status status = run_trial(&t, work, result);
    clf_plan_destroy(&t.plan);
    for (int i = 0; i < 2; i++)
        clf_buffer_destroy(&t.on_device[i].buffer);
    clf_image_free(&t.input);
    clf_image_free(&t.output);
    clf_image_free(&t.other);
    clf_image_free(&t.mask);
    return status;
}
