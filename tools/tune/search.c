/* Looks for faster kernels, one choice at a time: first a filter's variant, and then each
 * tunable.
 *
 * A candidate must match any C reference on a small image of awkward size, and the untuned
 * result on the large image that is timed. It is timed alternately with the best plan so far, so
 * that a drifting clock or a busy machine affects both alike.
 */
#include "tune.h"

#include "common/compare.h"
#include "common/trial.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* A candidate wins if its time is below this share of the best plan's, in each of COMPARISONS
 * comparisons. A smaller gain could be noise. */
#define WORTHWHILE_RATIO 0.97
/* A comparison stops early if the candidate takes this many times as long. */
#define HOPELESS_RATIO 1.5
/* A comparison has up to ROUNDS rounds. Each times both plans, for about this long each. */
#define ROUND_SECONDS 0.02
/* The noise is made smaller while a run takes this long, but stays SMALLEST_SIDE high. */
#define LONGEST_SECONDS 0.25

enum { COMPARISONS = 2, ROUNDS = 5, MOST_RUNS = 25, SMALLEST_SIDE = 64 };
enum { MAIN, SIDE, INPUTS };

/* The inputs and results for one size. `pointers` lists the inputs in use, and may point to the
 * request's own image. */
typedef struct image_set {
    clf_image inputs[INPUTS], expected, result;
    const clf_image *pointers[INPUTS];
    size_t input_count;
} image_set;

typedef struct search {
    const tuning_request *request;
    tuning_outcome *outcome;
    image_set small, large;
    clf_image resident[INPUTS + 1]; /* the large inputs, and then the output, on the device */
    clf_plan *untuned, *best;       /* These are one plan until a candidate wins. */
    bool is_best_wrong; /* The defaults are wrong, and no right candidate is found yet. */
    clf_error *err;
} search;

static void free_image_set(image_set *s)
{
    for (int i = 0; i < INPUTS; i++)
        clf_image_free(&s->inputs[i]);
    clf_image_free(&s->expected);
    clf_image_free(&s->result);
}

static clf_status plan_on(const search *s, const image_set *set, clf_plan_options options,
                          clf_plan **plan, clf_error *err)
{
    options.untuned = true;
    return plan_text(s->request->ctx, s->request->pipeline, set->pointers, set->input_count,
                     &options, plan, err);
}

/* Runs a plan into `output`, which is filled with NaN first to expose samples that are not
 * written. */
static clf_status run_on(const image_set *set, clf_plan *plan, const clf_image *output,
                         clf_error *err)
{
    memset(output->data, 0xff, clf_image_bytes(output));
    return clf_plan_run(plan, set->pointers, set->input_count, &output, 1, NULL, err);
}

/* Gives a set its inputs: the user's image if `shape` has samples, and otherwise noise. */
static clf_status make_inputs(const search *s, const clf_image *shape, image_set *set)
{
    free_image_set(set);
    *set = (image_set){.pointers = {&set->inputs[MAIN], &set->inputs[SIDE]}, .input_count = 1};
    if (shape->data) {
        /* `shape` is a copy of the request's image, and does not live as long. */
        set->pointers[MAIN] = &s->request->image;
        return CLF_OK;
    }
    return example_inputs(s->request->example, shape, set->inputs, &set->input_count, s->err);
}

/* Makes the small images, and computes the expected result with the C reference, unrounded. That
 * result stays empty if a stage has no reference, as a stencil file has none. */
