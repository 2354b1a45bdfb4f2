/* PNG, through libpng. Palettes and depths below 8 bits are expanded, and tRNS becomes alpha. No
 * gamma is applied: the chunks that say how to display the samples are carried in the image's
 * metadata, and written to a PNG output unchanged. */
#include "io/simple/simple.h"

#include <inttypes.h>
#include <png.h>
#include <zlib.h>

enum { CHUNK_NAME_BYTES = 5 };

static const png_byte carried_chunks[][CHUNK_NAME_BYTES] = {"gAMA", "cHRM", "sRGB",
                                                            "cICP", "pHYs", "eXIf"};

typedef struct chunk_key {
    char chars[16];
} chunk_key;

/* Returns the name of the metadata entry that carries a chunk, such as "png.gAMA". */
static chunk_key key_of(const png_byte *chunk)
{
    chunk_key key;
    snprintf(key.chars, sizeof key.chars, "png.%.4s", (const char *)chunk);
    return key;
}

/* libpng passes this to our handlers of errors and warnings. */
typedef struct error_context {
    clf_error *err;
    clf_status status;
    const clf_reader *reader; /* This is NULL while writing. */
    bool is_muted;            /* Warnings are not passed on. */
} error_context;

static void on_error(png_structp png, png_const_charp message)
{
    error_context *context = png_get_error_ptr(png);
    if (strcmp(message, "Read Error") == 0)
        message = ferror(context->reader->input.file) ? strerror(errno) : "the file is cut short";
    context->status = contains_name(message, "of memory") || strstr(message, "insufficient memory")
                          ? OUT_OF_MEMORY(context->err)
                          : BAD_FILE(context->err, "PNG error: %s", message);
    png_longjmp(png, 1);
}

/* Passes libpng's warnings on, such as that it dropped a chunk. libpng also merely warns when
 * the samples fail their checksum, which we treat as an error. */
static void on_warning(png_structp png, png_const_charp message)
{
    const error_context *context = png_get_error_ptr(png);
    if (strstr(message, "incorrect data check") && strstr(message, "IDAT"))
        on_error(png, message);
    if (context->reader && !context->is_muted && !strstr(message, " in IHDR"))
        reader_warn(context->reader, "libpng passed over a fault: %s", message);
}

/* Applies the settings that reading and writing share. The carried chunks are declared unknown,
 * so that libpng hands them over as they are. */
static void configure(png_structp png, FILE *file)
{
    png_init_io(png, file);
    /* libpng's limits on the extents are lifted, because our own give a better message. */
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_option(png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_ALWAYS, (png_const_bytep)carried_chunks,
                                CLF_COUNT(carried_chunks));
}

/* Makes libpng skip the optional chunks that we do not use. A megabyte of compressed text could
 * otherwise be unpacked into a gigabyte. */
static void skip_unused_chunks(png_structp png)
{
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "iCCP", 1);
}

static bool recognises(const char head[SIGNATURE_BYTES])
{
    /* Only the letters are compared, so that libpng can explain a signature that was damaged by
     * a transfer in text mode. */
    return memcmp(head + 1, "PNG", 3) == 0;
}

/* Fills in the reader's shape and metadata from the header that libpng has read. */
static clf_status describe(clf_reader *reader, png_structp png, png_infop info, clf_error *err)
{
    clf_image *shape = &reader->shape;
    const int colour = png_get_color_type(png, info);
    const bool has_alpha =
        (colour & PNG_COLOR_MASK_ALPHA) || png_get_valid(png, info, PNG_INFO_tRNS);
    shape->width = png_get_image_width(png, info);
    shape->height = png_get_image_height(png, info);
    shape->channels = (colour & PNG_COLOR_MASK_COLOR ? 3 : 1) + has_alpha;
    shape->type = png_get_bit_depth(png, info) == 16 ? CLF_U16 : CLF_U8;

    /* Without names, filters would not know that the two channels are grey and alpha. */
    if (shape->channels == 2)
        CLF_TRY(clf_metadata_set(&shape->metadata, CLF_CHANNEL_NAMES, "Y\0A", sizeof "Y\0A", err));

    png_unknown_chunkp chunks;
    for (int i = png_get_unknown_chunks(png, info, &chunks); i-- > 0;)
        CLF_TRY(clf_metadata_set(&shape->metadata, key_of(chunks[i].name).chars, chunks[i].data,
                                 chunks[i].size, err));
    png_charp name;
    png_bytep profile;
    png_uint_32 bytes;
    if (png_get_iCCP(png, info, &name, &(int){0}, &profile, &bytes))
        CLF_TRY(clf_metadata_set(&shape->metadata, CLF_ICC_PROFILE, profile, bytes, err));
    const double stored = (double)png_get_rowbytes(png, info) * (double)shape->height;
    return reader_expect_bytes(reader, stored / BEST_DEFLATE_RATIO, err);
}

