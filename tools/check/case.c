/* Checks one example of a filter on one image.
 *
 * For each tuning, the result of a whole run must match the C reference and the first tuning's
 * result. It must also stay the same when the input is poisoned beyond the declared halo, when
 * the run is cut into tiles, and when a pointwise stage is fused into it.
 */
#include "check.h"

#include "common/text.h"
#include "common/trial.h"

#include <stdlib.h>
#include <string.h>

/* This limit on a launch is so short that the library cuts most launches of the tiled run. */
#define SHORT_LAUNCH_SECONDS 2e-4

enum {
    MAIN,         /* the first input */
    SIDE,         /* the input @side, if the example has one */
    POISONED,     /* MAIN, with poison outside one pixel's dependency */
    REFERENCE,    /* the result of the C reference, unrounded */
    FIRST_RESULT, /* the result of the first tuning that ran */
    WHOLE,        /* the result of the current tuning, without tiles */
    OTHER,        /* a poisoned or tiled run's result, to compare with WHOLE */
    UNFUSED,
    FUSED,
    IMAGE_COUNT,
};

typedef struct case_state {
    const test_case *test;
    clf_image images[IMAGE_COUNT];
    const clf_image *inputs[2];
    size_t input_count;
    clf_plan *plan;
    const tuning *choice; /* the tuning that is being checked */
    const tuning *first;  /* the first tuning that ran */
    double scale;         /* the largest result, which tolerances are a share of */
    clf_error *err;
} case_state;

static clf_status replan(case_state *state, clf_plan_options options)
{
    clf_plan_destroy(&state->plan);
    return plan_text(state->test->ctx, state->test->pipeline, state->inputs, state->input_count,
                     &options, &state->plan, state->err);
}

/* Runs the current plan into the image with the index `result`, which is poisoned first to
 * expose samples that are not written. */
static clf_status run_into(case_state *state, const clf_image *main_input, int result)
{
    const clf_image *inputs[] = {main_input, state->inputs[1]}, *output = &state->images[result];
    memset(output->data, POISON_BYTE, clf_image_bytes(output));
    return clf_plan_run(state->plan, inputs, state->input_count, &output, 1, NULL, state->err);
}

static clf_status make_inputs(case_state *state)
{
    const test_case *test = state->test;
    state->inputs[0] = &state->images[MAIN];
    state->inputs[1] = &state->images[SIDE];
    CLF_TRY(example_inputs(test->example, &test->shape, &state->images[MAIN], &state->input_count,
                           state->err));
    return clf_image_allocate(&test->shape, &state->images[POISONED], state->err);
}

/* Allocates the results, and runs the current plan, which must be for the C reference. */
static clf_status compute_reference(case_state *state)
{
    clf_image shape = *clf_plan_output(state->plan, 0);
    for (int i = FIRST_RESULT; i <= OTHER; i++)
        CLF_TRY(clf_image_allocate(&shape, &state->images[i], state->err));
    shape.type = CLF_F32;
    CLF_TRY(clf_image_allocate(&shape, &state->images[REFERENCE], state->err));
    CLF_TRY(run_into(state, &state->images[MAIN], REFERENCE));
    state->scale = largest_magnitude(&state->images[REFERENCE]);
    return CLF_OK;
}

/* Returns how far two right results of the current tuning may lie apart. */
static allowance rounding_of_two_results(const case_state *state)
{
    return (allowance){(FLOAT_TOLERANCE + state->choice->tolerance) * state->scale, 2};
}

/* Returns how much tiles or poison may change the result. That is nothing at all, unless the
 * filter says that it looks past its halo. */
static allowance allowed_by_tiling(const case_state *state)
{
    return state->test->example->long_tail ? rounding_of_two_results(state) : (allowance){0};
}

/* Changes a sample of the main input so much that a filter which reads it gives another result. */
static void poison_sample(const case_state *state, unsigned char *sample)
{
    const clf_type type = state->images[MAIN].type;
    const size_t size = clf_type_size(type);
    if (clf_type_is_float(type)) {
        /* A filter with a long tail would carry a NaN everywhere, so it gets a zero. */
        memset(sample, state->test->example->long_tail ? 0 : POISON_BYTE, size);
        return;
    }
    for (size_t i = 0; i < size; i++)
        sample[i] ^= 0x80;
}

/* Poisons every input sample that one output pixel is declared not to depend on, and checks that
 * the pixel stays the same. */
static clf_status check_halo_at(case_state *state, clf_box pixel)
{
    clf_box needed;
    CLF_TRY(clf_plan_dependency(state->plan, 0, &pixel, 0, &needed, state->err));
    const clf_image *clean = &state->images[MAIN], *poisoned = &state->images[POISONED];
    const size_t size = clf_type_size(clean->type), count = clf_image_bytes(clean) / size;
    memcpy(poisoned->data, clean->data, count * size);
    bool has_poison = false;
    for (size_t i = 0; i < count; i++) {
        if (box_holds(&needed, clean, i))
            continue;
        has_poison = true;
        poison_sample(state, (unsigned char *)poisoned->data + i * size);
    }
    if (!has_poison)
        return CLF_OK;
    CLF_TRY(run_into(state, poisoned, OTHER));
    return compare(&state->images[OTHER], &state->images[WHOLE], &pixel, allowed_by_tiling(state),
                   "the result depends on samples beyond the declared halo", state->err);
}

/* Plans the example with a pointwise stage after it. That stage uses each sample's position and
 * changes the size of a sample, which exposes a kernel that stores its output in its own way. A
 * pointwise example also gets a stage before it to be fused into. */
