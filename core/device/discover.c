/* Finds the OpenCL devices, learns their traits and ranks them. */
#include "device.h"

#include <CL/cl_ext.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PLATFORMS = 32, MAX_IDS = 128, MAX_DIMENSIONS = 16 };

/* Queries of one device. After a failure they give zeros and empty strings. */
typedef struct inquiry {
    cl_platform_id platform;
    cl_device_id id;
    arena *memory;
    cl_int failure;
} inquiry;

static cl_int ask(const inquiry *q, bool of_platform, cl_uint name, size_t size, void *value,
                  size_t *needed)
{
    if (q->failure)
        return q->failure;
    return of_platform ? clGetPlatformInfo(q->platform, name, size, value, needed)
                       : clGetDeviceInfo(q->id, name, size, value, needed);
}

static const char *ask_text(inquiry *q, bool of_platform, cl_uint name)
{
    size_t size = 0;
    q->failure = ask(q, of_platform, name, 0, NULL, &size);
    char *value = q->failure ? NULL : arena_allocate(q->memory, size + 1, 1);
    if (!q->failure)
        q->failure = value ? ask(q, of_platform, name, size, value, NULL) : CL_OUT_OF_HOST_MEMORY;
    return q->failure || !value ? "" : value;
}

static uint64_t ask_number(inquiry *q, cl_device_info name, size_t size)
{
    cl_uint narrow = 0;
    cl_ulong wide = 0;
    q->failure = ask(q, false, name, size, size == sizeof narrow ? (void *)&narrow : &wide, NULL);
    return narrow + wide;
}

/* Groups lie along x, which may have a lower limit of its own. */
static size_t ask_group_size(inquiry *q)
{
    size_t items[MAX_DIMENSIONS] = {0};
    q->failure = ask(q, false, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof items, items, NULL);
    const size_t most = ask_number(q, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof(size_t));
    return items[0] < most ? items[0] : most;
}

static clf_traits ask_traits(inquiry *q, cl_device_type type)
{
    clf_traits traits = {.size = sizeof traits, .lanes = 1};
    /* A simulator claims to be every kind of device, and is best treated as a GPU. */
    traits.is_cpu = (type & CL_DEVICE_TYPE_CPU) && !(type & CL_DEVICE_TYPE_GPU);
    traits.name = ask_text(q, false, CL_DEVICE_NAME);
    traits.extensions = ask_text(q, false, CL_DEVICE_EXTENSIONS);
    traits.compute_units = (int)ask_number(q, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof(cl_uint));
    traits.max_group_size = ask_group_size(q);
    traits.local_bytes = ask_number(q, CL_DEVICE_LOCAL_MEM_SIZE, sizeof(cl_ulong));
    traits.constant_bytes = ask_number(q, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, sizeof(cl_ulong));
    if (traits.is_cpu) {
        const uint64_t width = ask_number(q, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, sizeof(cl_uint));
        traits.lanes = width >= 16 ? 16 : width >= 8 ? 8 : 4;
    }
    if (strstr(traits.extensions, "cl_nv_device_attribute_query"))
        traits.nvidia_capability =
            (int)(10 * ask_number(q, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, sizeof(cl_uint)) +
                  ask_number(q, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, sizeof(cl_uint)));
    return traits;
}

static const char *keep(inquiry *q, text made)
{
    const char *kept = made.failed ? NULL : arena_string(q->memory, made.chars, made.length);
    free(made.chars);
    if (!kept)
        q->failure = CL_OUT_OF_HOST_MEMORY;
    return kept;
}

static void ask_identity(inquiry *q, device_facts *facts)
{
    const clf_device_info *info = &facts->info;
    text identity = {0}, name = {0};
    text_format(&identity, "%s\n%s\n%s\n%s\n%s\n", info->platform,
                ask_text(q, true, CL_PLATFORM_VERSION), info->name,
                ask_text(q, false, CL_DEVICE_VERSION), info->driver);
    facts->identity = keep(q, identity);
    /* Some drivers pad their names with blanks. */
    text_format(&name, "%s (%s)", info->name + strspn(info->name, " "), info->platform);
    facts->full_name = keep(q, name);
}

/* Why the kernels cannot run on the device, or NULL. */
static const char *ask_obstacle(inquiry *q, const clf_traits *traits)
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
    error_set_v(&list->trouble, CLF_ERROR_DEVICE, format, args);
    va_end(args);
    warn(sink, "%s", list->trouble.message);
}

