/* Lets several threads run one plan at once, each on whichever device is free.
 *
 * A run has its device to itself while it computes, but need not while it transfers. So each run
 * first takes one of the device's few transfer slots. It uploads its inputs into that slot's
 * buffers through the slot's own queue, computes there, and downloads in the same way. Meanwhile
 * the runs in the other slots use the device.
 *
 * Where that gains nothing or does not fit, a device has one slot and no such buffers.
 */
#include "internal.h"

void slot_pool_init(slot_pool *pool)
{
    os_mutex_init(&pool->lock);
    os_condition_init(&pool->slot_freed);
}

void slot_pool_free(slot_pool *pool)
{
    for (size_t i = 0; i < MAX_DEVICES; i++)
        for (size_t k = 0; k < MAX_SLOTS; k++)
            transfer_queue_close(&pool->slots[i][k].transfers);
    os_condition_destroy(&pool->slot_freed);
    os_mutex_destroy(&pool->lock);
}

clf_status executor_plan_slots(executor *e, clf_error *err)
{
    const model *m = e->settings->model;
    const schedule *sched = e->replicas[0].schedule;
    const clf_device_info *info = &sched->given.facts->info;
    uint64_t frame_bytes = 0;
    bool fits_buffers = true;
    for (size_t i = 0; i < host_image_count(m); i++) {
        const clf_shape *shape = &host_image_node(m, i)->shape;
        frame_bytes += box_bytes(shape->extent, shape);
        fits_buffers &= box_bytes(shape->extent, shape) <= info->largest_allocation;
    }
    const int64_t frames_that_fit =
        (int64_t)(sched->given.budget - sched->memory) / clf_max((int64_t)frame_bytes, 1);
    e->slot_count = 1;
    /* A slot's buffers would take all channels to the device, and not just those in use. */
    if (keeps_on_host(sched, NULL) || info->shares_host_memory || sched->tile_count > 1 ||
        !fits_buffers || frames_that_fit < 2)
        return CLF_OK;
    e->slot_count =
        (size_t)clf_min(frames_that_fit, clf_min(e->settings->options.frames_in_flight, MAX_SLOTS));
    e->slot_memory = e->slot_count * frame_bytes;
    e->slot_buffers =
        arena_allocate(&e->memory, e->slot_count * host_image_count(m), sizeof(clf_buffer));
    return e->slot_buffers ? CLF_OK : OUT_OF_MEMORY(err);
}

/* ---- Taking a slot ------------------------------------------------------------------------ */

typedef struct taken_slot {
    transfer_slot *slot; /* NULL if none was free */
    executor *executor;
    clf_buffer *buffers; /* by image; NULL if the executor has none */
} taken_slot;

/* The first slot of every device comes before the second of any, so idle devices are preferred. */
static taken_slot find_free_slot(slot_pool *pool, executor *executors, size_t count)
{
    for (size_t k = 0; k < MAX_SLOTS; k++) {
        for (size_t i = 0; i < count; i++) {
            executor *e = &executors[i];
            if (k >= e->slot_count || pool->slots[i][k].is_busy)
                continue;
            const size_t first = k * host_image_count(e->settings->model);
            return (taken_slot){&pool->slots[i][k], e,
                                e->slot_buffers ? e->slot_buffers + first : NULL};
        }
    }
    return (taken_slot){0};
}

static taken_slot take_slot(slot_pool *pool, executor *executors, size_t count)
{
    os_mutex_lock(&pool->lock);
    taken_slot taken;
    while (!(taken = find_free_slot(pool, executors, count)).slot)
        os_condition_wait(&pool->slot_freed, &pool->lock);
    taken.slot->is_busy = true;
    os_mutex_unlock(&pool->lock);
    return taken;
}

static void leave_slot(slot_pool *pool, transfer_slot *slot)
{
    os_mutex_lock(&pool->lock);
    slot->is_busy = false;
    os_condition_broadcast(&pool->slot_freed);
    os_mutex_unlock(&pool->lock);
}

/* ---- Running in a slot -------------------------------------------------------------------- */

/* Gives each image in host memory a counterpart in the slot's buffers, and uploads the inputs. */
static clf_status upload_frame(taken_slot taken, const clf_image *given, clf_image *on_device,
                               clf_error *err)
{
    const model *m = taken.executor->settings->model;
    device *dev = taken.executor->replicas[0].dev;
    transfer_queue *transfers = &taken.slot->transfers;
    CLF_TRY(transfer_queue_open(dev, transfers, err));
    transfer_item uploads[MAX_GRAPH_PORTS];
    size_t upload_count = 0;
    for (size_t i = 0; i < host_image_count(m); i++) {
        on_device[i] = given[i];
        if (!given[i].data)
            continue;
        const clf_shape shape = image_shape(&given[i]);
        clf_buffer *buffer = &taken.buffers[i];
        buffer->device = dev;
        if (!buffer->block.memory)
            CLF_TRY(device_allocate(dev, &buffer->block, box_bytes(shape.extent, &shape), err));
        on_device[i] = shape_image(&shape);
        on_device[i].buffer = buffer;
        if (i < m->input_count)
            uploads[upload_count++] =
                (transfer_item){&given[i], ALL_CHANNELS, packed_image_placement(&on_device[i])};
    }
    CLF_TRY(transfer_upload(transfers, uploads, upload_count, err));
    return transfer_queue_finish(transfers, "waiting for a transfer", err);
}

static void release_buffers(taken_slot taken)
{
    for (size_t i = 0; i < host_image_count(taken.executor->settings->model); i++)
        device_release(&taken.buffers[i].block);
}

static clf_status run_through_buffers(taken_slot taken, const run_request *request, clf_error *err)
{
    const model *m = taken.executor->settings->model;
    clf_image on_device[2 * MAX_GRAPH_PORTS];
    run_request resident = *request;
    resident.images = on_device;
    clf_status status = upload_frame(taken, request->images, on_device, err);
    if (!status)
        status = executor_run(taken.executor, &resident, err);
    /* A device that has no room for whole frames may still have it for tiles. */
    if (status == CLF_ERROR_MEMORY) {
        release_buffers(taken);
        return executor_run(taken.executor, request, err);
    }
    for (size_t i = m->input_count; !status && i < host_image_count(m); i++) {
        if (!request->images[i].data)
            continue;
        const transfer_item item = {&request->images[i], ALL_CHANNELS,
                                    packed_image_placement(&on_device[i])};
        status = transfer_download(&taken.slot->transfers, &item, err);
    }
    return status;
}

static bool has_streams(const model *m, const run_request *request)
{
    for (size_t i = 0; i < host_image_count(m); i++)
        if (request->images[i].region)
            return true;
    return false;
}

clf_status run_in_free_slot(slot_pool *pool, executor *executors, size_t count,
                            const run_request *request, clf_error *err)
{
    const model *m = executors[0].settings->model;
    const taken_slot taken = take_slot(pool, executors, uses_buffers(m, request) ? 1 : count);
    const bool has_buffers = taken.buffers && !taken.executor->has_lost_slot_buffers;
    if (taken.buffers && !has_buffers)
        release_buffers(taken);
    const clf_status status = has_buffers && !has_streams(m, request)
                                  ? run_through_buffers(taken, request, err)
                                  : executor_run(taken.executor, request, err);
    leave_slot(pool, taken.slot);
    return status;
}
