/* Tests the asynchronous parts of the C API: frames in flight, pinned images, and work on an OpenCL
 * queue that the host owns. */
#include "api.h"

#include <clfilter/opencl.h>

#include <string.h>

enum { IN_FLIGHT = 3, FRAMES = 20 };

static clf_status submit(clf_plan *plan, const clf_image *in, const clf_image *out, clf_error *err)
{
    return clf_plan_submit(plan, &in, 1, &out, 1, err);
}

/* Each frame rolls an image in place. If frames were swapped, or a wait returned early, an image
 * would have moved by the wrong number of columns. */
static void frames_come_back_in_order(void **state)
{
    float samples[IN_FLIGHT][PIXELS];
    const clf_image frames[] = {ramp(samples[0]), ramp(samples[1]), ramp(samples[2])};
    for (int tile = 0; tile <= 16; tile += 16) {
        clf_plan *plan = plan_for(*state, ROLL, frames,
                                  (clf_plan_options){.tile = tile, .frames_in_flight = IN_FLIGHT});
        FAILS(clf_plan_wait(plan, &err), CLF_ERROR_USAGE, "no frame");
        for (int i = 0; i < IN_FLIGHT; i++) {
            ramp(samples[i]);
            SUCCEEDS(submit(plan, &frames[i], &frames[i], &err));
        }
        FAILS(submit(plan, frames, frames, &err), CLF_ERROR_USAGE, "3 frames are in flight");
        for (int i = 0; i < FRAMES; i++) {
            SUCCEEDS(clf_plan_wait(plan, &err));
            assert_rolled(samples[i % IN_FLIGHT], i / IN_FLIGHT + 1);
            SUCCEEDS(submit(plan, &frames[i % IN_FLIGHT], &frames[i % IN_FLIGHT], &err));
        }
        while (!clf_plan_ready(plan))
            continue;
        /* Destroying a plan must be safe while frames are still in flight. */
        clf_plan_destroy(&plan);
    }
}

static clf_status refuse(void *user, const clf_box *box, void *samples, clf_error *err)
{
    (void)user, (void)box, (void)samples;
    return CLF_FAIL(err, CLF_ERROR_FILE, "the camera is gone");
}

static void a_failed_frame_leaves_the_others(void **state)
{
    float source[PIXELS], first[PIXELS], second[PIXELS];
    const clf_image in = ramp(source), outs[] = {ramp(first), ramp(second)};
    clf_image lost = {.type = CLF_F32, .width = WIDTH, .height = HEIGHT, .region = refuse};
    clf_plan *plan = plan_for(*state, ROLL, &in, (clf_plan_options){.frames_in_flight = 2});
    SUCCEEDS(submit(plan, &lost, &outs[0], &err));
    lost.width--;
    FAILS(submit(plan, &lost, &outs[1], &err), CLF_ERROR_IMAGE, "but the plan has");
    SUCCEEDS(submit(plan, &in, &outs[1], &err));
    FAILS(clf_plan_wait(plan, &err), CLF_ERROR_FILE, "the camera is gone");
    SUCCEEDS(clf_plan_wait(plan, &err));
    assert_rolled(second, 1);
    clf_plan_destroy(&plan);
}

typedef struct watcher {
    double fraction;
    bool cancels;
} watcher;

static void keep_fraction(void *user, double fraction)
{
    ((watcher *)user)->fraction = fraction;
}

static bool cancel_once_begun(void *user)
{
    const watcher *w = user;
    return w->cancels && w->fraction > 0;
}

static void each_frame_has_its_own_progress_and_cancellation(void **state)
{
    float source[PIXELS], results[IN_FLIGHT][PIXELS];
    const clf_image image = ramp(source), *in = &image;
    clf_plan *plan =
        plan_for(*state, ROLL, in, (clf_plan_options){.tile = 16, .frames_in_flight = IN_FLIGHT});
    watcher watchers[IN_FLIGHT] = {[1].cancels = true};
    for (int i = 0; i < IN_FLIGHT; i++) {
        const clf_image result = ramp(results[i]), *out = &result;
        const clf_run_options options = {
            .progress = keep_fraction, .cancelled = cancel_once_begun, .user = &watchers[i]};
        SUCCEEDS(clf_plan_submit_with(plan, &in, 1, &out, 1, &options, &err));
    }
    for (int i = 0; i < IN_FLIGHT; i++) {
        if (watchers[i].cancels) {
            FAILS(clf_plan_wait(plan, &err), CLF_ERROR_CANCELLED, "cancelled");
            assert_true(watchers[i].fraction > 0 && watchers[i].fraction < 1);
        } else {
            SUCCEEDS(clf_plan_wait(plan, &err));
            assert_true(watchers[i].fraction == 1);
            assert_rolled(results[i], 1);
        }
    }
    clf_plan_destroy(&plan);
}

