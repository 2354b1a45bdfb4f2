/* Computes what a miniature should give, and judges what the device gives.
 *
 * A right kernel differs from the reference by its rounding errors, which the filter's tolerance
 * covers. But a later stage, or a threshold inside the filter, can make much of such an error. So
 * if a sample is off, the references run again with errors of that size put in on purpose. A sample
 * counts as wrong only if it is off by clearly more than those errors move it.
 */
#include "internal.h"

#include <fenv.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

/* These are shares of a stage's largest result. A filter with no examples states no tolerance. */
#define BASE_TOLERANCE     1e-4
#define UNSTATED_TOLERANCE 0.05
/* Terms that cancel leave an error of up to this share of the largest input. */
#define CANCELLATION 1e-6
/* A disturbed run changes each input sample by up to this share of itself. */
#define DISTURBANCE 1e-5
/* A user's formula can test for equality, which fails for some samples on any device. */
#define FORMULA_OUTLIERS 0.1

enum { DISTURBED_RUNS = 4, SAFETY_FACTOR = 2, UNDISTURBED = -1 };

typedef struct range {
    double least, most;
} range;

static range range_of(clf_type type)
{
    switch (type) {
    case CLF_F16: return (range){-65504, 65504};
    case CLF_F32: return (range){-FLT_MAX, FLT_MAX};
    default: return (range){clf_type_min(type), clf_type_max(type)};
    }
}

/* Unlike fmin and fmax, this keeps a NaN. */
static double within(double value, range limits)
{
    return value < limits.least ? limits.least : value > limits.most ? limits.most : value;
}

/* Returns the largest error that storing a value in this type adds. A device may flush denormals.
 */
static double storing_error(clf_type type, double value)
{
    if (type == CLF_F16)
        return fmax(fabs(value) * 0x1p-11, 0x1p-14);
    return clf_type_is_float(type) ? FLT_MIN : 0.5;
}

/* Steps a linear congruential generator, and returns a number from 0 to 1. */
static double next_random(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (double)(int64_t)(*state >> 40) * 0x1p-24;
}

static double largest_magnitude(const clf_array *array)
{
    double largest = 0;
    for (int64_t i = 0, count = clf_array_count(array); i < count; i++)
        if (fabs(array->samples[i]) > largest && fabs(array->samples[i]) <= FLT_MAX)
            largest = fabs(array->samples[i]);
    return largest;
}

/* Returns how far a right kernel's result at one of a stage's ports may be off, before rounding. */
static double tolerance_of(const miniature *mini, const stage *s, int port, const clf_array *arrays)
{
    const clf_filter *about = &s->filter->about;
    double share = about->examples[0].args ? 0 : UNSTATED_TOLERANCE, leftover = 0;
    for (const clf_example *example = about->examples; example->args; example++)
        share = fmax(share, example->tolerance);
    if (!about->pointwise) {
        share += mini->choice.variant->tolerance;
        leftover = CANCELLATION * largest_magnitude(&arrays[s->ports.in[0]->index]);
    }
    return (BASE_TOLERANCE + share) * largest_magnitude(&arrays[s->ports.out[port]->index]) +
           leftover;
}

/* ---- The references ----------------------------------------------------------------------- */

/* Runs the references of the task's stages, and leaves the last results unrounded. A disturbed run
 * rounds all arithmetic one way, and moves each stage's results to the end of their tolerance. */
static clf_status compute_task(miniature *mini, clf_array *arrays, int disturbance, clf_error *err)
{
    const int count = stage_count(&mini->task), usual_rounding = fegetround();
    for (int i = 0; i < count; i++) {
        const stage *s = stage_at(&mini->task, i);
        /* Half of the runs alternate, in case the errors of two stages would cancel. */
        const bool goes_up = (disturbance + disturbance / 2 * i) % 2 != 0;
        if (disturbance != UNDISTURBED)
            fesetround(goes_up ? FE_UPWARD : FE_DOWNWARD);
        const clf_status status =
            reference_stage(s, NULL, arrays, &mini->memory, (warnings){0}, err);
        fesetround(usual_rounding);
        if (status || i == count - 1)
            return status;
        const clf_array *result = &arrays[s->ports.out[0]->index];
        const double error = disturbance == UNDISTURBED ? 0 : tolerance_of(mini, s, 0, arrays);
        for (int64_t k = 0; k < clf_array_count(result); k++)
            result->samples[k] += goes_up ? error : -error;
        array_round(result, s->ports.out[0]->shape.type);
    }
    return CLF_OK;
}

/* The noise covers the range of an integer type, or 0 to 1 for floats. */
static void fill_with_noise(const clf_array *array, clf_type type, uint64_t *seed)
{
    const range limits = clf_type_is_float(type) ? (range){0, 1} : range_of(type);
    for (int64_t i = 0, count = clf_array_count(array); i < count; i++)
        array->samples[i] = limits.least + (limits.most - limits.least) * next_random(seed);
    array_round(array, type);
}

