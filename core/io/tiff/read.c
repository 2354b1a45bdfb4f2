/* Reads the pages of a TIFF as the frames, slices and channels of an image. The top of internal.h
 * explains directories, pages, planes and stacks. */
#include "io/tiff/internal.h"

#include <inttypes.h>
#include <stdlib.h>

/* A band is a strip, or a row of tiles. A single picture does not stream if its bands are larger
 * than this, because each slab would decode a whole band again. */
enum { MAX_BAND_BYTES = 32 << 20 };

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

/* Adds the current directory to the pages, and checks that it has the format of the first. */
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
    /* A file with too many pages was refused on opening, so this one has grown since. */
    if (file->page_count == MAX_PAGES)
        return BAD_FILE(err, "the file changed while it was being read");
    file->pages[file->page_count++] = TIFFCurrentDirOffset(file->handle);
    return CLF_OK;
}

/* Lists and checks the pages, and selects the first. Directories that hold thumbnails, masks or
 * the coarse levels of a pyramid are skipped. */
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
        /* No samples were read yet, so libtiff can only have complained of a faulty tag. */
        file->has_lost_data = false;
        if (TIFFLastDirectory(file->handle))
            break;
        if (!TIFFReadDirectory(file->handle))
            return BAD_FILE(err, "it is cut short or damaged after page %" PRId64,
                            file->page_count);
    }
    if (file->page_count == 0)
        return BAD_FILE(err, "its pages are all previews, as in a camera's raw file");
    return tiff_select_page(file, 0, err);
}

/* Stores the style, the ICC profile, the CMYK mark and the unit in the image's metadata. The style
 * tells a writer how this file arranged its channels; its `samples` is TIFF's samples per pixel. */
static clf_status store_metadata(clf_reader *reader, tiff_reader *tiff, clf_error *err)
{
    const page_decoder *decoder = &tiff->decoder;
    tiff_style *style = &tiff->stack.style;
    style->channels = reader->shape.channels;
    /* The style describes the samples as they are once a palette or an inversion is applied. */
    style->samples = decoder->has_palette ? 3 : decoder->page.samples;
    style->photometric = decoder->page.photometric;
    if (decoder->has_palette)
        style->photometric = PHOTOMETRIC_RGB;
    else if (decoder->inverts || style->photometric == PHOTOMETRIC_PALETTE)
        style->photometric = PHOTOMETRIC_MINISBLACK;
    /* Channels that come from several pages are written with a grey page for each. A page that is
     * still min-is-white here was not inverted, and must stay so to keep its appearance. */
    if (style->samples != style->channels) {
        style->samples = 1;
        if (style->photometric != PHOTOMETRIC_MINISWHITE)
            style->photometric = PHOTOMETRIC_MINISBLACK;
    }
    uint16_t extra_count = 0, *extras;
    if (TIFFGetField(tiff->file.handle, TIFFTAG_EXTRASAMPLES, &extra_count, &extras) && extra_count)
        style->extra = extras[0];
    TIFFGetField(tiff->file.handle, TIFFTAG_ORIENTATION, &style->orientation);
    clf_metadata **metadata = &reader->shape.metadata;
    uint32_t profile_bytes;
    const void *profile;
    if (TIFFGetField(tiff->file.handle, TIFFTAG_ICCPROFILE, &profile_bytes, &profile))
        CLF_TRY(clf_metadata_set(metadata, CLF_ICC_PROFILE, profile, profile_bytes, err));
    if (style->photometric == PHOTOMETRIC_SEPARATED && style->samples == 4)
        CLF_TRY(mark_as_cmyk(&reader->shape, err));
    if (*tiff->stack.unit)
        CLF_TRY(clf_metadata_set(metadata, CLF_SPACING_UNIT, tiff->stack.unit,
                                 strlen(tiff->stack.unit), err));
    return clf_metadata_set(metadata, STYLE_KEY, style, sizeof *style, err);
}

