/* Opens a file, recognises its format and reads its frames. */
#include "camera.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MOST_HELD_BYTES 0x1p38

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

clf_status check_extents(const clf_image *shape, clf_error *err)
{
    if (clf_image_bytes(shape) == 0)
        return BAD_FILE(err, "the image is past the limit of 2^29 samples a side and 2^48 in all");
    return CLF_OK;
}

clf_status reader_check_limits(const clf_reader *reader, clf_error *err)
{
    CLF_TRY(check_extents(&reader->shape, err));
    const double bytes = (double)clf_image_bytes(&reader->shape);
    if (bytes / (double)clf_type_size(reader->shape.type) * (double)reader->info.frames >
        (double)CLF_MAX_SAMPLES)
        return BAD_FILE(err, "its frames are past the limit of 2^48 samples in all");
    if (!reader->info.streams && bytes > MOST_HELD_BYTES)
        return BAD_FILE(err, "it cannot be read in parts, and is past the limit of 256 GiB");
    return CLF_OK;
}

clf_status reader_expect(const clf_reader *reader, double bytes, clf_error *err)
{
    const int64_t available = reader->file_bytes - reader->data_offset;
    if (bytes > (double)available)
        return BAD_FILE(err,
                        "the file is cut short: its header needs %.0f bytes of data, but %" PRId64
                        " follow",
                        ceil(bytes), available);
    return reader_check_limits(reader, err);
}

clf_status reader_bytes(clf_reader *reader, void *to, size_t bytes, clf_error *err)
{
    if (fread(to, 1, bytes, reader->file) == bytes)
        return CLF_OK;
    return BAD_FILE(err, "%s", ferror(reader->file) ? strerror(errno) : "the file is cut short");
}

static const file_format *format_of(const clf_reader *reader, const char head[SIGNATURE_BYTES])
{
    const char *extension;
    const file_format *named = format_named_by(reader->path, &extension), *found = NULL;
    /* Bare samples can start like anything. */
    if (reader->options.raw || named == &raw_format)
        return &raw_format;
    for (const file_format *const *candidate = formats; !found && *candidate; candidate++)
        if ((*candidate)->recognises && (*candidate)->recognises(head))
            found = *candidate;
    if ((!found || found == &tiff_format) && is_camera_file(reader->file, named == &camera_format))
        return &camera_format;
    return found;
}

static clf_status recognise(clf_reader *reader, clf_error *err)
{
    char head[SIGNATURE_BYTES] = {0};
    if (fread(head, 1, sizeof head, reader->file) == 0)
        return BAD_FILE(err, "%s", ferror(reader->file) ? strerror(errno) : "the file is empty");
    reader->format = format_of(reader, head);
    rewind(reader->file);
    if (!reader->format)
        return BAD_FILE(err, "it does not start like an EXR, PNG, JPEG, PNM, PFM, NPY, TIFF, "
                             "NIfTI or camera raw file. For bare samples, add --raw, as in "
                             "--raw 512x512x300,u16");
    return format_check_built(reader->format, err);
}

static clf_status locate(clf_reader *reader, clf_error *err)
{
    const bool is_pipe = names_pipe(reader->path);
    if (is_pipe) {
        CLF_TRY(spool_create(&reader->file, err));
        CLF_TRY(spool_copy(stdin, reader->file, err));
        rewind(reader->file);
    }
    reader->location = strdup(is_pipe ? alias_of(fileno(reader->file)).path : reader->path);
    return reader->location ? CLF_OK : OUT_OF_MEMORY(err);
}

static clf_status open_file(clf_reader *reader, clf_error *err)
{
    CLF_TRY(locate(reader, err));
    struct stat status;
    if (stat(reader->location, &status))
        return BAD_FILE(err, "%s", strerror(errno));
    if (S_ISDIR(status.st_mode)) {
        reader->format = &folder_format;
    } else if (!S_ISREG(status.st_mode)) {
        return BAD_FILE(err,
                        "this is a pipe or a device, not a file; to read standard input, name -");
    } else {
        reader->file = reader->file ? reader->file : fopen(reader->path, "rbe");
        if (!reader->file)
            return BAD_FILE(err, "%s", strerror(errno));
        reader->file_bytes = status.st_size;
        CLF_TRY(recognise(reader, err));
    }
    reader->info.format = reader->format->name;
    CLF_TRY(reader->format->open(reader, err));
    return reader_check_limits(reader, err);
}

