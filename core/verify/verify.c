/* Checks one task: looks for a verdict, and otherwise chooses a miniature and tries it.
 *
 * A larger miniature reaches more of a kernel's paths, but some references take a millisecond for
 * each sample. So the miniature grows for as long as its reference stays quick.
 */
#include "internal.h"

#include <string.h>

/* The search for a miniature is to take no longer than this. */
#define SEARCH_SECONDS 0.025

enum { SIZE_COUNT = 6, FIRST_SEED = 1, SECOND_SEED = 2 };

/* Most extents are odd, so that work-groups and vectors stick out past the edges. */
static const int64_t picture_sizes[SIZE_COUNT][CLF_AXES] = {{4, 3, 1},   {7, 5, 1},   {17, 9, 1},
                                                            {35, 19, 1}, {71, 37, 1}, {141, 67, 1}};
static const int64_t volume_sizes[SIZE_COUNT][CLF_AXES] = {{2, 2, 2},  {5, 3, 3},   {7, 5, 4},
                                                           {11, 7, 7}, {19, 11, 9}, {35, 19, 18}};

/* This says how many of the real task's programs a miniature runs. */
typedef enum likeness { NO_MINIATURE, NO_PROGRAM, SOME_PROGRAMS, SAME_PROGRAMS } likeness;

static bool has_program(const recording *recorded, const char *entry)
{
    for (size_t i = 0; i < recorded->launches.count; i++)
        if (strcmp(recorded->strings.chars + recorded->launches.at[i].entry, entry) == 0)
            return true;
    return false;
}

static likeness likeness_of(const miniature *mini, const task *real)
{
    if (!mini)
        return NO_MINIATURE;
    const recording *wanted = &real->recorded;
    size_t shared = 0;
    for (size_t i = 0; i < wanted->launches.count; i++)
        shared +=
            has_program(&mini->task.recorded, wanted->strings.chars + wanted->launches.at[i].entry);
    return shared == wanted->launches.count ? SAME_PROGRAMS : shared ? SOME_PROGRAMS : NO_PROGRAM;
}

static miniature_recipe recipe_for(const task *real, int size, bool drops_arguments)
{
    const int64_t *whole = real->stage->given[0]->shape.extent;
    const int64_t *most = whole[CLF_Z] > 1 ? volume_sizes[size] : picture_sizes[size];
    miniature_recipe recipe = {.drops_arguments = drops_arguments};
    for (int axis = 0; axis < CLF_AXES; axis++)
        recipe.extent[axis] = clf_min(most[axis], whole[axis]);
    return recipe;
}

static double pixel_count(const task *real, int size)
{
    const miniature_recipe recipe = recipe_for(real, size, false);
    return (double)clf_volume(recipe.extent);
}

/* Returns the largest size that has at most `pixels` and is larger than `size`, or SIZE_COUNT. */
static int next_size(const task *real, int size, double pixels)
{
    for (int next = SIZE_COUNT - 1; next > size; next--)
        if (pixel_count(real, next) <= pixels && pixel_count(real, next) > pixel_count(real, size))
            return next;
    return SIZE_COUNT;
}

/* Tries ever larger miniatures, and judges from each one's time how large the next may be. `*best`
 * gets the largest of those that are most like the real task, with its results expected. */
static clf_status search(const task *real, bool drops_arguments, const check_settings *settings,
                         miniature **best, clf_error *err)
{
    const double deadline = os_seconds() + SEARCH_SECONDS;
    for (int size = 0; size < SIZE_COUNT;) {
        const miniature_recipe recipe = recipe_for(real, size, drops_arguments);
        const double start = os_seconds();
        miniature *mini;
        clf_status status = miniature_create(real, &recipe, settings, &mini, err);
        const double created = os_seconds();
        if (!status)
            status = expect_results(mini, FIRST_SEED, err);
        const double end = os_seconds();
        if (!status && likeness_of(mini, real) >= likeness_of(*best, real)) {
            miniature_destroy(best);
            *best = mini;
        } else {
            miniature_destroy(&mini);
        }
        /* Any other failure only means that the filters refuse this size. */
        if (status == CLF_ERROR_MEMORY)
            return status;
        /* Making a miniature takes the same time at any size, while its reference's time grows. */
        const double growth = (deadline - end - (created - start)) / (end - created);
        size = status ? size + 1 : next_size(real, size, growth * pixel_count(real, size));
    }
    return CLF_OK;
}

/* A sample that lies right on a threshold may go either way, so a fault must show twice. */
static clf_status judge_twice(miniature *mini, device *dev, clf_error *fault, clf_error *err)
{
    CLF_TRY(judge_results(mini, dev, fault, err));
    if (!fault->status)
        return CLF_OK;
    CLF_TRY(expect_results(mini, SECOND_SEED, err));
    return judge_results(mini, dev, fault, err);
}

/* The trial has a queue of its own, because the device's may be waiting for a host's event. */
static clf_status try_miniature(miniature *mini, device *dev, clf_error *fault, clf_error *err)
{
    device twin;
    CLF_TRY(device_open_twin(dev, &twin, err));
    const clf_status status = judge_twice(mini, &twin, fault, err);
    device_close_twin(dev, &twin);
    return status;
}

static clf_status reach_verdict(const task *t, device *dev, const check_settings *settings,
                                const verdict_keys *keys, clf_error *fault, clf_error *err)
{
    miniature *mini = NULL;
    clf_status status = search(t, false, settings, &mini, err);
    if (!status && !mini)
        status = search(t, true, settings, &mini, err);
    if (!status && mini)
        status = try_miniature(mini, dev, fault, err);
    /* The real programs have been built, so a plugin's failure here concerns only the miniature. So
     * does a kernel's giving up on the miniature's samples. */
    const bool cannot_be_checked = status ? status == CLF_ERROR_PLUGIN : !mini;
    miniature_destroy(&mini);
    if (cannot_be_checked) {
        fault->status = CLF_OK;
        verdict_waive(dev, keys);
        return CLF_OK;
    }
    if (!status)
        verdict_store(dev, keys, fault);
    return status;
}

clf_status verify_task(task *t, device *dev, const check_settings *settings, clf_error *err)
{
    /* A miniature is made from a filter's arguments, and a selection has none. A stage on the host
     * has no kernels. */
    if (is_selection(t->stage) || t->stage->filter->about.on_host)
        return CLF_OK;
    for (int i = 0; i < stage_count(t); i++)
        if (!stage_at(t, i)->filter->about.reference)
            return CLF_OK;
    const piece boxes = t->recorded.boxes;
    CLF_TRY(task_prepare(t, dev, &boxes, NULL, err));
    verdict_keys keys;
    clf_error fault = {0};
    clf_status status = verdict_keys_init(&keys, t, err);
    if (!status && !verdict_load(dev, &keys, &fault))
        status = reach_verdict(t, dev, settings, &keys, &fault, err);
    verdict_keys_free(&keys);
    if (status || !fault.status)
        return status;
    return CLF_FAIL(err, CLF_ERROR_DEVICE,
                    "%s: its kernels fail the self-check on %s with driver %s: %s. Try a newer "
                    "driver, and please report this with the file from clfilter-check --report. "
                    "CLFILTER_SELF_CHECK=off turns the check off",
                    describe_task(t).chars, dev->facts->info.name, dev->facts->info.driver,
                    fault.message);
}
