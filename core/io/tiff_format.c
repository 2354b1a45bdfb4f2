/* TIFF's entry among the formats, with or without libtiff. */
#include "format.h"

#include <string.h>

static bool recognises(const char head[SIGNATURE_BYTES])
{
    return memcmp(head, "II*", 4) == 0 || memcmp(head, "MM\0*", 4) == 0 ||
           memcmp(head, "II+", 4) == 0 || memcmp(head, "MM\0+", 4) == 0;
}

#if HAVE_TIFF

#include "tiff_format.h"

const file_format tiff_format = {
    "TIFF",
    {"tif", "tiff", "btf"},
    recognises,
    tiff_open_reader,
    .check = tiff_check,
    .read_slab = tiff_read,
    .write_slab = tiff_write,
    .begin = tiff_begin,
    .finish = tiff_finish,
    .close_reader = tiff_close_reader,
    .close_writer = tiff_close_writer,
};

#else

#define NOT_BUILT "this build lacks TIFF: install libtiff 4.5 or later and Expat, and rebuild"

static clf_status refuse_reading(clf_reader *reader, clf_error *err)
{
    (void)reader;
    return BAD_FILE(err, NOT_BUILT);
}

static clf_status refuse_writing(const clf_writer *writer, clf_error *err)
{
    (void)writer;
    return BAD_FILE(err, NOT_BUILT);
}

const file_format tiff_format = {
    "TIFF", {"tif", "tiff", "btf"}, recognises, refuse_reading, .check = refuse_writing};

#endif
