/* A pool of threads that share short jobs on the host, such as packing an image.
 *
 * Starting a thread takes about as long as such a job, so the threads start with the first job that
 * needs them, and stay until the pool is freed.
 */
#ifndef CLF_THREAD_POOL_H
#define CLF_THREAD_POOL_H

#include "base.h"

#include <stdatomic.h>

/* A machine with more cores keeps the others for the host's own work. */
enum { MAX_POOL_THREADS = 16 };

/* Does part number `index` of a job's `count` parts. */
typedef void pool_work(const void *job, int64_t index, int64_t count);

typedef struct thread_pool {
    int size; /* So many threads work on a job, the caller included. It never changes. */

    /* The caller holds this lock during a job. It guards the fields below. */
    os_mutex turn;
    os_thread helpers[MAX_POOL_THREADS - 1];
    pool_work *work;
    const void *job;
    int64_t part_count;

    _Atomic int64_t untaken_parts, unfinished_parts;
    atomic_bool is_closing;
    os_mutex sleep; /* Threads wait for the conditions with this. */
    os_condition has_work, is_done;
} thread_pool;

/* Prepares a zeroed pool, which must then stay at one address. */
void thread_pool_init(thread_pool *pool);

/* Ends the threads. No job may be under way. */
void thread_pool_free(thread_pool *pool);

/* Calls `work` once for each of `count` parts, on this thread and the pool's, and returns when all
 * are done. The parts start in order. Any thread may call this, and the jobs then take turns. */
void thread_pool_run(thread_pool *pool, pool_work *work, const void *job, int64_t count);

#endif
