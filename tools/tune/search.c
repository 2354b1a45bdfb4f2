/* Looks for faster kernels, one choice at a time: a filter's variant, and then each tunable.
 *
 * A candidate must match the C reference on a small image of awkward size, and the untuned result
 * on the large one. It is timed in turns with the best so far, so that a drifting clock or a busy
 * machine weighs on both.
 */
#include "tune.h"

#include "common/compare.h"
#include "common/trial.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* A candidate must be this much faster, twice over, to be worth more than the noise. */
#define WORTHWHILE_RATIO 0.97
#define HOPELESS_RATIO   1.5
#define TURN_SECONDS     0.02
#define LONGEST_SECONDS  0.25

enum { TURNS = 5, MOST_RUNS = 25, SMALLEST_SIDE = 64 };
enum { MAIN, SIDE, INPUTS };

/* The images of one size. */
typedef struct stand {
    clf_image inputs[INPUTS], expected, result;
    const clf_image *pointers[INPUTS];
    size_t input_count;
} stand;

typedef struct search {
    const tuning_task *task;
    tuning_outcome *outcome;
    stand small, large;
    clf_image resident[INPUTS + 1];
    clf_plan *untuned, *best; /* may be one plan */
    bool is_best_wrong;
    clf_error *err;
} search;

static void clear_stand(stand *s)
{
    for (int i = 0; i < INPUTS; i++)
        clf_image_free(&s->inputs[i]);
    clf_image_free(&s->expected);
    clf_image_free(&s->result);
}

static clf_status plan_on(const search *s, const stand *on, clf_plan_options options,
                          clf_plan **plan, clf_error *err)
{
    options.untuned = true;
    return plan_text(s->task->ctx, s->task->pipeline, on->pointers, on->input_count, &options, plan,
                     err);
}

static clf_status run_on(const stand *on, clf_plan *plan, const clf_image *output, clf_error *err)
{
    memset(output->data, 0xff, clf_image_bytes(output));
    return clf_plan_run(plan, on->pointers, on->input_count, &output, 1, NULL, err);
}

static clf_status fill_stand(const search *s, const clf_image *shape, stand *on)
{
    clear_stand(on);
    *on = (stand){.pointers = {&on->inputs[MAIN], &on->inputs[SIDE]}, .input_count = 1};
    if (shape->data) {
        on->pointers[MAIN] = &s->task->image; /* outlives `shape`, which is a copy of it */
        return CLF_OK;
    }
    return example_inputs(s->task->example, shape, on->inputs, &on->input_count, s->err);
}

/* With the reference's result unrounded. */
static clf_status prepare_small(search *s)
{
    clf_image shape = s->task->image;
    const bool is_volume = shape.depth > 1;
    shape.width = is_volume ? 35 : 301;
    shape.height = is_volume ? 19 : 77;
    shape.depth = is_volume ? 11 : 1;
    CLF_TRY(fill_stand(s, &shape, &s->small));
    clf_plan *plan;
    CLF_TRY(plan_on(s, &s->small, (clf_plan_options){.reference = true}, &plan, s->err));
    shape = *clf_plan_output(plan, 0);
    clf_status status = clf_image_allocate(&shape, &s->small.result, s->err);
    shape.type = CLF_F32;
    if (!status)
        status = clf_image_allocate(&shape, &s->small.expected, s->err);
    if (!status)
        status = run_on(&s->small, plan, &s->small.expected, s->err);
    clf_plan_destroy(&plan);
    return status;
}

static clf_status time_turn(search *s, clf_plan *plan, double *seconds, clf_error *err)
{
    const size_t count = s->large.input_count;
    const clf_image *inputs[] = {&s->resident[MAIN], &s->resident[SIDE]},
                    *output = &s->resident[INPUTS];
    return time_plan(plan, (images){inputs, count}, (images){&output, 1}, MOST_RUNS, TURN_SECONDS,
                     seconds, err);
}

static void release_large(search *s)
{
    if (s->best != s->untuned)
        clf_plan_destroy(&s->best);
    clf_plan_destroy(&s->untuned);
    for (size_t i = 0; i < CLF_COUNT(s->resident); i++)
        clf_buffer_destroy(&s->resident[i].buffer);
}

static bool has_choices(const clf_stage_info *stage, bool is_gpu)
{
    bool has = false;
    for (size_t i = 0; clf_filter_tunable(stage->filter, i); i++)
        has |= stage->tunables[i] != 0;
    const clf_variant *other;
    for (size_t i = 0; stage->variant && (other = clf_filter_variant(stage->filter, i)); i++)
        has |=
            (is_gpu ? other->for_gpu : other->for_cpu) && strcmp(other->name, stage->variant) != 0;
    return has;
}

static bool is_on_gpu(const search *s)
{
    return strcmp(clf_context_device_at(s->task->ctx, 0, NULL)->kind, "cpu") != 0;
}

