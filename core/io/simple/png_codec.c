/* Decodes and encodes the samples of one PNG picture with libpng. Palettes and depths below 8 bits
 * are expanded, and tRNS becomes alpha. No gamma is applied. */
#include "io/simple/internal.h"

#include <png.h>
#include <zlib.h>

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

/* Applies the settings that reading and writing share. */
static void configure(png_structp png)
{
    /* libpng's limits on the extents are lifted, because our own give a better message. */
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_option(png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
}

/* ---- Reading ------------------------------------------------------------------------------ */

typedef struct decoding {
    clf_reader *reader;
    const text *content;
    size_t position; /* So much of the content has been read. */
    bool warns_of_header;
    const clf_image *shape;
    png_bytep samples; /* If this is NULL, only the header is read. */
} decoding;

static void read_content(png_structp png, png_bytep to, size_t bytes)
{
    decoding *job = png_get_io_ptr(png);
    if (bytes > job->content->length - job->position)
        png_error(png, "Read Error");
    memcpy(to, job->content->chars + job->position, bytes);
    job->position += bytes;
}

/* Makes libpng skip the optional chunks that it need not interpret. A megabyte of compressed text
 * could otherwise be unpacked into a gigabyte. */
static void skip_unused_chunks(png_structp png)
{
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "iCCP", 1);
}

/* Fills in the reader's shape and ICC profile from the header that libpng has read. */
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
    if (png_get_image_width(png, info) != shape->width ||
        png_get_image_height(png, info) != shape->height)
        return BAD_FILE(err, "the file changed while it was being read");
    png_set_expand(png);
    if (!HOST_IS_BIG_ENDIAN)
        png_set_swap(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    const size_t row_bytes = png_get_rowbytes(png, info);
    if (png_get_channels(png, info) != shape->channels ||
        row_bytes * (size_t)shape->height != clf_image_bytes(shape))
        return BAD_FILE(err, "a picture's channels or type differ from those of the first");
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < (size_t)shape->height; y++)
            png_read_row(png, samples + y * row_bytes, NULL);
    png_read_end(png, NULL);
    return CLF_OK;
}

/* Makes all the calls that can fail while reading, since libpng's errors jump back to here. */
static clf_status decode(decoding *job, png_structp png, png_infop info, clf_error *err)
{
    error_context *context = png_get_error_ptr(png);
    if (setjmp(png_jmpbuf(png)))
        return context->status;
    skip_unused_chunks(png);
    configure(png);
    if (job->content)
        png_set_read_fn(png, job, read_content);
    else
        png_init_io(png, job->reader->input.file);
    context->is_muted = !job->warns_of_header;
    png_read_info(png, info);
    context->is_muted = false;
    return job->samples ? decode_rows(job->shape, png, info, job->samples, err)
                        : describe(job->reader, png, info, err);
}

static clf_status run_decoder(decoding *job, clf_error *err)
{
    error_context context = {err, .reader = job->reader};
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &context, on_error, on_warning);
    png_infop info = png ? png_create_info_struct(png) : NULL;
    const clf_status status = info ? decode(job, png, info, err) : OUT_OF_MEMORY(err);
    png_destroy_read_struct(&png, &info, NULL);
    return status;
}

clf_status check_png_header(clf_reader *reader, clf_error *err)
{
    CLF_TRY(reader_seek(reader, reader->data_offset, err));
    return run_decoder(&(decoding){reader, .warns_of_header = true}, err);
}

clf_status decode_png(clf_reader *reader, const text *content, bool warns_of_header,
                      const clf_image *shape, void *samples, clf_error *err)
{
    return run_decoder(&(decoding){reader, content, 0, warns_of_header, shape, samples}, err);
}

/* ---- Writing ------------------------------------------------------------------------------ */

static void set_header(png_structp png, png_infop info, const clf_image *shape)
{
    static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                       PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    configure(png);
    png_set_IHDR(png, info, (png_uint_32)shape->width, (png_uint_32)shape->height,
                 shape->type == CLF_U16 ? 16 : 8, colour_types[shape->channels - 1],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    size_t bytes;
    const void *profile = icc_profile_for(shape, shape->channels < 3 ? 1 : 3, &bytes);
    /* This makes libpng leave out a malformed profile instead of failing. */
    png_set_benign_errors(png, 1);
    if (profile)
        png_set_iCCP(png, info, "ICC profile", PNG_COMPRESSION_TYPE_BASE, profile,
                     (png_uint_32)bytes);
}

static bool try_profile(png_structp png, png_infop info, const clf_image *shape)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    set_header(png, info, shape);
    return png_get_valid(png, info, PNG_INFO_iCCP);
}

bool png_takes_profile(const clf_image *shape)
{
    error_context context = {0};
    png_structp png =
        png_create_write_struct(PNG_LIBPNG_VER_STRING, &context, on_error, on_warning);
    png_infop info = png ? png_create_info_struct(png) : NULL;
    const bool takes = info && try_profile(png, info, shape);
    png_destroy_write_struct(&png, &info);
    return takes;
}

/* Makes all the calls that can fail while writing, since libpng's errors jump back to here. */
static clf_status encode(const clf_writer *writer, png_structp png, png_infop info,
                         const text *chunks, png_const_bytep samples)
{
    if (setjmp(png_jmpbuf(png)))
        return ((error_context *)png_get_error_ptr(png))->status;
    const clf_image *shape = &writer->shape;
    png_init_io(png, writer->output.file);
    set_header(png, info, shape);
    /* On photos, searching for longer matches takes several times as long and gains little. */
    png_set_compression_strategy(png, Z_RLE);
    /* Trying all five PNG filters on each row takes 25% longer, and makes the file only 1%
     * smaller. */
    png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_PAETH);
    png_write_info(png, info);
    if (chunks->length)
        fwrite(chunks->chars, 1, chunks->length, writer->output.file);
    if (!HOST_IS_BIG_ENDIAN)
        png_set_swap(png);
    for (int64_t y = 0; y < shape->height; y++)
        png_write_row(png, samples + y * shape->y_stride);
    png_write_end(png, NULL);
    return CLF_OK;
}

clf_status encode_png(clf_writer *writer, const text *chunks, const void *samples, clf_error *err)
{
    error_context context = {err};
    png_structp png =
        png_create_write_struct(PNG_LIBPNG_VER_STRING, &context, on_error, on_warning);
    png_infop info = png ? png_create_info_struct(png) : NULL;
    const clf_status status =
        info ? encode(writer, png, info, chunks, samples) : OUT_OF_MEMORY(err);
    png_destroy_write_struct(&png, &info);
    return status;
}
