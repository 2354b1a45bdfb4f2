/* Shares the parts of a job between threads. Each thread takes the next part when it is free, so a
 * thread that wakes late, or shares its core, holds nothing up. */
#include "thread_pool.h"

#include "os/process.h"

/* The jobs of one transfer follow each other more quickly than a thread can sleep and wake. So a
 * thread polls for this long before it sleeps. */
#define POLL_SECONDS 200e-6

void thread_pool_init(thread_pool *pool)
{
    pool->size = (int)clf_min(os_usable_processor_count(), MAX_POOL_THREADS);
    os_mutex_init(&pool->turn);
    os_mutex_init(&pool->sleep);
    os_condition_init(&pool->has_work);
    os_condition_init(&pool->is_done);
}

static bool needs_helpers(const thread_pool *pool)
{
    return pool->untaken_parts > 0 || pool->is_closing;
}

static bool job_is_done(const thread_pool *pool)
{
    return pool->unfinished_parts == 0;
}

static void wait_until(thread_pool *pool, bool (*holds)(const thread_pool *), os_condition *changed)
{
    for (const double end = os_seconds() + POLL_SECONDS; os_seconds() < end;)
        if (holds(pool))
            return;
    os_mutex_lock(&pool->sleep);
    if (!holds(pool))
        os_condition_wait(changed, &pool->sleep);
    os_mutex_unlock(&pool->sleep);
}

static void announce(thread_pool *pool, os_condition *changed)
{
    os_mutex_lock(&pool->sleep);
    os_condition_broadcast(changed);
    os_mutex_unlock(&pool->sleep);
}

/* A job cannot end while a part of it is taken, so only then may a helper read the job's fields. */
static void take_parts(thread_pool *pool)
{
    for (int64_t left = pool->untaken_parts; left > 0;) {
        if (!atomic_compare_exchange_weak(&pool->untaken_parts, &left, left - 1))
            continue;
        pool->work(pool->job, pool->part_count - left, pool->part_count);
        if (--pool->unfinished_parts == 0)
            announce(pool, &pool->is_done);
        left = pool->untaken_parts;
    }
}

static void help(void *argument)
{
    thread_pool *pool = argument;
    while (!pool->is_closing) {
        take_parts(pool);
        wait_until(pool, needs_helpers, &pool->has_work);
    }
}

void thread_pool_run(thread_pool *pool, pool_work *work, const void *job, int64_t count)
{
    if (count == 1) {
        work(job, 0, 1);
        return;
    }
    os_mutex_lock(&pool->turn);
    pool->work = work;
    pool->job = job;
    pool->part_count = count;
    pool->unfinished_parts = count;
    pool->untaken_parts = count;
    announce(pool, &pool->has_work);
    /* If the system has no thread to give, the others do its share. */
    for (int64_t i = 0; i < clf_min(count, pool->size) - 1; i++)
        if (!pool->helpers[i].is_started)
            os_thread_start(&pool->helpers[i], help, pool);
    take_parts(pool);
    while (!job_is_done(pool))
        wait_until(pool, job_is_done, &pool->is_done);
    os_mutex_unlock(&pool->turn);
}

void thread_pool_free(thread_pool *pool)
{
    pool->is_closing = true;
    announce(pool, &pool->has_work);
    for (size_t i = 0; i < CLF_COUNT(pool->helpers); i++)
        os_thread_join(&pool->helpers[i]);
    os_condition_destroy(&pool->is_done);
    os_condition_destroy(&pool->has_work);
    os_mutex_destroy(&pool->sleep);
    os_mutex_destroy(&pool->turn);
}
