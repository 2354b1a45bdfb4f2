/* The list of formats, and the choice of one: by content for an input, and by name for an
 * output. */
#include "io/array/array.h"
#include "io/camera/camera.h"
#include "io/exr/exr.h"
#include "io/io.h"
#include "io/jpeg/jpeg.h"
#include "io/simple/simple.h"
#include "io/slices/slices.h"
#include "io/tiff/tiff.h"

/* Signatures are tried in this order, and messages list the formats in it. */
static const file_format *const formats[] = {
    &exr_format, &png_format,  &jpeg_format,  &pnm_format,    &pfm_format,
    &npy_format, &tiff_format, &nifti_format, &camera_format, &raw_format,
};

/* Returns the one of `extensions` that `path` ends in, whatever its case, or NULL. */
static const char *find_extension(const char *path, const char *const *extensions)
{
    for (; *extensions; extensions++)
        for (const char *dot = strchr(path, '.'); dot; dot = strchr(dot + 1, '.'))
            if (same_name(dot + 1, *extensions))
                return *extensions;
    return NULL;
}

/* Returns the format whose extension `path` ends in, and sets `extension`. Both are NULL if there
 * is no such format. */
static const file_format *format_by_extension(const char *path, const char **extension)
{
    for (size_t i = 0; i < CLF_COUNT(formats); i++) {
        *extension = find_extension(path, formats[i]->extensions);
        if (!*extension)
            *extension = find_extension(path, formats[i]->other_extensions);
        if (*extension)
            return formats[i];
    }
    return NULL;
}

const char *known_extension(const char *path)
{
    const char *extension;
    format_by_extension(path, &extension);
    return extension;
}

static clf_status check_is_built(const file_format *format, clf_error *err)
{
    if (format->missing_library)
        return BAD_FILE(err, "this build lacks %s: install %s, and rebuild", format->name,
                        format->missing_library);
    return CLF_OK;
}

/* Adds a list such as "a, b or c" to the end of a message, with `prefix` before each choice. */
static void append_choices(clf_error *err, const char *prefix, const char *const *choices,
                           size_t count)
{
    for (size_t i = 0; err && i < count; i++) {
        const char *separator = i == 0 ? "" : i + 1 < count ? ", " : " or ";
        clf_error_set(err, err->status, "%s%s%s%s", err->message, separator, prefix, choices[i]);
    }
}

static clf_status refuse_unknown_content(clf_error *err)
{
    const char *names[CLF_COUNT(formats)];
    size_t count = 0;
    for (size_t i = 0; i < CLF_COUNT(formats); i++)
        if (formats[i]->recognises)
            names[count++] = formats[i]->name;
    clf_error_set(err, CLF_ERROR_FILE, "it does not start like an ");
    append_choices(err, "", names, count);
    return BAD_FILE(err, "%s file. For bare samples, add --raw, as in --raw 512x512x300,u16",
                    err ? err->message : "");
}

static clf_status refuse_unknown_extension(clf_error *err)
{
    const char *extensions[CLF_COUNT(formats) * MAX_EXTENSIONS];
    size_t count = 0;
    for (size_t i = 0; i < CLF_COUNT(formats); i++)
        for (size_t k = 0; !formats[i]->is_read_only && formats[i]->extensions[k]; k++)
            extensions[count++] = formats[i]->extensions[k];
    clf_error_set(err, CLF_ERROR_USAGE, "to say its format, end the name in ");
    append_choices(err, ".", extensions, count);
    return CLF_ERROR_USAGE;
}

/* Returns the format of the reader's file, which starts with `head`, or NULL if it is unknown. */
static const file_format *format_by_content(const clf_reader *reader,
                                            const char head[SIGNATURE_BYTES])
{
    const char *extension;
    const file_format *named = format_by_extension(reader->path, &extension);
    /* Bare samples could start with any signature, so the caller's word decides. */
    if (reader->options.raw || named == &raw_format)
        return &raw_format;
    const file_format *found = NULL;
    for (size_t i = 0; !found && i < CLF_COUNT(formats); i++)
        if (formats[i]->recognises && formats[i]->recognises(head))
            found = formats[i];
    /* Most camera raw files start as a TIFF does, and some have no signature that we know. */
    const bool may_be_camera = !found || found == &tiff_format;
    if (may_be_camera && is_camera_file(reader->input.file, head, named == &camera_format))
        return &camera_format;
    return found;
}

clf_status choose_reader_format(clf_reader *reader, clf_error *err)
{
    FILE *file = reader->input.file;
    if (!file) {
        reader->format = &slice_folder_format;
        return CLF_OK;
    }
    char head[SIGNATURE_BYTES] = {0};
    if (fread(head, 1, sizeof head, file) == 0)
        return ferror(file) ? SYSTEM_ERROR(err) : BAD_FILE(err, "the file is empty");
    reader->format = format_by_content(reader, head);
    rewind(file);
    return reader->format ? check_is_built(reader->format, err) : refuse_unknown_content(err);
}

clf_status list_losses(clf_writer *writer, clf_error *err)
{
    return writer_list_losses(writer, formats, CLF_COUNT(formats), err);
}

clf_status choose_writer_format(clf_writer *writer, clf_error *err)
{
    writer->format = format_by_extension(writer->path, &writer->extension);
    if (!writer->extension)
        return refuse_unknown_extension(err);
    if (writer->format->is_read_only)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "%s files are only read; write .tif instead",
                        writer->format->name);
    return check_is_built(writer->format, err);
}
