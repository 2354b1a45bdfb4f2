/* Moves slabs between an array in a file and packed samples.
 *
 * In the usual orders a slab is one run of the file, or one for each channel. Any other order, such
 * as Fortran's, is read through a mapping, and put together in memory to be written.
 */
#include "array.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { BATCH = 1 << 15 };

static int64_t element_count(const array_layout *layout)
{
    int64_t count = 1;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        count *= layout->extent[axis];
    return count;
}

/* Where a slab lies: in `count` runs of `length` elements. There are none in an unusual order. */
typedef struct runs {
    int64_t count, length, first, stride;
} runs;

static runs runs_of(const array_layout *layout, slab part)
{
    const int64_t *extent = layout->extent, *stride = layout->stride;
    const bool is_planar = extent[AXIS_C] > 1 && stride[AXIS_C] != 1;
    int64_t step = is_planar ? 1 : extent[AXIS_C];
    for (int axis = AXIS_X; axis >= AXIS_Z; step *= extent[axis--])
        if (extent[axis] > 1 && stride[axis] != step)
            return (runs){0};
    step /= extent[extent[AXIS_Z] > 1 ? AXIS_Z : AXIS_Y];
    return (runs){is_planar ? extent[AXIS_C] : 1, part.count * step,
                  part.frame * stride[AXIS_T] + part.first * step, stride[AXIS_C]};
}

/* Copies samples that lie `from_step` and `to_step` samples apart. */
static void copy_spaced(const char *from, int64_t from_step, char *to, int64_t to_step,
                        int64_t count, size_t size)
{
    if (from_step == 1 && to_step == 1) {
        memcpy(to, from, (size_t)count * size);
        return;
    }
    for (; count--; from += from_step * (int64_t)size, to += to_step * (int64_t)size)
        memcpy(to, from, size);
}

/* Moves a frame between an array in any order and packed elements. */
static void reorder(const array_layout *layout, int64_t frame, char *array, char *packed,
                    size_t size, bool to_packed)
{
    const int64_t *extent = layout->extent, *stride = layout->stride, channels = extent[AXIS_C];
    for (int64_t line = 0; line < extent[AXIS_Z] * extent[AXIS_Y] * channels; line++) {
        const int64_t row = line / channels, channel = line % channels;
        char *there = array + (frame * stride[AXIS_T] + row / extent[AXIS_Y] * stride[AXIS_Z] +
                               row % extent[AXIS_Y] * stride[AXIS_Y] + channel * stride[AXIS_C]) *
                                  (int64_t)size;
        char *here = packed + (row * extent[AXIS_X] * channels + channel) * (int64_t)size;
        if (to_packed)
            copy_spaced(there, stride[AXIS_X], here, channels, extent[AXIS_X], size);
        else
            copy_spaced(here, channels, there, stride[AXIS_X], extent[AXIS_X], size);
    }
}

/* ---- Reading ------------------------------------------------------------------------------ */

