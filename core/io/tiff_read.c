/* Reads the pages of a TIFF as frames, slices and channels. */
#include "tiff_format.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A picture whose strips are larger would be decoded over and over if it streamed. */
enum { MOST_BAND_BYTES = 32 << 20 };

typedef struct tiff_reader {
    tiff_file file;
    page_decoder decoder;
    tiff_stack stack;
} tiff_reader;

static bool is_same_format(const page_format *a, const page_format *b)
{
    return a->samples == b->samples && a->bits == b->bits && a->sample_format == b->sample_format &&
           a->photometric == b->photometric && a->is_planar == b->is_planar;
}

static clf_status add_page(tiff_file *file, page_format *first, clf_error *err)
{
    const page_format page = page_format_of(file);
    if (file->page_count == 0)
        *first = page;
    if (page.width != first->width || page.height != first->height)
        return BAD_FILE(err,
                        "its pages differ in size, so they are no volume: page 1 is %ux%u and page "
                        "%" PRId64 " is %ux%u. Save the one that you want by itself",
                        first->width, first->height, file->page_count + 1, page.width, page.height);
    if (!is_same_format(&page, first))
        return BAD_FILE(err, "page %" PRId64 " differs from page 1 in its channels or type",
                        file->page_count + 1);
    if (file->page_count == MAX_PAGES)
        return BAD_FILE(err, "the file changed while it was being read");
    file->pages[file->page_count++] = TIFFCurrentDirOffset(file->handle);
    return CLF_OK;
}

/* Thumbnails, the coarse levels of a pyramid, and masks are no pages. */
static clf_status list_pages(const clf_reader *reader, tiff_file *file, clf_error *err)
{
    if (!(file->pages = malloc(MAX_PAGES * sizeof *file->pages)))
        return OUT_OF_MEMORY(err);
    for (page_format first = {0};;) {
        uint32_t kind = 0;
        TIFFGetField(file->handle, TIFFTAG_SUBFILETYPE, &kind);
        if (!(kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK))) {
            CLF_TRY(add_page(file, &first, err));
            CLF_TRY(page_check_blocks(reader, file, err));
        }
        file->has_lost_data = false;
        if (TIFFLastDirectory(file->handle))
            break;
        if (!TIFFReadDirectory(file->handle))
            return BAD_FILE(err, "it is cut short or damaged after page %" PRId64,
                            file->page_count);
    }
    if (file->page_count == 0)
        return BAD_FILE(err, "its pages are all previews, as in a camera's raw file");
    return tiff_turn_to(file, 0, err);
}

static clf_status keep_style(clf_reader *reader, tiff_reader *t, clf_error *err)
{
    const page_decoder *d = &t->decoder;
    tiff_style *style = &t->stack.style;
    style->channels = reader->shape.channels;
    style->samples = d->has_palette ? 3 : d->page.samples;
    style->photometric = d->has_palette ? PHOTOMETRIC_RGB
                         : d->inverts || d->page.photometric == PHOTOMETRIC_PALETTE
                             ? PHOTOMETRIC_MINISBLACK
                             : d->page.photometric;
    if (style->samples != style->channels && style->photometric != PHOTOMETRIC_MINISWHITE)
        style->photometric = PHOTOMETRIC_MINISBLACK;
    if (style->samples != style->channels)
        style->samples = 1;
    uint16_t extra_count = 0, *extras;
    if (TIFFGetField(t->file.handle, TIFFTAG_EXTRASAMPLES, &extra_count, &extras) && extra_count)
        style->extra = extras[0];
    TIFFGetField(t->file.handle, TIFFTAG_ORIENTATION, &style->orientation);
    clf_metadata **metadata = &reader->shape.metadata;
    uint32_t profile_bytes;
    const void *profile;
    if (TIFFGetField(t->file.handle, TIFFTAG_ICCPROFILE, &profile_bytes, &profile))
        CLF_TRY(clf_metadata_set(metadata, CLF_ICC_PROFILE, profile, profile_bytes, err));
    if (style->photometric == PHOTOMETRIC_SEPARATED && style->samples == 4)
        CLF_TRY(mark_cmyk(&reader->shape, err));
    if (*t->stack.unit)
        CLF_TRY(clf_metadata_set(metadata, CLF_SPACING_UNIT, t->stack.unit, strlen(t->stack.unit),
                                 err));
    return clf_metadata_set(metadata, STYLE_KEY, style, sizeof *style, err);
}

