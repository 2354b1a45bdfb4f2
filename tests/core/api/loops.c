/* Tests how the loops of tests/support/plugins/looper.c and demanding.c go with progress,
 * cancelling, profiles and enqueued runs. */
#include "api.h"

#include <clfilter/opencl.h>

#include <string.h>

typedef struct watcher {
    int rounds, most_rounds;
    double done;
    bool went_back;
} watcher;

static void count_rounds(void *user, const char *stage, const char *kernel, double seconds)
{
    (void)stage, (void)seconds;
    ((watcher *)user)->rounds += strcmp(kernel, "count") == 0;
}

static void watch(void *user, double fraction)
{
    watcher *w = user;
    w->went_back |= fraction < w->done;
    w->done = fraction;
}

static bool has_had_enough(void *user)
{
    return ((watcher *)user)->rounds >= ((watcher *)user)->most_rounds;
}

static void assert_raised(const float samples[PIXELS], int by)
{
    for (int i = 0; i < PIXELS; i++)
        assert_true(samples[i] == (float)(i + by));
}

/* The poison would spoil the counter if it came again in a later round. */
static void a_loop_can_be_watched_and_cancelled(void **state)
{
    float source[PIXELS], result[PIXELS];
    const clf_image in = ramp(source), out = ramp(result);
    clf_plan *plan = plan_for(*state, "looper rounds=50", &in, (clf_plan_options){.poison = true});
    watcher w = {.most_rounds = 20};
    const clf_run_options options = {
        .progress = watch, .cancelled = has_had_enough, .profile = count_rounds, .user = &w};
    FAILS(run_plan(plan, &in, &out, &options, &err), CLF_ERROR_CANCELLED, "cancelled");
    assert_true(w.rounds <= 21 && w.done > 0 && w.done < 0.5);

    w = (watcher){.most_rounds = 1000};
    SUCCEEDS(run_plan(plan, &in, &out, &options, &err));
    assert_true(w.rounds == 100 && w.done == 1 && !w.went_back);
    assert_raised(result, 100);
    clf_plan_destroy(&plan);
}

static void an_enqueued_run_does_all_rounds(void **state)
{
    float samples[PIXELS];
    ramp(samples);
    clf_image image = {.type = CLF_F32, .width = WIDTH, .height = HEIGHT};
    const clf_image *both = &image;
    clf_plan *plan = plan_for(*state, "looper rounds=7", both, (clf_plan_options){0});
    SUCCEEDS(clf_buffer_create(*state, sizeof samples, &image.buffer, &err) ||
             clf_buffer_write(image.buffer, 0, samples, sizeof samples, &err) ||
             clf_plan_enqueue(plan, &both, 1, &both, 1, 0, NULL, NULL, &err) ||
             clf_buffer_read(image.buffer, 0, samples, sizeof samples, &err));
    assert_raised(samples, 14);
    clf_plan_destroy(&plan);

    plan = plan_for(*state, "looper rounds=7 limit=6", both, (clf_plan_options){0});
    FAILS(clf_plan_enqueue(plan, &both, 1, &both, 1, 0, NULL, NULL, &err), CLF_ERROR_IMAGE,
          "6 rounds");
    clf_plan_destroy(&plan);
    clf_buffer_destroy(&image.buffer);
}

static bool is_half_done(void *user)
{
    return ((watcher *)user)->done >= 0.5;
}

static void count_sums(void *user, const char *stage, const char *kernel, double seconds)
{
    (void)stage, (void)seconds;
    ((watcher *)user)->rounds += strcmp(kernel, "accumulate") == 0;
}

/* The poison would spoil the sum and the round's number if it came again in a later round. */
static void a_counted_loop_moves_the_progress_evenly(void **state)
{
    float source[PIXELS], result[PIXELS];
    const clf_image in = ramp(source), out = ramp(result);
    clf_plan *plan = plan_for(*state, "rounder count=100", &in, (clf_plan_options){.poison = true});
    watcher w = {0};
    const clf_run_options options = {
        .progress = watch, .cancelled = is_half_done, .profile = count_sums, .user = &w};
    FAILS(run_plan(plan, &in, &out, &options, &err), CLF_ERROR_CANCELLED, "cancelled");
    assert_in_range(w.rounds, 48, 52);
    SUCCEEDS(run_plan(plan, &in, &out, NULL, &err));
    assert_raised(result, 100 * (5 + 3) + 99 * 100 / 2);
    clf_plan_destroy(&plan);
}

static int setup(void **state)
{
    const clf_context_options options = {.plugin_path = TEST_PLUGINS};
    return (int)clf_context_create(&options, (clf_context **)state, NULL);
}

int run_loop_tests(CMFixtureFunction teardown)
{
    const struct CMUnitTest loops[] = {
        cmocka_unit_test(a_loop_can_be_watched_and_cancelled),
        cmocka_unit_test(a_counted_loop_moves_the_progress_evenly),
        cmocka_unit_test(an_enqueued_run_does_all_rounds),
    };
    return cmocka_run_group_tests(loops, setup, teardown);
}
