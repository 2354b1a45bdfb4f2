/* Tests the C API with images as hosts supply them: with any strides, in place, in device buffers
 * and in files. */
#include "api.h"

#include <clfilter/io.h>
#include <clfilter/opencl.h>

#include <locale.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void apply_allocates_its_result_and_passes_metadata_on(void **state)
{
    float samples[PIXELS];
    clf_image in = ramp(samples), out = {0};
    in.spacing[CLF_X] = 0.5;
    SUCCEEDS(clf_metadata_set(&in.metadata, "note", "kept", 4, &err));
    SUCCEEDS(clf_apply(*state, ROLL, &in, &out, &err));
    assert_rolled(out.data, 1);
    assert_true(out.spacing[CLF_X] == 0.5);
    assert_string_equal(clf_metadata_get(out.metadata, "note", NULL), "kept");
    clf_metadata_destroy(&in.metadata);
    clf_image_free(&out);
}

static void every_layout_gives_one_result(void **state)
{
    enum { W = 5, H = 3, C = 2, ROOM = 100, START = 50, GAP = -7 };
    /* Each layout gives the channel, x and y strides in samples. They are packed, with padded rows,
     * planar, bottom up, and column by column. */
    static const int layouts[][3] = {{1, 2, 10}, {1, 2, 13}, {21, 1, 6}, {1, 2, -10}, {15, 3, 1}};
    for (size_t k = 0; k < CLF_COUNT(layouts); k++) {
        const int *step = layouts[k];
        float from[ROOM], to[ROOM], expected[ROOM];
        for (int i = 0; i < ROOM; i++)
            from[i] = to[i] = expected[i] = GAP;
        for (int i = 0; i < W * H * C; i++) {
            const int x = i / C % W, row = START + i % C * step[0] + i / C / W * step[2];
            from[row + x * step[1]] = expected[row + (x + 1) % W * step[1]] = (float)i;
        }
        const clf_image in = {.data = from + START,
                              .type = CLF_F32,
                              .width = W,
                              .height = H,
                              .channels = C,
                              .channel_stride = step[0] * 4,
                              .x_stride = step[1] * 4,
                              .y_stride = step[2] * 4};
        clf_image out = in;
        out.data = to + START;
        SUCCEEDS(clf_apply(*state, ROLL, &in, &out, &err));
        assert_memory_equal(to, expected, sizeof to);
    }
}

static void an_output_may_be_the_input(void **state)
{
    for (int tile = 0; tile <= 8; tile += 8) {
        float samples[PIXELS];
        const clf_image image = ramp(samples);
        clf_plan *plan = plan_for(*state, ROLL, &image, (clf_plan_options){.tile = tile});
        SUCCEEDS(run_plan(plan, &image, &image, NULL, &err));
        assert_rolled(samples, 1);
        clf_plan_destroy(&plan);
    }
}

static void a_hosts_own_device_memory_is_used_in_place(void **state)
{
    float samples[PIXELS];
    clf_image in = ramp(samples), out = in;
    cl_command_queue queue;
    cl_context context;
    SUCCEEDS(clf_context_queue(*state, &queue, &err));
    assert_false(
        clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL));
    cl_mem memory = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof samples, samples, NULL);
    in.data = out.data = NULL;
    SUCCEEDS(clf_buffer_wrap(*state, memory, &in.buffer, &err) ||
             clf_buffer_create(*state, sizeof samples, &out.buffer, &err));
    clReleaseMemObject(memory);

    clf_plan *plan = plan_for(*state, ROLL, &in, (clf_plan_options){0});
    SUCCEEDS(run_plan(plan, &in, &out, NULL, &err) ||
             clf_buffer_read(out.buffer, 0, samples, sizeof samples, &err));
    assert_rolled(samples, 1);
    assert_int_equal(clf_plan_statistics(plan)->uploads + clf_plan_statistics(plan)->downloads, 0);

    out.buffer_offset = sizeof(float);
    FAILS(run_plan(plan, &in, &out, NULL, &err), CLF_ERROR_IMAGE, "past the end");
    clf_plan_destroy(&plan);
    clf_buffer_destroy(&in.buffer);
    clf_buffer_destroy(&out.buffer);
}

