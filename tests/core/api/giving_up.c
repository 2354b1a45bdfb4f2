/* Tests that each way of running redoes the work when kernels give up on their data. The filter is
 * `doubler` of tests/support/plugins/demanding.c, and only the end of a ramp is over its limit. */
#include "api.h"

#include <clfilter/opencl.h>

#include <stdatomic.h>
#include <string.h>

static atomic_int warning_count;

static void count_warning(void *user, const char *message)
{
    (void)user;
    warning_count += strstr(message, "doubler runs without its fastest kernels") != NULL;
}

static void assert_doubled(const float samples[PIXELS])
{
    for (int i = 0; i < PIXELS; i++)
        assert_true(samples[i] == (float)(2 * i));
}

static void end_with_one_warning(clf_plan **plan)
{
    assert_int_equal(atomic_exchange(&warning_count, 0), 1);
    clf_plan_destroy(plan);
}

static void note_progress(void *user, double fraction)
{
    double *done = user;
    *done = *done < 0 || fraction < *done ? -1 : fraction;
}

/* The first tiles have overwritten the input by the time that the last gives up. */
static void a_run_in_place(void **state)
{
    float samples[PIXELS];
    for (int tile = 0; tile <= 8; tile += 8) {
        const clf_image both = ramp(samples);
        clf_plan *plan =
            plan_for(*state, "doubler", &both, (clf_plan_options){.tile = tile, .poison = true});
        double done = 0;
        const clf_run_options options = {.progress = note_progress, .user = &done};
        SUCCEEDS(run_plan(plan, &both, &both, &options, &err));
        assert_doubled(samples);
        assert_true(done == 1);
        end_with_one_warning(&plan);
    }
}

static void an_enqueued_run_in_place(void **state)
{
    float samples[PIXELS];
    clf_image image = {.type = CLF_F32, .width = WIDTH, .height = HEIGHT};
    const clf_image *both = &image;
    SUCCEEDS(clf_buffer_create(*state, sizeof samples, &image.buffer, &err));
    for (int tile = 0; tile <= 8; tile += 8) {
        ramp(samples);
        clf_plan *plan = plan_for(*state, "doubler", both, (clf_plan_options){.tile = tile});
        SUCCEEDS(clf_buffer_write(image.buffer, 0, samples, sizeof samples, &err) ||
                 clf_plan_enqueue(plan, &both, 1, &both, 1, 0, NULL, NULL, &err) ||
                 clf_buffer_read(image.buffer, 0, samples, sizeof samples, &err));
        assert_doubled(samples);
        end_with_one_warning(&plan);
    }
    clf_buffer_destroy(&image.buffer);
}

/* The budget holds `narrow` and the buffers of two frames, but `wide` must do without those. */
static void frames_in_flight(void **state)
{
    float samples[2][PIXELS];
    const clf_image frames[] = {ramp(samples[0]), ramp(samples[1])};
    const clf_plan_options options = {.frames_in_flight = 2, .memory = 6 * sizeof samples[0] + 256};
    clf_plan *plan = plan_for(*state, "doubler whole=true", frames, options);
    for (int pair = 0; pair < 2; pair++) {
        for (int i = 0; i < 2; i++) {
            const clf_image *both = &frames[i];
            ramp(samples[i]);
            SUCCEEDS(clf_plan_submit(plan, &both, 1, &both, 1, &err));
        }
        for (int i = 0; i < 2; i++) {
            SUCCEEDS(clf_plan_wait(plan, &err));
            assert_doubled(samples[i]);
        }
    }
    end_with_one_warning(&plan);
}

static void a_phase(void **state)
{
    float source[PIXELS], result[PIXELS];
    const clf_image in = ramp(source), out = ramp(result), *inputs = &in;
    clf_plan *plan = plan_for(*state, "doubler", &in, (clf_plan_options){.phase = 1});
    const clf_box all = {.extent = {WIDTH, HEIGHT, 1}};
    SUCCEEDS(clf_plan_run_box(plan, &all, &inputs, 1, &out, NULL, &err));
    assert_doubled(result);
    end_with_one_warning(&plan);
}

typedef struct tape {
    float samples[PIXELS];
    int64_t rows, most_rows;
} tape;

static clf_status append_rows(void *user, const clf_box *box, void *samples, clf_error *err)
{
    tape *t = user;
    if (box->origin[CLF_Y] != t->rows)
        return CLF_FAIL(err, CLF_ERROR_FILE, "the rows are out of order");
    if (t->rows + box->extent[CLF_Y] > t->most_rows)
        return CLF_FAIL(err, CLF_ERROR_FILE, "the tape is full");
    memcpy(t->samples + t->rows * WIDTH, samples,
           (size_t)box->extent[CLF_Y] * sizeof(float[WIDTH]));
    t->rows += box->extent[CLF_Y];
    return CLF_OK;
}

static void a_streamed_output_gets_each_row_once(void **state)
{
    float source[PIXELS];
    tape to = {.most_rows = 20};
    const clf_image in = ramp(source);
    const clf_image out = {.type = CLF_F32,
                           .width = WIDTH,
                           .height = HEIGHT,
                           .region = append_rows,
                           .region_user = &to};
    clf_plan *plan = plan_for(*state, "doubler", &in, (clf_plan_options){.tile = 8});
    FAILS(run_plan(plan, &in, &out, NULL, &err), CLF_ERROR_FILE, "the tape is full");
    to = (tape){.most_rows = HEIGHT};
    SUCCEEDS(run_plan(plan, &in, &out, NULL, &err));
    assert_doubled(to.samples);
    end_with_one_warning(&plan);
}

static int setup(void **state)
{
    const clf_context_options options = {.plugin_path = TEST_PLUGINS, .warn = count_warning};
    return (int)clf_context_create(&options, (clf_context **)state, NULL);
}

int run_giving_up_tests(CMFixtureFunction teardown)
{
    const struct CMUnitTest giving_up[] = {
        cmocka_unit_test(a_run_in_place),
        cmocka_unit_test(an_enqueued_run_in_place),
        cmocka_unit_test(frames_in_flight),
        cmocka_unit_test(a_phase),
        cmocka_unit_test(a_streamed_output_gets_each_row_once),
    };
    return cmocka_run_group_tests(giving_up, setup, teardown);
}
