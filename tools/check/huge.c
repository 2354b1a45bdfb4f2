/* Finds indices that overflow 32 bits. It runs a filter on more than 2^31 samples, once whole
 * and once in tiles that are too small for any overflow, and compares the results. */
#include "check.h"

#include "common/text.h"
#include "common/trial.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HUGE_SAMPLES ((INT64_C(1) << 31) + (1 << 24))

/* With rows of this length, a picture has more rows than some GPUs have work-groups along y. The
 * noise repeats with a prime period, so that a wrapped index reads another value. */
enum { ROW_SAMPLES = 30011, VOLUME_SIDE = 1291, NOISE_PERIOD = 1000003 };
enum { PICTURE_TILE = 8192, VOLUME_TILE = 512 };

typedef struct huge_case {
    clf_context *ctx;
    const clf_example *example;
    const tuning *choice;
    char *pipeline;
    clf_image main, side;
} huge_case;

clf_status huge_noise(clf_image *noise, clf_error *err)
{
    clf_image period;
    CLF_TRY(noise_image(&(clf_image){.type = CLF_F16, .width = NOISE_PERIOD}, 1, &period, err));
    const clf_image all = {
        .type = CLF_F16, .width = NOISE_PERIOD, .height = clf_div_up(HUGE_SAMPLES, NOISE_PERIOD)};
    const clf_status status = clf_image_allocate(&all, noise, err);
    for (int64_t y = 0; !status && y < all.height; y++)
        memcpy((char *)noise->data + y * noise->y_stride, period.data, clf_image_bytes(&period));
    clf_image_free(&period);
    return status;
}

/* Shapes the inputs so that the main one has about this many samples. Both lie in the same
 * noise. */
static void shape_inputs(huge_case *c, int64_t samples)
{
    const bool is_volume = c->example->rank == 3;
    const int64_t channels = c->main.channels;
    c->main.width = (is_volume ? VOLUME_SIDE : ROW_SAMPLES) / channels;
    const int64_t rows = samples / (c->main.width * channels);
    c->main.height = is_volume ? VOLUME_SIDE : rows;
    c->main.depth = is_volume ? rows / VOLUME_SIDE : 1;
    const int64_t *own = c->example->side_extent;
    c->side = c->main;
    if (own[CLF_X])
        c->side = (clf_image){.data = c->main.data,
                              .type = CLF_F16,
                              .width = own[CLF_X],
                              .height = own[CLF_Y],
                              .depth = own[CLF_Z]};
}

static clf_status plan_case(const huge_case *c, int64_t tile, clf_plan **plan, clf_error *err)
{
    const clf_plan_options options = {.size = sizeof options,
                                      .flags = CLF_PLAN_KEEPS_INT32,
                                      .tuning = c->choice->text,
                                      .tile = tile,
                                      .untuned = true};
    return plan_text(c->ctx, c->pipeline, (const clf_image *[]){&c->main, &c->side}, 2, &options,
                     plan, err);
}

/* Chooses the size of the inputs, and fails if the case cannot be planned. For a filter that
 * enlarges its input, the input shrinks so that the output has HUGE_SAMPLES. */
static clf_status size_case(huge_case *c, clf_error *err)
{
    clf_plan *plan;
    shape_inputs(c, HUGE_SAMPLES);
    CLF_TRY(plan_case(c, 0, &plan, err));
    const clf_image *out = clf_plan_output(plan, 0);
    const size_t samples = clf_image_bytes(out) / clf_type_size(out->type);
    const double growth = (double)samples / HUGE_SAMPLES;
    clf_plan_destroy(&plan);
    if (growth > 1)
        shape_inputs(c, (int64_t)(HUGE_SAMPLES / growth));
    return CLF_OK;
}

/* Runs the case into a new image, and tells how many tiles that took. A `tile` of 0 leaves
 * their size to the library. */
static clf_status run_case(const huge_case *c, int64_t tile, clf_image *result, uint64_t *tiles,
                           clf_error *err)
{
    clf_plan *plan;
    CLF_TRY(plan_case(c, tile, &plan, err));
    clf_status status = clf_image_allocate(clf_plan_output(plan, 0), result, err);
    if (!status)
        status = clf_plan_run(plan, (const clf_image *[]){&c->main, &c->side}, 2,
                              (const clf_image *[]){result}, 1, NULL, err);
    *tiles = clf_plan_statistics(plan)->tiles;
    clf_plan_destroy(&plan);
    return status;
}

static clf_status compare_tilings(const huge_case *c, clf_error *err)
{
    clf_image whole = {0}, tiled = {0};
    uint64_t whole_tiles, small_tiles;
    const double largest = c->main.type == CLF_U8 ? UINT8_MAX : 1;
    const allowance tail = {(FLOAT_TOLERANCE + c->choice->tolerance) * largest, 2};
    const bool failed =
        run_case(c, 0, &whole, &whole_tiles, err) ||
        run_case(c, c->main.depth > 1 ? VOLUME_TILE : PICTURE_TILE, &tiled, &small_tiles, err) ||
        compare(&whole, &tiled, NULL, c->example->long_tail ? tail : (allowance){0},
                "the whole result differs from the tiled one; does an index overflow?", err);
    clf_image_free(&whole);
    clf_image_free(&tiled);
    if (failed)
        return CLF_FAIL(err, err->status, "%s %s\n       %s", c->pipeline, c->choice->text,
                        err->message);
    printf("ok     %s %s (%" PRIu64 " and %" PRIu64 " tiles)\n", c->pipeline, c->choice->text,
           whole_tiles, small_tiles);
    return CLF_OK;
}

clf_status check_huge(clf_context *ctx, const clf_filter *filter, const clf_example *example,
                      const tuning *choice, const clf_image *noise, bool *ran, clf_error *err)
{
    static const clf_type types[] = {CLF_F16, CLF_U8};
    huge_case c = {ctx, example, choice, .main.data = noise->data};
    c.main.channels =
        example->channels ? example->channels : channels_for(clf_filter_input(filter, 0), 1);
    c.pipeline = text_printf("%s %s", filter->name, example->args);
    if (!c.pipeline)
        return OUT_OF_MEMORY(err);
    *ran = false;
    for (size_t i = 0; i < CLF_COUNT(types) && !*ran; i++) {
        c.main.type = types[i];
        /* All filters share the noise, so it suits a stated range only if it lies within that. */
        const sample_range usual = noise_range(NULL, types[i]),
                           wanted = noise_range(example, types[i]);
        *ran = wanted.least <= usual.least && wanted.most >= usual.most &&
               size_case(&c, NULL) == CLF_OK;
    }
    const clf_status status = *ran ? compare_tilings(&c, err) : CLF_OK;
    *ran &= !has_given_up(status, err);
    free(c.pipeline);
    return *ran ? status : CLF_OK;
}
