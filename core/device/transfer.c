/* Moves images between host and device.
 *
 * Transfers go in chunks through two pinned buffers: while the device moves one, the host packs or
 * unpacks the other. Packing is also where any strides and wrapped tiles are dealt with.
 */
#include "device.h"

enum { CHUNK_BYTES = 2 << 20 };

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

/* Makes a staging buffer ready for the host to touch. */
static clf_status claim(device *dev, staging *stage, clf_error *err)
{
    cl_int code = CL_SUCCESS;
    if (!stage->memory) {
        stage->memory = clCreateBuffer(dev->context, CL_MEM_ALLOC_HOST_PTR, CHUNK_BYTES, NULL, &code);
        dev->counts.allocations++;
    }
    if (code == CL_SUCCESS && !stage->pinned)
        stage->pinned =
            clEnqueueMapBuffer(dev->queue, stage->memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                               CHUNK_BYTES, 0, NULL, NULL, &code);
    CLF_TRY(opencl_check(code, "allocating pinned memory", err));
    if (!stage->busy)
        return CLF_OK;
    code = clWaitForEvents(1, &stage->busy);
    clReleaseEvent(stage->busy);
    stage->busy = NULL;
    return opencl_check(code, "waiting for a transfer", err);
}

typedef struct chunk {
    staging *stage;
    int64_t first, count; /* samples; none past the end */
    size_t offset, bytes; /* in device memory */
} chunk;

static chunk chunk_at(device *dev, const placement *place, const clf_image *image, int64_t index)
{
    const int64_t sample = (int64_t)clf_type_size(image->type), most = CHUNK_BYTES / sample;
    const int64_t first = index * most;
    const int64_t left = clf_volume(place->box.extent) * image->channels - first;
    const int64_t count = clf_max(0, clf_min(most, left));
    return (chunk){&dev->stagings[index % 2], first, count,
                   (size_t)((place->offset + first) * sample), (size_t)(count * sample)};
}

static clf_status send(device *dev, cl_mem memory, chunk part, bool to_device, clf_error *err)
{
    staging *stage = part.stage;
    const cl_int code = to_device
                            ? clEnqueueWriteBuffer(dev->queue, memory, CL_FALSE, part.offset,
                                                   part.bytes, stage->pinned, 0, NULL, &stage->busy)
                            : clEnqueueReadBuffer(dev->queue, memory, CL_FALSE, part.offset,
                                                  part.bytes, stage->pinned, 0, NULL, &stage->busy);
    return opencl_check(code ? code : clFlush(dev->queue), "transferring an image", err);
}

clf_status device_upload(device *dev, const clf_image *image, const placement *to, clf_error *err)
{
    dev->counts.uploads++;
    for (int64_t index = 0;; index++) {
        const chunk part = chunk_at(dev, to, image, index);
        if (!part.count)
            return CLF_OK;
        CLF_TRY(claim(dev, part.stage, err));
        image_gather(image, &to->box, part.first, part.count, part.stage->pinned);
        CLF_TRY(send(dev, to->memory, part, true, err));
    }
}

clf_status device_download(device *dev, const placement *from, const clf_image *image,
                           clf_error *err)
{
    dev->counts.downloads++;
    chunk arriving = {0};
    for (int64_t index = 0; index == 0 || arriving.count; index++) {
        const chunk next = chunk_at(dev, from, image, index);
        if (next.count) {
            CLF_TRY(claim(dev, next.stage, err));
            CLF_TRY(send(dev, from->memory, next, false, err));
        }
        if (arriving.count) {
            CLF_TRY(claim(dev, arriving.stage, err));
            image_scatter(image, &from->box, arriving.first, arriving.count,
                          arriving.stage->pinned);
        }
        arriving = next;
    }
    return CLF_OK;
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
