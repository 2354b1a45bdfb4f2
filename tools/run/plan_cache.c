/* Keeps plans in a list that is ordered by their last use, and discards the oldest idle ones. */
#include "plan_cache.h"

#include "common/cli.h"

#include <stdlib.h>

/* Idle plans hold on to device memory, so only the latest are kept. */
enum { MOST_IDLE_PLANS = 8, MOST_IDLE_BYTES = 1 << 30 };

struct cached_plan {
    cached_plan *next; /* the plan that was used before this one */
    clf_plan *plan;
    clf_plan_options options;
    uint64_t bytes; /* the device memory that the plan needs */
    int borrowers;
};

/* Destroys the entry that `link` points to, and closes the gap in the list. */
static void discard(cached_plan **link)
{
    cached_plan *entry = *link;
    *link = entry->next;
    clf_plan_destroy(&entry->plan);
    free(entry);
}

/* Discards the idle plans that exceed the limits, before a new plan is made. Under --memory all
 * idle plans go, because the new plan may need the whole budget. */
static void discard_idle(plan_cache *cache)
{
    uint64_t bytes = 0, count = 0;
    for (cached_plan **link = &cache->latest; *link;) {
        const bool is_idle = (*link)->borrowers == 0;
        bytes += is_idle ? (*link)->bytes : 0;
        count += is_idle;
        const bool is_over_limit = count > MOST_IDLE_PLANS || bytes > MOST_IDLE_BYTES;
        if (is_idle && (is_over_limit || (*link)->options.memory))
            discard(link);
        else
            link = &(*link)->next;
    }
}

/* Finds a plan that suits the inputs and takes it out of the list, or returns NULL. */
static cached_plan *take_suitable(plan_cache *cache, const clf_image *const *inputs, size_t count,
                                  const clf_plan_options *options)
{
    for (cached_plan **link = &cache->latest, *entry; (entry = *link); link = &entry->next) {
        if (entry->options.host_memory == options->host_memory &&
            entry->options.frames_in_flight == options->frames_in_flight &&
            clf_plan_suits(entry->plan, inputs, count)) {
            *link = entry->next;
            return entry;
        }
    }
    return NULL;
}

static uint64_t bytes_in_use(const plan_cache *cache)
{
    uint64_t bytes = 0;
    for (const cached_plan *entry = cache->latest; entry; entry = entry->next)
        bytes += entry->borrowers ? entry->bytes : 0;
    return bytes;
}

/* Gives an entry that is not in the list. The caller holds the lock, so two threads never make
 * the same plan. */
static clf_status find_or_make(plan_cache *cache, const clf_image *const *inputs, size_t count,
                               const clf_plan_options *options, cached_plan **found, clf_error *err)
{
    while (!(*found = take_suitable(cache, inputs, count, options)) &&
           bytes_in_use(cache) > cache->most_bytes_in_use)
        os_condition_wait(&cache->plan_returned, &cache->lock);
    if (*found)
        return CLF_OK;
    discard_idle(cache);
    cached_plan made = {.options = *options};
    CLF_TRY(clf_plan_create(cache->graph, inputs, count, options, &made.plan, err));
    made.bytes = clf_plan_statistics(made.plan)->memory;
    if (!(*found = malloc(sizeof made))) {
        clf_plan_destroy(&made.plan);
        return OUT_OF_MEMORY(err);
    }
    **found = made;
    cache->plans_made++;
    return CLF_OK;
}

void plan_cache_init(plan_cache *cache, const clf_graph *graph)
{
    *cache = (plan_cache){.graph = graph};
    os_mutex_init(&cache->lock);
    os_condition_init(&cache->plan_returned);
}

clf_status plan_cache_borrow(plan_cache *cache, const clf_image *const *inputs, size_t count,
                             const clf_plan_options *options, clf_plan **plan, clf_error *err)
{
    os_mutex_lock(&cache->lock);
    cached_plan *entry;
    const clf_status status = find_or_make(cache, inputs, count, options, &entry, err);
    if (!status) {
        entry->next = cache->latest;
        entry->borrowers++;
        cache->latest = entry;
        *plan = entry->plan;
    }
    os_mutex_unlock(&cache->lock);
    return status;
}

void plan_cache_return(plan_cache *cache, const clf_plan *plan)
{
    os_mutex_lock(&cache->lock);
    for (cached_plan *entry = cache->latest; entry; entry = entry->next)
        if (entry->plan == plan)
            entry->borrowers--;
    os_condition_broadcast(&cache->plan_returned);
    os_mutex_unlock(&cache->lock);
}

void plan_cache_free(plan_cache *cache)
{
    while (cache->latest)
        discard(&cache->latest);
    os_condition_destroy(&cache->plan_returned);
    os_mutex_destroy(&cache->lock);
}
