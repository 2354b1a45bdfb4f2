/* Writes an uncompressed TIFF: a plain picture, an ImageJ hyperstack, or an OME-TIFF.
 *
 * ImageJ assumes that the samples of a stack's pages follow one another with no gap. All the
 * directories are therefore written first, and each gets the offset of its strip when that is
 * written. */
#include "io/tiff/internal.h"

#include <stdlib.h>

/* This is ImageJ's order of the axes, fastest first, and our default for OME. */
#define DEFAULT_ORDER "XYCZT"

/* To choose between classic TIFF and BigTIFF, the file's size is estimated with this allowance for
 * each directory, and this factor for the tables of strips. */
enum { DIRECTORY_BYTES = 512 };
#define STRIP_TABLE_FACTOR 1.001

/* A single picture is cut into strips of about this size. A page of a stack is one strip. */
enum { PICTURE_STRIP_BYTES = 1 << 16 };

/* A picture with more channels than this gets a page for each. */
enum { MAX_SAMPLES = 1 << 12 };

typedef struct tiff_writer {
    tiff_file file;
    tiff_stack stack;
    char *plane; /* One channel of a slice is gathered here. */
} tiff_writer;

/* Returns whether ".ome" comes before the path's extension, in any case. */
static bool has_ome_name(const char *path)
{
    const char *extension = strrchr(path, '.');
    char infix[sizeof ".ome"] = "";
    const size_t length = sizeof infix - 1;
    if ((size_t)(extension - path) >= length)
        memcpy(infix, extension - length, length);
    return same_name(infix, ".ome");
}

/* Chooses the dialect and how channels map to pages. An image that came from a TIFF is stored as
 * it was, if it has as many channels as before. Otherwise a single picture has all its channels
 * in one page, and a stack has a page for each channel unless they are 8-bit colour or CMYK. */
static tiff_style style_for(const clf_writer *writer)
{
    const clf_image *shape = &writer->shape;
    tiff_style style = {0};
    size_t bytes;
    const void *inherited = clf_metadata_get(shape->metadata, STYLE_KEY, &bytes);
    if (inherited && bytes == sizeof style)
        memcpy(&style, inherited, bytes);
    if (has_ome_name(writer->path) && !*style.ome_order)
        memcpy(style.ome_order, DEFAULT_ORDER, sizeof style.ome_order);
    /* OME has no type for f16, so such an image falls back to ImageJ's description. */
    if (shape->type == CLF_F16)
        *style.ome_order = '\0';
    if (style.samples && style.channels == shape->channels)
        return style;
    if (is_cmyk(shape)) {
        style.samples = 4;
        style.photometric = PHOTOMETRIC_SEPARATED;
        return style;
    }
    const bool is_picture = shape->depth == 1 && writer->frames == 1 && !*style.ome_order;
    const bool is_colour =
        (shape->channels == 3 || shape->channels == 4) && (is_picture || shape->type == CLF_U8);
    style.samples =
        is_colour || (is_picture && shape->channels <= MAX_SAMPLES) ? (uint16_t)shape->channels : 1;
    style.photometric = is_colour ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK;
    style.extra = shape->channels == 2 || shape->channels == 4 ? EXTRASAMPLE_UNASSALPHA
                                                               : EXTRASAMPLE_UNSPECIFIED;
    return style;
}

static tiff_stack stack_for(const clf_writer *writer)
{
    const clf_image *shape = &writer->shape;
    tiff_stack stack = {.style = style_for(writer)};
    const int64_t extents[AXIS_COUNT] = {[AXIS_T] = writer->frames,
                                         [AXIS_Z] = shape->depth,
                                         [AXIS_C] = shape->channels / stack.style.samples};
    const char *order = *stack.style.ome_order ? stack.style.ome_order : DEFAULT_ORDER;
    for (const char *letter = order + strlen(DEFAULT_ORDER) - 1; letter >= order + strlen("XY");
         letter--)
        stack_add(&stack, axis_of(*letter), extents[axis_of(*letter)]);
    const char *unit = clf_metadata_get(shape->metadata, CLF_SPACING_UNIT, NULL);
    for (int axis = 0; axis < CLF_AXES; axis++)
        stack_set_spacing(&stack, axis, shape->spacing[axis], unit ? unit : "");
    return stack;
}

clf_status tiff_check(const clf_writer *writer, clf_error *err)
{
    const clf_image *shape = &writer->shape;
    const double pages = (double)writer->frames * (double)shape->depth * (double)shape->channels /
                         style_for(writer).samples;
    if (pages > MAX_PAGES - 1)
        return BAD_IMAGE(err, "a TIFF gets fewer than 2^20 pages; write .npy or .nii instead");
    if (shape->type == CLF_F16 && has_ome_name(writer->path))
        return BAD_IMAGE(err, "OME-TIFF cannot hold f16; end the pipeline with 'convert type=f32'");
    return CLF_OK;
}

