/* Runs a batch. Each thread takes one job at a time from start to end, so that decoding and
 * encoding fill the cores while the jobs take turns on the devices. */
#include "batch.h"

#include "batch_list.h"
#include "image_pool.h"
#include "os/os.h"
#include "os/process.h"
#include "os/shell.h"
#include "progress.h"

#include <clfilter/arrays.h>

#include <stdlib.h>
#include <string.h>

/* By default the images of the jobs under way get a quarter of the host's memory. The plans in use
 * get an eighth of the device's, because a plan with its transfer slots takes several times its
 * stated size. */
enum { HOST_MEMORY_DIVISOR = 4, DEVICE_MEMORY_DIVISOR = 8 };

typedef struct batch {
    session *shared;
    const batch_list *list;
    const batch_job **queue; /* the jobs of this shard that are not skipped */
    size_t count;
    uint64_t most_bytes; /* the limit on `bytes`, which a job may exceed only if it runs alone */

    os_mutex lock; /* guards the fields below */
    os_condition memory_freed;
    size_t taken, done, failed; /* `done` includes the jobs that failed. */
    uint64_t bytes;             /* the size of the images of the jobs under way */
    progress_bar bar;
    /* The first usage error, and the files of the jobs that failed with that same message. */
    clf_error usage_error;
    const char **usage_error_files;
    size_t usage_error_count;
} batch;

static bool outputs_exist(const batch_list *list, const batch_job *listed)
{
    bool exist = list->patterns->outputs.count > 0;
    for (size_t i = list->patterns->inputs.count; i < list->path_count; i++)
        exist &= os_exists(listed->paths[i]);
    return exist;
}

/* Queues the jobs of this shard, and returns how many of them --skip-existing left out. A job's
 * shard follows from its position in the whole list, so resuming does not move it to another. */
static size_t fill_queue(batch *b, const command *cmd)
{
    size_t skipped = 0;
    for (size_t i = 0; i < b->list->count; i++) {
        if (cmd->shards && (int64_t)(i + 1) % cmd->shards != cmd->shard % cmd->shards)
            continue;
        if (cmd->skips_existing && outputs_exist(b->list, &b->list->jobs[i]))
            skipped++;
        else
            b->queue[b->count++] = &b->list->jobs[i];
    }
    return skipped;
}

/* Waits until the job's images fit beside those of the other jobs, and then runs it. */
static clf_status run_within_memory(batch *b, job *j, clf_error *err)
{
    const uint64_t bytes = job_bytes(j);
    os_mutex_lock(&b->lock);
    while (b->bytes && b->bytes + bytes > b->most_bytes) {
        image_pool_clear();
        os_condition_wait(&b->memory_freed, &b->lock);
    }
    b->bytes += bytes;
    os_mutex_unlock(&b->lock);
    const clf_status status = job_run(j, err);
    os_mutex_lock(&b->lock);
    b->bytes -= bytes;
    os_condition_broadcast(&b->memory_freed);
    os_mutex_unlock(&b->lock);
    return status;
}

static clf_status do_job(batch *b, const batch_job *listed, clf_error *err)
{
    job_files files;
    batch_job_files(b->list, listed, &files);
    job *j;
    clf_status status = job_open(b->shared, &files, &j, err);
    if (!status)
        status = job_plan(j, err);
    for (size_t i = files.inputs.count; !status && i < b->list->path_count; i++)
        os_make_output_folders(listed->paths[i]);
    if (!status)
        status = run_within_memory(b, j, err);
    job_destroy(&j);
    return status;
}

/* Prints the error of a job. A usage error is held back: if every job has the same one, the
 * command itself is wrong, and run_queue says so once. The caller holds the lock. */
static void report_failure(batch *b, const clf_error *err)
{
    if (err->status == CLF_ERROR_USAGE && b->usage_error_count == 0)
        b->usage_error = *err;
    if (err->status == CLF_ERROR_USAGE && strcmp(err->message, b->usage_error.message) == 0)
        b->usage_error_files[b->usage_error_count++] = topic.file;
    else
        print_note(NULL, err->message);
}