static clf_status prepare_small(search *s)
{
    clf_image shape = s->request->image;
    const bool is_volume = shape.depth > 1;
    shape.width = is_volume ? 35 : 301;
    shape.height = is_volume ? 19 : 77;
    shape.depth = is_volume ? 11 : 1;
    CLF_TRY(make_inputs(s, &shape, &s->small));
    clf_plan *plan;
    CLF_TRY(plan_on(s, &s->small, (clf_plan_options){.reference = true}, &plan, s->err));
    if (filter_without_reference(plan)) {
        clf_plan_destroy(&plan);
        return CLF_OK;
    }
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

/* Measures the median time of a plan on the resident images. */
static clf_status time_resident(search *s, clf_plan *plan, double *seconds, clf_error *err)
{
    const size_t count = s->large.input_count;
    const clf_image *inputs[] = {&s->resident[MAIN], &s->resident[SIDE]},
                    *output = &s->resident[INPUTS];
    return time_plan(plan, (images){inputs, count}, (images){&output, 1}, MOST_RUNS, ROUND_SECONDS,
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

/* Returns whether a stage has a tunable in use, or another variant for this kind of device. */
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
    return strcmp(clf_context_device_at(s->request->ctx, 0, NULL)->kind, "cpu") != 0;
}

/* Makes the large images with this shape, and runs and times the untuned plan on them. It stops
 * after planning if there is nothing to tune. */
static clf_status prepare_size(search *s, const clf_image *shape)
{
    image_set *set = &s->large;
    release_large(s);
    CLF_TRY(make_inputs(s, shape, set));
    const clf_status planned = plan_on(s, set, (clf_plan_options){0}, &s->untuned, s->err);
    s->best = s->untuned;
    CLF_TRY(planned);
    const clf_stage_info *stage;
    for (size_t i = 0; (stage = clf_plan_stage(s->untuned, i)); i++)
        s->outcome->had_choices |= has_choices(stage, is_on_gpu(s));
    if (!s->outcome->had_choices)
        return CLF_OK;
    CLF_TRY(clf_image_allocate(clf_plan_output(s->untuned, 0), &set->expected, s->err));
    CLF_TRY(clf_image_allocate(&set->expected, &set->result, s->err));
    CLF_TRY(run_on(set, s->untuned, &set->expected, s->err));
    for (size_t i = 0; i < set->input_count; i++)
        CLF_TRY(resident_copy(s->request->ctx, set->pointers[i], true, &s->resident[i], s->err));
    CLF_TRY(resident_copy(s->request->ctx, &set->result, false, &s->resident[INPUTS], s->err));
    return time_resident(s, s->untuned, &s->outcome->untuned_seconds, s->err);
}

/* Makes the large images. For a slow pipeline it halves the width and height of the noise until
 * a run is short enough. */
static clf_status prepare_large(search *s)
{
    for (clf_image shape = s->request->image;; shape.height /= 2) {
        CLF_TRY(prepare_size(s, &shape));
        if (shape.data || s->outcome->untuned_seconds < LONGEST_SECONDS ||
            shape.height < (int64_t)2 * SMALLEST_SIDE)
            return CLF_OK;
        shape.width /= 2;
    }
}

/* Returns the variant that a stage uses, or a zeroed one for a pointwise stage. */
static const clf_variant *variant_of(const clf_stage_info *stage)
{
    static const clf_variant none = {0};
    const clf_variant *variant;
    for (size_t i = 0; stage->variant && (variant = clf_filter_variant(stage->filter, i)); i++)
        if (strcmp(variant->name, stage->variant) == 0)
            return variant;
    return &none;
}

/* Returns the error that a plan's kernels may have, as a share of the largest result. */
static double tolerance_of(const clf_plan *plan)
{
    double tolerance = FLOAT_TOLERANCE;
    const clf_stage_info *stage;
    for (size_t i = 0; (stage = clf_plan_stage(plan, i)); i++)
        tolerance += variant_of(stage)->tolerance;
    return tolerance;
}

/* Compares the choices with the C reference. A user's own pipeline is not checked in this way,
 * because it states no tolerance. */
static clf_status check_small(search *s, const char *choices, clf_error *err)
{
    const image_set *set = &s->small;
    if (!set->expected.data)
        return CLF_OK;
    clf_plan *plan;
    CLF_TRY(plan_on(s, set, (clf_plan_options){.tuning = choices, .poison = true}, &plan, err));
    const double share = tolerance_of(plan) + s->request->example->tolerance;
    const clf_status status = run_on(set, plan, &set->result, err);
    clf_plan_destroy(&plan);
    CLF_TRY(status);
    return compare(&set->result, &set->expected, NULL,
                   (allowance){share * largest_magnitude(&set->expected), 1},
                   "it differs from the C reference", err);
}

/* Runs a candidate on the large images, and compares it with the best result so far, unless that
 * is known to be wrong. */
static clf_status check_large(search *s, clf_plan *plan, clf_error *err)
{
    const image_set *set = &s->large;
    CLF_TRY(run_on(set, plan, &set->result, err));
    if (s->is_best_wrong ||
        !memcmp(set->result.data, set->expected.data, clf_image_bytes(&set->result)))
        return CLF_OK;
    const double share = tolerance_of(plan) + tolerance_of(s->untuned);
    return compare(&set->result, &set->expected, NULL,
                   (allowance){share * largest_magnitude(&set->expected), 2},
                   "it differs from the untuned result", err);
}

/* Times two plans in turn, and gives the shortest time of each. It stops early if the second is
 * far slower. */
static clf_status time_alternately(search *s, clf_plan *const plans[2], double seconds[2],
                                   clf_error *err)
{
    seconds[0] = seconds[1] = INFINITY;
    for (int round = 0; round < ROUNDS && !(seconds[1] > HOPELESS_RATIO * seconds[0]); round++) {
        for (int i = 0; i < 2; i++) {
            double took;
            CLF_TRY(time_resident(s, plans[i], &took, err));
            seconds[i] = fmin(seconds[i], took);
        }
    }
    return CLF_OK;
}

/* Fails if a candidate is wrong, and otherwise says whether it beats the best plan so far. */
static clf_status judge(search *s, const char *choices, clf_plan *plan, bool *wins, clf_error *err)
{
    CLF_TRY(check_small(s, choices, err));
    CLF_TRY(check_large(s, plan, err));
    *wins = true;
    for (int comparison = 0; comparison < COMPARISONS && *wins && !s->is_best_wrong; comparison++) {
        double seconds[2];
        CLF_TRY(time_alternately(s, (clf_plan *[]){s->best, plan}, seconds, err));
        *wins = seconds[1] < WORTHWHILE_RATIO * seconds[0];
    }
    return CLF_OK;
}

/* Tries one choice, given as for printf, added to the first `kept_length` bytes of the best
 * choices. If it wins, it becomes the best. */
CLF_PRINTF(3, 4) static void try_choice(search *s, int kept_length, const char *format, ...)
{
    char choices[sizeof s->outcome->choices];
    const size_t start = (size_t)snprintf(choices, sizeof choices, "%.*s%s", kept_length,
                                          s->outcome->choices, kept_length ? "," : "");
    if (start >= sizeof choices)
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(choices + start, sizeof choices - start, format, args);
    va_end(args);
    clf_plan *plan;
    clf_error fault;
    if (plan_on(s, &s->large, (clf_plan_options){.tuning = choices}, &plan, &fault))
        return; /* A variant need not suit every device and image. */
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
        /* From here on, candidates are compared with a result known to be right. */
        memcpy(s->large.expected.data, s->large.result.data, clf_image_bytes(&s->large.result));
        return;
    }
    clf_plan_destroy(&plan);
}

/* Tries the variants of a stage's filter, and then the candidates of each tunable. A variant
 * that is less exact than the default is not tried, because the user must ask for that. */
static void tune_stage(search *s, size_t index)
{
    const clf_stage_info *untuned = clf_plan_stage(s->untuned, index);
    const clf_filter *filter = untuned->filter;
    int kept_length = (int)strlen(s->outcome->choices);
    const clf_variant *other;
    for (size_t i = 0; (other = clf_filter_variant(filter, i)); i++)
        if ((is_on_gpu(s) ? other->for_gpu : other->for_cpu) && other != variant_of(untuned) &&
            other->tolerance <= variant_of(untuned)->tolerance)
            try_choice(s, kept_length, "%s.variant=%s", filter->name, other->name);
    const clf_tunable *tunable;
    for (size_t i = 0; (tunable = clf_filter_tunable(filter, i)); i++) {
        /* This is 0 if the best variant does not use the tunable. */
        const int current = clf_plan_stage(s->best, index)->tunables[i];
        kept_length = (int)strlen(s->outcome->choices);
        for (size_t k = 0; current && k < CLF_COUNT(tunable->candidates) && tunable->candidates[k];
             k++)
            if (tunable->candidates[k] != current)
                try_choice(s, kept_length, "%s.%s=%d", filter->name, tunable->name,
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

/* Times the winner against the defaults once more, because it may have won by luck. The defaults
 * come back if it is no faster now, unless they were wrong. */
static clf_status confirm(search *s, bool were_defaults_wrong)
{
    tuning_outcome *outcome = s->outcome;
    double seconds[2] = {outcome->untuned_seconds, outcome->untuned_seconds};
    if (s->best != s->untuned)
        CLF_TRY(time_alternately(s, (clf_plan *[]){s->untuned, s->best}, seconds, s->err));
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
    if (s->request->example)
        CLF_TRY(prepare_small(s));
    clf_error fault;
    const bool were_defaults_wrong = check_small(s, "", &fault) != CLF_OK;
    s->is_best_wrong = were_defaults_wrong;
    if (were_defaults_wrong)
        printf("  thrown out, the default: %s\n", fault.message);
    for (size_t i = 0; clf_plan_stage(s->untuned, i); i++)
        if (is_first_of_its_filter(s->untuned, i))
            tune_stage(s, i);
    if (s->is_best_wrong)
        return CLF_FAIL(s->err, CLF_ERROR_PLUGIN, "no candidate gives the right answer");
    CLF_TRY(confirm(s, were_defaults_wrong));
    return s->request->saves ? clf_plan_save_tuning(s->best, s->err) : CLF_OK;
}

clf_status tune(const tuning_request *request, tuning_outcome *outcome, clf_error *err)
{
    *outcome = (tuning_outcome){0};
    search s = {.request = request, .outcome = outcome, .err = err};
    const clf_status status = run_search(&s);
    release_large(&s);
    free_image_set(&s.small);
    free_image_set(&s.large);
    return status;
}
