/* Moves images between the host and the device.
 *
 * A transfer goes in chunks through two pinned staging buffers: while the device moves one chunk,
 * the host packs or unpacks the other. Packing also deals with any strides, and with tiles that
 * wrap round an edge. One core packs far more slowly than the bus moves data, so several workers
 * share a large image. An image that the host keeps in pinned memory needs none of this, and goes
 * directly.
 */
#include "device.h"

enum { CHUNK_BYTES = 2 << 20, LEAST_BYTES_PER_WORKER = 2 * CHUNK_BYTES };

/* A worker moves one part of an image, through two staging buffers of its own. */
typedef struct transfer_worker {
    cl_command_queue queue;
    staging_buffer *staging;
    const placement *place;
    const clf_image *image;
    channel_list channels;
    int64_t begin, end; /* The part is these samples of the placement's box. */
    bool to_device;
    os_thread thread;
    cl_int code;
    bool was_refused; /* `code` is the driver's refusal to queue a command. */
} transfer_worker;

/* A transfer's result is its first failure. A refusal differs from a command that was queued and
 * then failed, because it leaves the device's memory as it was. */
typedef struct transfer_result {
    clf_status status;
    bool was_only_refused;
} transfer_result;

typedef struct chunk {
    staging_buffer *buffer;
    int64_t first, count; /* in samples; a chunk past the worker's end has none */
} chunk;

static chunk chunk_at(const transfer_worker *worker, int64_t index)
{
    const int64_t most = CHUNK_BYTES / (int64_t)clf_type_size(worker->image->type);
    const int64_t first = worker->begin + index * most;
    return (chunk){&worker->staging[index % 2], first,
                   clf_max(0, clf_min(most, worker->end - first))};
}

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

/* Waits until a staging buffer is free. Returns false once any of the worker's commands failed. */
static bool wait_for_buffer(transfer_worker *worker, staging_buffer *buffer)
{
    const cl_int outcome = outcome_of(&buffer->pending);
    worker->was_refused &= outcome == CL_SUCCESS;
    keep_first_error(&worker->code, outcome);
    return worker->code == CL_SUCCESS;
}

/* Waits for all of the queue's commands, and returns the first failure among them. */
static cl_int drain(transfer_queue *transfers)
{
    cl_int code = clFinish(transfers->queue);
    /* After a failed wait the queue may still be working on the host's memory, so wait again. */
    if (code != CL_SUCCESS)
        clFinish(transfers->queue);
    for (int i = 0; i < 2 * MAX_TRANSFER_WORKERS; i++)
        keep_first_error(&code, outcome_of(&transfers->staging[i / 2][i % 2].pending));
    return code;
}

static void enqueue_chunk(transfer_worker *worker, chunk part)
{
    const size_t sample = clf_type_size(worker->image->type), bytes = (size_t)part.count * sample;
    const size_t offset = (size_t)(worker->place->offset + part.first) * sample;
    cl_command_queue queue = worker->queue;
    staging_buffer *buffer = part.buffer;
    worker->code = worker->to_device
                       ? clEnqueueWriteBuffer(queue, worker->place->memory, CL_FALSE, offset, bytes,
                                              buffer->block.host, 0, NULL, &buffer->pending)
                       : clEnqueueReadBuffer(queue, worker->place->memory, CL_FALSE, offset, bytes,
                                             buffer->block.host, 0, NULL, &buffer->pending);
    worker->was_refused = worker->code != CL_SUCCESS;
    if (worker->code == CL_SUCCESS)
        worker->code = clFlush(queue);
}

/* Each turn starts the next chunk. A download then unpacks the previous chunk meanwhile. */
static void move_chunks(void *argument)
{
    transfer_worker *worker = argument;
    chunk previous = {0};
    for (int64_t index = 0; index == 0 || previous.count; index++) {
        const chunk next = chunk_at(worker, index);
        if (next.count && wait_for_buffer(worker, next.buffer)) {
            if (worker->to_device)
                image_gather_channels(worker->image, worker->channels, &worker->place->box,
                                      next.first, next.count, next.buffer->block.host);
            enqueue_chunk(worker, next);
        }
        if (!worker->to_device && previous.count && wait_for_buffer(worker, previous.buffer))
            image_scatter_channels(worker->image, worker->channels, &worker->place->box,
                                   previous.first, previous.count, previous.buffer->block.host);
        previous = next;
    }
}

