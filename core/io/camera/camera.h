/* Camera raw files. LibRaw only unpacks them: the Bayer mosaic keeps its values, and the levels and
 * colour data that are needed to develop it become the image's metadata. */
#ifndef CLF_IO_CAMERA_H
#define CLF_IO_CAMERA_H

#include "io/format/format.h"

extern const file_format camera_format;

/* Returns whether a file is a camera's, given that `head` is TIFF's signature or that of no other
 * format. This works without LibRaw, and moves the file's position. */
bool is_camera_file(FILE *file, const char head[SIGNATURE_BYTES], bool has_camera_extension);

#endif
