/* Reads an 8-bit grey, colour or CMYK JPEG, and turns it upright. The reader's state is a sequence.
 */
#include "io/jpeg/internal.h"

#include <limits.h>
#include <stdlib.h>

enum { WHOLE_MARKER = 0xffff };
/* An 8x8 block takes at least one bit in Huffman coding, so a small file cannot claim a huge
 * picture. Arithmetic coding has no such minimum, so we demand a bit for each block beyond this
 * many. */
enum { EXEMPT_ARITHMETIC_BLOCKS = 1 << 22 };
/* Decoding a scan visits the whole picture, however few bytes the scan has. Encoders write about
 * ten scans. */
enum { MAX_SCANS = 500 };

/* libjpeg calls this as its progress monitor, which lets us stop a file with too many scans. */
static void count_scans(j_common_ptr codec)
{
    jpeg_errors *errors = (jpeg_errors *)codec->err;
    if (((j_decompress_ptr)codec)->input_scan_number <= MAX_SCANS)
        return;
    errors->status = BAD_FILE(errors->err, "it is past the limit of %d scans", MAX_SCANS);
    longjmp(errors->escape, 1);
}

/* Returns the smallest size that a file with this header may have. */
static double fewest_bytes(j_decompress_ptr codec)
{
    double blocks = codec->arith_code ? -EXEMPT_ARITHMETIC_BLOCKS : 0;
    for (int i = 0; i < codec->num_components; i++)
        blocks +=
            (double)codec->comp_info[i].width_in_blocks * codec->comp_info[i].height_in_blocks;
    return blocks / CHAR_BIT;
}

/* Refuses a header whose samples we cannot interpret. */
static clf_status check_kind(j_decompress_ptr codec, clf_error *err)
{
    /* Newer versions of libjpeg-turbo accept the header of a file with more than 8 bits. */
    if (codec->data_precision != BITS_IN_JSAMPLE)
        ERREXIT1(codec, JERR_BAD_PRECISION, codec->data_precision);
    if (codec->out_color_space == JCS_CMYK && !codec->saw_Adobe_marker)
        return BAD_FILE(err, "it is CMYK, but does not say whether its inks are inverted");
    if (codec->out_color_space == JCS_UNKNOWN)
        return BAD_FILE(err, "its colours are of no known kind; save it as grey or RGB");
    return CLF_OK;
}

/* Fills in the reader's shape and ICC profile from the header that libjpeg has read. */
static clf_status describe(clf_reader *reader, j_decompress_ptr codec, int orientation,
                           clf_error *err)
{
    clf_image *shape = &reader->shape;
    shape->type = CLF_U8;
    shape->channels = codec->num_components;
    set_upright_size(shape, codec->image_width, codec->image_height, orientation);
    CLF_TRY(reader_expect_bytes(reader, fewest_bytes(codec), err));
    if (codec->out_color_space == JCS_CMYK)
        CLF_TRY(mark_as_cmyk(shape, err));

    JOCTET *profile;
    unsigned bytes;
    if (!jpeg_read_icc_profile(codec, &profile, &bytes)) {
        if (codec->err->msg_code == JWRN_BOGUS_ICC)
            reader_warn(reader, "its ICC profile is damaged, and is left out");
        return CLF_OK;
    }
    const clf_status status =
        clf_metadata_set(&shape->metadata, CLF_ICC_PROFILE, profile, bytes, err);
    free(profile);
    return status;
}

static clf_status decode_rows(j_decompress_ptr codec, int orientation, const clf_image *upright,
                              clf_error *err)
{
    /* Each row is decoded into a view of the upright picture that has the file's orientation.
     * Where the view's pixels are not adjacent in memory, the row goes through a buffer. */
    clf_image row = stored_view(*upright, orientation);
    if (row.width != codec->image_width || row.height != codec->image_height ||
        row.channels != codec->num_components)
        return BAD_FILE(err, "the file changed while it was being read");
    row.height = 1;
    jpeg_start_decompress(codec);
    JSAMPARRAY buffer = codec->mem->alloc_sarray((j_common_ptr)codec, JPOOL_IMAGE,
                                                 (JDIMENSION)(row.width * row.channels), 1);
    const clf_image decoded = {
        .data = *buffer, .type = CLF_U8, .width = row.width, .channels = row.channels};
    for (char *first = row.data; codec->output_scanline < codec->output_height;) {
        row.data = first + codec->output_scanline * row.y_stride;
        JSAMPROW in_place = row.data;
        const bool is_contiguous = row.x_stride == row.channels;
        jpeg_read_scanlines(codec, is_contiguous ? &in_place : buffer, 1);
        if (!is_contiguous)
            CLF_TRY(clf_image_copy(&decoded, &row, err));
    }
    jpeg_finish_decompress(codec);
    if (codec->out_color_space == JCS_CMYK)
        invert_inks(upright->data, upright->data, upright->height * upright->y_stride);
    return CLF_OK;
}

/* Makes all the calls that can fail, since libjpeg's errors jump back to here. */
static clf_status decode(clf_reader *reader, j_decompress_ptr codec, jpeg_errors *errors,
                         int orientation, void *samples)
{
    if (setjmp(errors->escape))
        return errors->status;
    jpeg_create_decompress(codec);
    codec->progress = &errors->progress;
    errors->progress = (struct jpeg_progress_mgr){.progress_monitor = count_scans};
    jpeg_stdio_src(codec, reader->input.file);
    if (!samples)
        jpeg_save_markers(codec, ICC_MARKER, WHOLE_MARKER);
    jpeg_read_header(codec, TRUE);
    CLF_TRY(check_kind(codec, errors->err));
    if (!samples)
        return describe(reader, codec, orientation, errors->err);
    clf_image upright = reader->shape;
    upright.data = samples;
    upright.x_stride = upright.channels;
    upright.y_stride = upright.channels * upright.width;
    return decode_rows(codec, orientation, &upright, errors->err);
}

clf_status read_jpeg(clf_reader *reader, int64_t frame, void *samples, clf_error *err)
{
    const stored_picture *own = ((const picture_sequence *)reader->state)->frames + frame;
    CLF_TRY(reader_seek(reader, own->start, err));
    jpeg_errors errors;
    struct jpeg_decompress_struct codec = {.err = catch_jpeg_errors(&errors, err)};
    const clf_status status = decode(reader, &codec, &errors, own->encoding, samples);
    jpeg_destroy_decompress(&codec);
    return status;
}

clf_status open_jpeg(clf_reader *reader, clf_error *err)
{
    picture_sequence *all = reader->state = calloc(1, sizeof *all);
    if (!all)
        return OUT_OF_MEMORY(err);
    CLF_TRY(open_sequence(reader, &(sequence_rules){measure_jpeg}, all, err));
    CLF_TRY(read_jpeg(reader, 0, NULL, err));
    return read_jpeg_metadata(reader, all->frames, err);
}
