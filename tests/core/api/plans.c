/* Tests graphs and plans in the C API: typed arguments, reuse of buffers, cancellation, phases and
 * runs on boxes. */
#include "api.h"

#include <string.h>

static void typed_calls_build_branches(void **state)
{
    float samples[PIXELS], once[PIXELS], thrice[PIXELS], weights[] = {0, 0, 0, 0, 1};
    const clf_image in = ramp(samples), out_once = ramp(once), out_thrice = ramp(thrice);
    const clf_image kernel = {.data = weights, .type = CLF_F32, .width = 5};
    clf_graph *graph = NULL;
    clf_node source = 0, side = 0, first = 0, second = 0;
    SUCCEEDS(clf_graph_create(*state, &graph, &err) ||
             clf_graph_input(graph, "in", &source, &err) ||
             clf_graph_input(graph, "k", &side, &err));
    const clf_arg typed[] = {{"kernel", .numbers = (double[]){0, 0, 1}, .count = 3},
                             {"border", "wrap"}};
    const clf_arg wired[] = {{"kernel", .image = side}, {"border", "wrap"}};
    SUCCEEDS(clf_graph_add(graph, "convolve", source, typed, 2, &first, &err) ||
             clf_graph_add(graph, "convolve", first, wired, 2, &second, &err) ||
             clf_graph_output(graph, second, &err) || clf_graph_output(graph, first, &err));

    const clf_image *inputs[] = {&in, &kernel}, *outputs[] = {&out_thrice, &out_once};
    clf_plan *plan = NULL;
    SUCCEEDS(clf_plan_create(graph, inputs, 2, NULL, &plan, &err));
    SUCCEEDS(clf_plan_run(plan, inputs, 2, outputs, 2, NULL, &err));
    assert_rolled(once, 1);
    assert_rolled(thrice, 3);

    weights[3] = 1, weights[4] = 0;
    SUCCEEDS(clf_plan_run(plan, inputs, 2, outputs, 2, NULL, &err));
    assert_rolled(thrice, 2);
    FAILS(clf_graph_add(graph, "gaussian", source, &(clf_arg){"sigma", .numbers = &(double){-1}}, 1,
                        &first, &err),
          CLF_ERROR_USAGE, "sigma");
    clf_plan_destroy(&plan);
    clf_graph_destroy(&graph);
}

static void a_second_run_allocates_and_builds_nothing(void **state)
{
    for (int tile = 0; tile <= 16; tile += 16) {
        float samples[PIXELS], result[PIXELS];
        const clf_image in = ramp(samples), out = ramp(result);
        clf_plan *plan = plan_for(*state, ROLL "! gaussian sigma=9 !" ROLL, &in,
                                  (clf_plan_options){.tile = tile});
        SUCCEEDS(run_plan(plan, &in, &out, NULL, &err));
        assert_true(clf_plan_statistics(plan)->allocations > 0);
        SUCCEEDS(run_plan(plan, &in, &out, NULL, &err));
        assert_int_equal(clf_plan_statistics(plan)->allocations, 0);
        assert_int_equal(clf_plan_statistics(plan)->builds, 0);
        clf_plan_destroy(&plan);
    }
}

static void a_chain_reuses_two_buffers_and_transfers_at_its_ends(void **state)
{
    float samples[PIXELS], result[PIXELS];
    const clf_image in = ramp(samples), out = ramp(result);
    clf_plan *plan =
        plan_for(*state, ROLL "!" ROLL "!" ROLL "!" ROLL "!" ROLL, &in, (clf_plan_options){0});
    const clf_device_info *device = NULL;
    SUCCEEDS(run_plan(plan, &in, &out, NULL, &err));
    SUCCEEDS(clf_context_device(*state, &device, &err));
    assert_rolled(result, 5);
    const clf_plan_stats *stats = clf_plan_statistics(plan);
    assert_in_range(stats->memory, 2 * sizeof samples, 3 * sizeof samples - 1);
    assert_int_equal(stats->uploads, !device->shares_host_memory);
    assert_int_equal(stats->downloads, !device->shares_host_memory);
    clf_plan_destroy(&plan);
}

