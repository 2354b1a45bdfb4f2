/* Pinned memory, which is host memory that the device reaches without a copy inside its driver. */
#include "device.h"

clf_status pinned_create(const device *dev, cl_command_queue queue, size_t bytes,
                         pinned_block *block, clf_error *err)
{
    *block = (pinned_block){.bytes = bytes};
    /* A device that shares the host's memory reaches ordinary pages just as well. Intel's driver
     * for such GPUs is also reported to refuse downloads into a mapped buffer. */
    if (!queue || dev->facts->info.shares_host_memory) {
        block->host = os_allocate_pages(bytes);
        return block->host ? CLF_OK : OUT_OF_MEMORY(err);
    }
    cl_int code;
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
    if (!block->memory)
        os_free_pages(block->host);
    else if (block->host)
        clEnqueueUnmapMemObject(queue, block->memory, block->host, 0, NULL, NULL);
    if (block->memory)
        clReleaseMemObject(block->memory);
    *block = (pinned_block){0};
}

/* Returns the listed block that `data` points into, or NULL. The caller holds `pinned_lock`. */
static pinned_block *block_with(const device *dev, const void *data)
{
    for (size_t i = 0; i < dev->pinned.count; i++)
        if ((uintptr_t)data - (uintptr_t)dev->pinned.at[i].host < dev->pinned.at[i].bytes)
            return &dev->pinned.at[i];
    return NULL;
}

bool is_pinned(device *dev, const void *data)
{
    os_mutex_lock(&dev->pinned_lock);
    const bool found = block_with(dev, data) != NULL;
    os_mutex_unlock(&dev->pinned_lock);
    return found;
}

clf_status device_allocate_pinned(device *dev, size_t bytes, void **data, clf_error *err)
{
    pinned_block block;
    CLF_TRY(pinned_create(dev, dev->queue, bytes, &block, err));
    os_mutex_lock(&dev->pinned_lock);
    const bool is_listed = LIST_PUSH(dev->pinned, block);
    os_mutex_unlock(&dev->pinned_lock);
    if (!is_listed)
        pinned_release(dev->queue, &block);
    *data = block.host;
    return is_listed ? CLF_OK : OUT_OF_MEMORY(err);
}

bool device_free_pinned(device *dev, const void *data)
{
    os_mutex_lock(&dev->pinned_lock);
    pinned_block *block = block_with(dev, data);
    if (block) {
        pinned_release(dev->queue, block);
        *block = dev->pinned.at[--dev->pinned.count];
    }
    os_mutex_unlock(&dev->pinned_lock);
    return block != NULL;
}
