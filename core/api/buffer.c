/* Memory that the host owns and the device can reach: buffers, and pinned images. */
#include "api.h"

#include <limits.h>
#include <stdlib.h>

/* Takes over the memory of `made`, and releases it if that fails. */
static clf_status make_handle(clf_buffer made, clf_buffer **buffer, clf_error *err)
{
    *buffer = malloc(sizeof **buffer);
    if (!*buffer) {
        device_release(&made.block);
        return OUT_OF_MEMORY(err);
    }
    **buffer = made;
    return CLF_OK;
}

clf_status clf_buffer_create(clf_context *ctx, size_t bytes, clf_buffer **buffer, clf_error *err)
{
    *buffer = NULL;
    if (bytes == 0)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "a buffer cannot be empty");
    allocation block = {0};
    CLF_TRY(context_open(ctx, err));
    CLF_TRY(device_allocate(&ctx->devices[0], &block, bytes, err));
    return make_handle((clf_buffer){&ctx->devices[0], block}, buffer, err);
}

clf_status clf_buffer_wrap(clf_context *ctx, cl_mem memory, clf_buffer **buffer, clf_error *err)
{
    *buffer = NULL;
    clf_buffer wrapped;
    CLF_TRY(context_open(ctx, err));
    CLF_TRY(device_adopt(&ctx->devices[0], &wrapped, memory, err));
    return make_handle(wrapped, buffer, err);
}

clf_status clf_buffer_import(clf_context *ctx, clf_handle_kind kind, intptr_t handle, size_t bytes,
                             clf_buffer **buffer, clf_error *err)
{
    *buffer = NULL;
    if (kind != CLF_HANDLE_OPAQUE_FD || handle < 0 || handle > INT_MAX || bytes == 0)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "an import takes a file descriptor and its size");
    CLF_TRY(context_open(ctx, err));
    device *dev = &ctx->devices[0];
    if (!(dev->facts->info.imports & 1u << kind))
        return CLF_FAIL(err, CLF_ERROR_DEVICE,
                        "%s cannot import memory: that takes OpenCL 3.0 with the extension "
                        "cl_khr_external_memory_opaque_fd",
                        dev->facts->info.name);
    /* The handle comes first, because nothing may fail once the driver has taken the descriptor. */
    CLF_TRY(make_handle((clf_buffer){0}, buffer, err));
    const clf_status status = device_import(dev, (int)handle, bytes, *buffer, err);
    if (status)
        clf_buffer_destroy(buffer);
    return status;
}

clf_status clf_buffer_acquire(clf_buffer *buffer, clf_error *err)
{
    os_mutex_lock(&buffer->device->lock);
    const clf_status status = device_set_released(buffer, false, err);
    os_mutex_unlock(&buffer->device->lock);
    return status;
}

clf_status clf_buffer_release(clf_buffer *buffer, clf_error *err)
{
    os_mutex_lock(&buffer->device->lock);
    clf_status status = device_set_released(buffer, true, err);
    if (!status)
        status = device_finish(buffer->device, err);
    os_mutex_unlock(&buffer->device->lock);
    return status;
}

clf_status clf_context_finish(clf_context *ctx, clf_error *err)
{
    CLF_TRY(context_open(ctx, err));
    device *dev = &ctx->devices[0];
    os_mutex_lock(&dev->lock);
    const clf_status status = device_finish(dev, err);
    os_mutex_unlock(&dev->lock);
    return status;
}

clf_status check_acquired(const clf_buffer *buffer, clf_error *err)
{
    return buffer->is_released
               ? CLF_FAIL(err, CLF_ERROR_USAGE, "an imported buffer needs clf_buffer_acquire first")
               : CLF_OK;
}

void *clf_buffer_data(const clf_buffer *buffer)
{
    os_mutex_lock(&buffer->device->lock);
    void *data = device_address_on_host(buffer->device, buffer->block.memory);
    os_mutex_unlock(&buffer->device->lock);
    return data;
}

cl_mem clf_buffer_memory(const clf_buffer *buffer)
{
    return buffer->block.memory;
}

/* Writes the bytes at `from` if that is not NULL, and otherwise reads bytes to `to`. */
static clf_status copy_bytes(const clf_buffer *buffer, size_t offset, const void *from, void *to,
                             size_t bytes, clf_error *err)
{
    if (offset > buffer->block.bytes || bytes > buffer->block.bytes - offset)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "%zu bytes at offset %zu do not fit a buffer of %zu",
                        bytes, offset, buffer->block.bytes);
    CLF_TRY(check_acquired(buffer, err));
    if (bytes == 0)
        return CLF_OK;
    device *dev = buffer->device;
    cl_mem memory = buffer->block.memory;
    os_mutex_lock(&dev->lock);
    const clf_status status = from ? device_write(dev, memory, offset, from, bytes, err)
                                   : device_read(dev, memory, offset, to, bytes, err);
    os_mutex_unlock(&dev->lock);
    return status;
}

clf_status clf_buffer_write(clf_buffer *buffer, size_t offset, const void *data, size_t bytes,
                            clf_error *err)
{
    return copy_bytes(buffer, offset, data, NULL, bytes, err);
}

clf_status clf_buffer_read(const clf_buffer *buffer, size_t offset, void *data, size_t bytes,
                           clf_error *err)
{
    return copy_bytes(buffer, offset, NULL, data, bytes, err);
}

void clf_buffer_destroy(clf_buffer **buffer)
{
    if (!buffer || !*buffer)
        return;
    device_end_import(*buffer);
    device_release(&(*buffer)->block);
    free(*buffer);
    *buffer = NULL;
}

clf_status clf_pinned_allocate(clf_context *ctx, const clf_image *like, clf_image *image,
                               clf_error *err)
{
    CLF_TRY(context_open(ctx, err));
    device *dev = &ctx->devices[0];
    /* Such a device reaches all of the host's memory directly. */
    if (dev->facts->info.shares_host_memory)
        return clf_image_allocate(like, image, err);
    CLF_TRY(clf_image_describe(like, image, err));
    const clf_status status =
        device_allocate_pinned(dev, clf_image_bytes(image), &image->data, err);
    if (status)
        clf_image_free(image);
    return status;
}

void clf_pinned_free(clf_context *ctx, clf_image *image)
{
    if (image && image->data && device_free_pinned(&ctx->devices[0], image->data))
        image->data = NULL;
    clf_image_free(image);
}
