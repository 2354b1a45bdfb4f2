/* Writes the directories of an output, after its strips. The first has all the metadata. */
#include "io/tiff/internal.h"

#include <limits.h>
#include <stdlib.h>

typedef struct directory_writer {
    const tiff_output *output;
    const strip_table *strips;
    new_directory directory;
    exif_directories exif;
    text bytes;
} directory_writer;

static void add_resolution(const tiff_output *output, new_directory *directory)
{
    const tiff_stack *stack = &output->stack;
    pixel_density stated = {1 / stack->spacing[CLF_X], 1 / stack->spacing[CLF_Y],
                            strcmp(stack->unit, "inch") == 0 ? RESUNIT_INCH
                            : strcmp(stack->unit, "cm") == 0 ? RESUNIT_CENTIMETER
                                                             : RESUNIT_NONE};
    const bool has_spacing = stack->spacing[CLF_X] > 0 && stack->spacing[CLF_Y] > 0;
    if (!has_spacing && !resolution_of(output->shape, &stated))
        return;
    directory_add_ratio(directory, TIFFTAG_XRESOLUTION, stated.x);
    directory_add_ratio(directory, TIFFTAG_YRESOLUTION, stated.y);
    directory_add_short(directory, TIFFTAG_RESOLUTIONUNIT, (uint16_t)stated.unit, 1);
}

/* Adds the photometric interpretation, and any lookup table for the display. */
static void add_colours(const tiff_output *output, bool is_first, new_directory *directory)
{
    const clf_image *shape = output->shape;
    uint16_t of_composite[LUT_VALUES];
    size_t bytes = sizeof of_composite;
    const uint16_t *map = NULL;
    if (output->is_imagej && imagej_colour_map(output, of_composite))
        map = of_composite;
    else if (output_carries(output, COLOUR_MAP_KEY))
        map = clf_metadata_get(shape->metadata, COLOUR_MAP_KEY, &bytes);
    /* ImageJ also shows deeper samples through 256 colours, but those are no palette. */
    const size_t values = bytes / sizeof *map;
    const bool is_palette = map && (values > LUT_VALUES || shape->type == CLF_U8);
    if (map && (is_palette || is_first))
        directory_add(directory, TIFFTAG_COLORMAP, TAG_TYPE_SHORT, values, map);
    const uint16_t photometric = is_palette                             ? PHOTOMETRIC_PALETTE
                                 : output_carries(output, INVERTED_KEY) ? PHOTOMETRIC_MINISWHITE
                                                                        : output->style.photometric;
    directory_add_short(directory, TIFFTAG_PHOTOMETRIC, photometric, 1);
}

static void add_extra_samples(const tiff_style *style, new_directory *directory)
{
    const int count = style->samples - colours_of(style);
    uint16_t *kinds = count > 0 ? calloc((size_t)count, sizeof *kinds) : NULL;
    directory->values.failed |= count > 0 && !kinds;
    if (!kinds)
        return;
    kinds[0] = style->extra <= EXTRASAMPLE_UNASSALPHA ? style->extra : EXTRASAMPLE_UNSPECIFIED;
    directory_add(directory, TIFFTAG_EXTRASAMPLES, TAG_TYPE_SHORT, (size_t)count, kinds);
    free(kinds);
}

/* Adds the tags that every page has. */
static void add_page_tags(directory_writer *writer, int64_t page)
{
    const tiff_style *style = &writer->output->style;
    const strip_table *strips = writer->strips;
    new_directory *directory = &writer->directory;
    const uint16_t sample_format = clf_type_is_float(style->type)  ? SAMPLEFORMAT_IEEEFP
                                   : clf_type_min(style->type) < 0 ? SAMPLEFORMAT_INT
                                                                   : SAMPLEFORMAT_UINT;
    directory_add_long(directory, TIFFTAG_IMAGEWIDTH, (uint32_t)style->extent[CLF_X]);
    directory_add_long(directory, TIFFTAG_IMAGELENGTH, (uint32_t)style->extent[CLF_Y]);
    directory_add_short(directory, TIFFTAG_SAMPLESPERPIXEL, style->samples, 1);
    directory_add_short(directory, TIFFTAG_BITSPERSAMPLE,
                        (uint16_t)(CHAR_BIT * clf_type_size(style->type)), style->samples);
    directory_add_short(directory, TIFFTAG_SAMPLEFORMAT, sample_format, style->samples);
    directory_add_short(directory, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG, 1);
    add_colours(writer->output, page == 0, directory);
    add_extra_samples(style, directory);
    if (style->orientation >= UPRIGHT && style->orientation <= TURN_ANTICLOCKWISE)
        directory_add_short(directory, TIFFTAG_ORIENTATION, style->orientation, 1);
    add_resolution(writer->output, directory);

    directory_add_short(directory, TIFFTAG_COMPRESSION, strips->compression, 1);
    if (strips->predictor != PREDICTOR_NONE)
        directory_add_short(directory, TIFFTAG_PREDICTOR, strips->predictor, 1);
    directory_add_long(directory, TIFFTAG_ROWSPERSTRIP, (uint32_t)strips->rows);
    const size_t count = (size_t)strips->per_page, first = (size_t)page * count;
    directory_add_offsets(directory, TIFFTAG_STRIPOFFSETS, count, strips->offsets + first);
    directory_add_offsets(directory, TIFFTAG_STRIPBYTECOUNTS, count, strips->bytes + first);
}

