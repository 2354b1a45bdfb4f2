/* Allocates, fills and reads device memory. */
#include "device.h"

static void CL_CALLBACK free_backing(cl_mem memory, void *backing)
{
    (void)memory;
    os_free_pages(backing);
}

/* A CPU's driver would take the memory from malloc, in small pages, which slows the kernels. So the
 * memory is allocated here, and the driver calls back when it can be freed. Returns NULL if there
 * is no memory, or if the driver does not take it. */
static cl_mem create_on_cpu(const device *dev, size_t bytes)
{
    void *backing = os_allocate_pages(bytes);
    cl_int code;
    cl_mem memory =
        backing ? clCreateBuffer(dev->context, CL_MEM_USE_HOST_PTR, bytes, backing, &code) : NULL;
    if (memory && clSetMemObjectDestructorCallback(memory, free_backing, backing) == CL_SUCCESS)
        return memory;
    if (memory)
        clReleaseMemObject(memory);
    os_free_pages(backing);
    return NULL;
}

/* Drivers report a lack of room with three different codes, and all must give CLF_ERROR_MEMORY. */
static clf_status check_allocation(cl_int code, clf_error *err)
{
    const bool is_full = code == CL_OUT_OF_RESOURCES || code == CL_INVALID_BUFFER_SIZE;
    return opencl_check(is_full ? CL_MEM_OBJECT_ALLOCATION_FAILURE : code,
                        "allocating device memory", err);
}

clf_status device_allocate(const device *dev, allocation *block, size_t bytes, clf_error *err)
{
    cl_int code = CL_SUCCESS;
    block->memory = dev->facts->traits.is_cpu ? create_on_cpu(dev, bytes) : NULL;
    if (!block->memory)
        block->memory = clCreateBuffer(dev->context, CL_MEM_READ_WRITE, bytes, NULL, &code);
    CLF_TRY(check_allocation(code, err));
    block->bytes = bytes;
    return CLF_OK;
}

bool find_parent(cl_mem memory, cl_mem *parent, size_t *offset)
{
    return !clGetMemObjectInfo(memory, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), parent, NULL) &&
           !clGetMemObjectInfo(memory, CL_MEM_OFFSET, sizeof *offset, offset, NULL);
}

clf_status device_adopt(device *dev, clf_buffer *buffer, cl_mem memory, clf_error *err)
{
    cl_context owner = NULL;
    cl_mem parent = NULL;
    size_t bytes = 0, offset = 0;
    if (clGetMemObjectInfo(memory, CL_MEM_CONTEXT, sizeof(cl_context), &owner, NULL) ||
        clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof bytes, &bytes, NULL) ||
        !find_parent(memory, &parent, &offset) || owner != dev->context)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the cl_mem does not belong to this context");
    CLF_TRY(opencl_check(clRetainMemObject(memory), "retaining a cl_mem", err));
    *buffer = (clf_buffer){dev, {memory, bytes}, parent, offset};
    return CLF_OK;
}

clf_status device_reserve(device *dev, allocation *block, size_t bytes, clf_error *err)
{
    if (block->bytes >= bytes)
        return CLF_OK;
    device_release(block);
    dev->counts.allocations++;
    return device_allocate(dev, block, bytes, err);
}

clf_status device_replace(device *dev, allocation *block, const void *data, size_t bytes,
                          clf_error *err)
{
    device_release(block);
    dev->counts.allocations++;
    cl_int code;
    block->memory = clCreateBuffer(dev->context, CL_MEM_COPY_HOST_PTR, bytes, (void *)data, &code);
    block->bytes = block->memory ? bytes : 0;
    return check_allocation(code, err);
}

void device_release(allocation *block)
{
    if (block->memory)
        clReleaseMemObject(block->memory);
    *block = (allocation){0};
}

clf_status device_poison(device *dev, const allocation *block, clf_error *err)
{
    static const cl_uchar nan_byte = 0xff;
    return opencl_check(clEnqueueFillBuffer(dev->queue, block->memory, &nan_byte, 1, 0,
                                            block->bytes, 0, NULL, NULL),
                        "poisoning memory", err);
}

clf_status device_write(device *dev, cl_mem memory, size_t offset, const void *data, size_t bytes,
                        clf_error *err)
{
    return opencl_check(
        clEnqueueWriteBuffer(dev->queue, memory, CL_TRUE, offset, bytes, data, 0, NULL, NULL),
        "writing device memory", err);
}

clf_status device_clear_flag(device *dev, cl_mem memory, clf_error *err)
{
    static const cl_int zero = 0;
    return opencl_check(
        clEnqueueWriteBuffer(dev->queue, memory, CL_FALSE, 0, sizeof zero, &zero, 0, NULL, NULL),
        "writing device memory", err);
}

/* The driver copies a fill's pattern at once, while the source of a write would have to last. */
clf_status device_set_int(device *dev, cl_mem memory, cl_int value, clf_error *err)
{
    return opencl_check(clEnqueueFillBuffer(dev->queue, memory, &value, sizeof value, 0,
                                            sizeof value, 0, NULL, NULL),
                        "writing device memory", err);
}

clf_status device_read(device *dev, cl_mem memory, size_t offset, void *data, size_t bytes,
                       clf_error *err)
{
    return opencl_check(
        clEnqueueReadBuffer(dev->queue, memory, CL_TRUE, offset, bytes, data, 0, NULL, NULL),
        "reading device memory", err);
}
