/* EXR's entry in the list of formats. A build without OpenEXR still recognises the files. */
#include "io/exr/exr.h"

#include <clfilter/colour.h>

#include <inttypes.h>

/* Unnamed channels are numbered with four digits. */
enum { MAX_WRITTEN_CHANNELS = 10000 };
/* OpenEXR counts the bytes of a chunk, which has up to 32 rows, in an int. */
enum { MAX_WRITTEN_ROW_SAMPLES = 1 << 23 };

static const metadata_entry own_entries[] = {
    {CLF_CHROMATICITIES, "the colour primaries"},
    {EXR_WINDOWS_KEY, "the EXR's data and display windows"},
    {EXR_ATTRIBUTES_KEY, "the EXR's attributes"},
    {0},
};

static bool recognises(const char head[SIGNATURE_BYTES])
{
    return memcmp(head, "\x76\x2f\x31\x01", 4) == 0;
}

#if HAVE_OPENEXR

static clf_status check(const clf_writer *writer, clf_error *err)
{
    CLF_TRY(exr_check_compression(writer, err));
    if (writer->shape.channels > MAX_WRITTEN_CHANNELS)
        return BAD_IMAGE(err, "an EXR gets at most %d channels, not %" PRId64, MAX_WRITTEN_CHANNELS,
                         writer->shape.channels);
    if (writer->shape.width * writer->shape.channels > MAX_WRITTEN_ROW_SAMPLES)
        return BAD_IMAGE(err,
                         "an EXR gets at most 2^23 samples in a row; write .tif or .npy instead");
    CLF_TRY(writer_check_not_cmyk(writer, err));
    return writer_check_2d(writer, err);
}

/* EXR's integers have no sign, so i32 is stored as floats. */
static clf_status name_losses(clf_writer *writer, clf_error *err)
{
    return writer->shape.type == CLF_I32 ? writer_drops_digits(writer, err) : CLF_OK;
}

#endif

const file_format exr_format = {
    .name = "EXR",
    .extensions = {"exr"},
    .alpha = ALPHA_PREMULTIPLIED,
    .own_entries = own_entries,
    .recognises = recognises,
#if HAVE_OPENEXR
    .open = exr_open,
    .read = exr_read,
    .check = check,
    .carries = exr_carries,
    .name_losses = name_losses,
    .write = exr_write,
#else
    .missing_library = "OpenEXR (libopenexr-dev)",
#endif
};
