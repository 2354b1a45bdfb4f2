/* JPEG, through libjpeg-turbo. A picture is turned upright as it is read. Of the file's metadata,
 * only the ICC profile is carried over to the image. */
#ifndef CLF_IO_JPEG_H
#define CLF_IO_JPEG_H

#include "io/format/format.h"

extern const file_format jpeg_format;

#endif
