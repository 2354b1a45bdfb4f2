/* Where the samples of images lie in device memory, and copies from one such place to another. */
#include "device.h"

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

bool has_device_layout(const clf_image *image)
{
    const int64_t sample = (int64_t)clf_type_size(image->type);
    const int64_t row = image->width * image->channels * sample;
    const uintptr_t start = image->buffer ? image->buffer_offset : (uintptr_t)image->data;
    const bool ascends = image->y_stride >= row && image->z_stride > 0;
    const bool is_aligned = start % (size_t)sample == 0 && image->y_stride % sample == 0 &&
                            image->z_stride % sample == 0;
    /* Kernels hold the row pitch in an int. */
    return image_is_interleaved(image) && ascends && is_aligned &&
           image->y_stride / sample <= INT32_MAX;
}

/* PoCL 3 crashes when it copies a rectangle to or from a sub-buffer. So on a CPU this returns the
 * same samples as a part of the sub-buffer's parent. */
static placement copyable(const device *dev, placement place, size_t sample)
{
    cl_mem parent;
    size_t offset;
    if (dev->facts->traits.is_cpu && find_parent(place.memory, &parent, &offset) && parent) {
        place.memory = parent;
        place.offset += (int64_t)(offset / sample);
    }
    return place;
}

/* The copy goes slice by slice, because OpenCL takes only slice pitches that are multiples of the
 * row pitch. */
clf_status device_copy(device *dev, const placement *from, const placement *to, clf_type type,
                       int64_t channels, clf_error *err)
{
    const size_t sample = clf_type_size(type);
    const placement ends[] = {copyable(dev, *from, sample), copyable(dev, *to, sample)};
    from = &ends[0];
    to = &ends[1];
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