typedef struct watcher {
    double done, stop_at;
    int calls;
} watcher;

static void note_progress(void *user, double fraction)
{
    watcher *w = user;
    assert_true(fraction > w->done && fraction <= 1);
    w->done = fraction;
    w->calls++;
}

static bool wants_to_stop(void *user)
{
    return ((watcher *)user)->done >= ((watcher *)user)->stop_at;
}

static void a_cancelled_plan_runs_again(void **state)
{
    float samples[PIXELS], result[PIXELS];
    const clf_image in = ramp(samples), out = ramp(result);
    clf_plan *plan = plan_for(*state, ROLL, &in, (clf_plan_options){.tile = 8});
    watcher w = {.stop_at = 0.3};
    const clf_run_options options = {
        .progress = note_progress, .cancelled = wants_to_stop, .user = &w};
    FAILS(run_plan(plan, &in, &out, &options, &err), CLF_ERROR_CANCELLED, "cancelled");
    assert_true(w.done < 0.4);
    w = (watcher){.stop_at = 2};
    SUCCEEDS(run_plan(plan, &in, &out, &options, &err));
    assert_true(w.done == 1 && w.calls >= 20);
    assert_rolled(result, 1);
    clf_plan_destroy(&plan);
}

static void a_mistake_in_text_is_located(void **state)
{
    float samples[PIXELS];
    clf_image in = ramp(samples), out = {0};
    clf_error err;
    assert_int_equal(clf_apply(*state, "box radius=1 ! gausian", &in, &out, &err), CLF_ERROR_USAGE);
    assert_int_equal(err.text_offset, strlen("box radius=1 ! "));
    assert_int_equal(err.text_length, strlen("gausian"));
}

static void phases_give_the_whole_result(void **state)
{
    static const char pipeline[] = "nlm3d search=1";
    float samples[PIXELS], whole[PIXELS], result[PIXELS];
    const clf_image in = ramp(samples), out = ramp(result);
    for (int i = 0; i < PIXELS; i++)
        samples[i] = (float)(i * i % 101 * 7919 % 101);
    clf_image expected = ramp(whole), found[2] = {0};
    SUCCEEDS(clf_apply(*state, pipeline, &in, &expected, &err));
    const clf_image *inputs[] = {&in, &found[0], &found[1]};
    for (size_t i = 0; i < CLF_COUNT(inputs); i++) {
        clf_plan *plan = plan_for(*state, pipeline, &in, (clf_plan_options){.phase = (int)i + 1});
        assert_int_equal(clf_plan_statistics(plan)->phases, CLF_COUNT(inputs));
        const clf_image *shape = clf_plan_output(plan, 0);
        const clf_box box = {.extent = {shape->width, shape->height, shape->depth}};
        if (i < CLF_COUNT(found))
            SUCCEEDS(clf_image_allocate(shape, &found[i], &err));
        SUCCEEDS(clf_plan_run_box(plan, &box, inputs, i + 1,
                                  i < CLF_COUNT(found) ? &found[i] : &out, NULL, &err));
        clf_plan_destroy(&plan);
    }
    assert_memory_equal(result, whole, sizeof whole);
    clf_image_free(&found[0]);
    clf_image_free(&found[1]);
}

/* A host that merges no partial results still shares out the survey of the image by boxes. */
static void the_exposure_keeps_its_phases(void **state)
{
    const clf_image in = {.type = CLF_F32, .width = 640, .height = 480, .channels = 3};
    clf_plan *plan = plan_for(*state, "denoise weights=random quality=fast", &in,
                              (clf_plan_options){.phase = 1});
    assert_int_equal(clf_plan_statistics(plan)->phases, 3);
    clf_box needed;
    SUCCEEDS(clf_plan_dependency(plan, 0, &(clf_box){.extent = {1, 1, 1}}, 0, &needed, &err));
    assert_true(needed.extent[CLF_X] < in.width);
    clf_plan_destroy(&plan);
}