static void wrong_images_are_refused_and_the_context_lives_on(void **state)
{
    float samples[PIXELS];
    const clf_image in = ramp(samples);
    clf_image wrong = in, out = {0};
    wrong.type = 0;
    FAILS(clf_apply(*state, ROLL, &wrong, &out, &err), CLF_ERROR_IMAGE, "type");
    wrong = (clf_image){.data = samples, .type = CLF_U8, .width = INT64_MAX, .height = INT64_MAX};
    FAILS(clf_apply(*state, ROLL, &wrong, &out, &err), CLF_ERROR_IMAGE, "limit");
    wrong = in;
    wrong.height--;
    FAILS(clf_apply(*state, ROLL, &in, &wrong, &err), CLF_ERROR_IMAGE, "37x28");
    assert_int_equal(clf_apply(*state, "nonsense", &in, &out, NULL), CLF_ERROR_USAGE);
    assert_null(out.data);
    SUCCEEDS(clf_apply(*state, ROLL, &in, &out, &err));
    assert_rolled(out.data, 1);
    clf_image_free(&out);
}

/* Checks that two pipelines change the image alike. The second one runs in `other_locale`. */
static void assert_same_result(clf_context *ctx, const clf_image *in, const char *one,
                               const char *other, const char *other_locale)
{
    clf_image a = {0}, b = {0};
    SUCCEEDS(clf_apply(ctx, one, in, &a, &err));
    assert_non_null(setlocale(LC_ALL, other_locale));
    SUCCEEDS(clf_apply(ctx, other, in, &b, &err));
    setlocale(LC_ALL, "C");
    assert_memory_equal(a.data, b.data, clf_image_bytes(&a));
    assert_memory_not_equal(a.data, in->data, clf_image_bytes(&a));
    clf_image_free(&a);
    clf_image_free(&b);
}

static void decimal_commas_change_nothing(void **state)
{
    float samples[PIXELS];
    const clf_image in = ramp(samples);
    const char *pipeline = "gaussian sigma=1.5 border=constant value=0.25";
    assert_same_result(*state, &in, pipeline, pipeline, "de_DE.UTF-8");
}

static void a_physical_sigma_follows_the_spacing(void **state)
{
    float samples[PIXELS];
    clf_image in = ramp(samples), out = {0};
    FAILS(clf_apply(*state, "gaussian sigma=4 physical=true", &in, &out, &err), CLF_ERROR_IMAGE,
          "no spacing");
    in = (clf_image){.data = samples,
                     .type = CLF_F32,
                     .width = 9,
                     .height = 9,
                     .depth = 9,
                     .spacing = {4, 4, 5}};
    assert_same_result(*state, &in, "gaussian sigma=4 physical=true", "gaussian sigma=1,1,0.8",
                       "C");
}

static void samples_round_to_even_and_saturate(void **state)
{
    (void)state;
    const double values[] = {-3, 0.5, 1.5, 2.5, 254.5, 300, NAN};
    uint8_t bytes[CLF_COUNT(values)];
    clf_samples_from_double(CLF_U8, values, bytes, CLF_COUNT(values));
    assert_memory_equal(bytes, ((uint8_t[]){0, 0, 2, 2, 254, 255, 0}), sizeof bytes);
    for (uint16_t half = 0, back; half <= 0x7c00; half++) {
        double value;
        clf_samples_to_double(CLF_F16, &half, &value, 1);
        clf_samples_from_double(CLF_F16, &value, &back, 1);
        assert_int_equal(back, half);
    }
}

static void a_wrong_quality_is_refused(void **state)
{
    (void)state;
    float samples[PIXELS];
    const clf_image in = ramp(samples);
    const clf_file_options options = {.quality = CLF_BEST_QUALITY + 1};
    FAILS(clf_image_write("ramp.npy", &options, &in, &err), CLF_ERROR_USAGE, "from 1 to 100");
}

