/* Describes every OpenCL platform and device in full, for a bug report. */
#include "device.h"

#include <inttypes.h>
#include <stdlib.h>

typedef enum answer_kind { TEXT, NUMBER, BITS, THREE_SIZES } answer_kind;

typedef struct question {
    const char *label;
    cl_uint name;
    answer_kind kind;
} question;

#define ASK(name, kind)                                                                            \
    {                                                                                              \
        "CL_" #name, CL_##name, kind                                                               \
    }

static const question platform_questions[] = {
    ASK(PLATFORM_NAME, TEXT),
    ASK(PLATFORM_VENDOR, TEXT),
    ASK(PLATFORM_VERSION, TEXT),
    ASK(PLATFORM_EXTENSIONS, TEXT),
};

/* None of these identifies one machine among those with the same hardware, as a UUID would. */
static const question device_questions[] = {
    ASK(DEVICE_NAME, TEXT),
    ASK(DEVICE_VENDOR, TEXT),
    ASK(DEVICE_VENDOR_ID, BITS),
    ASK(DEVICE_TYPE, BITS),
    ASK(DEVICE_VERSION, TEXT),
    ASK(DRIVER_VERSION, TEXT),
    ASK(DEVICE_OPENCL_C_VERSION, TEXT),
    ASK(DEVICE_PROFILE, TEXT),
    ASK(DEVICE_AVAILABLE, NUMBER),
    ASK(DEVICE_COMPILER_AVAILABLE, NUMBER),
    ASK(DEVICE_ENDIAN_LITTLE, NUMBER),
    ASK(DEVICE_ADDRESS_BITS, NUMBER),
    ASK(DEVICE_MAX_COMPUTE_UNITS, NUMBER),
    ASK(DEVICE_MAX_CLOCK_FREQUENCY, NUMBER),
    ASK(DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, NUMBER),
    ASK(DEVICE_MAX_WORK_GROUP_SIZE, NUMBER),
    ASK(DEVICE_MAX_WORK_ITEM_SIZES, THREE_SIZES),
    ASK(DEVICE_GLOBAL_MEM_SIZE, NUMBER),
    ASK(DEVICE_MAX_MEM_ALLOC_SIZE, NUMBER),
    ASK(DEVICE_HOST_UNIFIED_MEMORY, NUMBER),
    ASK(DEVICE_MEM_BASE_ADDR_ALIGN, NUMBER),
    ASK(DEVICE_LOCAL_MEM_TYPE, NUMBER),
    ASK(DEVICE_LOCAL_MEM_SIZE, NUMBER),
    ASK(DEVICE_MAX_CONSTANT_BUFFER_SIZE, NUMBER),
    ASK(DEVICE_MAX_CONSTANT_ARGS, NUMBER),
    ASK(DEVICE_MAX_PARAMETER_SIZE, NUMBER),
    ASK(DEVICE_SINGLE_FP_CONFIG, BITS),
    ASK(DEVICE_EXTENSIONS, TEXT),
};

/* The question is for the device, or for the platform if `id` is NULL. */
static cl_int ask(cl_platform_id platform, cl_device_id id, cl_uint name, size_t size, void *value,
                  size_t *needed)
{
    return id ? clGetDeviceInfo(id, name, size, value, needed)
              : clGetPlatformInfo(platform, name, size, value, needed);
}

static void write_answer(text *out, cl_platform_id platform, cl_device_id id, const question *q)
{
    text_format(out, "%s%s: ", id ? "    " : "  ", q->label);
    size_t size = 0;
    cl_int code = ask(platform, id, q->name, 0, NULL, &size);
    /* The spare zeros end a text, and widen a short integer on a little-endian host. */
    uint64_t *value = code ? NULL : calloc(size / sizeof *value + 4, sizeof *value);
    if (!code)
        code = value ? ask(platform, id, q->name, size, value, NULL) : CL_OUT_OF_HOST_MEMORY;
    if (code)
        text_format(out, "(OpenCL error %d)", code);
    else if (q->kind == TEXT)
        text_format(out, "%s", (const char *)value);
    else if (q->kind != THREE_SIZES)
        text_format(out, q->kind == BITS ? "0x%" PRIx64 : "%" PRIu64, *value);
    for (int i = 0; !code && q->kind == THREE_SIZES && i < 3; i++)
        text_format(out, "%s%" PRIu64, i ? " " : "", (uint64_t)((const size_t *)value)[i]);
    text_format(out, "\n");
    free(value);
}

static void describe_device(const device_list *list, cl_device_id id, text *out)
{
    size_t index = 0;
    while (index < list->found.count && list->found.at[index].id != id)
        index++;
    if (index < list->found.count)
        text_format(out, "  device %d\n", (int)index);
    else
        text_format(out, "  a device that clfilter does not use\n");
    for (size_t i = 0; i < CLF_COUNT(device_questions); i++)
        write_answer(out, NULL, id, &device_questions[i]);
}

static void describe_platform(const device_list *list, cl_platform_id platform, text *out)
{
    text_format(out, "platform\n");
    for (size_t i = 0; i < CLF_COUNT(platform_questions); i++)
        write_answer(out, platform, NULL, &platform_questions[i]);
    cl_device_id ids[MAX_PLATFORM_DEVICES];
    cl_uint count = 0;
    const cl_int code = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, CLF_COUNT(ids), ids, &count);
    if (code != CL_SUCCESS)
        text_format(out, "  no device (OpenCL error %d)\n", code);
    for (cl_uint i = 0; code == CL_SUCCESS && i < count && i < CLF_COUNT(ids); i++)
        describe_device(list, ids[i], out);
}

void devices_describe(const device_list *list, text *out)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    const cl_int code = clGetPlatformIDs(MAX_PLATFORMS, platforms, &count);
    if (code != CL_SUCCESS || count == 0)
        text_format(out, "no platform (OpenCL error %d)\n", code);
    for (cl_uint i = 0; code == CL_SUCCESS && i < count && i < MAX_PLATFORMS; i++)
        describe_platform(list, platforms[i], out);
}
