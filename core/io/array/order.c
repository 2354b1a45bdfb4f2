/* Finds where the elements of a slab lie in an array, and copies frames between an array's order
 * and packed order. */
#include "io/array/internal.h"

int64_t array_element_count(const array_layout *layout)
{
    int64_t count = 1;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        count *= layout->extent[axis];
    return count;
}

slab_spans array_spans(const array_layout *layout, slab part)
{
    const int64_t *extent = layout->extent, *stride = layout->stride;
    const bool is_planar = extent[AXIS_C] > 1 && stride[AXIS_C] != 1;
    /* The axes x, y and z must each have the stride that follows from the faster ones. */
    int64_t packed_stride = is_planar ? 1 : extent[AXIS_C];
    for (int axis = AXIS_X; axis >= AXIS_Z; axis--) {
        if (extent[axis] > 1 && stride[axis] != packed_stride)
            return (slab_spans){0};
        packed_stride *= extent[axis];
    }
    const int slab_axis = extent[AXIS_Z] > 1 ? AXIS_Z : AXIS_Y;
    const int64_t step = packed_stride / extent[slab_axis];
    return (slab_spans){.count = is_planar ? extent[AXIS_C] : 1,
                        .length = part.count * step,
                        .first = part.frame * stride[AXIS_T] + part.first * step,
                        .stride = stride[AXIS_C]};
}

void copy_strided(const void *from, int64_t from_step, void *to, int64_t to_step, int64_t count,
                  size_t size)
{
    if (from_step == 1 && to_step == 1) {
        memcpy(to, from, (size_t)count * size);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        memcpy((char *)to + (size_t)(i * to_step) * size,
               (const char *)from + (size_t)(i * from_step) * size, size);
}

/* Copies a frame from the array to packed order, or the other way, one channel of a row at a time.
 */
static void copy_frame(const array_layout *layout, int64_t frame, const char *from, char *to,
                       size_t size, bool to_packed)
{
    const int64_t *extent = layout->extent, *stride = layout->stride;
    const int64_t width = extent[AXIS_X], height = extent[AXIS_Y], channels = extent[AXIS_C];
    for (int64_t row = 0; row < extent[AXIS_Z] * height; row++) {
        const int64_t row_start =
            frame * stride[AXIS_T] + row / height * stride[AXIS_Z] + row % height * stride[AXIS_Y];
        for (int64_t channel = 0; channel < channels; channel++) {
            const size_t in_array = (size_t)(row_start + channel * stride[AXIS_C]) * size;
            const size_t in_packed = (size_t)(row * width * channels + channel) * size;
            if (to_packed)
                copy_strided(from + in_array, stride[AXIS_X], to + in_packed, channels, width,
                             size);
            else
                copy_strided(from + in_packed, channels, to + in_array, stride[AXIS_X], width,
                             size);
        }
    }
}

void array_gather_frame(const array_layout *layout, int64_t frame, const void *array, void *packed,
                        size_t size)
{
    copy_frame(layout, frame, array, packed, size, true);
}

void array_scatter_frame(const array_layout *layout, int64_t frame, const void *packed, void *array,
                         size_t size)
{
    copy_frame(layout, frame, packed, array, size, false);
}
