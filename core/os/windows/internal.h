/* What the sources for Windows share. The rest of the project holds all text in UTF-8 and reports
 * failures in errno, while Windows takes UTF-16 and has error codes of its own. */
#ifndef CLF_OS_WINDOWS_INTERNAL_H
#define CLF_OS_WINDOWS_INTERNAL_H

#include "os/os.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <errno.h>

/* These prefixes lift the limit of MAX_PATH from a path on a drive, and from one on a server. */
#define LONG_PATH_PREFIX   L"\\\\?\\"
#define LONG_SERVER_PREFIX L"\\\\?\\UNC\\"

/* With this mode, an open file keeps no one from using, renaming or deleting it. */
#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

/* ---- Text and errors (convert.c) ---------------------------------------------------------- */

/* This has room for any path, name or pattern, and for a prefix before it. */
typedef struct wide_text {
    wchar_t chars[OS_PATH_BYTES + sizeof LONG_SERVER_PREFIX];
} wide_text;

/* Converts UTF-8 to UTF-16. */
bool widen(const char *text, wide_text *wide);

/* Converts a path to the absolute form that Windows takes at any length. */
bool widen_path(const char *path, wide_text *wide);

/* Converts a path to capitals and backslashes, so that paths which Windows takes for the same are
 * equal. */
bool fold_case(const char *path, wide_text *folded);

/* Converts UTF-16 to UTF-8 that fits a path. */
bool narrow_path(const wchar_t *wide, char path[OS_PATH_BYTES]);

/* Converts UTF-16 to UTF-8 for free(). Returns NULL if out of memory. */
char *narrow_copy(const wchar_t *wide);

/* Sets errno to say why the last call of Windows failed, and returns false. */
bool fail_from_last_error(void);

/* Converts a date of Windows to the clock of os_calendar_nanoseconds. (clock.c) */
int64_t nanoseconds_since_1970(uint64_t file_time);

/* ---- Handles ------------------------------------------------------------------------------ */

/* Opens a file or folder only to ask about it, and follows links. Returns INVALID_HANDLE_VALUE on
 * failure. (file.c) */
HANDLE open_to_query(const char *path);

/* Returns the handle beneath a stream, which stays the stream's. (stream.c) */
HANDLE handle_of(FILE *file);

/* Creates a file for reading and writing, with these flags of CreateFileW. `path` must end in
 * "XXXXXX" and then `suffix`, and those six letters are replaced so that the name is new. (file.c)
 */
FILE *create_unique_file(char *path, const char *suffix, DWORD flags);

#endif
