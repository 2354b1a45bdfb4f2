/* JPEG's entry among the formats, with or without libjpeg-turbo. */
#include "format.h"

#if HAVE_JPEG
#include "jpeg_format.h"
#endif

#include <string.h>

#if HAVE_JPEG
void invert_inks(const JSAMPLE *from, JSAMPLE *to, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = (JSAMPLE)(MAXJSAMPLE - from[i]);
}
#endif

static bool recognises(const char head[SIGNATURE_BYTES])
{
    return memcmp(head, "\xff\xd8\xff", 3) == 0;
}

const file_format jpeg_format = {
    "JPEG",
    {"jpg", "jpeg"},
    recognises,
#if HAVE_JPEG
    .open = open_jpeg,
    .read = read_jpeg,
    .check = check_jpeg,
    .write = write_jpeg,
#else
    .needs = "libjpeg-turbo (libjpeg-dev)",
#endif
};
