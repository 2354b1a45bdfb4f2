/* Converts text between UTF-8 and UTF-16, and the errors of Windows to errno. */
#include "internal.h"

#include <stdlib.h>
#include <wchar.h>

/* Windows takes a folder's path without a prefix only if a short name still fits after it. */
enum { MAX_PLAIN_PATH = MAX_PATH - 13 };

bool widen(const char *text, wide_text *wide)
{
    return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, wide->chars,
                               OS_PATH_BYTES) ||
           fail_from_last_error();
}

bool widen_path(const char *path, wide_text *wide)
{
    wide_text given, full;
    if (!widen(path, &given))
        return false;
    /* Behind a prefix Windows understands neither "/" nor "..", so they are resolved first. */
    const DWORD length = GetFullPathNameW(given.chars, OS_PATH_BYTES, full.chars, NULL);
    if (length == 0 || length >= OS_PATH_BYTES) {
        errno = length ? ENAMETOOLONG : ENOENT;
        return false;
    }
    const bool has_two_slashes = wcsncmp(full.chars, L"\\\\", 2) == 0;
    const bool has_prefix = has_two_slashes && (full.chars[2] == L'?' || full.chars[2] == L'.');
    if (length <= MAX_PLAIN_PATH || has_prefix) {
        wcscpy(wide->chars, full.chars);
        return true;
    }
    wcscpy(wide->chars, has_two_slashes ? LONG_SERVER_PREFIX : LONG_PATH_PREFIX);
    wcscat(wide->chars, has_two_slashes ? full.chars + 2 : full.chars);
    return true;
}

bool fold_case(const char *path, wide_text *folded)
{
    wide_text wide;
    if (!widen(path, &wide))
        return false;
    for (wchar_t *slash = wide.chars; (slash = wcschr(slash, L'/'));)
        *slash = L'\\';
    return LCMapStringW(LOCALE_INVARIANT, LCMAP_UPPERCASE, wide.chars, -1, folded->chars,
                        OS_PATH_BYTES);
}

bool narrow_path(const wchar_t *wide, char path[OS_PATH_BYTES])
{
    return WideCharToMultiByte(CP_UTF8, 0, wide, -1, path, OS_PATH_BYTES, NULL, NULL) ||
           fail_from_last_error();
}

char *narrow_copy(const wchar_t *wide)
{
    const int bytes = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
    char *text = bytes > 0 ? malloc((size_t)bytes) : NULL;
    if (text)
        WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, bytes, NULL, NULL);
    return text;
}

static int errno_for(DWORD error)
{
    switch (error) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_NOT_READY:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME: return ENOENT;
    case ERROR_DIRECTORY: return ENOTDIR;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS: return EEXIST;
    case ERROR_ACCESS_DENIED:
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION: return EACCES;
    case ERROR_WRITE_PROTECT: return EROFS;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL: return ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY: return ENOMEM;
    case ERROR_TOO_MANY_OPEN_FILES: return EMFILE;
    case ERROR_INSUFFICIENT_BUFFER:
    case ERROR_FILENAME_EXCED_RANGE: return ENAMETOOLONG;
    case ERROR_NO_UNICODE_TRANSLATION: return EILSEQ;
    case ERROR_INVALID_NAME:
    case ERROR_BAD_PATHNAME:
    case ERROR_INVALID_PARAMETER: return EINVAL;
    default: return EIO;
    }
}

bool fail_from_last_error(void)
{
    errno = errno_for(GetLastError());
    return false;
}
