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

int run_host_memory_tests(CMFixtureFunction setup, CMFixtureFunction teardown)
{
    const struct CMUnitTest host_memory[] = {
        cmocka_unit_test(the_gaps_between_an_outputs_rows_stay_the_hosts),
        cmocka_unit_test(an_input_may_be_read_only),
        cmocka_unit_test(each_run_sees_what_the_host_wrote_before_it),
        cmocka_unit_test(an_output_may_overlap_a_part_of_the_input),
        cmocka_unit_test(an_output_may_be_pinned),
    };
    return cmocka_run_group_tests(host_memory, setup, teardown);
}
