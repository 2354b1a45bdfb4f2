/* Keeps the plans that jobs have made, so that later jobs with like inputs need not plan again.
 * Any number of threads may share the cache, and may borrow the same plan at once. */
#ifndef CLF_RUN_PLAN_CACHE_H
#define CLF_RUN_PLAN_CACHE_H

#include "os/thread.h"

#include <clfilter/clfilter.h>

typedef struct cached_plan cached_plan;

typedef struct plan_cache {
    const clf_graph *graph; /* the graph that every plan is made from */
    /* While the borrowed plans need more device memory than this, a new plan has to wait. */
    uint64_t most_bytes_in_use;

    os_mutex lock; /* guards the fields below */
    os_condition plan_returned;
    cached_plan *latest; /* the head of a list, from the most to the least recently used */
    size_t plans_made;
} plan_cache;

/* Starts an empty cache for plans of `graph`, which must outlive the cache. */
void plan_cache_init(plan_cache *cache, const clf_graph *graph);

/* Lends a plan that suits the inputs, and makes one if there is none. Calls may differ only in
 * the options `host_memory` and `frames_in_flight`. Give the plan back with plan_cache_return. */
clf_status plan_cache_borrow(plan_cache *cache, const clf_image *const *inputs, size_t count,
                             const clf_plan_options *options, clf_plan **plan, clf_error *err);

/* Takes back a borrowed plan. `plan` may be NULL. */
void plan_cache_return(plan_cache *cache, const clf_plan *plan);

/* Destroys all plans, none of which may still be borrowed. */
void plan_cache_free(plan_cache *cache);

#endif
