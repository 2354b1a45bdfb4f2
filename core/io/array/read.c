/* Reads slabs of an array that lies in a file.
 *
 * In the usual orders, a slab is one span of the file, or one for each channel. An array in any
 * other order, such as Fortran's, is read a frame at a time through a memory mapping. */
#include "io/array/internal.h"

#include <stdlib.h>

/* Elements that need converting or interleaving are read this many at a time. */
enum { BATCH = 1 << 15 };

clf_status array_open(clf_reader *reader, clf_error *err)
{
    stored_array *array = reader->state;
    const array_layout *layout = &array->layout;
    array->stored.keeps_int32 = reader_keeps_int32(reader);
    clf_image *shape = &reader->shape;
    shape->type = decoded_type(&array->stored);
    shape->width = layout->extent[AXIS_X];
    shape->height = layout->extent[AXIS_Y];
    shape->depth = layout->extent[AXIS_Z];
    shape->channels = layout->extent[AXIS_C];
    shape->rank = strchr(layout->axes, 'z') ? 3 : strchr(layout->axes, 'y') ? 2 : 1;
    reader->info.frames = layout->extent[AXIS_T];
    /* Planar channels need seeking back, which makes a gzip stream start over from its
     * beginning. */
    const int64_t span_count = array_spans(layout, (slab){0}).count;
    reader->info.streams = span_count == 1 || (span_count > 1 && !array->compressed);
    const double bytes = (double)array_element_count(layout) * array->stored.element->bytes;
    if (array->compressed &&
        (double)reader->data_offset + bytes > (double)reader->input.bytes * BEST_DEFLATE_RATIO)
        return BAD_FILE(err, "the file is cut short: its header needs %.0f bytes of data", bytes);
    if (array->compressed)
        return reader_check_limits(reader, err);
    CLF_TRY(reader_expect_bytes(reader, bytes, err));
    reader_notice_next_file_at(reader, reader->data_offset + (int64_t)bytes);
    return CLF_OK;
}

static clf_status gzip_failure(gzFile file, clf_error *err)
{
    int code;
    gzerror(file, &code);
    if (code == Z_MEM_ERROR)
        return OUT_OF_MEMORY(err);
    return BAD_FILE(err, "%s",
                    code == Z_ERRNO        ? strerror(errno)
                    : code == Z_DATA_ERROR ? "the compressed data is damaged"
                                           : "the file is cut short");
}

clf_status array_read_bytes(clf_reader *reader, int64_t offset, void *to, size_t bytes,
                            clf_error *err)
{
    gzFile file = ((stored_array *)reader->state)->compressed;
    if (file)
        return gzseek(file, offset, SEEK_SET) == offset && gzfread(to, 1, bytes, file) == bytes
                   ? CLF_OK
                   : gzip_failure(file, err);
    CLF_TRY(reader_seek(reader, offset, err));
    return reader_read_bytes(reader, to, bytes, err);
}

/* Once the last element of a gzipped file has been read, reads on to the end of the stream,
 * where zlib checks the checksum. */
static clf_status verify_checksum(const clf_reader *reader, clf_error *err)
{
    const stored_array *array = reader->state;
    const int64_t bytes = array_element_count(&array->layout) * array->stored.element->bytes;
    if (!array->compressed || gztell(array->compressed) < reader->data_offset + bytes)
        return CLF_OK;
    char head[SIGNATURE_BYTES];
    if (gzread(array->compressed, head, sizeof head) == sizeof head)
        reader_notice_next_file(reader, head);
    int code;
    for (char rest[BUFSIZ]; gzread(array->compressed, rest, sizeof rest) > 0;)
        continue;
    gzerror(array->compressed, &code);
    return code == Z_OK ? CLF_OK : gzip_failure(array->compressed, err);
}

/* Decodes `length` elements from element `first` on, and stores them `step` samples apart. */
static clf_status read_span(clf_reader *reader, int64_t first, int64_t length, char *samples,
                            int64_t step, clf_error *err)
{
    const encoding *stored = &((stored_array *)reader->state)->stored;
    const int64_t bytes = stored->element->bytes, offset = reader->data_offset + first * bytes;
    const size_t size = clf_type_size(reader->shape.type);
    if (step == 1 && decodes_in_place(stored)) {
        CLF_TRY(array_read_bytes(reader, offset, samples, (size_t)(length * bytes), err));
        decode_elements(reader, stored, samples, (size_t)length, samples);
        return CLF_OK;
    }
    struct {
        double elements[BATCH];
        float decoded[BATCH];
    } *batch = malloc(sizeof *batch);
    clf_status status = batch ? CLF_OK : OUT_OF_MEMORY(err);
    for (int64_t done = 0; !status && done < length; done += BATCH) {
        const int64_t count = clf_min(length - done, BATCH);
        status = array_read_bytes(reader, offset + done * bytes, batch->elements,
                                  (size_t)(count * bytes), err);
        if (status)
            break;
        decode_elements(reader, stored, batch->elements, (size_t)count, batch->decoded);
        copy_strided(batch->decoded, 1, samples + (size_t)(done * step) * size, step, count, size);
    }
    free(batch);
    return status;
}

/* Reads a whole frame of an array whose slabs are not spans. */
static clf_status read_reordered(clf_reader *reader, int64_t frame, void *samples, clf_error *err)
{
    const stored_array *array = reader->state;
    const size_t count = clf_image_bytes(&reader->shape) / clf_type_size(reader->shape.type);
    const size_t size = (size_t)array->stored.element->bytes, bytes = (size_t)reader->input.bytes;
    const char *mapped = os_map_file(reader->input.file, bytes);
    if (!mapped)
        return SYSTEM_ERROR(err);
    char *elements = decodes_in_place(&array->stored) ? samples : malloc(count * size);
    const clf_status status = elements ? CLF_OK : OUT_OF_MEMORY(err);
    if (elements) {
        array_gather_frame(&array->layout, frame, mapped + reader->data_offset, elements, size);
        decode_elements(reader, &array->stored, elements, count, samples);
    }
    if (elements != samples)
        free(elements);
    os_unmap_file(mapped, bytes);
    return status;
}

clf_status array_read(clf_reader *reader, slab part, void *samples, clf_error *err)
{
    const slab_spans spans = array_spans(&((stored_array *)reader->state)->layout, part);
    if (spans.count == 0)
        return read_reordered(reader, part.frame, samples, err);
    for (int64_t i = 0; i < spans.count; i++)
        CLF_TRY(read_span(reader, spans.first + i * spans.stride, spans.length,
                          (char *)samples + (size_t)i * clf_type_size(reader->shape.type),
                          spans.count, err));
    return verify_checksum(reader, err);
}

void array_close_reader(clf_reader *reader)
{
    gzclose(((stored_array *)reader->state)->compressed);
}
