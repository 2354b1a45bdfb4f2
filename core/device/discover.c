/* Finds the OpenCL devices, and learns their traits. */
#include "device.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_DIMENSIONS = 16 };
/* Older OpenCL headers lack these questions, which belong to extensions. */
enum { PCI_BUS_INFO_KHR = 0x410f, PCI_BUS_ID_NV = 0x4008, TOPOLOGY_AMD = 0x4037 };
enum { DEVICE_UUID_KHR = 0x106a };
enum { CAPABILITY_MAJOR_NV = 0x4000, CAPABILITY_MINOR_NV = 0x4001, PLATFORM_NOT_FOUND_KHR = -1001 };

/* A query asks a series of questions about one device. After the first failure the answers are
 * zeros and empty strings, so the caller needs to check `failure` only at the end. */
typedef struct query {
    cl_platform_id platform;
    cl_device_id id;
    arena *memory;
    cl_int failure;
} query;

static cl_int ask(const query *q, bool of_platform, cl_uint name, size_t size, void *value,
                  size_t *needed)
{
    if (q->failure)
        return q->failure;
    return of_platform ? clGetPlatformInfo(q->platform, name, size, value, needed)
                       : clGetDeviceInfo(q->id, name, size, value, needed);
}

static const char *ask_text(query *q, bool of_platform, cl_uint name)
{
    size_t size = 0;
    q->failure = ask(q, of_platform, name, 0, NULL, &size);
    char *value = q->failure ? NULL : arena_allocate(q->memory, size + 1, 1);
    if (!q->failure)
        q->failure = value ? ask(q, of_platform, name, size, value, NULL) : CL_OUT_OF_HOST_MEMORY;
    return q->failure || !value ? "" : value;
}

/* Asks for an integer of 4 or 8 bytes. */
static uint64_t ask_number(query *q, cl_device_info name, size_t size)
{
    cl_uint narrow = 0;
    cl_ulong wide = 0;
    q->failure = ask(q, false, name, size, size == sizeof narrow ? (void *)&narrow : &wide, NULL);
    return narrow + wide;
}

/* Plugins lay work-groups out along x, and that dimension may have a lower limit than the whole. */
static size_t ask_group_size(query *q)
{
    size_t items[MAX_DIMENSIONS] = {0};
    q->failure = ask(q, false, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof items, items, NULL);
    const size_t most = ask_number(q, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof(size_t));
    return items[0] < most ? items[0] : most;
}

/* A simulator claims to be every kind of device, and is best treated as a GPU. */
static bool is_cpu_type(cl_device_type type)
{
    return (type & CL_DEVICE_TYPE_CPU) && !(type & CL_DEVICE_TYPE_GPU);
}

static clf_traits ask_traits(query *q, cl_device_type type)
{
    clf_traits traits = {.size = sizeof traits, .lanes = 1};
    /* A CPU device without vectors, such as Mesa's llvmpipe, puts work-items in the SIMD lanes as a
     * GPU does. The kernels for CPUs, with one work-item in a group, would use only one lane.
     * PoCL always has vectors, although on Arm it reports a width of 1. */
    const uint64_t width = ask_number(q, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, sizeof(cl_uint));
    const bool is_pocl = strstr(ask_text(q, true, CL_PLATFORM_NAME), "Portable Computing Language");
    traits.is_cpu = is_cpu_type(type) && (width > 1 || is_pocl);
    traits.name = ask_text(q, false, CL_DEVICE_NAME);
    traits.extensions = ask_text(q, false, CL_DEVICE_EXTENSIONS);
    traits.compute_units = (int)ask_number(q, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof(cl_uint));
    traits.max_group_size = ask_group_size(q);
    traits.local_bytes = ask_number(q, CL_DEVICE_LOCAL_MEM_SIZE, sizeof(cl_ulong));
    traits.constant_bytes = ask_number(q, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, sizeof(cl_ulong));
    if (traits.is_cpu)
        traits.lanes = width >= 16 ? 16 : width >= 8 ? 8 : 4;
    if (strstr(traits.extensions, "cl_nv_device_attribute_query"))
        traits.nvidia_capability = (int)(10 * ask_number(q, CAPABILITY_MAJOR_NV, sizeof(cl_uint)) +
                                         ask_number(q, CAPABILITY_MINOR_NV, sizeof(cl_uint)));
    return traits;
}

