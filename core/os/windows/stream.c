/* What ISO C cannot do with an open file: 64-bit positions, mappings and descriptors. */
#include "internal.h"

#include <fcntl.h>
#include <io.h>

HANDLE handle_of(FILE *file)
{
    return (HANDLE)_get_osfhandle(_fileno(file)); // NOLINT(performance-no-int-to-ptr)
}

bool os_seek(FILE *file, int64_t offset, int origin)
{
    return _fseeki64(file, offset, origin) == 0;
}

int64_t os_tell(FILE *file)
{
    return _ftelli64(file);
}

int os_read_byte(FILE *file)
{
    return _getc_nolock(file);
}

void os_make_binary(FILE *standard_stream)
{
    if (standard_stream != stdin)
        fflush(standard_stream);
    _setmode(_fileno(standard_stream), _O_BINARY);
}

const void *os_map_file(FILE *file, size_t bytes)
{
    HANDLE mapping = CreateFileMappingW(handle_of(file), NULL, PAGE_READONLY, 0, 0, NULL);
    const void *mapped = mapping ? MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, bytes) : NULL;
    if (!mapped)
        fail_from_last_error();
    /* The view keeps the mapping alive. */
    if (mapping)
        CloseHandle(mapping);
    return mapped;
}

void os_unmap_file(const void *mapped, size_t bytes)
{
    (void)bytes;
    UnmapViewOfFile(mapped);
}

int os_copy_descriptor(FILE *file)
{
    HANDLE process = GetCurrentProcess(), copy;
    if (!SetFilePointerEx(handle_of(file), (LARGE_INTEGER){0}, NULL, FILE_BEGIN) ||
        !DuplicateHandle(process, handle_of(file), process, &copy, 0, FALSE,
                         DUPLICATE_SAME_ACCESS)) {
        fail_from_last_error();
        return -1;
    }
    const int descriptor = _open_osfhandle((intptr_t)copy, _O_BINARY | _O_NOINHERIT);
    if (descriptor < 0)
        CloseHandle(copy);
    return descriptor;
}

void os_close_descriptor(int descriptor)
{
    const int cause = errno;
    _close(descriptor);
    errno = cause;
}
