/* Decides what to give up so that a failed run may work the next time.
 *
 * If memory ran out, the budget shrinks, which makes the tiles smaller. If a task's kernel failed,
 * or gave wrong results in the self-check, its stage loses one thing for each try: first fusion,
 * then its saved tuning, then the vendor's own instructions, and then one variant after another. If
 * the kernels work but have given up on the data, the stage goes straight to its next variant.
 */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

/* Tiles that need less memory than this are so small that a run would take for ever. */
enum { LEAST_MEMORY = 1 << 20 };

/* If there is no memory for the copy, only the warning is lost. */
static void keep_cause(char **kept, const char *cause)
{
    free(*kept);
    *kept = strdup(cause);
}

static bool reduce_budgets(executor *e, size_t count, const clf_error *cause)
{
    /* The first device stands for all, because devices that share a run have the same tiles. */
    if (e->replicas[0].schedule->memory <= LEAST_MEMORY)
        return false;
    keep_cause(&e->replicas[0].budget_fallback.cause, cause->message);
    for (replica *rep = e->replicas; rep < e->replicas + count; rep++)
        if (rep->schedule)
            rep->reduced_budget = rep->schedule->memory / 4 * 3;
    return true;
}

/* Adds the next restriction to a task's stage. Returns false if there is none left. */
static bool restrict_further(const task *t)
{
    kernel_choice *choice = t->choice;
    restrictions *restricted = &choice->restricted;
    if (task_is_fused(t)) {
        restricted->no_fusion = true;
        return true;
    }
    if (choice->uses_saved_tuning) {
        restricted->no_saved_tuning = true;
        return true;
    }
    /* What is left is to take other kernels. A plan with any `tuning` setting does not, for any of
     * its stages: its host is trying kernels out, and must hear which of them fail. */
    if (choice->tuning->settings.count > 0)
        return false;
    const bool is_nvidia = choice->facts->traits.nvidia_capability != 0;
    if (is_nvidia && !restricted->no_vendor_code) {
        /* Every variant is different code now, so each gets another chance. */
        restricted->no_vendor_code = true;
        restricted->failed_variants = 0;
    } else if (has_other_variant(choice)) {
        restricted->failed_variants |= variant_bit(choice, choice->variant);
    } else {
        return false;
    }
    /* The other kernels may well work with fusion and tuning. */
    restricted->no_fusion = restricted->no_saved_tuning = false;
    return true;
}

/* Restricts the failed stage on the other devices too, because each failure of theirs would cost
 * another try. */
static bool restrict_stage(executor *e, size_t count, const task *failed, const clf_error *cause)
{
    if (!restrict_further(failed))
        return false;
    const kernel_choice *origin = failed->choice;
    const size_t index = failed->stage->index;
    for (replica *rep = e->replicas; rep < e->replicas + count; rep++) {
        kernel_choice *choice = &rep->choices[index];
        if (choice == origin) {
            keep_cause(&rep->fallbacks[index].cause, cause->message);
            continue;
        }
        /* Fusion fails when two plugins' sources clash, which they do on any device. The other
         * restrictions apply only to a device that runs the same kernels. */
        choice->restricted.no_fusion = origin->restricted.no_fusion;
        if (choice->facts->traits.is_cpu == origin->facts->traits.is_cpu &&
            choice->variant == origin->variant)
            choice->restricted = origin->restricted;
    }
    return true;
}

/* Bars a variant that has given up on the data, on all devices, because any may get that data next.
 */
static bool leave_variant(executor *e, size_t count, const task *t, const char *cause)
{
    const kernel_choice *origin = t->choice;
    if (origin->is_forced || !has_other_variant(origin))
        return false;
    const size_t index = t->stage->index;
    for (replica *rep = e->replicas; rep < e->replicas + count; rep++)
        rep->choices[index].restricted.unfit_variants |= variant_bit(origin, origin->variant);
    keep_cause(&e->replicas[0].fallbacks[index].give_up_cause, cause);
    return true;
}

bool fall_back(executor *e, size_t count, clf_status status, const run_outcome *outcome,
               const clf_error *cause)
{
    if (outcome->give_up_cause)
        return leave_variant(e, count, outcome->failed_task, outcome->give_up_cause);
    if (status == CLF_ERROR_MEMORY)
        return reduce_budgets(e, count, cause);
    return outcome->failed_task && restrict_stage(e, count, outcome->failed_task, cause);
}

/* Names the restriction that was added last. Taking other kernels lifts the first two, so if
 * either of those holds, it is the newest. */
static const char *describe_loss(const restrictions *restricted)
{
    return restricted->no_fusion         ? "fusion"
           : restricted->no_saved_tuning ? "its saved tuning"
           : restricted->failed_variants ? "its fastest kernels"
                                         : "its NVIDIA kernels";
}

static void end_budget_fallback(replica *rep, bool has_worked, const warnings *sink)
{
    budget_fallback *fallback = &rep->budget_fallback;
    if (has_worked && fallback->cause)
        warn(sink, "the tiles are made smaller, because of this: %s", fallback->cause);
    if (!has_worked)
        rep->reduced_budget = fallback->confirmed;
    free(fallback->cause);
    *fallback = (budget_fallback){.confirmed = rep->reduced_budget};
}

static void end_stage_fallback(kernel_choice *choice, stage_fallback *fallback, bool has_worked,
                               const plan_settings *settings)
{
    const char *name = choice->stage->filter->about.name;
    if (has_worked && fallback->cause)
        warn(&settings->sink, "%s runs without %s, because of this: %s", name,
             describe_loss(&choice->restricted), fallback->cause);
    if (has_worked && fallback->give_up_cause &&
        !atomic_exchange(&settings->has_given_up[choice->stage->index], true))
        warn(&settings->sink, "%s runs without its fastest kernels, because of this: %s", name,
             fallback->give_up_cause);
    if (!has_worked)
        choice->restricted = fallback->confirmed;
    free(fallback->cause);
    free(fallback->give_up_cause);
    *fallback = (stage_fallback){.confirmed = choice->restricted};
}

void end_fallback(executor *e, size_t count, bool has_worked)
{
    const warnings *sink = &e->settings->sink;
    for (replica *rep = e->replicas; rep < e->replicas + count; rep++) {
        end_budget_fallback(rep, has_worked, sink);
        for (size_t i = 0; i < e->settings->model->stages.count; i++)
            end_stage_fallback(&rep->choices[i], &rep->fallbacks[i], has_worked, e->settings);
    }
}
