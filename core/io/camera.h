/* Camera raw files. LibRaw only unpacks them: the mosaic keeps its samples, and what it takes to
 * develop them travels as metadata. */
#ifndef CLF_CAMERA_H
#define CLF_CAMERA_H

#include "format.h"
#include "tags.h"

#define FOVEON_SIGNATURE     "FOVb"
#define DAMAGED              "the file is cut short or damaged"
#define NOT_BAYER(err, what) BAD_FILE(err, "%s, and only Bayer mosaics can be read", what)

/* camera_format.c */
/* Whether a file with TIFF's signature, or none that is known, is a camera's. */
bool is_camera_file(FILE *file, bool has_camera_extension);
bool is_dng(FILE *file);
/* The directory of the sensor's samples, in a file that is laid out as DNG and TIFF/EP are. */
tag_directory mosaic_directory(FILE *file);

#if HAVE_LIBRAW

#include <libraw.h>

/* camera_container.c */
clf_status camera_check_container(const clf_reader *reader, clf_error *err);

/* camera_read.c */
clf_status camera_open(clf_reader *reader, clf_error *err);
clf_status camera_read(clf_reader *reader, int64_t frame, void *samples, clf_error *err);
void camera_close(clf_reader *reader);

/* camera_metadata.c */
/* 0, 1 or 2 for red, green or blue, at a site of the visible area as it is stored. */
int site_colour(libraw_data_t *raw, int x, int y);
int camera_orientation(const libraw_data_t *raw);
clf_status camera_describe(clf_reader *reader, libraw_data_t *raw, clf_error *err);

#endif

#endif