clf_status tiff_open_reader(clf_reader *reader, clf_error *err)
{
    tiff_reader *tiff = reader->state = calloc(1, sizeof *tiff);
    if (!tiff)
        return OUT_OF_MEMORY(err);
    CLF_TRY(tiff_check_directory_count(reader, err));
    errno = 0; /* tiff_failure takes any errno to be the cause. */
    /* The "m" stops libtiff from mapping the file, which would count as the process's memory. */
    CLF_TRY(tiff_open(&tiff->file, reader->input.file, "rm", err));
    CLF_TRY(list_pages(reader, &tiff->file, err));
    /* In an ImageJ file the samples are measurements, and a palette only colours their display. */
    const char *description = "";
    TIFFGetField(tiff->file.handle, TIFFTAG_IMAGEDESCRIPTION, &description);
    CLF_TRY(page_prepare(&tiff->file, is_imagej(description), &tiff->decoder, err));
    CLF_TRY(stack_describe(reader, &tiff->file, &tiff->decoder.page, &tiff->stack, err));

    clf_image *shape = &reader->shape;
    shape->type = tiff->decoder.type;
    shape->width = tiff->decoder.page.width;
    shape->height = tiff->decoder.page.height;
    shape->depth = stack_extent(&tiff->stack, AXIS_Z);
    shape->channels = stack_extent(&tiff->stack, AXIS_C) * tiff->decoder.channels;
    shape->rank = shape->depth > 1 ? 3 : 2;
    memcpy(shape->spacing, tiff->stack.spacing, sizeof shape->spacing);
    reader->info.frames = stack_extent(&tiff->stack, AXIS_T);
    reader->info.streams = shape->depth > 1 || page_band_bytes(&tiff->file) <= MAX_BAND_BYTES;
    reader->data_offset = (int64_t)TIFFGetStrileOffset(tiff->file.handle, 0);
    return store_metadata(reader, tiff, err);
}

/* Reads rows of a page straight from the file. This serves files such as ImageJ's large stacks, in
 * which only the first page has a directory, and the samples of all others follow its own. */
static clf_status read_contiguous(clf_reader *reader, const tiff_reader *tiff, int64_t page,
                                  int64_t first_row, const clf_image *to, clf_error *err)
{
    const encoding stored = {tiff->decoder.stored.element, TIFFIsByteSwapped(tiff->file.handle)};
    const size_t count = (size_t)(to->width * to->channels),
                 bytes = count * (size_t)stored.element->bytes;
    const int64_t offset = (page * tiff->decoder.page.height + first_row) * (int64_t)bytes;
    CLF_TRY(reader_seek(reader, reader->data_offset + offset, err));
    const size_t pixel_bytes = (size_t)to->channels * clf_type_size(to->type);
    char *elements = malloc(bytes), *decoded = malloc((size_t)to->width * pixel_bytes);
    clf_status status = elements && decoded ? CLF_OK : OUT_OF_MEMORY(err);
    for (int64_t y = 0; !status && y < to->height; y++) {
        status = reader_read_bytes(reader, elements, bytes, err);
        if (status)
            break;
        char *row = (char *)to->data + y * to->y_stride;
        const bool is_packed = to->x_stride == (int64_t)pixel_bytes;
        decode_elements(reader, &stored, elements, count, is_packed ? row : decoded);
        for (int64_t x = 0; !is_packed && x < to->width; x++)
            memcpy(row + x * to->x_stride, decoded + (size_t)x * pixel_bytes, pixel_bytes);
    }
    free(elements);
    free(decoded);
    return status;
}

/* Reads rows of the plane at the coordinates `at`, from the row at[AXIS_Y] on. */
static clf_status read_plane(clf_reader *reader, const int64_t at[AXIS_COUNT], const clf_image *to,
                             clf_error *err)
{
    tiff_reader *tiff = reader->state;
    const int64_t position = stack_position(&tiff->stack, at);
    const int planes = tiff->decoder.page.is_planar ? tiff->decoder.page.samples : 1;
    const int64_t page =
        tiff->stack.page_of ? tiff->stack.page_of[position / planes] : position / planes;
    if (tiff->stack.is_contiguous)
        return read_contiguous(reader, tiff, page, at[AXIS_Y], to, err);
    CLF_TRY(tiff_select_page(&tiff->file, page, err));
    /* Forget any error from reading the directory, which may have a faulty tag that does not
     * matter. */
    *tiff->file.message = '\0';
    tiff->file.has_lost_data = false;
    return page_read(reader, &tiff->file, &tiff->decoder, (uint16_t)(position % planes), at[AXIS_Y],
                     to, err);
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
    errno = 0; /* tiff_failure takes any errno to be the cause. */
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
    tiff_close(&tiff->file);
    free(tiff->stack.page_of);
}
