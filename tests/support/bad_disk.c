/* A mock of a failing disk. Loaded with LD_PRELOAD, it makes one step of writing a file go wrong.
 * Only files in the working folder are affected. The environment controls it:
 *
 *   BAD_DISK_STEP=CALL  CALL fails with ENOSPC: open, fflush, fclose, fsync, linkat or rename
 *   BAD_DISK_AFTER=N    the first N such calls still succeed
 *   BAD_DISK_SIGNAL=N   the call does not fail, but signal N arrives just before it
 *   BAD_DISK_NAMED=1    the file system has no unnamed files (O_TMPFILE)
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(function) (__extension__(__typeof__(&(function))) dlsym(RTLD_NEXT, #function))

enum { SIGNAL_MICROSECONDS = 100000 };

static int setting(const char *name)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

/* Returns whether the call `step` on `path` must fail. Sends the signal instead, if one is set. */
static bool fails(const char *step, const char *path)
{
    static int passed;
    char folder[PATH_MAX];
    const char *chosen = getenv("BAD_DISK_STEP");
    if (!chosen || strcmp(step, chosen) != 0 || !getcwd(folder, sizeof folder) ||
        (*path == '/' && strstr(path, folder) != path) || passed++ < setting("BAD_DISK_AFTER"))
        return false;
    if (!setting("BAD_DISK_SIGNAL")) {
        errno = ENOSPC;
        return true;
    }
    kill(getpid(), setting("BAD_DISK_SIGNAL"));
    /* A program may defer the signal while it renames or links its outputs. In any other step it
     * must stop at once, so it gets ample time to do that. */
    if (strcmp(step, "rename") != 0 && strcmp(step, "linkat") != 0)
        sleep(10);
    usleep(SIGNAL_MICROSECONDS);
    return false;
}

/* Calls fails() for an open file. Only outputs count, and they are open to read and write. */
static bool fails_on(const char *step, int descriptor)
{
    char alias[32], path[PATH_MAX] = "";
    snprintf(alias, sizeof alias, "/proc/self/fd/%d", descriptor);
    return (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDWR &&
           readlink(alias, path, sizeof path - 1) > 0 && fails(step, path);
}

int open64(const char *path, int flags, ...)
{
    va_list args;
    va_start(args, flags);
    const bool is_unnamed = (flags & O_TMPFILE) == O_TMPFILE;
    const mode_t mode = is_unnamed || (flags & O_CREAT) ? va_arg(args, mode_t) : 0;
    va_end(args);
    if (is_unnamed && setting("BAD_DISK_NAMED")) {
        errno = EOPNOTSUPP;
        return -1;
    }
    return (flags & O_RDWR) && fails("open", path) ? -1 : REAL(open64)(path, flags, mode);
}

int fflush(FILE *file)
{
    return file && fails_on("fflush", fileno(file)) ? EOF : REAL(fflush)(file);
}

int fclose(FILE *file)
{
    const bool has_failed = fails_on("fclose", fileno(file));
    const int result = REAL(fclose)(file);
    errno = has_failed ? ENOSPC : errno;
    return has_failed ? EOF : result;
}

int fsync(int descriptor)
{
    return fails_on("fsync", descriptor) ? -1 : REAL(fsync)(descriptor);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags)
{
    return fails("linkat", to) ? -1 : REAL(linkat)(from_folder, from, to_folder, to, flags);
}

int rename(const char *from, const char *to)
{
    return fails("rename", to) ? -1 : REAL(rename)(from, to);
}
