/* Times a stream of frames from pinned host memory and back, with several in flight. On a GPU, the
 * baselines move the same bytes with plain OpenCL calls and compute nothing. */
#include "check.h"

#include "os/os.h"

#include <clfilter/opencl.h>

#include <string.h>

enum { IN_FLIGHT = 6, MOST_INPUTS = 3, LEAST_FRAMES = 2 * IN_FLIGHT, BARE_FRAMES = 100 };
enum { UP, DOWN, DIRECTIONS };

/* A camera fills only 12 of a sample's 16 bits. */
enum { UNUSED_CAMERA_BITS = 4 };

typedef struct frame {
    clf_image inputs[MOST_INPUTS], output;
} frame;

typedef struct trial {
    const bench *bench;
    const workload *work;
    size_t input_count;
    frame frames[IN_FLIGHT]; /* All have the same samples. */
    clf_image noise, expected, resident[DIRECTIONS];
    clf_plan *plan;
    clf_error *err;
} trial;

static clf_status fill_input(trial *t, size_t input)
{
    const bench *b = t->bench;
    const clf_image shape = input_shape(t->work, b->is_gpu, b->shrink);
    clf_image_free(&t->noise);
    CLF_TRY(noise_image(&shape, input + 1, &t->noise, t->err));
    if (shape.type == CLF_U16) {
        uint16_t *samples = t->noise.data;
        for (size_t i = 0; i < clf_image_bytes(&shape) / sizeof *samples; i++)
            samples[i] >>= UNUSED_CAMERA_BITS;
    }
    for (frame *f = t->frames; f < t->frames + IN_FLIGHT; f++) {
        CLF_TRY(clf_pinned_allocate(b->ctx, &shape, &f->inputs[input], t->err));
        CLF_TRY(clf_image_copy(&t->noise, &f->inputs[input], t->err));
    }
    return CLF_OK;
}

/* Makes the frames, the expected answer and the plan. */
static clf_status prepare(trial *t)
{
    const bench *b = t->bench;
    for (size_t i = 0; i < t->input_count; i++)
        CLF_TRY(fill_input(t, i));
    const clf_image *first = t->frames[0].inputs, *inputs[] = {&first[0], &first[1], &first[2]};
    CLF_TRY(
        run_unfused(b, t->work->pipeline, (images){inputs, t->input_count}, &t->expected, t->err));
    for (frame *f = t->frames; f < t->frames + IN_FLIGHT; f++)
        CLF_TRY(clf_pinned_allocate(b->ctx, &t->expected, &f->output, t->err));
    const clf_plan_options options = {.tuning = b->tuning, .frames_in_flight = IN_FLIGHT};
    return plan_text(b->ctx, t->work->pipeline, inputs, t->input_count, &options, &t->plan, t->err);
}

/* Streams for at least `duration` seconds, and gives the mean time for a frame. That includes the
 * start and the end, when fewer frames are in flight. */
static clf_status stream_for(trial *t, double duration, double *seconds)
{
    const double start = os_seconds();
    int count = 0;
    for (; count < LEAST_FRAMES || os_seconds() - start < duration; count++) {
        const frame *f = &t->frames[count % IN_FLIGHT];
        const clf_image *inputs[] = {&f->inputs[0], &f->inputs[1], &f->inputs[2]},
                        *output = &f->output;
        if (count >= IN_FLIGHT)
            CLF_TRY(clf_plan_wait(t->plan, t->err));
        CLF_TRY(clf_plan_submit(t->plan, inputs, t->input_count, &output, 1, t->err));
    }
    for (int i = 0; i < IN_FLIGHT; i++)
        CLF_TRY(clf_plan_wait(t->plan, t->err));
    *seconds = (os_seconds() - start) / count;
    return CLF_OK;
}

typedef struct bare_baseline {
    const char *name;
    bool uploads, downloads;
} bare_baseline;