static clf_status prepare_size(search *s, const clf_image *shape)
{
    stand *on = &s->large;
    release_large(s);
    CLF_TRY(fill_stand(s, shape, on));
    const clf_status planned = plan_on(s, on, (clf_plan_options){0}, &s->untuned, s->err);
    s->best = s->untuned;
    CLF_TRY(planned);
    const clf_stage_info *stage;
    for (size_t i = 0; (stage = clf_plan_stage(s->untuned, i)); i++)
        s->outcome->had_choices |= has_choices(stage, is_on_gpu(s));
    if (!s->outcome->had_choices)
        return CLF_OK;
    CLF_TRY(clf_image_allocate(clf_plan_output(s->untuned, 0), &on->expected, s->err));
    CLF_TRY(clf_image_allocate(&on->expected, &on->result, s->err));
    CLF_TRY(run_on(on, s->untuned, &on->expected, s->err));
    for (size_t i = 0; i < on->input_count; i++)
        CLF_TRY(resident_copy(s->task->ctx, on->pointers[i], true, &s->resident[i], s->err));
    CLF_TRY(resident_copy(s->task->ctx, &on->result, false, &s->resident[INPUTS], s->err));
    return time_turn(s, s->untuned, &s->outcome->untuned_seconds, s->err);
}

/* Slow work gets less noise, which still fills the device. */
static clf_status prepare_large(search *s)
{
    for (clf_image shape = s->task->image;; shape.height /= 2) {
        CLF_TRY(prepare_size(s, &shape));
        if (shape.data || s->outcome->untuned_seconds < LONGEST_SECONDS ||
            shape.height < (int64_t)2 * SMALLEST_SIDE)
            return CLF_OK;
        shape.width /= 2;
    }
}

static const clf_variant *variant_of(const clf_stage_info *stage)
{
    static const clf_variant none = {0};
    const clf_variant *variant;
    for (size_t i = 0; stage->variant && (variant = clf_filter_variant(stage->filter, i)); i++)
        if (strcmp(variant->name, stage->variant) == 0)
            return variant;
    return &none;
}

static double tolerance_of(const clf_plan *plan)
{
    double tolerance = FLOAT_TOLERANCE;
    const clf_stage_info *stage;
    for (size_t i = 0; (stage = clf_plan_stage(plan, i)); i++)
        tolerance += variant_of(stage)->tolerance;
    return tolerance;
}

static clf_status check_small(search *s, const char *choices, clf_error *err)
{
    const stand *on = &s->small;
    if (!s->task->example)
        return CLF_OK;
    clf_plan *plan;
    CLF_TRY(plan_on(s, on, (clf_plan_options){.tuning = choices, .poison = true}, &plan, err));
    const double share = tolerance_of(plan) + s->task->example->tolerance;
    const clf_status status = run_on(on, plan, &on->result, err);
    clf_plan_destroy(&plan);
    CLF_TRY(status);
    return compare(&on->result, &on->expected, NULL,
                   (allowance){share * largest_magnitude(&on->expected), 1},
                   "it differs from the C reference", err);
}

static clf_status check_large(search *s, clf_plan *plan, clf_error *err)
{
    const stand *on = &s->large;
    CLF_TRY(run_on(on, plan, &on->result, err));
    if (s->is_best_wrong ||
        !memcmp(on->result.data, on->expected.data, clf_image_bytes(&on->result)))
        return CLF_OK;
    const double share = tolerance_of(plan) + tolerance_of(s->untuned);
    return compare(&on->result, &on->expected, NULL,
                   (allowance){share * largest_magnitude(&on->expected), 2},
                   "it differs from the untuned result", err);
}

/* The least times of two plans. It stops early if the second is far behind. */
static clf_status race(search *s, clf_plan *const plans[2], double seconds[2], clf_error *err)
{
    seconds[0] = seconds[1] = INFINITY;
    for (int turn = 0; turn < TURNS && !(seconds[1] > HOPELESS_RATIO * seconds[0]); turn++) {
        for (int i = 0; i < 2; i++) {
            double took;
            CLF_TRY(time_turn(s, plans[i], &took, err));
            seconds[i] = fmin(seconds[i], took);
        }
    }
    return CLF_OK;
}

static clf_status judge(search *s, const char *choices, clf_plan *plan, bool *wins, clf_error *err)
{
    CLF_TRY(check_small(s, choices, err));
    CLF_TRY(check_large(s, plan, err));
    *wins = true;
    for (int heat = 0; heat < 2 && *wins && !s->is_best_wrong; heat++) {
        double seconds[2];
        CLF_TRY(race(s, (clf_plan *[]){s->best, plan}, seconds, err));
        *wins = seconds[1] < WORTHWHILE_RATIO * seconds[0];
    }
    return CLF_OK;
}

