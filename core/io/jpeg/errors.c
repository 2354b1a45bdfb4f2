/* Turns libjpeg's errors into ours. Left to itself, libjpeg would print messages, end the
 * process on an error, and invent the samples that a damaged file lacks. */
#include "io/jpeg/internal.h"

static clf_status explain(j_common_ptr codec, clf_error *err)
{
    char message[JMSG_LENGTH_MAX];
    codec->err->format_message(codec, message);
    switch (codec->err->msg_code) {
    case JERR_OUT_OF_MEMORY: return OUT_OF_MEMORY(err);
    case JWRN_JPEG_EOF: return BAD_FILE(err, "the file is cut short");
    case JERR_BAD_PRECISION:
        return BAD_FILE(err, "it is a %d-bit JPEG, and only 8-bit ones can be read",
                        codec->err->msg_parm.i[0]);
    default: return BAD_FILE(err, "JPEG error: %s", message);
    }
}

static void on_error(j_common_ptr codec)
{
    jpeg_errors *errors = (jpeg_errors *)codec->err;
    errors->status = explain(codec, errors->err);
    longjmp(errors->escape, 1);
}

/* Returns whether the current warning is one that files from real cameras and editors cause, and
 * that leaves the samples intact. */
static bool is_harmless(j_common_ptr codec)
{
    switch (codec->err->msg_code) {
    case JWRN_ADOBE_XFORM:
    case JWRN_BOGUS_ICC:
    case JWRN_JFIF_MAJOR:
    case JWRN_NOT_SEQUENTIAL: return true;
    /* Once a scan has begun, extra bytes mean that the decoder has lost its place in the data. */
    case JWRN_EXTRANEOUS_DATA: return ((j_decompress_ptr)codec)->input_scan_number == 0;
    default: return false;
    }
}

static void on_message(j_common_ptr codec, int level)
{
    const bool is_warning = level < 0;
    if (is_warning && !is_harmless(codec))
        on_error(codec);
}

struct jpeg_error_mgr *catch_jpeg_errors(jpeg_errors *errors, clf_error *err)
{
    jpeg_std_error(&errors->manager);
    errors->manager.error_exit = on_error;
    errors->manager.emit_message = on_message;
    errors->err = err;
    return &errors->manager;
}
