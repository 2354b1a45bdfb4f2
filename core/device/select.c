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

typedef enum device_kind { OTHER_DEVICE, CPU, INTEGRATED_GPU, DISCRETE_GPU } device_kind;

/* A later kind is a better one. */
static device_kind kind_of(const clf_device_info *info)
{
    if (same_name(info->kind, "gpu"))
        return info->shares_host_memory ? INTEGRATED_GPU : DISCRETE_GPU;
    return same_name(info->kind, "cpu") ? CPU : OTHER_DEVICE;
}

/* Devices are ordered by their kind, then by their compute units, and then as they were found. */
static bool is_better(const clf_device_info *a, const clf_device_info *b)
{
    if (kind_of(a) != kind_of(b))
        return kind_of(a) > kind_of(b);
    if (a->compute_units != b->compute_units)
        return a->compute_units > b->compute_units;
    return a->index < b->index;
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
        if (matches(info, selector) && (!previous || is_better(&previous->info, info)) &&
            (!best || is_better(info, &best->info)))
            best = &list->found.at[i];
    }
    return best;
}

const device_facts *device_for_worker(const device_list *list, const char *selector, int worker)
{
    const device_facts *best = devices_choose(list, selector, NULL);
    int count = 0;
    for (const device_facts *next = best; next; next = devices_choose(list, selector, next))
        count += selects_several(selector) || kind_of(&next->info) == kind_of(&best->info);
    const device_facts *choice = best;
    for (int turn = count ? worker % count : 0; turn > 0; turn--)
        choice = devices_choose(list, selector, choice);
    return choice;
}

clf_status devices_none_matches(const device_list *list, const char *selector, clf_error *err)
{
    if (list->found.count == 0 && list->last_trouble.status)
        return CLF_FAIL(err, CLF_ERROR_DEVICE, "no OpenCL device can be used; %s",
                        list->last_trouble.message);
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