clf_status clf_reader_create(const char *path, const clf_file_options *options, clf_reader **reader,
                             clf_error *err)
{
    clf_reader *made = *reader = calloc(1, sizeof *made);
    if (!made)
        return OUT_OF_MEMORY(err);
    made->options = copy_options(options);
    made->path = strdup(path);
    made->shape = (clf_image){
        .size = sizeof made->shape, .width = 1, .height = 1, .depth = 1, .channels = 1, .rank = 2};
    made->info = (clf_file_info){.size = sizeof made->info, .frames = 1, .shape = &made->shape};
    const clf_status status = made->path ? open_file(made, err) : OUT_OF_MEMORY(err);
    made->options.axes = made->options.raw = NULL; /* the caller's strings */
    if (status)
        clf_reader_destroy(reader);
    return name_the_file(status, path, err);
}

const clf_file_info *clf_reader_info(const clf_reader *reader)
{
    return &reader->info;
}

static clf_status read_slab(clf_reader *reader, slab part, void *samples, clf_error *err)
{
    if (part.frame < 0 || part.frame >= reader->info.frames)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "there is no frame %" PRId64, part.frame);
    if (reader->format->read_slab)
        return reader->format->read_slab(reader, part, samples, err);
    if (fseeko(reader->file, reader->data_offset, SEEK_SET))
        return BAD_FILE(err, "%s", strerror(errno));
    return reader->format->read(reader, part.frame, samples, err);
}

clf_status clf_reader_read(clf_reader *reader, int64_t frame, const clf_image *image,
                           clf_error *err)
{
    bool is_packed;
    const clf_status status =
        matches_shape(image, &reader->shape, &is_packed) && is_packed
            ? read_slab(reader, (slab){frame, 0, layer_count(&reader->shape)}, image->data, err)
            : UNFIT(err, "a frame is read into packed host memory of the file's shape and type");
    return name_the_file(status, reader->path, err);
}

static clf_status read_box(clf_reader *reader, int64_t frame, const clf_box *box, void *samples,
                           clf_error *err)
{
    const clf_image *shape = &reader->shape;
    slab part;
    CLF_TRY(slab_of_box(shape, frame, box, &part, err));
    if (reader->info.streams || part.count == layer_count(shape))
        return read_slab(reader, part, samples, err);
    if (!reader->held.data || reader->held_frame != frame) {
        clf_image_free(&reader->held);
        CLF_TRY(clf_image_allocate(shape, &reader->held, err));
        const clf_status status =
            read_slab(reader, (slab){frame, 0, layer_count(shape)}, reader->held.data, err);
        if (status) {
            clf_image_free(&reader->held);
            return status;
        }
        reader->held_frame = frame;
    }
    memcpy(samples, (char *)reader->held.data + (size_t)part.first * layer_bytes(shape),
           (size_t)part.count * layer_bytes(shape));
    return CLF_OK;
}

clf_status clf_reader_read_box(clf_reader *reader, int64_t frame, const clf_box *box, void *samples,
                               clf_error *err)
{
    return name_the_file(read_box(reader, frame, box, samples, err), reader->path, err);
}

void clf_reader_destroy(clf_reader **handle)
{
    clf_reader *reader = handle ? *handle : NULL;
    if (!reader)
        return;
    if (reader->state && reader->format->close_reader)
        reader->format->close_reader(reader);
    if (reader->file)
        fclose(reader->file);
    clf_metadata_destroy(&reader->shape.metadata);
    clf_image_free(&reader->held);
    free(reader->state);
    free(reader->location);
    free(reader->path);
    free(reader);
    *handle = NULL;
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
