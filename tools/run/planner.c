/* Keeps the plans that jobs have made, for later jobs with inputs that are alike. */
#include "run.h"

#include <stdlib.h>

/* Idle plans hold on to device memory, so only the latest are kept. */
enum { MOST_IDLE_PLANS = 8, MOST_IDLE_BYTES = 1 << 30 };

struct kept_plan {
    kept_plan *next; /* was used earlier */
    clf_plan *plan;
    clf_plan_options options;
    uint64_t bytes;
    int users;
};

static void discard(kept_plan **link)
{
    kept_plan *kept = *link;
    *link = kept->next;
    clf_plan_destroy(&kept->plan);
    free(kept);
}

/* Under a budget of the user's, no idle plan may add to the memory of a new one. */
static void discard_idle(planner *p)
{
    uint64_t bytes = 0, count = 0;
    for (kept_plan **link = &p->latest; *link;) {
        const bool is_idle = (*link)->users == 0;
        bytes += is_idle ? (*link)->bytes : 0;
        count += is_idle;
        if (is_idle &&
            (count > MOST_IDLE_PLANS || bytes > MOST_IDLE_BYTES || (*link)->options.memory))
            discard(link);
        else
            link = &(*link)->next;
    }
}

/* Takes it out of the list. */
static kept_plan *take_suitable(planner *p, const clf_image *const *inputs, size_t count,
                                const clf_plan_options *options)
{
    for (kept_plan **link = &p->latest, *kept; (kept = *link); link = &kept->next) {
        if (kept->options.host_memory == options->host_memory &&
            kept->options.frames_in_flight == options->frames_in_flight &&
            clf_plan_suits(kept->plan, inputs, count)) {
            *link = kept->next;
            return kept;
        }
    }
    return NULL;
}

static uint64_t bytes_in_use(const planner *p)
{
    uint64_t bytes = 0;
    for (const kept_plan *kept = p->latest; kept; kept = kept->next)
        bytes += kept->users ? kept->bytes : 0;
    return bytes;
}

static clf_status find_or_make(planner *p, const clf_image *const *inputs, size_t count,
                               const clf_plan_options *options, kept_plan **found, clf_error *err)
{
    while (!(*found = take_suitable(p, inputs, count, options)) &&
           bytes_in_use(p) > p->most_bytes_in_use)
        pthread_cond_wait(&p->returned, &p->lock);
    if (*found)
        return CLF_OK;
    discard_idle(p);
    kept_plan made = {.options = *options};
    CLF_TRY(clf_plan_create(p->graph, inputs, count, options, &made.plan, err));
    made.bytes = clf_plan_statistics(made.plan)->memory;
    if (!(*found = malloc(sizeof made))) {
        clf_plan_destroy(&made.plan);
        return OUT_OF_MEMORY(err);
    }
    **found = made;
    p->plans_made++;
    return CLF_OK;
}

clf_status planner_borrow(planner *p, const clf_image *const *inputs, size_t count,
                          const clf_plan_options *options, clf_plan **plan, clf_error *err)
{
    pthread_mutex_lock(&p->lock);
    kept_plan *kept;
    const clf_status status = find_or_make(p, inputs, count, options, &kept, err);
    if (!status) {
        kept->next = p->latest;
        kept->users++;
        p->latest = kept;
        *plan = kept->plan;
    }
    pthread_mutex_unlock(&p->lock);
    return status;
}

void planner_return(planner *p, const clf_plan *plan)
{
    pthread_mutex_lock(&p->lock);
    for (kept_plan *kept = p->latest; kept; kept = kept->next)
        kept->users -= kept->plan == plan;
    pthread_cond_broadcast(&p->returned);
    pthread_mutex_unlock(&p->lock);
}

void planner_free(planner *p)
{
    while (p->latest)
        discard(&p->latest);
    clf_graph_destroy(&p->graph);
}
