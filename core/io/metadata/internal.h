/* What the files that call libexif share. Only a build with libexif includes this. */
#ifndef CLF_IO_METADATA_INTERNAL_H
#define CLF_IO_METADATA_INTERNAL_H

#include "io/metadata/exif.h"

#include <libexif/exif-data.h>

/* Has libexif parse the image's EXIF block just as it is, or make an empty set of tags if the image
 * has no block. The caller passes the result to exif_data_unref. It is NULL if out of memory. */
ExifData *load_exif(const clf_image *shape);

/* Returns whether a maker note that starts with these bytes still works at another offset. */
bool is_movable_maker_note(const void *note, size_t bytes);

#endif
