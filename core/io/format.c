/* The list of formats, and what readers and writers share. */
#include "format.h"

const file_format *const formats[] = {&png_format, &pfm_format, &pnm_format,
                                      &npy_format, &exr_format, NULL};

void swap_bytes(void *samples, size_t count, size_t size)
{
    for (char *sample = samples; count--; sample += size) {
        for (size_t i = 0; i < size / 2; i++) {
            const char first = sample[i];
            sample[i] = sample[size - 1 - i];
            sample[size - 1 - i] = first;
        }
    }
}

bool matches_shape(const clf_image *image, const clf_image *shape, bool *is_packed)
{
    const int64_t extents[] = {image->channels, image->width, image->height, image->depth};
    const int64_t expected[] = {shape->channels, shape->width, shape->height, shape->depth};
    const int64_t strides[] = {image->channel_stride, image->x_stride, image->y_stride,
                               image->z_stride};
    bool matches = image->data && image->type == shape->type;
    int64_t packed_stride = (int64_t)clf_type_size(shape->type);
    *is_packed = true;
    for (size_t i = 0; i < CLF_COUNT(extents); i++) {
        matches &= extents[i] + !extents[i] == expected[i];
        *is_packed &= strides[i] == 0 || strides[i] == packed_stride;
        packed_stride *= expected[i];
    }
    return matches;
}
