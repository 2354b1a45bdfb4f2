/* The entry point of the C API's tests, and the helpers that api.h declares. With the argument
 * buffers, giving-up, host-memory, loops or named-values, it runs only the tests of that file. */
#include "api.h"

#include <string.h>

clf_image ramp(float samples[PIXELS])
{
    for (int i = 0; i < PIXELS; i++)
        samples[i] = (float)i;
    return (clf_image){.data = samples, .type = CLF_F32, .width = WIDTH, .height = HEIGHT};
}

void assert_rolled(const float samples[PIXELS], int columns)
{
    for (int i = 0; i < PIXELS; i++) {
        const int expected = i - i % WIDTH + (i + WIDTH - columns) % WIDTH;
        assert_true(samples[i] == (float)expected);
    }
}

clf_plan *plan_for(clf_context *ctx, const char *pipeline, const clf_image *in,
                   clf_plan_options options)
{
    clf_graph *graph = NULL;
    clf_plan *plan = NULL;
    clf_node result;
    SUCCEEDS(clf_graph_create(ctx, &graph, &err) || clf_graph_input(graph, "in", NULL, &err) ||
             clf_graph_parse(graph, pipeline, &result, &err) ||
             clf_graph_output(graph, result, &err) ||
             clf_plan_create(graph, &in, 1, &options, &plan, &err));
    clf_graph_destroy(&graph);
    return plan;
}

clf_status run_plan(clf_plan *plan, const clf_image *in, const clf_image *out,
                    const clf_run_options *options, clf_error *err)
{
    return clf_plan_run(plan, &in, 1, &out, 1, options, err);
}

static int setup(void **state)
{
    return (int)clf_context_create(NULL, (clf_context **)state, NULL);
}

static int teardown(void **state)
{
    clf_context_destroy((clf_context **)state);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "buffers") == 0)
        return run_buffer_tests(setup, teardown);
    if (argc > 1 && strcmp(argv[1], "giving-up") == 0)
        return run_giving_up_tests(teardown);
    if (argc > 1 && strcmp(argv[1], "host-memory") == 0)
        return run_host_memory_tests(setup, teardown);
    if (argc > 1 && strcmp(argv[1], "loops") == 0)
        return run_loop_tests(teardown);
    if (argc > 1 && strcmp(argv[1], "named-values") == 0)
        return run_named_value_tests();
    return run_image_tests(setup, teardown) + run_host_memory_tests(setup, teardown) +
           run_plan_tests(setup, teardown) + run_long_work_tests(setup, teardown) +
           run_camera_tests(setup, teardown) + run_frame_tests(setup, teardown) +
           run_thread_tests(setup, teardown) + run_shared_model_tests() + run_named_value_tests() +
           run_shared_buffer_tests(setup, teardown) + run_loop_tests(teardown) +
           run_giving_up_tests(teardown) + run_buffer_tests(setup, teardown);
}