clf_status expect_results(miniature *mini, uint64_t seed, clf_error *err)
{
    const model *m = mini->model;
    for (size_t i = 0; i < m->input_count; i++) {
        clf_array *input = &mini->arrays[m->inputs[i]->index];
        CLF_TRY(array_create(&m->inputs[i]->shape, &mini->memory, input, err));
        fill_with_noise(input, m->inputs[i]->shape.type, &seed);
    }
    for (size_t i = 0; i < mini->task.stage->index; i++) {
        const stage *helper = m->stages.at[i];
        CLF_TRY(reference_stage(helper, NULL, mini->arrays, &mini->memory, (warnings){0}, err));
        for (int port = 0; port < helper->ports.output_count; port++)
            array_round(&mini->arrays[helper->ports.out[port]->index],
                        helper->ports.out[port]->shape.type);
    }
    return compute_task(mini, mini->arrays, UNDISTURBED, err);
}

/* Gives the arrays, by node, of a run whose inputs and arithmetic are slightly off. */
static clf_status compute_disturbed(miniature *mini, int disturbance, clf_array **made,
                                    clf_error *err)
{
    const wiring *ports = &mini->task.ports;
    clf_array *arrays = *made =
        arena_allocate(&mini->memory, mini->model->nodes.count, sizeof *arrays);
    if (!arrays)
        return OUT_OF_MEMORY(err);
    /* Each pair of runs moves the samples in opposite ways. */
    uint64_t seed = (uint64_t)disturbance / 2;
    const double size = disturbance % 2 ? DISTURBANCE : -DISTURBANCE;
    for (int port = 0; port < ports->input_count; port++) {
        const node *input = ports->in[port];
        if (!input)
            continue;
        const clf_array *exact = &mini->arrays[input->index];
        CLF_TRY(array_create(&input->shape, &mini->memory, &arrays[input->index], err));
        for (int64_t i = 0; i < clf_array_count(exact); i++)
            arrays[input->index].samples[i] =
                within(exact->samples[i] * (1 + size * (2 * next_random(&seed) - 1)),
                       range_of(input->shape.type));
    }
    return compute_task(mini, arrays, disturbance, err);
}

/* ---- The comparison ----------------------------------------------------------------------- */

/* This is what is known of one of the task's outputs. */
typedef struct evidence {
    const node *image;
    const clf_array *expected, *actual;
    double tolerance;
    clf_array doubt; /* Disturbed runs have moved each sample by up to this. */
} evidence;

static bool is_wrong(const evidence *e, int64_t i)
{
    const clf_type type = e->image->shape.type;
    /* Filters promise little about results that are not finite. */
    if (!isfinite(e->expected->samples[i]) || isinf(e->doubt.samples[i]))
        return false;
    const double expected = within(e->expected->samples[i], range_of(type));
    const double allowed =
        e->tolerance + storing_error(type, expected) + SAFETY_FACTOR * e->doubt.samples[i];
    return !(fabs(within(e->actual->samples[i], range_of(type)) - expected) <= allowed);
}

/* Returns whether more than `share` of the samples are wrong, and then describes the first. */
static bool find_fault(const evidence *e, double share, clf_error *fault)
{
    const int64_t count = clf_array_count(e->expected);
    int64_t wrong = 0, first = 0;
    for (int64_t i = 0; i < count; i++)
        if (is_wrong(e, i) && wrong++ == 0)
            first = i;
    if ((double)wrong <= share * (double)count)
        return false;
    clf_error_set(fault, CLF_ERROR_DEVICE,
                  "%" PRId64 " of %" PRId64 " samples are wrong, such as %.6g in place of %.6g",
                  wrong, count, e->actual->samples[first], e->expected->samples[first]);
    return true;
}

static void add_doubt(const evidence *e, const clf_array *disturbed)
{
    for (int64_t i = 0; i < clf_array_count(disturbed); i++) {
        const double moved = fabs(disturbed->samples[i] - e->expected->samples[i]);
        e->doubt.samples[i] = isnan(moved) ? INFINITY : fmax(e->doubt.samples[i], moved);
    }
}

static clf_status judge_output(miniature *mini, int port, const clf_array *actual, clf_error *fault,
                               clf_error *err)
{
    const task *t = &mini->task;
    const node *image = t->ports.out[port];
    evidence e = {.image = image,
                  .expected = &mini->arrays[image->index],
                  .actual = actual,
                  .tolerance = tolerance_of(mini, image->producer, port, mini->arrays)};
    CLF_TRY(array_create(&image->shape, &mini->memory, &e.doubt, err));
    bool has_formula = false;
    for (int i = 0; i < t->step_count; i++)
        has_formula |= t->steps[i].stage->generated != NULL;
    for (int run = 0; find_fault(&e, has_formula ? FORMULA_OUTLIERS : 0, fault); run++) {
        if (run == DISTURBED_RUNS)
            return CLF_OK;
        clf_array *disturbed;
        CLF_TRY(compute_disturbed(mini, run, &disturbed, err));
        add_doubt(&e, &disturbed[image->index]);
    }
    fault->status = CLF_OK;
    return CLF_OK;
}

clf_status judge_results(miniature *mini, device *dev, clf_error *fault, clf_error *err)
{
    clf_array actual[MAX_PORTS];
    fault->status = CLF_OK;
    CLF_TRY(run_task_alone(dev, &mini->task, mini->arrays, &mini->memory, actual, err));
    for (int port = 0; !fault->status && port < mini->task.ports.output_count; port++)
        CLF_TRY(judge_output(mini, port, &actual[port], fault, err));
    return CLF_OK;
}
