/* Writes slabs of an array to a file.
 *
 * In the usual orders, a slab goes straight to its spans of the file. An array in any other
 * order is assembled in memory and written at the end, and so is a gzipped array that would need
 * seeking. */
#include "io/array/internal.h"

#include <stdlib.h>

/* Samples that need converting or separating are written this many at a time. */
enum { BATCH = 1 << 12 };

clf_status array_check(const clf_writer *writer, clf_error *err)
{
    const double bytes = (double)writer->frames * (double)clf_image_bytes(&writer->shape);
    if (bytes / (double)clf_type_size(writer->shape.type) > (double)CLF_MAX_SAMPLES)
        return BAD_IMAGE(err, "the array is past the limit of 2^48 samples");
    return CLF_OK;
}

clf_status array_begin(clf_writer *writer, stored_array array, clf_error *err)
{
    stored_array *state = writer->state = malloc(sizeof *state);
    if (!state) {
        gzclose(array.compressed);
        return OUT_OF_MEMORY(err);
    }
    *state = array;
    state->data_offset = os_tell(writer->output.file);
    const bool has_spans = array_spans(&array.layout, (slab){0}).count > 0;
    const bool can_seek = !array.compressed;
    writer->streams = array.layout.is_packed || (has_spans && can_seek);
    if (writer->streams)
        return CLF_OK;
    state->assembled = calloc((size_t)writer->frames, clf_image_bytes(&writer->shape));
    return state->assembled ? CLF_OK : OUT_OF_MEMORY(err);
}

static bool put_bytes(const clf_writer *writer, const void *data, size_t bytes)
{
    gzFile compressed = ((stored_array *)writer->state)->compressed;
    return (compressed ? gzfwrite(data, 1, bytes, compressed)
                       : fwrite(data, 1, bytes, writer->output.file)) == bytes;
}

/* Encodes `length` samples that lie `step` apart, and writes them at the current position. */
static clf_status write_span(const clf_writer *writer, const char *samples, int64_t step,
                             int64_t length, clf_error *err)
{
    const encoding *stored = &((stored_array *)writer->state)->stored;
    const size_t sample_bytes = clf_type_size(writer->shape.type);
    const size_t element_bytes = (size_t)stored->element->bytes;
    const bool changes_type = sample_bytes != element_bytes;
    if (step == 1 && !changes_type && !stored->is_swapped)
        return put_bytes(writer, samples, (size_t)length * sample_bytes) ? CLF_OK
                                                                         : SYSTEM_ERROR(err);

    float elements[BATCH]; /* No sample or written element is larger than a float. */
    double values[BATCH];
    for (int64_t done = 0; done < length; done += BATCH) {
        const int64_t count = clf_min(length - done, BATCH);
        copy_strided(samples + (size_t)(done * step) * sample_bytes, step, elements, 1, count,
                     sample_bytes);
        if (changes_type) {
            clf_samples_to_double(writer->shape.type, elements, values, (size_t)count);
            clf_samples_from_double(stored->element->type, values, elements, (size_t)count);
        }
        if (stored->is_swapped)
            swap_bytes(elements, (size_t)count, element_bytes);
        if (!put_bytes(writer, elements, (size_t)count * element_bytes))
            return SYSTEM_ERROR(err);
    }
    return CLF_OK;
}

clf_status array_write(clf_writer *writer, slab part, const void *samples, clf_error *err)
{
    const stored_array *array = writer->state;
    const size_t size = clf_type_size(writer->shape.type);
    if (array->assembled) {
        array_scatter_frame(&array->layout, part.frame, samples, array->assembled, size);
        return part.frame + 1 < writer->frames
                   ? CLF_OK
                   : write_span(writer, array->assembled, 1, array_element_count(&array->layout),
                                err);
    }
    const slab_spans spans = array_spans(&array->layout, part);
    for (int64_t i = 0; i < spans.count; i++) {
        const int64_t offset = (spans.first + i * spans.stride) * array->stored.element->bytes;
        if (!array->layout.is_packed &&
            !os_seek(writer->output.file, array->data_offset + offset, SEEK_SET))
            return SYSTEM_ERROR(err);
        CLF_TRY(write_span(writer, (const char *)samples + (size_t)i * size, spans.count,
                           spans.length, err));
    }
    return CLF_OK;
}

clf_status array_finish(clf_writer *writer, clf_error *err)
{
    stored_array *array = writer->state;
    const bool has_failed = array->compressed && gzclose(array->compressed) != Z_OK;
    array->compressed = NULL;
    return has_failed ? SYSTEM_ERROR(err) : CLF_OK;
}

void array_close_writer(clf_writer *writer)
{
    array_finish(writer, NULL);
    free(((stored_array *)writer->state)->assembled);
}
