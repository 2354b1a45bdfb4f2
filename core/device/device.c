/* Opens and closes a device, launches kernels on it, and waits for it. */
#include "device.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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

/* Uses the host's own queue and its context, and retains both. */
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
    thread_pool_init(&dev->host_threads);
    os_mutex_init(&dev->lock);
    os_mutex_init(&dev->pinned_lock);
    const cl_int code = queue ? adopt_queue(dev, queue) : create_queue(dev);
    if (code != CL_SUCCESS)
        device_close(dev);
    else
        dev->transfers = (transfer_queue){dev, dev->queue};
    return error_within(err, opencl_check(code, "opening it", err), facts->info.name);
}

void device_close(device *dev)
{
    transfer_queue_close(&dev->band_uploads);
    transfer_queue_close(&dev->band_downloads);
    for (size_t i = 0; i < dev->pinned.count; i++)
        pinned_release(dev->queue, &dev->pinned.at[i]);
    free(dev->pinned.at);
    /* Closing the transfer queue releases `queue`, also if the device was only half opened. */
    dev->transfers.queue = dev->queue;
    transfer_queue_close(&dev->transfers);
    for (size_t i = 0; i < dev->programs.count; i++) {
        clReleaseKernel(dev->programs.at[i].kernel.handle);
        clReleaseProgram(dev->programs.at[i].program);
        free(dev->programs.at[i].identity);
    }
    free(dev->programs.at);
    free(dev->passed_checks.at);
    if (dev->context)
        clReleaseContext(dev->context);
    os_mutex_destroy(&dev->pinned_lock);
    os_mutex_destroy(&dev->lock);
    thread_pool_free(&dev->host_threads);
}

clf_status device_open_twin(device *dev, device *twin, clf_error *err)
{
    cl_int code;
    cl_command_queue queue = clCreateCommandQueue(dev->context, dev->facts->id, 0, &code);
    CLF_TRY(opencl_check(code, "making a second queue", err));
    const clf_status status = device_open(twin, dev->facts, queue, dev->cache_folder, err);
    clReleaseCommandQueue(queue);
    if (!status)
        twin->programs = dev->programs;
    return status;
}

void device_close_twin(device *dev, device *twin)
{
    dev->programs = twin->programs;
    dev->counts.builds += twin->counts.builds;
    memset(&twin->programs, 0, sizeof twin->programs);
    device_close(twin);
}

clf_status device_finish(device *dev, clf_error *err)
{
    return transfer_queue_finish(&dev->transfers, "waiting for the device", err);
}

clf_status device_await(device *dev, cl_uint count, const cl_event *events, clf_error *err)
{
    return opencl_check(count ? clEnqueueBarrierWithWaitList(dev->queue, count, events, NULL)
                              : CL_SUCCESS,
                        "waiting for events", err);
}

clf_status device_mark(device *dev, cl_event *done, clf_error *err)
{
    cl_int code = done ? clEnqueueMarkerWithWaitList(dev->queue, 0, NULL, done) : CL_SUCCESS;
    /* OpenCL lets another queue wait for the event only once this queue has been flushed. */
    if (code == CL_SUCCESS && (code = clFlush(dev->queue)) != CL_SUCCESS && done)
        clReleaseEvent(*done);
    return opencl_check(code, "marking the end of a run", err);
}

/* Waits for a launch, gives its time on the device, and releases the event. */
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
                         const size_t groups[3], const size_t group_size[3], double *seconds,
                         clf_error *err)
{
    size_t offset[3], work_items[3];
    for (int i = 0; i < 3; i++) {
        /* A CPU's launch starts one group further along z; clf_group_id in cl/image.cl says why. */
        const size_t shift = i == 2 && dev->facts->traits.is_cpu ? 1 : 0;
        offset[i] = (corner[i] + shift) * group_size[i];
        work_items[i] = groups[i] * group_size[i];
    }
    /* Without the queue's timers, the host's clock times the launch on an idle device. */
    const bool by_clock = seconds && !dev->has_timers;
    if (by_clock)
        CLF_TRY(device_finish(dev, err));
    const double start = by_clock ? os_seconds() : 0;
    cl_event event = NULL;
    CLF_TRY(
        opencl_check(clEnqueueNDRangeKernel(dev->queue, kernel, 3, offset, work_items, group_size,
                                            0, NULL, seconds && !by_clock ? &event : NULL),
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