/* Returns 1 plus the number of the device's PCI bus, or 0. Not every driver tells the bus's domain,
 * so that is left out. A driver that does not answer is no reason to skip its device. */
static uint64_t ask_bus_address(const query *q, const char *extensions)
{
    struct {
        cl_uint domain, bus, device, function;
    } standard;
    struct {
        cl_uint type;
        cl_uchar unused[17], bus, device, function;
    } amd;
    cl_uint bus;
    if (strstr(extensions, "cl_khr_pci_bus_info") &&
        !ask(q, false, PCI_BUS_INFO_KHR, sizeof standard, &standard, NULL))
        return 1 + (uint64_t)standard.bus;
    if (strstr(extensions, "cl_amd_device_attribute_query") &&
        !ask(q, false, TOPOLOGY_AMD, sizeof amd, &amd, NULL))
        return 1 + (uint64_t)amd.bus;
    if (strstr(extensions, "cl_nv_device_attribute_query") &&
        !ask(q, false, PCI_BUS_ID_NV, sizeof bus, &bus, NULL))
        return 1 + (uint64_t)bus;
    return 0;
}

/* Learns what another API needs to know in order to share memory with the device. */
static void ask_about_sharing(const query *q, const char *extensions, clf_device_info *info)
{
    if (strstr(extensions, "cl_khr_device_uuid") &&
        ask(q, false, DEVICE_UUID_KHR, sizeof info->uuid, info->uuid, NULL))
        memset(info->uuid, 0, sizeof info->uuid);
    info->imports = importable_handles(extensions);
}

static const char *move_to_arena(query *q, text made)
{
    const char *kept = made.failed ? NULL : arena_string(q->memory, made.chars, made.length);
    free(made.chars);
    if (!kept)
        q->failure = CL_OUT_OF_HOST_MEMORY;
    return kept;
}

static void ask_identity(query *q, device_facts *facts)
{
    const clf_device_info *info = &facts->info;
    text identity = {0}, name = {0};
    text_format(&identity, "%s\n%s\n%s\n%s\n%s\n", info->platform,
                ask_text(q, true, CL_PLATFORM_VERSION), info->name,
                ask_text(q, false, CL_DEVICE_VERSION), info->driver);
    facts->identity = move_to_arena(q, identity);
    /* Some drivers pad their names with blanks. */
    text_format(&name, "%s (%s)", info->name + strspn(info->name, " "), info->platform);
    facts->full_name = move_to_arena(q, name);
}

/* Returns the reason why our kernels cannot run on the device, or NULL if they can. */
static const char *ask_obstacle(query *q, const clf_traits *traits)
{
    const char *version = ask_text(q, false, CL_DEVICE_VERSION);
    if (!ask_number(q, CL_DEVICE_AVAILABLE, sizeof(cl_bool)))
        return "it is unavailable";
    if (!ask_number(q, CL_DEVICE_COMPILER_AVAILABLE, sizeof(cl_bool)))
        return "it has no compiler";
    if (strncmp(version, "OpenCL 1.0", 10) == 0 || strncmp(version, "OpenCL 1.1", 10) == 0)
        return "it is older than OpenCL 1.2";
    if (strcmp(ask_text(q, false, CL_DEVICE_PROFILE), "EMBEDDED_PROFILE") == 0 &&
        !strstr(traits->extensions, "cles_khr_int64"))
        return "it has no 64-bit integers";
    return ask_number(q, CL_DEVICE_ENDIAN_LITTLE, sizeof(cl_bool)) ? NULL : "it is big-endian";
}

CLF_PRINTF(3, 4)
static void note_trouble(device_list *list, const warnings *sink, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    error_set_v(&list->last_trouble, CLF_ERROR_DEVICE, format, args);
    va_end(args);
    warn(sink, "%s", list->last_trouble.message);
}

/* OpenCL does not report registers. NVIDIA and AMD give a work-item up to about 256, while Intel,
 * Apple, Arm and Qualcomm give it at most about 128. Mesa keeps only short arrays in registers, on
 * any GPU. */
static bool has_few_registers(const device_facts *facts)
{
    const bool has_many = facts->traits.nvidia_capability || facts->vendor == VENDOR_AMD;
    return !facts->traits.is_cpu && (!has_many || facts->is_mesa);
}

