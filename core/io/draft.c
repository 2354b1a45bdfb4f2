/* The file that a writer fills, and that takes the target's place once it is whole. Where the file
 * system allows, it has no name until then, so that not even SIGKILL leaves it behind. */
#include "format.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NAME_ATTEMPTS = 1 << 20, MODE_BEFORE_UMASK = 0666 };

clf_status draft_check_target(clf_writer *writer, clf_error *err)
{
    /* Renaming onto a link would replace the link, not the file. */
    writer->target = realpath(writer->path, NULL);
    if (!writer->target && errno != ENOENT)
        return errno == ENOMEM ? OUT_OF_MEMORY(err) : BAD_FILE(err, "%s", strerror(errno));
    struct stat status;
    if (writer->target && stat(writer->target, &status) == 0 && !S_ISREG(status.st_mode))
        return BAD_FILE(err, "this exists and is not a regular file");
    if (writer->target && access(writer->target, W_OK))
        return BAD_FILE(err, "%s", strerror(errno));
    if (!writer->target)
        writer->target = strdup(writer->path);
    char *copy = writer->target ? strdup(writer->target) : NULL;
    writer->folder = copy ? strdup(dirname(copy)) : NULL;
    free(copy);
    if (!writer->folder)
        return OUT_OF_MEMORY(err);
    if (access(writer->folder, W_OK | X_OK))
        return BAD_FILE(err, "cannot write in the folder %s: %s", writer->folder, strerror(errno));
    return CLF_OK;
}

/* Not mkstemp, whose files ignore the umask. */
static bool make_entry(clf_writer *writer, const char *name)
{
    if (writer->descriptor >= 0)
        return linkat(AT_FDCWD, alias_of(writer->descriptor).path, AT_FDCWD, name,
                      AT_SYMLINK_FOLLOW) == 0;
    writer->descriptor = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, MODE_BEFORE_UMASK);
    return writer->descriptor >= 0;
}

/* Gives a hidden name to the nameless file, or to a new one if there is none. */
static clf_status name_draft(clf_writer *writer, clf_error *err)
{
    for (int attempt = 0;; attempt++) {
        char *name;
        if (asprintf(&name, "%s/.clfilter-%ld-%d.part", writer->folder, (long)getpid(), attempt) <
            0)
            return OUT_OF_MEMORY(err);
        if (make_entry(writer, name)) {
            writer->draft = name;
            return CLF_OK;
        }
        const int cause = errno;
        free(name);
        if (cause != EEXIST || attempt == NAME_ATTEMPTS)
            return BAD_FILE(err, "%s", strerror(cause));
    }
}

static int open_nameless(const char *folder)
{
    const int descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, MODE_BEFORE_UMASK);
    /* Without /proc it could never be named. */
    if (descriptor < 0 || access(alias_of(descriptor).path, F_OK) == 0)
        return descriptor;
    close(descriptor);
    return -1;
}

/* Only root may give a file away, and some file systems have neither owners nor modes. */
static void inherit_access(int descriptor, const struct stat *replaced)
{
    const bool has_group = fchown(descriptor, replaced->st_uid, replaced->st_gid) == 0 ||
                           fchown(descriptor, (uid_t)-1, replaced->st_gid) == 0;
    /* Another group gets what it had before: the rights of everyone. */
    const mode_t group =
        has_group ? replaced->st_mode & S_IRWXG : (replaced->st_mode & S_IRWXO) << 3;
    fchmod(descriptor, group | (replaced->st_mode & (S_IRWXU | S_IRWXO)));
}

clf_status draft_open(clf_writer *writer, clf_error *err)
{
    writer->descriptor = open_nameless(writer->folder);
    if (writer->descriptor < 0)
        CLF_TRY(name_draft(writer, err));
    struct stat replaced;
    if (stat(writer->target, &replaced) == 0)
        inherit_access(writer->descriptor, &replaced);
    /* A copy, since a nameless file must outlive the stream. */
    const int copy = fcntl(writer->descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy >= 0 && (writer->file = fdopen(copy, "w+b")))
        return CLF_OK;
    const int cause = errno;
    if (copy >= 0)
        close(copy);
    return BAD_FILE(err, "%s", strerror(cause));
}

clf_status draft_close(clf_writer *writer, clf_error *err)
{
    FILE *file = writer->file;
    writer->file = NULL;
    /* A power cut must not take the old file and the new one. EINVAL: there is no way to sync. */
    if (fclose(file) ||
        (access(writer->target, F_OK) == 0 && fsync(writer->descriptor) && errno != EINVAL))
        return BAD_FILE(err, "%s", strerror(errno));
    return CLF_OK;
}

clf_status draft_publish(clf_writer *writer, clf_error *err)
{
    if (!writer->draft && make_entry(writer, writer->target))
        return CLF_OK;
    /* A link cannot replace a file. */
    if (!writer->draft)
        CLF_TRY(name_draft(writer, err));
    if (rename(writer->draft, writer->target))
        return BAD_FILE(err, "%s", strerror(errno));
    free(writer->draft);
    writer->draft = NULL;
    return CLF_OK;
}

void draft_remove(clf_writer *writer)
{
    if (writer->draft)
        unlink(writer->draft);
    free(writer->draft);
    writer->draft = NULL;
}
