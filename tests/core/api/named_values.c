/* Tests of numbers that change from run to run, and of data in memory as a parameter. */
#include "api.h"

#include <clfilter/opencl.h>

#include <math.h>
#include <stdatomic.h>
#include <string.h>

/* `amplify` is fused into the kernel of `lift`, which `small_lift` adds. */
#define VARYING "small_lift by=@by ! amplify gain=@gain"

enum { INITIAL_BY = 1, INITIAL_GAIN = 2, IN_FLIGHT = 3 };

static atomic_int fills, decodes;

static void count_notes(void *user, const char *message)
{
    (void)user;
    fills += strstr(message, "filling") != NULL;
    decodes += strstr(message, "reading") != NULL;
}

static int setup(void **state)
{
    const clf_context_options options = {.plugin_path = TEST_PLUGINS, .note = count_notes};
    return (int)clf_context_create(&options, (clf_context **)state, NULL);
}

static int teardown(void **state)
{
    clf_context_destroy((clf_context **)state);
    return 0;
}

/* Plans a pipeline on a ramp. It may use @by, @gain, and `data` as @data. */
static clf_status try_plan(clf_context *ctx, const char *pipeline, const char *data,
                           clf_plan_options options, clf_plan **plan, clf_error *err)
{
    const clf_image shape = {.type = CLF_F32, .width = WIDTH, .height = HEIGHT}, *in = &shape;
    clf_graph *graph = NULL;
    clf_node result;
    const bool failed = clf_graph_create(ctx, &graph, err) ||
                        clf_graph_number(graph, "by", INITIAL_BY, NULL, err) ||
                        clf_graph_input(graph, "in", NULL, err) ||
                        clf_graph_data(graph, "data", data, strlen(data), NULL, err) ||
                        clf_graph_number(graph, "gain", INITIAL_GAIN, NULL, err) ||
                        clf_graph_parse(graph, pipeline, &result, err) ||
                        clf_graph_output(graph, result, err) ||
                        clf_plan_create(graph, &in, 1, &options, plan, err);
    clf_graph_destroy(&graph);
    return failed ? err->status : CLF_OK;
}

static clf_plan *varying_plan(clf_context *ctx, clf_plan_options options)
{
    clf_plan *plan = NULL;
    SUCCEEDS(try_plan(ctx, VARYING, "", options, &plan, &err));
    return plan;
}

static void assert_varied(const float samples[PIXELS], int by, int gain)
{
    for (int i = 0; i < PIXELS; i++)
        assert_true(samples[i] == (float)((i + 3 * by) * gain));
}

static clf_run_options with_numbers(const clf_arg *numbers, size_t count)
{
    return (clf_run_options){sizeof(clf_run_options), .numbers = numbers, .number_count = count};
}

static void each_run_has_its_own_numbers(void **state)
{
    float source[PIXELS], result[PIXELS];
    const clf_image in = ramp(source), out = ramp(result);
    /* A second device may take its first tile, and so prepare itself, in any run. */
    const bool is_alone = !clf_context_device_at(*state, 1, NULL);
    const clf_plan_options ways[] = {{0}, {.tile = 16}, {.unfused = true}, {.reference = true}};
    for (size_t i = 0; i < CLF_COUNT(ways); i++) {
        clf_plan *plan = varying_plan(*state, ways[i]);
        SUCCEEDS(run_plan(plan, &in, &out, NULL, &err));
        assert_varied(result, INITIAL_BY, INITIAL_GAIN);
        fills = 0;

        const clf_arg numbers[] = {{"gain", .numbers = &(double){7}}, {"by", .text = "5"}};
        for (size_t count = 1; count <= CLF_COUNT(numbers); count++) {
            const clf_run_options options = with_numbers(numbers, count);
            SUCCEEDS(run_plan(plan, &in, &out, &options, &err));
            assert_varied(result, count == 2 ? 5 : INITIAL_BY, 7);
            const clf_plan_stats *stats = clf_plan_statistics(plan);
            assert_true(!is_alone || stats->builds + stats->allocations == 0);
        }
        /* Options with no size are those of release 1.0, which end before the numbers. */
        SUCCEEDS(run_plan(plan, &in, &out,
                          &(clf_run_options){.numbers = numbers, .number_count = 2}, &err));
        assert_varied(result, INITIAL_BY, INITIAL_GAIN);
        assert_int_equal(fills, 0);
        clf_plan_destroy(&plan);
    }
}

static void frames_in_flight_keep_their_numbers(void **state)
{
    float source[PIXELS], results[IN_FLIGHT][PIXELS];
    const clf_image image = ramp(source), *in = &image;
    clf_plan *plan = varying_plan(*state, (clf_plan_options){.frames_in_flight = IN_FLIGHT});
    double number;
    const clf_arg numbers[] = {{"by", .numbers = &number}, {"gain", .numbers = &number}};
    const clf_run_options options = with_numbers(numbers, 2);
    for (int i = 0; i < IN_FLIGHT; i++) {
        const clf_image result = ramp(results[i]), *out = &result;
        number = 4 + i;
        SUCCEEDS(clf_plan_submit_with(plan, &in, 1, &out, 1, &options, &err));
    }
    for (int i = 0; i < IN_FLIGHT; i++) {
        SUCCEEDS(clf_plan_wait(plan, &err));
        assert_varied(results[i], 4 + i, 4 + i);
    }
    clf_plan_destroy(&plan);
}

