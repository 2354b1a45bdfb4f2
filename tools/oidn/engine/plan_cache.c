/* Keeps plans for the whole process, with their kernels, their weights on the device and their
 * buffers, so that a host's next frame finds everything in place.
 *
 * A plan takes its device memory when it first runs. Before a run, the plans that were used longest
 * ago are dropped until the rest fit the cache's limit.
 */
#include "engine.h"

#include "os/thread.h"

#include <stdlib.h>
#include <string.h>

#define MIB (UINT64_C(1) << 20)
/* More memory would make a plan hardly faster, and plans hold their memory between frames. */
#define MOST_PLAN_MEMORY        (4096 * MIB)
#define MOST_SHARED_PLAN_MEMORY (1024 * MIB)

enum {
    /* A frame with prefiltered guides takes three plans. The cache has room for that many of the
     * largest, and they leave half of the device's memory to the host's renderer. */
    PLANS_IN_FRAME = 3,
    /* The cache keeps this many plans that no filter uses. Even a tiny image's plan has its own
     * copy of the weights, which may take 60 MB on both the host and the device. */
    MAX_IDLE_PLANS = 8,
};

struct denoiser {
    denoiser *next;
    recipe recipe;
    size_t users;
    clf_plan *plan;       /* This is NULL after the plan has been dropped. */
    uint64_t held_memory; /* This is 0 until the plan runs. */
    char weights[];       /* The recipe points at this copy. */
};

/* `plan_lock` is held while plans are made, run or dropped, and guards `plan` and `held_memory`.
 * `list_lock` is held only briefly, so that a known recipe is found while another filter runs. It
 * guards `users`. To change the list, a thread takes both, in this order. */
static os_mutex plan_lock = OS_MUTEX_INITIALIZER, list_lock = OS_MUTEX_INITIALIZER;
/* The list starts with the denoiser that was made or run last. */
static denoiser *newest;

static uint64_t least_of(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t largest_plan_memory(void)
{
    const clf_device_info *device = the_engine()->device;
    return least_of(device->memory / 2 / PLANS_IN_FRAME,
                    device->shares_host_memory ? MOST_SHARED_PLAN_MEMORY : MOST_PLAN_MEMORY);
}

static bool is_idle(const denoiser *d)
{
    os_mutex_lock(&list_lock);
    const bool has_users = d->users > 0;
    os_mutex_unlock(&list_lock);
    return !has_users;
}

/* Frees the denoisers that have neither a plan nor a user. The caller holds `plan_lock`. */
static void forget_unused(void)
{
    os_mutex_lock(&list_lock);
    for (denoiser **link = &newest, *d; (d = *link);) {
        if (d->plan || d->users) {
            link = &d->next;
        } else {
            *link = d->next;
            free(d);
        }
    }
    os_mutex_unlock(&list_lock);
}

/* Drops all but the newest plans that fit these limits. The caller holds `plan_lock`. */
static void trim(size_t most_idle_plans, uint64_t most_memory)
{
    size_t idle_plans = 0;
    uint64_t memory = 0;
    for (denoiser *d = newest; d; d = d->next) {
        const bool is_surplus = d->plan && is_idle(d) && ++idle_plans > most_idle_plans;
        if (is_surplus || d->held_memory > most_memory - memory) {
            clf_plan_destroy(&d->plan);
            d->held_memory = 0;
        }
        memory += d->held_memory;
    }
    forget_unused();
}

/* Puts a denoiser that has a plan at the start of the list, and makes room for it. The caller holds
 * `plan_lock`. */
static void make_newest(denoiser *d)
{
    os_mutex_lock(&list_lock);
    denoiser **link = &newest;
    while (*link && *link != d)
        link = &(*link)->next;
    if (*link)
        *link = d->next;
    d->next = newest;
    newest = d;
    os_mutex_unlock(&list_lock);
    const uint64_t limit = PLANS_IN_FRAME * largest_plan_memory();
    trim(MAX_IDLE_PLANS, limit > d->held_memory ? limit : d->held_memory);
}

void drop_cached_plans(void)
{
    os_mutex_lock(&plan_lock);
    trim(0, 0);
    os_mutex_unlock(&plan_lock);
}

/* Returns the denoiser of a recipe with one more user, or NULL if there is none. */
static denoiser *find_denoiser(const recipe *wanted)
{
    os_mutex_lock(&list_lock);
    denoiser *d = newest;
    while (d && !recipes_are_equal(&d->recipe, wanted))
        d = d->next;
    if (d)
        d->users++;
    os_mutex_unlock(&list_lock);
    return d;
}

/* The caller holds `plan_lock`. */
static clf_status add_denoiser(const recipe *wanted, denoiser **added, clf_error *err)
{
    denoiser *d = calloc(1, sizeof *d + wanted->weight_bytes);
    if (!d)
        return OUT_OF_MEMORY(err);
    d->recipe = *wanted;
    d->users = 1;
    if (wanted->weights)
        d->recipe.weights = memcpy(d->weights, wanted->weights, wanted->weight_bytes);
    const clf_status status = recipe_plan(&d->recipe, &d->plan, err);
    if (status)
        free(d);
    else
        make_newest(*added = d);
    return status;
}

clf_status denoiser_acquire(const recipe *wanted, denoiser **found, clf_error *err)
{
    recipe r = *wanted;
    r.memory = least_of(r.memory, largest_plan_memory());
    *found = find_denoiser(&r);
    if (*found)
        return CLF_OK;
    os_mutex_lock(&plan_lock);
    /* Another thread may have planned the same recipe meanwhile. */
    *found = find_denoiser(&r);
    const clf_status status = *found ? CLF_OK : add_denoiser(&r, found, err);
    os_mutex_unlock(&plan_lock);
    return status;
}

void denoiser_release(denoiser *d)
{
    os_mutex_lock(&list_lock);
    if (d)
        d->users--;
    os_mutex_unlock(&list_lock);
}

/* Sets `*may_retry` if the run has failed for want of memory, and has not yet overwritten any
 * input. The caller holds `plan_lock`. */
static clf_status run_plan(denoiser *d, const clf_image images[ROLES],
                           const clf_run_options *options, bool *may_retry, clf_error *err)
{
    if (!d->plan)
        CLF_TRY(recipe_plan(&d->recipe, &d->plan, err));
    d->held_memory = clf_plan_statistics(d->plan)->memory;
    make_newest(d);

    const clf_image *inputs[] = {&images[MAIN], &images[ALBEDO], &images[NORMAL]};
    const clf_image *output = &images[OUTPUT];
    const size_t count = images[NORMAL].channels ? 3 : images[ALBEDO].channels ? 2 : 1;
    const clf_status status = clf_plan_run(d->plan, inputs, count, &output, 1, options, err);

    /* When memory runs out, the core goes on with smaller tiles if it can. The other plans then
     * give up their memory, and this one goes too, so that its next run has large tiles again. */
    const clf_plan_stats *done = clf_plan_statistics(d->plan);
    *may_retry = status == CLF_ERROR_MEMORY && done->downloads == 0;
    if (status == CLF_ERROR_MEMORY || done->memory < d->held_memory)
        trim(0, 0);
    return status;
}

clf_status denoiser_run(denoiser *d, const clf_image images[ROLES], const clf_run_options *options,
                        clf_error *err)
{
    bool may_retry = false;
    os_mutex_lock(&plan_lock);
    clf_status status = run_plan(d, images, options, &may_retry, err);
    if (may_retry)
        status = run_plan(d, images, options, &may_retry, err);
    os_mutex_unlock(&plan_lock);
    return status;
}