static clf_status decode_rows(const clf_image *shape, png_structp png, png_infop info,
                              png_bytep samples, clf_error *err)
{
    png_set_expand(png);
    if (!HOST_IS_BIG_ENDIAN)
        png_set_swap(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    const size_t row_bytes = png_get_rowbytes(png, info);
    if (png_get_image_height(png, info) != shape->height ||
        row_bytes * (size_t)shape->height != clf_image_bytes(shape))
        return BAD_FILE(err, "the file changed while it was being read");
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < (size_t)shape->height; y++)
            png_read_row(png, samples + y * row_bytes, NULL);
    png_read_end(png, NULL);
    return CLF_OK;
}

/* Makes all the calls that can fail while reading, since libpng's errors jump back to here. */
static clf_status decode(clf_reader *reader, png_structp png, png_infop info, void *samples,
                         clf_error *err)
{
    error_context *context = png_get_error_ptr(png);
    if (setjmp(png_jmpbuf(png)))
        return context->status;
    skip_unused_chunks(png);
    configure(png, reader->input.file);
    /* The header's faults were reported when the file was opened. */
    context->is_muted = samples != NULL;
    png_read_info(png, info);
    context->is_muted = false;
    return samples ? decode_rows(&reader->shape, png, info, samples, err)
                   : describe(reader, png, info, err);
}

/* Decodes the picture. If `samples` is NULL, it reads only the header. */
static clf_status read_png(clf_reader *reader, int64_t frame, void *samples, clf_error *err)
{
    (void)frame;
    error_context context = {err, .reader = reader};
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &context, on_error, on_warning);
    png_infop info = png ? png_create_info_struct(png) : NULL;
    const clf_status status = info ? decode(reader, png, info, samples, err) : OUT_OF_MEMORY(err);
    png_destroy_read_struct(&png, &info, NULL);
    return status;
}

static clf_status open_png(clf_reader *reader, clf_error *err)
{
    return read_png(reader, 0, NULL, err);
}

static clf_status check(const clf_writer *writer, clf_error *err)
{
    if (writer->shape.channels > 4)
        return BAD_IMAGE(err,
                         "PNG holds 1 to 4 channels, not %" PRId64 "; use 'channels pick=' or .npy",
                         writer->shape.channels);
    CLF_TRY(writer_check_not_cmyk(writer, err));
    return writer_check_unsigned_2d(writer, err);
}

static void attach_metadata(png_structp png, png_infop info, const clf_writer *writer)
{
    const clf_metadata *metadata = writer->shape.metadata;
    for (size_t i = 0; i < CLF_COUNT(carried_chunks); i++) {
        png_unknown_chunk chunk = {.location = PNG_HAVE_IHDR};
        memcpy(chunk.name, carried_chunks[i], CHUNK_NAME_BYTES);
        chunk.data = (png_bytep)clf_metadata_get(metadata, key_of(chunk.name).chars, &chunk.size);
        if (chunk.data)
            png_set_unknown_chunks(png, info, &chunk, 1);
    }
    size_t bytes;
    const void *profile =
        icc_profile_for(&writer->shape, writer->shape.channels < 3 ? 1 : 3, &bytes);
    /* This makes libpng leave out a malformed profile instead of failing. */
    png_set_benign_errors(png, 1);
    if (profile)
        png_set_iCCP(png, info, "ICC profile", PNG_COMPRESSION_TYPE_BASE, profile,
                     (png_uint_32)bytes);
}

static void encode_rows(const clf_writer *writer, png_structp png, png_infop info,
                        png_const_bytep samples)
{
    static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                       PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    const clf_image *shape = &writer->shape;
    png_set_IHDR(png, info, (png_uint_32)shape->width, (png_uint_32)shape->height,
                 shape->type == CLF_U16 ? 16 : 8, colour_types[shape->channels - 1],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    attach_metadata(png, info, writer);
    /* On photos, searching for longer matches takes several times as long and gains little. */
    png_set_compression_strategy(png, Z_RLE);
    /* Trying all five PNG filters on each row takes 25% longer, and makes the file only 1%
     * smaller. */
    png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_PAETH);
    png_write_info(png, info);
    if (!HOST_IS_BIG_ENDIAN)
        png_set_swap(png);
    for (int64_t y = 0; y < shape->height; y++)
        png_write_row(png, samples + y * shape->y_stride);
    png_write_end(png, NULL);
}

/* Makes all the calls that can fail while writing, since libpng's errors jump back to here. */
static clf_status encode(const clf_writer *writer, png_structp png, png_infop info,
                         const void *samples)
{
    if (setjmp(png_jmpbuf(png)))
        return ((error_context *)png_get_error_ptr(png))->status;
    configure(png, writer->output.file);
    encode_rows(writer, png, info, samples);
    return CLF_OK;
}

static clf_status write_png(clf_writer *writer, const void *samples, clf_error *err)
{
    error_context context = {err};
    png_structp png =
        png_create_write_struct(PNG_LIBPNG_VER_STRING, &context, on_error, on_warning);
    png_infop info = png ? png_create_info_struct(png) : NULL;
    const clf_status status = info ? encode(writer, png, info, samples) : OUT_OF_MEMORY(err);
    png_destroy_write_struct(&png, &info);
    return status;
}

const file_format png_format = {
    .name = "PNG",
    .extensions = {"png"},
    .recognises = recognises,
    .open = open_png,
    .read = read_png,
    .check = check,
    .write = write_png,
};
