/* A mock OpenCL driver whose platform loads, and then fails to list its devices. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>

#include <string.h>

static cl_int get_info(cl_platform_id platform, cl_platform_info name, size_t size, void *value,
                       size_t *needed)
{
    (void)platform;
    const char *answer = name == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd"
                         : name == CL_PLATFORM_VERSION  ? "OpenCL 1.2"
                                                        : "Broken";
    if (needed)
        *needed = strlen(answer) + 1;
    if (value && size > strlen(answer))
        memcpy(value, answer, strlen(answer) + 1);
    return CL_SUCCESS;
}

static cl_int get_devices(cl_platform_id platform, cl_device_type type, cl_uint room,
                          cl_device_id *devices, cl_uint *count)
{
    (void)platform, (void)type, (void)room, (void)devices, (void)count;
    return CL_OUT_OF_RESOURCES;
}

static cl_int get_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    static const cl_icd_dispatch table = {.clGetPlatformInfo = get_info,
                                          .clGetDeviceIDs = get_devices};
    static const cl_icd_dispatch *platform = &table;
    if (room)
        platforms[0] = (cl_platform_id)&platform;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name)
{
    if (strcmp(name, "clIcdGetPlatformIDsKHR") == 0)
        return __extension__(void *) get_platforms;
    return strcmp(name, "clGetPlatformInfo") == 0 ? __extension__(void *) get_info : NULL;
}