static void add_device(device_list *list, inquiry q, const char *platform, const warnings *sink)
{
    const cl_device_type type = ask_number(&q, CL_DEVICE_TYPE, sizeof type);
    device_facts facts = {.platform = q.platform, .id = q.id, .traits = ask_traits(&q, type)};
    clf_device_info *info = &facts.info;
    info->size = sizeof *info;
    info->index = (int)list->found.count;
    info->name = facts.traits.name;
    info->platform = platform;
    info->driver = ask_text(&q, false, CL_DRIVER_VERSION);
    info->kind = type & CL_DEVICE_TYPE_GPU ? "gpu" : facts.traits.is_cpu ? "cpu" : "other";
    info->compute_units = facts.traits.compute_units;
    info->memory = ask_number(&q, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof(cl_ulong));
    info->largest_allocation = ask_number(&q, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof(cl_ulong));
    info->shares_host_memory = ask_number(&q, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof(cl_bool));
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
    inquiry q = {.platform = platform, .memory = &list->memory};
    const char *name = ask_text(&q, true, CL_PLATFORM_NAME);
    cl_device_id ids[MAX_IDS];
    cl_uint count = 0;
    if (!q.failure)
        q.failure = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_IDS, ids, &count);
    clf_error fault;
    if (q.failure != CL_DEVICE_NOT_FOUND && opencl_check(q.failure, "listing its devices", &fault))
        note_trouble(list, sink, "skipped the OpenCL platform '%s': %s", name, fault.message);
    for (cl_uint i = 0; !q.failure && i < count && i < MAX_IDS; i++) {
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
    if (code != CL_PLATFORM_NOT_FOUND_KHR && opencl_check(code, "listing the platforms", &fault))
        note_trouble(list, sink, "%s", fault.message);
    for (cl_uint i = 0; code == CL_SUCCESS && i < count && i < MAX_PLATFORMS; i++)
        add_platform(list, platforms[i], sink);
}

clf_status devices_adopt(device_list *list, cl_command_queue queue, const warnings *sink,
                         clf_error *err)
{
    inquiry q = {.memory = &list->memory};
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

static bool is_list(const char *selector)
{
    return strchr(selector, ',') && strspn(selector, "0123456789, ") == strlen(selector);
}

bool selects_several(const char *selector)
{
    return same_name(selector, "all") || is_list(selector);
}

static bool lists(const char *selector, long index)
{
    const char *item;
    for (size_t length; next_item(&selector, ',', &item, &length);)
        if (strspn(item, " ") < length && strtol(item, NULL, 10) == index)
            return true;
    return false;
}

static bool matches(const clf_device_info *info, const char *selector)
{
    if (!*selector || same_name(selector, "all"))
        return true;
    if (same_name(selector, "cpu") || same_name(selector, "gpu"))
        return same_name(selector, info->kind);
    if (is_list(selector))
        return lists(selector, info->index);
    /* Longer numbers are parts of names, such as 4090. */
    if (strlen(selector) <= 2 && strspn(selector, "0123456789") == strlen(selector))
        return strtol(selector, NULL, 10) == info->index;
    return contains_name(info->name, selector) || contains_name(info->platform, selector);
}

/* A GPU with memory of its own, then any GPU, then a CPU. */
static int64_t tier(const clf_device_info *info)
{
    return same_name(info->kind, "gpu") ? 3 - info->shares_host_memory
                                        : same_name(info->kind, "cpu");
}

static int64_t rank(const clf_device_info *info)
{
    return (tier(info) << 48) + ((int64_t)info->compute_units << 16) - info->index;
}

/* A list that names a missing device is a mistake, and matches nothing. */
static bool lists_too_many(const device_list *list, const char *selector)
{
    const char *item, *rest = is_list(selector) ? selector : NULL;
    for (size_t length; rest && next_item(&rest, ',', &item, &length);)
        if (strtoul(item, NULL, 10) >= list->found.count)
            return true;
    return false;
}

const device_facts *devices_choose(const device_list *list, const char *selector,
                                   const device_facts *previous)
{
    const device_facts *best = NULL;
    for (size_t i = 0; i < list->found.count && !lists_too_many(list, selector); i++) {
        const clf_device_info *info = &list->found.at[i].info;
        if (matches(info, selector) && (!previous || rank(info) < rank(&previous->info)) &&
            (!best || rank(info) > rank(&best->info)))
            best = &list->found.at[i];
    }
    return best;
}

const device_facts *devices_deal(const device_list *list, const char *selector, int turn)
{
    const device_facts *best = devices_choose(list, selector, NULL), *choice = best;
    for (int count = 1; choice && turn > 0; count++) {
        choice = devices_choose(list, selector, choice);
        turn--;
        if (!choice || (!selects_several(selector) && tier(&choice->info) < tier(&best->info))) {
            choice = best;
            turn %= count;
        }
    }
    return choice;
}

clf_status devices_none_matches(const device_list *list, const char *selector, clf_error *err)
{
    if (list->found.count == 0 && list->trouble.status)
        return CLF_FAIL(err, CLF_ERROR_DEVICE, "no OpenCL device can be used; %s",
                        list->trouble.message);
    if (list->found.count == 0)
        return CLF_FAIL(err, CLF_ERROR_DEVICE,
                        "no OpenCL device was found. Install your GPU's OpenCL driver (such as "
                        "nvidia-opencl-icd, intel-opencl-icd or mesa-opencl-icd), or PoCL to run "
                        "on the CPU: apt install pocl-opencl-icd");
    clf_error_set(err, CLF_ERROR_DEVICE, "no OpenCL device matches '%s'; the devices are",
                  selector);
    for (size_t i = 0; err && i < list->found.count; i++) {
        const clf_device_info *info = &list->found.at[i].info;
        clf_error_set(err, CLF_ERROR_DEVICE, "%s%s %d: %s (%s)", err->message, i ? "," : "",
                      info->index, info->name, info->kind);
    }
    return CLF_ERROR_DEVICE;
}
