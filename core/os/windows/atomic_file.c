/* Files that replace their target in one step, once they are complete. Until then, a file has a
 * temporary name in the target's folder. */
#include "internal.h"

FILE *os_atomic_open(os_atomic_file *file, const char *target)
{
    file->target = target;
    if (snprintf(file->hidden_name, OS_PATH_BYTES, "%.*s.clfilter-XXXXXX.part",
                 (int)(os_base_name(target) - target), target) >= OS_PATH_BYTES) {
        errno = ENAMETOOLONG;
        return NULL;
    }
    FILE *stream = create_unique_file(file->hidden_name, ".part", FILE_ATTRIBUTE_NORMAL);
    file->has_hidden_name = stream != NULL;
    return stream;
}

bool os_atomic_close(const os_atomic_file *file, FILE *stream)
{
    const bool is_safe = !os_exists(file->target) || os_sync(stream);
    return fclose(stream) == 0 && is_safe;
}

/* The file has had a name from the start, and holds nothing open. */
bool os_atomic_set_aside(os_atomic_file *file)
{
    (void)file;
    return true;
}

bool os_atomic_commit(os_atomic_file *file)
{
    if (!os_rename(file->hidden_name, file->target))
        return false;
    file->has_hidden_name = false;
    return true;
}

/* A file that is still open goes when it is closed, which the end of the process does too. */
void os_atomic_remove(os_atomic_file *file)
{
    if (file->has_hidden_name)
        os_remove(file->hidden_name);
    file->has_hidden_name = false;
}

void os_atomic_release(os_atomic_file *file)
{
    os_atomic_remove(file);
}
