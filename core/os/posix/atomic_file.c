/* Files that replace their target in one step, once they are complete.
 *
 * Where the system allows it, the file has no name until it is committed, so that not even SIGKILL
 * leaves it behind. Elsewhere it has a hidden name in the target's folder.
 */
#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_NAME_ATTEMPTS = 1 << 20, MODE_BEFORE_UMASK = 0666, GROUP_MODE_SHIFT = 3 };

typedef struct short_path {
    char chars[32];
} short_path;

/* Returns the path at which Linux shows an open file, even one that has no name. */
static short_path path_in_proc(int descriptor)
{
    short_path path;
    snprintf(path.chars, sizeof path.chars, "/proc/self/fd/%d", descriptor);
    return path;
}

/* Creates the file without a name, if the file system and /proc allow that. */
static bool open_nameless(os_atomic_file *file)
{
#if HAVE_O_TMPFILE
    file->descriptor = open(file->folder, O_TMPFILE | O_RDWR | O_CLOEXEC, MODE_BEFORE_UMASK);
    if (file->descriptor < 0)
        return false;
    /* The file can be given a name later only through its path in /proc. */
    file->is_open = os_exists(path_in_proc(file->descriptor).chars);
    if (!file->is_open)
        close(file->descriptor);
#endif
    return file->is_open;
}

/* Links the nameless file to `name`, or creates the file under that name if it is not open yet.
 * Fails with EEXIST if the name is taken. */
static bool take_name(os_atomic_file *file, const char *name)
{
    if (file->is_open)
        return linkat(AT_FDCWD, path_in_proc(file->descriptor).chars, AT_FDCWD, name,
                      AT_SYMLINK_FOLLOW) == 0;
    /* mkstemp would ignore the umask, and leave an output that only its owner can read. */
    file->descriptor = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, MODE_BEFORE_UMASK);
    file->is_open = file->descriptor >= 0;
    return file->is_open;
}

/* Tries hidden names in the target's folder until one is free. */
static bool take_hidden_name(os_atomic_file *file)
{
    /* The numbers go on from file to file, so that thousands of files need only one attempt each.
     */
    static atomic_uint next_number;
    for (int attempt = 0; attempt <= MAX_NAME_ATTEMPTS; attempt++) {
        if (snprintf(file->hidden_name, OS_PATH_BYTES, "%s/.clfilter-%ld-%u.part", file->folder,
                     (long)getpid(), next_number++) >= OS_PATH_BYTES) {
            errno = ENAMETOOLONG;
            return false;
        }
        file->has_hidden_name = take_name(file, file->hidden_name);
        if (file->has_hidden_name || errno != EEXIST)
            break;
    }
    return file->has_hidden_name;
}

/* Copies the owner, group and mode of the file that will be replaced. Failures are ignored, because
 * only root may give a file away, and some file systems have neither owners nor modes. */
static void inherit_access(int descriptor, const struct stat *replaced)
{
    const bool has_same_group = fchown(descriptor, replaced->st_uid, replaced->st_gid) == 0 ||
                                fchown(descriptor, (uid_t)-1, replaced->st_gid) == 0;
    /* A different group must not gain rights, so it gets those that all other users have. */
    const mode_t group =
        (mode_t)(has_same_group ? replaced->st_mode & S_IRWXG
                                : (replaced->st_mode & S_IRWXO) << GROUP_MODE_SHIFT);
    fchmod(descriptor, (mode_t)(group | (replaced->st_mode & (S_IRWXU | S_IRWXO))));
}

FILE *os_atomic_open(os_atomic_file *file, const char *target)
{
    file->target = target;
    os_parent_folder(target, file->folder);
    if (!open_nameless(file) && !take_hidden_name(file))
        return NULL;
    struct stat replaced;
    if (stat(target, &replaced) == 0)
        inherit_access(file->descriptor, &replaced);
    /* The stream gets a descriptor of its own, because a nameless file must outlive the stream. */
    const int copy = fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0);
    FILE *stream = copy >= 0 ? fdopen(copy, "w+b") : NULL;
    if (!stream && copy >= 0)
        os_close_descriptor(copy);
    return stream;
}

bool os_atomic_close(const os_atomic_file *file, FILE *stream)
{
    if (fclose(stream))
        return false;
    if (!os_exists(file->target))
        return true;
    /* EINVAL means that this file system has no way to sync. */
    return fsync(file->descriptor) == 0 || errno == EINVAL;
}

bool os_atomic_set_aside(os_atomic_file *file)
{
    if (!file->has_hidden_name && !take_hidden_name(file))
        return false;
    close(file->descriptor);
    file->is_open = false;
    return true;
}

bool os_atomic_commit(os_atomic_file *file)
{
    if (!file->has_hidden_name) {
        if (take_name(file, file->target))
            return true;
        /* A link cannot replace an existing file, so the file needs a name to be renamed from. */
        if (!take_hidden_name(file))
            return false;
    }
    if (!os_rename(file->hidden_name, file->target))
        return false;
    file->has_hidden_name = false;
    return true;
}

void os_atomic_remove(os_atomic_file *file)
{
    if (file->has_hidden_name)
        os_remove(file->hidden_name);
    file->has_hidden_name = false;
}

void os_atomic_release(os_atomic_file *file)
{
    if (file->is_open)
        close(file->descriptor);
    file->is_open = false;
    os_atomic_remove(file);
}
