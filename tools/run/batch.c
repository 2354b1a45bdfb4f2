/* Runs a batch. Each thread takes a job at a time from start to end, so that decoding and encoding
 * fill the cores while the jobs take turns on the devices. */
#include "run.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct batch {
    workshop *shop;
    const batch_list *list;
    const batch_job **queue;
    size_t count;
    uint64_t most_bytes; /* for the images of the jobs under way */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t memory_freed;
    size_t taken, done, failed;
    uint64_t bytes;
    progress_bar bar;
    /* The first fault that may be the command's own, and the jobs that had just that. */
    clf_error mistake;
    const char **mistaken;
    size_t mistaken_count;
} batch;

static bool outputs_exist(const batch_list *list, const batch_job *listed)
{
    bool exist = list->patterns->outputs.count > 0;
    for (size_t i = list->patterns->inputs.count; i < list->path_count; i++)
        exist &= access(listed->paths[i], F_OK) == 0;
    return exist;
}

/* A job's shard follows from its place in the whole list, so resuming does not move it. */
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

/* A failure shows when the file is written. */
static void make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU | S_IRWXG | S_IRWXO);
        *slash = '/';
    }
}

static clf_status run_within_memory(batch *b, job *j, clf_error *err)
{
    const uint64_t bytes = job_bytes(j);
    pthread_mutex_lock(&b->lock);
    while (b->bytes && b->bytes + bytes > b->most_bytes) {
        spares_free();
        pthread_cond_wait(&b->memory_freed, &b->lock);
    }
    b->bytes += bytes;
    pthread_mutex_unlock(&b->lock);
    const clf_status status = job_run(j, err);
    pthread_mutex_lock(&b->lock);
    b->bytes -= bytes;
    pthread_cond_broadcast(&b->memory_freed);
    pthread_mutex_unlock(&b->lock);
    return status;
}

static clf_status do_job(batch *b, const batch_job *listed, clf_error *err)
{
    job_files files;
    batch_job_files(b->list, listed, &files);
    job *j;
    clf_status status = job_open(b->shop, &files, &j, err);
    if (!status)
        status = job_plan(j, err);
    for (size_t i = files.inputs.count; !status && i < b->list->path_count; i++)
        make_folders(listed->paths[i]);
    if (!status)
        status = run_within_memory(b, j, err);
    job_destroy(&j);
    return status;
}

/* A mistake in the command is told once, at the end, when it is plain that no file escapes it. */
static void report(batch *b, const clf_error *err)
{
    if (err->status == CLF_ERROR_USAGE && b->mistaken_count == 0)
        b->mistake = *err;
    if (err->status == CLF_ERROR_USAGE && strcmp(err->message, b->mistake.message) == 0)
        b->mistaken[b->mistaken_count++] = topic.file;
    else
        print_note(NULL, err->message);
}

static void *work(void *argument)
{
    batch *b = argument;
    pthread_mutex_lock(&b->lock);
    while (b->taken < b->count) {
        const batch_job *listed = b->queue[b->taken++];
        pthread_mutex_unlock(&b->lock);
        topic.file = listed->paths[b->list->leader];
        clf_error err;
        const clf_status status = do_job(b, listed, &err);
        topic.frame = 0;
        pthread_mutex_lock(&b->lock);
        if (status)
            report(b, &err);
        b->failed += status != CLF_OK;
        progress_show(&b->bar, (double)++b->done / (double)b->count);
    }
    pthread_mutex_unlock(&b->lock);
    spares_free();
    topic.file = NULL;
    return NULL;
}

/* One more for each device keeps the cores busy while a job waits for it. */
static size_t usual_thread_count(clf_context *ctx)
{
    cpu_set_t cores;
    const int count = sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores);
    return (size_t)clf_min(count + (int64_t)device_count(ctx), MAX_JOBS);
}

static void work_on_threads(batch *b, size_t count)
{
    pthread_t threads[MAX_JOBS];
    size_t started = 0;
    while (started + 1 < count && pthread_create(&threads[started], NULL, work, b) == 0)
        started++;
    work(b);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    progress_clear();
}

static clf_status work_through(batch *b, size_t skipped, clf_error *err)
{
    workshop *shop = b->shop;
    const command *cmd = shop->cmd;
    const clf_device_info *device;
    if (b->count) {
        CLF_TRY(clf_context_device(shop->ctx, &device, err));
        /* With its lanes, a plan takes several times its own size. */
        shop->plans.most_bytes_in_use = cmd->plan.memory ? 0 : device->memory / 8;
        const size_t wanted = cmd->jobs ? (size_t)cmd->jobs : usual_thread_count(shop->ctx);
        shop->threads = wanted < b->count ? wanted : b->count;
        work_on_threads(b, shop->threads);
    }
    if (b->count && b->mistaken_count == b->count)
        return WRONG_COMMAND(err, "%s", b->mistake.message);
    for (size_t i = 0; i < b->mistaken_count; i++) {
        topic.file = b->mistaken[i];
        print_note(NULL, b->mistake.message);
    }
    topic.file = NULL;
    clf_error summary;
    clf_error_set(&summary, CLF_OK, "%zu done, %zu failed, %zu skipped; %zu plan%s",
                  b->done - b->failed, b->failed, skipped, shop->plans.plans_made,
                  shop->plans.plans_made == 1 ? "" : "s");
    if (b->failed)
        return CLF_FAIL(err, CLF_ERROR_FILE, "%s", summary.message);
    print_note(NULL, summary.message);
    return CLF_OK;
}

/* --explain, --profile and --repeat look at one job, and write nothing. */
static clf_status examine_first(const batch *b, clf_error *err)
{
    job_files files;
    batch_job_files(b->list, b->count ? b->queue[0] : b->list->jobs, &files);
    files.outputs.count = 0;
    return job_do(b->shop, &files, err);
}

clf_status run_batch(workshop *shop, clf_error *err)
{
    const command *cmd = shop->cmd;
    batch_list list;
    batch b = {shop, &list, .lock = PTHREAD_MUTEX_INITIALIZER,
               .memory_freed = PTHREAD_COND_INITIALIZER};
    b.most_bytes = cmd->plan.host_memory
                       ? cmd->plan.host_memory
                       : (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 4;
    clf_status status = batch_list_make(cmd, &list, err);
    b.queue = (const batch_job **)calloc(list.count + 1, sizeof(batch_job *));
    b.mistaken = (const char **)calloc(list.count + 1, sizeof(char *));
    if (!status && (!b.queue || !b.mistaken))
        status = OUT_OF_MEMORY(err);
    if (!status) {
        const size_t skipped = fill_queue(&b, cmd);
        status = cmd->explain || cmd->profile || cmd->repeats ? examine_first(&b, err)
                                                              : work_through(&b, skipped, err);
    }
    free((void *)b.queue);
    free((void *)b.mistaken);
    batch_list_free(&list);
    return status;
}
