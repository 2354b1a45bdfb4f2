/* Checks one example of a filter on one set of images.
 *
 * For each tuning, every output of a whole run must match the C reference, if there is one, and the
 * first tuning's result. It must also stay the same when an input is poisoned beyond its declared
 * reach, when the run is cut into tiles, and when a pointwise stage is fused into it.
 */
#include "check.h"

#include "common/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* This limit on a launch is so short that the library cuts most launches of the tiled run. */
#define SHORT_LAUNCH_SECONDS 2e-4

/* Each of these results has an image for each of the filter's outputs. */
typedef enum result {
    REFERENCE,    /* the result of the C reference, unrounded if a float can hold it */
    FIRST_RESULT, /* the result of the first tuning that ran */
    WHOLE,        /* the result of the current tuning, without tiles */
    OTHER,        /* a poisoned or tiled run's result, to compare with WHOLE */
    RESULT_COUNT,
} result;

typedef struct case_state {
    const test_case *test;
    case_inputs inputs;
    size_t output_count;
    clf_image results[RESULT_COUNT][MAX_OUTPUTS];
    clf_image poisoned, unfused, fused;
    clf_plan *plan;
    const tuning *choice;      /* the tuning that is being checked */
    const tuning *first;       /* the first tuning that ran */
    double scale[MAX_OUTPUTS]; /* each output's largest sample, which tolerances are a share of */
    bool has_reference, has_reduction;
    bool reduces_floats; /* The order in which tiles are merged may change a result's last bits. */
    coverage *covered;
    clf_error *err;
} case_state;

static clf_status plan_pipeline(case_state *state, const char *pipeline, size_t output_count,
                                clf_plan_options options)
{
    options.size = sizeof options;
    options.flags |= CLF_PLAN_KEEPS_INT32;
    clf_plan_destroy(&state->plan);
    return plan_outputs(state->test->ctx, pipeline, (images){state->inputs.at, state->inputs.count},
                        output_count, &options, &state->plan, state->err);
}

static clf_status replan(case_state *state, clf_plan_options options)
{
    return plan_pipeline(state, state->inputs.pipeline, state->output_count, options);
}

/* Runs the current plan into a result, which is poisoned first to expose samples that are not
 * written. */
static clf_status run_into(case_state *state, const clf_image *const *inputs, result into)
{
    const clf_image *outputs[MAX_OUTPUTS];
    for (size_t i = 0; i < state->output_count; i++) {
        outputs[i] = &state->results[into][i];
        memset(outputs[i]->data, POISON_BYTE, clf_image_bytes(outputs[i]));
    }
    return clf_plan_run(state->plan, inputs, state->inputs.count, outputs, state->output_count,
                        NULL, state->err);
}

static clf_status run_surrounded(case_state *state, int fill, const clf_image *outputs,
                                 size_t count)
{
    return run_guarded(state->test->ctx, state->plan, &state->inputs, outputs, count, fill,
                       state->err);
}

bool has_given_up(clf_status status, const clf_error *err)
{
    return status == CLF_ERROR_IMAGE && strstr(err->message, " cannot do this data: ");
}

/* ---- What is allowed ---------------------------------------------------------------------- */

/* This is an allowance whose first part is a share of each output's largest sample. */
typedef struct tolerance {
    double share, roundings;
} tolerance;

static const tolerance exactly = {0};

/* Returns how far two right results of the current tuning may lie apart. */
static tolerance rounding_of_two_results(const case_state *state)
{
    return (tolerance){FLOAT_TOLERANCE + state->choice->tolerance, 2};
}

/* Returns how much tiles or poison may change the result. That is nothing at all, unless the
 * filter says that it looks past its halo, or it merges floats. */
static tolerance allowed_by_tiling(const case_state *state)
{
    const bool may_differ = state->test->example->long_tail || state->reduces_floats;
    return may_differ ? rounding_of_two_results(state) : exactly;
}

