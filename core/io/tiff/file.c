/* Opens and closes libtiff's handle, and turns its errors and warnings into our messages. */
#include "io/tiff/internal.h"

#include <stdlib.h>

/* Records libtiff's first error. Returning true stops libtiff from printing it. */
static int note_error(TIFF *handle, void *user, const char *module, const char *format,
                      va_list args)
{
    (void)handle;
    (void)module;
    tiff_file *file = user;
    if (!*file->message)
        vsnprintf(file->message, sizeof file->message, format, args);
    return true;
}

/* Returns whether a warning is one after which libtiff goes on and invents the missing samples. */
static bool means_lost_data(const char *warning)
{
    static const char *const starts[] = {
        "Corrupt JPEG data",
        "Improper JPEG",
        "Incorrect count for \"Strip",
        "Incorrect count for \"Tile",
        "Line length mismatch",
        "Premature E",
        "Premature end",
    };
    for (size_t i = 0; i < CLF_COUNT(starts); i++)
        if (strncmp(warning, starts[i], strlen(starts[i])) == 0)
            /* Extra bytes just before the end marker of a JPEG block leave its samples intact. */
            return !strstr(warning, "extraneous bytes before marker 0xd9");
    return false;
}

/* Records the first warning of lost data, and ignores all other warnings. */
static int note_warning(TIFF *handle, void *user, const char *module, const char *format,
                        va_list args)
{
    (void)handle;
    (void)module;
    tiff_file *file = user;
    char warning[sizeof file->message];
    vsnprintf(warning, sizeof warning, format, args);
    if (!file->has_lost_data && means_lost_data(warning)) {
        memcpy(file->message, warning, sizeof warning);
        file->has_lost_data = true;
    }
    return true;
}

clf_status tiff_failure(const tiff_file *file, clf_error *err)
{
    if (os_is_disk_error(errno))
        return SYSTEM_ERROR(err);
    return *file->message ? BAD_FILE(err, "TIFF error: %s", file->message)
                          : BAD_FILE(err, "the file is damaged");
}

clf_status tiff_open(tiff_file *file, FILE *stream, const char *mode, clf_error *err)
{
    const int copy = os_copy_handle(stream);
    if (copy < 0)
        return SYSTEM_ERROR(err);
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    clf_status status = options ? CLF_OK : OUT_OF_MEMORY(err);
    if (options) {
        TIFFOpenOptionsSetErrorHandlerExtR(options, note_error, file);
        TIFFOpenOptionsSetWarningHandlerExtR(options, note_warning, file);
        file->handle = TIFFFdOpenExt(copy, "TIFF", mode, options);
        status = file->handle ? CLF_OK : tiff_failure(file, err);
        TIFFOpenOptionsFree(options);
    }
    /* Once libtiff has opened the file, closing it closes the copy too. */
    if (status)
        os_close_handle(copy);
    return status;
}

clf_status tiff_select_page(const tiff_file *file, int64_t page, clf_error *err)
{
    return TIFFCurrentDirOffset(file->handle) == file->pages[page] ||
                   TIFFSetSubDirectory(file->handle, file->pages[page])
               ? CLF_OK
               : tiff_failure(file, err);
}

void tiff_close(tiff_file *file)
{
    if (file->handle)
        TIFFClose(file->handle);
    free(file->pages);
}
