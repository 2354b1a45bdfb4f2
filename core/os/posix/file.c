/* Opening, describing, moving and removing files. */
#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

FILE *os_open(const char *path, const char *mode)
{
    char close_on_exec[8];
    snprintf(close_on_exec, sizeof close_on_exec, "%se", mode);
    return fopen(path, close_on_exec);
}

FILE *os_create_unique(char *path)
{
    const int descriptor = mkostemp(path, O_CLOEXEC);
    FILE *file = descriptor >= 0 ? fdopen(descriptor, "w+b") : NULL;
    if (!file && descriptor >= 0) {
        const int cause = errno;
        close(descriptor);
        unlink(path);
        errno = cause;
    }
    return file;
}

FILE *os_create_scratch(const char *prefix, char path[OS_PATH_BYTES])
{
    snprintf(path, OS_PATH_BYTES, "%s/%s-XXXXXX", os_temporary_folder(), prefix);
    FILE *file = os_create_unique(path);
    if (file)
        unlink(path);
    return file;
}

bool os_sync(FILE *file)
{
    return fflush(file) == 0 && !ferror(file) && fsync(fileno(file)) == 0;
}

bool os_rename(const char *from, const char *to)
{
    return rename(from, to) == 0;
}

bool os_remove(const char *path)
{
    return unlink(path) == 0;
}

static os_file_info info_from(const struct stat *status)
{
#if HAVE_ST_CTIM
    const struct timespec date = status->st_ctim;
#else
    const struct timespec date = status->st_ctimespec;
#endif
    /* The sum is unsigned, because a file system may report any date at all. */
    const uint64_t changed = (uint64_t)date.tv_sec * 1000000000 + (uint64_t)date.tv_nsec;
    return (os_file_info){.is_regular = S_ISREG(status->st_mode),
                          .is_folder = S_ISDIR(status->st_mode),
                          .bytes = (uint64_t)status->st_size,
                          .volume = (uint64_t)status->st_dev,
                          .number = status->st_ino,
                          .changed = (int64_t)changed};
}

bool os_describe_path(const char *path, os_file_info *info)
{
    struct stat status;
    if (stat(path, &status))
        return false;
    *info = info_from(&status);
    return true;
}

bool os_describe_file(FILE *file, os_file_info *info)
{
    struct stat status;
    if (fstat(fileno(file), &status))
        return false;
    *info = info_from(&status);
    return true;
}

bool os_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool os_can_write(const char *path)
{
    return access(path, W_OK) == 0;
}

bool os_is_disk_error(int cause)
{
    return cause == ENOSPC || cause == EFBIG || cause == EDQUOT || cause == EIO;
}
