/* Searches the folders in which weight files are installed. */
#include "installed.h"

#include "os/os.h"

#include <string.h>

#define WEIGHTS_SUBFOLDER      "/clfilter/weights"
#define DATA_FOLDER_IN_HOME    "/.local/share"
#define DEFAULT_SYSTEM_FOLDERS "/usr/local/share:/usr/share"

/* Returns a variable's value, which is empty if the variable is not set. */
static const char *variable(const char *name)
{
    const char *value = os_variable(name);
    return value ? value : "";
}

/* Writes the path that the weights would have in a subfolder, and returns whether they are there.
 * The folder's name is the first `length` bytes of `folder`, and an empty name finds nothing. */
static bool find_in(const char *folder, size_t length, const char *subfolder, const char *name,
                    char path[OS_PATH_BYTES])
{
    const char *dot = strrchr(name, '.');
    const bool has_extension = dot && strcmp(dot, ".tza") == 0;
    const int bytes = snprintf(path, OS_PATH_BYTES, "%.*s%s/%s%s", (int)length, folder, subfolder,
                               name, has_extension ? "" : ".tza");
    return length > 0 && bytes < OS_PATH_BYTES && os_exists(path);
}

static bool find_in_user_folder(const char *name, char path[OS_PATH_BYTES])
{
    const char *data = variable("XDG_DATA_HOME"), *home = variable("HOME");
    if (*data)
        return find_in(data, strlen(data), WEIGHTS_SUBFOLDER, name, path);
    return find_in(home, strlen(home), DATA_FOLDER_IN_HOME WEIGHTS_SUBFOLDER, name, path);
}

static bool find_in_system_folders(const char *name, char path[OS_PATH_BYTES])
{
    static const char separator[] = {OS_PATH_LIST_SEPARATOR, '\0'};
    const char *folder = variable("XDG_DATA_DIRS");
    if (!*folder)
        folder = DEFAULT_SYSTEM_FOLDERS;
    while (*folder) {
        const size_t length = strcspn(folder, separator);
        if (find_in(folder, length, WEIGHTS_SUBFOLDER, name, path))
            return true;
        folder += length;
        folder += strspn(folder, separator);
    }
    return false;
}

bool find_installed_weights(const char *name, char path[OS_PATH_BYTES])
{
    const char *chosen = variable("CLFILTER_WEIGHTS");
    return find_in(chosen, strlen(chosen), "", name, path) || find_in_user_folder(name, path) ||
           find_in_system_folders(name, path);
}
