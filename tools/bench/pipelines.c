/* Times whole pipelines: fused stages against the first alone, and streams of frames from host to
 * host against their bare transfers. */
#include "bench.h"

#include <clfilter/opencl.h>

#include <math.h>
#include <string.h>

enum { TURNS = 7, IN_FLIGHT = 6, MOST_INPUTS = 3, LEAST_FRAMES = 2 * IN_FLIGHT };

typedef struct trial {
    const bench *bench;
    const workload *work;
    size_t input_count;
    clf_image frames[IN_FLIGHT][MOST_INPUTS + 1]; /* the output follows the inputs */
    clf_image noise, expected, resident[3];
    clf_plan *plans[2];
    clf_error *err;
} trial;

static clf_image shape_for(const trial *t)
{
    const workload *work = t->work;
    const bool is_gpu = t->bench->is_gpu;
    return (clf_image){.type = work->type,
                       .channels = work->channels,
                       .width = (work->width ? work->width
                                 : is_gpu    ? 8192
                                             : 3840) /
                                t->bench->shrink,
                       .height = (work->height ? work->height
                                  : is_gpu     ? 8192
                                               : 2160) /
                                 t->bench->shrink};
}

static clf_status plan_as(trial *t, const char *pipeline, const clf_image *const *inputs,
                          clf_plan_options options, clf_plan **plan)
{
    options.tuning = t->bench->tuning;
    clf_plan_destroy(plan);
    return plan_text(t->bench->ctx, pipeline, inputs, t->input_count, &options, plan, t->err);
}

/* The answer to match: one blocking run, with every stage in a launch of its own. */
static clf_status compute_expected(trial *t, const clf_image *const *inputs)
{
    const clf_image *output = &t->expected;
    CLF_TRY(plan_as(t, t->work->pipeline, inputs, (clf_plan_options){.unfused = true}, t->plans));
    CLF_TRY(clf_image_allocate(clf_plan_output(t->plans[0], 0), &t->expected, t->err));
    return clf_plan_run(t->plans[0], inputs, t->input_count, &output, 1, NULL, t->err);
}

static bool is_expected(const trial *t, const clf_image *result)
{
    return memcmp(result->data, t->expected.data, clf_image_bytes(result)) == 0;
}

static clf_status time_fusion(trial *t, measurement *result)
{
    const clf_image shape = shape_for(t), *on_host = &t->noise, *input = &t->resident[2];
    t->input_count = 1;
    CLF_TRY(noise_image(&shape, 1, &t->noise, t->err));
    CLF_TRY(resident_copy(t->bench->ctx, on_host, true, &t->resident[2], t->err));
    CLF_TRY(compute_expected(t, &on_host));
    char first[64];
    snprintf(first, sizeof first, "%.*s", (int)strcspn(t->work->pipeline, "!"), t->work->pipeline);
    double least[2] = {INFINITY, INFINITY};
    for (int i = 0; i < 2; i++) {
        CLF_TRY(
            plan_as(t, i ? first : t->work->pipeline, &input, (clf_plan_options){0}, &t->plans[i]));
        CLF_TRY(resident_copy(t->bench->ctx, clf_plan_output(t->plans[i], 0), false,
                              &t->resident[i], t->err));
    }
    /* In turns, so that a busy machine weighs on both. */
    for (int i = 0; i < 2 * TURNS; i++) {
        const clf_image *output = &t->resident[i % 2];
        double seconds;
        CLF_TRY(time_plan(t->plans[i % 2], (images){&input, 1}, (images){&output, 1}, RUNS,
                          PATIENCE_SECONDS / TURNS, &seconds, t->err));
        least[i % 2] = fmin(least[i % 2], seconds);
    }
    result->resident = least[0];
    result->peers[result->peer_count++] = (peer_result){"the first stage alone", least[1]};
    clf_image *fused = &t->frames[0][0];
    CLF_TRY(clf_image_allocate(&t->expected, fused, t->err));
    CLF_TRY(clf_buffer_read(t->resident[0].buffer, 0, fused->data, clf_image_bytes(fused), t->err));
    result->error = !is_expected(t, fused);
    result->bytes = (double)(clf_image_bytes(on_host) + clf_image_bytes(fused));
    return CLF_OK;
}

static clf_status fill_frames(trial *t)
{
    const clf_image shape = shape_for(t);
    for (size_t i = 0; i < t->input_count; i++) {
        clf_image_free(&t->noise);
        CLF_TRY(noise_image(&shape, i + 1, &t->noise, t->err));
        for (size_t k = 0; shape.type == CLF_U16 && k < clf_image_bytes(&shape) / 2; k++)
            ((uint16_t *)t->noise.data)[k] >>= 4; /* 12 bits */
        for (int slot = 0; slot < IN_FLIGHT; slot++) {
            CLF_TRY(clf_pinned_allocate(t->bench->ctx, &shape, &t->frames[slot][i], t->err));
            CLF_TRY(clf_image_copy(&t->noise, &t->frames[slot][i], t->err));
        }
    }
    const clf_image *inputs[] = {&t->frames[0][0], &t->frames[0][1], &t->frames[0][2]};
    CLF_TRY(compute_expected(t, inputs));
    for (int slot = 0; slot < IN_FLIGHT; slot++)
        CLF_TRY(clf_pinned_allocate(t->bench->ctx, &t->expected, &t->frames[slot][t->input_count],
                                    t->err));
    return plan_as(t, t->work->pipeline, inputs, (clf_plan_options){.frames_in_flight = IN_FLIGHT},
                   t->plans);
}

