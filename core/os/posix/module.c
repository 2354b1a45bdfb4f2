/* Libraries that are loaded at run time. */
#include "os/os.h"

#include <dlfcn.h>
#include <string.h>

os_module *os_module_open(const char *path, const char **reason)
{
    os_module *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!module)
        *reason = dlerror();
    return module;
}

void *os_module_symbol(os_module *module, const char *name)
{
    return dlsym(module, name);
}

void *os_linked_symbol(const char *name)
{
    return dlsym(RTLD_DEFAULT, name);
}

void os_module_close(os_module *module)
{
    dlclose(module);
}

bool os_own_folder(char folder[OS_PATH_BYTES])
{
    /* The loader can name the file that any address came from, such as this constant's. */
    static const char anchor = 0;
    Dl_info library;
    if (!dladdr(&anchor, &library) || !os_resolve_path(library.dli_fname, folder))
        return false;
    *strrchr(folder, '/') = '\0';
    return true;
}