static void add_device(device_list *list, query q, const char *platform, const warnings *sink)
{
    const cl_device_type type = ask_number(&q, CL_DEVICE_TYPE, sizeof type);
    device_facts facts = {.platform = q.platform, .id = q.id, .traits = ask_traits(&q, type)};
    clf_device_info *info = &facts.info;
    info->size = sizeof *info;
    info->index = (int)list->found.count;
    info->name = facts.traits.name;
    info->platform = platform;
    info->driver = ask_text(&q, false, CL_DRIVER_VERSION);
    info->kind = type & CL_DEVICE_TYPE_GPU ? "gpu" : is_cpu_type(type) ? "cpu" : "other";
    info->compute_units = facts.traits.compute_units;
    info->memory = ask_number(&q, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof(cl_ulong));
    info->largest_allocation = ask_number(&q, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof(cl_ulong));
    info->shares_host_memory = ask_number(&q, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof(cl_bool));
    facts.vendor = (uint32_t)ask_number(&q, CL_DEVICE_VENDOR_ID, sizeof(cl_uint));
    facts.bus_address = ask_bus_address(&q, facts.traits.extensions);
    ask_about_sharing(&q, facts.traits.extensions, info);
    facts.can_round_division = ask_number(&q, CL_DEVICE_SINGLE_FP_CONFIG, sizeof(cl_bitfield)) &
                               CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    facts.is_mesa = same_name(platform, "rusticl");
    facts.traits.has_few_registers = has_few_registers(&facts);
    ask_identity(&q, &facts);
    facts.portable_traits = facts.traits;
    facts.portable_traits.nvidia_capability = 0;
    const char *obstacle = ask_obstacle(&q, &facts.traits);

    if (!q.failure && !obstacle && !LIST_PUSH(list->found, facts))
        q.failure = CL_OUT_OF_HOST_MEMORY;
    clf_error fault;
    if (opencl_check(q.failure, "asking about it", &fault))
        note_trouble(list, sink, "skipped a device of %s: %s", platform, fault.message);
    else if (obstacle)
        note_trouble(list, sink, "skipped %s: %s", info->name, obstacle);
}

static void add_platform(device_list *list, cl_platform_id platform, const warnings *sink)
{
    query q = {.platform = platform, .memory = &list->memory};
    const char *name = ask_text(&q, true, CL_PLATFORM_NAME);
    cl_device_id ids[MAX_PLATFORM_DEVICES];
    cl_uint count = 0;
    if (!q.failure)
        q.failure = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_PLATFORM_DEVICES, ids, &count);
    clf_error fault;
    if (q.failure != CL_DEVICE_NOT_FOUND && opencl_check(q.failure, "listing its devices", &fault))
        note_trouble(list, sink, "skipped the OpenCL platform '%s': %s", name, fault.message);
    for (cl_uint i = 0; !q.failure && i < count && i < MAX_PLATFORM_DEVICES; i++) {
        q.id = ids[i];
        add_device(list, q, name, sink);
    }
}

void devices_scan(device_list *list, const warnings *sink)
{
    if (list->found.count)
        return;
    arena_free(&list->memory);
    give_pocl_a_folder();
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    const cl_int code = clGetPlatformIDs(MAX_PLATFORMS, platforms, &count);
    clf_error fault;
    if (code != PLATFORM_NOT_FOUND_KHR && opencl_check(code, "listing the platforms", &fault))
        note_trouble(list, sink, "%s", fault.message);
    for (cl_uint i = 0; code == CL_SUCCESS && i < count && i < MAX_PLATFORMS; i++)
        add_platform(list, platforms[i], sink);
}

clf_status devices_adopt(device_list *list, cl_command_queue queue, const warnings *sink,
                         clf_error *err)
{
    query q = {.memory = &list->memory};
    if (!queue ||
        clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &q.id, NULL) ||
        clGetDeviceInfo(q.id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &q.platform, NULL))
        return CLF_FAIL(err, CLF_ERROR_USAGE, "this is not an OpenCL queue");
    const char *platform = ask_text(&q, true, CL_PLATFORM_NAME);
    add_device(list, q, platform, sink);
    return list->found.count ? CLF_OK
                             : CLF_FAIL(err, CLF_ERROR_DEVICE, "the queue's device cannot be used");
}

void devices_free(device_list *list)
{
    free(list->found.at);
    arena_free(&list->memory);
}
