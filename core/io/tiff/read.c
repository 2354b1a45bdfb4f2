/* Reads the pages of a TIFF as the frames, slices and channels of an image. */
#include "io/tiff/internal.h"

#include <limits.h>
#include <stdlib.h>

/* A band is a strip, or a row of tiles. A single picture does not stream if its bands are larger
 * than this, because each slab would decode a whole band again. */
enum { MAX_BAND_BYTES = 32 << 20 };

typedef struct tiff_reader {
    tiff_file file;
    other_file other;
    tiff_image image;
    page_decoder decoder;
} tiff_reader;

/* Makes a page the current one of its file, and gives that file. */
static clf_status select_place(clf_reader *reader, const page_place *place, tiff_file **file,
                               clf_error *err)
{
    tiff_reader *tiff = reader->state;
    *file = place->file ? &tiff->other.file : &tiff->file;
    if (place->file)
        CLF_TRY(other_file_open(reader, place->file, &tiff->other, err));
    return tiff_select_page(*file, place->directory, err);
}

static const char *text_tag(const tiff_source *source, uint16_t id)
{
    const tag found = find_tag(source->tags, id);
    return source_text(source, found.offset, found.value_bytes == 1 ? (size_t)found.count : 0);
}

static clf_status start_source(tiff_source *source, clf_error *err)
{
    const tiff_file *file = source->file;
    while (file->pages.at[source->first_page].is_preview)
        if ((size_t)++source->first_page == file->pages.count)
            return BAD_FILE(err, "its pages are all previews, as in a camera's raw file");
    source->tags = tiff_directory(file, source->first_page);
    source->description = text_tag(source, TAG_DESCRIPTION);
    source->software = text_tag(source, TAG_SOFTWARE);
    if (dialect_of(source) != &plain_dialect)
        return CLF_OK;
    tiff_source captioned = *source;
    captioned.description = second_description(source, source->tags);
    captioned.has_caption = true;
    if (*captioned.description && dialect_of(&captioned) != &plain_dialect)
        *source = captioned;
    return CLF_OK;
}

static void set_shape(clf_reader *reader, const tiff_file *file)
{
    tiff_reader *tiff = reader->state;
    tiff_stack *stack = &tiff->image.stack;
    clf_image *shape = &reader->shape;
    shape->type = tiff->decoder.type;
    shape->width = tiff->decoder.page.width;
    shape->height = tiff->decoder.page.height;
    shape->depth = stack_extent(stack, AXIS_Z);
    shape->channels = stack_extent(stack, AXIS_C) * tiff->decoder.channels;
    shape->rank = shape->depth > 1 ? 3 : 2;
    if (stack->spacing[CLF_X] == 0)
        stack_take_resolution(stack, tiff->image.tags, NULL, NULL);
    memcpy(shape->spacing, stack->spacing, sizeof shape->spacing);
    reader->info.frames = stack_extent(stack, AXIS_T);
    reader->info.streams =
        shape->depth > 1 || tiff->image.is_bare || page_band_bytes(file) <= MAX_BAND_BYTES;
}

static clf_status open_image(clf_reader *reader, tiff_source *source, clf_error *err)
{
    tiff_reader *tiff = reader->state;
    CLF_TRY(start_source(source, err));
    const tiff_dialect *dialect = dialect_of(source);
    CLF_TRY(choose_image(source, dialect, &tiff->image, err));
    tiff_file *file;
    CLF_TRY(select_place(reader, tiff->image.places, &file, err));
    tiff->decoder.stored.keeps_int32 = reader_keeps_int32(reader);
    CLF_TRY(page_prepare(file, dialect->holds_measurements, &tiff->decoder, err));
    if (dialect->calibrate)
        CLF_TRY(dialect->calibrate(source, &tiff->decoder, err));
    set_shape(reader, file);
    return take_metadata(source, dialect, &tiff->image, &tiff->decoder, err);
}