clf_status array_open(clf_reader *reader, clf_error *err)
{
    const stored_array *array = reader->state;
    const array_layout *layout = &array->layout;
    clf_image *shape = &reader->shape;
    shape->type = decoded_type(&array->stored);
    shape->width = layout->extent[AXIS_X];
    shape->height = layout->extent[AXIS_Y];
    shape->depth = layout->extent[AXIS_Z];
    shape->channels = layout->extent[AXIS_C];
    shape->rank = strchr(layout->axes, 'z') ? 3 : strchr(layout->axes, 'y') ? 2 : 1;
    reader->info.frames = layout->extent[AXIS_T];
    /* Each step back in a compressed file starts it over. */
    const int64_t run_count = runs_of(layout, (slab){0}).count;
    reader->info.streams = run_count == 1 || (run_count > 1 && !array->compressed);
    const double bytes = (double)element_count(layout) * array->stored.element->bytes;
    if (array->compressed &&
        (double)reader->data_offset + bytes > (double)reader->file_bytes * BEST_DEFLATE_RATIO)
        return BAD_FILE(err, "the file is cut short: its header needs %.0f bytes of data", bytes);
    return array->compressed ? reader_check_limits(reader, err) : reader_expect(reader, bytes, err);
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

clf_status array_bytes(clf_reader *reader, int64_t offset, void *to, size_t bytes, clf_error *err)
{
    gzFile file = ((stored_array *)reader->state)->compressed;
    if (file)
        return gzseek(file, offset, SEEK_SET) == offset && gzfread(to, 1, bytes, file) == bytes
                   ? CLF_OK
                   : gzip_failure(file, err);
    return fseeko(reader->file, offset, SEEK_SET) ? BAD_FILE(err, "%s", strerror(errno))
                                                  : reader_bytes(reader, to, bytes, err);
}

/* Only the end of a compressed file has its checksum. */
static clf_status check_ending(const clf_reader *reader, clf_error *err)
{
    const stored_array *array = reader->state;
    const int64_t bytes = element_count(&array->layout) * array->stored.element->bytes;
    if (!array->compressed || gztell(array->compressed) < reader->data_offset + bytes)
        return CLF_OK;
    int code;
    for (char spare[BUFSIZ]; gzread(array->compressed, spare, sizeof spare) > 0;)
        continue;
    gzerror(array->compressed, &code);
    return code == Z_OK ? CLF_OK : gzip_failure(array->compressed, err);
}

/* Decodes a run of the file into every `step`th sample. */
static clf_status read_run(clf_reader *reader, int64_t first, int64_t length, char *samples,
                           int64_t step, clf_error *err)
{
    const encoding *stored = &((stored_array *)reader->state)->stored;
    const int64_t bytes = stored->element->bytes, offset = reader->data_offset + first * bytes;
    const size_t size = clf_type_size(reader->shape.type);
    if (step == 1 && decodes_in_place(stored)) {
        CLF_TRY(array_bytes(reader, offset, samples, (size_t)(length * bytes), err));
        decode(reader, stored, samples, (size_t)length, samples);
        return CLF_OK;
    }
    struct {
        double elements[BATCH];
        float decoded[BATCH];
    } *batch = malloc(sizeof *batch);
    clf_status status = batch ? CLF_OK : OUT_OF_MEMORY(err);
    for (int64_t done = 0; !status && done < length; done += BATCH) {
        const int64_t count = length - done < BATCH ? length - done : BATCH;
        status = array_bytes(reader, offset + done * bytes, batch->elements,
                             (size_t)(count * bytes), err);
        if (status)
            break;
        decode(reader, stored, batch->elements, (size_t)count, batch->decoded);
        copy_spaced((char *)batch->decoded, 1, samples + (size_t)(done * step) * size, step, count,
                    size);
    }
    free(batch);
    return status;
}

static clf_status read_reordered(clf_reader *reader, int64_t frame, void *samples, clf_error *err)
{
    const stored_array *array = reader->state;
    const size_t count = clf_image_bytes(&reader->shape) / clf_type_size(reader->shape.type);
    const size_t size = (size_t)array->stored.element->bytes, bytes = (size_t)reader->file_bytes;
    char *mapped = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, fileno(reader->file), 0);
    if (mapped == MAP_FAILED)
        return BAD_FILE(err, "%s", strerror(errno));
    char *elements = decodes_in_place(&array->stored) ? samples : malloc(count * size);
    const clf_status status = elements ? CLF_OK : OUT_OF_MEMORY(err);
    if (elements) {
        reorder(&array->layout, frame, mapped + reader->data_offset, elements, size, true);
        decode(reader, &array->stored, elements, count, samples);
    }
    if (elements != samples)
        free(elements);
    munmap(mapped, bytes);
    return status;
}

clf_status array_read(clf_reader *reader, slab part, void *samples, clf_error *err)
{
    const runs found = runs_of(&((stored_array *)reader->state)->layout, part);
    if (found.count == 0)
        return read_reordered(reader, part.frame, samples, err);
    for (int64_t i = 0; i < found.count; i++)
        CLF_TRY(read_run(reader, found.first + i * found.stride, found.length,
                         (char *)samples + (size_t)i * clf_type_size(reader->shape.type),
                         found.count, err));
    return check_ending(reader, err);
}

void array_close_reader(clf_reader *reader)
{
    gzclose(((stored_array *)reader->state)->compressed);
}

