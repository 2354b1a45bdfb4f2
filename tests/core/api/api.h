/* What the tests of the C API share. Each test's state is one context. */
#ifndef TEST_API_H
#define TEST_API_H

#include <clfilter/clfilter.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* `call` may use `err`. */
#define SUCCEEDS(call)                                                                             \
    do {                                                                                           \
        clf_error err = {0};                                                                       \
        if ((call) != CLF_OK)                                                                      \
            fail_msg("%s", err.message);                                                           \
    } while (0)

#define FAILS(call, expected, words)                                                               \
    do {                                                                                           \
        clf_error err = {0};                                                                       \
        assert_int_equal(call, expected);                                                          \
        if (!strstr(err.message, words))                                                           \
            fail_msg("%s", err.message);                                                           \
    } while (0)

enum { WIDTH = 37, HEIGHT = 29, PIXELS = WIDTH * HEIGHT };

/* A filter whose answer is plain to see: it moves the image one column to the right, around. */
#define ROLL "convolve kernel=0,0,1 border=wrap"

/* A WIDTH by HEIGHT image on `samples`, which become 0, 1, 2 and so on. */
clf_image ramp(float samples[PIXELS]);
void assert_rolled(const float samples[PIXELS], int columns);
clf_plan *plan_for(clf_context *ctx, const char *pipeline, const clf_image *in,
                   clf_plan_options options);
clf_status run_plan(clf_plan *plan, const clf_image *in, const clf_image *out,
                    const clf_run_options *options, clf_error *err);

int run_camera_tests(CMFixtureFunction setup, CMFixtureFunction teardown);
int run_frame_tests(CMFixtureFunction setup, CMFixtureFunction teardown);
int run_image_tests(CMFixtureFunction setup, CMFixtureFunction teardown);
int run_long_work_tests(CMFixtureFunction setup, CMFixtureFunction teardown);
int run_plan_tests(CMFixtureFunction setup, CMFixtureFunction teardown);
int run_thread_tests(CMFixtureFunction setup, CMFixtureFunction teardown);

#endif
