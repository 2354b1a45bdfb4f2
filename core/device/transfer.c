/* Moves images between the host and the device.
 *
 * A transfer goes in chunks through a ring of pinned staging buffers: while the device moves one
 * chunk, the host packs or unpacks another. Packing also deals with any strides, and with tiles
 * that wrap round an edge. One core packs far more slowly than the bus moves data, so the device's
 * thread pool shares each chunk. Only the calling thread calls OpenCL.
 *
 * Images that are uploaded together share each chunk, and a thread packs the same part of each in
 * turn. So the passes of a renderer, which lie interleaved in one buffer, are read from memory
 * once.
 *
 * An image that the host keeps in pinned memory needs none of this, and goes directly.
 */
#include "device.h"

enum {
    /* A chunk is large enough to keep all threads busy for much longer than a command takes. */
    CHUNK_BYTES_PER_THREAD = 512 << 10,
    LEAST_CHUNK_BYTES = 2 << 20,
    /* A thread packs this much at a time, so that the pixels it has read stay in its cache. */
    PART_BYTES = 32 << 10,
    /* Up to this size, the calling thread is done before the others have woken. */
    MOST_UNSHARED_BYTES = 256 << 10,
    /* Each image starts on a multiple of this in a staging buffer. */
    STAGING_ALIGNMENT = 256,
};

/* This is a transfer of some images, which is cut into chunks that hold a share of each. */
typedef struct staged_transfer {
    transfer_queue *transfers;
    const transfer_item *items;
    size_t item_count;
    bool to_device;
    int64_t chunk_count;
    cl_int code;      /* This is the first failure. */
    bool was_refused; /* `code` is the driver's refusal to queue a command. */
} staged_transfer;

/* A transfer's result is its first failure. A refusal differs from a command that was queued and
 * then failed, because it leaves the device's memory as it was. */
typedef struct transfer_result {
    clf_status status;
    bool was_only_refused;
} transfer_result;

/* This is some of an item's samples, counted through its box, and where they are staged. */
typedef struct staged_range {
    int64_t first, count;
    char *packed;
} staged_range;

typedef struct chunk {
    const staged_transfer *transfer;
    staging_buffer *buffer;
    staged_range ranges[MAX_STAGED_IMAGES]; /* by item */
} chunk;

static int64_t sample_bytes(const transfer_item *item)
{
    return (int64_t)clf_type_size(item->image->type);
}

static int64_t sample_count(const transfer_item *item)
{
    return clf_volume(item->place.box.extent) * listed_channels(item->image, item->channels);
}

/* Returns one of `count` shares of a range. The last ones may be shorter, or even empty. */
static staged_range share_of(staged_range whole, int64_t index, int64_t count)
{
    const int64_t most = clf_div_up(whole.count, count),
                  skipped = clf_min(index * most, whole.count);
    return (staged_range){whole.first + skipped, clf_min(most, whole.count - skipped)};
}

static chunk chunk_at(const staged_transfer *t, int64_t index)
{
    chunk made = {t, &t->transfers->staging[index % STAGING_BUFFERS]};
    char *packed = made.buffer->block.host;
    for (size_t i = 0; i < t->item_count; i++) {
        staged_range *range = &made.ranges[i];
        *range = share_of((staged_range){0, sample_count(&t->items[i])}, index, t->chunk_count);
        range->packed = packed;
        packed += clf_round_up(range->count * sample_bytes(&t->items[i]), STAGING_ALIGNMENT);
    }
    return made;
}

/* ---- The host's side ---------------------------------------------------------------------- */

static void pack_or_unpack_part(const void *job, int64_t index, int64_t count)
{
    const chunk *c = job;
    for (size_t i = 0; i < c->transfer->item_count; i++) {
        const transfer_item *item = &c->transfer->items[i];
        const staged_range whole = c->ranges[i], part = share_of(whole, index, count);
        char *packed = whole.packed + (part.first - whole.first) * sample_bytes(item);
        if (c->transfer->to_device)
            image_gather_channels(item->image, item->channels, &item->place.box, part.first,
                                  part.count, packed);
        else
            image_scatter_channels(item->image, item->channels, &item->place.box, part.first,
                                   part.count, packed);
    }
}