/* ---- Writing ------------------------------------------------------------------------------ */

clf_status array_check(const clf_writer *writer, clf_error *err)
{
    const double bytes = (double)writer->frames * (double)clf_image_bytes(&writer->shape);
    if (bytes / (double)clf_type_size(writer->shape.type) > (double)CLF_MAX_SAMPLES)
        return UNFIT(err, "the array is past the limit of 2^48 samples");
    return CLF_OK;
}

clf_status array_begin(clf_writer *writer, stored_array given, clf_error *err)
{
    stored_array *array = writer->state = malloc(sizeof *array);
    if (!array) {
        gzclose(given.compressed);
        return OUT_OF_MEMORY(err);
    }
    *array = given;
    array->data_offset = ftello(writer->file);
    writer->streams = array->layout.is_packed ||
                      (runs_of(&array->layout, (slab){0}).count > 0 && !array->compressed);
    if (!writer->streams)
        array->assembled = calloc((size_t)writer->frames, clf_image_bytes(&writer->shape));
    return writer->streams || array->assembled ? CLF_OK : OUT_OF_MEMORY(err);
}

static bool put_bytes(const clf_writer *writer, const void *data, size_t bytes)
{
    gzFile compressed = ((stored_array *)writer->state)->compressed;
    return (compressed ? gzfwrite(data, 1, bytes, compressed)
                       : fwrite(data, 1, bytes, writer->file)) == bytes;
}

/* Encodes every `step`th sample, where the file stands. */
static clf_status write_run(const clf_writer *writer, const char *samples, int64_t step,
                            int64_t length, clf_error *err)
{
    const encoding *stored = &((stored_array *)writer->state)->stored;
    const size_t size = clf_type_size(writer->shape.type), bytes = (size_t)stored->element->bytes;
    const bool is_as_stored = step == 1 && size == bytes && !stored->is_swapped;
    bool is_written = !is_as_stored || put_bytes(writer, samples, (size_t)length * size);
    float elements[BATCH / 8];
    double values[CLF_COUNT(elements)];
    for (int64_t done = 0, count; !is_as_stored && is_written && done < length; done += count) {
        count = length - done < BATCH / 8 ? length - done : BATCH / 8;
        copy_spaced(samples + (size_t)(done * step) * size, step, (char *)elements, 1, count, size);
        if (size != bytes) {
            clf_samples_to_double(writer->shape.type, elements, values, (size_t)count);
            clf_samples_from_double(stored->element->type, values, elements, (size_t)count);
        }
        if (stored->is_swapped)
            swap_bytes(elements, (size_t)count, bytes);
        is_written = put_bytes(writer, elements, (size_t)count * bytes);
    }
    return is_written ? CLF_OK : BAD_FILE(err, "%s", strerror(errno));
}

clf_status array_write(clf_writer *writer, slab part, const void *samples, clf_error *err)
{
    const stored_array *array = writer->state;
    const size_t size = clf_type_size(writer->shape.type);
    if (array->assembled) {
        reorder(&array->layout, part.frame, array->assembled, (char *)samples, size, false);
        return part.frame + 1 < writer->frames
                   ? CLF_OK
                   : write_run(writer, array->assembled, 1, element_count(&array->layout), err);
    }
    const runs found = runs_of(&array->layout, part);
    for (int64_t i = 0; i < found.count; i++) {
        const int64_t offset = (found.first + i * found.stride) * array->stored.element->bytes;
        if (!array->layout.is_packed && fseeko(writer->file, array->data_offset + offset, SEEK_SET))
            return BAD_FILE(err, "%s", strerror(errno));
        CLF_TRY(write_run(writer, (const char *)samples + (size_t)i * size, found.count,
                          found.length, err));
    }
    return CLF_OK;
}

clf_status array_finish(clf_writer *writer, clf_error *err)
{
    stored_array *array = writer->state;
    const bool has_failed = array->compressed && gzclose(array->compressed) != Z_OK;
    array->compressed = NULL;
    return has_failed ? BAD_FILE(err, "%s", strerror(errno)) : CLF_OK;
}

void array_close_writer(clf_writer *writer)
{
    array_finish(writer, NULL);
    free(((stored_array *)writer->state)->assembled);
}