/* Returns whether the driver can move the box's rows straight from or to the image. */
static bool can_go_directly(const transfer_queue *transfers, const clf_image *image,
                            const clf_box *box)
{
    const int64_t lengths[CLF_AXES] = {image->width, image->height, image->depth};
    bool is_plain =
        image_is_interleaved(image) &&
        image->y_stride >= image->width * image->channels * (int64_t)clf_type_size(image->type);
    for (int axis = 0; axis < CLF_AXES; axis++)
        is_plain &=
            box->origin[axis] >= 0 && box->origin[axis] + box->extent[axis] <= lengths[axis];
    return is_plain && !transfers->avoids_pinned_memory && is_pinned(transfers->dev, image->data);
}

static transfer_result transfer_directly(transfer_queue *transfers, const clf_image *image,
                                         const placement *place, bool to_device, clf_error *err)
{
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

/* Gives memory to the first `count` staging buffers, unless they have it. */
static clf_status allocate_staging(transfer_queue *transfers, int64_t count, clf_error *err)
{
    cl_command_queue mapper = transfers->avoids_pinned_memory ? NULL : transfers->queue;
    for (int64_t i = 0; i < count; i++) {
        pinned_block *block = &transfers->staging[i / 2][i % 2].block;
        if (!block->host)
            CLF_TRY(pinned_create(transfers->dev, mapper, CHUNK_BYTES, block, err));
    }
    return CLF_OK;
}

/* The queue must be idle. */
static void release_staging(transfer_queue *transfers)
{
    for (int i = 0; i < 2 * MAX_TRANSFER_WORKERS; i++)
        pinned_release(transfers->queue, &transfers->staging[i / 2][i % 2].block);
}

static transfer_result transfer(transfer_queue *transfers, const clf_image *image,
                                channel_list channels, const placement *place, bool to_device,
                                clf_error *err)
{
    if (!channels.at && can_go_directly(transfers, image, &place->box))
        return transfer_directly(transfers, image, place, to_device, err);
    const int64_t samples =
        clf_volume(place->box.extent) * (channels.at ? channels.count : image->channels);
    const int64_t bytes = samples * (int64_t)clf_type_size(image->type);
    int64_t count = clf_min(bytes / LEAST_BYTES_PER_WORKER, MAX_TRANSFER_WORKERS);
    count = count > 1 ? clf_min(count, os_processor_count()) : 1;
    const clf_status allocated =
        allocate_staging(transfers, bytes > CHUNK_BYTES ? 2 * count : 1, err);
    if (allocated)
        return (transfer_result){allocated};

    /* The calling thread does the first part, and any part that gets no thread of its own. */
    transfer_worker workers[MAX_TRANSFER_WORKERS];
    for (int64_t i = count; i-- > 0;) {
        workers[i] = (transfer_worker){.queue = transfers->queue,
                                       .staging = transfers->staging[i],
                                       .place = place,
                                       .image = image,
                                       .channels = channels,
                                       .begin = samples * i / count,
                                       .end = samples * (i + 1) / count,
                                       .to_device = to_device};
        if (i == 0 || !os_thread_start(&workers[i].thread, move_chunks, &workers[i]))
            move_chunks(&workers[i]);
    }
    cl_int code = CL_SUCCESS;
    bool has_failed_command = false;
    for (int64_t i = 0; i < count; i++) {
        os_thread_join(&workers[i].thread);
        keep_first_error(&code, workers[i].code);
        has_failed_command |= workers[i].code != CL_SUCCESS && !workers[i].was_refused;
    }
    /* The next transfer must not inherit the failure. */
    if (code != CL_SUCCESS)
        has_failed_command |= drain(transfers) != CL_SUCCESS;
    return (transfer_result){opencl_check(code, "transferring an image", err),
                             code && !has_failed_command};
}

clf_status transfer_upload(transfer_queue *transfers, const clf_image *image, channel_list channels,
                           const placement *to, clf_error *err)
{
    return transfer(transfers, image, channels, to, true, err).status;
}

clf_status transfer_download(transfer_queue *transfers, const placement *from,
                             const clf_image *image, channel_list channels, clf_error *err)
{
    const transfer_result first = transfer(transfers, image, channels, from, false, err);
    if (!first.was_only_refused || transfers->avoids_pinned_memory)
        return first.status;
    /* Some drivers refuse to download into memory that is mapped from one of their own buffers. If
     * ordinary memory works, the queue keeps to that. */
    release_staging(transfers);
    transfers->avoids_pinned_memory = true;
    const clf_status status = transfer(transfers, image, channels, from, false, err).status;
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
