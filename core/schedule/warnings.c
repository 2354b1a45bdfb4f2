/* Tells the user when the budgets make a schedule slow, or when it cannot keep to the host's. */
#include "internal.h"

#include <inttypes.h>
#include <stdio.h>

/* Returns the name of the user's filter that the largest image on the host is kept for. That is the
 * one that makes it, or else the first that reads it. It returns NULL if no image is kept there. */
static const char *filter_with_largest_image(const schedule *sched)
{
    const model *m = sched->given.model;
    const char *name = NULL;
    uint64_t most = 0;
    for (size_t i = 0; i < m->stages.count; i++) {
        const stage *s = m->stages.at[i];
        for (int port = 0; port < 2 * MAX_PORTS; port++) {
            const node *image =
                port < MAX_PORTS ? s->ports.in[port] : s->ports.out[port - MAX_PORTS];
            if (!image || sched->materialised[image->index].home != ON_HOST)
                continue;
            const uint64_t bytes = box_bytes(image->shape.extent, &image->shape);
            if (bytes > most) {
                most = bytes;
                name = s->user_filter->about.name;
            }
        }
    }
    return name;
}

static bool warn_of_host_memory(const schedule *sched, const warnings *sink)
{
    const uint64_t budget = sched->given.options->host_memory;
    host_need need;
    if (!budget || largest_host_need(sched, &need, NULL) || host_bytes(need) <= budget)
        return false;
    char cause[256];
    if (need.kept >= need.slabs && need.kept >= need.single_slabs)
        snprintf(cause, sizeof cause, "%s keeps a whole image or table between passes",
                 filter_with_largest_image(sched));
    else
        snprintf(cause, sizeof cause, "%s",
                 need.single_slabs >= need.slabs
                     ? "each part of the result needs most slices of an input, as after a rotation "
                       "or a transposition, or with large windows"
                     : "a slab has whole slices, with those that windows reach, and thinner ones "
                       "would save little");
    warn(sink,
         "this pipeline needs %" PRIu64 " bytes of host memory, but the budget (--host-memory) is "
         "%" PRIu64 ", because %s",
         host_bytes(need), budget, cause);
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