static void pack_or_unpack(const chunk *c)
{
    const staged_transfer *t = c->transfer;
    int64_t bytes = 0;
    for (size_t i = 0; i < t->item_count; i++)
        bytes += c->ranges[i].count * sample_bytes(&t->items[i]);
    const int64_t parts = bytes > MOST_UNSHARED_BYTES ? bytes / PART_BYTES : 1;
    thread_pool_run(&t->transfers->dev->host_threads, pack_or_unpack_part, c, parts);
}

/* ---- The device's side -------------------------------------------------------------------- */

/* Waits for a command, if there is one, releases it, and returns how it ended. A driver that
 * allocates memory on first use reports only here that it had no room. */
static cl_int outcome_of(cl_event *command)
{
    if (!*command)
        return CL_SUCCESS;
    cl_int code = clWaitForEvents(1, command), status = CL_COMPLETE;
    if (code == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
        clGetEventInfo(*command, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    clReleaseEvent(*command);
    *command = NULL;
    return status < 0 ? status : code;
}

static void keep_first_error(cl_int *code, cl_int later)
{
    *code = *code ? *code : later;
}

/* Waits until a staging buffer is free, and returns the first failure among its commands. */
static cl_int wait_for_buffer(staging_buffer *buffer)
{
    cl_int code = CL_SUCCESS;
    for (int i = 0; i < MAX_STAGED_IMAGES; i++)
        keep_first_error(&code, outcome_of(&buffer->pending[i]));
    return code;
}

/* Waits for all of the queue's commands, and returns the first failure among them. */
static cl_int drain(transfer_queue *transfers)
{
    cl_int code = clFinish(transfers->queue);
    /* After a failed wait the queue may still be working on the host's memory, so wait again. */
    if (code != CL_SUCCESS)
        clFinish(transfers->queue);
    for (int i = 0; i < STAGING_BUFFERS; i++)
        keep_first_error(&code, wait_for_buffer(&transfers->staging[i]));
    return code;
}

/* Waits for a chunk's buffer. Returns false once anything in the transfer has failed. */
static bool wait_for_chunk(staged_transfer *t, const chunk *c)
{
    if (t->code == CL_SUCCESS)
        t->code = wait_for_buffer(c->buffer);
    return t->code == CL_SUCCESS;
}

static cl_int enqueue_bytes(cl_command_queue queue, cl_mem memory, size_t offset, void *host,
                            size_t bytes, bool to_device, cl_event *done)
{
    return to_device
               ? clEnqueueWriteBuffer(queue, memory, CL_FALSE, offset, bytes, host, 0, NULL, done)
               : clEnqueueReadBuffer(queue, memory, CL_FALSE, offset, bytes, host, 0, NULL, done);
}

static void enqueue_chunk(staged_transfer *t, const chunk *c)
{
    cl_command_queue queue = t->transfers->queue;
    for (size_t i = 0; t->code == CL_SUCCESS && i < t->item_count; i++) {
        const placement *place = &t->items[i].place;
        const staged_range range = c->ranges[i];
        const size_t offset = (size_t)((place->offset + range.first) * sample_bytes(&t->items[i]));
        const size_t bytes = (size_t)(range.count * sample_bytes(&t->items[i]));
        if (bytes == 0)
            continue;
        t->code = enqueue_bytes(queue, place->memory, offset, range.packed, bytes, t->to_device,
                                &c->buffer->pending[i]);
        t->was_refused = t->code != CL_SUCCESS;
    }
    if (t->code == CL_SUCCESS)
        t->code = clFlush(queue);
}

/* ---- Staged transfers --------------------------------------------------------------------- */

static void upload_chunks(staged_transfer *t)
{
    for (int64_t index = 0; index < t->chunk_count; index++) {
        const chunk next = chunk_at(t, index);
        if (!wait_for_chunk(t, &next))
            return;
        pack_or_unpack(&next);
        enqueue_chunk(t, &next);
    }
}

/* The device stays as many chunks ahead of the host as there are staging buffers. */
static void download_chunks(staged_transfer *t)
{
    for (int64_t index = 0, queued = 0; index < t->chunk_count; index++) {
        for (; queued < clf_min(index + STAGING_BUFFERS, t->chunk_count); queued++) {
            const chunk ahead = chunk_at(t, queued);
            if (wait_for_chunk(t, &ahead))
                enqueue_chunk(t, &ahead);
        }
        const chunk arrived = chunk_at(t, index);
        if (!wait_for_chunk(t, &arrived))
            return;
        pack_or_unpack(&arrived);
    }
}

/* Chooses the number of chunks, and gives memory to the staging buffers that those need. */
static clf_status prepare_staging(staged_transfer *t, clf_error *err)
{
    transfer_queue *transfers = t->transfers;
    const int64_t threads = transfers->dev->host_threads.size;
    const int64_t buffer_bytes = clf_max(threads * CHUNK_BYTES_PER_THREAD, LEAST_CHUNK_BYTES);
    int64_t bytes = 0;
    for (size_t i = 0; i < t->item_count; i++)
        bytes += sample_count(&t->items[i]) * sample_bytes(&t->items[i]);
    /* Each image's share is rounded up twice: to whole samples, and to the alignment. */
    t->chunk_count =
        clf_div_up(bytes, buffer_bytes - (int64_t)t->item_count * 2 * STAGING_ALIGNMENT);
    /* With a single chunk, the host and the device would only take turns. */
    t->chunk_count = clf_max(t->chunk_count, clf_min(bytes / LEAST_CHUNK_BYTES, STAGING_BUFFERS));

    cl_command_queue mapper = transfers->avoids_pinned_memory ? NULL : transfers->queue;
    for (int64_t i = 0; i < clf_min(t->chunk_count, STAGING_BUFFERS); i++) {
        pinned_block *block = &transfers->staging[i].block;
        if (!block->host)
            CLF_TRY(pinned_create(transfers->dev, mapper, (size_t)buffer_bytes, block, err));
    }
    return CLF_OK;
}

/* The queue must be idle. */
static void release_staging(transfer_queue *transfers)
{
    for (int i = 0; i < STAGING_BUFFERS; i++)
        pinned_release(transfers->queue, &transfers->staging[i].block);
}

static transfer_result transfer_staged(transfer_queue *transfers, const transfer_item *items,
                                       size_t count, bool to_device, clf_error *err)
{
    staged_transfer t = {transfers, items, count, to_device};
    const clf_status prepared = prepare_staging(&t, err);
    if (prepared)
        return (transfer_result){prepared};
    if (to_device)
        upload_chunks(&t);
    else
        download_chunks(&t);
    /* The next transfer must not inherit a failure. */
    const bool has_failed_command = t.code != CL_SUCCESS && drain(transfers) != CL_SUCCESS;
    return (transfer_result){opencl_check(t.code, "transferring an image", err),
                             t.was_refused && !has_failed_command};
}

/* ---- Direct transfers --------------------------------------------------------------------- */

/* Returns whether the driver can move the box's rows straight from or to the image. */
static bool can_go_directly(const transfer_queue *transfers, const transfer_item *item)
{
    const clf_image *image = item->image;
    const clf_box *box = &item->place.box;
    const int64_t lengths[CLF_AXES] = {image->width, image->height, image->depth};
    bool is_plain =
        !item->channels.at && image_is_interleaved(image) &&
        image->y_stride >= image->width * image->channels * (int64_t)clf_type_size(image->type);
    for (int axis = 0; axis < CLF_AXES; axis++)
        is_plain &=
            box->origin[axis] >= 0 && box->origin[axis] + box->extent[axis] <= lengths[axis];
    return is_plain && !transfers->avoids_pinned_memory && is_pinned(transfers->dev, image->data);
}

static transfer_result transfer_directly(transfer_queue *transfers, const transfer_item *item,
                                         bool to_device, clf_error *err)
{
    const clf_image *image = item->image;
    const placement *place = &item->place;
    const clf_box *box = &place->box;
    const size_t sample = clf_type_size(image->type), row = (size_t)place->row_pitch * sample;
    const size_t region[] = {row, (size_t)box->extent[CLF_Y], 1}, none[3] = {0};
    cl_int code = CL_SUCCESS;
    cl_event first = NULL;
    for (int64_t z = 0; code == CL_SUCCESS && z < box->extent[CLF_Z]; z++) {
        char *host = (char *)image->data + box->origin[CLF_X] * image->x_stride +
                     box->origin[CLF_Y] * image->y_stride +
                     (box->origin[CLF_Z] + z) * image->z_stride;
        const size_t offset = (size_t)(place->offset + z * place->slice_pitch) * sample;
        const size_t origin[] = {offset % row, offset / row, 0}, pitch = (size_t)image->y_stride;
        code = to_device ? clEnqueueWriteBufferRect(transfers->queue, place->memory, CL_FALSE,
                                                    origin, none, region, row, 0, pitch, 0, host, 0,
                                                    NULL, z ? NULL : &first)
                         : clEnqueueReadBufferRect(transfers->queue, place->memory, CL_FALSE,
                                                   origin, none, region, row, 0, pitch, 0, host, 0,
                                                   NULL, z ? NULL : &first);
    }
    cl_int queued = drain(transfers);
    keep_first_error(&queued, outcome_of(&first));
    return (transfer_result){opencl_check(code ? code : queued, "transferring an image", err),
                             code && !queued};
}

clf_status transfer_start(transfer_queue *transfers, cl_mem memory, size_t offset, void *host,
                          size_t bytes, bool to_device, cl_event *done, clf_error *err)
{
    cl_command_queue queue = transfers->queue;
    const cl_int code = enqueue_bytes(queue, memory, offset, host, bytes, to_device, done);
    return opencl_check(code ? code : clFlush(queue), "transferring an image", err);
}

clf_status transfer_wait(cl_event *done, clf_error *err)
{
    return opencl_check(outcome_of(done), "transferring an image", err);
}

/* ---- Transfer queues ---------------------------------------------------------------------- */

clf_status transfer_upload(transfer_queue *transfers, const transfer_item *items, size_t count,
                           clf_error *err)
{
    transfer_item staged[MAX_STAGED_IMAGES];
    size_t staged_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (can_go_directly(transfers, &items[i]))
            CLF_TRY(transfer_directly(transfers, &items[i], true, err).status);
        else
            staged[staged_count++] = items[i];
        const bool is_complete = staged_count == MAX_STAGED_IMAGES || i + 1 == count;
        if (is_complete && staged_count > 0) {
            CLF_TRY(transfer_staged(transfers, staged, staged_count, true, err).status);
            staged_count = 0;
        }
    }
    return CLF_OK;
}

static transfer_result try_download(transfer_queue *transfers, const transfer_item *item,
                                    clf_error *err)
{
    return can_go_directly(transfers, item) ? transfer_directly(transfers, item, false, err)
                                            : transfer_staged(transfers, item, 1, false, err);
}

clf_status transfer_download(transfer_queue *transfers, const transfer_item *item, clf_error *err)
{
    const transfer_result first = try_download(transfers, item, err);
    if (!first.was_only_refused || transfers->avoids_pinned_memory)
        return first.status;
    /* Some drivers refuse to download into memory that is mapped from one of their own buffers. If
     * ordinary memory works, the queue keeps to that. */
    release_staging(transfers);
    transfers->avoids_pinned_memory = true;
    const clf_status status = try_download(transfers, item, err).status;
    if (status) {
        release_staging(transfers);
        transfers->avoids_pinned_memory = false;
    }
    return status;
}

clf_status transfer_queue_open(device *dev, transfer_queue *transfers, clf_error *err)
{
    cl_int code = CL_SUCCESS;
    if (!transfers->queue)
        *transfers =
            (transfer_queue){dev, clCreateCommandQueue(dev->context, dev->facts->id, 0, &code)};
    return opencl_check(code, "making a queue for transfers", err);
}

clf_status transfer_queue_finish(transfer_queue *transfers, const char *action, clf_error *err)
{
    return opencl_check(drain(transfers), action, err);
}

void transfer_queue_close(transfer_queue *transfers)
{
    if (!transfers->queue)
        return;
    drain(transfers);
    release_staging(transfers);
    drain(transfers); /* This waits until the staging buffers are unmapped. */
    clReleaseCommandQueue(transfers->queue);
}