/* The images are the two halves of one pinned image, so their rows are padded. */
static void pinned_images_of_any_pitch(void **state)
{
    float samples[PIXELS];
    const clf_image plain = ramp(samples);
    clf_image both = {.type = CLF_F32, .width = 2 * (int64_t)WIDTH, .height = HEIGHT};
    SUCCEEDS(clf_pinned_allocate(*state, &both, &both, &err));
    clf_image in = both, out = both;
    in.width = out.width = WIDTH;
    out.data = (float *)both.data + WIDTH;
    const clf_plan_options ways[] = {{0}, {.tile = 16}, {.frames_in_flight = 2}};
    for (size_t i = 0; i < CLF_COUNT(ways); i++) {
        clf_plan *plan = plan_for(*state, ROLL, &in, ways[i]);
        memset(both.data, 0, clf_image_bytes(&both));
        ramp(samples);
        SUCCEEDS(clf_image_copy(&plain, &in, &err) || run_plan(plan, &in, &out, NULL, &err) ||
                 clf_image_copy(&out, &plain, &err));
        assert_rolled(samples, 1);
        clf_plan_destroy(&plan);
    }
    clf_pinned_free(*state, &both);
    assert_null(both.data);
}

/* Creates an OpenCL context and queue on the device of `beside`, as a host would for itself. */
static cl_command_queue make_queue(clf_context *beside, cl_command_queue_properties properties,
                                   cl_context *context)
{
    cl_command_queue ours;
    cl_device_id device;
    SUCCEEDS(clf_context_queue(beside, &ours, &err));
    clGetCommandQueueInfo(ours, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL);
    *context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    return clCreateCommandQueue(*context, device, properties, NULL);
}

/* The input is written only after clf_plan_enqueue has returned, so this test hangs if that call
 * waits for the work. */
static void enqueued_work_follows_the_hosts_events(void **state)
{
    float samples[PIXELS];
    cl_context context;
    cl_command_queue queue = make_queue(*state, 0, &context);
    clf_context *ctx;
    SUCCEEDS(clf_context_create_on(queue, NULL, &ctx, &err));
    cl_device_id device;
    clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL);
    cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
    clf_image images[2];
    for (int i = 0; i < 2; i++) {
        cl_mem memory = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof samples, NULL, NULL);
        images[i] = (clf_image){.type = CLF_F32, .width = WIDTH, .height = HEIGHT};
        SUCCEEDS(clf_buffer_wrap(ctx, memory, &images[i].buffer, &err));
        clReleaseMemObject(memory);
    }
    const clf_image host = ramp(samples), *in = &images[0], *out = &images[1], *on_host = &host;
    clf_plan *plan = plan_for(ctx, ROLL "!" ROLL, in, (clf_plan_options){.tile = 16});
    FAILS(clf_plan_enqueue(plan, &on_host, 1, &out, 1, 0, NULL, NULL, &err), CLF_ERROR_USAGE,
          "buffer");

    cl_event written = clCreateUserEvent(context, NULL), done;
    SUCCEEDS(clf_plan_enqueue(plan, &in, 1, &out, 1, 1, &written, &done, &err));
    assert_int_equal(clf_plan_statistics(plan)->uploads + clf_plan_statistics(plan)->downloads, 0);
    clEnqueueWriteBuffer(other, clf_buffer_memory(in->buffer), CL_TRUE, 0, sizeof samples, samples,
                         0, NULL, NULL);
    clSetUserEventStatus(written, CL_COMPLETE);
    clEnqueueReadBuffer(other, clf_buffer_memory(out->buffer), CL_TRUE, 0, sizeof samples, samples,
                        1, &done, NULL);
    assert_rolled(samples, 2);

    /* The host's queue has no profiling, so launches cannot be timed. The run must still work. */
    clf_plan_destroy(&plan);
    plan = plan_for(ctx, ROLL, in, (clf_plan_options){.launch_seconds = 1e-6});
    SUCCEEDS(run_plan(plan, out, on_host, NULL, &err));
    assert_rolled(samples, 3);

    clReleaseEvent(written);
    clReleaseEvent(done);
    clf_plan_destroy(&plan);
    for (int i = 0; i < 2; i++)
        clf_buffer_destroy(&images[i].buffer);
    clf_context_destroy(&ctx);
    assert_int_equal(clReleaseCommandQueue(other) | clReleaseCommandQueue(queue), CL_SUCCESS);
    assert_int_equal(clReleaseContext(context), CL_SUCCESS);
}

static void a_queue_out_of_order_is_refused(void **state)
{
    cl_context context;
    cl_command_queue queue = make_queue(*state, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &context);
    clf_context *ctx;
    FAILS(clf_context_create_on(NULL, NULL, &ctx, &err), CLF_ERROR_USAGE, "not an OpenCL queue");
    if (queue) {
        FAILS(clf_context_create_on(queue, NULL, &ctx, &err), CLF_ERROR_DEVICE, "in order");
        clReleaseCommandQueue(queue);
    }
    clReleaseContext(context);
}

int run_frame_tests(CMFixtureFunction setup, CMFixtureFunction teardown)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_come_back_in_order),
        cmocka_unit_test(a_failed_frame_leaves_the_others),
        cmocka_unit_test(each_frame_has_its_own_progress_and_cancellation),
        cmocka_unit_test(pinned_images_of_any_pitch),
        cmocka_unit_test(enqueued_work_follows_the_hosts_events),
        cmocka_unit_test(a_queue_out_of_order_is_refused),
    };
    return cmocka_run_group_tests(tests, setup, teardown);
}
