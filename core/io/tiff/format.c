/* TIFF's entry in the list of formats. A build without libtiff still recognises the files. */
#include "io/tiff/tiff.h"

#if HAVE_TIFF
#include "io/tiff/internal.h"
#endif

/* The signature is the byte order, II or MM, and then a 16-bit version: 42 ('*') for classic
 * TIFF, or 43 ('+') for BigTIFF. */
static bool recognises(const char head[SIGNATURE_BYTES])
{
    return memcmp(head, "II*", 4) == 0 || memcmp(head, "MM\0*", 4) == 0 ||
           memcmp(head, "II+", 4) == 0 || memcmp(head, "MM\0+", 4) == 0;
}

const file_format tiff_format = {
    .name = "TIFF",
    .extensions = {"tif"},
    .other_extensions = {"tiff", "btf"},
    .recognises = recognises,
#if HAVE_TIFF
    .open = tiff_open_reader,
    .check = tiff_check,
    .read_slab = tiff_read,
    .write_slab = tiff_write,
    .begin = tiff_begin,
    .finish = tiff_finish,
    .close_reader = tiff_close_reader,
    .close_writer = tiff_close_writer,
#else
    .missing_library = "libtiff 4.5 or later and Expat",
#endif
};