/* Tries the first `settled` bytes of the best choices with one more. */
CLF_PRINTF(3, 4) static void try_choice(search *s, int settled, const char *format, ...)
{
    char choices[sizeof s->outcome->choices];
    const size_t start = (size_t)snprintf(choices, sizeof choices, "%.*s%s", settled,
                                          s->outcome->choices, settled ? "," : "");
    if (start >= sizeof choices)
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(choices + start, sizeof choices - start, format, args);
    va_end(args);
    clf_plan *plan;
    clf_error fault;
    if (plan_on(s, &s->large, (clf_plan_options){.tuning = choices}, &plan, &fault))
        return; /* not every variant suits every device and image */
    bool wins = false;
    s->outcome->tried++;
    if (judge(s, choices, plan, &wins, &fault)) {
        printf("  thrown out, %s: %s\n", choices + start, fault.message);
    } else if (wins) {
        if (s->best != s->untuned)
            clf_plan_destroy(&s->best);
        s->best = plan;
        s->is_best_wrong = false;
        memcpy(s->outcome->choices, choices, sizeof choices);
        /* From here on, candidates are held against a result that is right. */
        memcpy(s->large.expected.data, s->large.result.data, clf_image_bytes(&s->large.result));
        return;
    }
    clf_plan_destroy(&plan);
}

/* A coarser variant is the user's to ask for. */
static void tune_stage(search *s, size_t index)
{
    const clf_stage_info *untuned = clf_plan_stage(s->untuned, index);
    const clf_filter *filter = untuned->filter;
    int settled = (int)strlen(s->outcome->choices);
    const clf_variant *other;
    for (size_t i = 0; (other = clf_filter_variant(filter, i)); i++)
        if ((is_on_gpu(s) ? other->for_gpu : other->for_cpu) && other != variant_of(untuned) &&
            other->tolerance <= variant_of(untuned)->tolerance)
            try_choice(s, settled, "%s.variant=%s", filter->name, other->name);
    const clf_tunable *tunable;
    for (size_t i = 0; (tunable = clf_filter_tunable(filter, i)); i++) {
        const int first = clf_plan_stage(s->best, index)->tunables[i];
        settled = (int)strlen(s->outcome->choices);
        for (size_t k = 0; first && k < CLF_COUNT(tunable->candidates) && tunable->candidates[k];
             k++)
            if (tunable->candidates[k] != first)
                try_choice(s, settled, "%s.%s=%d", filter->name, tunable->name,
                           tunable->candidates[k]);
    }
}

static bool is_first_of_its_filter(const clf_plan *plan, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (clf_plan_stage(plan, i)->filter == clf_plan_stage(plan, index)->filter)
            return false;
    return true;
}

/* A winner's times were partly luck, so it meets the defaults once more. */
static clf_status confirm(search *s, bool were_defaults_wrong)
{
    tuning_outcome *outcome = s->outcome;
    double seconds[2] = {outcome->untuned_seconds, outcome->untuned_seconds};
    if (s->best != s->untuned)
        CLF_TRY(race(s, (clf_plan *[]){s->untuned, s->best}, seconds, s->err));
    if (s->best != s->untuned && !were_defaults_wrong &&
        seconds[1] >= WORTHWHILE_RATIO * seconds[0]) {
        clf_plan_destroy(&s->best);
        s->best = s->untuned;
        *outcome->choices = '\0';
        seconds[1] = seconds[0];
    }
    outcome->untuned_seconds = seconds[0];
    outcome->seconds = seconds[1];
    return CLF_OK;
}

static clf_status run_search(search *s)
{
    CLF_TRY(prepare_large(s));
    if (!s->outcome->had_choices)
        return CLF_OK;
    if (s->task->example)
        CLF_TRY(prepare_small(s));
    clf_error fault;
    const bool was_wrong = s->is_best_wrong = check_small(s, "", &fault) != CLF_OK;
    if (was_wrong) {
        printf("  thrown out, the default: %s\n", fault.message);
    }
    for (size_t i = 0; clf_plan_stage(s->untuned, i); i++)
        if (is_first_of_its_filter(s->untuned, i))
            tune_stage(s, i);
    if (s->is_best_wrong)
        return CLF_FAIL(s->err, CLF_ERROR_PLUGIN, "no candidate gives the right answer");
    CLF_TRY(confirm(s, was_wrong));
    return s->task->saves ? clf_plan_save_tuning(s->best, s->err) : CLF_OK;
}

clf_status tune(const tuning_task *task, tuning_outcome *outcome, clf_error *err)
{
    *outcome = (tuning_outcome){0};
    search s = {.task = task, .outcome = outcome, .err = err};
    const clf_status status = run_search(&s);
    release_large(&s);
    clear_stand(&s.small);
    clear_stand(&s.large);
    return status;
}
