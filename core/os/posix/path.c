/* Paths, and the places where a user's files belong. */
#include "os/os.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Linux follows at most this many links in a row. */
enum { MAX_LINKS = 40 };

_Static_assert(OS_PATH_BYTES >= PATH_MAX, "realpath may write PATH_MAX bytes");

bool os_is_separator(char c)
{
    return c == '/';
}

size_t os_root_length(const char *path)
{
    return path[0] == '/';
}

int os_compare_paths(const char *a, const char *b)
{
    return strcmp(a, b);
}

bool os_resolve_path(const char *path, char resolved[OS_PATH_BYTES])
{
    return realpath(path, resolved) != NULL;
}

static bool fail_with(int cause)
{
    errno = cause;
    return false;
}

bool os_follow_dangling_link(const char *path, char target[OS_PATH_BYTES])
{
    if (snprintf(target, OS_PATH_BYTES, "%s", path) >= OS_PATH_BYTES)
        return fail_with(ENAMETOOLONG);
    /* The system itself refuses to follow a loop, or a stranger's link in a shared folder. */
    struct stat info;
    if (stat(path, &info) != 0 && errno != ENOENT)
        return false;
    for (int i = 0; i < MAX_LINKS; i++) {
        char content[OS_PATH_BYTES];
        const ssize_t length = readlink(target, content, sizeof content);
        if (length <= 0)
            return true;
        /* A relative link counts from the folder that it lies in. */
        const size_t kept = content[0] == '/' ? 0 : (size_t)(os_base_name(target) - target);
        if (kept + (size_t)length >= OS_PATH_BYTES)
            return fail_with(ENAMETOOLONG);
        memcpy(target + kept, content, (size_t)length);
        target[kept + (size_t)length] = '\0';
    }
    return fail_with(ELOOP);
}

void os_parent_folder(const char *path, char folder[OS_PATH_BYTES])
{
    char copy[OS_PATH_BYTES];
    snprintf(copy, sizeof copy, "%s", path);
    snprintf(folder, OS_PATH_BYTES, "%s", dirname(copy));
}

const char *os_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Returns a variable's value if that is an absolute path, and otherwise NULL. */
static const char *folder_in_variable(const char *name)
{
    const char *value = os_variable(name);
    return value && value[0] == '/' ? value : NULL;
}

bool os_user_path(os_user_folder folder, const char *name, char path[OS_PATH_BYTES])
{
    /* The XDG Base Directory Specification names these places. */
    static const struct {
        const char *variable, *in_home;
    } places[] = {
        [OS_CACHE_FOLDER] = {"XDG_CACHE_HOME", ".cache"},
        [OS_CONFIG_FOLDER] = {"XDG_CONFIG_HOME", ".config"},
        [OS_DATA_FOLDER] = {"XDG_DATA_HOME", ".local/share"},
    };
    /* The folder for data may be relative, because clfilter-weights installs into such a one. */
    const char *variable = places[folder].variable;
    const char *chosen =
        folder == OS_DATA_FOLDER ? os_variable(variable) : folder_in_variable(variable);
    if (chosen && *chosen)
        return snprintf(path, OS_PATH_BYTES, "%s/%s", chosen, name) < OS_PATH_BYTES;
    const char *home = folder_in_variable("HOME");
    return home && snprintf(path, OS_PATH_BYTES, "%s/%s/%s", home, places[folder].in_home, name) <
                       OS_PATH_BYTES;
}

const char *os_shared_data_folders(void)
{
    const char *chosen = os_variable("XDG_DATA_DIRS");
    return chosen && *chosen ? chosen : "/usr/local/share:/usr/share";
}

const char *os_temporary_folder(void)
{
    const char *chosen = os_variable("TMPDIR");
    return chosen && *chosen ? chosen : P_tmpdir;
}
