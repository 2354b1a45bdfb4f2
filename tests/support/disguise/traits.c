/* Changes what the device says of itself.
 *
 *   DISGUISE_GPU=1                 a GPU, with the real limits
 *   DISGUISE_SMALL_GPU=N           a GPU with work-groups of up to N, and a phone's other limits
 *   DISGUISE_NVIDIA=1 or 0         a device with or without NVIDIA's extension
 *   DISGUISE_VENDOR=N              the device has this vendor ID, such as AMD's 4098
 *   DISGUISE_OWN_MEMORY=1          the device does not share the host's memory
 *   DISGUISE_COMPUTE_UNITS=N       the device has N compute units
 *   DISGUISE_LANES=N               a native vector holds N floats
 *   DISGUISE_VERSION=TEXT          the device reports this OpenCL version
 *   DISGUISE_NEW_DRIVER=1          the driver reports another version than it has
 *   DISGUISE_LARGEST_ALLOCATION=N  the device reports that a buffer may have N bytes
 *   DISGUISE_NO_EXACT_DIVISION=1   the compiler has no option for correctly rounded division
 */
#include "disguise.h"

#define NVIDIA_EXTENSION "cl_nv_device_attribute_query"

static void answer_as_small_gpu(cl_device_info name, size_t group, void *value)
{
    switch (name) {
    case CL_DEVICE_TYPE: *(cl_device_type *)value = CL_DEVICE_TYPE_GPU; break;
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: *(size_t *)value = group; break;
    case CL_DEVICE_LOCAL_MEM_SIZE: *(cl_ulong *)value = SMALL_LOCAL_BYTES; break;
    case CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE: *(cl_ulong *)value = SMALL_CONSTANT_BYTES; break;
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: *(cl_ulong *)value = SMALL_ALLOCATION; break;
    case CL_DEVICE_GLOBAL_MEM_SIZE: *(cl_ulong *)value = 4 * (cl_ulong)SMALL_ALLOCATION; break;
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
    case CL_DEVICE_IMAGE_SUPPORT: *(cl_bool *)value = CL_FALSE; break;
    case CL_DEVICE_EXTENSIONS: *(char *)value = '\0'; break;
    default: break;
    }
}

static void change_answer(cl_device_info name, size_t size, void *value)
{
    const char *version = getenv("DISGUISE_VERSION");
    if (number("DISGUISE_SMALL_GPU"))
        answer_as_small_gpu(name, number("DISGUISE_SMALL_GPU"), value);
    if (name == CL_DEVICE_TYPE && number("DISGUISE_GPU"))
        *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    if (name == CL_DEVICE_EXTENSIONS && getenv("DISGUISE_NVIDIA"))
        snprintf(value, size, "%s", number("DISGUISE_NVIDIA") ? NVIDIA_EXTENSION : "");
    if (name == CL_DEVICE_MAX_MEM_ALLOC_SIZE && number("DISGUISE_LARGEST_ALLOCATION"))
        *(cl_ulong *)value = number("DISGUISE_LARGEST_ALLOCATION");
    if (name == CL_DRIVER_VERSION && number("DISGUISE_NEW_DRIVER"))
        *(char *)value = 'X';
    if (name == CL_DEVICE_VERSION && version)
        snprintf(value, size, "%s", version);
    if (name == CL_DEVICE_HOST_UNIFIED_MEMORY && number("DISGUISE_OWN_MEMORY"))
        *(cl_bool *)value = CL_FALSE;
    if (name == CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT && number("DISGUISE_LANES"))
        *(cl_uint *)value = (cl_uint)number("DISGUISE_LANES");
    if (name == CL_DEVICE_MAX_COMPUTE_UNITS && number("DISGUISE_COMPUTE_UNITS"))
        *(cl_uint *)value = (cl_uint)number("DISGUISE_COMPUTE_UNITS");
    if (name == CL_DEVICE_VENDOR_ID && number("DISGUISE_VENDOR"))
        *(cl_uint *)value = (cl_uint)number("DISGUISE_VENDOR");
    if (name == CL_DEVICE_SINGLE_FP_CONFIG && number("DISGUISE_NO_EXACT_DIVISION"))
        *(cl_device_fp_config *)value &= ~(cl_device_fp_config)CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void *value,
                       size_t *needed)
{
    REAL(clGetDeviceInfo);
    const bool is_major = name == CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV;
    if ((is_major || name == CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV) && number("DISGUISE_NVIDIA")) {
        *(cl_uint *)value = is_major ? 9 : 0;
        return CL_SUCCESS;
    }
    if (answer_about_imports(name, size, value))
        return CL_SUCCESS;
    const cl_int code = real(device, name, size, value, needed);
    if (code == CL_SUCCESS && value)
        change_answer(name, size, value);
    return code;
}