/* Each direction has its own queue, so that the two can overlap. Returns false on a failure. */
static bool time_transfers(const trial *t, const cl_command_queue queues[DIRECTIONS],
                           const bare_baseline *baseline, measurement *result)
{
    cl_mem up = clf_buffer_memory(t->resident[UP].buffer);
    cl_mem down = clf_buffer_memory(t->resident[DOWN].buffer);
    const double start = os_seconds();
    cl_int codes = CL_SUCCESS;
    for (int count = 0; codes == CL_SUCCESS && count < BARE_FRAMES; count++) {
        const frame *f = &t->frames[count % IN_FLIGHT];
        for (size_t i = 0; baseline->uploads && i < t->input_count; i++)
            codes |=
                clEnqueueWriteBuffer(queues[UP], up, CL_FALSE, 0, clf_image_bytes(&f->inputs[i]),
                                     f->inputs[i].data, 0, NULL, NULL);
        if (baseline->downloads)
            codes |=
                clEnqueueReadBuffer(queues[DOWN], down, CL_FALSE, 0, clf_image_bytes(&f->output),
                                    f->output.data, 0, NULL, NULL);
    }
    clFlush(queues[DOWN]);
    codes |= clFinish(queues[UP]) | clFinish(queues[DOWN]);
    add_baseline(result, baseline->name, (os_seconds() - start) / BARE_FRAMES);
    return codes == CL_SUCCESS;
}

static clf_status time_bare_transfers(trial *t, measurement *result)
{
    static const bare_baseline baselines[] = {
        {TRANSFERS_BASELINE, .uploads = true, .downloads = true},
        {"down alone", .downloads = true},
        {"up alone", .uploads = true},
    };
    cl_command_queue queues[DIRECTIONS];
    cl_context context;
    cl_device_id device;
    CLF_TRY(clf_context_queue(t->bench->ctx, &queues[UP], t->err));
    CLF_TRY(resident_copy(t->bench->ctx, &t->noise, true, &t->resident[UP], t->err));
    CLF_TRY(resident_copy(t->bench->ctx, &t->expected, true, &t->resident[DOWN], t->err));
    clGetCommandQueueInfo(queues[UP], CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    clGetCommandQueueInfo(queues[UP], CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL);
    queues[DOWN] = clCreateCommandQueue(context, device, 0, NULL);
    bool succeeded = queues[DOWN] != NULL;
    for (size_t i = 0; succeeded && i < CLF_COUNT(baselines); i++)
        succeeded = time_transfers(t, queues, &baselines[i], result);
    if (queues[DOWN])
        clReleaseCommandQueue(queues[DOWN]);
    return succeeded ? CLF_OK : CLF_FAIL(t->err, CLF_ERROR_DEVICE, "the bare transfers failed");
}

static clf_status run_trial(trial *t, measurement *result)
{
    double warm_up;
    CLF_TRY(prepare(t));
    CLF_TRY(stream_for(t, 0, &warm_up));
    CLF_TRY(stream_for(t, 2 * TIMING_SECONDS, &result->resident));
    for (const frame *f = t->frames; f < t->frames + IN_FLIGHT; f++)
        result->error += is_identical(&f->output, &t->expected) ? 0 : 1;
    result->bytes =
        (double)(t->input_count * clf_image_bytes(&t->noise) + clf_image_bytes(&t->expected));
    return t->bench->is_gpu ? time_bare_transfers(t, result) : CLF_OK;
}

clf_status measure_stream(const bench *b, const workload *work, measurement *result, clf_error *err)
{
    const size_t input_count = strstr(work->pipeline, "@third") ? MOST_INPUTS : 1;
    trial t = {.bench = b, .work = work, .input_count = input_count, .err = err};
    const clf_status status = run_trial(&t, result);
    clf_plan_destroy(&t.plan);
    for (int direction = 0; direction < DIRECTIONS; direction++)
        clf_buffer_destroy(&t.resident[direction].buffer);
    for (frame *f = t.frames; f < t.frames + IN_FLIGHT; f++) {
        for (size_t i = 0; i < input_count; i++)
            clf_pinned_free(b->ctx, &f->inputs[i]);
        clf_pinned_free(b->ctx, &f->output);
    }
    clf_image_free(&t.noise);
    clf_image_free(&t.expected);
    return status;
}
