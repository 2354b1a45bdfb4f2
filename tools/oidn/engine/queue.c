/* Runs a device's asynchronous calls in order. Filters and copies between buffers must share one
 * order, and a copy in host memory is nothing that an OpenCL queue could hold. */
#include "engine.h"

#include "os/thread.h"

#include <stdlib.h>
#include <string.h>

typedef struct job {
    struct job *next;
    job_function *run;
    max_align_t arguments[];
} job;

struct job_queue {
    os_mutex lock;
    os_condition has_changed;
    os_thread worker;
    job *first, *last; /* These jobs have not started. */
    uint64_t added, done;
    bool is_closing;
    clf_error failure;
};

job_queue *job_queue_create(void)
{
    job_queue *queue = calloc(1, sizeof *queue);
    if (queue) {
        os_mutex_init(&queue->lock);
        os_condition_init(&queue->has_changed);
    }
    return queue;
}

static void run_jobs(void *argument)
{
    job_queue *queue = argument;
    os_mutex_lock(&queue->lock);
    while (queue->first || !queue->is_closing) {
        job *next = queue->first;
        if (!next) {
            os_condition_wait(&queue->has_changed, &queue->lock);
            continue;
        }
        queue->first = next->next;
        os_mutex_unlock(&queue->lock);
        clf_error err;
        const clf_status status = next->run(next->arguments, &err);
        free(next);
        os_mutex_lock(&queue->lock);
        if (status && !queue->failure.status)
            clf_error_set(&queue->failure, status, "%s", err.message);
        queue->done++;
        os_condition_broadcast(&queue->has_changed);
    }
    os_mutex_unlock(&queue->lock);
}

void job_queue_destroy(job_queue *queue)
{
    os_mutex_lock(&queue->lock);
    queue->is_closing = true;
    os_condition_broadcast(&queue->has_changed);
    os_mutex_unlock(&queue->lock);
    os_thread_join(&queue->worker);
    os_condition_destroy(&queue->has_changed);
    os_mutex_destroy(&queue->lock);
    free(queue);
}

clf_status job_queue_add(job_queue *queue, job_function *run, const void *arguments, size_t bytes,
                         clf_error *err)
{
    job *added = calloc(1, sizeof *added + bytes);
    if (!added)
        return OUT_OF_MEMORY(err);
    added->run = run;
    memcpy(added->arguments, arguments, bytes);

    os_mutex_lock(&queue->lock);
    const bool has_worker =
        queue->worker.is_started || os_thread_start(&queue->worker, run_jobs, queue);
    if (has_worker) {
        *(queue->first ? &queue->last->next : &queue->first) = added;
        queue->last = added;
        queue->added++;
        os_condition_broadcast(&queue->has_changed);
    }
    os_mutex_unlock(&queue->lock);
    if (has_worker)
        return CLF_OK;
    free(added);
    return CLF_FAIL(err, CLF_ERROR_MEMORY, "no thread could be started");
}

void job_queue_wait(job_queue *queue)
{
    os_mutex_lock(&queue->lock);
    for (const uint64_t awaited = queue->added; queue->done < awaited;)
        os_condition_wait(&queue->has_changed, &queue->lock);
    os_mutex_unlock(&queue->lock);
}

clf_status job_queue_finish(job_queue *queue, clf_error *err)
{
    job_queue_wait(queue);
    os_mutex_lock(&queue->lock);
    const clf_status status = queue->failure.status;
    if (status)
        *err = queue->failure;
    queue->failure.status = CLF_OK;
    os_mutex_unlock(&queue->lock);
    return status;
}