static void options_of_another_release_are_read_as_far_as_they_go(void **state)
{
    (void)state;
    float samples[PIXELS];
    const clf_image in = ramp(samples);
    clf_image out = {0};
    const clf_file_options older = {offsetof(clf_file_options, raw), .raw = "junk", .quality = -1};
    SUCCEEDS(clf_image_write("ramp.npy", &older, &in, &err) ||
             clf_image_read("ramp.npy", &older, &out, &err));
    assert_memory_equal(out.data, samples, sizeof samples);
    clf_image_free(&out);
    const struct {
        clf_file_options known;
        char later[64];
    } newer = {{sizeof newer, .axes = "zyx"}, "a field that is not known yet"};
    FAILS(clf_image_read("ramp.npy", &newer.known, &out, &err), CLF_ERROR_USAGE, "'zyx'");
}

static size_t read_whole(const char *path, char *content, size_t room)
{
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    const size_t bytes = fread(content, 1, room, file);
    fclose(file);
    assert_in_range(bytes, 1, room - 1);
    return bytes;
}

static void files_ignore_decimal_commas(void **state)
{
    (void)state;
    static const struct {
        const char *path;
        bool has_spacing;
    } files[] = {{"a.pfm"}, {"a.npy"}, {"imagej.tif", true}, {"a.ome.tif", true}, {"a.nii", true}};
    float samples[PIXELS];
    for (size_t i = 0; i < CLF_COUNT(files); i++) {
        clf_image in = ramp(samples), out = {0};
        if (files[i].has_spacing) {
            in.height = in.depth = 5;
            memcpy(in.spacing, (double[]){0.25, 0.5, 1.5}, sizeof in.spacing);
        }
        char plain[2 * sizeof samples], german[sizeof plain];
        clf_error first;
        if (clf_image_write(files[i].path, NULL, &in, &first)) {
            assert_non_null(strstr(first.message, "this build lacks"));
            continue;
        }
        const size_t bytes = read_whole(files[i].path, plain, sizeof plain);
        assert_non_null(setlocale(LC_ALL, "de_DE.UTF-8"));
        SUCCEEDS(clf_image_write(files[i].path, NULL, &in, &err) ||
                 clf_image_read(files[i].path, NULL, &out, &err));
        setlocale(LC_ALL, "C");
        assert_int_equal(read_whole(files[i].path, german, sizeof german), bytes);
        assert_memory_equal(german, plain, bytes);
        assert_memory_equal(out.data, samples, clf_image_bytes(&in));
        assert_memory_equal(out.spacing, in.spacing, sizeof in.spacing);
        clf_image_free(&out);
    }
}

static void an_abandoned_file_cannot_be_committed(void **state)
{
    (void)state;
    float samples[PIXELS];
    const clf_image in = ramp(samples);
    clf_writer *writer;
    SUCCEEDS(clf_writer_create("abandoned.npy", NULL, &in, 1, &writer, &err) ||
             clf_writer_write(writer, &in, &err));
    clf_writer_abandon(writer);
    FAILS(clf_writer_commit(writer, &err), CLF_ERROR_CANCELLED, "abandoned");
    clf_writer_destroy(&writer);
    assert_int_equal(access("abandoned.npy", F_OK), -1);
}

int run_image_tests(CMFixtureFunction setup, CMFixtureFunction teardown)
{
    const struct CMUnitTest images[] = {
        cmocka_unit_test(apply_allocates_its_result_and_passes_metadata_on),
        cmocka_unit_test(every_layout_gives_one_result),
        cmocka_unit_test(an_output_may_be_the_input),
        cmocka_unit_test(a_hosts_own_device_memory_is_used_in_place),
        cmocka_unit_test(wrong_images_are_refused_and_the_context_lives_on),
        cmocka_unit_test(decimal_commas_change_nothing),
        cmocka_unit_test(a_physical_sigma_follows_the_spacing),
        cmocka_unit_test(samples_round_to_even_and_saturate),
        cmocka_unit_test(a_wrong_quality_is_refused),
        cmocka_unit_test(options_of_another_release_are_read_as_far_as_they_go),
        cmocka_unit_test(files_ignore_decimal_commas),
        cmocka_unit_test(an_abandoned_file_cannot_be_committed),
    };
    return cmocka_run_group_tests(images, setup, teardown);
}