static void add_block(const tiff_output *output, const char *key, uint16_t id, uint16_t type,
                      new_directory *directory)
{
    size_t bytes;
    const void *block = clf_metadata_get(output->shape->metadata, key, &bytes);
    if (bytes > 0 && output_carries(output, key))
        directory_add(directory, id, type, bytes, block);
}

/* By custom the records' bytes are declared as 32-bit numbers, and padded with zeros to fill them.
 */
static void add_iptc(const tiff_output *output, new_directory *directory)
{
    size_t bytes;
    const char *records = clf_metadata_get(output->shape->metadata, IPTC_KEY, &bytes);
    const size_t count = (bytes + sizeof(uint32_t) - 1) / sizeof(uint32_t);
    uint32_t *padded = count ? calloc(count, sizeof *padded) : NULL;
    directory->values.failed |= count && !padded;
    if (padded)
        directory_add(directory, TIFFTAG_RICHTIFFIPTC, TAG_TYPE_LONG, count,
                      memcpy(padded, records, bytes));
    free(padded);
}

static void add_link(new_directory *directory, uint16_t id, int64_t offset)
{
    if (offset)
        directory_add_offsets(directory, id, 1, &(uint64_t){(uint64_t)offset});
}

static void add_metadata(directory_writer *writer)
{
    const tiff_output *output = writer->output;
    new_directory *directory = &writer->directory;
    if (output->is_ome)
        ome_write(output, directory);
    if (output->is_imagej)
        imagej_write(output, directory);
    geotiff_write(output, directory);
    add_block(output, CLF_ICC_PROFILE, TIFFTAG_ICCPROFILE, TAG_TYPE_UNDEFINED, directory);
    add_block(output, XMP_KEY, TIFFTAG_XMLPACKET, TAG_TYPE_BYTE, directory);
    add_iptc(output, directory);
    for (const uint16_t *id = exif_text_tags; *id; id++)
        if (output_text(output, *id))
            directory_add_text(directory, *id, output_text(output, *id));
    add_link(directory, TAG_EXIF_DIRECTORY, writer->exif.exif_offset);
    add_link(directory, TAG_GPS_DIRECTORY, writer->exif.gps_offset);
}

/* Lays out the EXIF directories from `start` on, and then the first page's, whose offset it gives.
 */
static clf_status lay_out_first(directory_writer *writer, uint64_t start, uint64_t *offset,
                                clf_error *err)
{
    free(writer->exif.bytes.chars);
    writer->exif = (exif_directories){.offset = (int64_t)start,
                                      .is_big_endian = HOST_IS_BIG_ENDIAN,
                                      .is_bigtiff = writer->directory.is_bigtiff};
    CLF_TRY(exif_lay_out(writer->output->shape, &writer->exif, err));
    *offset = start + writer->exif.bytes.length;
    add_page_tags(writer, 0);
    add_metadata(writer);
    return directory_lay_out(&writer->directory, *offset,
                             stack_plane_count(&writer->output->stack) == 1, &writer->bytes, err);
}

/* Switches to BigTIFF if a classic file would not end below 4 GB. */
static clf_status choose_size(directory_writer *writer, uint64_t start, clf_error *err)
{
    uint64_t end;
    CLF_TRY(lay_out_first(writer, start, &end, err));
    end += writer->bytes.length;
    /* No later directory is larger than the first without its metadata. */
    add_page_tags(writer, 0);
    CLF_TRY(directory_lay_out(&writer->directory, 0, true, &writer->bytes, err));
    end += writer->bytes.length * (uint64_t)(stack_plane_count(&writer->output->stack) - 1);
    writer->directory.is_bigtiff |= end > UINT32_MAX;
    return CLF_OK;
}

static clf_status write_all(directory_writer *writer, FILE *file, clf_error *err)
{
    const uint64_t start = writer->strips->end + writer->strips->end % 2;
    uint64_t offset;
    CLF_TRY(choose_size(writer, start, err));
    CLF_TRY(lay_out_first(writer, start, &offset, err));
    uint8_t header[TIFF_HEADER_BYTES];
    make_tiff_header(writer->directory.is_bigtiff, offset, header);
    if (!os_seek(file, (int64_t)start, SEEK_SET))
        return SYSTEM_ERROR(err);
    if (writer->exif.bytes.length > 0)
        fwrite(writer->exif.bytes.chars, 1, writer->exif.bytes.length, file);
    const int64_t pages = stack_plane_count(&writer->output->stack);
    for (int64_t page = 1; page <= pages; page++) {
        fwrite(writer->bytes.chars, 1, writer->bytes.length, file);
        offset += writer->bytes.length;
        if (page == pages)
            break;
        add_page_tags(writer, page);
        CLF_TRY(
            directory_lay_out(&writer->directory, offset, page + 1 == pages, &writer->bytes, err));
    }
    const bool is_written = os_seek(file, 0, SEEK_SET) && fwrite(header, sizeof header, 1, file) &&
                            fflush(file) == 0 && !ferror(file);
    return is_written ? CLF_OK : SYSTEM_ERROR(err);
}

clf_status write_directories(FILE *file, const tiff_output *output, const strip_table *strips,
                             bool is_bigtiff, clf_error *err)
{
    directory_writer writer = {output, strips, {.is_bigtiff = is_bigtiff}};
    const clf_status status = write_all(&writer, file, err);
    directory_free(&writer.directory);
    free(writer.exif.bytes.chars);
    free(writer.bytes.chars);
    return status;
}
