/* libtiff's handle, and the decoding of one page: strips or tiles, of any depth, with a palette. */
#include "tiff_format.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int note_error(TIFF *handle, void *user, const char *module, const char *format,
                      va_list args)
{
    (void)handle;
    (void)module;
    tiff_file *file = user;
    if (!*file->complaint)
        vsnprintf(file->complaint, sizeof file->complaint, format, args);
    return true;
}

/* After these libtiff goes on, and makes up the samples that are missing. */
static bool tells_of_loss(const char *warning)
{
    static const char *const starts[] = {
        "Corrupt JPEG data",
        "Improper JPEG",
        "Incorrect count for \"Strip",
        "Incorrect count for \"Tile",
        "Line length mismatch",
        "Premature E",
        "Premature end",
    };
    for (size_t i = 0; i < CLF_COUNT(starts); i++)
        if (strncmp(warning, starts[i], strlen(starts[i])) == 0)
            return !strstr(warning, "extraneous bytes before marker 0xd9");
    return false;
}

static int note_warning(TIFF *handle, void *user, const char *module, const char *format,
                        va_list args)
{
    (void)handle;
    (void)module;
    tiff_file *file = user;
    char text[sizeof file->complaint];
    vsnprintf(text, sizeof text, format, args);
    if (!file->has_lost_data && tells_of_loss(text)) {
        memcpy(file->complaint, text, sizeof text);
        file->has_lost_data = true;
    }
    return true;
}

clf_status tiff_failure(const tiff_file *file, clf_error *err)
{
    if (errno == ENOSPC || errno == EFBIG || errno == EDQUOT || errno == EIO)
        return BAD_FILE(err, "%s", strerror(errno));
    return *file->complaint ? BAD_FILE(err, "TIFF error: %s", file->complaint)
                            : BAD_FILE(err, "the file is damaged");
}

clf_status tiff_open(tiff_file *file, FILE *stream, const char *mode, clf_error *err)
{
    const int copy = fcntl(fileno(stream), F_DUPFD_CLOEXEC, 0);
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (options && copy >= 0 && lseek(copy, 0, SEEK_SET) == 0) {
        TIFFOpenOptionsSetErrorHandlerExtR(options, note_error, file);
        TIFFOpenOptionsSetWarningHandlerExtR(options, note_warning, file);
        file->handle = TIFFFdOpenExt(copy, "TIFF", mode, options);
    }
    const bool has_options = options != NULL;
    TIFFOpenOptionsFree(options);
    if (file->handle)
        return CLF_OK;
    const clf_status status = !has_options ? OUT_OF_MEMORY(err)
                              : copy < 0   ? BAD_FILE(err, "%s", strerror(errno))
                                           : tiff_failure(file, err);
    if (copy >= 0)
        close(copy);
    return status;
}

clf_status tiff_turn_to(const tiff_file *file, int64_t page, clf_error *err)
{
    return TIFFCurrentDirOffset(file->handle) == file->pages[page] ||
                   TIFFSetSubDirectory(file->handle, file->pages[page])
               ? CLF_OK
               : tiff_failure(file, err);
}

void tiff_close(tiff_file *file)
{
    if (file->handle)
        TIFFClose(file->handle);
    free(file->pages);
}

static uint16_t short_tag(const tiff_file *file, uint32_t tag, uint16_t fallback)
{
    TIFFGetField(file->handle, tag, &fallback);
    return fallback;
}

