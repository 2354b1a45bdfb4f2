/* Enforces the limits on launches, and makes launches go wrong.
 *
 *   DISGUISE_FAILS_TO_LAUNCH=TEXT  a kernel whose source contains TEXT does not start
 *   DISGUISE_SKIPS_KERNEL=TEXT     a kernel whose name contains TEXT starts, but does nothing
 *   DISGUISE_EXITS_IN_KERNEL=TEXT  a kernel whose name contains TEXT ends the process
 *   DISGUISE_KERNEL_GROUP=N        every kernel allows work-groups of only N. With
 * DISGUISE_NVIDIA=1 the kernels say so but run larger groups, as on that driver
 *   DISGUISE_HEAVY_KERNEL=TEXT     a kernel whose name contains TEXT allows only half of that N
 *   DISGUISE_LOCAL_OVERHEAD=N      a kernel with local memory needs N bytes more than it declares
 */
#include "disguise.h"

#include <unistd.h>

enum { DRIVERS_EXIT_STATUS = 8 };

static bool name_holds(cl_kernel kernel, const char *variable)
{
    char name[256] = "";
    const char *words = getenv(variable);
    return words && !clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL) &&
           strstr(name, words);
}

/* Returns the kernel's own limit on its work-groups, or 0 if it has none. */
static size_t group_limit(cl_kernel kernel)
{
    return number("DISGUISE_KERNEL_GROUP") / (name_holds(kernel, "DISGUISE_HEAVY_KERNEL") ? 2 : 1);
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info name, size_t size, void *value,
                                size_t *needed)
{
    REAL(clGetKernelWorkGroupInfo);
    const cl_int code = real(kernel, device, name, size, value, needed);
    if (code != CL_SUCCESS || !value)
        return code;
    if (name == CL_KERNEL_WORK_GROUP_SIZE && group_limit(kernel))
        *(size_t *)value = group_limit(kernel);
    if (name == CL_KERNEL_LOCAL_MEM_SIZE && *(cl_ulong *)value)
        *(cl_ulong *)value += number("DISGUISE_LOCAL_OVERHEAD");
    return code;
}

/* Returns the error with which the mocked device would refuse this launch, or CL_SUCCESS. */
static cl_int check_launch(cl_kernel kernel, const size_t *local)
{
    cl_program program;
    cl_ulong local_bytes = 0;
    clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof(cl_program), &program, NULL);
    if (source_holds(program, "DISGUISE_FAILS_TO_LAUNCH"))
        return CL_OUT_OF_RESOURCES;
    const size_t items = local[0] *local[1] *local[2];
    if (group_limit(kernel) && items > group_limit(kernel) && !number("DISGUISE_NVIDIA"))
        return CL_INVALID_WORK_GROUP_SIZE;
    const size_t group = number("DISGUISE_SMALL_GPU");
    if (!group)
        return CL_SUCCESS;
    if (items > group || local[2] > SMALL_DEPTH)
        return CL_INVALID_WORK_GROUP_SIZE;
    clGetKernelWorkGroupInfo(kernel, NULL, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes,
                             &local_bytes, NULL);
    return local_bytes > SMALL_LOCAL_BYTES ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *global, const size_t *local,
                              cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    REAL(clEnqueueNDRangeKernel);
    const cl_int code = local && dimensions == 3 ? check_launch(kernel, local) : CL_SUCCESS;
    if (code != CL_SUCCESS)
        return code;
    if (name_holds(kernel, "DISGUISE_EXITS_IN_KERNEL"))
        _exit(DRIVERS_EXIT_STATUS);
    if (name_holds(kernel, "DISGUISE_SKIPS_KERNEL"))
        return clEnqueueMarkerWithWaitList(queue, wait_count, wait_list, event);
    return real(queue, kernel, dimensions, offset, global, local, wait_count, wait_list, event);
}
