/* The EXIF block in an image's metadata.
 *
 * libexif makes a block from a TIFF's directories or from plain values, and takes one apart for a
 * TIFF output. A block that exists already is corrected where it lies and is not rebuilt, because
 * most cameras' maker notes hold offsets that would break if the notes moved.
 */
#ifndef CLF_IO_METADATA_EXIF_H
#define CLF_IO_METADATA_EXIF_H

#include "io/metadata/metadata.h"

/* In a JPEG, and for libexif, a block comes after these bytes, which end with the string's zero. */
#define EXIF_PREFIX "Exif\0"

/* A block of up to this size fits in a JPEG's marker. */
enum { MAX_EXIF_BYTES = 65533 - sizeof EXIF_PREFIX };

/* These bits say what did not survive the making or taking apart of a block. */
enum { EXIF_LOST_MAKER_NOTE = 1, EXIF_LOST_TAGS = 2, EXIF_LOST_ALL = 4 };

/* ---- Looking into a block, and correcting it (exif_edit.c) -------------------------------- */

/* These are the tags of a block's first directory that hold text about the picture: its
 * description, make, model, software, date, artist, copyright and so on. The list ends with 0. */
extern const uint16_t exif_text_tags[];

/* Returns whether a tag is among exif_text_tags. */
bool is_exif_text_tag(uint16_t id);

/* Returns the first directory of the image's block. Its offset is 0 if the image has no block. */
tag_directory exif_of(const clf_image *shape);

/* Returns the text of one of exif_text_tags, which belongs to the image's metadata. It is NULL if
 * the image has no such text. */
const char *exif_text(const clf_image *shape, uint16_t id);

/* Returns how the image's samples are stored according to its block, or else UPRIGHT. */
int exif_orientation(const clf_image *shape);

/* Returns the resolution that a block's first directory states, which may be invalid. */
pixel_density exif_resolution(tag_directory first);

/* Returns whether the image's block says anything but the size and resolution of its picture. */
bool exif_says_anything(const clf_image *shape);

/* Resets the orientation in the image's block, if it states one. */
void exif_mark_upright(clf_image *shape);

/* Makes the image's block fit a new file: it corrects the picture's size and resolution, and erases
 * the thumbnail. A block with no readable tags is removed. */
clf_status exif_refresh(clf_image *shape, clf_error *err);

/* ---- Making a block (exif_build.c) -------------------------------------------------------- */

/* Gives the image a block with the descriptive tags of a file's directory, and with the Exif and
 * GPS directories that it links to. It makes none if the file says nothing about its picture. What
 * is left out is added to `lost`. */
clf_status exif_from_directory(clf_image *shape, tag_directory first, int orientation,
                               bool takes_description, unsigned *lost, clf_error *err);

/* These facts about a photograph are 0, NULL or "" where they are unknown. */
typedef struct exif_values {
    const char *make, *model, *lens, *artist;
    const char *date; /* This is when the picture was taken, as "YYYY:MM:DD HH:MM:SS". */
    double iso, exposure_seconds, f_number, focal_length_mm;
    int orientation;
} exif_values;

/* Adds the values that the image's block lacks, and makes the block if there is none. Any block
 * must have come from exif_from_directory. What is left out is added to `lost`. */
clf_status exif_add_values(clf_image *shape, const exif_values *values, unsigned *lost,
                           clf_error *err);

/* ---- A block's directories in a TIFF file (exif_tiff.c) ----------------------------------- */

typedef struct exif_directories {
    /* The caller sets these. The bytes will lie at `offset` in the file, which must be even. */
    int64_t offset;
    bool is_big_endian, is_bigtiff;

    /* The caller frees `bytes.chars`. The offsets are the values for TAG_EXIF_DIRECTORY and
     * TAG_GPS_DIRECTORY, or 0 if there is no such directory. The number of bytes is even, and does
     * not depend on `offset`. */
    text bytes;
    int64_t exif_offset, gps_offset;
    unsigned lost; /* It counts exif_text_tags and the orientation as kept. */
} exif_directories;

/* Lays out the Exif and GPS directories of the image's block, if it has one, for a TIFF file. */
clf_status exif_lay_out(const clf_image *shape, exif_directories *out, clf_error *err);

#endif
