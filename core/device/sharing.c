/* Lets a device work on the host's images where they lie.
 *
 * OpenCL allows a driver to work on a copy of such memory, and to write all of the copy back later.
 * So memory is wrapped anew for each use, which leaves no copy that could go stale. An output with
 * gaps between its rows is shared only with a driver that is known to make no copy, because the
 * bytes in the gaps belong to the host, which may change them meanwhile.
 */
#include "device.h"

/* Returns whether the host sees what the device writes to a buffer even without mapping it. The
 * buffer has an odd address and size, which is where drivers are most likely to make a copy. */
static bool host_sees_writes(device *dev)
{
    static const cl_uchar mark = 1;
    cl_uchar *odd = dev->probe + 1 - (uintptr_t)dev->probe % 2;
    cl_int code;
    cl_mem memory = clCreateBuffer(dev->context, CL_MEM_USE_HOST_PTR, sizeof mark, odd, &code);
    if (!memory)
        return false;
    code = clEnqueueFillBuffer(dev->queue, memory, &mark, 1, 0, sizeof mark, 0, NULL, NULL);
    const bool is_seen = code == CL_SUCCESS && clFinish(dev->queue) == CL_SUCCESS && *odd == mark;
    clReleaseMemObject(memory);
    return is_seen;
}

/* A GPU's driver must also pin the memory, and may make a copy whenever that fails. */
static bool never_copies(device *dev)
{
    if (dev->sharing == SHARING_UNKNOWN)
        dev->sharing =
            dev->facts->traits.is_cpu && host_sees_writes(dev) ? SHARES_IN_PLACE : MAY_SHARE_A_COPY;
    return dev->sharing == SHARES_IN_PLACE;
}

void *device_address_on_host(device *dev, cl_mem memory)
{
    void *address = NULL;
    if (never_copies(dev))
        clGetMemObjectInfo(memory, CL_MEM_HOST_PTR, sizeof address, &address, NULL);
    return address;
}

cl_mem device_share(device *dev, const clf_image *image, bool is_output)
{
    const size_t bytes = image_span_bytes(image);
    if (is_output && !never_copies(dev) && bytes != clf_image_bytes(image))
        return NULL;
    /* Intel's driver takes read-only pages only if the host promises not to write to the buffer. */
    const cl_mem_flags access =
        CL_MEM_HOST_READ_ONLY | (is_output ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY);
    cl_int code;
    return clCreateBuffer(dev->context, access | CL_MEM_USE_HOST_PTR, bytes, image->data, &code);
}

/* OpenCL guarantees that the host sees what the device wrote only after the memory is mapped.
 *
 * Mesa 22 refuses to undo a map that has not happened yet, so the map blocks. On a CPU's runtime
 * that extra wait would double the time of a small run, so there it comes only after such a
 * refusal. */
static cl_int show_to_host(device *dev, cl_mem memory, size_t bytes)
{
    const bool blocks = dev->sharing != SHARES_IN_PLACE;
    cl_int code;
    void *mapped =
        clEnqueueMapBuffer(dev->queue, memory, blocks, CL_MAP_READ, 0, bytes, 0, NULL, NULL, &code);
    if (code != CL_SUCCESS)
        return code;
    code = clEnqueueUnmapMemObject(dev->queue, memory, mapped, 0, NULL, NULL);
    if (code == CL_SUCCESS || blocks)
        return code;
    code = clFinish(dev->queue);
    return code ? code : clEnqueueUnmapMemObject(dev->queue, memory, mapped, 0, NULL, NULL);
}

clf_status device_unshare(device *dev, cl_mem *memory, size_t written_bytes, clf_error *err)
{
    const cl_int code = written_bytes ? show_to_host(dev, *memory, written_bytes) : CL_SUCCESS;
    clReleaseMemObject(*memory);
    *memory = NULL;
    return opencl_check(code, "handing back host memory", err);
}
