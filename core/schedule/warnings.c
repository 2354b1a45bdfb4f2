/* Tells the user when the budgets make a schedule slow, or when it cannot keep to the host's. */
#include "internal.h"

#include <inttypes.h>

static const char *cause_of(host_need need)
{
    if (need.kept >= need.slabs && need.kept >= need.single_slabs)
        return "a later pass needs a result, such as a projection, that is kept whole";
    if (need.single_slabs >= need.slabs)
        return "each part of the result needs most slices of an input, as after a transposition or "
               "with a large window";
    return "a slab has whole slices, with those that windows reach, and thinner ones would save "
           "little";
}

static bool warn_of_host_memory(const schedule *sched, const warnings *sink)
{
    const uint64_t budget = sched->given.options->host_memory;
    host_need need;
    if (!budget || largest_host_need(sched, &need, NULL) || host_bytes(need) <= budget)
        return false;
    warn(sink,
         "this pipeline needs %" PRIu64 " bytes of host memory, but the budget (--host-memory) is "
         "%" PRIu64 ", because %s",
         host_bytes(need), budget, cause_of(need));
    return true;
}

static bool warn_of_halos(const schedule *sched, const warnings *sink)
{
    if (sched->halo_factor <= MOST_HALO_FACTOR)
        return false;
    const clf_plan_options *options = sched->given.options;
    const char *remedy = !options->host_memory ? "the device's budget (--memory)"
                         : !options->memory    ? "the host's budget (--host-memory)"
                                               : "the budgets (--memory and --host-memory)";
    warn(sink, "the tiles are so small that their halos make %.1f times the work; raise %s",
         sched->halo_factor, remedy);
    return true;
}

bool warn_of_costs(const schedule *sched, const warnings *sink)
{
    /* The images of a box are all in the host's memory, so none of them streams. */
    if (sched->given.box)
        return false;
    const bool is_too_large = warn_of_host_memory(sched, sink);
    return warn_of_halos(sched, sink) || is_too_large;
}
