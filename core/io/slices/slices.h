/* A folder of numbered pictures, read as the slices of one volume, or as its frames or channels. */
#ifndef CLF_IO_SLICES_H
#define CLF_IO_SLICES_H

#include "io/format/format.h"

extern const file_format slice_folder_format;

#endif
