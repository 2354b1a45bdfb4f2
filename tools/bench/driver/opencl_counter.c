/* A library that counts what a peer asks of OpenCL, and passes each call on to the real loader.
 *
 * OpenCV silently falls back to its CPU code when it has no kernel for some arguments.
 * peer_opencv.py has OpenCV load this library in place of the loader, and reads the counters to
 * see where the work was done. The peer must call from one thread only.
 */
#include "os/os.h"

#include <clfilter/opencl.h>

#include <stdlib.h>
#include <string.h>

uint64_t counted_launches;
uint64_t counted_bytes; /* These were read, written or mapped by the host. */

/* Copies the address of one of the loader's functions to the function pointer at `function`. */
static void find_in_loader(const char *name, void *function)
{
    static os_module *loader;
    const char *reason;
    if (!loader)
        loader = os_module_open("libOpenCL.so.1", &reason);
    void *address = loader ? os_module_symbol(loader, name) : NULL;
    if (!address)
        abort(); /* The loader is linked to this library, so it cannot be missing. */
    memcpy(function, &address, sizeof address);
}

/* Declares `real`, which points to the loader's function of this name. */
#define FIND_REAL(name)                                                                            \
    static __typeof__(name) *real;                                                                 \
    if (!real)                                                                                     \
    find_in_loader(#name, &real)

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, cl_uint num_events_in_wait_list,
                              const cl_event *event_wait_list, cl_event *event)
{
    FIND_REAL(clEnqueueNDRangeKernel);
    counted_launches++;
    return real(command_queue, kernel, work_dim, global_work_offset, global_work_size,
                local_work_size, num_events_in_wait_list, event_wait_list, event);
}

cl_int clEnqueueReadBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_read,
                           size_t offset, size_t size, void *ptr, cl_uint num_events_in_wait_list,
                           const cl_event *event_wait_list, cl_event *event)
{
    FIND_REAL(clEnqueueReadBuffer);
    counted_bytes += size;
    return real(command_queue, buffer, blocking_read, offset, size, ptr, num_events_in_wait_list,
                event_wait_list, event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_write,
                            size_t offset, size_t size, const void *ptr,
                            cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                            cl_event *event)
{
    FIND_REAL(clEnqueueWriteBuffer);
    counted_bytes += size;
    return real(command_queue, buffer, blocking_write, offset, size, ptr, num_events_in_wait_list,
                event_wait_list, event);
}

void *clEnqueueMapBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_map,
                         cl_map_flags map_flags, size_t offset, size_t size,
                         cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                         cl_event *event, cl_int *errcode_ret)
{
    FIND_REAL(clEnqueueMapBuffer);
    counted_bytes += size;
    return real(command_queue, buffer, blocking_map, map_flags, offset, size,
                num_events_in_wait_list, event_wait_list, event, errcode_ret);
}
