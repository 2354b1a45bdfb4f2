/* An open device: its queue, its memory and launches on it. */
#include "device.h"

#include <math.h>
#include <stdlib.h>

static const char *explain_code(cl_int code)
{
    switch (code) {
    case CL_DEVICE_NOT_AVAILABLE: return "the device is not available";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return "the device is out of memory";
    case CL_OUT_OF_RESOURCES: return "the device is out of resources, or a kernel faulted";
    case CL_OUT_OF_HOST_MEMORY: return "the driver is out of host memory";
    case CL_INVALID_BUFFER_SIZE: return "the buffer is too large for the device";
    case CL_INVALID_WORK_GROUP_SIZE: return "the device cannot run a work-group of this size";
    case CL_INVALID_COMMAND_QUEUE: return "the queue is lost, perhaps because a kernel faulted";
    case CL_INVALID_QUEUE_PROPERTIES: return "the queue must run its commands in order";
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST: return "work on the device has failed";
    case CL_INVALID_EVENT_WAIT_LIST: return "the list of events is not valid";
    default: return "the driver reported a failure";
    }
}

clf_status opencl_check(cl_int code, const char *action, clf_error *err)
{
    if (code == CL_SUCCESS)
        return CLF_OK;
    const bool memory = code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY;
    return CLF_FAIL(err, memory ? CLF_ERROR_MEMORY : CLF_ERROR_DEVICE, "%s: %s (OpenCL error %d)",
                    action, explain_code(code), code);
}

static cl_int create_queue(device *dev)
{
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)dev->facts->platform, 0};
    cl_int code;
    dev->context = clCreateContext(properties, 1, &dev->facts->id, NULL, NULL, &code);
    if (code == CL_SUCCESS)
        dev->queue =
            clCreateCommandQueue(dev->context, dev->facts->id, CL_QUEUE_PROFILING_ENABLE, &code);
    dev->has_timers = true;
    return code;
}

static cl_int adopt_queue(device *dev, cl_command_queue queue)
{
    cl_context context;
    cl_command_queue_properties properties = 0;
    cl_int code =
        clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    if (code == CL_SUCCESS && (code = clRetainContext(context)) == CL_SUCCESS)
        dev->context = context;
    if (code == CL_SUCCESS && (code = clRetainCommandQueue(queue)) == CL_SUCCESS)
        dev->queue = queue;
    if (code == CL_SUCCESS)
        code =
            clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    dev->has_timers = properties & CL_QUEUE_PROFILING_ENABLE;
    return properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE ? CL_INVALID_QUEUE_PROPERTIES : code;
}

clf_status device_open(device *dev, const device_facts *facts, cl_command_queue queue,
                       const char *cache_folder, clf_error *err)
{
    *dev = (device){.facts = facts, .cache_folder = cache_folder};
    pthread_mutex_init(&dev->lock, NULL);
    pthread_mutex_init(&dev->pinned_lock, NULL);
    const cl_int code = queue ? adopt_queue(dev, queue) : create_queue(dev);
    if (code != CL_SUCCESS)
        device_close(dev);
    else
        dev->belt = (conveyor){dev, dev->queue};
    return error_within(err, opencl_check(code, "opening it", err), facts->info.name);
}

void device_close(device *dev)
{
    for (size_t i = 0; i < dev->pinned.count; i++)
        pinned_release(dev->queue, &dev->pinned.at[i]);
    free(dev->pinned.at);
    for (int i = 0; i < MAX_LANES; i++)
        conveyor_close(&dev->lanes[i].belt);
    dev->belt.queue = dev->queue;
    conveyor_close(&dev->belt);
    for (size_t i = 0; i < dev->programs.count; i++) {
        clReleaseKernel(dev->programs.at[i].kernel);
        clReleaseProgram(dev->programs.at[i].program);
        free(dev->programs.at[i].entry);
    }
    free(dev->programs.at);
    if (dev->context)
        clReleaseContext(dev->context);
    pthread_mutex_destroy(&dev->pinned_lock);
    pthread_mutex_destroy(&dev->lock);
}

clf_status device_finish(device *dev, clf_error *err)
{
    return opencl_check(conveyor_drain(&dev->belt), "waiting for the device", err);
}

clf_status device_await(device *dev, cl_uint count, const cl_event *events, clf_error *err)
{
    return opencl_check(count ? clEnqueueBarrierWithWaitList(dev->queue, count, events, NULL)
                              : CL_SUCCESS,
                        "waiting for events", err);
}

