/* Collects a writer's bytes in a temporary file, and delivers them only on a commit: to the
 * target's place in one step, or to standard output. */
#include "io/store/store.h"

#include <stdatomic.h>

#define ABANDONED(err) CLF_FAIL(err, CLF_ERROR_CANCELLED, "the file was abandoned")

/* A file with no name needs a descriptor until it is committed. Once this many complete files are
 * waiting in the whole process, the further ones get hidden names instead. */
enum { MOST_NAMELESS = 128 };
static atomic_int waiting_count;

void output_store_init(output_store *output)
{
    os_mutex_init(&output->lock);
}

static clf_status check_replaceable(const char *target, clf_error *err)
{
    os_file_info info;
    if (os_describe_path(target, &info) && !info.is_regular)
        return BAD_FILE(err, "this exists and is not a regular file");
    return os_can_write(target) ? CLF_OK : SYSTEM_ERROR(err);
}

clf_status output_store_set_target(output_store *output, const char *path, clf_error *err)
{
    output->is_pipe = is_pipe_path(path);
    if (output->is_pipe)
        return CLF_OK;
    /* Links are resolved, because renaming onto a link would replace the link and not its file. */
    if (os_resolve_path(path, output->target))
        CLF_TRY(check_replaceable(output->target, err));
    else if (errno != ENOENT)
        return errno == ENOMEM ? OUT_OF_MEMORY(err) : SYSTEM_ERROR(err);
    else if (!os_follow_dangling_link(path, output->target))
        return SYSTEM_ERROR(err);

    char folder[OS_PATH_BYTES];
    os_parent_folder(output->target, folder);
    if (!os_can_write_in(folder))
        return BAD_FILE(err, "cannot write in the folder %s: %s", folder, strerror(errno));
    return CLF_OK;
}

/* The caller holds the lock. */
static clf_status create_temporary_file(output_store *output, clf_error *err)
{
    if (output->is_pipe)
        return spool_create(&output->file, err);
    output->file = os_atomic_open(&output->atomic, output->target);
    return output->file ? CLF_OK : SYSTEM_ERROR(err);
}

clf_status output_store_open(output_store *output, clf_error *err)
{
    os_mutex_lock(&output->lock);
    const clf_status status =
        output->is_abandoned ? ABANDONED(err) : create_temporary_file(output, err);
    os_mutex_unlock(&output->lock);
    return status;
}

clf_status output_store_close(output_store *output, clf_error *err)
{
    /* A spool stays open, because closing it would delete it. */
    if (output->is_pipe)
        return CLF_OK;
    /* Syncing can be slow, so no lock is held, and a signal handler's thread need not wait. */
    FILE *file = output->file;
    output->file = NULL;
    if (!os_atomic_close(&output->atomic, file))
        return SYSTEM_ERROR(err);
    output->is_waiting = true;
    if (++waiting_count <= MOST_NAMELESS)
        return CLF_OK;
    os_mutex_lock(&output->lock);
    const bool is_kept = output->is_abandoned || os_atomic_set_aside(&output->atomic);
    const clf_status status = is_kept ? CLF_OK : SYSTEM_ERROR(err);
    os_mutex_unlock(&output->lock);
    return status;
}

clf_status output_store_commit(output_store *output, clf_error *err)
{
    /* A pipe may block for ever and leaves no file to remove, so it is written without the lock. */
    if (output->is_pipe) {
        os_make_binary(stdout);
        return os_seek(output->file, 0, SEEK_SET) ? spool_copy(output->file, stdout, err)
                                                  : SYSTEM_ERROR(err);
    }
    clf_status status = CLF_OK;
    os_mutex_lock(&output->lock);
    if (output->is_abandoned)
        status = ABANDONED(err);
    else if (!os_atomic_commit(&output->atomic))
        status = SYSTEM_ERROR(err);
    os_mutex_unlock(&output->lock);
    return status;
}

void output_store_abandon(output_store *output)
{
    os_mutex_lock(&output->lock);
    output->is_abandoned = true;
    os_atomic_remove(&output->atomic);
    os_mutex_unlock(&output->lock);
}

void output_store_destroy(output_store *output)
{
    if (output->file)
        fclose(output->file);
    if (output->is_waiting)
        waiting_count--;
    os_atomic_release(&output->atomic);
    os_mutex_destroy(&output->lock);
}
