/* Decodes one page of a TIFF: from strips or tiles, at any bit depth, and through its palette or
 * calibration if it has one. */
#include "io/tiff/pages/pages.h"

#include <stdlib.h>

uint16_t page_short_tag(const tiff_file *file, uint32_t id, uint16_t fallback)
{
    TIFFGetField(file->handle, id, &fallback);
    return fallback;
}

page_format page_format_of(const tiff_file *file)
{
    page_format page = {
        .samples = page_short_tag(file, TIFFTAG_SAMPLESPERPIXEL, 1),
        .bits = page_short_tag(file, TIFFTAG_BITSPERSAMPLE, 1),
        .sample_format = page_short_tag(file, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT),
        .photometric = page_short_tag(file, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK),
    };
    page.is_planar =
        page.samples > 1 && page_short_tag(file, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE;
    TIFFGetField(file->handle, TIFFTAG_IMAGEWIDTH, &page.width);
    TIFFGetField(file->handle, TIFFTAG_IMAGELENGTH, &page.height);
    if (page.photometric == PHOTOMETRIC_YCBCR && !page.is_planar &&
        page_short_tag(file, TIFFTAG_COMPRESSION, 0) == COMPRESSION_JPEG &&
        TIFFSetField(file->handle, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))
        page.photometric = PHOTOMETRIC_RGB;
    return page;
}

bool is_same_format(const page_format *a, const page_format *b)
{
    return a->width == b->width && a->height == b->height && a->samples == b->samples &&
           a->bits == b->bits && a->sample_format == b->sample_format &&
           a->photometric == b->photometric && a->is_planar == b->is_planar;
}

/* Returns NumPy's letter for the kind of a page's elements, or 0 if they are complex. */
static int element_kind(const page_format *page)
{
    return page->sample_format == SAMPLEFORMAT_IEEEFP ? 'f'
           : page->sample_format == SAMPLEFORMAT_INT  ? 'i'
           : page->sample_format <= SAMPLEFORMAT_VOID ? 'u'
                                                      : 0;
}

const element_type *page_element(const page_format *page)
{
    const int kind = element_kind(page);
    const bool can_unpack = page->bits % 8 == 0 || (kind == 'u' && page->bits < 16);
    return can_unpack ? element_of(kind, (page->bits + 7) / 8) : NULL;
}

/* A palette has an array each for red, green and blue, which belong to libtiff. */
typedef struct palette {
    uint16_t *entries[3];
} palette;

static palette palette_of(const tiff_file *file)
{
    palette found = {0};
    TIFFGetField(file->handle, TIFFTAG_COLORMAP, &found.entries[0], &found.entries[1],
                 &found.entries[2]);
    return found;
}

/* Returns u8 if the palette was made from 8-bit values, as nearly all are, and otherwise u16.
 * TIFF stores 16 bits, and writers multiply an 8-bit value by 256 or by 257. */
static clf_type palette_type(const palette *colours, int bits)
{
    for (int i = 0; i < 3 << bits; i++) {
        const int entry = colours->entries[i % 3][i / 3];
        if (entry % 256 != 0 && entry % 257 != 0)
            return CLF_U16;
    }
    return CLF_U8;
}

clf_status page_prepare(const tiff_file *file, bool holds_measurements, page_decoder *decoder,
                        clf_error *err)
{
    const page_format page = decoder->page = page_format_of(file);
    const uint16_t compression = page_short_tag(file, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    uint32_t depth = 1;
    /* libtiff has a name even for a compression that it was built without. */
    const TIFFCodec *codec = TIFFFindCODEC(compression);
    if (codec && !TIFFIsCODECConfigured(compression))
        return BAD_FILE(err,
                        "this build of libtiff cannot decode its compression, %s; save it with "
                        "Deflate or LZW",
                        codec->name);
    if (!codec)
        return BAD_FILE(err, "libtiff cannot decode its compression, number %d", compression);
    if (TIFFGetField(file->handle, TIFFTAG_IMAGEDEPTH, &depth) && depth > 1)
        return BAD_FILE(err, "its pages are volumes (ImageDepth); save it with a page a slice");
    if (page.photometric > PHOTOMETRIC_SEPARATED)
        return BAD_FILE(err, "its colours are %s; save it as grey or RGB",
                        page.photometric == PHOTOMETRIC_YCBCR ? "YCbCr" : "Lab, Luv or a mosaic");
    const int kind = element_kind(&page);
    decoder->stored.element = page_element(&page);
    if (!decoder->stored.element)
        return BAD_FILE(err, "its samples are %d-bit %s, which cannot be read", page.bits,
                        kind == 'f' ? "floats"
                        : kind      ? "integers"
                                    : "complex numbers");
    const palette colours = palette_of(file);
    decoder->has_palette = page.photometric == PHOTOMETRIC_PALETTE && !holds_measurements;
    if (decoder->has_palette &&
        (!colours.entries[2] || page.samples > 1 || kind != 'u' || page.bits > 16))
        return BAD_FILE(err, "its palette is missing, or comes with further samples");
    decoder->type =
        decoder->has_palette ? palette_type(&colours, page.bits) : decoded_type(&decoder->stored);
    decoder->inverts = page.photometric == PHOTOMETRIC_MINISWHITE && kind == 'u' &&
                       page.bits <= 16 && !(holds_measurements && page.bits >= 8);
    decoder->channels = decoder->has_palette ? 3 : page.is_planar ? 1 : page.samples;
    return CLF_OK;
}

page_block page_block_of(const tiff_file *file)
{
    const page_format page = page_format_of(file);
    page_block block = {page.width, page.height, TIFFScanlineSize64(file->handle)};
    if (TIFFIsTiled(file->handle)) {
        TIFFGetField(file->handle, TIFFTAG_TILEWIDTH, &block.width);
        TIFFGetField(file->handle, TIFFTAG_TILELENGTH, &block.height);
        block.row_bytes = TIFFTileRowSize64(file->handle);
    } else if (TIFFGetField(file->handle, TIFFTAG_ROWSPERSTRIP, &block.height) &&
               block.height > page.height) {
        block.height = page.height;
    }
    return block;
}

uint64_t page_band_bytes(const tiff_file *file)
{
    return page_block_of(file).height * TIFFScanlineSize64(file->handle);
}

/* This holds the settings and buffers of one call of page_read. */
typedef struct page_reading {
    clf_reader *reader;
    const page_decoder *decoder;
    palette colours;
    uint16_t plane;
    char *block;              /* This holds one block as libtiff decompresses it. */
    void *unpacked, *decoded; /* These hold one row of the block at two stages of decoding. */
} page_reading;

static unsigned sample_in(const void *row, size_t index, clf_type type)
{
    return type == CLF_U8 ? ((const uint8_t *)row)[index] : ((const uint16_t *)row)[index];
}

static void set_sample(void *row, size_t index, clf_type type, unsigned value)
{
    if (type == CLF_U8)
        ((uint8_t *)row)[index] = (uint8_t)value;
    else
        ((uint16_t *)row)[index] = (uint16_t)value;
}

/* Unpacks samples whose depth is not a whole number of bytes, most significant bit first. As in
 * PNG, depths below 8 are scaled to the range 0 to 255, unless they are indices into a palette. */
static void unpack(const page_decoder *decoder, const uint8_t *packed, size_t count, void *to)
{
    const unsigned bits = decoder->page.bits, maximum = (1u << bits) - 1;
    const bool is_scaled = bits < 8 && decoder->page.photometric != PHOTOMETRIC_PALETTE;
    for (unsigned window = 0, bits_left = 0, i = 0; i < count; i++) {
        for (; bits_left < bits; bits_left += 8)
            window = window << 8 | *packed++;
        bits_left -= bits;
        const unsigned value = window >> bits_left & maximum;
        set_sample(to, i, decoder->stored.element->type,
                   is_scaled ? value * UINT8_MAX / maximum : value);
    }
}

static void apply_palette(const page_reading *reading, const void *indices, size_t pixels, void *to)
{
    const page_decoder *decoder = reading->decoder;
    const int shift = decoder->type == CLF_U8 ? 8 : 0;
    for (size_t x = 0; x < pixels; x++) {
        const unsigned index = sample_in(indices, x, decoder->stored.element->type);
        for (size_t c = 0; c < 3; c++)
            set_sample(to, 3 * x + c, decoder->type,
                       (unsigned)reading->colours.entries[c][index] >> shift);
    }
}

static void apply_calibration(const page_decoder *decoder, const void *elements, size_t count,
                              void *to)
{
    const clf_type pattern = decoder->stored.element->bytes == 1 ? CLF_U8 : CLF_U16;
    for (size_t i = 0; i < count; i++) {
        const float value = decoder->calibration[sample_in(elements, i, pattern)];
        if (decoder->type == CLF_I16)
            ((int16_t *)to)[i] = (int16_t)value;
        else
            ((float *)to)[i] = value;
    }
}

/* Turns one row of a block into samples, and stores its pixels `x_stride` bytes apart. It may
 * overwrite `row`. */
static void decode_row(const page_reading *reading, char *row, size_t pixels, char *to,
                       int64_t x_stride)
{
    const page_decoder *decoder = reading->decoder;
    const size_t samples = decoder->has_palette ? 1 : (size_t)decoder->channels;
    const size_t pixel_bytes = (size_t)decoder->channels * clf_type_size(decoder->type);
    char *decoded = x_stride == (int64_t)pixel_bytes ? to : reading->decoded;
    if (decoder->page.bits % 8) {
        unpack(decoder, (const uint8_t *)row, pixels * samples, reading->unpacked);
        row = reading->unpacked;
    }
    if (decoder->has_palette)
        apply_palette(reading, row, pixels, decoded);
    else if (decoder->calibration)
        apply_calibration(decoder, row, pixels * samples, decoded);
    else
        decode_elements(reading->reader, &decoder->stored, row, pixels * samples, decoded);
    if (decoder->inverts && reading->plane == 0) {
        const unsigned white = decoder->page.bits < 8 ? UINT8_MAX : (1u << decoder->page.bits) - 1;
        for (size_t i = 0; i < pixels * samples; i += samples)
            set_sample(decoded, i, decoder->type, white - sample_in(decoded, i, decoder->type));
    }
    for (size_t x = 0; decoded != to && x < pixels; x++)
        memcpy(to + (int64_t)x * x_stride, decoded + x * pixel_bytes, pixel_bytes);
}

/* An LSM file states the size that a strip has before it is compressed. The decoder stops when the
 * strip is whole, so it is given more than LZW can ever have made of that. */
static bool load_lsm_strip(const tiff_file *file, uint32_t index, void *to, tmsize_t bytes)
{
    const int64_t offset = (int64_t)TIFFGetStrileOffset(file->handle, index);
    const size_t stored =
        (size_t)clf_max(clf_min(2 * (int64_t)bytes + BUFSIZ, file->input->bytes - offset), 1);
    void *encoded = malloc(stored);
    const bool is_loaded =
        encoded && tiff_read_at(file, offset, encoded, stored) &&
        TIFFReadFromUserBuffer(file->handle, index, encoded, (tmsize_t)stored, to, bytes);
    free(encoded);
    return is_loaded;
}

/* Decompresses the first `bytes` of the block that holds the pixel at (x, y). A block that a
 * sparse file leaves out reads as zeros. */
static bool load_block(const page_reading *reading, const tiff_file *file, uint32_t x, uint32_t y,
                       tmsize_t bytes)
{
    TIFF *handle = file->handle;
    const bool is_tiled = TIFFIsTiled(handle);
    const uint32_t index = is_tiled ? TIFFComputeTile(handle, x, y, 0, reading->plane)
                                    : TIFFComputeStrip(handle, y, reading->plane);
    int is_damaged = false;
    if (TIFFGetStrileByteCountWithErr(handle, index, &is_damaged) == 0 && !is_damaged &&
        TIFFGetStrileOffset(handle, index) == 0) {
        memset(reading->block, 0, (size_t)bytes);
        return true;
    }
    if (file->is_lsm && page_short_tag(file, TIFFTAG_COMPRESSION, 0) == COMPRESSION_LZW)
        return load_lsm_strip(file, index, reading->block, bytes);
    return (is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(handle, index, reading->block,
                                                                   bytes) == bytes;
}

/* Decodes every block that overlaps the wanted rows. Returns false if libtiff fails. */
static bool read_blocks(const page_reading *reading, const tiff_file *file, page_block block,
                        int64_t first_row, const clf_image *to)
{
    const int64_t end_row = first_row + to->height;
    for (int64_t top = first_row / block.height * block.height; top < end_row;
         top += block.height) {
        const int64_t bottom = clf_min(top + block.height, end_row);
        for (int64_t left = 0; left < to->width; left += block.width) {
            const int64_t pixels = clf_min(to->width - left, block.width);
            /* Some of libtiff's decoders report an error and then return success, so the message
             * is checked too. */
            if (!load_block(reading, file, (uint32_t)left, (uint32_t)top,
                            (bottom - top) * (tmsize_t)block.row_bytes) ||
                *file->message)
                return false;
            for (int64_t y = clf_max(top, first_row); y < bottom; y++)
                decode_row(reading, reading->block + (uint64_t)(y - top) * block.row_bytes,
                           (size_t)pixels,
                           (char *)to->data + (y - first_row) * to->y_stride + left * to->x_stride,
                           to->x_stride);
        }
    }
    return true;
}

/* Prepares to decode blocks of the given size. The caller ends with end_reading in any case. */
static clf_status start_reading(page_reading *reading, const tiff_file *file, page_block block,
                                clf_error *err)
{
    reading->colours = palette_of(file);
    if (!block.width || !block.height || !block.row_bytes ||
        (reading->decoder->has_palette && !reading->colours.entries[2]))
        return BAD_FILE(err, "the file is damaged");
    const size_t row_samples = (size_t)block.width * (size_t)reading->decoder->channels;
    if (block.row_bytes <= SIZE_MAX / block.height)
        reading->block = malloc(block.height * block.row_bytes);
    reading->unpacked = calloc(row_samples, sizeof(uint16_t));
    reading->decoded = calloc(row_samples, sizeof(float));
    return reading->block && reading->unpacked && reading->decoded ? CLF_OK : OUT_OF_MEMORY(err);
}

static void end_reading(const page_reading *reading)
{
    free(reading->block);
    free(reading->unpacked);
    free(reading->decoded);
}

clf_status page_read(clf_reader *reader, const tiff_file *file, const page_decoder *decoder,
                     uint16_t plane, int64_t first_row, const clf_image *to, clf_error *err)
{
    const page_block block = page_block_of(file);
    page_reading reading = {reader, decoder, .plane = plane};
    clf_status status = start_reading(&reading, file, block, err);
    if (!status && !read_blocks(&reading, file, block, first_row, to))
        status = tiff_failure(file, err);
    end_reading(&reading);
    return status;
}

clf_status page_read_bare(clf_reader *reader, const tiff_file *file, const page_decoder *decoder,
                          uint16_t plane, int64_t offset, const clf_image *to, clf_error *err)
{
    const page_block row = {decoder->page.width, 1, TIFFScanlineSize64(file->handle)};
    const size_t element_bytes = (size_t)decoder->stored.element->bytes;
    page_reading reading = {reader, decoder, .plane = plane};
    clf_status status = start_reading(&reading, file, row, err);
    if (!status)
        status = reader_seek(reader, offset, err);
    for (int64_t y = 0; !status && y < to->height; y++) {
        status = reader_read_bytes(reader, reading.block, row.row_bytes, err);
        if (status)
            break;
        if (TIFFIsByteSwapped(file->handle))
            swap_bytes(reading.block, row.row_bytes / element_bytes, element_bytes);
        decode_row(&reading, reading.block, row.width, (char *)to->data + y * to->y_stride,
                   to->x_stride);
    }
    end_reading(&reading);
    return status;
}