/* Warns if another TIFF follows this one, as it does when several are sent down a pipe. */
static void notice_next_file(const clf_reader *reader, const tiff_file *file)
{
    /* Some writers pad a file to a round length, or leave a few unused values at its end. */
    enum { MOST_PADDING = 32 };
    const int64_t end = tiff_content_end(file);
    char tail[MOST_PADDING + SIGNATURE_BYTES];
    if (!tiff_read_at(file, end, tail, sizeof tail))
        return;
    size_t padding = 0;
    while (padding < MOST_PADDING && !tiff_format.recognises(tail + padding))
        padding++;
    reader_notice_next_file(reader, tail + padding);
}

clf_status tiff_open_reader(clf_reader *reader, clf_error *err)
{
    tiff_reader *tiff = reader->state = calloc(1, sizeof *tiff);
    if (!tiff)
        return OUT_OF_MEMORY(err);
    CLF_TRY(tiff_open(&tiff->file, &reader->input, err));
    CLF_TRY(tiff_list_pages(&tiff->file, err));
    tiff_source source = {reader, &tiff->file};
    const clf_status status = open_image(reader, &source, err);
    if (!status && !tiff->image.is_bare)
        notice_next_file(reader, &tiff->file);
    tiff->image.series = NULL;
    free(source.series.at);
    free(source.runs.at);
    return status;
}

/* Reads rows of the plane at the coordinates `at`, from the row at[AXIS_Y] on. */
static clf_status read_plane(clf_reader *reader, const int64_t at[AXIS_COUNT], const clf_image *to,
                             clf_error *err)
{
    const tiff_reader *tiff = reader->state;
    const page_format *page = &tiff->decoder.page;
    const int64_t index = stack_index(&tiff->image.stack, at);
    const int planes = page->is_planar ? page->samples : 1;
    const uint16_t plane = (uint16_t)(index % planes);
    const page_place *place = &tiff->image.places[index / planes];
    tiff_file *file;
    CLF_TRY(select_place(reader, place, &file, err));
    const page_format found = page_format_of(file);
    if (!is_same_format(&found, page))
        return BAD_FILE(err, "the file changed while it was being read");
    if (!tiff->image.is_bare)
        return page_read(reader, file, &tiff->decoder, plane, at[AXIS_Y], to, err);
    const int64_t row_bytes =
        (int64_t)page->width * (page->samples / planes) * page->bits / CHAR_BIT;
    const int64_t row = (place->pages_after * planes + plane) * page->height + at[AXIS_Y];
    const int64_t offset = (int64_t)TIFFGetStrileOffset(file->handle, 0) + row * row_bytes;
    return page_read_bare(reader, file, &tiff->decoder, plane, offset, to, err);
}

clf_status tiff_read(clf_reader *reader, slab part, void *samples, clf_error *err)
{
    const tiff_reader *tiff = reader->state;
    const clf_image *shape = &reader->shape;
    const bool is_volume = shape->depth > 1;
    const int64_t size = (int64_t)clf_type_size(shape->type);
    clf_image to = {.type = shape->type,
                    .width = shape->width,
                    .height = is_volume ? shape->height : part.count,
                    .channels = tiff->decoder.channels,
                    .x_stride = shape->channels * size,
                    .y_stride = shape->width * shape->channels * size};
    /* Each plane fills `to.channels` neighbouring channels of the image. */
    const int64_t planes_per_slice = shape->channels / to.channels;
    for (int64_t z = 0; z < (is_volume ? part.count : 1); z++) {
        for (int64_t plane = 0; plane < planes_per_slice; plane++) {
            const int64_t at[AXIS_COUNT] = {[AXIS_T] = part.frame,
                                            [AXIS_Z] = is_volume ? part.first + z : 0,
                                            [AXIS_Y] = is_volume ? 0 : part.first,
                                            [AXIS_C] = plane};
            to.data = (char *)samples + z * to.height * to.y_stride + plane * to.channels * size;
            CLF_TRY(read_plane(reader, at, &to, err));
        }
    }
    return CLF_OK;
}

void tiff_close_reader(clf_reader *reader)
{
    tiff_reader *tiff = reader->state;
    other_file_close(&tiff->other);
    tiff_close(&tiff->file);
    free(tiff->image.places);
}
