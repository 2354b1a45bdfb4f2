/* Imports device memory from Vulkan or CUDA, through the extension cl_khr_external_memory.
 *
 * The import takes a function of OpenCL 3.0. It is looked up at run time, so that the library still
 * loads beside an older OpenCL loader.
 */
#include "device.h"

#include <string.h>

/* Older OpenCL headers lack these properties of a buffer. */
enum { DEVICE_HANDLE_LIST_KHR = 0x2051, HANDLE_OPAQUE_FD_KHR = 0x2060, END_OF_LIST = 0 };

typedef cl_mem CL_API_CALL create_function(cl_context context, const cl_ulong *properties,
                                           cl_mem_flags flags, size_t bytes, void *host,
                                           cl_int *code);
typedef cl_int CL_API_CALL hand_over_function(cl_command_queue queue, cl_uint count,
                                              const cl_mem *buffers, cl_uint wait_count,
                                              const cl_event *wait_list, cl_event *done);

static create_function *find_create_function(void)
{
    create_function *create;
    *(void **)&create = os_linked_symbol("clCreateBufferWithProperties");
    return create;
}

uint64_t importable_handles(const char *extensions)
{
    const bool takes_descriptors =
        strstr(extensions, "cl_khr_external_memory_opaque_fd") && find_create_function();
    return takes_descriptors ? 1u << CLF_HANDLE_OPAQUE_FD : 0;
}

clf_status device_import(device *dev, int descriptor, size_t bytes, clf_buffer *buffer,
                         clf_error *err)
{
    const cl_ulong properties[] = {
        HANDLE_OPAQUE_FD_KHR,      (cl_ulong)descriptor, DEVICE_HANDLE_LIST_KHR,
        (uintptr_t)dev->facts->id, END_OF_LIST,          END_OF_LIST};
    cl_int code;
    cl_mem memory =
        find_create_function()(dev->context, properties, CL_MEM_READ_WRITE, bytes, NULL, &code);
    *buffer = (clf_buffer){dev, {memory, bytes}, .is_imported = true, .is_released = true};
    return opencl_check(code, "importing device memory", err);
}

clf_status device_set_released(clf_buffer *buffer, bool is_released, clf_error *err)
{
    if (!buffer->is_imported || buffer->is_released == is_released)
        return CLF_OK;
    const device *dev = buffer->device;
    hand_over_function *hand_over;
    *(void **)&hand_over = clGetExtensionFunctionAddressForPlatform(
        dev->facts->platform, is_released ? "clEnqueueReleaseExternalMemObjectsKHR"
                                          : "clEnqueueAcquireExternalMemObjectsKHR");
    const cl_int code = hand_over ? hand_over(dev->queue, 1, &buffer->block.memory, 0, NULL, NULL)
                                  : CL_INVALID_OPERATION;
    CLF_TRY(opencl_check(code, "handing over imported memory", err));
    buffer->is_released = is_released;
    return CLF_OK;
}

/* If a buffer is freed while it is acquired, NVIDIA's driver later hangs in closing the device. */
void device_end_import(clf_buffer *buffer)
{
    if (buffer->is_imported && !buffer->is_released && !device_set_released(buffer, true, NULL))
        clFinish(buffer->device->queue);
}
