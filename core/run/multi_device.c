/* Shares the tiles of one run between several devices.
 *
 * The first device alone makes the materialised images, which are then copied to the others, so
 * that all work from the same statistics. After that each device, on a thread of its own, takes the
 * next tile whenever it is free. Only one slab of a streamed image is at hand, so the tiles are
 * shared out in rounds, one for each slab.
 */
#include "internal.h"

#include <math.h>
#include <stdlib.h>

/* A round is a range of a pass's tiles, which the devices take one by one. */
typedef struct tile_round {
    size_t pass_index;
    _Atomic int64_t next;
    int64_t end;
    atomic_bool has_failed;
    double work_before_pass, work_per_tile;
} tile_round;

/* This is a device other than the first, with its thread. */
typedef struct device_worker {
    run run;
    run_request request;
    tile_round *round;
    os_thread thread;
    clf_error error;
} device_worker;

typedef struct worker_list {
    device_worker *at;
    size_t count;
} worker_list;

/* Only the calling thread may poll the host. A worker is cancelled when that thread has stopped. */
static bool is_round_abandoned(void *worker)
{
    return ((device_worker *)worker)->round->has_failed;
}

static clf_status take_tiles(run *r, tile_round *round)
{
    pass *p = &r->schedule->passes.at[round->pass_index];
    clf_status status = CLF_OK;
    while (!status && !round->has_failed) {
        const int64_t number = round->next++;
        if (number >= round->end)
            break;
        /* The tiles that other devices have taken count as done. */
        const double tile_start = round->work_before_pass + (double)number * round->work_per_tile;
        r->progress.done = fmax(r->progress.done, tile_start);
        r->progress.tile_end = tile_start + round->work_per_tile;
        status = run_tile(r, p, tile_at(&p->grid, number));
    }
    /* The first device to fail has the cause. Any that fails later was only stopped by it. */
    const bool is_first_failure = status && !atomic_exchange(&round->has_failed, true);
    return is_first_failure ? status : CLF_OK;
}

static void work(void *argument)
{
    device_worker *worker = argument;
    worker->error.status = take_tiles(&worker->run, worker->round);
}

static clf_status run_round(run *r, worker_list workers, tile_round *round)
{
    /* A worker that gets no thread takes no tiles, and the other devices do its share. */
    const size_t count = (size_t)clf_min((int64_t)workers.count, round->end - round->next - 1);
    for (device_worker *worker = workers.at; worker < workers.at + count; worker++) {
        worker->round = round;
        os_thread_start(&worker->thread, work, worker);
    }
    clf_status status = take_tiles(r, round);
    for (device_worker *worker = workers.at; worker < workers.at + count; worker++) {
        os_thread_join(&worker->thread);
        r->has_delivered |= worker->run.has_delivered;
        if (!status && worker->error.status) {
            r->failed_task = worker->run.failed_task;
            status = CLF_FAIL(r->err, worker->error.status, "on %s: %s",
                              worker->run.dev->facts->info.name, worker->error.message);
        }
    }
    return status;
}

static clf_status share_pass(run *r, worker_list workers, size_t index)
{
    const pass *p = &r->schedule->passes.at[index];
    const int64_t total = tile_total(&p->grid), round_size = tiles_per_slab(r, p);
    const double work_before = r->progress.tile_end;
    for (int64_t first = 0; first < total; first += round_size) {
        tile_round round = {.pass_index = index,
                            .next = first,
                            .end = first + round_size,
                            .work_before_pass = work_before,
                            .work_per_tile = pass_work(p) / (double)total};
        CLF_TRY(slabs_open(r, p, tile_at(&p->grid, first)));
        CLF_TRY(run_round(r, workers, &round));
        CLF_TRY(slabs_close(r, p, tile_at(&p->grid, round.end - 1)));
    }
    r->progress.tile_end = work_before + pass_work(p);
    return CLF_OK;
}

static bool is_needed_for_outputs(const schedule *sched, const node *image)
{
    for (size_t i = 0; i < sched->passes.count; i++)
        if (!sched->passes.at[i].materialises && pass_find(&sched->passes.at[i], image))
            return true;
    return false;
}

/* Copies a materialised image from the first device to the others, by way of the host. */
static clf_status broadcast(const run *r, worker_list workers, const node *image)
{
    const size_t bytes = box_bytes(image->shape.extent, &image->shape);
    void *samples = malloc(bytes);
    if (!samples)
        return OUT_OF_MEMORY(r->err);
    clf_status status =
        device_read(r->dev, r->images[image->index].resident.memory, 0, samples, bytes, r->err);
    for (size_t i = 0; !status && i < workers.count; i++) {
        const run *other = &workers.at[i].run;
        status = device_write(other->dev, other->images[image->index].resident.memory, 0, samples,
                              bytes, r->err);
    }
    free(samples);
    return status;
}

static clf_status prepare_worker(const run *r, const run_device *on, device_worker *worker)
{
    /* Progress and notes reach the host from the calling thread alone. */
    worker->request.options = (clf_run_options){
        .cancelled = r->request->options.cancelled ? is_round_abandoned : NULL, .user = worker};
    worker->request.numbers = r->request->numbers;
    CLF_TRY(run_init(&worker->run, on, &worker->request, r->bindings, r->err));
    CLF_TRY(find_resident_images(&worker->run));
    worker->run.err = &worker->error;
    return CLF_OK;
}

static clf_status run_with_workers(run *r, const run_device *others, worker_list workers,
                                   size_t first_pass)
{
    for (size_t i = 0; i < workers.count; i++)
        CLF_TRY(prepare_worker(r, &others[i], &workers.at[i]));
    for (size_t i = 0; i < r->model->nodes.count; i++) {
        const node *image = r->model->nodes.at[i];
        if (r->schedule->materialised[i].is_materialised &&
            is_needed_for_outputs(r->schedule, image))
            CLF_TRY(broadcast(r, workers, image));
    }
    for (size_t i = first_pass; i < r->schedule->passes.count; i++)
        CLF_TRY(share_pass(r, workers, i));
    return CLF_OK;
}

clf_status share_passes(run *r, const run_device *devices, size_t count, size_t first_pass)
{
    const worker_list workers = {calloc(count - 1, sizeof(device_worker)), count - 1};
    if (!workers.at)
        return OUT_OF_MEMORY(r->err);
    const run_device *others = devices + 1;
    const clf_status status = run_with_workers(r, others, workers, first_pass);
    for (size_t i = 0; i < workers.count; i++) {
        /* After a failure, a device may still have work queued that uses the host's memory. */
        if (status)
            device_finish(others[i].dev, NULL);
        run_free(&workers.at[i].run);
    }
    free(workers.at);
    return status;
}
