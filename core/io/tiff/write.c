/* Writes the samples of a TIFF as strips. The directories follow once all strips are known.
 *
 * ImageJ takes the uncompressed pages of a stack to follow one another in their order, with no gap.
 * Slabs arrive with all their channels together, which need not be that order, so each uncompressed
 * page has its place from the start. Compressed strips are appended as they arrive, since ImageJ
 * looks up where each of those lies.
 */
#include "io/tiff/internal.h"
#include "os/thread.h"

#include <stdlib.h>

/* An uncompressed picture is cut into strips of about this size, and a page of a stack is one
 * strip. Compressed strips are larger, because each starts with an empty dictionary. */
enum { PICTURE_STRIP_BYTES = 1 << 16, COMPRESSED_STRIP_BYTES = 1 << 18 };

/* Strips wait until there is about this much for each processor to compress. */
enum { BATCH_BYTES_PER_PROCESSOR = 1 << 21, MAX_BATCH_BYTES = 1 << 26, MAX_BATCH_STRIPS = 1 << 14 };

typedef struct tiff_writer {
    tiff_output output;
    strip_table strips;
    int64_t planes;    /* A slice has this many pages. */
    int64_t row_bytes; /* A row of one page has this size. */
    /* Without compression, rows of one channel are gathered here. With it, rows wait here with all
     * their channels. */
    char *buffer;
    size_t capacity, used;
    LIST(strip_job) jobs;
    LIST(size_t) strip_of_job;
} tiff_writer;

/* Differences between neighbours compress better than the samples of a photograph or a scan, but
 * worse than those of a mask or of labels. ImageJ misreads them after Deflate, with no error, and
 * refuses them for 16-bit colour. */
static bool wants_predictor(const tiff_style *style, uint16_t compression)
{
    if (clf_type_is_float(style->type) || clf_type_is_int32(style->type) ||
        (style->type == CLF_U8 && style->samples == 1))
        return false;
    if (compression == COMPRESSION_LZW)
        return style->type == CLF_U8 || style->samples == 1;
    return compression == COMPRESSION_ZSTD || compression == COMPRESSION_LZMA;
}

static void choose_strips(tiff_writer *tiff, const clf_image *shape)
{
    strip_table *strips = &tiff->strips;
    const bool is_compressed = strips->compression != COMPRESSION_NONE;
    const bool is_stack = tiff->output.stack.count > 0;
    const int64_t wanted = is_compressed ? COMPRESSED_STRIP_BYTES : PICTURE_STRIP_BYTES;
    strips->rows = is_stack && !is_compressed
                       ? shape->height
                       : clf_min(wanted / tiff->row_bytes + 1, shape->height);
    strips->per_page = (shape->height - 1) / strips->rows + 1;
    strips->predictor = wants_predictor(&tiff->output.style, strips->compression)
                            ? PREDICTOR_HORIZONTAL
                            : PREDICTOR_NONE;
    strips->end = TIFF_HEADER_BYTES;
}

/* Gives each uncompressed strip its place. */
static void place_strips(tiff_writer *tiff, size_t count, int64_t height)
{
    strip_table *strips = &tiff->strips;
    for (size_t i = 0; i < count; i++) {
        const int64_t top = (int64_t)i % strips->per_page * strips->rows;
        strips->offsets[i] = strips->end;
        strips->bytes[i] = (uint64_t)(clf_min(strips->rows, height - top) * tiff->row_bytes);
        strips->end += strips->bytes[i];
    }
}

