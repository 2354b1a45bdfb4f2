/* Tests the C API with Bayer frames as a camera application supplies them: with padded rows,
 * planar outputs, and the sensor's properties in the metadata. */
#include "api.h"

#include <math.h>
#include <string.h>

enum { COLOURS = 3, PITCH = WIDTH + 11, UNTOUCHED = 0xa5 };

static const uint16_t scene[COLOURS] = {4095, 1600, 800};

/* Returns a frame of a flat scene behind a BGGR filter. The padding of each row holds the largest
 * value, so a kernel that reads it gives a wrong result. */
static clf_image expose(uint16_t samples[HEIGHT][PITCH])
{
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < PITCH; x++)
            samples[y][x] = x < WIDTH ? scene[2 - x % 2 - y % 2] : UINT16_MAX;
    clf_image frame = {.data = samples,
                       .type = CLF_U16,
                       .width = WIDTH,
                       .height = HEIGHT,
                       .y_stride = sizeof samples[0]};
    SUCCEEDS(clf_metadata_set(&frame.metadata, CLF_BAYER_PATTERN, "bggr", sizeof "bggr", &err));
    return frame;
}

static void twelve_bits_become_padded_planes_of_eight(void **state)
{
    static const char pipeline[] = "demosaic ! convert type=u8 scale=0.0625";
    uint16_t samples[HEIGHT][PITCH];
    clf_image frame = expose(samples), interleaved = {0};
    /* Demosaicing reproduces a linear ramp exactly, except near the mirrored edges. */
    for (int i = 0; i < PIXELS; i++)
        samples[i / WIDTH][i % WIDTH] -= (uint16_t)(16 * (i % WIDTH));

    uint8_t planes[COLOURS][HEIGHT][PITCH];
    memset(planes, UNTOUCHED, sizeof planes);
    clf_image planar = {.data = planes,
                        .type = CLF_U8,
                        .width = WIDTH,
                        .height = HEIGHT,
                        .channels = COLOURS,
                        .x_stride = 1,
                        .y_stride = sizeof planes[0][0],
                        .channel_stride = sizeof planes[0]};
    SUCCEEDS(clf_apply(*state, pipeline, &frame, &planar, &err));
    SUCCEEDS(clf_apply(*state, pipeline, &frame, &interleaved, &err));

    uint8_t(*pixels)[WIDTH][COLOURS] = interleaved.data;
    for (int i = 0; i < COLOURS * HEIGHT * PITCH; i++) {
        const int x = i % PITCH, y = i / PITCH % HEIGHT, c = i / PITCH / HEIGHT;
        assert_int_equal(planes[c][y][x], x < WIDTH ? pixels[y][x][c] : UNTOUCHED);
        if (x >= 2 && x < WIDTH - 2)
            assert_int_equal(planes[c][y][x], (scene[c] + 8) / 16 - x);
    }
    clf_metadata_destroy(&frame.metadata);
    clf_image_free(&interleaved);
}

/* `red` and `blue` are the indices in `scene` of what the red and blue channels must hold. */
static void assert_first_pixel(clf_context *ctx, const char *pipeline, const clf_image *frame,
                               int red, int blue)
{
    clf_image out = {0};
    SUCCEEDS(clf_apply(ctx, pipeline, frame, &out, &err));
    const uint16_t pixel[COLOURS] = {scene[red], scene[1], scene[blue]};
    assert_memory_equal(out.data, pixel, sizeof pixel);
    assert_null(clf_metadata_get(out.metadata, CLF_BAYER_PATTERN, NULL));
    clf_image_free(&out);
}

static void the_pattern_comes_from_the_parameter_or_else_the_metadata(void **state)
{
    uint16_t samples[HEIGHT][PITCH];
    clf_image frame = expose(samples), out = {0};
    assert_first_pixel(*state, "demosaic", &frame, 0, 2);
    assert_first_pixel(*state, "crop x=1 ! demosaic", &frame, 0, 2);
    assert_first_pixel(*state, "crop x=2 y=3 ! demosaic", &frame, 0, 2);
    assert_first_pixel(*state, "demosaic pattern=rggb", &frame, 2, 0);

    SUCCEEDS(clf_metadata_set(&frame.metadata, CLF_BAYER_PATTERN, "cmyg", 4, &err));
    FAILS(clf_apply(*state, "demosaic", &frame, &out, &err), CLF_ERROR_IMAGE, "'cmyg'");
    clf_metadata_destroy(&frame.metadata);
}

static void develop_uses_up_the_metadata(void **state)
{
    static const struct {
        const char *name;
        size_t count;
        double numbers[COLOURS * COLOURS];
    } entries[] = {
        {CLF_BLACK_LEVEL, 3, {95, 600, 300}},
        {CLF_WHITE_LEVEL, 1, {4600}},
        {CLF_WHITE_BALANCE, 3, {2, 1, 4.3}},
        {CLF_CAMERA_MATRIX, 9, {1, 0, 0, 0, 2, -1, 0, 0.5, 0.5}},
    };
    uint16_t samples[HEIGHT][PITCH];
    clf_image frame = expose(samples), out = {0};
    for (size_t i = 0; i < CLF_COUNT(entries); i++)
        SUCCEEDS(clf_metadata_set(&frame.metadata, entries[i].name, entries[i].numbers,
                                  entries[i].count * sizeof(double), &err));

    /* After white balance and before the matrix, the scene is 1 (clipped), 0.25 and 0.5. */
    SUCCEEDS(clf_apply(*state, "demosaic ! develop", &frame, &out, &err));
    const float expected[COLOURS] = {1, 0, 0.375f};
    for (int c = 0; c < COLOURS; c++)
        assert_true(fabsf(((float *)out.data)[c] - expected[c]) < 1e-6f);
    for (size_t i = 0; i < CLF_COUNT(entries); i++)
        assert_null(clf_metadata_get(out.metadata, entries[i].name, NULL));
    clf_image_free(&out);

    SUCCEEDS(clf_metadata_set(&frame.metadata, CLF_BLACK_LEVEL, "2056", 4, &err));
    FAILS(clf_apply(*state, "demosaic ! develop", &frame, &out, &err), CLF_ERROR_IMAGE,
          CLF_BLACK_LEVEL);
    clf_metadata_destroy(&frame.metadata);
}

int run_camera_tests(CMFixtureFunction setup, CMFixtureFunction teardown)
{
    const struct CMUnitTest camera[] = {
        cmocka_unit_test(twelve_bits_become_padded_planes_of_eight),
        cmocka_unit_test(the_pattern_comes_from_the_parameter_or_else_the_metadata),
        cmocka_unit_test(develop_uses_up_the_metadata),
    };
    return cmocka_run_group_tests(camera, setup, teardown);
}
