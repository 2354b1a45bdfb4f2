/* What the files of the NIfTI format share: the header's fields, and its space and time. */
#ifndef CLF_IO_NIFTI_H
#define CLF_IO_NIFTI_H

#include "io/array/internal.h"

/* ---- Fields (nifti_header.c) -------------------------------------------------------------- */

enum { HEADER_BYTES_1 = 348, HEADER_BYTES_2 = 540 };

/* NIfTI's dimensions are x, y, z, time, channels, and two more that must have the extent 1 here.
 * The arrays DIM and PIXDIM have them from index 1 on. */
enum { TIME_DIMENSION = 3, CHANNEL_DIMENSION, DIMENSIONS = 7 };

/* These are the fields of the header that we use. Some of them are arrays, and so are texts. */
typedef enum header_field {
    HEADER_SIZE,
    DIM,
    DIM_INFO,
    DATATYPE,
    BITPIX,
    PIXDIM,
    VOX_OFFSET,
    SLOPE,
    INTERCEPT,
    UNITS,
    QFORM_CODE,
    SFORM_CODE,
    QUATERNION,
    QOFFSET,
    SROW,
    INTENT_CODE,
    INTENT_NAME,
    CAL_MIN,
    CAL_MAX,
    SLICE_CODE,
    SLICE_START,
    SLICE_END,
    TIME_OFFSET,
    DESCRIPTION,
} header_field;

/* A header is held as the bytes of the file, and accessed through get_field and set_field. */
typedef struct header {
    char bytes[HEADER_BYTES_2];
    bool is_version_2, is_swapped;
} header;

double get_field(const header *h, header_field name, int index);

void set_field(header *h, header_field name, int index, double value);

size_t header_bytes(const header *h);

/* Finds the version and byte order from a header's first field, which is its own size. Returns
 * false if `start` is no NIfTI header. */
bool identify_header(const void *start, header *h);

/* ---- Space and time (nifti_space.c) ------------------------------------------------------- */

/* Gives an image, whose extents are set, the header's spacing, unit and place in the world. */
clf_status nifti_read_space(const header *h, clf_image *shape, clf_error *err);

/* Gives a new header the spacing 1, and an sform that takes each voxel to its indices. */
void nifti_start_space(header *h);

/* Updates the unit, the spacing and both transforms to those of an image that was read with this
 * header, or that has a new one. Call it once the dimensions are set. */
void nifti_write_space(header *h, const clf_image *shape);

/* Returns the seconds from one frame to the next, or 0 if the header has no such time. */
double nifti_frame_interval(const header *h);

void nifti_set_frame_interval(header *h, double seconds);

#endif
