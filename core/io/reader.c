/* Opens a file, recognises its format and reads its frames. */
#include "format.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void reader_warn(const clf_reader *reader, const char *message, ...)
{
    if (!reader->options.warn)
        return;
    char text[1024];
    va_list args;
    va_start(args, message);
    vsnprintf(text, sizeof text, message, args);
    va_end(args);
    clf_error note;
    clf_error_set(&note, CLF_OK, "%s: %s", reader->path, text);
    reader->options.warn(reader->options.user, note.message);
}

clf_status reader_expect(const clf_reader *reader, double bytes, clf_error *err)
{
    const int64_t available = reader->file_bytes - reader->data_offset;
    if (bytes > (double)available)
        return BAD_FILE(err,
                        "the file is cut short: its header needs %.0f bytes of data, but %" PRId64
                        " follow",
                        bytes, available);
    if (clf_image_bytes(&reader->shape) == 0)
        return BAD_FILE(err, "the image is past the limit of 2^29 samples a side and 2^48 in all");
    return CLF_OK;
}

clf_status reader_bytes(clf_reader *reader, void *to, size_t bytes, clf_error *err)
{
    if (fread(to, 1, bytes, reader->file) == bytes)
        return CLF_OK;
    return BAD_FILE(err, "%s", ferror(reader->file) ? strerror(errno) : "the file is cut short");
}

static clf_status open_file(clf_reader *reader, clf_error *err)
{
    struct stat status;
    if (stat(reader->path, &status) == 0 && !S_ISREG(status.st_mode))
        return BAD_FILE(err, "this is %s, not a file",
                        S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
    reader->file = fopen(reader->path, "rbe");
    if (!reader->file || fstat(fileno(reader->file), &status))
        return BAD_FILE(err, "%s", strerror(errno));
    reader->file_bytes = status.st_size;

    char head[SIGNATURE_BYTES] = {0};
    if (fread(head, 1, sizeof head, reader->file) == 0)
        return BAD_FILE(err, "the file is empty");
    rewind(reader->file);
    for (const file_format *const *candidate = formats; *candidate; candidate++) {
        if ((*candidate)->recognises(head)) {
            reader->format = *candidate;
            reader->info.format = reader->format->name;
            return reader->format->open(reader, err);
        }
    }
    return BAD_FILE(err, "it does not start like an EXR, PNG, PNM, PFM or NPY file");
}

clf_status clf_reader_create(const char *path, const clf_file_options *options, clf_reader **reader,
                             clf_error *err)
{
    clf_reader *made = *reader = calloc(1, sizeof *made);
    if (!made)
        return OUT_OF_MEMORY(err);
    if (options)
        made->options = *options;
    made->path = strdup(path);
    made->shape = (clf_image){
        .size = sizeof made->shape, .width = 1, .height = 1, .depth = 1, .channels = 1, .rank = 2};
    made->info = (clf_file_info){.size = sizeof made->info, .frames = 1, .shape = &made->shape};
    const clf_status status = made->path ? open_file(made, err) : OUT_OF_MEMORY(err);
    made->options.axes = NULL; /* the caller's string */
    if (status)
        clf_reader_destroy(reader);
    return name_the_file(status, path, err);
}

const clf_file_info *clf_reader_info(const clf_reader *reader)
{
    return &reader->info;
}

static clf_status read_frame(clf_reader *reader, int64_t frame, const clf_image *image,
                             clf_error *err)
{
    bool is_packed;
    if (frame < 0 || frame >= reader->info.frames)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "there is no frame %" PRId64, frame);
    if (!matches_shape(image, &reader->shape, &is_packed) || !is_packed)
        return UNFIT(err, "a frame is read into packed host memory of the file's shape and type");
    if (fseeko(reader->file, reader->data_offset, SEEK_SET))
        return BAD_FILE(err, "%s", strerror(errno));
    return reader->format->read(reader, frame, image->data, err);
}

clf_status clf_reader_read(clf_reader *reader, int64_t frame, const clf_image *image,
                           clf_error *err)
{
    return name_the_file(read_frame(reader, frame, image, err), reader->path, err);
}

void clf_reader_destroy(clf_reader **reader)
{
    if (!reader || !*reader)
        return;
    if ((*reader)->file)
        fclose((*reader)->file);
    clf_metadata_destroy(&(*reader)->shape.metadata);
    free((*reader)->state);
    free((*reader)->path);
    free(*reader);
    *reader = NULL;
}

clf_status clf_image_read(const char *path, const clf_file_options *options, clf_image *image,
                          clf_error *err)
{
    clf_reader *reader;
    *image = (clf_image){0};
    CLF_TRY(clf_reader_create(path, options, &reader, err));
    clf_status status = reader->info.frames == 1
                            ? clf_image_allocate(&reader->shape, image, err)
                            : UNFIT(err, "%s: it has %" PRId64 " frames; use clf_reader_read", path,
                                    reader->info.frames);
    if (!status)
        status = clf_reader_read(reader, 0, image, err);
    if (status)
        clf_image_free(image);
    clf_reader_destroy(&reader);
    return status;
}
