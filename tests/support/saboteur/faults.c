/* Makes each call of a typical run fail in turn. A run must then give its right result or a
 * message, the same context and plan must work afterwards, and no OpenCL object may be left.
 *
 * Usage: test-faults SCENARIO. It prints how many failures it tried.
 */
#include "saboteur.h"

#include <clfilter/opencl.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 40, HEIGHT = 30, SAMPLES = WIDTH * HEIGHT, FRAMES = 3 };
/* So many images, one below the other, are large enough to move in bands. */
enum { STACKED = 2700 };

/* This pipeline moves the image one column to the right, wrapping around, and doubles it. */
#define ROLL "convolve kernel=0,0,1 border=wrap ! expr f=a+a"

typedef struct job {
    const struct scenario *scenario;
    clf_context *ctx;
    clf_plan *plan;
    float in[SAMPLES], out[FRAMES][SAMPLES];
    clf_error err;
} job;

typedef struct scenario {
    const char *name;
    clf_status (*run)(job *);
    clf_plan_options options;
    const char *pipeline; /* NULL stands for ROLL. */
    const char *device;   /* NULL stands for the default device. */
    bool is_cold;         /* Each try starts with a new context. */
} scenario;

static clf_image image_on(float *samples)
{
    return (clf_image){.data = samples, .type = CLF_F32, .width = WIDTH, .height = HEIGHT};
}

static clf_status run_images(job *j, const clf_image *in, const clf_image *out)
{
    return clf_plan_run(j->plan, &in, 1, &out, 1, NULL, &j->err);
}

static clf_status run_plainly(job *j)
{
    const clf_image in = image_on(j->in), out = image_on(j->out[0]);
    return run_images(j, &in, &out);
}

static clf_status run_in_place(job *j)
{
    const clf_image both = image_on(memcpy(j->out[0], j->in, sizeof j->in));
    return run_images(j, &both, &both);
}

static clf_status read_rows(void *user, const clf_box *box, void *samples, clf_error *err)
{
    (void)err;
    memcpy(samples, (float *)user + box->origin[CLF_Y] * WIDTH,
           (size_t)box->extent[CLF_Y] * WIDTH * sizeof(float));
    return CLF_OK;
}

static clf_status write_rows(void *user, const clf_box *box, void *samples, clf_error *err)
{
    (void)err;
    memcpy((float *)user + box->origin[CLF_Y] * WIDTH, samples,
           (size_t)box->extent[CLF_Y] * WIDTH * sizeof(float));
    return CLF_OK;
}

static clf_status run_streamed(job *j)
{
    clf_image in = image_on(NULL), out = image_on(NULL);
    in.region = read_rows;
    in.region_user = j->in;
    out.region = write_rows;
    out.region_user = j->out[0];
    return run_images(j, &in, &out);
}

static clf_status run_frames(job *j)
{
    const clf_image in = image_on(j->in), *inputs = &in;
    clf_status status = CLF_OK;
    int submitted = 0;
    while (!status && submitted < FRAMES) {
        const clf_image out = image_on(j->out[submitted]), *outputs = &out;
        status = clf_plan_submit(j->plan, &inputs, 1, &outputs, 1, &j->err);
        submitted += !status;
    }
    while (submitted-- > 0) {
        const clf_status waited = clf_plan_wait(j->plan, status ? NULL : &j->err);
        status = status ? status : waited;
    }
    return status;
}

static clf_status run_pinned(job *j)
{
    const clf_image in = image_on(j->in), out = image_on(j->out[0]);
    clf_image from = {0}, to = {0};
    const bool failed = clf_pinned_allocate(j->ctx, &in, &from, &j->err) ||
                        clf_pinned_allocate(j->ctx, &in, &to, &j->err) ||
                        clf_image_copy(&in, &from, &j->err) || run_images(j, &from, &to) ||
                        clf_image_copy(&to, &out, &j->err);
    clf_pinned_free(j->ctx, &from);
    clf_pinned_free(j->ctx, &to);
    return failed ? j->err.status : CLF_OK;
}