static clf_status plan_with_pointwise_stage(case_state *state, const clf_plan_options *options)
{
    char *pipeline =
        text_printf("%s%s ! expr f=0.7*a+x+3*y+5*z+7*channel type=%s",
                    state->test->is_pointwise ? "convert scale=0.7 ! " : "", state->test->pipeline,
                    state->images[WHOLE].type == CLF_F32 ? "f16" : "f32");
    if (!pipeline)
        return OUT_OF_MEMORY(state->err);
    clf_plan_destroy(&state->plan);
    const clf_status status = plan_text(state->test->ctx, pipeline, state->inputs,
                                        state->input_count, options, &state->plan, state->err);
    free(pipeline);
    return status;
}

/* Checks that fusing a later stage into the filter changes no bit of the result. */
static clf_status check_fusion(case_state *state, clf_plan_options options)
{
    for (int result = UNFUSED; result <= FUSED; result++) {
        options.unfused = result == UNFUSED;
        CLF_TRY(plan_with_pointwise_stage(state, &options));
        if (!state->images[result].data)
            CLF_TRY(clf_image_allocate(clf_plan_output(state->plan, 0), &state->images[result],
                                       state->err));
        CLF_TRY(run_guarded(state->test->ctx, state->plan, state->inputs, state->input_count,
                            &state->images[result], state->err));
    }
    return compare(&state->images[FUSED], &state->images[UNFUSED], NULL, (allowance){0},
                   "the fused result differs from the unfused one; if the kernel reads its output, "
                   "its launch needs CLF_STORES_BITS",
                   state->err);
}

/* Returns a tile size that cuts the longest axis into about two and a half tiles. It is made
 * smaller, down to a third of that, if the rows would otherwise fit in one tile. */
static int64_t uneven_tile(const clf_image *image)
{
    const int64_t tile = clf_max(image->width, clf_max(image->height, image->depth)) * 2 / 5 + 1;
    return clf_min(tile, clf_max(image->height * 2 / 3, tile / 3 + 1));
}

/* Compares the tiled result with the whole one. The size of a difference tells its likely cause. */
static clf_status compare_tiled(const case_state *state)
{
    const clf_image *tiled = &state->images[OTHER], *whole = &state->images[WHOLE];
    CLF_TRY(compare(tiled, whole, NULL, rounding_of_two_results(state),
                    "the tiled result differs from the whole one; is the halo too small?",
                    state->err));
    return compare(tiled, whole, NULL, allowed_by_tiling(state),
                   "the tiled result differs from the whole one, but only by rounding; the kernel "
                   "must do the same arithmetic for a sample wherever it lies in a tile, and a "
                   "compiler may fuse a multiplication with an addition in one place only",
                   state->err);
}

/* Runs all checks with the tuning `state->choice`. */
static clf_status check_tuning(case_state *state)
{
    const clf_image *whole = &state->images[WHOLE];
    clf_plan_options options = {.tuning = state->choice->text, .poison = true, .untuned = true};
    const clf_status planned = replan(state, options);
    if (planned) /* It is no failure if a variant does not suit this device or image. */
        return planned == CLF_ERROR_DEVICE ? CLF_OK : planned;
    if (!state->first)
        state->first = state->choice;
    const tuning *first = state->first;
    CLF_TRY(run_guarded(state->test->ctx, state->plan, state->inputs, state->input_count, whole,
                        state->err));
    const double own = FLOAT_TOLERANCE + state->choice->tolerance;
    const double error = (own + state->test->example->tolerance) * state->scale;
    CLF_TRY(compare(whole, &state->images[REFERENCE], NULL, (allowance){error, 1},
                    "the kernel differs from the C reference", state->err));
    if (state->choice == first)
        CLF_TRY(clf_image_copy(whole, &state->images[FIRST_RESULT], state->err));
    CLF_TRY(compare(whole, &state->images[FIRST_RESULT], NULL,
                    (allowance){(own + FLOAT_TOLERANCE + first->tolerance) * state->scale, 2},
                    "the variants differ", state->err));

    CLF_TRY(check_halo_at(
        state, (clf_box){{whole->width / 2, whole->height / 2, whole->depth / 2}, {1, 1, 1}}));
    CLF_TRY(check_halo_at(state, (clf_box){{0, whole->height - 1, 0}, {1, 1, 1}}));

    options.tile = uneven_tile(whole);
    options.launch_seconds = SHORT_LAUNCH_SECONDS;
    CLF_TRY(replan(state, options));
    CLF_TRY(run_into(state, &state->images[MAIN], OTHER));
    CLF_TRY(compare_tiled(state));
    const bool sets_tunable = strchr(state->choice->text, ',') != NULL;
    return state->test->with_fusion && !sets_tunable ? check_fusion(state, options) : CLF_OK;
}

static clf_status check_all(case_state *state, bool *ran)
{
    CLF_TRY(make_inputs(state));
    const clf_status planned = replan(state, (clf_plan_options){.reference = true});
    if (planned)
        return planned == CLF_ERROR_IMAGE ? CLF_OK : planned;
    CLF_TRY(compute_reference(state));
    for (size_t i = 0; i < state->test->tuning_count; i++) {
        state->choice = &state->test->tunings[i];
        const char *text = state->choice->text;
        const clf_status status = check_tuning(state);
        if (status)
            return CLF_FAIL(state->err, status, "%s%s%s", text, *text ? ": " : "",
                            state->err->message);
    }
    *ran = state->first != NULL;
    /* If no tuning could be planned, `err` still holds the reason for the last one. */
    return *ran || state->test->has_one_variant ? CLF_OK : state->err->status;
}

clf_status check_case(const test_case *test, bool *ran, clf_error *err)
{
    case_state state = {.test = test, .err = err};
    const clf_status status = check_all(&state, ran);
    clf_plan_destroy(&state.plan);
    for (int i = 0; i < IMAGE_COUNT; i++)
        clf_image_free(&state.images[i]);
    return status;
}
