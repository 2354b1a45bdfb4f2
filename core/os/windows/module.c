/* Libraries that are loaded at run time. */
#include "internal.h"

#include <string.h>

/* The system's own text for the first two errors is "%1 is not a valid Win32 application", and a
 * claim that the module is missing. */
static const char *reason_for(DWORD error)
{
    switch (error) {
    case ERROR_BAD_EXE_FORMAT: return "it is not a DLL for this kind of processor";
    case ERROR_MOD_NOT_FOUND: return "it, or a DLL that it needs, was not found";
    case ERROR_PROC_NOT_FOUND: return "a DLL that it needs lacks a function";
    case ERROR_ACCESS_DENIED: return "access is denied";
    default: break;
    }
    static _Thread_local char message[32];
    snprintf(message, sizeof message, "Windows error %lu", error);
    return message;
}

os_module *os_module_open(const char *path, const char **reason)
{
    wide_text wide;
    if (!widen_path(path, &wide)) {
        *reason = strerror(errno);
        return NULL;
    }
    /* A damaged module must not open a dialog. The DLLs that a module needs may lie beside it, but
     * are never taken from the working folder. */
    DWORD old_mode;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &old_mode);
    HMODULE module = LoadLibraryExW(
        wide.chars, NULL, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    if (!module)
        *reason = reason_for(GetLastError());
    SetThreadErrorMode(old_mode, NULL);
    return (os_module *)module;
}

void *os_module_symbol(os_module *module, const char *name)
{
    /* ISO C has no cast from a function's address to that of data. */
    const union {
        FARPROC function;
        void *data;
    } address = {GetProcAddress((HMODULE)module, name)};
    return address.data;
}

void *os_linked_symbol(const char *name)
{
    (void)name;
    return NULL;
}

void os_module_close(os_module *module)
{
    FreeLibrary((HMODULE)module);
}

bool os_own_folder(char folder[OS_PATH_BYTES])
{
    /* The loader can name the file that any address came from, such as this constant's. */
    static const wchar_t anchor = 0;
    HMODULE module;
    wide_text wide;
    char loaded[OS_PATH_BYTES], resolved[OS_PATH_BYTES];
    if (!GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS |
                                GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                            &anchor, &module) ||
        !GetModuleFileNameW(module, wide.chars, OS_PATH_BYTES))
        return fail_from_last_error();
    if (!narrow_path(wide.chars, loaded) || !os_resolve_path(loaded, resolved))
        return false;
    os_parent_folder(resolved, folder);
    return true;
}
