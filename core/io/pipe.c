/* Standard input and output. Codecs seek, so the bytes go by way of a nameless temporary file. */
#include "format.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CHUNK_BYTES = 1 << 16 };

file_alias alias_of(int descriptor)
{
    file_alias alias;
    snprintf(alias.path, sizeof alias.path, "/proc/self/fd/%d", descriptor);
    return alias;
}

bool names_pipe(const char *path)
{
    return strcmp(path, "-") == 0 || (strncmp(path, "-.", 2) == 0 && !strchr(path, '/'));
}

clf_status spool_create(FILE **spool, clf_error *err)
{
    const char *folder = secure_getenv("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/clfilter-XXXXXX", folder && *folder ? folder : "/tmp");
    const int file = mkostemp(path, O_CLOEXEC);
    if (file >= 0)
        unlink(path);
    *spool = file >= 0 ? fdopen(file, "w+b") : NULL;
    if (*spool)
        return CLF_OK;
    const int cause = errno;
    if (file >= 0)
        close(file);
    return BAD_FILE(err, "cannot make the temporary file %s: %s", path, strerror(cause));
}

clf_status spool_copy(FILE *from, FILE *to, clf_error *err)
{
    char chunk[CHUNK_BYTES];
    for (size_t count; (count = fread(chunk, 1, sizeof chunk, from)) > 0;)
        if (fwrite(chunk, 1, count, to) != count)
            break;
    return ferror(from) || ferror(to) || fflush(to) ? BAD_FILE(err, "%s", strerror(errno)) : CLF_OK;
}
