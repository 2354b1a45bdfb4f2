/* Ranks the devices that were found, and picks those that the user's selector asks for. */
#include "device.h"

#include <stdlib.h>
#include <string.h>

/* Returns whether the selector is a list of indices, such as "0,2". */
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

/* A later kind is a better one. */
typedef enum device_kind { SOFTWARE, OTHER_DEVICE, CPU, INTEGRATED_GPU, DISCRETE_GPU } device_kind;

static bool names_any(const char *name, const char *const *parts)
{
    while (*parts && !contains_name(name, *parts))
        parts++;
    return *parts != NULL;
}

static device_kind kind_of(const clf_device_info *info)
{
    /* These imitate a GPU on the CPU, and often claim to be one. */
    static const char *const software[] = {
        "llvmpipe", "softpipe",  "lavapipe",  "SwiftShader", "Basic Render Driver",
        "Oclgrind", "simulator", "emulation", "emulator",    NULL};
    if (names_any(info->name, software))
        return SOFTWARE;
    if (same_name(info->kind, "gpu"))
        return info->shares_host_memory ? INTEGRATED_GPU : DISCRETE_GPU;
    return same_name(info->kind, "cpu") ? CPU : OTHER_DEVICE;
}

/* Returns about how many floats the device works on at once. Compute units alone do not compare,
 * because Intel calls 8 lanes a unit, and NVIDIA up to 128. */
static int64_t lane_count(const device_facts *facts)
{
    const int lanes = kind_of(&facts->info) <= CPU     ? 1
                      : facts->vendor == VENDOR_NVIDIA ? 128
                      : facts->vendor == VENDOR_AMD    ? 64
                      : facts->vendor == VENDOR_INTEL  ? 8
                                                       : 16;
    return (int64_t)lanes * facts->info.compute_units;
}

/* A GPU's maker's own driver ranks highest, then Mesa's, and then those that translate OpenCL into
 * another interface. */
static int driver_rank(const clf_device_info *info)
{
    static const char *const layers[] = {"OpenCLOn12", "clvk", "Portable Computing", "Clover",
                                         NULL};
    if (names_any(info->platform, layers) || contains_name(info->name, "zink"))
        return 0;
    return contains_name(info->platform, "rusticl") ? 1 : 2;
}

/* The devices of one platform are always distinct. */
static bool is_same_hardware(const device_facts *a, const device_facts *b)
{
    const bool a_is_cpu = kind_of(&a->info) == CPU, b_is_cpu = kind_of(&b->info) == CPU;
    if (a->platform == b->platform || a_is_cpu != b_is_cpu)
        return false;
    if (a_is_cpu)
        return true;
    if (a->bus_address && b->bus_address)
        return a->bus_address == b->bus_address && a->vendor == b->vendor;
    /* One driver often adds details to the name that another gives. */
    return contains_name(a->info.name, b->info.name) || contains_name(b->info.name, a->info.name);
}

/* Returns whether a better driver offers the same hardware as another device. */
static bool is_duplicate(const device_list *list, const device_facts *facts)
{
    for (const device_facts *other = list->found.at; other < list->found.at + list->found.count;
         other++) {
        /* PoCL is no worse than a maker's runtime on a CPU, so there the order decides. */
        const int lead = kind_of(&facts->info) == CPU
                             ? 0
                             : driver_rank(&other->info) - driver_rank(&facts->info);
        if (is_same_hardware(facts, other) && (lead > 0 || (lead == 0 && other < facts)))
            return true;
    }
    return false;
}

/* Returns whether a device would only take time away from another if the two shared work. */
static bool is_redundant(const device_list *list, const device_facts *facts)
{
    for (size_t i = 0; kind_of(&facts->info) == SOFTWARE && i < list->found.count; i++)
        if (kind_of(&list->found.at[i].info) != SOFTWARE)
            return true;
    return is_duplicate(list, facts);
}

/* Devices are ordered by their kind, then with duplicates last, then by their size, and then as
 * they were found. */
static bool is_better(const device_list *list, const device_facts *a, const device_facts *b)
{
    if (kind_of(&a->info) != kind_of(&b->info))
        return kind_of(&a->info) > kind_of(&b->info);
    if (is_duplicate(list, a) != is_duplicate(list, b))
        return is_duplicate(list, b);
    if (lane_count(a) != lane_count(b))
        return lane_count(a) > lane_count(b);
    return a->info.index < b->info.index;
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
        const device_facts *each = &list->found.at[i];
        if (!matches(&each->info, selector) ||
            (same_name(selector, "all") && is_redundant(list, each)))
            continue;
        if ((!previous || is_better(list, previous, each)) &&
            (!best || is_better(list, each, best)))
            best = each;
    }
    return best;
}

const device_facts *device_for_worker(const device_list *list, const char *selector, int worker)
{
    const device_facts *best = devices_choose(list, selector, NULL);
    int count = 0;
    for (const device_facts *next = best; next; next = devices_choose(list, selector, next))
        count +=
            selects_several(selector) || (kind_of(&next->info) == kind_of(&best->info) &&
                                          is_duplicate(list, next) == is_duplicate(list, best));
    const device_facts *choice = best;
    for (int turn = count ? worker % count : 0; turn > 0; turn--)
        choice = devices_choose(list, selector, choice);
    return choice;
}

clf_status devices_none_matches(const device_list *list, const char *selector, clf_error *err)
{
    text message = {0};
    if (list->found.count)
        text_format(&message, "no OpenCL device matches '%s'; the devices are", selector);
    else if (list->last_trouble.status)
        text_format(&message, "no OpenCL device can be used; %s", list->last_trouble.message);
    else
        text_format(&message, "no OpenCL device was found.");
    for (size_t i = 0; i < list->found.count; i++) {
        const clf_device_info *info = &list->found.at[i].info;
        text_format(&message, "%s %d: %s (%s)", i ? "," : "", info->index, info->name, info->kind);
    }
    const machine here = this_machine();
    if (list->found.count == 0 || same_name(selector, "gpu"))
        advise_on_drivers(&here, list->found.count == 0, &message);
    clf_error_set(err, CLF_ERROR_DEVICE, "%s",
                  message.failed ? "no OpenCL device was found, and out of host memory"
                                 : message.chars);
    free(message.chars);
    return CLF_ERROR_DEVICE;
}