/* The time of a frame, with the filling and the draining of the pipe counted in. */
static clf_status stream_for(trial *t, double patience, double *seconds)
{
    const double start = now_in_seconds();
    int count = 0;
    for (; count < LEAST_FRAMES || now_in_seconds() - start < patience; count++) {
        const clf_image *slot = t->frames[count % IN_FLIGHT], *output = &slot[t->input_count];
        if (count >= IN_FLIGHT)
            CLF_TRY(clf_plan_wait(t->plans[0], t->err));
        CLF_TRY(clf_plan_submit(t->plans[0], (const clf_image *[]){&slot[0], &slot[1], &slot[2]},
                                t->input_count, &output, 1, t->err));
    }
    for (int i = 0; i < IN_FLIGHT; i++)
        CLF_TRY(clf_plan_wait(t->plans[0], t->err));
    *seconds = (now_in_seconds() - start) / count;
    return CLF_OK;
}

/* Moves the frames up, down or both at once, by plain OpenCL calls on a queue for each way. */
static cl_int time_transfers(const trial *t, const cl_command_queue queues[2], int ways,
                             double *seconds)
{
    enum { FRAMES = 100 };
    const double start = now_in_seconds();
    cl_int code = CL_SUCCESS;
    for (size_t i = 0; code == CL_SUCCESS && i < FRAMES * (t->input_count + 1); i++) {
        const size_t image = i % (t->input_count + 1), down = image == t->input_count;
        const clf_image *host = &t->frames[i / (t->input_count + 1) % IN_FLIGHT][image];
        cl_mem memory = clf_buffer_memory(t->resident[down].buffer);
        if (ways >> down & 1)
            code = down ? clEnqueueReadBuffer(queues[down], memory, CL_FALSE, 0,
                                              clf_image_bytes(host), host->data, 0, NULL, NULL)
                        : clEnqueueWriteBuffer(queues[down], memory, CL_FALSE, 0,
                                               clf_image_bytes(host), host->data, 0, NULL, NULL);
    }
    clFlush(queues[1]);
    code |= clFinish(queues[0]) | clFinish(queues[1]);
    *seconds = (now_in_seconds() - start) / FRAMES;
    return code;
}

static clf_status time_bare_transfers(trial *t, measurement *result)
{
    cl_command_queue queues[2];
    cl_context context;
    cl_device_id device;
    CLF_TRY(clf_context_queue(t->bench->ctx, &queues[0], t->err));
    CLF_TRY(resident_copy(t->bench->ctx, &t->noise, true, &t->resident[0], t->err));
    CLF_TRY(resident_copy(t->bench->ctx, &t->expected, true, &t->resident[1], t->err));
    clGetCommandQueueInfo(queues[0], CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    clGetCommandQueueInfo(queues[0], CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL);
    cl_int code;
    queues[1] = clCreateCommandQueue(context, device, 0, &code);
    const peer_result ways[] = {{"bare transfers"}, {"down alone"}, {"up alone"}};
    for (int i = 0; code == CL_SUCCESS && i < 3; i++) {
        peer_result *way = &result->peers[result->peer_count++];
        *way = ways[i];
        code = time_transfers(t, queues, 3 - i, &way->seconds);
    }
    if (queues[1])
        clReleaseCommandQueue(queues[1]);
    return code ? CLF_FAIL(t->err, CLF_ERROR_DEVICE, "the bare transfers failed") : CLF_OK;
}

static clf_status time_stream(trial *t, measurement *result)
{
    t->input_count = strstr(t->work->pipeline, "@third") ? MOST_INPUTS : 1;
    CLF_TRY(fill_frames(t));
    CLF_TRY(stream_for(t, 0, &result->resident));
    CLF_TRY(stream_for(t, 2 * PATIENCE_SECONDS, &result->resident));
    for (int slot = 0; slot < IN_FLIGHT; slot++)
        result->error += !is_expected(t, &t->frames[slot][t->input_count]);
    result->bytes =
        (double)(t->input_count * clf_image_bytes(&t->noise) + clf_image_bytes(&t->expected));
    return t->bench->is_gpu ? time_bare_transfers(t, result) : CLF_OK;
}

clf_status measure_pipeline(const bench *b, const workload *work, measurement *result,
                            clf_error *err)
{
    trial t = {.bench = b, .work = work, .err = err};
    *result = (measurement){0};
    const clf_status status = (work->operation == FUSION ? time_fusion : time_stream)(&t, result);
    for (size_t i = 0; i < CLF_COUNT(t.plans); i++)
        clf_plan_destroy(&t.plans[i]);
    for (size_t i = 0; i < CLF_COUNT(t.resident); i++)
        clf_buffer_destroy(&t.resident[i].buffer);
    for (int i = 0; i < IN_FLIGHT * (MOST_INPUTS + 1); i++)
        clf_pinned_free(b->ctx, &t.frames[i % IN_FLIGHT][i / IN_FLIGHT]);
    clf_image_free(&t.noise);
    clf_image_free(&t.expected);
    return status;
}
