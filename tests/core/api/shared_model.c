/* Tests of what plans share and never change: decoded files, and the model behind a plan. */
#include "api.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define ADD "add_from_file file=number.txt"

enum { THREADS = 4, LONGER_THAN_A_TICK = 50000 /* in microseconds */ };

static atomic_int reads;
static const clf_plan_options on_host = {.reference = true};

static void count_reads(void *user, const char *message)
{
    (void)user;
    reads += strstr(message, "reading") != NULL;
}

static void write_number(int number)
{
    FILE *file = fopen("number.txt", "w");
    assert_non_null(file);
    fprintf(file, "%d\n", number);
    assert_int_equal(fclose(file), 0);
}

/* Each test starts with a new context, and with a file that is old enough for its date to count. */
static int setup(void **state)
{
    write_number(1);
    usleep(LONGER_THAN_A_TICK);
    reads = 0;
    const clf_context_options options = {.plugin_path = TEST_PLUGINS, .note = count_reads};
    return (int)clf_context_create(&options, (clf_context **)state, NULL);
}

static int teardown(void **state)
{
    clf_context_destroy((clf_context **)state);
    return remove("number.txt");
}

static const clf_image zero = {.data = &(float){0}, .type = CLF_F32, .width = 1};

static int result_of(clf_plan *plan)
{
    float result = -1;
    const clf_image out = {.data = &result, .type = CLF_F32, .width = 1};
    SUCCEEDS(run_plan(plan, &zero, &out, NULL, &err));
    return (int)result;
}

static int result_of_new_plan(clf_context *ctx, const char *pipeline)
{
    clf_plan *plan = plan_for(ctx, pipeline, &zero, on_host);
    const int result = result_of(plan);
    clf_plan_destroy(&plan);
    return result;
}

static void a_file_is_read_once_for_all_stages_and_plans(void **state)
{
    assert_int_equal(result_of_new_plan(*state, ADD " ! " ADD), 2);
    assert_int_equal(result_of_new_plan(*state, ADD), 1);
    assert_int_equal(reads, 1);
}

static void *plan_once(void *ctx)
{
    clf_plan *plan;
    const clf_status status = clf_plan_from_text(ctx, ADD, &zero, &on_host, &plan, NULL);
    clf_plan_destroy(&plan);
    return status ? NULL : ctx;
}

static void threads_that_plan_at_once_read_it_once(void **state)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, plan_once, *state), 0);
    for (int i = 0; i < THREADS; i++) {
        void *succeeded;
        assert_int_equal(pthread_join(threads[i], &succeeded), 0);
        assert_non_null(succeeded);
    }
    assert_int_equal(reads, 1);
}

static void a_changed_file_is_read_again_and_old_plans_keep_theirs(void **state)
{
    clf_plan *old = plan_for(*state, ADD, &zero, on_host);
    /* These versions have one size, and follow each other faster than the file's date can tell. */
    for (int number = 2; number < 10; number++) {
        write_number(number);
        assert_int_equal(result_of_new_plan(*state, ADD), number);
    }
    assert_int_equal(result_of(old), 1);
    clf_plan_destroy(&old);
}

static void a_failure_is_not_remembered(void **state)
{
    clf_plan *plan;
    assert_int_equal(result_of_new_plan(*state, ADD), 1);
    assert_int_equal(remove("number.txt"), 0);
    FAILS(clf_plan_from_text(*state, ADD, &zero, &on_host, &plan, &err), CLF_ERROR_FILE,
          "add_from_file: cannot read number.txt");
    write_number(7);
    assert_int_equal(result_of_new_plan(*state, ADD), 7);
}

typedef struct questioner {
    clf_plan *plan;
    atomic_bool must_stop;
    int wrong_answers;
} questioner;

static void *ask_again_and_again(void *argument)
{
    questioner *q = argument;
    const clf_box box = {{10, 5, 0}, {3, 2, 1}}, expected = {{9, 5, 0}, {5, 2, 1}};
    do {
        clf_box needed;
        q->wrong_answers += clf_plan_dependency(q->plan, 0, &box, 0, &needed, NULL) != CLF_OK ||
                            memcmp(&needed, &expected, sizeof needed) != 0;
    } while (!q->must_stop);
    return NULL;
}

static void a_question_does_not_disturb_a_tiled_run(void **state)
{
    float samples[PIXELS], rolled[PIXELS];
    const clf_image in = ramp(samples), out = ramp(rolled);
    questioner q = {.plan = plan_for(*state, ROLL, &in, (clf_plan_options){.tile = 16})};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, ask_again_and_again, &q), 0);
    const clf_status status = run_plan(q.plan, &in, &out, NULL, NULL);
    q.must_stop = true;
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(status, CLF_OK);
    assert_int_equal(q.wrong_answers, 0);
    assert_rolled(rolled, 1);
    clf_plan_destroy(&q.plan);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int run_shared_model_tests(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_file_is_read_once_for_all_stages_and_plans),
        TEST(threads_that_plan_at_once_read_it_once),
        TEST(a_changed_file_is_read_again_and_old_plans_keep_theirs),
        TEST(a_failure_is_not_remembered),
        TEST(a_question_does_not_disturb_a_tiled_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