clf_status device_mark(device *dev, cl_event *done, clf_error *err)
{
    /* A wait on another queue needs the flush. */
    cl_int code = done ? clEnqueueMarkerWithWaitList(dev->queue, 0, NULL, done) : CL_SUCCESS;
    if (code == CL_SUCCESS && (code = clFlush(dev->queue)) != CL_SUCCESS && done)
        clReleaseEvent(*done);
    return opencl_check(code, "marking the end of a run", err);
}

static void CL_CALLBACK free_backing(cl_mem memory, void *backing)
{
    (void)memory;
    free(backing);
}

/* A CPU driver would take its memory from malloc, in small pages. */
static cl_mem create_on_cpu(const device *dev, size_t bytes, cl_int *code)
{
    void *backing = os_allocate_pages(bytes);
    *code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    cl_mem memory =
        backing ? clCreateBuffer(dev->context, CL_MEM_USE_HOST_PTR, bytes, backing, code) : NULL;
    if (memory)
        *code = clSetMemObjectDestructorCallback(memory, free_backing, backing);
    if (*code == CL_SUCCESS)
        return memory;
    if (memory)
        clReleaseMemObject(memory);
    free(backing);
    return NULL;
}

/* Drivers have three ways to say that there is no room. */
static clf_status check_allocation(cl_int code, clf_error *err)
{
    const bool is_full = code == CL_OUT_OF_RESOURCES || code == CL_INVALID_BUFFER_SIZE;
    return opencl_check(is_full ? CL_MEM_OBJECT_ALLOCATION_FAILURE : code,
                        "allocating device memory", err);
}

clf_status device_allocate(const device *dev, allocation *block, size_t bytes, clf_error *err)
{
    cl_int code;
    block->memory = dev->facts->traits.is_cpu
                        ? create_on_cpu(dev, bytes, &code)
                        : clCreateBuffer(dev->context, CL_MEM_READ_WRITE, bytes, NULL, &code);
    CLF_TRY(check_allocation(code, err));
    block->bytes = bytes;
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

clf_status device_read(device *dev, cl_mem memory, size_t offset, void *data, size_t bytes,
                       clf_error *err)
{
    return opencl_check(
        clEnqueueReadBuffer(dev->queue, memory, CL_TRUE, offset, bytes, data, 0, NULL, NULL),
        "reading device memory", err);
}

static cl_int time_event(cl_event event, double *seconds)
{
    cl_ulong start = 0, end = 0;
    cl_int code = clWaitForEvents(1, &event);
    if (code == CL_SUCCESS)
        code =
            clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    if (code == CL_SUCCESS)
        code = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    clReleaseEvent(event);
    *seconds = (double)(end - start) * 1e-9;
    return code;
}

clf_status device_set_arguments(cl_kernel kernel, const kernel_argument *arguments, size_t count,
                                clf_error *err)
{
    for (cl_uint i = 0; i < count; i++)
        CLF_TRY(opencl_check(clSetKernelArg(kernel, i, arguments[i].size, arguments[i].value),
                             "setting a kernel's arguments", err));
    return CLF_OK;
}

clf_status device_launch(device *dev, cl_kernel kernel, const size_t corner[3],
                         const size_t groups[3], const size_t local[3], double *seconds,
                         clf_error *err)
{
    size_t offset[3], global[3];
    for (int i = 0; i < 3; i++) {
        /* The extra group on a CPU is explained at clf_group_id, in cl/image.cl. */
        offset[i] = (corner[i] + (i == 2 && dev->facts->traits.is_cpu)) *local[i];
        global[i] = groups[i] *local[i];
    }
    const bool by_clock = seconds && !dev->has_timers;
    if (by_clock)
        CLF_TRY(device_finish(dev, err));
    const double start = by_clock ? os_seconds() : 0;
    cl_event event = NULL;
    CLF_TRY(opencl_check(clEnqueueNDRangeKernel(dev->queue, kernel, 3, offset, global, local, 0,
                                                NULL, seconds && !by_clock ? &event : NULL),
                         "launching a kernel", err));
    dev->counts.launches++;
    if (!seconds)
        return CLF_OK;
    CLF_TRY(by_clock ? device_finish(dev, err)
                     : opencl_check(time_event(event, seconds), "timing a kernel", err));
    *seconds = by_clock ? os_seconds() - start : *seconds;
    dev->counts.longest_launch = fmax(dev->counts.longest_launch, *seconds);
    return CLF_OK;
}
