/* TIFF's entry among the formats, with or without libtiff. */
#include "format.h"

#if HAVE_TIFF
#include "tiff_format.h"
#endif

#include <string.h>

static bool recognises(const char head[SIGNATURE_BYTES])
{
    return memcmp(head, "II*", 4) == 0 || memcmp(head, "MM\0*", 4) == 0 ||
           memcmp(head, "II+", 4) == 0 || memcmp(head, "MM\0+", 4) == 0;
}

const file_format tiff_format = {
    "TIFF",
    {"tif", "tiff", "btf"},
    recognises,
#if HAVE_TIFF
    tiff_open_reader,
    .check = tiff_check,
    .read_slab = tiff_read,
    .write_slab = tiff_write,
    .begin = tiff_begin,
    .finish = tiff_finish,
    .close_reader = tiff_close_reader,
    .close_writer = tiff_close_writer,
#else
    .needs = "libtiff 4.5 or later and Expat",
#endif
};