static clf_status run_enqueued(job *j)
{
    clf_image in = image_on(NULL), out = image_on(NULL);
    const clf_image *inputs = &in, *outputs = &out;
    cl_event done = NULL;
    const bool is_queued =
        !clf_buffer_create(j->ctx, sizeof j->in, &in.buffer, &j->err) &&
        !clf_buffer_create(j->ctx, sizeof j->in, &out.buffer, &j->err) &&
        !clf_buffer_write(in.buffer, 0, j->in, sizeof j->in, &j->err) &&
        !clf_plan_enqueue(j->plan, &inputs, 1, &outputs, 1, 0, NULL, &done, &j->err);
    const clf_status status = is_queued
                                  ? clf_buffer_read(out.buffer, 0, j->out[0], sizeof j->in, &j->err)
                                  : j->err.status;
    if (is_queued)
        clReleaseEvent(done);
    clf_buffer_destroy(&in.buffer);
    clf_buffer_destroy(&out.buffer);
    return status;
}

/* Sends the input through a flipped place in a buffer, and through a packed one, before the run. */
static clf_status run_copied(job *j)
{
    const clf_image in = image_on(j->in), out = image_on(j->out[0]);
    clf_image packed = image_on(NULL);
    CLF_TRY(clf_buffer_create(j->ctx, sizeof j->in, &packed.buffer, &j->err));
    clf_image flipped = packed;
    flipped.y_stride = -WIDTH * (int64_t)sizeof(float);
    flipped.buffer_offset = sizeof j->in - WIDTH * sizeof(float);
    const bool failed = clf_buffer_copy(&in, &flipped, &j->err) ||
                        clf_buffer_copy(&flipped, &packed, &j->err) ||
                        clf_context_finish(j->ctx, &j->err) || run_images(j, &packed, &out);
    clf_buffer_destroy(&packed.buffer);
    return failed ? j->err.status : CLF_OK;
}

/* Its pipeline moves the stack down a row and doubles it. So the images go in one row higher and
 * one column to the right, and all but the first must come out as ROLL would give them. */
static clf_status run_in_bands(job *j)
{
    const clf_image stack = {.type = CLF_F32, .width = WIDTH, .height = (int64_t)HEIGHT * STACKED};
    clf_image both;
    CLF_TRY(clf_pinned_allocate(j->ctx, &stack, &both, &j->err));
    float(*images)[SAMPLES] = both.data;
    for (int i = 0; i < SAMPLES; i++)
        images[0][i] = j->in[(i - i % WIDTH + WIDTH) % SAMPLES + (i + WIDTH - 1) % WIDTH];
    for (int i = 1; i < STACKED; i++)
        memcpy(images[i], images[0], sizeof j->in);
    const clf_status status = run_images(j, &both, &both);
    if (memcmp((void *)images[1], (void *)images[2], (STACKED - 2) * sizeof j->in) == 0)
        memcpy(j->out[0], images[1], sizeof j->in);
    clf_pinned_free(j->ctx, &both);
    return status;
}

static const scenario scenarios[] = {
    {"first", run_plainly, .is_cold = true},
    {"whole", run_plainly, {.launch_seconds = 1e-9}},
    {"tiled", run_plainly, {.tile = 20, .poison = true}},
    {"in_place", run_in_place, {.tile = 20}},
    {"streamed", run_streamed, {.host_memory = 8000}},
    {"frames", run_frames, {.frames_in_flight = FRAMES}},
    {"pinned", run_pinned},
    {"enqueued", run_enqueued},
    {"copied", run_copied},
    {"bands", run_in_bands, .pipeline = "convolve kernel=0/0/2"},
    {"devices", run_plainly, {.tile = 20}, .device = "all"},
    /* The convolution's kernel is cropped from the input, so the plan must materialise it and read
     * it back. Its samples are 0 and 1. */
    {"materialised",
     run_plainly,
     {.tile = 20},
     "@in ! crop width=2 height=1 ! @k ; @in ! convolve kernel=@k border=wrap ! "
     "convolve kernel=0,0,2 border=wrap"},
    /* The last two compute a side image, with the filters of tests/support/plugins in the first
     * case, and then give it no weight. */
    {"merged",
     run_streamed,
     {.tile = 20, .host_memory = 16000},
     "brightest along=y ! running ! @side ; @in ! " ROLL "+0*b b=@side"},
    {"cut",
     run_plainly,
     {.memory = 9000},
     "box radius=7 ! box radius=7 ! @side ; @in ! " ROLL "+0*b b=@side"},
};

