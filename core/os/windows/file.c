/* Opening, describing, moving and removing files. */
#include "internal.h"

#include <fcntl.h>
#include <io.h>
#include <stdlib.h>
#include <string.h>

#define UNIQUE_PART "XXXXXX"

enum { MAX_NAME_ATTEMPTS = 1 << 20, RENAME_ATTEMPTS = 20, RENAME_PAUSE_MILLISECONDS = 50 };

FILE *os_open(const char *path, const char *mode)
{
    char not_inherited[8];
    snprintf(not_inherited, sizeof not_inherited, "%sN", mode);
    wide_text wide, wide_mode;
    return widen_path(path, &wide) && widen(not_inherited, &wide_mode)
               ? _wfopen(wide.chars, wide_mode.chars)
               : NULL;
}

/* Fails with EEXIST if the name is taken. Unlike _wfopen, it lets the open file be deleted. */
static FILE *create_new_file(const char *path, DWORD flags)
{
    wide_text wide;
    if (!widen_path(path, &wide))
        return NULL;
    HANDLE handle = CreateFileW(wide.chars, GENERIC_READ | GENERIC_WRITE, SHARE_ALL, NULL,
                                CREATE_NEW, flags, NULL);
    if (handle == INVALID_HANDLE_VALUE) {
        fail_from_last_error();
        return NULL;
    }
    const int descriptor = _open_osfhandle((intptr_t)handle, _O_BINARY | _O_NOINHERIT);
    FILE *file = descriptor >= 0 ? _fdopen(descriptor, "w+b") : NULL;
    if (file)
        return file;
    DeleteFileW(wide.chars);
    if (descriptor >= 0)
        os_close_descriptor(descriptor);
    else
        CloseHandle(handle);
    return NULL;
}

FILE *create_unique_file(char *path, const char *suffix, DWORD flags)
{
    /* Each try of each thread takes a new number, and processes start far from each other. */
    static volatile LONG tries;
    char *part = path + strlen(path) - strlen(suffix) - strlen(UNIQUE_PART);
    for (int attempt = 0; attempt < MAX_NAME_ATTEMPTS; attempt++) {
        const DWORD number = GetCurrentProcessId() * 40503 + (DWORD)InterlockedIncrement(&tries);
        char digits[sizeof UNIQUE_PART];
        snprintf(digits, sizeof digits, "%06lx", number & 0xffffff);
        memcpy(part, digits, sizeof digits - 1);
        FILE *file = create_new_file(path, flags);
        if (file || errno != EEXIST)
            return file;
    }
    return NULL;
}

FILE *os_create_unique(char *path)
{
    return create_unique_file(path, "", FILE_ATTRIBUTE_NORMAL);
}

FILE *os_create_scratch(const char *prefix, char path[OS_PATH_BYTES])
{
    snprintf(path, OS_PATH_BYTES, "%s\\%s-" UNIQUE_PART, os_temporary_folder(), prefix);
    return create_unique_file(path, "", FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE);
}

bool os_sync(FILE *file)
{
    return fflush(file) == 0 && !ferror(file) &&
           (FlushFileBuffers(handle_of(file)) || fail_from_last_error());
}

bool os_rename(const char *from, const char *to)
{
    wide_text wide_from, wide_to;
    if (!widen_path(from, &wide_from) || !widen_path(to, &wide_to))
        return false;
    /* An open file cannot be replaced, and virus scanners open each new file for a moment. */
    for (int attempt = 1;; attempt++) {
        if (MoveFileExW(wide_from.chars, wide_to.chars, MOVEFILE_REPLACE_EXISTING))
            return true;
        fail_from_last_error();
        if (errno != EACCES || attempt == RENAME_ATTEMPTS)
            return false;
        Sleep(RENAME_PAUSE_MILLISECONDS);
    }
}

bool os_remove(const char *path)
{
    wide_text wide;
    return widen_path(path, &wide) && (DeleteFileW(wide.chars) || fail_from_last_error());
}

HANDLE open_to_query(const char *path)
{
    wide_text wide;
    if (!widen_path(path, &wide))
        return INVALID_HANDLE_VALUE;
    /* A folder can be opened only with the flag for backups. */
    HANDLE handle = CreateFileW(wide.chars, FILE_READ_ATTRIBUTES, SHARE_ALL, NULL, OPEN_EXISTING,
                                FILE_FLAG_BACKUP_SEMANTICS, NULL);
    if (handle == INVALID_HANDLE_VALUE)
        fail_from_last_error();
    return handle;
}

static bool describe_handle(HANDLE handle, os_file_info *info)
{
    /* A pipe or a device is neither a regular file nor a folder, and has nothing more to tell. */
    if (GetFileType(handle) != FILE_TYPE_DISK) {
        *info = (os_file_info){0};
        return true;
    }
    BY_HANDLE_FILE_INFORMATION status;
    FILE_BASIC_INFO dates;
    if (!GetFileInformationByHandle(handle, &status) ||
        !GetFileInformationByHandleEx(handle, FileBasicInfo, &dates, sizeof dates))
        return fail_from_last_error();
    const bool is_folder = status.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY;
    /* FAT has only the date of the last write. */
    const LARGE_INTEGER changed =
        dates.ChangeTime.QuadPart ? dates.ChangeTime : dates.LastWriteTime;
    *info = (os_file_info){.is_regular = !is_folder,
                           .is_folder = is_folder,
                           .bytes = (uint64_t)status.nFileSizeHigh << 32 | status.nFileSizeLow,
                           .volume = status.dwVolumeSerialNumber,
                           .number = (uint64_t)status.nFileIndexHigh << 32 | status.nFileIndexLow,
                           .changed = nanoseconds_since_1970((uint64_t)changed.QuadPart)};
    return true;
}

bool os_describe_path(const char *path, os_file_info *info)
{
    HANDLE handle = open_to_query(path);
    if (handle == INVALID_HANDLE_VALUE)
        return false;
    const bool is_described = describe_handle(handle, info);
    CloseHandle(handle);
    return is_described;
}

bool os_describe_file(FILE *file, os_file_info *info)
{
    return describe_handle(handle_of(file), info);
}

bool os_exists(const char *path)
{
    HANDLE handle = open_to_query(path);
    return handle != INVALID_HANDLE_VALUE && CloseHandle(handle);
}

bool os_can_write(const char *path)
{
    wide_text wide;
    return widen_path(path, &wide) && _waccess(wide.chars, W_OK) == 0;
}

bool os_is_disk_error(int cause)
{
    return cause == ENOSPC || cause == EFBIG || cause == EIO;
}
