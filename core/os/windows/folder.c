/* Listing, creating and locking folders. */
#include "internal.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

typedef struct name_list {
    char **at;
    size_t count, capacity;
} name_list;

static bool add_name(name_list *names, const wchar_t *name)
{
    if (wcscmp(name, L".") == 0 || wcscmp(name, L"..") == 0)
        return true;
    if (names->count == names->capacity) {
        const size_t capacity = 2 * names->capacity + 16;
        char **grown = realloc(names->at, capacity * sizeof *grown);
        if (!grown)
            return false;
        names->at = grown;
        names->capacity = capacity;
    }
    char *copy = narrow_copy(name);
    if (copy)
        names->at[names->count++] = copy;
    return copy != NULL;
}

static bool read_names(const char *folder, name_list *names)
{
    wide_text pattern;
    if (!widen_path(folder, &pattern))
        return false;
    const bool ends_in_separator = pattern.chars[wcslen(pattern.chars) - 1] == L'\\';
    wcscat(pattern.chars, ends_in_separator ? L"*" : L"\\*");
    WIN32_FIND_DATAW entry;
    HANDLE search = FindFirstFileW(pattern.chars, &entry);
    /* The root of an empty drive does not even have the entry ".". */
    if (search == INVALID_HANDLE_VALUE)
        return GetLastError() == ERROR_FILE_NOT_FOUND || fail_from_last_error();
    bool has_memory;
    do
        has_memory = add_name(names, entry.cFileName);
    while (has_memory && FindNextFileW(search, &entry));
    if (!has_memory)
        SetLastError(ERROR_NOT_ENOUGH_MEMORY);
    const bool is_complete = GetLastError() == ERROR_NO_MORE_FILES || fail_from_last_error();
    FindClose(search);
    return is_complete;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool os_list_folder(const char *folder, bool (*visit)(void *user, const char *name), void *user)
{
    name_list names = {0};
    const bool is_read = read_names(folder, &names);
    if (names.count)
        qsort(names.at, names.count, sizeof *names.at, compare_names);
    bool goes_on = is_read;
    for (size_t i = 0; i < names.count; i++) {
        goes_on = goes_on && visit(user, names.at[i]);
        free(names.at[i]);
    }
    free(names.at);
    return is_read;
}

/* A new folder takes its permissions from its parent, and those of a user's profile are private. */
void os_make_parent_folders(const char *path)
{
    for (size_t end = os_root_length(path); end < OS_PATH_BYTES && path[end]; end++) {
        if (!os_is_separator(path[end]))
            continue;
        char folder[OS_PATH_BYTES];
        snprintf(folder, sizeof folder, "%.*s", (int)end, path);
        wide_text wide;
        if (widen_path(folder, &wide))
            CreateDirectoryW(wide.chars, NULL);
    }
}

/* Windows checks a folder's permissions only when a file is created in it. */
bool os_can_write_in(const char *folder)
{
    os_file_info info;
    if (!os_describe_path(folder, &info))
        return false;
    if (!info.is_folder)
        errno = ENOTDIR;
    return info.is_folder;
}

/* This takes the temporary folder in the user's profile, because TMP may name a shared one. */
bool os_private_temporary_folder(const char *prefix, char folder[OS_PATH_BYTES])
{
    const char *profile = os_variable("LOCALAPPDATA");
    char inside[OS_PATH_BYTES];
    if (!profile ||
        snprintf(inside, sizeof inside, "%s\\Temp\\%s\\", profile, prefix) >= OS_PATH_BYTES)
        return false;
    os_make_parent_folders(inside);
    return os_resolve_path(inside, folder);
}

/* A folder itself cannot be locked, so a hidden file in it stands for it. */
bool os_lock_parent_folder(const char *path, os_folder_lock *lock)
{
    char name[2 * OS_PATH_BYTES];
    snprintf(name, sizeof name, "%.*s.clfilter-lock", (int)(os_base_name(path) - path), path);
    wide_text wide;
    if (!widen_path(name, &wide))
        return false;
    lock->handle = CreateFileW(wide.chars, GENERIC_READ | GENERIC_WRITE, SHARE_ALL, NULL,
                               OPEN_ALWAYS, FILE_ATTRIBUTE_HIDDEN, NULL);
    if (lock->handle == INVALID_HANDLE_VALUE)
        return fail_from_last_error();
    /* Some network file systems have no locks, and the work is then done without one. */
    LockFileEx(lock->handle, LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &(OVERLAPPED){0});
    return true;
}

void os_unlock_folder(os_folder_lock *lock)
{
    UnlockFileEx(lock->handle, 0, 1, 0, &(OVERLAPPED){0});
    CloseHandle(lock->handle);
}
