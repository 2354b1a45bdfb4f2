/* PoCL compiles in a folder under the user's home, and offers no device if it cannot write there.
 * This file finds it another folder in that case.
 *
 * Only an environment variable can tell PoCL so, and setting one may crash another thread that is
 * reading the environment. So the variable is set only while the process has a single thread. For a
 * program that links the library, that is so when the library is loaded.
 */
#include "device.h"

#include <string.h>

#define VARIABLE "POCL_CACHE_DIR"

static bool can_use_default_folder(void)
{
    char folder[OS_PATH_BYTES];
    if (!os_user_path(OS_CACHE_FOLDER, "pocl", folder))
        return false;
    /* PoCL creates missing folders, for which it must be able to write in the last that exists. */
    for (char *slash; !os_exists(folder) && (slash = strrchr(folder, '/'));)
        *slash = '\0';
    return os_can_write_in(folder);
}

static bool count_entry(void *count, const char *name)
{
    (void)name;
    return ++*(int *)count < 2;
}

/* Only Linux lists a process's threads there. On other systems the answer is always no. */
static bool is_only_thread(void)
{
    int count = 0;
    return os_list_folder("/proc/self/task", count_entry, &count) && count == 1;
}

void give_pocl_a_folder(void)
{
    /* PoCL runs the code that it finds in its folder, so no one else may write there. */
    char folder[OS_PATH_BYTES];
    if (!os_variable(VARIABLE) && !can_use_default_folder() && is_only_thread() &&
        os_private_temporary_folder("clfilter-pocl", folder))
        os_default_variable(VARIABLE, folder);
}

#ifdef __linux__
__attribute__((constructor)) static void when_loaded(void)
{
    give_pocl_a_folder();
}
#endif
