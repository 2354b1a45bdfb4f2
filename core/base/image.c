/* Checking, allocating and copying host images. */
#include "image.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COPY_CHUNK = 4096 };

clf_shape image_shape(const clf_image *image)
{
    clf_shape shape = {.type = image->type,
                       .extent = {image->width, image->height, image->depth},
                       .channels = image->channels,
                       .rank = image->rank};
    memcpy(shape.spacing, image->spacing, sizeof shape.spacing);
    memcpy(shape.origin, image->origin, sizeof shape.origin);
    return shape;
}

static void fill_strides(clf_image *image)
{
    if (!image->channel_stride)
        image->channel_stride = (int64_t)clf_type_size(image->type);
    if (!image->x_stride)
        image->x_stride = image->channels * llabs(image->channel_stride);
    if (!image->y_stride)
        image->y_stride = image->width * llabs(image->x_stride);
    if (!image->z_stride)
        image->z_stride = image->height * llabs(image->y_stride);
}

clf_image shape_image(const clf_shape *shape)
{
    clf_image image = {.size = sizeof image,
                       .type = shape->type,
                       .width = shape->extent[CLF_X],
                       .height = shape->extent[CLF_Y],
                       .depth = shape->extent[CLF_Z],
                       .channels = shape->channels,
                       .rank = shape->rank};
    memcpy(image.spacing, shape->spacing, sizeof image.spacing);
    memcpy(image.origin, shape->origin, sizeof image.origin);
    fill_strides(&image);
    return image;
}

clf_box whole_box(const clf_shape *shape)
{
    return (clf_box){.extent = {shape->extent[CLF_X], shape->extent[CLF_Y], shape->extent[CLF_Z]}};
}

bool same_extents(const clf_shape *a, const clf_shape *b)
{
    return memcmp(a->extent, b->extent, sizeof a->extent) == 0;
}

size_t box_bytes(const int64_t extent[CLF_AXES], const clf_shape *shape)
{
    return (size_t)(clf_volume(extent) * shape->channels) * clf_type_size(shape->type);
}

shape_label describe_shape(const clf_shape *shape)
{
    char depth[24] = "";
    if (shape->extent[CLF_Z] != 1)
        snprintf(depth, sizeof depth, "x%" PRId64, shape->extent[CLF_Z]);
    shape_label label;
    snprintf(label.chars, sizeof label.chars,
             "%" PRId64 "x%" PRId64 "%s, %" PRId64 " channel%s, %s", shape->extent[CLF_X],
             shape->extent[CLF_Y], depth, shape->channels, shape->channels == 1 ? "" : "s",
             clf_type_name(shape->type));
    return label;
}

clf_status shape_check(const clf_shape *shape, clf_error *err)
{
    if (shape->type < CLF_U8 || shape->type > CLF_I32)
        return CLF_FAIL(err, CLF_ERROR_IMAGE, "the image has no valid sample type");
    if (shape->rank < 1 || shape->rank > CLF_AXES)
        return CLF_FAIL(err, CLF_ERROR_IMAGE, "an image's rank is 1, 2 or 3, not %d", shape->rank);
    double samples = (double)shape->channels;
    bool too_long = samples * (double)shape->extent[CLF_X] > (double)CLF_MAX_EXTENT;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        if (shape->extent[axis] < 1 || shape->channels < 1)
            return CLF_FAIL(err, CLF_ERROR_IMAGE, "the image (%s) has no samples",
                            describe_shape(shape).chars);
        samples *= (double)shape->extent[axis];
        too_long |= shape->extent[axis] > CLF_MAX_EXTENT;
    }
    if (too_long || samples > (double)CLF_MAX_SAMPLES)
        return CLF_FAIL(err, CLF_ERROR_IMAGE,
                        "the image (%s) is past the limit of 2^29 samples a side and 2^48 in all",
                        describe_shape(shape).chars);
    return CLF_OK;
}

clf_status image_resolve(const clf_image *image, clf_image *resolved, clf_error *err)
{
    if (!image)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the image is NULL");
    copy_versioned(resolved, sizeof *resolved, image, SIZE_THROUGH(clf_image, region_user));
    resolved->size = sizeof *resolved;
    resolved->height = resolved->height ? resolved->height : 1;
    resolved->depth = resolved->depth ? resolved->depth : 1;
    resolved->channels = resolved->channels ? resolved->channels : 1;
    if (!resolved->rank)
        resolved->rank = resolved->depth > 1 ? 3 : 2;
    const clf_shape shape = image_shape(resolved);
    CLF_TRY(shape_check(&shape, err));
    fill_strides(resolved);
    return CLF_OK;
}

