/* Writes a baseline JPEG in grey, colour or CMYK. An alpha channel is left out. */
#include "io/jpeg/internal.h"

#include <inttypes.h>
#include <stdlib.h>

/* From FULL_CHROMA_QUALITY on, halving the chroma would lose more than the quantisation does. */
enum { DEFAULT_QUALITY = 90, FULL_CHROMA_QUALITY = 90 };
/* libjpeg's optimised Huffman tables go wrong once it has counted 10^9 symbols, so a larger
 * picture gets the standard tables. */
enum { MAX_OPTIMISED_SAMPLES = 1 << 29 };

/* Returns the stages that would turn this image into u8, for the message that refuses it. */
static const char *advice_for_u8(const clf_image *shape)
{
    if (clf_metadata_get(shape->metadata, CLF_BAYER_PATTERN, NULL) && shape->channels == 1)
        return "'demosaic ! develop ! tonemap curve=clip'";
    if (clf_type_is_int32(shape->type))
        return "'convert type=u8', with a scale if there are values above 255";
    return shape->type == CLF_U16   ? "convert, as in 'convert type=u8 scale=0.003891'"
           : shape->type == CLF_I16 ? "convert, as in 'convert type=u8 scale=0.003891 offset=127.5'"
                                    : "convert, as in 'convert type=u8 scale=255', or with tonemap "
                                      "for HDR data";
}

clf_status check_jpeg(const clf_writer *writer, clf_error *err)
{
    const clf_image *shape = &writer->shape;
    CLF_TRY(writer_check_pictures(writer, err));
    if (jpeg_components(shape) != 1 && jpeg_components(shape) != 3 && !is_cmyk(shape))
        return BAD_IMAGE(err,
                         "JPEG holds 1 or 3 channels, not %" PRId64
                         "; end the pipeline with 'channels pick=%s', or write .tif",
                         shape->channels, shape->channels < 3 ? "0" : "0,1,2");
    if (shape->type != CLF_U8)
        return BAD_IMAGE(err,
                         "JPEG holds u8 samples, not %s. End the pipeline with %s, or write .tif",
                         clf_type_name(shape->type), advice_for_u8(shape));
    if (shape->width > JPEG_MAX_DIMENSION || shape->height > JPEG_MAX_DIMENSION)
        return BAD_IMAGE(err, "a JPEG gets at most %ld pixels a side; write .png or .tif instead",
                         JPEG_MAX_DIMENSION);
    return CLF_OK;
}

clf_status name_jpeg_losses(clf_writer *writer, clf_error *err)
{
    return ends_with_alpha(&writer->shape) ? writer_drops(writer, "the alpha channel", err)
                                           : CLF_OK;
}

static void configure(const clf_writer *writer, j_compress_ptr codec)
{
    const clf_image *shape = &writer->shape;
    const int quality = writer->quality ? writer->quality : DEFAULT_QUALITY;
    codec->image_width = (JDIMENSION)shape->width;
    codec->image_height = (JDIMENSION)shape->height;
    codec->input_components = (int)jpeg_components(shape);
    codec->in_color_space = jpeg_components(shape) == 1 ? JCS_GRAYSCALE
                            : is_cmyk(shape)            ? JCS_CMYK
                                                        : JCS_RGB;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, quality, TRUE);
    codec->optimize_coding = clf_image_bytes(shape) <= MAX_OPTIMISED_SAMPLES;
    if (quality >= FULL_CHROMA_QUALITY)
        codec->comp_info[0].h_samp_factor = codec->comp_info[0].v_samp_factor = 1;
    set_jpeg_density(codec, shape);
}

static void remove_alpha(const clf_image *shape, const JSAMPLE *from, JSAMPLE *to)
{
    for (int64_t x = 0; x < shape->width; x++, from++)
        for (int64_t colour = 1; colour < shape->channels; colour++)
            *to++ = *from++;
}

/* Makes all the calls that can fail, since libjpeg's errors jump back to here. */
static clf_status encode(const clf_writer *writer, j_compress_ptr codec, jpeg_errors *errors,
                         text *scratch, const void *samples)
{
    if (setjmp(errors->escape))
        return errors->status;
    jpeg_create_compress(codec);
    jpeg_stdio_dest(codec, writer->output.file);
    configure(writer, codec);
    jpeg_start_compress(codec, TRUE);
    const clf_image *shape = &writer->shape;
    write_jpeg_metadata(codec, shape, scratch);
    const bool has_inks = is_cmyk(shape), has_alpha = ends_with_alpha(shape);
    JSAMPARRAY converted =
        codec->mem->alloc_sarray((j_common_ptr)codec, JPOOL_IMAGE, (JDIMENSION)shape->y_stride, 1);
    while (codec->next_scanline < codec->image_height) {
        JSAMPROW row = (JSAMPROW)samples + codec->next_scanline * shape->y_stride;
        if (has_inks)
            invert_inks(row, *converted, shape->y_stride);
        if (has_alpha)
            remove_alpha(shape, row, *converted);
        jpeg_write_scanlines(codec, has_inks || has_alpha ? converted : &row, 1);
    }
    jpeg_finish_compress(codec);
    return CLF_OK;
}

clf_status write_jpeg(clf_writer *writer, const void *samples, clf_error *err)
{
    jpeg_errors errors;
    struct jpeg_compress_struct codec = {.err = catch_jpeg_errors(&errors, err)};
    text scratch = {0};
    const clf_status status = encode(writer, &codec, &errors, &scratch, samples);
    free(scratch.chars);
    jpeg_destroy_compress(&codec);
    return status;
}