/* Compares one output of two results, within `box` unless that is NULL. */
static clf_status compare_output(const case_state *state, result actual, result expected,
                                 size_t output, const clf_box *box, tolerance allowed,
                                 const char *what)
{
    const clf_image *image = &state->results[actual][output];
    /* A tolerance for floats would hide that labels beyond 2^24 went through one. */
    const bool is_exact = clf_type_is_int32(image->type) && state->test->example->tolerance == 0;
    if (is_exact)
        allowed = exactly;
    else if (clf_type_is_int32(image->type) && expected == REFERENCE)
        allowed.roundings++; /* This reference is rounded, since a float could not hold it. */
    const clf_status status = compare(
        image, &state->results[expected][output], box,
        (allowance){allowed.share * state->scale[output], allowed.roundings}, what, state->err);
    if (status && state->output_count > 1)
        clf_error_set(state->err, status, "in the output '%s', %s",
                      clf_filter_output(state->test->filter, output)->name, state->err->message);
    if (status && is_exact && expected == REFERENCE)
        clf_error_set(state->err, status,
                      "%s; 32-bit integers must be exact, unless the example has a tolerance",
                      state->err->message);
    return status;
}

static clf_status compare_results(const case_state *state, result actual, result expected,
                                  tolerance allowed, const char *what)
{
    for (size_t i = 0; i < state->output_count; i++)
        CLF_TRY(compare_output(state, actual, expected, i, NULL, allowed, what));
    return CLF_OK;
}

/* ---- Before the tunings ------------------------------------------------------------------- */

/* Allocates the results, and runs the current plan, which must be for the C reference. */
static clf_status compute_reference(case_state *state)
{
    for (size_t i = 0; i < state->output_count; i++) {
        clf_image shape = *clf_plan_output(state->plan, i);
        for (result kind = FIRST_RESULT; kind <= OTHER; kind++)
            CLF_TRY(clf_image_allocate(&shape, &state->results[kind][i], state->err));
        if (!clf_type_is_int32(shape.type))
            shape.type = CLF_F32;
        CLF_TRY(clf_image_allocate(&shape, &state->results[REFERENCE][i], state->err));
    }
    const char *lacking = filter_without_reference(state->plan);
    state->has_reference = !lacking;
    if (lacking)
        state->covered->without_reference = lacking;
    return state->has_reference ? run_into(state, state->inputs.at, REFERENCE) : CLF_OK;
}

/* Looks for reductions. Each one ends a phase, and the plan of a phase needs no device. */
static clf_status find_reductions(case_state *state)
{
    clf_plan_options options = {.phase = 1, .flags = CLF_PLAN_GIVES_PARTS};
    for (uint64_t phases = 1; (uint64_t)options.phase <= phases; options.phase++) {
        CLF_TRY(plan_pipeline(state, state->inputs.pipeline, 1, options));
        phases = clf_plan_statistics(state->plan)->phases;
        int64_t extent[CLF_AXES];
        bool along[CLF_AXES];
        if (clf_plan_reduction(state->plan, extent, along)) {
            state->has_reduction = true;
            state->reduces_floats |= clf_type_is_float(clf_plan_output(state->plan, 0)->type);
        }
    }
    return CLF_OK;
}

/* ---- The checks of one tuning ------------------------------------------------------------- */

/* With no reference to differ from, a sample that is unwritten or comes from outside the input
 * shows by changing with the memory's contents. */
static clf_status check_independence_of_memory(case_state *state)
{
    CLF_TRY(run_surrounded(state, 0, state->results[OTHER], state->output_count));
    return compare_results(state, WHOLE, OTHER, allowed_by_tiling(state),
                           "a sample is left unwritten, or depends on memory outside the inputs");
}

static clf_status check_values(case_state *state)
{
    CLF_TRY(run_surrounded(state, POISON_BYTE, state->results[WHOLE], state->output_count));
    if (!state->first)
        state->first = state->choice;
    for (size_t i = 0; state->choice == state->first && i < state->output_count; i++) {
        CLF_TRY(clf_image_copy(&state->results[WHOLE][i], &state->results[FIRST_RESULT][i],
                               state->err));
        state->scale[i] =
            largest_magnitude(&state->results[state->has_reference ? REFERENCE : WHOLE][i]);
    }
    const double own = FLOAT_TOLERANCE + state->choice->tolerance;
    const tolerance stated = {own + state->test->example->tolerance, 1};
    CLF_TRY(state->has_reference ? compare_results(state, WHOLE, REFERENCE, stated,
                                                   "the kernel differs from the C reference")
                                 : check_independence_of_memory(state));
    const tolerance of_both = {own + FLOAT_TOLERANCE + state->first->tolerance, 2};
    return compare_results(state, WHOLE, FIRST_RESULT, of_both, "the variants differ");
}

