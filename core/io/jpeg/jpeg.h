/* JPEG, through libjpeg-turbo. A picture is turned upright as it is read, and the orientation in
 * its metadata is reset. */
#ifndef CLF_IO_JPEG_H
#define CLF_IO_JPEG_H

#include "io/format/format.h"

/* This entry holds each comment after its size, which is a size_t. */
#define JPEG_COMMENTS_KEY "jpeg.comments"

extern const file_format jpeg_format;

#endif
