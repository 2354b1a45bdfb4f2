/* Device memory that the host owns. */
#include "context.h"

#include <stdlib.h>

static clf_status make_handle(clf_context *ctx, allocation block, clf_buffer **buffer,
                              clf_error *err)
{
    *buffer = malloc(sizeof **buffer);
    if (!*buffer) {
        device_release(&block);
        return OUT_OF_MEMORY(err);
    }
    **buffer = (clf_buffer){&ctx->devices[0], block};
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
    return make_handle(ctx, block, buffer, err);
}

clf_status clf_buffer_wrap(clf_context *ctx, cl_mem memory, clf_buffer **buffer, clf_error *err)
{
    *buffer = NULL;
    CLF_TRY(context_open(ctx, err));
    cl_context ours = ctx->devices[0].context, owner = NULL;
    allocation block = {.memory = memory};
    if (clGetMemObjectInfo(memory, CL_MEM_CONTEXT, sizeof(cl_context), &owner, NULL) ||
        clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof block.bytes, &block.bytes, NULL) ||
        owner != ours)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the cl_mem does not belong to this context");
    CLF_TRY(opencl_check(clRetainMemObject(memory), "retaining a cl_mem", err));
    return make_handle(ctx, block, buffer, err);
}

cl_mem clf_buffer_memory(const clf_buffer *buffer)
{
    return buffer->block.memory;
}

static clf_status exchange(const clf_buffer *buffer, size_t offset, const void *from, void *to,
                           size_t bytes, clf_error *err)
{
    if (offset > buffer->block.bytes || bytes > buffer->block.bytes - offset)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "%zu bytes at offset %zu do not fit a buffer of %zu",
                        bytes, offset, buffer->block.bytes);
    if (bytes == 0)
        return CLF_OK;
    device *dev = buffer->device;
    pthread_mutex_lock(&dev->lock);
    cl_mem memory = buffer->block.memory;
    const clf_status status = from ? device_write(dev, memory, offset, from, bytes, err)
                                   : device_read(dev, memory, offset, to, bytes, err);
    pthread_mutex_unlock(&dev->lock);
    return status;
}

clf_status clf_buffer_write(clf_buffer *buffer, size_t offset, const void *data, size_t bytes,
                            clf_error *err)
{
    return exchange(buffer, offset, data, NULL, bytes, err);
}

clf_status clf_buffer_read(const clf_buffer *buffer, size_t offset, void *data, size_t bytes,
                           clf_error *err)
{
    return exchange(buffer, offset, NULL, data, bytes, err);
}

void clf_buffer_destroy(clf_buffer **buffer)
{
    if (!buffer || !*buffer)
        return;
    device_release(&(*buffer)->block);
    free(*buffer);
    *buffer = NULL;
}
