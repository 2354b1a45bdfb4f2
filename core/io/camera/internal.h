/* What the parts of the camera raw reader share. A site is one position in the sensor's mosaic. */
#ifndef CLF_IO_CAMERA_INTERNAL_H
#define CLF_IO_CAMERA_INTERNAL_H

#include "io/camera/camera.h"
#include "io/camera/sensor.h"

#define FOVEON_SIGNATURE     "FOVb"
#define DAMAGED              "the file is cut short or damaged"
#define NOT_BAYER(err, what) BAD_FILE(err, "%s, and only Bayer mosaics can be read", what)

/* ---- recognise.c -------------------------------------------------------------------------- */

/* Returns whether a file starts with a signature that only camera raw files have. */
bool has_camera_signature(const char head[SIGNATURE_BYTES]);

/* Returns whether the file's first directory has a DNG version. */
bool is_dng(FILE *file);

/* Finds the directory of the sensor's samples, in a file that is laid out as DNG and TIFF/EP are.
 * In any other file the directory's offset is 0. */
tag_directory mosaic_directory(FILE *file);

#if HAVE_LIBRAW

#include <libraw.h>

/* ---- container.c -------------------------------------------------------------------------- */

/* Refuses a file whose directories show that LibRaw would misread it. */
clf_status camera_check_container(const clf_reader *reader, clf_error *err);

/* ---- metadata.c --------------------------------------------------------------------------- */

/* Returns RED, GREEN or BLUE for a site of the visible area, before it is turned upright. */
int site_colour(libraw_data_t *raw, int x, int y);

/* Returns the EXIF orientation of the mosaic. */
int camera_orientation(const libraw_data_t *raw);

/* Stores the Bayer pattern, levels, corrections, white balance and colour matrix in the reader's
 * metadata. The mosaic must have been unpacked. */
clf_status camera_describe(clf_reader *reader, libraw_data_t *raw, clf_error *err);

/* ---- photo_tags.c ------------------------------------------------------------------------- */

/* Stores the file's EXIF, XMP and IPTC data in the reader's metadata. */
clf_status camera_take_photo_tags(clf_reader *reader, const libraw_data_t *raw, clf_error *err);

/* ---- read.c ------------------------------------------------------------------------------- */

/* Checks the file and unpacks its whole mosaic. The unpacking cannot wait until the samples are
 * read, because many cameras' black level is measured in the masked margins of the sensor. */
clf_status camera_open(clf_reader *reader, clf_error *err);

/* Copies the visible area of the unpacked mosaic to `samples`, and turns it upright. */
clf_status camera_read(clf_reader *reader, int64_t frame, void *samples, clf_error *err);

/* Frees LibRaw's state, which holds the unpacked mosaic. */
void camera_close(clf_reader *reader);

#endif

#endif