static void a_histogram_is_one_box(void **state)
{
    const clf_image in = {.type = CLF_U8, .width = 64, .height = 48};
    clf_plan *plan = plan_for(*state, "threshold", &in, (clf_plan_options){.phase = 1});
    int64_t alignment[CLF_AXES];
    clf_plan_alignment(plan, 0, alignment);
    assert_int_equal(clf_plan_output(plan, 0)->width, 256);
    assert_int_equal(alignment[CLF_X], 256);
    clf_plan_destroy(&plan);
}

static void another_box_reuses_the_buffers(void **state)
{
    float samples[PIXELS], whole[PIXELS], result[PIXELS];
    static const char pipeline[] = "box radius=1 ! median radius=1";
    const clf_image in = ramp(samples);
    clf_image expected = ramp(whole), out = ramp(result);
    SUCCEEDS(clf_apply(*state, pipeline, &in, &expected, &err));
    clf_plan *plan = plan_for(*state, pipeline, &in, (clf_plan_options){.phase = 1});
    out.height = 1;
    for (int64_t y = HEIGHT / 2; y >= 0; y--) {
        const clf_box row = {{0, y}, {WIDTH, 1, 1}};
        clf_box needed;
        SUCCEEDS(clf_plan_dependency(plan, 0, &row, 0, &needed, &err));
        clf_image part = in;
        part.data = samples + needed.origin[1] * WIDTH;
        part.height = needed.extent[1];
        SUCCEEDS(clf_plan_run_box(plan, &row, &(const clf_image *){&part}, 1, &out, NULL, &err));
        assert_memory_equal(result, whole + y * WIDTH, WIDTH * sizeof *result);
        assert_true(y == HEIGHT / 2 || clf_plan_statistics(plan)->allocations == 0);
    }
    clf_plan_destroy(&plan);
}

static void a_wrong_box_is_refused(void **state)
{
    float samples[PIXELS], result[PIXELS];
    const clf_image in = ramp(samples), out = ramp(result), *inputs[] = {&in};
    const clf_box corner = {.extent = {2, 2, 1}}, outside = {{1}, {WIDTH, HEIGHT, 1}};
    clf_plan *plan = plan_for(*state, "box radius=1", &in, (clf_plan_options){.phase = 1});
    FAILS(run_plan(plan, &in, &out, NULL, &err), CLF_ERROR_USAGE, "clf_plan_run_box");
    FAILS(clf_plan_run_box(plan, &outside, inputs, 1, &out, NULL, &err), CLF_ERROR_USAGE, "inside");
    FAILS(clf_plan_run_box(plan, &corner, inputs, 1, &out, NULL, &err), CLF_ERROR_IMAGE, "3x3");
    FAILS(clf_plan_run_box(plan, &corner, inputs, 0, &out, NULL, &err), CLF_ERROR_USAGE,
          "1 inputs");
    clf_plan_destroy(&plan);
    plan = plan_for(*state, "nlm_noise", &in, (clf_plan_options){0});
    FAILS(clf_plan_run_box(plan, &corner, inputs, 1, &out, NULL, &err), CLF_ERROR_USAGE, "phase");
    clf_plan_destroy(&plan);
}

int run_plan_tests(CMFixtureFunction setup, CMFixtureFunction teardown)
{
    const struct CMUnitTest plans[] = {
        cmocka_unit_test(typed_calls_build_branches),
        cmocka_unit_test(a_second_run_allocates_and_builds_nothing),
        cmocka_unit_test(a_chain_reuses_two_buffers_and_transfers_at_its_ends),
        cmocka_unit_test(a_cancelled_plan_runs_again),
        cmocka_unit_test(a_mistake_in_text_is_located),
        cmocka_unit_test(phases_give_the_whole_result),
        cmocka_unit_test(the_exposure_keeps_its_phases),
        cmocka_unit_test(a_histogram_is_one_box),
        cmocka_unit_test(another_box_reuses_the_buffers),
        cmocka_unit_test(a_wrong_box_is_refused),
    };
    return cmocka_run_group_tests(plans, setup, teardown);
}
