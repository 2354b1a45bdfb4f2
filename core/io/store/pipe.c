/* Standard input and output. Codecs need to seek, so the bytes pass through a temporary file. */
#include "io/store/store.h"

enum { CHUNK_BYTES = 1 << 16 };

bool is_pipe_path(const char *path)
{
    return strcmp(path, "-") == 0 || (strncmp(path, "-.", 2) == 0 && os_base_name(path) == path);
}

clf_status spool_create(FILE **spool, clf_error *err)
{
    char path[OS_PATH_BYTES];
    *spool = os_create_scratch("clfilter", path);
    if (!*spool)
        return BAD_FILE(err, "cannot make the temporary file %s: %s", path, strerror(errno));
    return CLF_OK;
}

clf_status spool_copy(FILE *from, FILE *to, clf_error *err)
{
    char chunk[CHUNK_BYTES];
    for (size_t count; (count = fread(chunk, 1, sizeof chunk, from)) > 0;)
        if (fwrite(chunk, 1, count, to) != count)
            break;
    return ferror(from) || ferror(to) || fflush(to) ? SYSTEM_ERROR(err) : CLF_OK;
}
