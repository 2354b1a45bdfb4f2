/* Host memory that the device can reach without a copy through its driver. */
#include "context.h"

#include <stdlib.h>

clf_status pinned_create(const device *dev, cl_command_queue queue, size_t bytes,
                         pinned_block *block, clf_error *err)
{
    cl_int code;
    *block = (pinned_block){.bytes = bytes};
    block->memory = clCreateBuffer(dev->context, CL_MEM_ALLOC_HOST_PTR, bytes, NULL, &code);
    if (code == CL_SUCCESS)
        block->host = clEnqueueMapBuffer(queue, block->memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                         0, bytes, 0, NULL, NULL, &code);
    if (code != CL_SUCCESS)
        pinned_release(queue, block);
    return opencl_check(code, "allocating pinned memory", err);
}

void pinned_release(cl_command_queue queue, pinned_block *block)
{
    if (block->host)
        clEnqueueUnmapMemObject(queue, block->memory, block->host, 0, NULL, NULL);
    if (block->memory)
        clReleaseMemObject(block->memory);
    *block = (pinned_block){0};
}

/* The caller holds the list's lock. */
static pinned_block *block_with(const device *dev, const void *data)
{
    for (size_t i = 0; i < dev->pinned.count; i++)
        if ((uintptr_t)data - (uintptr_t)dev->pinned.at[i].host < dev->pinned.at[i].bytes)
            return &dev->pinned.at[i];
    return NULL;
}

bool is_pinned(device *dev, const void *data)
{
    pthread_mutex_lock(&dev->pinned_lock);
    const bool found = block_with(dev, data) != NULL;
    pthread_mutex_unlock(&dev->pinned_lock);
    return found;
}

static clf_status pin_samples(device *dev, clf_image *image, clf_error *err)
{
    pinned_block block;
    CLF_TRY(pinned_create(dev, dev->queue, clf_image_bytes(image), &block, err));
    pthread_mutex_lock(&dev->pinned_lock);
    const bool is_listed = LIST_PUSH(dev->pinned, block);
    pthread_mutex_unlock(&dev->pinned_lock);
    if (!is_listed)
        pinned_release(dev->queue, &block);
    image->data = block.host;
    return is_listed ? CLF_OK : OUT_OF_MEMORY(err);
}

clf_status clf_pinned_allocate(clf_context *ctx, const clf_image *like, clf_image *image,
                               clf_error *err)
{
    CLF_TRY(context_open(ctx, err));
    if (ctx->devices[0].facts->info.shares_host_memory)
        return clf_image_allocate(like, image, err);
    CLF_TRY(clf_image_describe(like, image, err));
    const clf_status status = pin_samples(&ctx->devices[0], image, err);
    if (status)
        clf_image_free(image);
    return status;
}

void clf_pinned_free(clf_context *ctx, clf_image *image)
{
    if (!image)
        return;
    if (image->data) {
        device *dev = &ctx->devices[0];
        pthread_mutex_lock(&dev->pinned_lock);
        pinned_block *block = block_with(dev, image->data);
        if (block) {
            pinned_release(dev->queue, block);
            *block = dev->pinned.at[--dev->pinned.count];
            image->data = NULL;
        }
        pthread_mutex_unlock(&dev->pinned_lock);
    }
    clf_image_free(image);
}
