/* PoCL compiles in a folder under the user's home, and offers no device if it cannot write there.
 */
#include "device.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define VARIABLE "POCL_CACHE_DIR"

static bool can_use_own_folder(void)
{
    char *folder = user_path(NULL, VARIABLE, "XDG_CACHE_HOME", ".cache", "pocl");
    if (!folder)
        return false;
    make_parent_folders(folder);
    if (access(folder, F_OK) != 0)
        *strrchr(folder, '/') = '\0';
    const bool is_writable = access(folder, W_OK | X_OK) == 0;
    free(folder);
    return is_writable;
}

static void lend_folder(void)
{
    if (secure_getenv(VARIABLE) || can_use_own_folder())
        return;
    const char *temporary = secure_getenv("TMPDIR");
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/clfilter-pocl-%u",
             temporary && temporary[0] == '/' ? temporary : P_tmpdir, geteuid());
    mkdir(folder, S_IRWXU);
    /* PoCL runs the code that it finds there, so no one else may have made it or write to it. */
    struct stat about;
    if (lstat(folder, &about) == 0 && S_ISDIR(about.st_mode) && about.st_uid == geteuid() &&
        !(about.st_mode & (S_IWGRP | S_IWOTH)))
        setenv(VARIABLE, folder, false);
}

void give_pocl_a_folder(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, lend_folder);
}
