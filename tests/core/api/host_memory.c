/* Tests what a run does to the host's memory. test_api.py also runs these tests on mocks of drivers
 * that copy such memory or refuse it. */
#include "api.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PADDED_WIDTH = WIDTH + 3 };

/* The host counts in the gaps between an output's rows while a run writes the rows. */
typedef struct padded_output {
    float rows[HEIGHT][PADDED_WIDTH];
    float count;
} padded_output;

static void count_in_gaps(void *user, double fraction)
{
    padded_output *padded = user;
    /* The last call comes after the run, and would hide what the run did to the gaps. */
    if (fraction == 1)
        return;
    padded->count++;
    for (int y = 0; y < HEIGHT; y++)
        for (int x = WIDTH; x < PADDED_WIDTH; x++)
            padded->rows[y][x] = padded->count;
}

/* Returns whether the test runs on a CPU whose driver takes the host's memory in this way. */
static bool is_shared_with_cpu(clf_context *ctx, bool needs_no_copy)
{
    const clf_device_info *info;
    SUCCEEDS(clf_context_device(ctx, &info, &err));
    const char *refusal = getenv("DISGUISE_REFUSES_HOST_MEMORY");
    if (needs_no_copy && (refusal || getenv("DISGUISE_COPIES_HOST_MEMORY")))
        return false;
    return info->shares_host_memory && strstr(info->platform, "Portable") &&
           !(refusal && strcmp(refusal, "2") == 0);
}

static void the_gaps_between_an_outputs_rows_stay_the_hosts(void **state)
{
    float samples[PIXELS];
    padded_output padded = {0};
    const clf_image in = ramp(samples);
    clf_image out = in;
    out.data = padded.rows;
    out.y_stride = sizeof padded.rows[0];
    clf_plan *plan = plan_for(*state, ROLL, &in, (clf_plan_options){0});
    const clf_run_options options = {.progress = count_in_gaps, .user = &padded};
    SUCCEEDS(run_plan(plan, &in, &out, &options, &err));
    assert_true(padded.count > 0);
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = WIDTH; x < PADDED_WIDTH; x++)
            assert_true(padded.rows[y][x] == padded.count);
        memcpy(samples + (ptrdiff_t)y * WIDTH, padded.rows[y], WIDTH * sizeof(float));
    }
    assert_rolled(samples, 1);
    if (is_shared_with_cpu(*state, true))
        assert_int_equal(clf_plan_statistics(plan)->downloads, 0);
    clf_plan_destroy(&plan);
}

