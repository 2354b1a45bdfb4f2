/* Moves images between host and device.
 *
 * Transfers go in chunks through two pinned buffers: while the device moves one, the host packs or
 * unpacks the other. Packing is also where any strides and wrapped tiles are dealt with. One core
 * packs far more slowly than the bus moves data, so a large image is shared between threads.
 * Rows that the host keeps in pinned memory need none of this.
 */
#include "device.h"

#include <unistd.h>

enum { CHUNK_BYTES = 2 << 20, LEAST_BYTES_FOR_A_THREAD = 2 * CHUNK_BYTES };

placement packed_placement(cl_mem memory, const clf_box *box, int64_t channels)
{
    const int64_t row = box->extent[CLF_X] * channels;
    return (placement){memory, *box, 0, row, row * box->extent[CLF_Y]};
}

placement placement_part(const placement *whole, const clf_box *box, int64_t channels)
{
    const int64_t pitches[CLF_AXES] = {channels, whole->row_pitch, whole->slice_pitch};
    placement part = *whole;
    part.box = *box;
    for (int axis = 0; axis < CLF_AXES; axis++)
        part.offset += (box->origin[axis] - whole->box.origin[axis]) * pitches[axis];
    return part;
}

/* One thread's part of a transfer. */
typedef struct courier {
    cl_command_queue queue;
    staging *stagings;
    const placement *place;
    const clf_image *image;
    int64_t begin, end; /* samples of the box */
    bool to_device;
    pthread_t thread;
    cl_int code;
} courier;

typedef struct chunk {
    staging *stage;
    int64_t first, count; /* samples; none past the end */
} chunk;

static chunk chunk_at(const courier *c, int64_t index)
{
    const int64_t most = CHUNK_BYTES / (int64_t)clf_type_size(c->image->type);
    const int64_t first = c->begin + index * most;
    return (chunk){&c->stagings[index % 2], first, clf_max(0, clf_min(most, c->end - first))};
}

/* Waits for a command, if there is one, and releases it. A driver that allocates on first use tells
 * only here that it had no room. */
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

static void keep_first(cl_int *code, cl_int later)
{
    *code = *code ? *code : later;
}

/* False once anything has failed. */
static bool await(courier *c, staging *stage)
{
    keep_first(&c->code, outcome_of(&stage->busy));
    return c->code == CL_SUCCESS;
}

cl_int conveyor_drain(conveyor *belt)
{
    cl_int code = clFinish(belt->queue);
    /* The queue may then still be at work on the host's memory. */
    if (code != CL_SUCCESS)
        clFinish(belt->queue);
    for (int i = 0; i < 2 * MAX_TRANSFER_THREADS; i++)
        keep_first(&code, outcome_of(&belt->stagings[i / 2][i % 2].busy));
    return code;
}

static void send(courier *c, chunk part)
{
    const size_t sample = clf_type_size(c->image->type), bytes = (size_t)part.count * sample;
    const size_t offset = (size_t)(c->place->offset + part.first) * sample;
    cl_command_queue queue = c->queue;
    staging *stage = part.stage;
    c->code = c->to_device ? clEnqueueWriteBuffer(queue, c->place->memory, CL_FALSE, offset, bytes,
                                                  stage->block.host, 0, NULL, &stage->busy)
                           : clEnqueueReadBuffer(queue, c->place->memory, CL_FALSE, offset, bytes,
                                                 stage->block.host, 0, NULL, &stage->busy);
    if (c->code == CL_SUCCESS)
        c->code = clFlush(queue);
}

static void *carry(void *argument)
{
    courier *c = argument;
    chunk previous = {0};
    for (int64_t index = 0; index == 0 || previous.count; index++) {
        const chunk next = chunk_at(c, index);
        if (next.count && await(c, next.stage)) {
            if (c->to_device)
                image_gather(c->image, &c->place->box, next.first, next.count,
                             next.stage->block.host);
            send(c, next);
        }
        if (!c->to_device && previous.count && await(c, previous.stage))
            image_scatter(c->image, &c->place->box, previous.first, previous.count,
                          previous.stage->block.host);
        previous = next;
    }
    return NULL;
}

static bool can_go_directly(const conveyor *belt, const clf_image *image, const clf_box *box)
{
    const int64_t lengths[CLF_AXES] = {image->width, image->height, image->depth};
    bool is_plain =
        image_is_interleaved(image) &&
        image->y_stride >= image->width * image->channels * (int64_t)clf_type_size(image->type);
    for (int axis = 0; axis < CLF_AXES; axis++)
        is_plain &=
            box->origin[axis] >= 0 && box->origin[axis] + box->extent[axis] <= lengths[axis];
    return is_plain && is_pinned(belt->dev, image->data);
}

static clf_status transfer_directly(conveyor *belt, const clf_image *image, const placement *place,
                                    bool to_device, clf_error *err)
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
        code = to_device ? clEnqueueWriteBufferRect(belt->queue, place->memory, CL_FALSE, origin,
                                                    none, region, row, 0, pitch, 0, host, 0, NULL,
                                                    z ? NULL : &first)
                         : clEnqueueReadBufferRect(belt->queue, place->memory, CL_FALSE, origin,
                                                   none, region, row, 0, pitch, 0, host, 0, NULL,
                                                   z ? NULL : &first);
    }
    keep_first(&code, conveyor_drain(belt));
    keep_first(&code, outcome_of(&first));
    return opencl_check(code, "transferring an image", err);
}