static uint16_t resolution_unit(const tiff_stack *stack)
{
    return strcmp(stack->unit, "inch") == 0 ? RESUNIT_INCH
           : strcmp(stack->unit, "cm") == 0 ? RESUNIT_CENTIMETER
                                            : RESUNIT_NONE;
}

/* Gives the first page a description. A plain picture gets none, unless it has a unit that only
 * ImageJ's description can name. */
static clf_status set_description(const tiff_writer *tiff, const clf_image *shape, clf_error *err)
{
    const tiff_stack *stack = &tiff->stack;
    text description = {0};
    if (*stack->style.ome_order)
        ome_write(&description, stack, shape);
    else if (stack->count > 0 || (*stack->unit && resolution_unit(stack) == RESUNIT_NONE))
        imagej_write(&description, stack);
    const bool is_set =
        !description.failed &&
        (description.length == 0 ||
         TIFFSetField(tiff->file.handle, TIFFTAG_IMAGEDESCRIPTION, description.chars));
    free(description.chars);
    return is_set ? CLF_OK : OUT_OF_MEMORY(err);
}

/* Returns how many of a pixel's samples make its colour. TIFF calls the others extra samples. */
static int colours_of(const tiff_style *style)
{
    return style->photometric == PHOTOMETRIC_RGB         ? 3
           : style->photometric == PHOTOMETRIC_SEPARATED ? 4
                                                         : 1;
}

