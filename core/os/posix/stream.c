/* What ISO C cannot do with an open file: 64-bit positions, mappings and descriptors. */
#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

bool os_seek(FILE *file, int64_t offset, int origin)
{
    return fseeko(file, offset, origin) == 0;
}

int64_t os_tell(FILE *file)
{
    return ftello(file);
}

int os_read_byte(FILE *file)
{
    return getc_unlocked(file);
}

/* All streams are binary here. */
void os_make_binary(FILE *standard_stream)
{
    (void)standard_stream;
}

const void *os_map_file(FILE *file, size_t bytes)
{
    const void *mapped = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, fileno(file), 0);
    return mapped == MAP_FAILED ? NULL : mapped;
}

void os_unmap_file(const void *mapped, size_t bytes)
{
    munmap((void *)mapped, bytes);
}

int os_copy_descriptor(FILE *file)
{
    const int copy = fcntl(fileno(file), F_DUPFD_CLOEXEC, 0);
    if (copy >= 0 && lseek(copy, 0, SEEK_SET) != 0) {
        os_close_descriptor(copy);
        return -1;
    }
    return copy;
}

void os_close_descriptor(int descriptor)
{
    const int cause = errno;
    close(descriptor);
    errno = cause;
}
