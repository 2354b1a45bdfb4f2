/* PoCL compiles in a folder under the user's home, and offers no device if it cannot write there.
 * This file finds it another folder in that case. */
#include "device.h"

#include <string.h>

#define VARIABLE "POCL_CACHE_DIR"

static bool can_use_default_folder(void)
{
    char folder[OS_PATH_BYTES];
    if (!os_user_path(OS_CACHE_FOLDER, "pocl", folder))
        return false;
    os_make_parent_folders(folder);
    /* PoCL creates a missing folder, for which it must be able to write in the parent. */
    if (!os_exists(folder))
        *strrchr(folder, '/') = '\0';
    return os_can_write_in(folder);
}

void give_pocl_a_folder(void)
{
    static os_mutex lock = OS_MUTEX_INITIALIZER;
    static bool is_done;
    os_mutex_lock(&lock);
    /* PoCL runs the code that it finds in its folder, so no one else may write there. */
    char folder[OS_PATH_BYTES];
    if (!is_done && !os_variable(VARIABLE) && !can_use_default_folder() &&
        os_private_temporary_folder("clfilter-pocl", folder))
        os_default_variable(VARIABLE, folder);
    is_done = true;
    os_mutex_unlock(&lock);
}