/* Sets the tags that every page has, in the directory that is being written. */
static void set_tags(const tiff_writer *tiff, const clf_image *shape)
{
    TIFF *handle = tiff->file.handle;
    const tiff_style *style = &tiff->stack.style;
    const int64_t strip_rows =
        tiff->stack.count ? shape->height : PICTURE_STRIP_BYTES / shape->y_stride + 1;
    TIFFSetField(handle, TIFFTAG_IMAGEWIDTH, (uint32_t)shape->width);
    TIFFSetField(handle, TIFFTAG_IMAGELENGTH, (uint32_t)shape->height);
    TIFFSetField(handle, TIFFTAG_ROWSPERSTRIP, (uint32_t)strip_rows);
    TIFFSetField(handle, TIFFTAG_BITSPERSAMPLE, 8 * (int)clf_type_size(shape->type));
    TIFFSetField(handle, TIFFTAG_SAMPLEFORMAT,
                 clf_type_is_float(shape->type) ? SAMPLEFORMAT_IEEEFP
                 : shape->type == CLF_I16       ? SAMPLEFORMAT_INT
                                                : SAMPLEFORMAT_UINT);
    TIFFSetField(handle, TIFFTAG_SAMPLESPERPIXEL, style->samples);
    TIFFSetField(handle, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(handle, TIFFTAG_PHOTOMETRIC, style->photometric);
    const int extra_count = style->samples - colours_of(style);
    if (extra_count > 0 && extra_count <= MAX_SAMPLES)
        TIFFSetField(handle, TIFFTAG_EXTRASAMPLES, extra_count,
                     (uint16_t[MAX_SAMPLES]){style->extra});
    if (style->orientation)
        TIFFSetField(handle, TIFFTAG_ORIENTATION, style->orientation);
    if (tiff->stack.spacing[CLF_X] > 0 && tiff->stack.spacing[CLF_Y] > 0) {
        TIFFSetField(handle, TIFFTAG_XRESOLUTION, 1 / tiff->stack.spacing[CLF_X]);
        TIFFSetField(handle, TIFFTAG_YRESOLUTION, 1 / tiff->stack.spacing[CLF_Y]);
        TIFFSetField(handle, TIFFTAG_RESOLUTIONUNIT, resolution_unit(&tiff->stack));
    }
}

/* Writes a directory for each page, with no strips yet, and then reads them back to learn their
 * offsets. */
static bool write_directories(tiff_writer *tiff, const clf_image *shape)
{
    TIFF *handle = tiff->file.handle;
    for (int64_t page = 0; page < tiff->file.page_count; page++) {
        set_tags(tiff, shape);
        if (!TIFFDeferStrileArrayWriting(handle) || !TIFFWriteCheck(handle, false, "clfilter") ||
            !TIFFWriteDirectory(handle))
            return false;
    }
    for (int64_t page = 0; page < tiff->file.page_count; page++) {
        if (!(page ? TIFFReadDirectory(handle) : TIFFSetDirectory(handle, 0)))
            return false;
        tiff->file.pages[page] = TIFFCurrentDirOffset(handle);
    }
    return true;
}

clf_status tiff_begin(clf_writer *writer, clf_error *err)
{
    tiff_writer *tiff = writer->state = calloc(1, sizeof *tiff);
    if (!tiff)
        return OUT_OF_MEMORY(err);
    const clf_image *shape = &writer->shape;
    tiff->stack = stack_for(writer);
    const int64_t pages = tiff->file.page_count = stack_plane_count(&tiff->stack);
    size_t profile_bytes;
    const void *profile =
        icc_profile_for(&writer->shape, colours_of(&tiff->stack.style), &profile_bytes);
    const double bytes =
        (double)writer->frames * (double)clf_image_bytes(shape) * STRIP_TABLE_FACTOR +
        (double)(pages + 1) * DIRECTORY_BYTES + (double)profile_bytes;
    const bool is_big = bytes > UINT32_MAX || strcmp(writer->extension, "btf") == 0;
    errno = 0;
    /* "c" keeps libtiff from cutting the strips of a directory that it reads back. */
    CLF_TRY(tiff_open(&tiff->file, writer->output.file, is_big ? "w8c" : "wc", err));
    CLF_TRY(set_description(tiff, shape, err));
    if (profile &&
        !TIFFSetField(tiff->file.handle, TIFFTAG_ICCPROFILE, (uint32_t)profile_bytes, profile))
        return tiff_failure(&tiff->file, err);
    writer->streams = shape->depth > 1 || pages == 1;
    if (pages == 1) {
        set_tags(tiff, shape);
        return CLF_OK;
    }
    tiff->file.pages = calloc((size_t)pages, sizeof *tiff->file.pages);
    tiff->plane = malloc((size_t)shape->z_stride);
    if (!tiff->file.pages || !tiff->plane)
        return OUT_OF_MEMORY(err);
    return write_directories(tiff, shape) ? CLF_OK : tiff_failure(&tiff->file, err);
}

/* Writes the pages of one slice: a page for each channel, or one for all. */
static clf_status write_slice(const tiff_writer *tiff, const clf_image *shape, int64_t frame,
                              int64_t z, const char *samples, clf_error *err)
{
    const int64_t planes = stack_extent(&tiff->stack, AXIS_C);
    const clf_image to = {
        .data = tiff->plane, .type = shape->type, .width = shape->width, .height = shape->height};
    for (int64_t c = 0; c < planes; c++) {
        clf_image from = to;
        from.data = (char *)samples + c * shape->channel_stride;
        from.x_stride = shape->x_stride;
        if (planes > 1)
            CLF_TRY(clf_image_copy(&from, &to, err));
        CLF_TRY(tiff_select_page(
            &tiff->file, stack_position(&tiff->stack, (int64_t[]){frame, z, 0, 0, c}), err));
        if (TIFFWriteRawStrip(tiff->file.handle, 0, planes > 1 ? to.data : from.data,
                              shape->z_stride / planes) < 0 ||
            !TIFFForceStrileArrayWriting(tiff->file.handle))
            return tiff_failure(&tiff->file, err);
    }
    return CLF_OK;
}

clf_status tiff_write(clf_writer *writer, slab part, const void *samples, clf_error *err)
{
    const tiff_writer *tiff = writer->state;
    const clf_image *shape = &writer->shape;
    errno = 0;
    if (tiff->file.page_count > 1 && shape->depth == 1)
        return write_slice(tiff, shape, part.frame, 0, samples, err);
    for (int64_t i = 0; i < part.count; i++) {
        char *slice_or_row = (char *)samples + (size_t)i * slab_axis_stride(shape);
        if (shape->depth > 1)
            CLF_TRY(write_slice(tiff, shape, part.frame, part.first + i, slice_or_row, err));
        else if (TIFFWriteScanline(tiff->file.handle, slice_or_row, (uint32_t)(part.first + i), 0) <
                 0)
            return tiff_failure(&tiff->file, err);
    }
    return CLF_OK;
}

clf_status tiff_finish(clf_writer *writer, clf_error *err)
{
    const tiff_writer *tiff = writer->state;
    errno = 0;
    /* A tag that could not be set has left a message, although the flush succeeds. */
    return TIFFFlush(tiff->file.handle) && !*tiff->file.message ? CLF_OK
                                                                : tiff_failure(&tiff->file, err);
}

void tiff_close_writer(clf_writer *writer)
{
    tiff_writer *tiff = writer->state;
    tiff_close(&tiff->file);
    free(tiff->plane);
}
