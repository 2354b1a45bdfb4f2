/* Decides on which devices the self-check runs. */
#include "verify.h"

#include <string.h>

/* Each release's kernels pass clfilter-check on these, with exactly this version of the driver. */
static const struct {
    const char *platform, *driver, *name_start, *kind;
} verified[] = {
    {"NVIDIA CUDA", "580.178.04", "NVIDIA H100", "gpu"},
    {"NVIDIA CUDA", "580.178.04", "NVIDIA H200", "gpu"},
    {"Portable Computing Language", "3.1+debian", "pthread-skylake-avx512", "cpu"},
};

bool check_mode_parse(const char *name, check_mode *mode)
{
    const bool is_on = same_name(name, "on") || same_name(name, "1");
    const bool is_off = same_name(name, "off") || same_name(name, "0");
    *mode = is_on ? CHECK_ALWAYS : is_off ? CHECK_NEVER : CHECK_UNVERIFIED_DEVICES;
    return is_on || is_off || same_name(name, "auto") || !*name;
}

bool needs_check(check_mode mode, const device_facts *facts)
{
    if (mode != CHECK_UNVERIFIED_DEVICES)
        return mode == CHECK_ALWAYS;
    const clf_device_info *info = &facts->info;
    for (size_t i = 0; i < CLF_COUNT(verified); i++)
        if (strcmp(info->platform, verified[i].platform) == 0 &&
            strcmp(info->driver, verified[i].driver) == 0 &&
            strncmp(info->name, verified[i].name_start, strlen(verified[i].name_start)) == 0 &&
            strcmp(info->kind, verified[i].kind) == 0)
            return false;
    return true;
}
