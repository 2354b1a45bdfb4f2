/* Times `denoise` on HDR colour with an albedo and a normal, each an image of three floats. */
#include "check.h"

/* These are shares of the colour's range, for half and for float arithmetic. */
#define HALF_TOLERANCE  1e-2
#define FLOAT_TOLERANCE 1e-4

/* A list of images has the three inputs, and then the output. */
enum { INPUTS = 3, OUTPUT = INPUTS, IMAGES = INPUTS + 1 };
enum { CHECKED_SIDE = 16, WIDEST_HALO = 96 };

static const struct {
    const char *args;
    double multiply_adds; /* Direct sums need this many for each pixel. */
} networks[] = {
    [SMALL_NETWORK] = {"quality=fast", 62136},
    [BASE_NETWORK] = {"quality=balanced", 125406},
    [LARGE_NETWORK] = {"clean_aux=true", 312192},
};

typedef struct trial {
    const bench *bench;
    char pipeline[128];
    clf_image stacked; /* This holds the inputs as three slices, which is how peers get them. */
    clf_image output, exact, exposure, on_host[IMAGES], on_device[IMAGES];
    clf_plan *plan;
    clf_error *err;
} trial;

static clf_status time_on(trial *t, const clf_image *all, double *seconds)
{
    const clf_image *at[IMAGES] = {&all[0], &all[1], &all[2], &all[3]};
    return time_plan(t->plan, (images){at, INPUTS}, (images){at + OUTPUT, 1}, MOST_RUNS,
                     TIMING_SECONDS, seconds, t->err);
}

/* The C reference is slow, so it computes one corner, with the whole image's exposure. */
static clf_status check_corner(trial *t, double *error)
{
    CLF_TRY(clf_apply(t->bench->ctx, "denoise_bins ! denoise_exposure", t->on_host, &t->exposure,
                      t->err));
    char pipeline[2 * sizeof t->pipeline];
    snprintf(pipeline, sizeof pipeline, "%s scale=%.9g", t->pipeline,
             (double)*(float *)t->exposure.data);
    clf_box box = {.extent = {clf_min(t->output.width, CHECKED_SIDE + WIDEST_HALO),
                              clf_min(t->output.height, CHECKED_SIDE + WIDEST_HALO), 1}};
    const clf_image parts[] = {part_of(&t->on_host[0], &box), part_of(&t->on_host[1], &box),
                               part_of(&t->on_host[2], &box)};
    const clf_image *inputs[] = {&parts[0], &parts[1], &parts[2]}, *output = &t->exact;
    CLF_TRY(clf_image_allocate(parts, &t->exact, t->err));
    clf_plan_destroy(&t->plan);
    CLF_TRY(plan_text(t->bench->ctx, pipeline, inputs, INPUTS,
                      &(clf_plan_options){.reference = true}, &t->plan, t->err));
    CLF_TRY(clf_plan_run(t->plan, inputs, INPUTS, &output, 1, NULL, t->err));
    for (int axis = CLF_X; axis <= CLF_Y; axis++)
        box.extent[axis] = clf_min(box.extent[axis], CHECKED_SIDE);
    const clf_image actual = part_of(&t->output, &box);
    *error = largest_difference(&actual, &t->exact);
    return CLF_OK;
}

static clf_status run_trial(trial *t, const workload *work, measurement *result)
{
    const bench *b = t->bench;
    clf_image shape = {.type = CLF_F32,
                       .width = work->width / b->shrink,
                       .height = work->height / b->shrink,
                       .channels = 3};
    CLF_TRY(clf_image_allocate(&shape, &t->output, t->err));
    shape.depth = INPUTS;
    CLF_TRY(noise_image(&shape, 1, &t->stacked, t->err));
    for (int i = 0; i < IMAGES; i++) {
        t->on_host[i] = t->output;
        if (i < INPUTS)
            t->on_host[i].data = (char *)t->stacked.data + i * t->stacked.z_stride;
        CLF_TRY(resident_copy(b->ctx, &t->on_host[i], i < INPUTS, &t->on_device[i], t->err));
    }
    snprintf(t->pipeline, sizeof t->pipeline, "denoise albedo=@side normal=@third %s precision=%s",
             networks[work->size].args, work->in_float ? "f32" : "auto");
    const clf_image *inputs[] = {&t->on_host[0], &t->on_host[1], &t->on_host[2]};
    CLF_TRY(plan_text(b->ctx, t->pipeline, inputs, INPUTS, &(clf_plan_options){.tuning = b->tuning},
                      &t->plan, t->err));

    if (!b->quick)
        CLF_TRY(time_on(t, t->on_host, &result->with_transfers));
    CLF_TRY(time_on(t, t->on_device, &result->resident));
    CLF_TRY(clf_buffer_read(t->on_device[OUTPUT].buffer, 0, t->output.data,
                            clf_image_bytes(&t->output), t->err));
    result->bytes = IMAGES * (double)clf_image_bytes(&t->output);
    result->multiply_adds =
        (double)(shape.width * shape.height) * networks[work->size].multiply_adds;
    CLF_TRY(check_corner(t, &result->error));
    if (!b->peers || work->in_float)
        return CLF_OK;
    const peer_request request = {.work = work, .input = &t->stacked, .ours = &t->output};
    return peers_measure(b->peers, &request, result, t->err);
}

clf_status measure_denoise(const bench *b, const workload *work, measurement *result,
                           clf_error *err)
{
    trial t = {.bench = b, .err = err};
    const bool may_use_half = b->is_gpu && !work->in_float;
    result->tolerance = may_use_half ? HALF_TOLERANCE : FLOAT_TOLERANCE;
    const clf_status status = run_trial(&t, work, result);
    clf_plan_destroy(&t.plan);
    for (int i = 0; i < IMAGES; i++)
        clf_buffer_destroy(&t.on_device[i].buffer);
    clf_image_free(&t.stacked);
    clf_image_free(&t.output);
    clf_image_free(&t.exact);
    clf_image_free(&t.exposure);
    return status;
}
