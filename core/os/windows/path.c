/* Paths, and the places where a user's files belong. */
#include "internal.h"

#include <string.h>
#include <wchar.h>

#define SEPARATORS "\\/"

bool os_is_separator(char c)
{
    return c == '\\' || c == '/';
}

/* Returns where the next name of a path starts, or else the path's end. */
static const char *after_name(const char *path)
{
    path += strcspn(path, SEPARATORS);
    return *path ? path + 1 : path;
}

size_t os_root_length(const char *path)
{
    if (os_is_separator(path[0]) && os_is_separator(path[1])) {
        /* The two names are a server and its share, or "?" and a drive. */
        const char *end = after_name(after_name(path + 2));
        const bool has_server_next = _strnicmp(path + 2, "?\\UNC\\", strlen("?\\UNC\\")) == 0;
        return (size_t)((has_server_next ? after_name(after_name(end)) : end) - path);
    }
    const size_t drive = path[0] && path[1] == ':' ? 2 : 0;
    return drive + os_is_separator(path[drive]);
}

int os_compare_paths(const char *a, const char *b)
{
    wide_text first, second;
    return fold_case(a, &first) && fold_case(b, &second) ? wcscmp(first.chars, second.chars)
                                                         : strcmp(a, b);
}

/* Converts a path to UTF-8, and takes off the prefix for long paths, which users do not write. */
static bool narrow_without_prefix(wchar_t *wide, char path[OS_PATH_BYTES])
{
    const size_t server = wcslen(LONG_SERVER_PREFIX), plain = wcslen(LONG_PATH_PREFIX);
    if (wcsncmp(wide, LONG_SERVER_PREFIX, server) == 0) {
        wide += server - 2;
        wide[0] = L'\\';
    } else if (wcsncmp(wide, LONG_PATH_PREFIX, plain) == 0) {
        wide += plain;
    }
    return narrow_path(wide, path);
}

bool os_resolve_path(const char *path, char resolved[OS_PATH_BYTES])
{
    HANDLE handle = open_to_query(path);
    if (handle == INVALID_HANDLE_VALUE)
        return false;
    wide_text wide;
    const DWORD length = GetFinalPathNameByHandleW(handle, wide.chars, OS_PATH_BYTES, 0);
    CloseHandle(handle);
    /* Devices and some virtual drives have no final path, but then they have no links either. */
    const bool has_final_path = length > 0 && length < OS_PATH_BYTES;
    return (has_final_path || widen_path(path, &wide)) &&
           narrow_without_prefix(wide.chars, resolved);
}

bool os_follow_dangling_link(const char *path, char target[OS_PATH_BYTES])
{
    if (snprintf(target, OS_PATH_BYTES, "%s", path) < OS_PATH_BYTES)
        return true;
    errno = ENAMETOOLONG;
    return false;
}

void os_parent_folder(const char *path, char folder[OS_PATH_BYTES])
{
    const size_t root = os_root_length(path);
    size_t end = strlen(path);
    while (end > root && os_is_separator(path[end - 1]))
        end--;
    while (end > root && !os_is_separator(path[end - 1]))
        end--;
    while (end > root && os_is_separator(path[end - 1]))
        end--;
    snprintf(folder, OS_PATH_BYTES, "%.*s", end ? (int)end : 1, end ? path : ".");
}

const char *os_base_name(const char *path)
{
    const char *root_end = path + os_root_length(path), *name = path + strlen(path);
    while (name > root_end && !os_is_separator(name[-1]))
        name--;
    return name;
}

bool os_user_path(os_user_folder folder, const char *name, char path[OS_PATH_BYTES])
{
    /* Only APPDATA follows a user from one machine to another. The cache has a folder of its own,
     * so that deleting it deletes no data. */
    static const struct {
        const char *variable, *subfolder;
    } places[] = {
        [OS_CACHE_FOLDER] = {"LOCALAPPDATA", "\\cache"},
        [OS_CONFIG_FOLDER] = {"APPDATA", ""},
        [OS_DATA_FOLDER] = {"LOCALAPPDATA", ""},
    };
    const char *parent = os_variable(places[folder].variable);
    return parent && os_root_length(parent) > 0 &&
           snprintf(path, OS_PATH_BYTES, "%s%s/%s", parent, places[folder].subfolder, name) <
               OS_PATH_BYTES;
}

const char *os_shared_data_folders(void)
{
    const char *folder = os_variable("ProgramData");
    return folder ? folder : "";
}

const char *os_temporary_folder(void)
{
    /* GetTempPathW looks in the same places, but its answer would need a buffer. */
    static const char *const variables[] = {"TMP", "TEMP", "USERPROFILE"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *folder = os_variable(variables[i]);
        if (folder && *folder)
            return folder;
    }
    return ".";
}
