/* Helpers for the tests of the C API, which use cmocka. The tests of one file share a clf_context,
 * which each of them receives as `*state`. tests/core/test_api.py runs the program. */
#ifndef TEST_API_H
#define TEST_API_H

#include <clfilter/clfilter.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Fails the test unless `call` returns CLF_OK. The macro declares `err` for the call to use. */
#define SUCCEEDS(call)                                                                             \
    do {                                                                                           \
        clf_error err = {0};                                                                       \
        if ((call) != CLF_OK)                                                                      \
            fail_msg("%s", err.message);                                                           \
    } while (0)

/* Fails the test unless `call` returns `expected` and leaves `words` in the message of `err`. */
#define FAILS(call, expected, words)                                                               \
    do {                                                                                           \
        clf_error err = {0};                                                                       \
        assert_int_equal(call, expected);                                                          \
        if (!strstr(err.message, words))                                                           \
            fail_msg("%s", err.message);                                                           \
    } while (0)

enum { WIDTH = 37, HEIGHT = 29, PIXELS = WIDTH * HEIGHT };

/* A pipeline whose result is easy to check: it moves the image one column to the right, and the
 * last column wraps around to the first. */
#define ROLL "convolve kernel=0,0,1 border=wrap"

/* Fills `samples` with 0, 1, 2 and so on, and returns a WIDTH by HEIGHT image that views them. */
clf_image ramp(float samples[PIXELS]);

/* Fails the test unless `samples` is a ramp to which ROLL was applied `columns` times. */
void assert_rolled(const float samples[PIXELS], int columns);

/* Plans a pipeline with one input and one output, or fails the test. The caller owns the plan. */
clf_plan *plan_for(clf_context *ctx, const char *pipeline, const clf_image *in,
                   clf_plan_options options);

/* Calls clf_plan_run with one input and one output. */
clf_status run_plan(clf_plan *plan, const clf_image *in, const clf_image *out,
                    const clf_run_options *options, clf_error *err);

/* Each of these functions runs the tests of one file, and returns how many of them failed. */
int run_buffer_tests(CMFixtureFunction setup, CMFixtureFunction teardown);
int run_camera_tests(CMFixtureFunction setup, CMFixtureFunction teardown);
int run_frame_tests(CMFixtureFunction setup, CMFixtureFunction teardown);
int run_giving_up_tests(CMFixtureFunction teardown);
int run_host_memory_tests(CMFixtureFunction setup, CMFixtureFunction teardown);
int run_image_tests(CMFixtureFunction setup, CMFixtureFunction teardown);
int run_long_work_tests(CMFixtureFunction setup, CMFixtureFunction teardown);
int run_loop_tests(CMFixtureFunction teardown);
int run_named_value_tests(void);
int run_plan_tests(CMFixtureFunction setup, CMFixtureFunction teardown);
int run_shared_buffer_tests(CMFixtureFunction setup, CMFixtureFunction teardown);
int run_shared_model_tests(void);
int run_thread_tests(CMFixtureFunction setup, CMFixtureFunction teardown);

#endif
