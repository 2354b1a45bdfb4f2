/* TIFF, through libtiff, with the descriptions that ImageJ, OME and tifffile put into it. */
#ifndef CLF_IO_TIFF_H
#define CLF_IO_TIFF_H

#include "io/format/format.h"

extern const file_format tiff_format;

#endif