clf_status tiff_open_reader(clf_reader *reader, clf_error *err)
{
    tiff_reader *t = reader->state = calloc(1, sizeof *t);
    if (!t)
        return OUT_OF_MEMORY(err);
    CLF_TRY(tiff_count_directories(reader, err));
    errno = 0;
    /* Not mapped, since mapped pages count as the process's memory. */
    CLF_TRY(tiff_open(&t->file, reader->file, "rm", err));
    CLF_TRY(list_pages(reader, &t->file, err));
    /* ImageJ's palette only colours the display of measurements. */
    const char *description = "";
    TIFFGetField(t->file.handle, TIFFTAG_IMAGEDESCRIPTION, &description);
    CLF_TRY(page_prepare(&t->file, is_imagej(description), &t->decoder, err));
    CLF_TRY(stack_describe(reader, &t->file, &t->decoder.page, &t->stack, err));

    clf_image *shape = &reader->shape;
    shape->type = t->decoder.type;
    shape->width = t->decoder.page.width;
    shape->height = t->decoder.page.height;
    shape->depth = stack_extent(&t->stack, AXIS_Z);
    shape->channels = stack_extent(&t->stack, AXIS_C) * t->decoder.channels;
    shape->rank = shape->depth > 1 ? 3 : 2;
    memcpy(shape->spacing, t->stack.spacing, sizeof shape->spacing);
    reader->info.frames = stack_extent(&t->stack, AXIS_T);
    reader->info.streams = shape->depth > 1 || page_band_bytes(&t->file) <= MOST_BAND_BYTES;
    reader->data_offset = (int64_t)TIFFGetStrileOffset(t->file.handle, 0);
    return keep_style(reader, t, err);
}

static clf_status read_contiguous(clf_reader *reader, const tiff_reader *t, int64_t page,
                                  int64_t first_row, const clf_image *to, clf_error *err)
{
    const encoding stored = {t->decoder.stored.element, TIFFIsByteSwapped(t->file.handle)};
    const size_t count = (size_t)(to->width * to->channels),
                 bytes = count * (size_t)stored.element->bytes;
    const int64_t offset = (page * t->decoder.page.height + first_row) * (int64_t)bytes;
    if (fseeko(reader->file, reader->data_offset + offset, SEEK_SET))
        return BAD_FILE(err, "%s", strerror(errno));
    const size_t pixel_bytes = (size_t)to->channels * clf_type_size(to->type);
    char *elements = malloc(bytes), *decoded = malloc((size_t)to->width * pixel_bytes);
    clf_status status = elements && decoded ? CLF_OK : OUT_OF_MEMORY(err);
    for (int64_t y = 0; !status && y < to->height; y++) {
        if ((status = reader_bytes(reader, elements, bytes, err)))
            break;
        char *row = (char *)to->data + y * to->y_stride;
        const bool is_packed = to->x_stride == (int64_t)pixel_bytes;
        decode(reader, &stored, elements, count, is_packed ? row : decoded);
        for (int64_t x = 0; !is_packed && x < to->width; x++)
            memcpy(row + x * to->x_stride, decoded + (size_t)x * pixel_bytes, pixel_bytes);
    }
    free(elements);
    free(decoded);
    return status;
}

static clf_status read_plane(clf_reader *reader, const int64_t at[AXIS_COUNT], const clf_image *to,
                             clf_error *err)
{
    tiff_reader *t = reader->state;
    const int64_t position = stack_position(&t->stack, at);
    const int planes = t->decoder.page.is_planar ? t->decoder.page.samples : 1;
    const int64_t page = t->stack.page_of ? t->stack.page_of[position / planes] : position / planes;
    if (t->stack.is_contiguous)
        return read_contiguous(reader, t, page, at[AXIS_Y], to, err);
    CLF_TRY(tiff_turn_to(&t->file, page, err));
    /* The directory may have had a faulty tag that does not matter. */
    *t->file.complaint = '\0';
    t->file.has_lost_data = false;
    return page_read(reader, &t->file, &t->decoder, (uint16_t)(position % planes), at[AXIS_Y], to,
                     err);
}

clf_status tiff_read(clf_reader *reader, slab part, void *samples, clf_error *err)
{
    const tiff_reader *t = reader->state;
    const clf_image *shape = &reader->shape;
    const bool is_volume = shape->depth > 1;
    const int64_t size = (int64_t)clf_type_size(shape->type);
    clf_image to = {.type = shape->type,
                    .width = shape->width,
                    .height = is_volume ? shape->height : part.count,
                    .channels = t->decoder.channels,
                    .x_stride = shape->channels * size,
                    .y_stride = shape->width * shape->channels * size};
    errno = 0;
    for (int64_t z = 0; z < (is_volume ? part.count : 1); z++) {
        for (int64_t c = 0; c * to.channels < shape->channels; c++) {
            const int64_t at[AXIS_COUNT] = {part.frame, is_volume ? part.first + z : 0,
                                            is_volume ? 0 : part.first, 0, c};
            to.data = (char *)samples + z * to.height * to.y_stride + c * to.channels * size;
            CLF_TRY(read_plane(reader, at, &to, err));
        }
    }
    return CLF_OK;
}

void tiff_close_reader(clf_reader *reader)
{
    tiff_reader *t = reader->state;
    tiff_close(&t->file);
    free(t->stack.page_of);
}
