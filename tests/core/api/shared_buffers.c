/* Tests of outputs that share a device buffer with other images. */
#include "api.h"

#include <clfilter/opencl.h>

#include <string.h>

/* A sub-buffer may start at any multiple of SUB_BUFFER_STEP bytes. */
enum { BYTES = PIXELS * sizeof(float), ROOM = 3 * PIXELS, SUB_BUFFER_STEP = 4096, UNTOUCHED = -7 };

static const clf_plan_options ways[] = {{.poison = true}, {.tile = 16}, {.frames_in_flight = 2}};

static clf_image image_in(clf_buffer *buffer, size_t first_sample)
{
    return (clf_image){.type = CLF_F32,
                       .width = WIDTH,
                       .height = HEIGHT,
                       .buffer = buffer,
                       .buffer_offset = first_sample * sizeof(float)};
}

/* Fills both `samples` and the buffer with UNTOUCHED, but for a ramp from `first_sample` on. */
static void fill(clf_buffer *buffer, float samples[ROOM], size_t first_sample)
{
    for (int i = 0; i < ROOM; i++)
        samples[i] = UNTOUCHED;
    ramp(samples + first_sample);
    SUCCEEDS(clf_buffer_write(buffer, 0, samples, ROOM * sizeof *samples, &err));
}

static void an_output_may_lie_anywhere_in_the_inputs_buffer(void **state)
{
    float before[ROOM], after[ROOM];
    clf_buffer *buffer;
    SUCCEEDS(clf_buffer_create(*state, sizeof before, &buffer, &err));
    const clf_image in = image_in(buffer, PIXELS);
    const size_t starts[] = {PIXELS, PIXELS + 1, PIXELS - 3 * WIDTH, PIXELS + 17 * WIDTH, 0};
    for (size_t i = 0; i < CLF_COUNT(ways); i++) {
        clf_plan *plan = plan_for(*state, ROLL, &in, ways[i]);
        for (size_t k = 0; k < CLF_COUNT(starts); k++) {
            const clf_image out = image_in(buffer, starts[k]);
            fill(buffer, before, PIXELS);
            SUCCEEDS(run_plan(plan, &in, &out, NULL, &err) ||
                     clf_buffer_read(buffer, 0, after, sizeof after, &err));
            assert_rolled(after + starts[k], 1);
            memcpy(before + starts[k], after + starts[k], BYTES);
            assert_memory_equal(before, after, sizeof after);
            assert_true(k == 0 || clf_plan_statistics(plan)->allocations == 0);
        }
        clf_plan_destroy(&plan);
    }
    clf_buffer_destroy(&buffer);
}

