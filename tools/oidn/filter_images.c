/* Checks the layout of the images that a host gives to a filter, and keeps them for its commit. */
#include "oidn.h"

#include <limits.h>
#include <string.h>

enum { MAX_SIDE = 1 << 16 };

/* No address space is as large as this, and no span of smaller strides can overflow. */
#define MAX_STRIDE (UINT64_C(1) << 46)

/* This is an image as the host describes it. A stride of 0 means that there are no gaps. */
typedef struct host_layout {
    oidn_format format;
    size_t width, height, pixel_stride, row_stride;
} host_layout;

static bool read_format(call *c, oidn_format format, clf_image *image)
{
    const bool is_half = format >= OIDN_FORMAT_HALF;
    image->type = is_half ? CLF_F16 : CLF_F32;
    image->channels = (int64_t)format - (is_half ? OIDN_FORMAT_HALF : OIDN_FORMAT_FLOAT) + 1;
    return (image->channels >= 1 && image->channels <= 4) ||
           FAIL(c, OIDN_ERROR_INVALID_ARGUMENT, "%d is not a format of pixels", (int)format);
}

/* Describes the host's image in clfilter's terms, but for its address. */
static bool read_layout(call *c, const host_layout *given, clf_image *image)
{
    if (!read_format(c, given->format, image))
        return false;
    if (given->width > MAX_SIDE || given->height > MAX_SIDE ||
        (uint64_t)given->width * given->height * (uint64_t)image->channels > INT_MAX)
        return FAIL(c, OIDN_ERROR_INVALID_ARGUMENT,
                    "an image of %zux%zu is too large: the limits are %d pixels a side and %d "
                    "values in all",
                    given->width, given->height, MAX_SIDE, INT_MAX);
    if (given->pixel_stride > MAX_STRIDE / MAX_SIDE || given->row_stride > MAX_STRIDE)
        return FAIL(c, OIDN_ERROR_INVALID_ARGUMENT, "a stride is too large, or negative");
    image->width = (int64_t)given->width;
    image->height = (int64_t)given->height;

    const int64_t pixel = bytes_per_pixel(image);
    image->x_stride = given->pixel_stride ? (int64_t)given->pixel_stride : pixel;
    if (image->x_stride < pixel)
        return FAIL(c, OIDN_ERROR_INVALID_ARGUMENT, "a pixel stride of %zu is less than a pixel",
                    given->pixel_stride);
    const int64_t row = image->width * image->x_stride;
    image->y_stride = given->row_stride ? (int64_t)given->row_stride : row;
    return image->y_stride >= row ||
           FAIL(c, OIDN_ERROR_INVALID_ARGUMENT,
                "a row stride of %zu is less than the width times the pixel stride",
                given->row_stride);
}

/* Returns the filter's image of that name, or NULL. */
static filter_image *find_image(oidn_filter *filter, const char *name)
{
    static const char *const names[ROLES] = {"color", "albedo", "normal", "output"};
    for (int role = 0; role < ROLES; role++) {
        const bool is_guide = role == ALBEDO || role == NORMAL;
        if (strcmp(name, names[role]) == 0 && !(is_guide && filter->is_lightmap))
            return &filter->images[role];
    }
    return NULL;
}

static void replace_image(call *c, oidn_filter *filter, const char *name, filter_image image)
{
    filter->is_committed = false;
    filter_image *old = find_image(filter, name);
    if (!old) {
        ignore_parameter(c, "image", name);
        return;
    }
    if (image.buffer)
        image.buffer->references++;
    release_buffer(old->buffer);
    *old = image;
}

static bool check_buffer(call *c, const oidn_buffer *buffer)
{
    if (!buffer)
        return FAIL(c, OIDN_ERROR_INVALID_ARGUMENT, "the buffer is null");
    return buffer->device == c->device ||
           FAIL(c, OIDN_ERROR_INVALID_ARGUMENT, "the buffer belongs to another device");
}

void oidnSetFilterImage(oidn_filter *filter, const char *name, oidn_buffer *buffer,
                        oidn_format format, size_t width, size_t height, size_t offset,
                        size_t pixel_stride, size_t row_stride)
{
    call c;
    const host_layout given = {format, width, height, pixel_stride, row_stride};
    filter_image image = {.buffer = buffer};
    if (begin_filter_call(&c, filter) && check_name(&c, name) && check_buffer(&c, buffer) &&
        read_layout(&c, &given, &image.layout) &&
        check_range(&c, buffer, offset, spanned_bytes(&image.layout))) {
        image.layout.data = buffer->data ? buffer->data + offset : NULL;
        replace_image(&c, filter, name, image);
    }
    end_call(&c);
}

void oidnSetSharedFilterImage(oidn_filter *filter, const char *name, void *data, oidn_format format,
                              size_t width, size_t height, size_t offset, size_t pixel_stride,
                              size_t row_stride)
{
    call c;
    const host_layout given = {format, width, height, pixel_stride, row_stride};
    /* Hosts pass a null pointer for a guide that they lack, some with the size of the frame. */
    const bool removes = !data && (format == OIDN_FORMAT_UNDEFINED || width == 0 || height == 0);
    filter_image image = {0};
    if (begin_filter_call(&c, filter) && check_name(&c, name) &&
        (removes || read_layout(&c, &given, &image.layout)) &&
        check_pointer(&c, data, spanned_bytes(&image.layout))) {
        image.layout.data = removes ? NULL : (char *)data + offset;
        replace_image(&c, filter, name, image);
    }
    end_call(&c);
}

void oidnUnsetFilterImage(oidn_filter *filter, const char *name)
{
    call c;
    if (begin_filter_call(&c, filter) && check_name(&c, name))
        replace_image(&c, filter, name, (filter_image){0});
    end_call(&c);
}
