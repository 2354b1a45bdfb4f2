/* JPEG's entry in the list of formats. A build without libjpeg-turbo still recognises the files. */
#include "io/jpeg/jpeg.h"

#if HAVE_JPEG
#include "io/jpeg/internal.h"
#endif

static bool recognises(const char head[SIGNATURE_BYTES])
{
    return memcmp(head, "\xff\xd8\xff", 3) == 0;
}

const file_format jpeg_format = {
    .name = "JPEG",
    .extensions = {"jpg"},
    .other_extensions = {"jpeg"},
    .has_images = true,
    .own_entries = (const metadata_entry[]){{JPEG_COMMENTS_KEY, "the JPEG comment"}, {0}},
    .recognises = recognises,
#if HAVE_JPEG
    .open = open_jpeg,
    .read = read_jpeg,
    .close_reader = close_sequence,
    .check = check_jpeg,
    .carries = jpeg_carries,
    .name_losses = name_jpeg_losses,
    .write = write_jpeg,
#else
    .missing_library = "libjpeg-turbo (libjpeg-dev)",
#endif
};
