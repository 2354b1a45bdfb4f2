/* EXR. All parts of a file are one image, with named channels, over the union of their data
 * windows. The headers travel as metadata, so that the writer can give each part its own back. */
#include "exr.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_WRITTEN_CHANNELS = 10000 };
/* OpenEXR counts the bytes of a chunk, which has up to 32 rows, in an int. */
enum { MAX_WRITTEN_ROW_SAMPLES = 1 << 23 };

static bool recognises(const char head[SIGNATURE_BYTES])
{
    return memcmp(head, "\x76\x2f\x31\x01", 4) == 0;
}

#if HAVE_OPENEXR

static clf_status check(const clf_writer *writer, clf_error *err)
{
    if (writer->shape.channels > MAX_WRITTEN_CHANNELS)
        return UNFIT(err, "an EXR gets at most %d channels, not %" PRId64, MAX_WRITTEN_CHANNELS,
                     writer->shape.channels);
    if (writer->shape.width * writer->shape.channels > MAX_WRITTEN_ROW_SAMPLES)
        return UNFIT(err, "an EXR gets at most 2^23 samples in a row; write .tif or .npy instead");
    CLF_TRY(writer_check_not_cmyk(writer, err));
    return writer_check_flat(writer, err);
}

const file_format exr_format = {"EXR", {"exr"}, recognises, exr_open, exr_read, check, exr_write};

#else

const file_format exr_format = {"EXR", {"exr"}, recognises, .needs = "OpenEXR (libopenexr-dev)"};

#endif
