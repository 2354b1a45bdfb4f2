/* Shares the tiles of one run between several devices.
 *
 * Each device, on a thread of its own, takes the next tile whenever it is free. Only one slab of a
 * streamed image is at hand, so the tiles are shared out in rounds, one for each layer.
 *
 * An image that is kept on the device is made by the first alone. It is then copied to the others,
 * so that all work from the same statistics.
 */
#include "internal.h"

#include <math.h>
#include <stdlib.h>

/* A round is a range of a pass's tiles, which the devices take one by one. */
typedef struct tile_round {
    size_t pass_index;
    _Atomic int64_t next;
    int64_t first, end;
    atomic_bool has_failed;
    double work_before, work_per_tile;
} tile_round;

/* This is a device other than the first, with its thread. */
typedef struct device_worker {
    run run;
    run_request request;
    tile_round *round;
    os_thread thread;
    clf_error error;
} device_worker;

struct team {
    size_t count;
    device_worker at[];
};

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
        const double tile_start =
            round->work_before + (double)(number - round->first) * round->work_per_tile;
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

static clf_status worker_failure(const run *r, const device_worker *worker, clf_status status)
{
    return CLF_FAIL(r->err, status, "on %s: %s", worker->run.dev->facts->info.name,
                    worker->error.message);
}

static clf_status run_round(run *r, team *others, tile_round *round)
{
    /* A worker that gets no thread takes no tiles, and the other devices do its share. */
    const size_t count = (size_t)clf_min((int64_t)others->count, round->end - round->next - 1);
    for (device_worker *worker = others->at; worker < others->at + count; worker++) {
        worker->round = round;
        os_thread_start(&worker->thread, work, worker);
    }
    clf_status status = take_tiles(r, round);
    if (!status) { /* This device may have failed too, but not first. */
        r->failed_task = NULL;
        r->give_up_cause = NULL;
    }
    for (device_worker *worker = others->at; worker < others->at + count; worker++) {
        os_thread_join(&worker->thread);
        r->has_delivered |= worker->run.has_delivered;
        if (!status && worker->error.status) {
            r->failed_task = worker->run.failed_task;
            r->give_up_cause = worker->run.give_up_cause;
            status = worker_failure(r, worker, worker->error.status);
        }
    }
    return status;
}

clf_status team_run_tiles(run *r, team *others, size_t pass_index, span tiles)
{
    const pass *p = &r->schedule->passes.at[pass_index];
    tile_round round = {.pass_index = pass_index,
                        .next = tiles.begin,
                        .first = tiles.begin,
                        .end = tiles.end,
                        .work_before = r->progress.tile_end,
                        .work_per_tile = pass_work(p) / (double)tile_total(&p->grid)};
    CLF_TRY(run_round(r, others, &round));
    r->progress.tile_end =
        round.work_before + (double)(tiles.end - tiles.begin) * round.work_per_tile;
    return CLF_OK;
}

static bool is_needed_in_shared_pass(const schedule *sched, const node *image)
{
    for (size_t i = 0; i < sched->passes.count; i++)
        if (can_be_shared(&sched->passes.at[i]) && pass_find(&sched->passes.at[i], image))
            return true;
    return false;
}

/* Copies a materialised image from the first device to the others, by way of the host. */
static clf_status copy_to_team(const run *r, const team *others, const node *image)
{
    const size_t bytes = box_bytes(image->shape.extent, &image->shape);
    void *samples = malloc(bytes);
    if (!samples)
        return OUT_OF_MEMORY(r->err);
    clf_status status =
        device_read(r->dev, r->images[image->index].resident.memory, 0, samples, bytes, r->err);
    for (size_t i = 0; !status && i < others->count; i++) {
        const run *other = &others->at[i].run;
        status = device_write(other->dev, other->images[image->index].resident.memory, 0, samples,
                              bytes, r->err);
    }
    free(samples);
    return status;
}

clf_status team_end_pass(const run *r, team *others, size_t pass_index)
{
    for (device_worker *worker = others->at; worker < others->at + others->count; worker++) {
        const clf_status status = storage_begin_pass(&worker->run, pass_index);
        if (status)
            return worker_failure(r, worker, status);
    }
    const pass *p = &r->schedule->passes.at[pass_index];
    for (const pass_image *image = p->images.at; image < p->images.at + p->images.count; image++)
        if (p->home == ON_DEVICE && image->is_target &&
            is_needed_in_shared_pass(r->schedule, image->node))
            CLF_TRY(copy_to_team(r, others, image->node));
    for (size_t i = 0; i < others->count; i++)
        storage_end_pass(&others->at[i].run, pass_index);
    return CLF_OK;
}

static clf_status prepare_worker(const run *r, const run_device *on, device_worker *worker)
{
    /* Progress and notes reach the host from the calling thread alone. */
    worker->request.options = (clf_run_options){
        .cancelled = r->request->options.cancelled ? is_round_abandoned : NULL, .user = worker};
    worker->request.numbers = r->request->numbers;
    CLF_TRY(run_init(&worker->run, on, &worker->request, r->bindings, r->err));
    find_resident_images(&worker->run);
    worker->run.store = r->store;
    worker->run.err = &worker->error;
    return CLF_OK;
}

clf_status team_create(const run *r, const run_device *others, size_t count, team **made)
{
    team *all = *made = calloc(1, sizeof *all + count * sizeof *all->at);
    if (!all)
        return OUT_OF_MEMORY(r->err);
    for (size_t i = 0; i < count; i++)
        CLF_TRY(prepare_worker(r, &others[i], &all->at[all->count++]));
    return CLF_OK;
}

void team_destroy(team *others, bool has_failed)
{
    for (size_t i = 0; others && i < others->count; i++) {
        /* After a failure, a device may still have work queued that uses the host's memory. */
        if (has_failed)
            device_finish(others->at[i].run.dev, NULL);
        run_free(&others->at[i].run);
    }
    free(others);
}