static clf_status transfer(conveyor *belt, const clf_image *image, const placement *place,
                           bool to_device, clf_error *err)
{
    if (can_go_directly(belt, image, &place->box))
        return transfer_directly(belt, image, place, to_device, err);
    const int64_t samples = clf_volume(place->box.extent) * image->channels;
    const int64_t bytes = samples * (int64_t)clf_type_size(image->type);
    int64_t count = clf_min(bytes / LEAST_BYTES_FOR_A_THREAD, MAX_TRANSFER_THREADS);
    count = count > 1 ? clf_max(1, clf_min(count, sysconf(_SC_NPROCESSORS_ONLN))) : 1;
    for (int64_t i = 0; i < (bytes > CHUNK_BYTES ? 2 * count : 1); i++) {
        pinned_block *block = &belt->stagings[i / 2][i % 2].block;
        if (!block->host)
            CLF_TRY(pinned_create(belt->dev, belt->queue, CHUNK_BYTES, block, err));
    }

    courier couriers[MAX_TRANSFER_THREADS];
    bool started[MAX_TRANSFER_THREADS];
    for (int64_t i = count; i-- > 0;) {
        couriers[i] = (courier){belt->queue,         belt->stagings[i],         place,    image,
                                samples * i / count, samples * (i + 1) / count, to_device};
        started[i] = i > 0 && pthread_create(&couriers[i].thread, NULL, carry, &couriers[i]) == 0;
        if (!started[i])
            carry(&couriers[i]);
    }
    cl_int code = CL_SUCCESS;
    for (int64_t i = 0; i < count; i++) {
        if (started[i])
            pthread_join(couriers[i].thread, NULL);
        keep_first(&code, couriers[i].code);
    }
    if (code != CL_SUCCESS) /* so that the next transfer does not inherit the failure */
        conveyor_drain(belt);
    return opencl_check(code, "transferring an image", err);
}

clf_status conveyor_upload(conveyor *belt, const clf_image *image, const placement *to,
                           clf_error *err)
{
    return transfer(belt, image, to, true, err);
}

clf_status conveyor_download(conveyor *belt, const placement *from, const clf_image *image,
                             clf_error *err)
{
    return transfer(belt, image, from, false, err);
}

clf_status conveyor_open(device *dev, conveyor *belt, clf_error *err)
{
    cl_int code = CL_SUCCESS;
    if (!belt->queue)
        *belt = (conveyor){dev, clCreateCommandQueue(dev->context, dev->facts->id, 0, &code)};
    return opencl_check(code, "making a queue for transfers", err);
}

clf_status conveyor_finish(conveyor *belt, clf_error *err)
{
    return opencl_check(conveyor_drain(belt), "waiting for a transfer", err);
}

void conveyor_close(conveyor *belt)
{
    if (!belt->queue)
        return;
    for (int i = 0; i < 2 * MAX_TRANSFER_THREADS; i++)
        pinned_release(belt->queue, &belt->stagings[i / 2][i % 2].block);
    conveyor_drain(belt);
    clReleaseCommandQueue(belt->queue);
}

/* Slice by slice, because OpenCL wants a slice pitch that is a multiple of the row pitch. */
clf_status device_copy(device *dev, const placement *from, const placement *to, clf_type type,
                       int64_t channels, clf_error *err)
{
    const size_t sample = clf_type_size(type);
    const size_t region[] = {(size_t)(from->box.extent[CLF_X] * channels) * sample,
                             (size_t)from->box.extent[CLF_Y], 1};
    const size_t from_pitch = (size_t)from->row_pitch * sample;
    const size_t to_pitch = (size_t)to->row_pitch * sample;
    for (int64_t z = 0; z < from->box.extent[CLF_Z]; z++) {
        const size_t source = (size_t)(from->offset + z * from->slice_pitch) * sample;
        const size_t target = (size_t)(to->offset + z * to->slice_pitch) * sample;
        const size_t source_origin[] = {source % from_pitch, source / from_pitch, 0};
        const size_t target_origin[] = {target % to_pitch, target / to_pitch, 0};
        CLF_TRY(opencl_check(clEnqueueCopyBufferRect(dev->queue, from->memory, to->memory,
                                                     source_origin, target_origin, region,
                                                     from_pitch, 0, to_pitch, 0, 0, NULL, NULL),
                             "copying an image", err));
    }
    return CLF_OK;
}

clf_status device_share(device *dev, void *data, size_t bytes, bool writable, cl_mem *memory,
                        clf_error *err)
{
    cl_int code;
    const cl_mem_flags access = writable ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY;
    *memory = clCreateBuffer(dev->context, access | CL_MEM_USE_HOST_PTR, bytes, data, &code);
    return opencl_check(code, "sharing host memory", err);
}

/* Only a map guarantees that the host sees what the device wrote. */
clf_status device_unshare(device *dev, cl_mem *memory, size_t written_bytes, clf_error *err)
{
    cl_int code = CL_SUCCESS;
    if (written_bytes) {
        void *mapped = clEnqueueMapBuffer(dev->queue, *memory, CL_FALSE, CL_MAP_READ, 0,
                                          written_bytes, 0, NULL, NULL, &code);
        if (code == CL_SUCCESS)
            code = clEnqueueUnmapMemObject(dev->queue, *memory, mapped, 0, NULL, NULL);
    }
    clReleaseMemObject(*memory);
    *memory = NULL;
    return opencl_check(code, "handing back host memory", err);
}