static void an_input_may_be_read_only(void **state)
{
    float result[PIXELS];
    float *samples =
        mmap(NULL, sizeof result, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(samples != MAP_FAILED);
    const clf_image in = ramp(samples), out = ramp(result);
    assert_int_equal(mprotect(samples, sizeof result, PROT_READ), 0);
    clf_plan *plan = plan_for(*state, ROLL, &in, (clf_plan_options){0});
    SUCCEEDS(run_plan(plan, &in, &out, NULL, &err));
    assert_rolled(result, 1);
    const clf_plan_stats *stats = clf_plan_statistics(plan);
    if (is_shared_with_cpu(*state, false))
        assert_int_equal(stats->uploads + stats->downloads, 0);
    clf_plan_destroy(&plan);
    munmap(samples, sizeof result);
}

static void each_run_sees_what_the_host_wrote_before_it(void **state)
{
    for (int tile = 0; tile <= 16; tile += 16) {
        float samples[PIXELS], result[PIXELS];
        const clf_image in = ramp(samples), out = ramp(result);
        clf_plan *plan = plan_for(*state, ROLL, &in, (clf_plan_options){.tile = tile});
        for (int run = 1; run <= 3; run++) {
            SUCCEEDS(run_plan(plan, &in, &out, NULL, &err));
            assert_rolled(result, run);
            memcpy(samples, result, sizeof samples);
        }
        clf_plan_destroy(&plan);
    }
}

static void an_output_may_overlap_a_part_of_the_input(void **state)
{
    float samples[PIXELS + WIDTH];
    const clf_image in = ramp(samples);
    clf_image out = in;
    out.data = samples + WIDTH;
    SUCCEEDS(clf_apply(*state, ROLL, &in, &out, &err));
    assert_rolled(out.data, 1);
    for (int x = 0; x < WIDTH; x++)
        assert_true(samples[x] == (float)x);
}

static void an_output_may_be_pinned(void **state)
{
    (void)state;
    /* A new context has not yet learnt from another test what the driver refuses. */
    clf_context *ctx = NULL;
    float samples[PIXELS];
    const clf_image in = ramp(samples);
    clf_image out = {0};
    SUCCEEDS(clf_context_create(NULL, &ctx, &err) || clf_pinned_allocate(ctx, &in, &out, &err) ||
             clf_apply(ctx, ROLL, &in, &out, &err));
    assert_rolled(out.data, 1);
    clf_pinned_free(ctx, &out);
    clf_context_destroy(&ctx);
}

/* The images below are large enough for several chunks, each of which several threads share. */
enum { WIDE = 701, TALL = 503, PASSES = 3 };

/* This says how PASSES images lie in one block of memory, in samples. */
typedef struct pass_layout {
    clf_type type;
    int64_t channels, channel_step, x_step, y_step, pass_step;
} pass_layout;

static size_t offset_of(const pass_layout *l, int pass, int64_t x, int64_t y, int64_t channel)
{
    const int64_t top = l->y_step < 0 ? -l->y_step * (TALL - 1) : 0;
    const int64_t sample =
        top + pass * l->pass_step + x * l->x_step + y * l->y_step + channel * l->channel_step;
    return (size_t)sample * clf_type_size(l->type);
}

static double sample_at(const pass_layout *l, const char *memory, size_t offset)
{
    double value;
    clf_samples_to_double(l->type, memory + offset, &value, 1);
    return value;
}

/* Overwrites the first pass with the result of the pipeline in passes_lie_anywhere_in_one_block. */
static void combine_passes(const pass_layout *l, const char *before, char *after)
{
    for (int64_t i = 0; i < (int64_t)WIDE * TALL * l->channels; i++) {
        const int64_t channel = i % l->channels, x = i / l->channels % WIDE,
                      y = i / l->channels / WIDE;
        const double sum =
            sample_at(l, before, offset_of(l, 0, (x + WIDE - 1) % WIDE, y, channel)) +
            2 * sample_at(l, before, offset_of(l, 1, x, y, channel)) +
            4 * sample_at(l, before, offset_of(l, 2, x, y, channel));
        clf_samples_from_double(l->type, &sum, after + offset_of(l, 0, x, y, channel), 1);
    }
}

static void check_layout(const clf_graph *graph, const pass_layout *l, int64_t tile)
{
    const int64_t sample = (int64_t)clf_type_size(l->type);
    const size_t bytes = offset_of(l, PASSES, WIDE, l->y_step < 0 ? 0 : TALL, l->channels);
    char *memory = test_malloc(bytes), *expected = test_malloc(bytes);
    uint32_t random = 1;
    for (size_t at = 0; at < bytes; at += (size_t)sample) {
        random = random * 1664525 + 1013904223;
        clf_samples_from_double(l->type, &(double){random >> 27}, memory + at, 1);
    }
    combine_passes(l, memory, memcpy(expected, memory, bytes));

    clf_image passes[PASSES];
    const clf_image *inputs[PASSES];
    for (int i = 0; i < PASSES; i++) {
        passes[i] = (clf_image){.data = memory + offset_of(l, i, 0, 0, 0),
                                .type = l->type,
                                .width = WIDE,
                                .height = TALL,
                                .channels = l->channels,
                                .channel_stride = l->channel_step * sample,
                                .x_stride = l->x_step * sample,
                                .y_stride = l->y_step * sample};
        inputs[i] = &passes[i];
    }
    clf_plan *plan = NULL;
    SUCCEEDS(
        clf_plan_create(graph, inputs, PASSES, &(clf_plan_options){.tile = tile}, &plan, &err) ||
        clf_plan_run(plan, inputs, PASSES, inputs, 1, NULL, &err));
    assert_true(memcmp(memory, expected, bytes) == 0);
    clf_plan_destroy(&plan);
    test_free(expected);
    test_free(memory);
}

/* The result replaces the first pass, and every other byte of the block must stay as it was. */
static void passes_lie_anywhere_in_one_block(void **state)
{
    const int64_t width = WIDE, plane = width * TALL;
    const pass_layout layouts[] = {
        {CLF_F32, 3, 1, 19, 19 * width, 5},           /* a renderer's buffer */
        {CLF_U8, 3, 1, 4, -4 * width - 1, 5 * plane}, /* RGB of RGBA, from the bottom up */
        {CLF_F16, 2, plane, 1, width, 2 * plane},     /* planes */
        {CLF_U16, 5, 1, 16, 16 * width, 5},           /* pixels of an unusual size */
    };
    clf_graph *graph = NULL;
    clf_node result = 0;
    SUCCEEDS(clf_graph_create(*state, &graph, &err) || clf_graph_input(graph, "in", NULL, &err) ||
             clf_graph_input(graph, "b", NULL, &err) || clf_graph_input(graph, "c", NULL, &err) ||
             clf_graph_parse(graph, ROLL " ! expr f=a+2*b+4*c b=@b c=@c", &result, &err) ||
             clf_graph_output(graph, result, &err));
    for (size_t i = 0; i < CLF_COUNT(layouts); i++) {
        check_layout(graph, &layouts[i], 0);
        check_layout(graph, &layouts[i], TALL / 2);
    }
    clf_graph_destroy(&graph);
}

int run_host_memory_tests(CMFixtureFunction setup, CMFixtureFunction teardown)
{
    const struct CMUnitTest host_memory[] = {
        cmocka_unit_test(the_gaps_between_an_outputs_rows_stay_the_hosts),
        cmocka_unit_test(an_input_may_be_read_only),
        cmocka_unit_test(each_run_sees_what_the_host_wrote_before_it),
        cmocka_unit_test(an_output_may_overlap_a_part_of_the_input),
        cmocka_unit_test(an_output_may_be_pinned),
        cmocka_unit_test(passes_lie_anywhere_in_one_block),
    };
    return cmocka_run_group_tests(host_memory, setup, teardown);
}