/* Poisons every sample of one input that a pixel of an output is declared not to depend on, and
 * checks that the pixel stays the same. */
static clf_status check_reach_at(case_state *state, size_t input, size_t output, clf_box pixel,
                                 poison_kind kind)
{
    clf_box needed;
    CLF_TRY(clf_plan_dependency(state->plan, output, &pixel, input, &needed, state->err));
    const clf_image *inputs[MAX_TRIAL_INPUTS];
    memcpy((void *)inputs, (const void *)state->inputs.at, sizeof inputs);
    clf_image_free(&state->poisoned);
    CLF_TRY(clf_image_allocate(inputs[input], &state->poisoned, state->err));
    CLF_TRY(clf_image_copy(inputs[input], &state->poisoned, state->err));
    inputs[input] = &state->poisoned;
    if (!poison_outside(state->test->example, kind, &needed, &state->poisoned))
        return CLF_OK;
    state->covered->has_poisoned = true;
    const clf_status status = run_into(state, inputs, OTHER);
    if (status)
        return has_given_up(status, state->err) ? CLF_OK : status;
    char what[256];
    snprintf(what, sizeof what,
             "the result depends on samples of the input '%s' beyond the declared halo",
             state->inputs.names[input]);
    return compare_output(state, OTHER, WHOLE, output, &pixel, allowed_by_tiling(state), what);
}

static clf_status check_reach(case_state *state, size_t input, size_t output)
{
    const clf_image *whole = &state->results[WHOLE][output];
    const clf_box middle = {{whole->width / 2, whole->height / 2, whole->depth / 2}, {1, 1, 1}};
    const clf_box corner = {{0, whole->height - 1, 0}, {1, 1, 1}};
    /* Under a scale, a pixel at an odd place lies otherwise on the input's grid. */
    const clf_box odd = {{whole->width * 2 / 3, whole->height / 3, whole->depth / 3}, {1, 1, 1}};
    CLF_TRY(check_reach_at(state, input, output, middle, POISON_NAN));
    CLF_TRY(check_reach_at(state, input, output, corner, POISON_NAN));
    return state->test->example->long_tail
               ? CLF_OK
               : check_reach_at(state, input, output, odd, POISON_EXTREME);
}

/* Returns a tile size that cuts the longest axis into about two and a half tiles. It is made
 * smaller, down to a third of that, if the rows would otherwise fit in one tile. */
static int64_t uneven_tile(const clf_image *image)
{
    const int64_t tile = clf_max(image->width, clf_max(image->height, image->depth)) * 2 / 5 + 1;
    return clf_min(tile, clf_max(image->height * 2 / 3, tile / 3 + 1));
}

/* Compares the tiled result with the whole one. The size of a difference tells its likely cause. */
static clf_status check_tiles(case_state *state, clf_plan_options options)
{
    CLF_TRY(replan(state, options));
    CLF_TRY(run_into(state, state->inputs.at, OTHER));
    CLF_TRY(compare_results(
        state, OTHER, WHOLE, rounding_of_two_results(state),
        state->has_reduction
            ? "the tiled result differs from the whole one; are the partial results merged rightly?"
            : "the tiled result differs from the whole one; is the halo too small?"));
    const clf_status status = compare_results(
        state, OTHER, WHOLE, exactly,
        "the tiled result differs from the whole one, but only by rounding; the kernel "
        "must do the same arithmetic for a sample wherever it lies in a tile, and a "
        "compiler may fuse a multiplication with an addition in one place only");
    state->covered->merging_rounds |= status && state->reduces_floats;
    return allowed_by_tiling(state).share > 0 ? CLF_OK : status;
}

/* Plans the example with a pointwise stage after it. That stage uses each sample's position and
 * changes the size of a sample, which exposes a kernel that stores its output in its own way. A
 * pointwise example also gets a stage before it to be fused into. */
static clf_status plan_with_pointwise_stage(case_state *state, clf_plan_options options)
{
    char before[64] = "";
    if (state->test->filter->pointwise)
        snprintf(before, sizeof before, "convert scale=0.7 type=%s ! ",
                 clf_type_name(state->test->shape.type));
    char *pipeline =
        text_printf("%s%s ! expr f=0.7*a+x+3*y+5*z+7*channel type=%s", before,
                    state->inputs.pipeline, state->results[WHOLE]->type == CLF_F32 ? "f16" : "f32");
    if (!pipeline)
        return OUT_OF_MEMORY(state->err);
    const clf_status status = plan_pipeline(state, pipeline, 1, options);
    free(pipeline);
    return status;
}

