/* Keeps libjpeg from printing, from ending the process, and from filling in what a file lacks. */
#include "jpeg_format.h"

static clf_status explain(j_common_ptr codec, clf_error *err)
{
    char text[JMSG_LENGTH_MAX];
    codec->err->format_message(codec, text);
    switch (codec->err->msg_code) {
    case JERR_OUT_OF_MEMORY: return OUT_OF_MEMORY(err);
    case JWRN_JPEG_EOF: return BAD_FILE(err, "the file is cut short");
    case JERR_BAD_PRECISION:
        return BAD_FILE(err, "it is a %d-bit JPEG, and only 8-bit ones can be read",
                        codec->err->msg_parm.i[0]);
    default: return BAD_FILE(err, "JPEG error: %s", text);
    }
}

static void on_error(j_common_ptr codec)
{
    jpeg_trap *trap = (jpeg_trap *)codec->err;
    trap->status = explain(codec, trap->err);
    longjmp(trap->escape, 1);
}

/* The oddities of real cameras and editors that leave the samples whole. */
static bool is_harmless(j_common_ptr codec)
{
    switch (codec->err->msg_code) {
    case JWRN_ADOBE_XFORM:
    case JWRN_BOGUS_ICC:
    case JWRN_JFIF_MAJOR:
    case JWRN_NOT_SEQUENTIAL: return true;
    /* After a scan, spare bytes mean that its decoding lost step. */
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

struct jpeg_error_mgr *set_trap(jpeg_trap *trap, clf_error *err)
{
    jpeg_std_error(&trap->manager);
    trap->manager.error_exit = on_error;
    trap->manager.emit_message = on_message;
    trap->err = err;
    return &trap->manager;
}
