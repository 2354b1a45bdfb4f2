/* The geometry of frames, and of the slabs in which they are read and written. */
#include "io/format/format.h"

int64_t slab_axis_extent(const clf_image *shape)
{
    return shape->depth > 1 ? shape->depth : shape->height;
}

size_t slab_axis_stride(const clf_image *shape)
{
    return clf_image_bytes(shape) / (size_t)slab_axis_extent(shape);
}

slab whole_frame_slab(const clf_image *shape, int64_t frame)
{
    return (slab){frame, 0, slab_axis_extent(shape)};
}

clf_status slab_of_box(const clf_image *shape, int64_t frame, const clf_box *box, slab *part,
                       clf_error *err)
{
    const int axis = shape->depth > 1 ? CLF_Z : CLF_Y;
    *part = (slab){frame, box->origin[axis], box->extent[axis]};
    clf_box expected = {.extent = {shape->width, shape->height, shape->depth}};
    expected.origin[axis] = part->first;
    expected.extent[axis] = part->count;
    const bool covers_other_axes = memcmp(box, &expected, sizeof expected) == 0;
    const bool is_inside = part->first >= 0 && part->count >= 1 &&
                           part->count <= slab_axis_extent(shape) - part->first;
    if (!covers_other_axes || !is_inside)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the box must be whole %s of the image",
                        axis == CLF_Z ? "slices" : "rows");
    return CLF_OK;
}

bool matches_frame(const clf_image *image, const clf_image *shape, bool *is_packed)
{
    const int64_t extents[] = {image->channels, image->width, image->height, image->depth};
    const int64_t expected[] = {shape->channels, shape->width, shape->height, shape->depth};
    const int64_t strides[] = {image->channel_stride, image->x_stride, image->y_stride,
                               image->z_stride};
    bool matches = image->data && image->type == shape->type;
    int64_t packed_stride = (int64_t)clf_type_size(shape->type);
    *is_packed = true;
    for (size_t i = 0; i < CLF_COUNT(extents); i++) {
        /* A caller may leave an extent 0 to mean 1, and a stride 0 to mean packed. */
        matches &= (extents[i] ? extents[i] : 1) == expected[i];
        *is_packed &= strides[i] == 0 || strides[i] == packed_stride;
        packed_stride *= expected[i];
    }
    return matches;
}
