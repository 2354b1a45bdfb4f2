/* Where the samples of images lie in device memory, and copies from one such place to another. */
#include "device.h"

placement packed_placement(cl_mem memory, const clf_box *box, int64_t channels)
{
    const int64_t row = box->extent[CLF_X] * channels;
    return (placement){memory, *box, 0, row, row * box->extent[CLF_Y]};
}

placement packed_image_placement(const clf_image *image)
{
    const clf_box box = {.extent = {image->width, image->height, image->depth}};
    placement place = packed_placement(image->buffer->block.memory, &box, image->channels);
    place.offset = (int64_t)(image->buffer_offset / clf_type_size(image->type));
    return place;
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

/* These are some bytes of a cl_mem that is no sub-buffer. */
typedef struct byte_range {
    cl_mem memory;
    size_t first, count;
} byte_range;

static byte_range range_in(const clf_buffer *buffer, size_t first, size_t count)
{
    return (byte_range){buffer->parent ? buffer->parent : buffer->block.memory,
                        buffer->parent_offset + first, count};
}

static bool ranges_meet(byte_range a, byte_range b)
{
    return a.memory == b.memory && a.first < b.first + b.count && b.first < a.first + a.count;
}

static byte_range range_of(const clf_image *image)
{
    int64_t begin, end;
    image_span(image, &begin, &end);
    return range_in(image->buffer, image->buffer_offset + (size_t)begin, (size_t)(end - begin));
}

bool overlap_in_buffer(const clf_image *a, const clf_image *b)
{
    return a->buffer && b->buffer && ranges_meet(range_of(a), range_of(b));
}

bool conflict_in_buffer(const clf_image *a, const clf_image *b)
{
    if (!a->buffer || !b->buffer || a->buffer->block.memory == b->buffer->block.memory)
        return overlap_in_buffer(a, b);
    /* OpenCL leaves it undefined to use two cl_mem objects that overlap, whichever bytes are used.
     */
    return ranges_meet(range_in(a->buffer, 0, a->buffer->block.bytes),
                       range_in(b->buffer, 0, b->buffer->block.bytes));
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

/* Copies a rectangle of `rows` rows, each of `bytes` bytes. The placements' offsets say where. */
static clf_status copy_rows(device *dev, placement from, placement to, size_t sample, size_t bytes,
                            int64_t rows, clf_error *err)
{
    const size_t from_pitch = rows > 1 ? (size_t)from.row_pitch * sample : bytes;
    const size_t to_pitch = rows > 1 ? (size_t)to.row_pitch * sample : bytes;
    const size_t source = (size_t)from.offset * sample, target = (size_t)to.offset * sample;
    const size_t source_origin[] = {source % from_pitch, source / from_pitch, 0};
    const size_t target_origin[] = {target % to_pitch, target / to_pitch, 0};
    const size_t region[] = {bytes, (size_t)rows, 1};
    return opencl_check(clEnqueueCopyBufferRect(dev->queue, from.memory, to.memory, source_origin,
                                                target_origin, region, from_pitch, 0, to_pitch, 0,
                                                0, NULL, NULL),
                        "copying an image", err);
}

/* The copy goes slice by slice, because OpenCL takes only slice pitches that are multiples of the
 * row pitch. Within one cl_mem it takes only equal pitches, so others go row by row. */
clf_status device_copy(device *dev, const placement *from, const placement *to, clf_type type,
                       int64_t channels, clf_error *err)
{
    const size_t sample = clf_type_size(type);
    const placement source = copyable(dev, *from, sample), target = copyable(dev, *to, sample);
    const int64_t *extent = from->box.extent;
    const size_t bytes = (size_t)(extent[CLF_X] * channels) * sample;
    const bool goes_by_rows = source.memory == target.memory && from->row_pitch != to->row_pitch;
    const int64_t rows = goes_by_rows ? 1 : extent[CLF_Y];
    for (int64_t z = 0; z < extent[CLF_Z]; z++) {
        for (int64_t y = 0; y < extent[CLF_Y]; y += rows) {
            placement here = source, there = target;
            here.offset += y * from->row_pitch + z * from->slice_pitch;
            there.offset += y * to->row_pitch + z * to->slice_pitch;
            CLF_TRY(copy_rows(dev, here, there, sample, bytes, rows, err));
        }
    }
    return CLF_OK;
}