/* Checks that fusing a later stage into the filter changes no bit of the result. */
static clf_status check_fusion(case_state *state, clf_plan_options options)
{
    for (int is_fused = 0; is_fused <= 1; is_fused++) {
        clf_image *into = is_fused ? &state->fused : &state->unfused;
        options.unfused = !is_fused;
        CLF_TRY(plan_with_pointwise_stage(state, options));
        if (!into->data)
            CLF_TRY(clf_image_allocate(clf_plan_output(state->plan, 0), into, state->err));
        CLF_TRY(run_surrounded(state, POISON_BYTE, into, 1));
    }
    const allowance merging = {FLOAT_TOLERANCE * largest_magnitude(&state->unfused), 2};
    return compare(&state->fused, &state->unfused, NULL,
                   state->reduces_floats ? merging : (allowance){0},
                   "the fused result differs from the unfused one; if the kernel reads its output, "
                   "its launch needs CLF_STORES_BITS",
                   state->err);
}

/* Runs all checks with the tuning `state->choice`. */
static clf_status check_tuning(case_state *state)
{
    clf_plan_options options = {.tuning = state->choice->text, .poison = true, .untuned = true};
    const clf_status planned = replan(state, options);
    if (planned) /* It is no failure if a variant does not suit this device or image. */
        return planned == CLF_ERROR_DEVICE ? CLF_OK : planned;
    CLF_TRY(check_values(state));
    for (size_t input = 0; input < state->inputs.count; input++)
        for (size_t output = 0; output < state->output_count; output++)
            CLF_TRY(check_reach(state, input, output));

    /* The tiles of a reduction lie in its input. */
    options.tile = uneven_tile(state->has_reduction ? state->inputs.images : state->results[WHOLE]);
    options.launch_seconds = SHORT_LAUNCH_SECONDS;
    CLF_TRY(check_tiles(state, options));
    const bool sets_tunable = strchr(state->choice->text, ',') != NULL;
    return state->test->with_fusion && !sets_tunable ? check_fusion(state, options) : CLF_OK;
}

static clf_status check_all(case_state *state)
{
    const bool may_lack_outputs = state->test->filter->flags & CLF_FILTER_MAY_LACK_OUTPUTS;
    while (state->output_count < (may_lack_outputs ? 1 : MAX_OUTPUTS) &&
           clf_filter_output(state->test->filter, state->output_count))
        state->output_count++;
    CLF_TRY(inputs_create(state->test, &state->inputs, state->err));
    const clf_status planned = replan(state, (clf_plan_options){.reference = true});
    if (planned)
        return planned == CLF_ERROR_IMAGE ? CLF_OK : planned;
    CLF_TRY(compute_reference(state));
    CLF_TRY(find_reductions(state));
    bool may_be_unchecked = state->test->has_one_variant;
    for (size_t i = 0; i < state->test->tuning_count; i++) {
        state->choice = &state->test->tunings[i];
        const char *text = state->choice->text;
        const clf_status status = check_tuning(state);
        if (has_given_up(status, state->err))
            may_be_unchecked = true;
        else if (status)
            return CLF_FAIL(state->err, status, "%s%s%s", text, *text ? ": " : "",
                            state->err->message);
    }
    state->covered->cases += state->first != NULL;
    /* If no tuning could be planned, `err` still holds the reason for the last one. */
    return state->first || may_be_unchecked ? CLF_OK : state->err->status;
}

clf_status check_case(const test_case *test, coverage *covered, clf_error *err)
{
    case_state state = {.test = test, .covered = covered, .err = err};
    const clf_status status = check_all(&state);
    clf_plan_destroy(&state.plan);
    inputs_free(&state.inputs);
    for (result kind = REFERENCE; kind < RESULT_COUNT; kind++)
        for (size_t i = 0; i < state.output_count; i++)
            clf_image_free(&state.results[kind][i]);
    clf_image_free(&state.poisoned);
    clf_image_free(&state.unfused);
    clf_image_free(&state.fused);
    return status;
}
