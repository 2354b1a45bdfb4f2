/* What a plan gives up to make a failed run work: large tiles, or a stage's best kernels.
 *
 * A stage first loses what the core and the tuner added, then a vendor's instructions, and then
 * one variant after another. Nothing is told, or given up for good, before a try has worked.
 */
#include "run.h"

#include <stdlib.h>
#include <string.h>

/* Tiles that need less would take for ever. */
enum { LEAST_BUDGET = 1 << 20 };

static void keep_cause(setback *back, const clf_error *err)
{
    free(back->cause);
    back->cause = strdup(err->message);
}

static bool shrink_tiles(clf_plan *plan, size_t devices, const clf_error *err)
{
    if (plan->stats.memory <= LEAST_BUDGET)
        return false;
    keep_cause(&plan->setback, err);
    for (size_t i = 0; i < devices; i++)
        plan->team[i]->setback.now.budget = plan->team[i]->stats.memory / 4 * 3;
    return true;
}

/* Kernels that the host chose by name are not replaced. */
static bool simplify(const stage *s, concessions *lost)
{
    const bool may_replace = s->plan->tuning.count == 0;
    if (s->step_count > (s->filter->about.pointwise ? 1 : 0))
        lost->fusion = true;
    else if (s->uses_saved_tuning)
        lost->tuning = true;
    else if (may_replace && stage_traits(s)->nvidia_capability)
        *lost = (concessions){.vendor = true};
    else if (may_replace && has_spare_variant(s))
        *lost = (concessions){.vendor = lost->vendor,
                              .variants = lost->variants | variant_bit(s, s->variant)};
    else
        return false;
    return true;
}

/* The twins on other devices follow, since their own failure might come too late for a stream. */
static bool simplify_stage(clf_plan *plan, size_t devices, stage *culprit, const clf_error *err)
{
    if (!simplify(culprit, &culprit->setback.now))
        return false;
    keep_cause(&culprit->setback, err);
    size_t index = 0;
    while (culprit->plan->configured.at[index] != culprit)
        index++;
    for (size_t i = 0; i < devices; i++) {
        stage *twin = plan->team[i]->configured.at[index];
        twin->setback.now.fusion = culprit->setback.now.fusion;
        if (twin->plan->facts->traits.is_cpu == culprit->plan->facts->traits.is_cpu &&
            twin->variant == culprit->variant)
            twin->setback.now = culprit->setback.now;
    }
    return true;
}

bool retreat(const run *r, size_t devices, clf_status status)
{
    if (status != CLF_ERROR_MEMORY)
        return r->culprit && simplify_stage(r->plan, devices, r->culprit, r->err);
    return shrink_tiles(r->plan, devices, r->err);
}

static const char *loss_of(const stage *s)
{
    const concessions *lost = &s->setback.now;
    return lost->fusion     ? "fusion"
           : lost->tuning   ? "its saved tuning"
           : lost->variants ? "its fastest kernels"
                            : "its NVIDIA kernels";
}

static void settle(setback *back, bool has_worked)
{
    const concessions kept = has_worked ? back->now : back->settled;
    free(back->cause);
    *back = (setback){.now = kept, .settled = kept};
}

void retreat_end(clf_plan *plan, size_t devices, bool has_worked)
{
    const warnings *sink = &plan->context->sink;
    for (size_t i = 0; i < devices; i++) {
        clf_plan *member = plan->team[i];
        if (has_worked && member->setback.cause)
            warn(sink, "the tiles are made smaller, because of this: %s", member->setback.cause);
        settle(&member->setback, has_worked);
        for (size_t k = 0; k < member->configured.count; k++) {
            stage *s = member->configured.at[k];
            if (has_worked && s->setback.cause)
                warn(sink, "%s runs without %s, because of this: %s", s->filter->about.name,
                     loss_of(s), s->setback.cause);
            settle(&s->setback, has_worked);
        }
    }
}
