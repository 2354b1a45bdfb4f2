/* Writes uncompressed TIFF: a plain picture, an ImageJ hyperstack, or OME-TIFF.
 *
 * ImageJ takes a stack's samples to follow one another with no gap. So all the directories are
 * written first, and each learns where its strips are afterwards.
 */
#include "tiff_format.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { DIRECTORY_BYTES = 512, PICTURE_STRIP_BYTES = 1 << 16, MAX_SAMPLES = 1 << 12 };

typedef struct tiff_writer {
    tiff_file file;
    tiff_stack stack;
    char *plane; /* one channel of a slice */
} tiff_writer;

static bool has_ome_name(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot - path >= 4 && strncasecmp(dot - 4, ".ome", 4) == 0;
}

/* A picture keeps its channels in one page. A stack gives each its own, unless they are RGB. */
static tiff_style style_for(const clf_writer *writer)
{
    const clf_image *shape = &writer->shape;
    tiff_style style = {0};
    size_t bytes;
    const void *kept = clf_metadata_get(shape->metadata, STYLE_KEY, &bytes);
    if (kept && bytes == sizeof style)
        memcpy(&style, kept, bytes);
    if (has_ome_name(writer->path) && !*style.ome_order)
        memcpy(style.ome_order, "XYCZT", sizeof style.ome_order);
    if (shape->type == CLF_F16) /* which OME lacks */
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
    const char *order = *stack.style.ome_order ? stack.style.ome_order : "XYCZT";
    for (const char *letter = order + 4; letter >= order + 2; letter--)
        stack_add(&stack, axis_of(*letter), extents[axis_of(*letter)]);
    const char *unit = clf_metadata_get(shape->metadata, CLF_SPACING_UNIT, NULL);
    for (int axis = 0; axis < CLF_AXES; axis++)
        stack_set_spacing(&stack, axis, shape->spacing[axis], unit ? unit : "");
    return stack;
}

clf_status tiff_check(const clf_writer *writer, clf_error *err)
{
    const clf_image *shape = &writer->shape;
    if ((double)writer->frames * (double)shape->depth * (double)shape->channels /
            style_for(writer).samples >
        MAX_PAGES - 1)
        return UNFIT(err, "a TIFF gets fewer than 2^20 pages; write .npy or .nii instead");
    if (shape->type == CLF_F16 && has_ome_name(writer->path))
        return UNFIT(err, "OME-TIFF cannot hold f16; end the pipeline with 'convert type=f32'");
    return CLF_OK;
}

static uint16_t resolution_unit(const tiff_stack *stack)
{
    return strcmp(stack->unit, "inch") == 0 ? RESUNIT_INCH
           : strcmp(stack->unit, "cm") == 0 ? RESUNIT_CENTIMETER
                                            : RESUNIT_NONE;
}

static clf_status set_description(const tiff_writer *t, const clf_image *shape, clf_error *err)
{
    const tiff_stack *stack = &t->stack;
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return OUT_OF_MEMORY(err);
    if (*stack->style.ome_order)
        ome_write(out, stack, shape);
    else if (stack->count > 0 || (*stack->unit && resolution_unit(stack) == RESUNIT_NONE))
        imagej_write(out, stack);
    const bool is_set =
        fclose(out) == 0 &&
        (length == 0 || TIFFSetField(t->file.handle, TIFFTAG_IMAGEDESCRIPTION, text));
    free(text);
    return is_set ? CLF_OK : OUT_OF_MEMORY(err);
}

static int colours_of(const tiff_style *style)
{
    return style->photometric == PHOTOMETRIC_RGB         ? 3
           : style->photometric == PHOTOMETRIC_SEPARATED ? 4
                                                         : 1;
}

static void set_tags(const tiff_writer *t, const clf_image *shape)
{
    TIFF *handle = t->file.handle;
    const tiff_style *style = &t->stack.style;
    const int64_t strip_rows =
        t->stack.count ? shape->height : PICTURE_STRIP_BYTES / shape->y_stride + 1;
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
    if (t->stack.spacing[CLF_X] > 0 && t->stack.spacing[CLF_Y] > 0) {
        TIFFSetField(handle, TIFFTAG_XRESOLUTION, 1 / t->stack.spacing[CLF_X]);
        TIFFSetField(handle, TIFFTAG_YRESOLUTION, 1 / t->stack.spacing[CLF_Y]);
        TIFFSetField(handle, TIFFTAG_RESOLUTIONUNIT, resolution_unit(&t->stack));
    }
}