static clf_status make_plan(job *j)
{
    const scenario *s = j->scenario;
    clf_image in = image_on(j->in);
    in.height *= s->run == run_in_bands ? STACKED : 1;
    const clf_image *inputs = &in;
    clf_graph *graph = NULL;
    clf_node result;
    const bool failed =
        clf_graph_create(j->ctx, &graph, &j->err) || clf_graph_input(graph, "in", NULL, &j->err) ||
        clf_graph_parse(graph, s->pipeline ? s->pipeline : ROLL, &result, &j->err) ||
        clf_graph_output(graph, result, &j->err) ||
        clf_plan_create(graph, &inputs, 1, &s->options, &j->plan, &j->err);
    clf_graph_destroy(&graph);
    return failed ? j->err.status : CLF_OK;
}

/* Runs the scenario, after creating the context and the plan if the last try left none. */
static clf_status work(job *j)
{
    memset(j->out, 0, sizeof j->out);
    j->err = (clf_error){0};
    if (!j->ctx)
        CLF_TRY(clf_context_create(&(clf_context_options){.device = j->scenario->device}, &j->ctx,
                                   &j->err));
    if (!j->plan)
        CLF_TRY(make_plan(j));
    return j->scenario->run(j);
}

static bool is_right(const job *j)
{
    for (int frame = 0; frame < (j->scenario->run == run_frames ? FRAMES : 1); frame++)
        for (int i = 0; i < SAMPLES; i++)
            if (j->out[frame][i] != 2 * j->in[i - i % WIDTH + (i + WIDTH - 1) % WIDTH])
                return false;
    return true;
}

/* Returns whether the error names one of the causes that the saboteur can produce. */
static bool is_clear(const clf_error *err, clf_status status)
{
    return err->status == status && (status == CLF_ERROR_MEMORY || status == CLF_ERROR_DEVICE) &&
           (strstr(err->message, "memory") || strstr(err->message, "OpenCL error") ||
            strstr(err->message, "thread"));
}

/* Runs the scenario with call number `call` failing, and then again without a failure. Returns what
 * went wrong, or NULL. `*failed_call` gets the call's name, or NULL if the run made fewer calls. */
static const char *try_failure(job *j, long call, sabotage_kind kind, const char **failed_call)
{
    sabotage_begin(call, kind);
    const clf_status status = work(j);
    *failed_call = sabotage_end();
    if (status ? !*failed_call || !is_clear(&j->err, status) : !is_right(j))
        return status ? "the failure is unclear" : "the result is wrong";
    if (work(j) || !is_right(j))
        return "the next run fails";
    clf_plan_destroy(&j->plan);
    if (j->scenario->is_cold)
        clf_context_destroy(&j->ctx);
    return j->ctx || sabotage_live_objects() == 0 ? NULL : "an OpenCL object is left";
}

static int try_scenario(job *j)
{
    long tried = 0;
    for (int i = 0; i < SAMPLES; i++)
        j->in[i] = (float)i;
    for (sabotage_kind kind = FAILS_ONCE; kind <= FAILS_FROM_THEN_ON; kind++) {
        const char *failed_call = "";
        /* Call 0 fails nothing, and fills the caches. */
        for (long call = 0; failed_call || call == 1; call++) {
            const char *wrong = try_failure(j, call, kind, &failed_call);
            tried += failed_call != NULL;
            if (!wrong)
                continue;
            printf("call %ld, %s%s: %s: %s\n", call, failed_call ? failed_call : "none",
                   kind == FAILS_ONCE ? "" : " and all after it", wrong, j->err.message);
            return EXIT_FAILURE;
        }
    }
    clf_context_destroy(&j->ctx);
    printf("%ld failures tried, %ld objects left\n", tried, sabotage_live_objects());
    return sabotage_live_objects() ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    static job j;
    for (size_t i = 0; argc == 2 && i < CLF_COUNT(scenarios); i++)
        if (strcmp(argv[1], scenarios[i].name) == 0)
            j.scenario = &scenarios[i];
    return j.scenario ? try_scenario(&j) : EXIT_FAILURE;
}