/* Returns a sub-buffer that holds one image. */
static clf_buffer *part_of(clf_context *ctx, const clf_buffer *whole, size_t first_byte)
{
    const cl_buffer_region region = {first_byte, BYTES};
    cl_mem memory =
        clCreateSubBuffer(clf_buffer_memory(whole), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
    clf_buffer *part;
    SUCCEEDS(clf_buffer_wrap(ctx, memory, &part, &err));
    clReleaseMemObject(memory);
    return part;
}

/* A host may cut all its images from one large buffer, and must not pay for that. */
static void images_that_lie_apart_need_no_more_memory(void **state)
{
    float samples[ROOM];
    clf_buffer *whole, *own = NULL;
    SUCCEEDS(clf_buffer_create(*state, sizeof samples, &whole, &err) ||
             clf_buffer_create(*state, BYTES, &own, &err));
    clf_buffer *first = part_of(*state, whole, 0);
    clf_buffer *second = part_of(*state, whole, 2 * (size_t)SUB_BUFFER_STEP);
    const clf_image pairs[][2] = {{image_in(whole, 0), image_in(own, 0)},
                                  {image_in(whole, 0), image_in(whole, PIXELS)},
                                  {image_in(first, 0), image_in(second, 0)}};
    clf_plan *plan = plan_for(*state, ROLL, &pairs[0][0], (clf_plan_options){0});
    for (size_t i = 0; i < CLF_COUNT(pairs); i++) {
        const clf_image *out = &pairs[i][1];
        fill(whole, samples, 0);
        SUCCEEDS(run_plan(plan, &pairs[i][0], out, NULL, &err) ||
                 clf_buffer_read(out->buffer, out->buffer_offset, samples, BYTES, &err));
        assert_rolled(samples, 1);
        assert_true(i == 0 || clf_plan_statistics(plan)->allocations == 0);
    }
    clf_plan_destroy(&plan);
    clf_buffer_destroy(&second);
    clf_buffer_destroy(&first);
    clf_buffer_destroy(&own);
    clf_buffer_destroy(&whole);
}

static void a_plain_copy_within_a_buffer_may_change_the_strides(void **state)
{
    float samples[ROOM];
    clf_buffer *buffer;
    SUCCEEDS(clf_buffer_create(*state, sizeof samples, &buffer, &err));
    const clf_image in = image_in(buffer, 0);
    clf_image out = image_in(buffer, PIXELS);
    out.y_stride = (WIDTH + 3) * sizeof(float);
    clf_plan *plan = plan_for(*state, "@in", &in, (clf_plan_options){0});
    fill(buffer, samples, 0);
    SUCCEEDS(run_plan(plan, &in, &out, NULL, &err) ||
             clf_buffer_read(buffer, 0, samples, sizeof samples, &err));
    for (size_t y = 0; y < HEIGHT; y++)
        assert_memory_equal(samples + y * WIDTH, samples + PIXELS + y * (WIDTH + 3),
                            WIDTH * sizeof(float));
    clf_plan_destroy(&plan);
    clf_buffer_destroy(&buffer);
}

static void a_sub_buffer_is_known_to_overlap_its_parent(void **state)
{
    float samples[ROOM];
    clf_buffer *whole;
    SUCCEEDS(clf_buffer_create(*state, sizeof samples, &whole, &err));
    clf_buffer *part = part_of(*state, whole, SUB_BUFFER_STEP);
    const size_t first = SUB_BUFFER_STEP / sizeof(float);
    const clf_image in = image_in(whole, first), out = image_in(part, 0);
    clf_plan *plan = plan_for(*state, ROLL, &in, (clf_plan_options){.tile = 16});
    fill(whole, samples, first);
    SUCCEEDS(run_plan(plan, &in, &out, NULL, &err) ||
             clf_buffer_read(part, 0, samples, BYTES, &err));
    assert_rolled(samples, 1);
    clf_plan_destroy(&plan);
    clf_buffer_destroy(&part);
    clf_buffer_destroy(&whole);
}

/* The first output overwrites the input, of which the second output is a plain copy. */
static void two_outputs_share_the_inputs_buffer(void **state)
{
    float samples[ROOM];
    clf_buffer *buffer;
    clf_graph *graph = NULL;
    clf_node source, rolled;
    SUCCEEDS(clf_buffer_create(*state, sizeof samples, &buffer, &err) ||
             clf_graph_create(*state, &graph, &err) ||
             clf_graph_input(graph, "in", &source, &err) ||
             clf_graph_parse(graph, ROLL, &rolled, &err) || clf_graph_output(graph, rolled, &err) ||
             clf_graph_output(graph, source, &err));
    const clf_image first = image_in(buffer, 0), second = image_in(buffer, PIXELS);
    const clf_image across = image_in(buffer, PIXELS - 1);
    const clf_image *apart[] = {&first, &second}, *overlapping[] = {&first, &across};
    for (size_t i = 0; i < CLF_COUNT(ways); i++) {
        clf_plan *plan;
        fill(buffer, samples, 0);
        SUCCEEDS(clf_plan_create(graph, apart, 1, &ways[i], &plan, &err) ||
                 clf_plan_run(plan, apart, 1, apart, 2, NULL, &err) ||
                 clf_buffer_read(buffer, 0, samples, sizeof samples, &err));
        assert_rolled(samples, 1);
        assert_rolled(samples + PIXELS, 0);
        FAILS(clf_plan_run(plan, apart, 1, overlapping, 2, NULL, &err), CLF_ERROR_USAGE,
              "outputs 0 and 1 overlap");
        clf_plan_destroy(&plan);
    }
    clf_graph_destroy(&graph);
    clf_buffer_destroy(&buffer);
}

int run_shared_buffer_tests(CMFixtureFunction setup, CMFixtureFunction teardown)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_output_may_lie_anywhere_in_the_inputs_buffer),
        cmocka_unit_test(images_that_lie_apart_need_no_more_memory),
        cmocka_unit_test(a_plain_copy_within_a_buffer_may_change_the_strides),
        cmocka_unit_test(a_sub_buffer_is_known_to_overlap_its_parent),
        cmocka_unit_test(two_outputs_share_the_inputs_buffer),
    };
    return cmocka_run_group_tests(tests, setup, teardown);
}
