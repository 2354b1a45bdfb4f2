/* A mock of other OpenCL devices. Loaded with LD_PRELOAD, it changes what the real device reports,
 * and enforces the reported limits. harness.disguise() sets the variables that control it:
 *
 *   DISGUISE_SMALL_GPU=N           a GPU with work-groups of up to N, and a phone's other limits
 *   DISGUISE_NVIDIA=1 or 0         a device with or without NVIDIA's extension
 *   DISGUISE_OWN_MEMORY=1          the device does not share the host's memory
 *   DISGUISE_LANES=N               a native vector holds N floats
 *   DISGUISE_VERSION=TEXT          the device reports this OpenCL version
 *   DISGUISE_NEW_DRIVER=1          the driver reports another version than it has
 *   DISGUISE_LARGEST_ALLOCATION=N  the device reports that a buffer may have N bytes
 *   DISGUISE_FREE_MEMORY=N         allocations fail once N bytes are in use
 *   DISGUISE_LOSES_UPLOAD=N        the Nth upload finds no memory, which only its event reports
 *   DISGUISE_FAILS_TO_BUILD=TEXT   a program whose source contains TEXT does not compile
 *   DISGUISE_FAILS_TO_LAUNCH=TEXT  a kernel whose source contains TEXT does not start
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_ext.h>

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Declares `real`, a pointer to the OpenCL library's own function of this name. */
#define REAL(name)                                                                                 \
    __typeof__(&(name)) real;                                                                      \
    *(void **)&real = dlsym(RTLD_NEXT, #name)
#define NVIDIA_EXTENSION "cl_nv_device_attribute_query"

enum { SMALL_LOCAL_BYTES = 16 << 10, SMALL_CONSTANT_BYTES = 64 << 10, SMALL_DEPTH = 64 };
enum { SMALL_ALLOCATION = 128 << 20 };

/* Returns the value of an environment variable, or 0 if it is not set. */
static size_t number(const char *variable)
{
    const char *value = getenv(variable);
    return value ? strtoull(value, NULL, 10) : 0;
}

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
    const cl_int code = real(device, name, size, value, needed);
    if (code == CL_SUCCESS && value)
        change_answer(name, size, value);
    return code;
}

static _Atomic size_t bytes_in_use;

static void CL_CALLBACK note_release(cl_mem memory, void *bytes)
{
    (void)memory;
    bytes_in_use -= *(size_t *)bytes;
    free(bytes);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *code)
{
    REAL(clCreateBuffer);
    const size_t room = number("DISGUISE_FREE_MEMORY");
    const bool counts = room && !(flags & (CL_MEM_ALLOC_HOST_PTR | CL_MEM_READ_ONLY));
    if (number("DISGUISE_SMALL_GPU") && size > SMALL_ALLOCATION) {
        *code = CL_INVALID_BUFFER_SIZE;
        return NULL;
    }
    if (counts && bytes_in_use + size > room) {
        *code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
        return NULL;
    }
    cl_mem memory = real(context, flags, size, host, code);
    size_t *bytes = memory && counts ? malloc(sizeof *bytes) : NULL;
    if (bytes) {
        bytes_in_use += *bytes = size;
        clSetMemObjectDestructorCallback(memory, note_release, bytes);
    }
    return memory;
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocks, size_t offset,
                            size_t size, const void *host, cl_uint wait_count,
                            const cl_event *wait_list, cl_event *event)
{
    REAL(clEnqueueWriteBuffer);
    static _Atomic size_t uploads;
    if (!event || ++uploads != number("DISGUISE_LOSES_UPLOAD"))
        return real(queue, memory, blocks, offset, size, host, wait_count, wait_list, event);
    cl_context context;
    clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    *event = clCreateUserEvent(context, NULL);
    return clSetUserEventStatus(*event, CL_MEM_OBJECT_ALLOCATION_FAILURE);
}

/* Returns whether the program's source contains the text of an environment variable. */
static bool source_holds(cl_program program, const char *variable)
{
    size_t bytes = 0;
    const char *words = getenv(variable);
    if (!words || clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, &bytes))
        return false;
    char *source = calloc(bytes + 1, 1);
    const bool holds = source &&
                       !clGetProgramInfo(program, CL_PROGRAM_SOURCE, bytes, source, NULL) &&
                       strstr(source, words);
    free(source);
    return holds;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, void(CL_CALLBACK *notify)(cl_program, void *),
                      void *user)
{
    REAL(clBuildProgram);
    if (source_holds(program, "DISGUISE_FAILS_TO_BUILD"))
        return CL_BUILD_PROGRAM_FAILURE;
    return real(program, count, devices, options, notify, user);
}

/* Returns the error with which the mocked device would refuse this launch, or CL_SUCCESS. */
static cl_int check_launch(cl_kernel kernel, const size_t *local)
{
    cl_program program;
    cl_ulong local_bytes = 0;
    clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof(cl_program), &program, NULL);
    if (source_holds(program, "DISGUISE_FAILS_TO_LAUNCH"))
        return CL_OUT_OF_RESOURCES;
    const size_t group = number("DISGUISE_SMALL_GPU");
    if (!group)
        return CL_SUCCESS;
    if (local[0] *local[1] *local[2] > group || local[2] > SMALL_DEPTH)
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
    return code ? code
                : real(queue, kernel, dimensions, offset, global, local, wait_count, wait_list,
                       event);
}