page_format page_format_of(const tiff_file *file)
{
    page_format page = {
        .samples = short_tag(file, TIFFTAG_SAMPLESPERPIXEL, 1),
        .bits = short_tag(file, TIFFTAG_BITSPERSAMPLE, 1),
        .sample_format = short_tag(file, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT),
        .photometric = short_tag(file, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK),
    };
    page.is_planar =
        page.samples > 1 && short_tag(file, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE;
    TIFFGetField(file->handle, TIFFTAG_IMAGEWIDTH, &page.width);
    TIFFGetField(file->handle, TIFFTAG_IMAGELENGTH, &page.height);
    if (page.photometric == PHOTOMETRIC_YCBCR && !page.is_planar &&
        short_tag(file, TIFFTAG_COMPRESSION, 0) == COMPRESSION_JPEG &&
        TIFFSetField(file->handle, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))
        page.photometric = PHOTOMETRIC_RGB;
    return page;
}

typedef struct palette {
    uint16_t *lines[3];
} palette;

static palette palette_of(const tiff_file *file)
{
    palette found = {0};
    TIFFGetField(file->handle, TIFFTAG_COLORMAP, &found.lines[0], &found.lines[1], &found.lines[2]);
    return found;
}

/* Palettes are stored in 16 bits, but nearly all were made in 8. */
static clf_type palette_type(const palette *colours, int bits)
{
    for (int i = 0; i < 3 << bits; i++) {
        const int entry = colours->lines[i % 3][i / 3];
        if (entry % 256 != 0 && entry % 257 != 0)
            return CLF_U16;
    }
    return CLF_U8;
}

clf_status page_prepare(const tiff_file *file, bool keeps_indices, page_decoder *decoder,
                        clf_error *err)
{
    const page_format page = decoder->page = page_format_of(file);
    const uint16_t compression = short_tag(file, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    uint32_t depth = 1;
    if (!TIFFIsCODECConfigured(compression))
        return BAD_FILE(err, "libtiff cannot decode its compression, number %d", compression);
    if (TIFFGetField(file->handle, TIFFTAG_IMAGEDEPTH, &depth) && depth > 1)
        return BAD_FILE(err, "its pages are volumes (ImageDepth); save it with a page a slice");
    if (page.photometric > PHOTOMETRIC_SEPARATED)
        return BAD_FILE(err, "its colours are %s; save it as grey or RGB",
                        page.photometric == PHOTOMETRIC_YCBCR ? "YCbCr" : "Lab, Luv or a mosaic");
    const int kind = page.sample_format == SAMPLEFORMAT_IEEEFP ? 'f'
                     : page.sample_format == SAMPLEFORMAT_INT  ? 'i'
                     : page.sample_format <= SAMPLEFORMAT_VOID ? 'u'
                                                               : 0;
    if (page.bits % 8 == 0 || (kind == 'u' && page.bits < 16))
        decoder->stored.element = element_of(kind, (page.bits + 7) / 8);
    if (!decoder->stored.element)
        return BAD_FILE(err, "its samples are %d-bit %s, which cannot be read", page.bits,
                        kind == 'f' ? "floats"
                        : kind      ? "integers"
                                    : "complex numbers");
    const palette colours = palette_of(file);
    decoder->has_palette = page.photometric == PHOTOMETRIC_PALETTE && !keeps_indices;
    if (decoder->has_palette &&
        (!colours.lines[2] || page.samples > 1 || kind != 'u' || page.bits > 16))
        return BAD_FILE(err, "its palette is missing, or comes with further samples");
    decoder->type =
        decoder->has_palette ? palette_type(&colours, page.bits) : decoder->stored.element->type;
    decoder->inverts = page.photometric == PHOTOMETRIC_MINISWHITE && kind == 'u' && page.bits <= 16;
    decoder->channels = decoder->has_palette ? 3 : page.is_planar ? 1 : page.samples;
    return CLF_OK;
}

page_block page_block_of(const tiff_file *file)
{
    const page_format page = page_format_of(file);
    page_block b = {page.width, page.height, TIFFScanlineSize64(file->handle)};
    if (TIFFIsTiled(file->handle)) {
        TIFFGetField(file->handle, TIFFTAG_TILEWIDTH, &b.width);
        TIFFGetField(file->handle, TIFFTAG_TILELENGTH, &b.height);
        b.row_bytes = TIFFTileRowSize64(file->handle);
    } else if (TIFFGetField(file->handle, TIFFTAG_ROWSPERSTRIP, &b.height) &&
               b.height > page.height) {
        b.height = page.height;
    }
    return b;
}

uint64_t page_band_bytes(const tiff_file *file)
{
    return page_block_of(file).height * TIFFScanlineSize64(file->handle);
}

typedef struct page_job {
    clf_reader *reader;
    const page_decoder *decoder;
    palette colours;
    uint16_t plane;
    char *block;
    void *unpacked, *decoded; /* a row of it */
} page_job;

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

/* Bits run from the top of each byte. As in PNG, depths below 8 are spread over 0 to 255. */
static void unpack(const page_decoder *d, const uint8_t *packed, size_t count, void *to)
{
    const unsigned bits = d->page.bits, most = (1u << bits) - 1;
    const bool spreads = bits < 8 && d->page.photometric != PHOTOMETRIC_PALETTE;
    for (unsigned window = 0, held = 0, i = 0; i < count; i++) {
        for (; held < bits; held += 8)
            window = window << 8 | *packed++;
        held -= bits;
        const unsigned value = window >> held & most;
        set_sample(to, i, d->stored.element->type, spreads ? value * UINT8_MAX / most : value);
    }
}

static void finish_row(const page_job *job, char *row, size_t pixels, char *to, int64_t x_stride)
{
    const page_decoder *d = job->decoder;
    const size_t samples = d->has_palette ? 1 : (size_t)d->channels;
    const size_t pixel_bytes = (size_t)d->channels * clf_type_size(d->type);
    char *decoded = x_stride == (int64_t)pixel_bytes ? to : job->decoded;
    if (d->page.bits % 8) {
        unpack(d, (const uint8_t *)row, pixels * samples, job->unpacked);
        row = job->unpacked;
    }
    if (d->has_palette)
        for (size_t i = 0; i < 3 * pixels; i++)
            set_sample(decoded, i, d->type,
                       (unsigned)job->colours
                               .lines[i % 3][sample_in(row, i / 3, d->stored.element->type)] >>
                           (d->type == CLF_U8 ? 8 : 0));
    else
        decode(job->reader, &d->stored, row, pixels * samples, decoded);
    if (d->inverts && job->plane == 0) {
        const unsigned white = d->page.bits < 8 ? UINT8_MAX : (1u << d->page.bits) - 1;
        for (size_t i = 0; i < pixels * samples; i += samples)
            set_sample(decoded, i, d->type, white - sample_in(decoded, i, d->type));
    }
    for (size_t x = 0; decoded != to && x < pixels; x++)
        memcpy(to + (int64_t)x * x_stride, decoded + x * pixel_bytes, pixel_bytes);
}

/* A block that a sparse file leaves out is all zero. */
static bool load_block(const page_job *job, TIFF *handle, uint32_t x, uint32_t y, tmsize_t bytes)
{
    const bool is_tiled = TIFFIsTiled(handle);
    const uint32_t index = is_tiled ? TIFFComputeTile(handle, x, y, 0, job->plane)
                                    : TIFFComputeStrip(handle, y, job->plane);
    int is_damaged = false;
    if (TIFFGetStrileByteCountWithErr(handle, index, &is_damaged) == 0 && !is_damaged &&
        TIFFGetStrileOffset(handle, index) == 0)
        return memset(job->block, 0, (size_t)bytes);
    return (is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(handle, index, job->block,
                                                                   bytes) == bytes;
}

static bool read_blocks(const page_job *job, const tiff_file *file, page_block b, int64_t first_row,
                        const clf_image *to)
{
    const int64_t end_row = first_row + to->height;
    for (int64_t top = first_row / b.height * b.height; top < end_row; top += b.height) {
        const int64_t bottom = top + b.height < end_row ? top + b.height : end_row;
        for (int64_t left = 0; left < to->width; left += b.width) {
            const int64_t pixels = to->width - left < b.width ? to->width - left : b.width;
            /* Some decoders complain, and then report success. */
            if (!load_block(job, file->handle, (uint32_t)left, (uint32_t)top,
                            (bottom - top) * (tmsize_t)b.row_bytes) ||
                *file->complaint)
                return false;
            for (int64_t y = top > first_row ? top : first_row; y < bottom; y++)
                finish_row(job, job->block + (uint64_t)(y - top) * b.row_bytes, (size_t)pixels,
                           (char *)to->data + (y - first_row) * to->y_stride + left * to->x_stride,
                           to->x_stride);
        }
    }
    return true;
}

clf_status page_read(clf_reader *reader, const tiff_file *file, const page_decoder *decoder,
                     uint16_t plane, int64_t first_row, const clf_image *to, clf_error *err)
{
    const page_block b = page_block_of(file);
    page_job job = {reader, decoder, palette_of(file), plane};
    if (!b.width || !b.height || !b.row_bytes || (decoder->has_palette && !job.colours.lines[2]))
        return tiff_failure(file, err);
    const size_t row_samples = (size_t)b.width * (size_t)decoder->channels;
    job.block = reallocarray(NULL, b.height, b.row_bytes);
    job.unpacked = calloc(row_samples, sizeof(uint16_t));
    job.decoded = calloc(row_samples, sizeof(float));
    clf_status status = job.block && job.unpacked && job.decoded ? CLF_OK : OUT_OF_MEMORY(err);
    if (!status && !read_blocks(&job, file, b, first_row, to))
        status = tiff_failure(file, err);
    free(job.block);
    free(job.unpacked);
    free(job.decoded);
    return status;
}
