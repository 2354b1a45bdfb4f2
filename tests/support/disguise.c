/* Preloaded, this makes the device pass for another, as the DISGUISE_ variables below say. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void *value,
                       size_t *needed)
{
    __typeof__(&clGetDeviceInfo) real;
    *(void **)&real = dlsym(RTLD_NEXT, "clGetDeviceInfo");
    const cl_int code = real(device, name, size, value, needed);
    if (code != CL_SUCCESS || !value)
        return code;
    const char *largest = getenv("DISGUISE_LARGEST_ALLOCATION");
    if (name == CL_DEVICE_MAX_MEM_ALLOC_SIZE && largest)
        *(cl_ulong *)value = strtoull(largest, NULL, 10);
    if (name == CL_DRIVER_VERSION && getenv("DISGUISE_NEW_DRIVER"))
        *(char *)value = 'X';
    if (name == CL_DEVICE_HOST_UNIFIED_MEMORY && getenv("DISGUISE_OWN_MEMORY"))
        *(cl_bool *)value = CL_FALSE;
    const char *lanes = getenv("DISGUISE_LANES");
    if (name == CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT && lanes)
        *(cl_uint *)value = (cl_uint)strtoul(lanes, NULL, 10);
    return code;
}
