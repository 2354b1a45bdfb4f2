/* Listing, creating and locking folders. */
#include "os/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static int is_listed(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* The C library's alphasort would follow the host program's locale. */
static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

bool os_list_folder(const char *folder, bool (*visit)(void *user, const char *name), void *user)
{
    struct dirent **entries;
    const int count = scandir(folder, &entries, is_listed, compare_names);
    if (count < 0)
        return false;
    bool goes_on = true;
    for (int i = 0; i < count; i++) {
        goes_on = goes_on && visit(user, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return true;
}

void os_make_parent_folders(const char *path)
{
    char folder[OS_PATH_BYTES];
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, S_IRWXU);
    }
}

bool os_can_write_in(const char *folder)
{
    return access(folder, W_OK | X_OK) == 0;
}

bool os_private_temporary_folder(const char *prefix, char folder[OS_PATH_BYTES])
{
    /* A relative folder would move when the process changes its working folder. */
    const char *parent = os_temporary_folder();
    snprintf(folder, OS_PATH_BYTES, "%s/%s-%u", parent[0] == '/' ? parent : P_tmpdir, prefix,
             geteuid());
    mkdir(folder, S_IRWXU);
    struct stat status;
    return lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

bool os_lock_parent_folder(const char *path, os_folder_lock *lock)
{
    char folder[OS_PATH_BYTES];
    os_parent_folder(path, folder);
    lock->handle = open(folder, O_DIRECTORY | O_CLOEXEC);
    if (lock->handle < 0)
        return false;
    /* Some network file systems have no locks, and the work is then done without one. */
    flock(lock->handle, LOCK_EX);
    return true;
}

void os_unlock_folder(os_folder_lock *lock)
{
    close(lock->handle);
}