clf_status tiff_begin(clf_writer *writer, clf_error *err)
{
    tiff_writer *tiff = writer->state = calloc(1, sizeof *tiff);
    if (!tiff)
        return OUT_OF_MEMORY(err);
    const clf_image *shape = &writer->shape;
    strip_table *strips = &tiff->strips;
    tiff->output = output_for(writer);
    tiff->planes = stack_extent(&tiff->output.stack, AXIS_C);
    tiff->row_bytes = shape->y_stride / tiff->planes;
    CLF_TRY(find_compression(writer->compress, &strips->compression, err));
    choose_strips(tiff, shape);
    const size_t count = (size_t)(stack_plane_count(&tiff->output.stack) * strips->per_page);
    if (strips->compression == COMPRESSION_NONE)
        tiff->capacity = (size_t)clf_max(COMPRESSED_STRIP_BYTES, tiff->row_bytes);
    else
        tiff->capacity = (size_t)clf_max(
            clf_min((int64_t)os_processor_count() * BATCH_BYTES_PER_PROCESSOR, MAX_BATCH_BYTES),
            strips->rows * shape->y_stride);
    strips->offsets = calloc(count, sizeof *strips->offsets);
    strips->bytes = calloc(count, sizeof *strips->bytes);
    tiff->buffer = malloc(tiff->capacity);
    if (!strips->offsets || !strips->bytes || !tiff->buffer)
        return OUT_OF_MEMORY(err);
    if (strips->compression == COMPRESSION_NONE)
        place_strips(tiff, count, shape->height);
    writer->streams = true;
    return CLF_OK;
}

/* These are consecutive rows of one slice, with all their channels. */
typedef struct row_run {
    int64_t frame, z, first, count;
    const char *samples;
} row_run;

/* Returns a view of the channels that one page has of the rows. */
static clf_image page_view(const tiff_writer *tiff, row_run rows, int64_t plane)
{
    const clf_image *shape = tiff->output.shape;
    return (clf_image){.data = (char *)rows.samples + plane * shape->channel_stride,
                       .type = shape->type,
                       .width = shape->width,
                       .height = rows.count,
                       .channels = tiff->output.style.samples,
                       .x_stride = shape->x_stride,
                       .y_stride = shape->y_stride};
}

/* Returns the index of the strip that holds the first of the rows. */
static size_t strip_of(const tiff_writer *tiff, row_run rows, int64_t plane)
{
    const int64_t at[AXIS_COUNT] = {[AXIS_T] = rows.frame, [AXIS_Z] = rows.z, [AXIS_C] = plane};
    return (size_t)(stack_index(&tiff->output.stack, at) * tiff->strips.per_page +
                    rows.first / tiff->strips.rows);
}

static clf_status write_uncompressed(clf_writer *writer, row_run rows, clf_error *err)
{
    const tiff_writer *tiff = writer->state;
    FILE *file = writer->output.file;
    const int64_t step = tiff->planes == 1 ? rows.count : (int64_t)tiff->capacity / tiff->row_bytes;
    for (int64_t plane = 0; plane < tiff->planes; plane++) {
        const int64_t offset = (int64_t)tiff->strips.offsets[strip_of(tiff, rows, plane)] +
                               rows.first % tiff->strips.rows * tiff->row_bytes;
        if (os_tell(file) != offset && !os_seek(file, offset, SEEK_SET))
            return SYSTEM_ERROR(err);
        clf_image from = page_view(tiff, rows, plane);
        for (int64_t done = 0; done < rows.count; done += step) {
            from.height = clf_min(step, rows.count - done);
            const clf_image packed = {.data = tiff->buffer,
                                      .type = from.type,
                                      .width = from.width,
                                      .height = from.height};
            if (tiff->planes > 1)
                CLF_TRY(clf_image_copy(&from, &packed, err));
            fwrite(tiff->planes > 1 ? packed.data : from.data, (size_t)tiff->row_bytes,
                   (size_t)from.height, file);
            from.data = (char *)from.data + from.height * from.y_stride;
        }
    }
    return CLF_OK;
}

static void forget_jobs(tiff_writer *tiff)
{
    for (size_t i = 0; i < tiff->jobs.count; i++)
        free(tiff->jobs.at[i].encoded.chars);
    tiff->jobs.count = tiff->strip_of_job.count = tiff->used = 0;
}