static bool write_directories(tiff_writer *t, const clf_image *shape)
{
    TIFF *handle = t->file.handle;
    for (int64_t page = 0; page < t->file.page_count; page++) {
        set_tags(t, shape);
        if (!TIFFDeferStrileArrayWriting(handle) || !TIFFWriteCheck(handle, false, "clfilter") ||
            !TIFFWriteDirectory(handle))
            return false;
    }
    for (int64_t page = 0; page < t->file.page_count; page++) {
        if (!(page ? TIFFReadDirectory(handle) : TIFFSetDirectory(handle, 0)))
            return false;
        t->file.pages[page] = TIFFCurrentDirOffset(handle);
    }
    return true;
}

clf_status tiff_begin(clf_writer *writer, clf_error *err)
{
    tiff_writer *t = writer->state = calloc(1, sizeof *t);
    if (!t)
        return OUT_OF_MEMORY(err);
    const clf_image *shape = &writer->shape;
    t->stack = stack_for(writer);
    const int64_t pages = t->file.page_count = stack_extent(&t->stack, AXIS_COUNT);
    size_t profile_bytes;
    const void *profile = writer_profile(writer, colours_of(&t->stack.style), &profile_bytes);
    const double bytes = (double)writer->frames * (double)clf_image_bytes(shape) * 1.001 +
                         (double)(pages + 1) * DIRECTORY_BYTES + (double)profile_bytes;
    const bool is_big = bytes > UINT32_MAX || strcmp(writer->extension, "btf") == 0;
    errno = 0;
    /* "c" keeps libtiff from cutting the strips of a directory that it reads back. */
    CLF_TRY(tiff_open(&t->file, writer->file, is_big ? "w8c" : "wc", err));
    CLF_TRY(set_description(t, shape, err));
    if (profile &&
        !TIFFSetField(t->file.handle, TIFFTAG_ICCPROFILE, (uint32_t)profile_bytes, profile))
        return tiff_failure(&t->file, err);
    writer->streams = shape->depth > 1 || pages == 1;
    if (pages == 1) {
        set_tags(t, shape);
        return CLF_OK;
    }
    t->file.pages = calloc((size_t)pages, sizeof *t->file.pages);
    t->plane = malloc((size_t)shape->z_stride);
    if (!t->file.pages || !t->plane)
        return OUT_OF_MEMORY(err);
    return write_directories(t, shape) ? CLF_OK : tiff_failure(&t->file, err);
}

static clf_status write_slice(const tiff_writer *t, const clf_image *shape, int64_t frame,
                              int64_t z, const char *samples, clf_error *err)
{
    const int64_t planes = stack_extent(&t->stack, AXIS_C);
    const clf_image to = {
        .data = t->plane, .type = shape->type, .width = shape->width, .height = shape->height};
    for (int64_t c = 0; c < planes; c++) {
        clf_image from = to;
        from.data = (char *)samples + c * shape->channel_stride;
        from.x_stride = shape->x_stride;
        if (planes > 1)
            CLF_TRY(clf_image_copy(&from, &to, err));
        CLF_TRY(
            tiff_turn_to(&t->file, stack_position(&t->stack, (int64_t[]){frame, z, 0, 0, c}), err));
        if (TIFFWriteRawStrip(t->file.handle, 0, planes > 1 ? to.data : from.data,
                              shape->z_stride / planes) < 0 ||
            !TIFFForceStrileArrayWriting(t->file.handle))
            return tiff_failure(&t->file, err);
    }
    return CLF_OK;
}

clf_status tiff_write(clf_writer *writer, slab part, const void *samples, clf_error *err)
{
    const tiff_writer *t = writer->state;
    const clf_image *shape = &writer->shape;
    errno = 0;
    if (t->file.page_count > 1 && shape->depth == 1)
        return write_slice(t, shape, part.frame, 0, samples, err);
    for (int64_t i = 0; i < part.count; i++) {
        char *layer = (char *)samples + (size_t)i * layer_bytes(shape);
        if (shape->depth > 1)
            CLF_TRY(write_slice(t, shape, part.frame, part.first + i, layer, err));
        else if (TIFFWriteScanline(t->file.handle, layer, (uint32_t)(part.first + i), 0) < 0)
            return tiff_failure(&t->file, err);
    }
    return CLF_OK;
}

clf_status tiff_finish(clf_writer *writer, clf_error *err)
{
    const tiff_writer *t = writer->state;
    errno = 0;
    /* A tag that could not be set has left a complaint. */
    return TIFFFlush(t->file.handle) && !*t->file.complaint ? CLF_OK : tiff_failure(&t->file, err);
}

void tiff_close_writer(clf_writer *writer)
{
    tiff_writer *t = writer->state;
    tiff_close(&t->file);
    free(t->plane);
}
