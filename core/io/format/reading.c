/* What formats share when they read: warnings, checks of a header against the limits and the
 * file's length, and reads that fail with a message. */
#include "io/format/format.h"

#include <inttypes.h>
#include <math.h>

/* A frame that has to be read whole may take up to 256 GiB. */
#define MAX_UNSTREAMED_BYTES 0x1p38

void reader_warn(const clf_reader *reader, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    warn_about(&(warnings){reader->options.warn, reader->options.user}, reader->path, format, args);
    va_end(args);
}

clf_status reader_list_image(clf_reader *reader, clf_file_image image, clf_error *err)
{
    char number[sizeof "18446744073709551615"];
    snprintf(number, sizeof number, "%zu", reader->images.count);
    image.size = sizeof image;
    image.select = arena_string(&reader->memory, number, strlen(number));
    return image.select && LIST_PUSH(reader->images, image) ? CLF_OK : OUT_OF_MEMORY(err);
}

clf_status reader_check_single_image(const clf_reader *reader, clf_error *err)
{
    const char *select = reader->options.select;
    if (select && strcmp(select, "0") != 0)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "it has only one image, so '%s' selects nothing",
                        select);
    return CLF_OK;
}

clf_status check_stated_extents(const clf_image *shape, clf_error *err)
{
    if (clf_image_bytes(shape) == 0)
        return BAD_FILE(err, "the image is past the limit of 2^29 samples a side and 2^48 in all");
    return CLF_OK;
}

clf_status reader_check_limits(const clf_reader *reader, clf_error *err)
{
    CLF_TRY(check_stated_extents(&reader->shape, err));
    const double bytes = (double)clf_image_bytes(&reader->shape);
    const double frame_samples = bytes / (double)clf_type_size(reader->shape.type);
    if (frame_samples * (double)reader->info.frames > (double)CLF_MAX_SAMPLES)
        return BAD_FILE(err, "its frames are past the limit of 2^48 samples in all");
    if (!reader->info.streams && bytes > MAX_UNSTREAMED_BYTES)
        return BAD_FILE(err, "it cannot be read in parts, and is past the limit of 256 GiB");
    return CLF_OK;
}

clf_status reader_expect_bytes(const clf_reader *reader, double bytes, clf_error *err)
{
    const int64_t available = reader->input.bytes - reader->data_offset;
    if (bytes > (double)available)
        return BAD_FILE(err,
                        "the file is cut short: its header needs %.0f bytes of data, but %" PRId64
                        " follow",
                        ceil(bytes), available);
    return reader_check_limits(reader, err);
}

void reader_notice_next_file(const clf_reader *reader, const char head[SIGNATURE_BYTES])
{
    if (reader->format->recognises && reader->format->recognises(head))
        reader_warn(
            reader,
            "another %s file follows the first, and is not read; to read several as frames, "
            "give their folder and --axes",
            reader->format->name);
}

void reader_notice_next_file_at(const clf_reader *reader, int64_t end)
{
    FILE *file = reader->input.file;
    char head[SIGNATURE_BYTES];
    if (end < reader->input.bytes && os_seek(file, end, SEEK_SET) &&
        fread(head, sizeof head, 1, file) == 1)
        reader_notice_next_file(reader, head);
}

clf_status reader_seek(clf_reader *reader, int64_t offset, clf_error *err)
{
    return os_seek(reader->input.file, offset, SEEK_SET) ? CLF_OK : SYSTEM_ERROR(err);
}

clf_status reader_read_bytes(clf_reader *reader, void *to, size_t bytes, clf_error *err)
{
    if (fread(to, 1, bytes, reader->input.file) == bytes)
        return CLF_OK;
    return ferror(reader->input.file) ? SYSTEM_ERROR(err) : BAD_FILE(err, "the file is cut short");
}
