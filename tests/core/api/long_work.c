/* Tests what the C API offers for long work: images that stream through region callbacks, and long
 * launches that are split so that they can report progress and be cancelled. */
#include "api.h"

#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A WIDTH by HEIGHT image behind a region callback, with a record of how it was accessed. */
typedef struct store {
    float samples[PIXELS];
    int64_t rows_done, most_rows, failing_row;
    bool is_out_of_order;
    sem_t *posts;  /* If set, this is posted when the last row is read. */
    sem_t *awaits; /* If set, writing the first row waits for this. */
} store;

/* Records an access to `box`, and fails if it goes past the store's `failing_row`. */
static clf_status visit(store *s, const clf_box *box, clf_error *err)
{
    s->is_out_of_order |= box->origin[CLF_Y] != s->rows_done || box->extent[CLF_X] != WIDTH;
    s->rows_done += box->extent[CLF_Y];
    s->most_rows = box->extent[CLF_Y] > s->most_rows ? box->extent[CLF_Y] : s->most_rows;
    if (s->failing_row && s->rows_done > s->failing_row)
        return CLF_FAIL(err, CLF_ERROR_FILE, "the tape broke");
    return CLF_OK;
}

static clf_status read_rows(void *user, const clf_box *box, void *samples, clf_error *err)
{
    store *s = user;
    memcpy(samples, s->samples + box->origin[CLF_Y] * WIDTH,
           (size_t)box->extent[CLF_Y] * WIDTH * sizeof(float));
    if (s->posts && box->origin[CLF_Y] + box->extent[CLF_Y] == HEIGHT)
        sem_post(s->posts);
    return visit(s, box, err);
}

static clf_status write_rows(void *user, const clf_box *box, void *samples, clf_error *err)
{
    store *s = user;
    memcpy(s->samples + box->origin[CLF_Y] * WIDTH, samples,
           (size_t)box->extent[CLF_Y] * WIDTH * sizeof(float));
    const struct timespec give_up = {time(NULL) + 120};
    if (s->awaits && box->origin[CLF_Y] == 0 && sem_timedwait(s->awaits, &give_up))
        return CLF_FAIL(err, CLF_ERROR_FILE, "reading waited for writing");
    return visit(s, box, err);
}

static clf_image streamed(store *s, clf_region_callback *callback)
{
    return (clf_image){
        .type = CLF_F32, .width = WIDTH, .height = HEIGHT, .region = callback, .region_user = s};
}

static void an_image_streams_once_in_order_and_within_the_budget(void **state)
{
    static store from, to;
    ramp(from.samples);
    const clf_image in = streamed(&from, read_rows), out = streamed(&to, write_rows);
    clf_plan *plan =
        plan_for(*state, ROLL, &in, (clf_plan_options){.host_memory = sizeof(float[16][WIDTH])});
    SUCCEEDS(run_plan(plan, &in, &out, NULL, &err));
    assert_rolled(to.samples, 1);
    assert_true(from.rows_done == HEIGHT && to.rows_done == HEIGHT);
    assert_false(from.is_out_of_order || to.is_out_of_order);
    assert_true(from.most_rows <= 4 && to.most_rows <= 4);
    clf_plan_destroy(&plan);
}

/* With three slabs, the last is read while the first is still being written. */
static void reading_overlaps_writing(void **state)
{
    static store from, to;
    sem_t last_was_read;
    assert_false(sem_init(&last_was_read, false, 0));
    from.posts = to.awaits = &last_was_read;
    const clf_image in = streamed(&from, read_rows), out = streamed(&to, write_rows);
    clf_plan *plan = plan_for(*state, ROLL, &in, (clf_plan_options){.tile = 10});
    SUCCEEDS(run_plan(plan, &in, &out, NULL, &err));
    clf_plan_destroy(&plan);
    sem_destroy(&last_was_read);
}

static void a_failing_callback_ends_the_run_and_the_plan_runs_again(void **state)
{
    static store stores[2];
    const clf_image in = streamed(&stores[0], read_rows), out = streamed(&stores[1], write_rows);
    clf_plan *plan = plan_for(*state, ROLL, &in, (clf_plan_options){.tile = 5});
    for (int i = 0; i < 4; i++) {
        memset(stores, 0, sizeof stores);
        stores[i % 2].failing_row = i / 2 ? HEIGHT - 1 : 7;
        FAILS(run_plan(plan, &in, &out, NULL, &err), CLF_ERROR_FILE, "the tape broke");
    }
    memset(stores, 0, sizeof stores);
    ramp(stores[0].samples);
    SUCCEEDS(run_plan(plan, &in, &out, NULL, &err));
    assert_rolled(stores[1].samples, 1);
    clf_plan_destroy(&plan);
}

typedef struct watcher {
    double done, stop_at;
    int calls;
    bool went_back;
} watcher;

static void watch(void *user, double fraction)
{
    watcher *w = user;
    w->went_back |= fraction < w->done;
    w->done = fraction;
    w->calls++;
}

static bool has_had_enough(void *user)
{
    return ((watcher *)user)->done >= ((watcher *)user)->stop_at;
}

static void a_long_launch_is_cut_and_can_be_cancelled(void **state)
{
    enum { SLICES = 4000 };
    float(*samples)[PIXELS] = calloc((size_t)2 * SLICES, sizeof *samples);
    for (int z = 0; z < SLICES; z++)
        ramp(samples[z]);
    const clf_image in = {
        .data = samples, .type = CLF_F32, .width = WIDTH, .height = HEIGHT, .depth = SLICES};
    clf_image out = in;
    out.data = samples + SLICES;
    clf_plan *plan = plan_for(*state, ROLL, &in, (clf_plan_options){.launch_seconds = 1e-9});
    watcher w = {.stop_at = 0.3};
    const clf_run_options options = {.progress = watch, .cancelled = has_had_enough, .user = &w};
    FAILS(run_plan(plan, &in, &out, &options, &err), CLF_ERROR_CANCELLED, "cancelled");
    assert_true(w.done < 0.6 && samples[2 * SLICES - 1][0] == 0);

    w = (watcher){.stop_at = 2};
    SUCCEEDS(run_plan(plan, &in, &out, &options, &err));
    assert_true(w.done == 1 && w.calls > 4 && !w.went_back);
    for (int z = 0; z < SLICES; z++)
        assert_rolled(samples[SLICES + z], 1);
    clf_plan_destroy(&plan);

    /* Once the first run has shown that the kernel is quick, the second launches it whole. */
    plan = plan_for(*state, ROLL, &in, (clf_plan_options){.launch_seconds = 1000});
    for (int i = 0; i < 2; i++) {
        SUCCEEDS(run_plan(plan, &in, &out, NULL, &err));
        assert_int_equal(clf_plan_statistics(plan)->launches == 1, i);
    }
    clf_plan_destroy(&plan);
    free(samples);
}

int run_long_work_tests(CMFixtureFunction setup, CMFixtureFunction teardown)
{
    const struct CMUnitTest long_work[] = {
        cmocka_unit_test(an_image_streams_once_in_order_and_within_the_budget),
        cmocka_unit_test(reading_overlaps_writing),
        cmocka_unit_test(a_failing_callback_ends_the_run_and_the_plan_runs_again),
        cmocka_unit_test(a_long_launch_is_cut_and_can_be_cancelled),
    };
    return cmocka_run_group_tests(long_work, setup, teardown);
}
