/* A mock OpenCL driver whose devices can be listed and opened, but run nothing.
 *
 * LISTED_DEVICES describes them, separated by semicolons, with the fields
 * PLATFORM|NAME|KIND|VENDOR|COMPUTE UNITS|PCI BUS. The kind is cpu, integrated or discrete, and a
 * bus of 0 is not reported. Neighbours with the same platform name are on one platform.
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEVICES = 16, PCI_BUS_INFO_KHR = 0x410f };

/* One of these also stands for its context and its queue, and for its platform if it is the first
 * there. */
typedef struct device {
    const cl_icd_dispatch *table;
    char platform[64], name[64], kind[16], vendor[16], units[16], bus[16];
} device;

static device devices[MAX_DEVICES + 1];

static cl_int answer(const void *data, size_t bytes, size_t size, void *value, size_t *needed)
{
    if (needed)
        *needed = bytes;
    if (value)
        memcpy(value, data, size < bytes ? size : bytes);
    return CL_SUCCESS;
}

static cl_int get_platform_info(cl_platform_id platform, cl_platform_info name, size_t size,
                                void *value, size_t *needed)
{
    const char *text = name == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd"
                       : name == CL_PLATFORM_VERSION  ? "OpenCL 1.2"
                                                      : ((device *)platform)->platform;
    return answer(text, strlen(text) + 1, size, value, needed);
}

static const char *text_about(const device *d, cl_device_info name)
{
    switch (name) {
    case CL_DEVICE_NAME: return d->name;
    case CL_DEVICE_EXTENSIONS: return strcmp(d->bus, "0") == 0 ? "" : "cl_khr_pci_bus_info";
    case CL_DEVICE_PROFILE: return "FULL_PROFILE";
    case CL_DEVICE_VENDOR:
    case CL_DEVICE_OPENCL_C_VERSION:
    case CL_DEVICE_VERSION:
    case CL_DRIVER_VERSION: return "OpenCL 1.2";
    default: return NULL;
    }
}

static cl_ulong number_about(const device *d, cl_device_info name)
{
    switch (name) {
    case CL_DEVICE_TYPE: return strcmp(d->kind, "cpu") ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU;
    case CL_DEVICE_HOST_UNIFIED_MEMORY: return strcmp(d->kind, "discrete") != 0;
    case CL_DEVICE_VENDOR_ID: return strtoul(d->vendor, NULL, 0);
    case CL_DEVICE_MAX_COMPUTE_UNITS: return strtoul(d->units, NULL, 0);
    case PCI_BUS_INFO_KHR: return (cl_ulong)strtoul(d->bus, NULL, 0) << 32; /* after the domain */
    default: return 1 << 30; /* This is true as an answer, and ample as a limit. */
    }
}

static cl_int get_device_info(cl_device_id id, cl_device_info name, size_t size, void *value,
                              size_t *needed)
{
    const char *text = text_about((device *)id, name);
    const cl_ulong number = number_about((device *)id, name);
    return text ? answer(text, strlen(text) + 1, size, value, needed)
                : answer(&number, sizeof number, size, value, needed);
}

static cl_int get_devices(cl_platform_id platform, cl_device_type type, cl_uint room,
                          cl_device_id *ids, cl_uint *count)
{
    (void)type;
    device *first = (device *)platform;
    cl_uint found = 0;
    for (; strcmp(first[found].platform, first->platform) == 0; found++)
        if (found < room)
            ids[found] = (cl_device_id)&first[found];
    if (count)
        *count = found;
    return CL_SUCCESS;
}

static cl_context
create_context(const cl_context_properties *properties, cl_uint count, const cl_device_id *ids,
               void(CL_CALLBACK *notify)(const char *, const void *, size_t, void *), void *user,
               cl_int *code)
{
    (void)properties, (void)count, (void)notify, (void)user;
    *code = CL_SUCCESS;
    return (cl_context)ids[0];
}

static cl_command_queue create_queue(cl_context context, cl_device_id id,
                                     cl_command_queue_properties properties, cl_int *code)
{
    (void)context, (void)properties;
    *code = CL_SUCCESS;
    return (cl_command_queue)id;
}

static cl_int ignore_queue(cl_command_queue queue)
{
    (void)queue;
    return CL_SUCCESS;
}

static cl_int ignore_context(cl_context context)
{
    (void)context;
    return CL_SUCCESS;
}

static cl_int get_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    static const cl_icd_dispatch table = {.clGetPlatformInfo = get_platform_info,
                                          .clGetDeviceIDs = get_devices,
                                          .clGetDeviceInfo = get_device_info,
                                          .clCreateContext = create_context,
                                          .clCreateCommandQueue = create_queue,
                                          .clFinish = ignore_queue,
                                          .clReleaseCommandQueue = ignore_queue,
                                          .clReleaseContext = ignore_context};
    const char *rest = getenv("LISTED_DEVICES");
    cl_uint found = 0;
    for (device *d = devices; rest && d < devices + MAX_DEVICES; d++) {
        d->table = &table;
        if (sscanf(rest, "%63[^|]|%63[^|]|%15[^|]|%15[^|]|%15[^|]|%15[^;]", d->platform, d->name,
                   d->kind, d->vendor, d->units, d->bus) != 6)
            return CL_INVALID_VALUE;
        const bool starts_platform = d == devices || strcmp(d->platform, d[-1].platform) != 0;
        if (starts_platform && found < room)
            platforms[found] = (cl_platform_id)d;
        found += starts_platform;
        rest = strchr(rest, ';');
        rest = rest ? rest + 1 : NULL;
    }
    if (count)
        *count = found;
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name)
{
    if (strcmp(name, "clIcdGetPlatformIDsKHR") == 0)
        return __extension__(void *) get_platforms;
    return strcmp(name, "clGetPlatformInfo") == 0 ? __extension__(void *) get_platform_info : NULL;
}
