/* Metadata that several formats share: colour, orientation, and TIFF-style tags. */
#ifndef CLF_IO_METADATA_H
#define CLF_IO_METADATA_H

#include "base/base.h"

/* These entries hold blocks as a JPEG has them, but without the marker's identifying prefix. EXIF
 * data starts with a TIFF header, and its orientation describes the samples as the image has them.
 * XMP is an XML packet, and IPTC is a run of IIM records. */
#define EXIF_KEY "exif"
#define XMP_KEY  "xmp"
#define IPTC_KEY "iptc"

/* ---- Colour (colour.c) -------------------------------------------------------------------- */

/* Records in the image's metadata that its four channels are inks, where 0 means no ink. */
clf_status mark_as_cmyk(clf_image *shape, clf_error *err);

/* Returns whether the image was marked as CMYK and still has four channels. */
bool is_cmyk(const clf_image *shape);

/* Returns the image's ICC profile if it suits a file of 1 (grey), 3 (RGB) or 4 (CMYK) colours, and
 * the image has at most an alpha channel beyond those. Otherwise it returns NULL. The profile
 * belongs to the image's metadata. */
const void *icc_profile_for(const clf_image *shape, int colours, size_t *bytes);

/* ---- Orientation (orientation.c) ---------------------------------------------------------- */

/* These are EXIF's numbers for how a picture is stored, named by what turns it upright. The
 * functions below take any other number as UPRIGHT. */
enum {
    UPRIGHT = 1,
    MIRROR_X,
    HALF_TURN,
    MIRROR_Y,
    TRANSPOSE,
    TURN_CLOCKWISE,
    TRANSVERSE,
    TURN_ANTICLOCKWISE,
};

/* Gives `shape` the upright extents of a picture that is stored as `width` by `height`. */
void set_upright_size(clf_image *shape, int64_t width, int64_t height, int orientation);

/* Returns a view of the same samples, with the strides that show them upright. `stored` must have
 * its x and y strides set. */
clf_image upright_view(clf_image stored, int orientation);

/* Returns a view of an upright picture in the order in which the file stores it. This is the
 * inverse of upright_view. */
clf_image stored_view(clf_image upright, int orientation);

/* ---- Tags (tags.c) ------------------------------------------------------------------------ */

/* TIFF, EXIF and most camera raw files are made of directories of numbered tags. These functions
 * look up integer tags without libtiff. Whatever is missing or damaged reads as zero. */

enum {
    TAG_WIDTH = 256,
    TAG_HEIGHT = 257,
    TAG_BITS = 258,
    TAG_COMPRESSION = 259,
    TAG_PHOTOMETRIC = 262,
    TAG_MAKE = 271,
    TAG_STRIP_OFFSETS = 273,
    TAG_ORIENTATION = 274,
    TAG_STRIP_BYTES = 279,
    TAG_TILE_WIDTH = 322,
    TAG_TILE_HEIGHT = 323,
    TAG_TILE_OFFSETS = 324,
    TAG_TILE_BYTES = 325,
    TAG_SUBDIRECTORIES = 330,
    TAG_SAMPLE_FORMAT = 339,
    TAG_DNG_VERSION = 50706,
    TAG_ACTIVE_AREA = 50829,
};

/* A directory lies either in a file, whose position each look-up moves, or in memory. */
typedef struct tag_directory {
    FILE *file;
    const uint8_t *memory;
    int64_t memory_bytes;
    bool is_big_endian;
    int64_t offset; /* This is 0 if there is no such directory. */
} tag_directory;

/* A tag is an array of `count` unsigned integers, which starts at `offset`. */
typedef struct tag {
    tag_directory directory;
    int64_t offset, count;
    int value_bytes;
} tag;

/* Returns the first directory of a file that starts with the header of a classic TIFF. */
tag_directory first_tag_directory(FILE *file);

/* Returns the first directory of a block of EXIF data, which must outlive the directory. */
tag_directory first_exif_directory(const void *exif, size_t bytes);

/* Returns the tag with the number `id`. Its count is 0 if the directory has no such tag. */
tag find_tag(tag_directory directory, uint16_t id);

/* Returns one value of a tag, or 0 if `index` is out of range. */
uint32_t tag_value(tag found, int64_t index);

/* Returns the first value of the tag with the number `id`. */
uint32_t first_tag_value(tag_directory directory, uint16_t id);

/* Returns the unsigned integer that `count` bytes hold, in the given byte order. */
uint64_t unsigned_from_bytes(const uint8_t *bytes, size_t count, bool is_big_endian);

#endif