/* Compresses the strips that wait, and appends them to the file. */
static clf_status write_batch(clf_writer *writer, clf_error *err)
{
    tiff_writer *tiff = writer->state;
    strip_table *strips = &tiff->strips;
    CLF_TRY(compress_strips(tiff->jobs.at, tiff->jobs.count, strips->compression, strips->predictor,
                            err));
    if (!os_seek(writer->output.file, (int64_t)strips->end, SEEK_SET))
        return SYSTEM_ERROR(err);
    for (size_t i = 0; i < tiff->jobs.count; i++) {
        const text *encoded = &tiff->jobs.at[i].encoded;
        fwrite(encoded->chars, 1, encoded->length, writer->output.file);
        strips->offsets[tiff->strip_of_job.at[i]] = strips->end;
        strips->bytes[tiff->strip_of_job.at[i]] = encoded->length;
        strips->end += encoded->length;
    }
    forget_jobs(tiff);
    return CLF_OK;
}

/* Makes room in the buffer for the strip that starts with the rows, and a job for each page of it.
 */
static clf_status start_strip(clf_writer *writer, row_run rows, clf_error *err)
{
    tiff_writer *tiff = writer->state;
    rows.count = clf_min(tiff->strips.rows, writer->shape.height - rows.first);
    if (tiff->used + (size_t)(rows.count * writer->shape.y_stride) > tiff->capacity ||
        tiff->jobs.count >= MAX_BATCH_STRIPS)
        CLF_TRY(write_batch(writer, err));
    rows.samples = tiff->buffer + tiff->used;
    for (int64_t plane = 0; plane < tiff->planes; plane++)
        if (!LIST_PUSH(tiff->strip_of_job, strip_of(tiff, rows, plane)) ||
            !LIST_PUSH(tiff->jobs, (strip_job){page_view(tiff, rows, plane)}))
            return OUT_OF_MEMORY(err);
    return CLF_OK;
}

static clf_status collect_for_compression(clf_writer *writer, row_run rows, clf_error *err)
{
    tiff_writer *tiff = writer->state;
    while (rows.count > 0) {
        const int64_t into_strip = rows.first % tiff->strips.rows;
        if (into_strip == 0)
            CLF_TRY(start_strip(writer, rows, err));
        const int64_t count = clf_min(rows.count, tiff->strips.rows - into_strip);
        const size_t bytes = (size_t)(count * writer->shape.y_stride);
        memcpy(tiff->buffer + tiff->used, rows.samples, bytes);
        tiff->used += bytes;
        rows.samples += bytes;
        rows.first += count;
        rows.count -= count;
    }
    return CLF_OK;
}

clf_status tiff_write(clf_writer *writer, slab part, const void *samples, clf_error *err)
{
    const tiff_writer *tiff = writer->state;
    const clf_image *shape = &writer->shape;
    const bool is_volume = shape->depth > 1;
    for (int64_t i = 0; i < (is_volume ? part.count : 1); i++) {
        const char *slice = (const char *)samples + i * shape->z_stride;
        const row_run rows = is_volume
                                 ? (row_run){part.frame, part.first + i, 0, shape->height, slice}
                                 : (row_run){part.frame, 0, part.first, part.count, slice};
        CLF_TRY(tiff->strips.compression == COMPRESSION_NONE
                    ? write_uncompressed(writer, rows, err)
                    : collect_for_compression(writer, rows, err));
    }
    return CLF_OK;
}

clf_status tiff_finish(clf_writer *writer, clf_error *err)
{
    const tiff_writer *tiff = writer->state;
    if (tiff->jobs.count > 0)
        CLF_TRY(write_batch(writer, err));
    return write_directories(writer->output.file, &tiff->output, &tiff->strips,
                             strcmp(writer->extension, "btf") == 0, err);
}

void tiff_close_writer(clf_writer *writer)
{
    tiff_writer *tiff = writer->state;
    forget_jobs(tiff);
    free(tiff->jobs.at);
    free(tiff->strip_of_job.at);
    free(tiff->strips.offsets);
    free(tiff->strips.bytes);
    free(tiff->buffer);
}
