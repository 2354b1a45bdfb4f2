/* Copies of any strides in buffers, and buffers of imported memory. */
#include "api.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BYTES = PIXELS * sizeof(float), ROW_BYTES = WIDTH * sizeof(float) };

static clf_image in_buffer(clf_buffer *buffer)
{
    return (clf_image){.buffer = buffer, .type = CLF_F32, .width = WIDTH, .height = HEIGHT};
}

static void copies_take_any_strides_and_overlap(void **state)
{
    float samples[PIXELS], back[PIXELS] = {0};
    const clf_image host = ramp(samples);
    clf_buffer *buffer;
    SUCCEEDS(clf_buffer_create(*state, BYTES, &buffer, &err));
    clf_image transposed = in_buffer(buffer), flipped = in_buffer(buffer);
    transposed.x_stride = HEIGHT * sizeof(float);
    transposed.y_stride = sizeof(float);
    flipped.y_stride = -ROW_BYTES;
    flipped.buffer_offset = BYTES - ROW_BYTES;

    SUCCEEDS(clf_buffer_copy(&host, &transposed, &err) ||
             clf_buffer_read(buffer, 0, back, BYTES, &err));
    for (int i = 0; i < PIXELS; i++)
        assert_true(back[i % WIDTH * HEIGHT + i / WIDTH] == samples[i]);
    SUCCEEDS(clf_buffer_copy(&transposed, &flipped, &err) ||
             clf_buffer_read(buffer, 0, back, BYTES, &err));
    for (int i = 0; i < PIXELS; i++)
        assert_true(back[(HEIGHT - 1 - i / WIDTH) * WIDTH + i % WIDTH] == samples[i]);
    memset(samples, 0, sizeof samples);
    SUCCEEDS(clf_buffer_copy(&flipped, &host, &err));
    assert_rolled(samples, 0);
    clf_buffer_destroy(&buffer);
}

static void wrong_copies_are_refused(void **state)
{
    float samples[PIXELS];
    const clf_image host = ramp(samples);
    clf_buffer *buffer;
    SUCCEEDS(clf_buffer_create(*state, BYTES, &buffer, &err));
    clf_image wrong = in_buffer(buffer);
    wrong.y_stride = -ROW_BYTES;
    FAILS(clf_buffer_copy(&host, &wrong, &err), CLF_ERROR_IMAGE, "the target: it reaches past");
    wrong.y_stride = 0;
    wrong.buffer_offset = sizeof(float);
    FAILS(clf_buffer_copy(&wrong, &host, &err), CLF_ERROR_IMAGE, "the source: it reaches past");
    wrong.buffer_offset = 1;
    FAILS(clf_buffer_copy(&wrong, &host, &err), CLF_ERROR_IMAGE, "aligned");
    wrong.buffer_offset = 0;
    wrong.type = CLF_U8;
    FAILS(clf_buffer_copy(&wrong, &host, &err), CLF_ERROR_IMAGE, "cannot copy");
    FAILS(clf_buffer_copy(&host, &host, &err), CLF_ERROR_USAGE, "neither");
    clf_buffer_destroy(&buffer);
}

/* The mock in tests/support/disguise imports any file that can be mapped. */
static void an_import_is_used_only_while_it_is_acquired(void **state)
{
    const clf_device_info *info = NULL;
    SUCCEEDS(clf_context_device(*state, &info, &err));
    clf_buffer *buffer;
    FAILS(clf_buffer_import(*state, CLF_HANDLE_OPAQUE_FD, -1, BYTES, &buffer, &err),
          CLF_ERROR_USAGE, "file descriptor");
    if (!info->imports)
        FAILS(clf_buffer_import(*state, CLF_HANDLE_OPAQUE_FD, 0, BYTES, &buffer, &err),
              CLF_ERROR_DEVICE, "cl_khr_external_memory_opaque_fd");
    if (!info->imports || strcmp(info->kind, "cpu") != 0)
        return;

    const int descriptor = memfd_create("exported", 0);
    assert_int_equal(ftruncate(descriptor, BYTES), 0);
    float *samples = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    ramp(samples);
    SUCCEEDS(clf_buffer_import(*state, CLF_HANDLE_OPAQUE_FD, descriptor, BYTES, &buffer, &err));
    const clf_image image = in_buffer(buffer);
    clf_plan *plan = plan_for(*state, ROLL, &image, (clf_plan_options){0});
    for (int round = 1; round <= 2; round++) {
        FAILS(run_plan(plan, &image, &image, NULL, &err), CLF_ERROR_USAGE, "clf_buffer_acquire");
        SUCCEEDS(clf_buffer_acquire(buffer, &err) || run_plan(plan, &image, &image, NULL, &err) ||
                 clf_buffer_release(buffer, &err));
        assert_rolled(samples, round);
    }
    clf_plan_destroy(&plan);
    SUCCEEDS(clf_buffer_acquire(buffer, &err)); /* Freeing it must release it again. */
    clf_buffer_destroy(&buffer);
    munmap(samples, BYTES);
}

int run_buffer_tests(CMFixtureFunction setup, CMFixtureFunction teardown)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_take_any_strides_and_overlap),
        cmocka_unit_test(wrong_copies_are_refused),
        cmocka_unit_test(an_import_is_used_only_while_it_is_acquired),
    };
    return cmocka_run_group_tests(tests, setup, teardown);
}