static void a_box_takes_numbers(void **state)
{
    float source[PIXELS], result[PIXELS];
    const clf_image image = ramp(source), *in = &image, out = ramp(result);
    clf_plan *plan = varying_plan(*state, (clf_plan_options){.phase = 1});
    const clf_run_options options = with_numbers(&(clf_arg){"by", .text = "9"}, 1);
    const clf_box box = {.extent = {WIDTH, HEIGHT, 1}};
    SUCCEEDS(clf_plan_run_box(plan, &box, &in, 1, &out, &options, &err));
    assert_varied(result, 9, INITIAL_GAIN);
    clf_plan_destroy(&plan);
}

static void an_enqueued_run_has_the_initial_numbers(void **state)
{
    float samples[PIXELS];
    const clf_image host = ramp(samples);
    clf_image image = {.type = CLF_F32, .width = WIDTH, .height = HEIGHT};
    const clf_image *both = &image;
    clf_plan *plan = varying_plan(*state, (clf_plan_options){0});
    const clf_run_options options = with_numbers(&(clf_arg){"gain", .text = "9"}, 1);
    SUCCEEDS(clf_buffer_create(*state, sizeof samples, &image.buffer, &err) ||
             clf_buffer_write(image.buffer, 0, samples, sizeof samples, &err) ||
             run_plan(plan, &host, &host, &options, &err) ||
             clf_plan_enqueue(plan, &both, 1, &both, 1, 0, NULL, NULL, &err) ||
             clf_buffer_read(image.buffer, 0, samples, sizeof samples, &err));
    assert_varied(samples, INITIAL_BY, INITIAL_GAIN);
    clf_plan_destroy(&plan);
    clf_buffer_destroy(&image.buffer);
}

static void wrong_numbers_are_refused(void **state)
{
    float samples[PIXELS];
    const clf_image image = ramp(samples);
    const struct {
        clf_arg args[2];
        const char *words;
    } cases[] = {
        {{{"gain", .text = "101"}}, "@gain: amplify: gain must be from 0 to 100"},
        {{{"by", .text = "11"}}, "@by: small_lift: by must be from 0 to 10"},
        {{{"by", .numbers = &(double){NAN}}}, "must be finite"},
        {{{"by", .text = "1,2"}}, "takes one number"},
        {{{"gian", .text = "1"}}, "gain"},
        {{{"data", .text = "1"}}, "no number called 'data'"},
        {{{"by", .text = "1"}, {"BY", .text = "1"}}, "given twice"},
        {{{"by"}}, "one of text and numbers"},
    };
    clf_plan *plan = varying_plan(*state, (clf_plan_options){0});
    for (size_t i = 0; i < CLF_COUNT(cases); i++) {
        const clf_run_options options = with_numbers(cases[i].args, cases[i].args[1].name ? 2 : 1);
        FAILS(run_plan(plan, &image, &image, &options, &err), CLF_ERROR_USAGE, cases[i].words);
    }
    clf_plan_destroy(&plan);
}

static void names_in_the_wrong_place_are_refused(void **state)
{
    static const char *const cases[][2] = {
        {"box radius=@by", "cannot change from run to run"},
        {"tonemap exposure=@by", "needed for planning"},
        {"amplify gain=@data", "does not take data"},
        {"add_from_file file=@by", "cannot change from run to run"},
        {"expr f=a+b b=@by", "@by is a number, not an image"},
        {"@data ! relu", "@data is data, not an image"},
        {"relu ! @by", "already names a number"},
    };
    for (size_t i = 0; i < CLF_COUNT(cases); i++) {
        clf_plan *plan = NULL;
        FAILS(try_plan(*state, cases[i][0], "", (clf_plan_options){0}, &plan, &err),
              CLF_ERROR_USAGE, cases[i][1]);
    }
}

/* Returns what `add_from_file` adds if it is given these bytes. */
static int added_from(clf_context *ctx, const char *data)
{
    float samples[PIXELS];
    const clf_image image = ramp(samples);
    clf_plan *plan = NULL;
    SUCCEEDS(try_plan(ctx, "add_from_file file=@data", data, (clf_plan_options){0}, &plan, &err) ||
             run_plan(plan, &image, &image, NULL, &err));
    clf_plan_destroy(&plan);
    return (int)samples[0];
}

static void data_is_recognised_by_its_bytes(void **state)
{
    char data[] = "41", elsewhere[] = "41";
    decodes = 0;
    assert_int_equal(added_from(*state, data), 41);
    data[1] = '2';
    assert_int_equal(added_from(*state, data), 42);
    assert_int_equal(added_from(*state, "4"), 4);
    assert_int_equal(added_from(*state, elsewhere), 41);
    assert_int_equal(decodes, 3);
}

int run_named_value_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_run_has_its_own_numbers),
        cmocka_unit_test(frames_in_flight_keep_their_numbers),
        cmocka_unit_test(a_box_takes_numbers),
        cmocka_unit_test(an_enqueued_run_has_the_initial_numbers),
        cmocka_unit_test(wrong_numbers_are_refused),
        cmocka_unit_test(names_in_the_wrong_place_are_refused),
        cmocka_unit_test(data_is_recognised_by_its_bytes),
    };
    return cmocka_run_group_tests(tests, setup, teardown);
}