size_t clf_image_bytes(const clf_image *image)
{
    clf_image full;
    if (image_resolve(image, &full, NULL))
        return 0;
    return (size_t)(full.width * full.height * full.depth * full.channels) *
           clf_type_size(full.type);
}

clf_status clf_image_describe(const clf_image *like, clf_image *image, clf_error *err)
{
    clf_image source;
    CLF_TRY(image_resolve(like, &source, err));
    const clf_shape shape = image_shape(&source);
    *image = shape_image(&shape);
    const clf_status status = metadata_copy(source.metadata, &image->metadata, err);
    if (status)
        clf_image_free(image);
    return status;
}

clf_status clf_image_allocate(const clf_image *like, clf_image *image, clf_error *err)
{
    CLF_TRY(clf_image_describe(like, image, err));
    image->data = os_allocate_pages(clf_image_bytes(image));
    if (image->data)
        return CLF_OK;
    const clf_shape shape = image_shape(image);
    clf_image_free(image);
    return CLF_FAIL(err, CLF_ERROR_MEMORY, "out of host memory for an image of %s",
                    describe_shape(&shape).chars);
}

void clf_image_free(clf_image *image)
{
    if (!image)
        return;
    os_free_pages(image->data);
    clf_metadata_destroy(&image->metadata);
    *image = (clf_image){0};
}

bool image_is_interleaved(const clf_image *image)
{
    const int64_t sample = (int64_t)clf_type_size(image->type);
    return (image->channels == 1 || image->channel_stride == sample) &&
           (image->width == 1 || image->x_stride == sample * image->channels);
}

void image_span(const clf_image *image, int64_t *begin, int64_t *end)
{
    const int64_t last_offsets[] = {
        (image->channels - 1) * image->channel_stride, (image->width - 1) * image->x_stride,
        (image->height - 1) * image->y_stride, (image->depth - 1) * image->z_stride};
    *begin = 0;
    *end = (int64_t)clf_type_size(image->type);
    for (size_t i = 0; i < CLF_COUNT(last_offsets); i++) {
        *begin += clf_min(last_offsets[i], 0);
        *end += clf_max(last_offsets[i], 0);
    }
}

size_t image_span_bytes(const clf_image *image)
{
    int64_t begin, end;
    image_span(image, &begin, &end);
    return (size_t)(end - begin);
}

bool image_is_packed(const clf_image *image)
{
    const int64_t row = image->width * image->channels * (int64_t)clf_type_size(image->type);
    return image_is_interleaved(image) && (image->height == 1 || image->y_stride == row) &&
           (image->depth == 1 || image->z_stride == image->height * row);
}

clf_status check_copyable(const clf_image *from, const clf_image *to, clf_error *err)
{
    const clf_shape shape = image_shape(from), other = image_shape(to);
    if (!same_extents(&shape, &other) || shape.channels != other.channels ||
        shape.type != other.type)
        return CLF_FAIL(err, CLF_ERROR_IMAGE, "cannot copy an image of %s into one of %s",
                        describe_shape(&shape).chars, describe_shape(&other).chars);
    return CLF_OK;
}

clf_status clf_image_copy(const clf_image *from, const clf_image *to, clf_error *err)
{
    clf_image source, target;
    CLF_TRY(image_resolve(from, &source, err));
    CLF_TRY(image_resolve(to, &target, err));
    CLF_TRY(check_copyable(&source, &target, err));
    if (!source.data || !target.data)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "only images in host memory can be copied");

    const clf_shape shape = image_shape(&source);
    const clf_box box = whole_box(&shape);
    const int64_t total = clf_volume(box.extent) * shape.channels;
    float chunk[COPY_CHUNK];
    for (int64_t first = 0; first < total; first += COPY_CHUNK) {
        const int64_t count = clf_min(total - first, COPY_CHUNK);
        image_gather(&source, &box, first, count, chunk);
        image_scatter(&target, &box, first, count, chunk);
    }
    return CLF_OK;
}
