/* Searches the folders in which weight files are installed. */
#include "installed.h"

#include "os/os.h"

#include <string.h>

#define WEIGHTS_SUBFOLDER "clfilter/weights"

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
    char folder[OS_PATH_BYTES];
    return os_user_path(OS_DATA_FOLDER, WEIGHTS_SUBFOLDER, folder) &&
           find_in(folder, strlen(folder), "", name, path);
}

static bool find_in_system_folders(const char *name, char path[OS_PATH_BYTES])
{
    static const char separator[] = {OS_PATH_LIST_SEPARATOR, '\0'};
    const char *folder = os_shared_data_folders();
    while (*folder) {
        const size_t length = strcspn(folder, separator);
        if (find_in(folder, length, "/" WEIGHTS_SUBFOLDER, name, path))
            return true;
        folder += length;
        folder += strspn(folder, separator);
    }
    return false;
}

/* A package that runs wherever it is unpacked brings its weights in the plugins' folder. */
static bool find_beside_plugin(const char *name, char path[OS_PATH_BYTES])
{
    char folder[OS_PATH_BYTES];
    return os_own_folder(folder) && find_in(folder, strlen(folder), "/weights", name, path);
}

bool find_installed_weights(const char *name, char path[OS_PATH_BYTES])
{
    const char *chosen = variable("CLFILTER_WEIGHTS");
    return find_in(chosen, strlen(chosen), "", name, path) || find_in_user_folder(name, path) ||
           find_in_system_folders(name, path) || find_beside_plugin(name, path);
}
