/* Tests that threads can share a context, and that a long-lived context does not grow. */
#include "api.h"

#include <malloc.h>
#include <pthread.h>
#include <string.h>

enum { WORKERS = 6, MANY_FRAMES = 10000, WARMING_FRAMES = 500 };

typedef struct worker {
    pthread_t thread;
    clf_context *ctx;
    float samples[PIXELS];
    int rolls;
} worker;

static clf_status roll_in_buffers(const worker *w, const clf_image *host)
{
    clf_image in = *host, out = *host;
    in.data = out.data = NULL;
    const bool failed = clf_buffer_create(w->ctx, sizeof w->samples, &in.buffer, NULL) ||
                        clf_buffer_create(w->ctx, sizeof w->samples, &out.buffer, NULL) ||
                        clf_buffer_write(in.buffer, 0, host->data, sizeof w->samples, NULL) ||
                        clf_apply(w->ctx, ROLL, &in, &out, NULL) ||
                        clf_buffer_read(out.buffer, 0, host->data, sizeof w->samples, NULL);
    clf_buffer_destroy(&in.buffer);
    clf_buffer_destroy(&out.buffer);
    return failed ? CLF_ERROR_DEVICE : CLF_OK;
}

static clf_status roll_into_pinned(const worker *w, const clf_image *host)
{
    clf_image pinned = {0};
    const bool failed = clf_pinned_allocate(w->ctx, host, &pinned, NULL) ||
                        clf_apply(w->ctx, ROLL, host, &pinned, NULL) ||
                        clf_image_copy(&pinned, host, NULL);
    clf_pinned_free(w->ctx, &pinned);
    return failed ? CLF_ERROR_DEVICE : CLF_OK;
}

static void *keep_rolling(void *user)
{
    worker *w = user;
    clf_image image = ramp(w->samples);
    clf_status status = clf_device_at(w->ctx, 0) ? CLF_OK : CLF_ERROR_DEVICE;
    for (int i = w->rolls; !status && i > 0; i--)
        status = i % 3 == 0   ? roll_in_buffers(w, &image)
                 : i % 3 == 1 ? roll_into_pinned(w, &image)
                              : clf_apply(w->ctx, ROLL, &image, &image, NULL);
    return NULL;
}

/* The context is new, so the threads also race to open its device and to build the kernel. */
static void threads_share_a_context(void **state)
{
    static worker workers[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        workers[i] = (worker){.ctx = *state, .rolls = 20 + i};
        assert_false(pthread_create(&workers[i].thread, NULL, keep_rolling, &workers[i]));
    }
    for (int i = 0; i < WORKERS; i++) {
        pthread_join(workers[i].thread, NULL);
        assert_rolled(workers[i].samples, workers[i].rolls);
    }
}

/* Returns the heap memory in use by the whole process, which includes the OpenCL driver's. */
static size_t bytes_in_use(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* Each frame goes through a temporary plan, and then through a plan that all frames share. */
static void memory_is_flat_over_many_frames(void **state)
{
    float samples[PIXELS];
    clf_image image = ramp(samples);
    const clf_image *both = &image;
    clf_plan *plan = plan_for(*state, ROLL, &image, (clf_plan_options){.frames_in_flight = 2});
    size_t warm = 0;
    for (int frame = 0; frame < MANY_FRAMES; frame++) {
        SUCCEEDS(clf_apply(*state, ROLL, &image, &image, &err) ||
                 clf_plan_submit(plan, &both, 1, &both, 1, &err) || clf_plan_wait(plan, &err));
        warm = frame == WARMING_FRAMES ? bytes_in_use() : warm;
    }
    assert_rolled(samples, 2 * MANY_FRAMES % WIDTH);
    /* A leak would cost at least 32 bytes a frame, which is malloc's smallest block. */
    assert_in_range(bytes_in_use(), 0, warm + 8 * (size_t)MANY_FRAMES);
    clf_plan_destroy(&plan);
}

int run_thread_tests(CMFixtureFunction setup, CMFixtureFunction teardown)
{
    const struct CMUnitTest threads[] = {
        cmocka_unit_test(threads_share_a_context),
        cmocka_unit_test(memory_is_flat_over_many_frames),
    };
    return cmocka_run_group_tests(threads, setup, teardown);
}
