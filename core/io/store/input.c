/* Opens what a reader's path names: a regular file, a folder or standard input. */
#include "io/store/store.h"

static clf_status spool_standard_input(input_store *input, clf_error *err)
{
    CLF_TRY(spool_create(&input->file, err));
    os_make_binary(stdin);
    CLF_TRY(spool_copy(stdin, input->file, err));
    rewind(input->file);
    return CLF_OK;
}

clf_status input_store_open(input_store *input, const char *path, clf_error *err)
{
    if (is_pipe_path(path))
        CLF_TRY(spool_standard_input(input, err));
    /* The kind of file is checked first, because opening a named pipe could block for ever. */
    os_file_info info;
    if (input->file ? !os_describe_file(input->file, &info) : !os_describe_path(path, &info))
        return SYSTEM_ERROR(err);
    if (info.is_folder)
        return CLF_OK;
    if (!info.is_regular)
        return BAD_FILE(err,
                        "this is a pipe or a device, not a file; to read standard input, name -");
    input->bytes = (int64_t)info.bytes;
    if (!input->file)
        input->file = os_open(path, "rb");
    return input->file ? CLF_OK : SYSTEM_ERROR(err);
}

void input_store_close(input_store *input)
{
    if (input->file)
        fclose(input->file);
}