/* Each thread runs this, and takes jobs from the queue until none is left. */
static void run_queued_jobs(void *argument)
{
    batch *b = argument;
    os_mutex_lock(&b->lock);
    while (b->taken < b->count) {
        const batch_job *listed = b->queue[b->taken++];
        os_mutex_unlock(&b->lock);
        topic.file = listed->paths[b->list->primary];
        clf_error err;
        const clf_status status = do_job(b, listed, &err);
        topic.frame = 0;
        os_mutex_lock(&b->lock);
        if (status)
            report_failure(b, &err);
        b->failed += status != CLF_OK;
        progress_show(&b->bar, (double)++b->done / (double)b->count);
    }
    os_mutex_unlock(&b->lock);
    image_pool_clear();
    topic.file = NULL;
}

/* Allows a thread for each core, and one more for each device, which keeps the cores busy while
 * a job waits for the device. */
static size_t default_thread_count(clf_context *ctx)
{
    return (size_t)clf_min(os_usable_processor_count() + (int64_t)device_count(ctx), MAX_JOBS);
}

/* Runs the queue on `count` threads, this one included, or on as many as can be started. */
static void run_on_threads(batch *b, size_t count)
{
    os_thread threads[MAX_JOBS];
    size_t started = 0;
    while (started + 1 < count && os_thread_start(&threads[started], run_queued_jobs, b))
        started++;
    run_queued_jobs(b);
    while (started > 0)
        os_thread_join(&threads[--started]);
    progress_clear();
}

/* Runs all queued jobs, and then reports the usage errors that were held back and the summary. */
static clf_status run_queue(batch *b, size_t skipped, clf_error *err)
{
    session *shared = b->shared;
    const command *cmd = shared->cmd;
    const clf_device_info *device;
    if (b->count) {
        CLF_TRY(clf_context_device(shared->ctx, &device, err));
        /* Under --memory, a new plan waits until no other plan is in use. */
        shared->plans.most_bytes_in_use =
            cmd->plan.memory ? 0 : device->memory / DEVICE_MEMORY_DIVISOR;
        const size_t wanted = cmd->jobs ? (size_t)cmd->jobs : default_thread_count(shared->ctx);
        shared->threads = wanted < b->count ? wanted : b->count;
        run_on_threads(b, shared->threads);
    }
    if (b->count && b->usage_error_count == b->count)
        return WRONG_COMMAND(err, "%s", b->usage_error.message);
    for (size_t i = 0; i < b->usage_error_count; i++) {
        topic.file = b->usage_error_files[i];
        print_note(NULL, b->usage_error.message);
    }
    topic.file = NULL;
    clf_error summary;
    clf_error_set(&summary, CLF_OK, "%zu done, %zu failed, %zu skipped; %zu plan%s",
                  b->done - b->failed, b->failed, skipped, shared->plans.plans_made,
                  shared->plans.plans_made == 1 ? "" : "s");
    if (b->failed)
        return CLF_FAIL(err, CLF_ERROR_FILE, "%s", summary.message);
    print_note(NULL, summary.message);
    return CLF_OK;
}

/* Carries out --explain, --profile or --repeat on the first job, without writing any file. */
static clf_status examine_first(const batch *b, clf_error *err)
{
    job_files files;
    batch_job_files(b->list, b->count ? b->queue[0] : b->list->jobs, &files);
    files.outputs.count = 0;
    return job_do(b->shared, &files, err);
}

clf_status run_batch(session *shared, clf_error *err)
{
    const command *cmd = shared->cmd;
    batch_list list;
    batch b = {.shared = shared, .list = &list, .most_bytes = cmd->plan.host_memory};
    if (!b.most_bytes)
        b.most_bytes = os_physical_memory() / HOST_MEMORY_DIVISOR;
    os_mutex_init(&b.lock);
    os_condition_init(&b.memory_freed);
    clf_status status = batch_list_make(cmd, &list, err);
    b.queue = (const batch_job **)calloc(list.count + 1, sizeof(batch_job *));
    b.usage_error_files = (const char **)calloc(list.count + 1, sizeof(char *));
    if (!status && (!b.queue || !b.usage_error_files))
        status = OUT_OF_MEMORY(err);
    if (!status) {
        const size_t skipped = fill_queue(&b, cmd);
        status = cmd->explain || cmd->profile || cmd->repeats ? examine_first(&b, err)
                                                              : run_queue(&b, skipped, err);
    }
    free((void *)b.queue);
    free((void *)b.usage_error_files);
    batch_list_free(&list);
    os_condition_destroy(&b.memory_freed);
    os_mutex_destroy(&b.lock);
    return status;
}
