/* Wraps each OpenCL call that the core makes, so that it can fail. See saboteur.h. */
#include "saboteur.h"

#include <clfilter/opencl.h>

#define WAITS       cl_uint wait_count, const cl_event *waits, cl_event *event
#define WAITS_GIVEN wait_count, waits, event
#define ANSWER      size_t size, void *value, size_t *needed
#define RECTANGLES                                                                                 \
    const size_t *from, const size_t *to, const size_t *region, size_t from_row,                   \
        size_t from_slice, size_t to_row, size_t to_slice
#define RECTANGLES_GIVEN from, to, region, from_row, from_slice, to_row, to_slice

/* Returns CL_SUCCESS, or an error if this call must fail. The errors rotate among three that the
 * OpenCL specification allows for nearly every call. */
static cl_int failure(const char *name)
{
    static const cl_int codes[] = {CL_OUT_OF_RESOURCES, CL_OUT_OF_HOST_MEMORY,
                                   CL_MEM_OBJECT_ALLOCATION_FAILURE};
    static _Atomic unsigned turn;
    return should_fail(name) ? codes[turn++ % CLF_COUNT(codes)] : CL_SUCCESS;
}

/* Wraps a call that returns a status. On success it creates or retains `objects` objects. */
#define WRAP(name, objects, parameters, arguments)                                                 \
    WRAPPED(name);                                                                                 \
    cl_int wrap_##name parameters                                                                  \
    {                                                                                              \
        cl_int code = failure(#name);                                                              \
        if (code == CL_SUCCESS && (code = real_##name arguments) == CL_SUCCESS)                    \
            count_objects(objects);                                                                \
        return code;                                                                               \
    }

/* Wraps a call that returns what it creates, and stores its status in `code`. */
#define WRAP_MAKER(type, name, objects, parameters, arguments)                                     \
    WRAPPED(name);                                                                                 \
    type wrap_##name parameters                                                                    \
    {                                                                                              \
        const cl_int failed = failure(#name);                                                      \
        if (failed && code)                                                                        \
            *code = failed;                                                                        \
        type made = failed ? NULL : real_##name arguments;                                         \
        count_objects(made ? (objects) : 0);                                                       \
        return made;                                                                               \
    }

#define WRAP_RELEASE(type, name)                                                                   \
    WRAPPED(name);                                                                                 \
    cl_int wrap_##name(type object)                                                                \
    {                                                                                              \
        count_objects(-1);                                                                         \
        return real_##name(object);                                                                \
    }

// clang-format off
WRAP(clGetPlatformIDs, 0, (cl_uint most, cl_platform_id *ids, cl_uint *count), (most, ids, count))
WRAP(clGetDeviceIDs, 0,
     (cl_platform_id platform, cl_device_type type, cl_uint most, cl_device_id *ids, cl_uint *count),
     (platform, type, most, ids, count))
WRAP(clGetPlatformInfo, 0, (cl_platform_id id, cl_uint name, ANSWER), (id, name, size, value, needed))
WRAP(clGetDeviceInfo, 0, (cl_device_id id, cl_uint name, ANSWER), (id, name, size, value, needed))
WRAP(clGetProgramInfo, 0, (cl_program id, cl_uint name, ANSWER), (id, name, size, value, needed))
WRAP(clGetMemObjectInfo, 0, (cl_mem id, cl_uint name, ANSWER), (id, name, size, value, needed))
WRAP(clGetCommandQueueInfo, 0, (cl_command_queue id, cl_uint name, ANSWER),
     (id, name, size, value, needed))
WRAP(clGetEventProfilingInfo, 0, (cl_event id, cl_uint name, ANSWER),
     (id, name, size, value, needed))
WRAP(clGetKernelWorkGroupInfo, 0, (cl_kernel id, cl_device_id device, cl_uint name, ANSWER),
     (id, device, name, size, value, needed))
WRAP(clBuildProgram, 0,
     (cl_program program, cl_uint count, const cl_device_id *ids, const char *options,
      void(CL_CALLBACK *notify)(cl_program, void *), void *user),
     (program, count, ids, options, notify, user))
WRAP(clSetKernelArg, 0, (cl_kernel kernel, cl_uint index, size_t size, const void *value),
     (kernel, index, size, value))
WRAP(clSetMemObjectDestructorCallback, 0,
     (cl_mem memory, void(CL_CALLBACK *notify)(cl_mem, void *), void *user), (memory, notify, user))
WRAP(clFlush, 0, (cl_command_queue queue), (queue))
WRAP(clWaitForEvents, 0, (cl_uint count, const cl_event *events), (count, events))
WRAP(clRetainContext, 1, (cl_context context), (context))
WRAP(clRetainCommandQueue, 1, (cl_command_queue queue), (queue))
WRAP(clRetainMemObject, 1, (cl_mem memory), (memory))

WRAP(clEnqueueMarkerWithWaitList, !!event, (cl_command_queue queue, WAITS), (queue, WAITS_GIVEN))
WRAP(clEnqueueBarrierWithWaitList, !!event, (cl_command_queue queue, WAITS), (queue, WAITS_GIVEN))
WRAP(clEnqueueNDRangeKernel, !!event,
     (cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
      const size_t *global, const size_t *local, WAITS),
     (queue, kernel, dimensions, offset, global, local, WAITS_GIVEN))
WRAP(clEnqueueFillBuffer, !!event,
     (cl_command_queue queue, cl_mem memory, const void *pattern, size_t pattern_size,
      size_t offset, size_t size, WAITS),
     (queue, memory, pattern, pattern_size, offset, size, WAITS_GIVEN))
WRAP(clEnqueueReadBuffer, !!event,
     (cl_command_queue queue, cl_mem memory, cl_bool blocks, size_t offset, size_t size, void *host,
      WAITS),
     (queue, memory, blocks, offset, size, host, WAITS_GIVEN))
WRAP(clEnqueueWriteBuffer, !!event,
     (cl_command_queue queue, cl_mem memory, cl_bool blocks, size_t offset, size_t size,
      const void *host, WAITS),
     (queue, memory, blocks, offset, size, host, WAITS_GIVEN))
WRAP(clEnqueueReadBufferRect, !!event,
     (cl_command_queue queue, cl_mem memory, cl_bool blocks, RECTANGLES, void *host, WAITS),
     (queue, memory, blocks, RECTANGLES_GIVEN, host, WAITS_GIVEN))
WRAP(clEnqueueWriteBufferRect, !!event,
     (cl_command_queue queue, cl_mem memory, cl_bool blocks, RECTANGLES, const void *host, WAITS),
     (queue, memory, blocks, RECTANGLES_GIVEN, host, WAITS_GIVEN))
WRAP(clEnqueueCopyBuffer, !!event,
     (cl_command_queue queue, cl_mem source, cl_mem target, size_t from, size_t to, size_t size,
      WAITS),
     (queue, source, target, from, to, size, WAITS_GIVEN))
WRAP(clEnqueueCopyBufferRect, !!event,
     (cl_command_queue queue, cl_mem source, cl_mem target, RECTANGLES, WAITS),
     (queue, source, target, RECTANGLES_GIVEN, WAITS_GIVEN))
WRAP(clEnqueueUnmapMemObject, !!event, (cl_command_queue queue, cl_mem memory, void *host, WAITS),
     (queue, memory, host, WAITS_GIVEN))

WRAP_MAKER(void *, clEnqueueMapBuffer, !!event,
           (cl_command_queue queue, cl_mem memory, cl_bool blocks, cl_map_flags flags,
            size_t offset, size_t size, WAITS, cl_int *code),
           (queue, memory, blocks, flags, offset, size, WAITS_GIVEN, code))
WRAP_MAKER(cl_context, clCreateContext, 1,
           (const cl_context_properties *properties, cl_uint count, const cl_device_id *ids,
            void(CL_CALLBACK *notify)(const char *, const void *, size_t, void *), void *user,
            cl_int *code),
           (properties, count, ids, notify, user, code))
WRAP_MAKER(cl_command_queue, clCreateCommandQueue, 1,
           (cl_context context, cl_device_id id, cl_command_queue_properties flags, cl_int *code),
           (context, id, flags, code))
WRAP_MAKER(cl_mem, clCreateBuffer, 1,
           (cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *code),
           (context, flags, size, host, code))
WRAP_MAKER(cl_program, clCreateProgramWithSource, 1,
           (cl_context context, cl_uint count, const char **texts, const size_t *sizes, cl_int *code),
           (context, count, texts, sizes, code))
WRAP_MAKER(cl_program, clCreateProgramWithBinary, 1,
           (cl_context context, cl_uint count, const cl_device_id *ids, const size_t *sizes,
            const unsigned char **binaries, cl_int *statuses, cl_int *code),
           (context, count, ids, sizes, binaries, statuses, code))
WRAP_MAKER(cl_kernel, clCreateKernel, 1, (cl_program program, const char *name, cl_int *code),
           (program, name, code))
// clang-format on

WRAP_RELEASE(cl_context, clReleaseContext)
WRAP_RELEASE(cl_command_queue, clReleaseCommandQueue)
WRAP_RELEASE(cl_mem, clReleaseMemObject)
WRAP_RELEASE(cl_program, clReleaseProgram)
WRAP_RELEASE(cl_kernel, clReleaseKernel)
WRAP_RELEASE(cl_event, clReleaseEvent)

/* The first failing clFinish returns without waiting, so the queue is still at work. If the next
 * one fails too, it does wait, because a device that keeps failing has stopped. */
WRAPPED(clFinish);
cl_int wrap_clFinish(cl_command_queue queue)
{
    static _Thread_local cl_int previous;
    const cl_int code = failure("clFinish");
    const cl_int waited = code && !previous ? code : real_clFinish(queue);
    previous = code;
    return code ? code : waited;
}
