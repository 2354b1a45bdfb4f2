/* Metadata that several formats share: colour, resolution, XMP, IPTC, orientation, and
 * TIFF-style tags. EXIF has a header of its own, exif.h. */
#ifndef CLF_IO_METADATA_H
#define CLF_IO_METADATA_H

#include "base/base.h"

/* These entries hold blocks as a JPEG has them, but without the marker's identifying prefix. EXIF
 * data starts with a TIFF header, and its orientation describes the samples as the image has them.
 * XMP is an XML packet, and IPTC is a run of IIM records. */
#define EXIF_KEY "exif"
#define XMP_KEY  "xmp"
#define IPTC_KEY "iptc"

/* This entry holds two doubles: the alpha of an opaque pixel, and the clf_type that the samples had
 * when that was so. The filters in plugins/pixel/ set it. Without it, the type's usual value holds.
 */
#define OPAQUE_ALPHA_KEY "opaque_alpha"

/* ---- Colour (colour.c) -------------------------------------------------------------------- */

/* Records in the image's metadata that its four channels are inks, where 0 means no ink. */
clf_status mark_as_cmyk(clf_image *shape, clf_error *err);

/* Returns whether the image was marked as CMYK and still has four channels. */
bool is_cmyk(const clf_image *shape);

/* Returns the image's ICC profile if it suits a file of 1 (grey), 3 (RGB) or 4 (CMYK) colours, and
 * the image has at most an alpha channel beyond those. Otherwise it returns NULL. The profile
 * belongs to the image's metadata. */
const void *icc_profile_for(const clf_image *shape, int colours, size_t *bytes);

/* ---- Resolution (resolution.c) ------------------------------------------------------------ */

/* This entry holds the fields of a `pixel_density` as three doubles. A photograph's resolution is a
 * wish for printing and no measurement, so it does not become the image's spacing. */
#define RESOLUTION_KEY "resolution"

#define CENTIMETRES_IN_INCH 2.54

/* These are TIFF's numbers for the units. With NO_UNIT, only the ratio of x and y counts. */
enum { NO_UNIT = 1, PER_INCH, PER_CENTIMETRE };

typedef struct pixel_density {
    double x, y; /* These are pixels per unit. */
    int unit;
} pixel_density;

/* Sets RESOLUTION_KEY, unless the resolution is invalid or says nothing. */
clf_status set_resolution(clf_image *shape, pixel_density stated, clf_error *err);

/* Gives the value of RESOLUTION_KEY. Returns false if the image has none. */
bool resolution_of(const clf_image *shape, pixel_density *found);

/* Gives the resolution that the spacing implies. Returns false unless that is a known length. */
bool resolution_from_spacing(const clf_image *shape, pixel_density *found);

/* Gives the resolution for an output: that of the spacing, or else that of RESOLUTION_KEY. */
bool picture_resolution(const clf_image *shape, pixel_density *found);

/* Converts a resolution to PER_INCH or PER_CENTIMETRE, unless it has no unit. */
pixel_density resolution_in(pixel_density given, int unit);

/* Returns the share by which a resolution would change if it were rounded to whole numbers. */
double rounding_error(pixel_density given);

/* Rounds a resolution to whole numbers. Returns false if they exceed `most`, or are too coarse. */
bool round_resolution(pixel_density *given, double most);

/* ---- XMP (xmp.c) -------------------------------------------------------------------------- */

/* In a JPEG, a packet comes after these bytes, which end with the string's zero. */
#define XMP_PREFIX "http://ns.adobe.com/xap/1.0/"

/* Resets the orientation in the image's packet, if it states one. */
clf_status xmp_mark_upright(clf_image *shape, clf_error *err);

/* Makes the image's packet fit a new file: it corrects the picture's size, and removes thumbnails
 * and references to other parts of the old file. */
clf_status xmp_refresh(clf_image *shape, clf_error *err);

/* Returns whether a packet says that a phone has appended further pictures or a video. */
bool xmp_lists_attachments(const char *xml);

/* ---- IPTC (iptc.c) ------------------------------------------------------------------------ */

/* A resource of Photoshop's takes at most this many bytes more than the IPTC records in it. */
enum { IPTC_RESOURCE_EXTRA_BYTES = 13 };

/* Sets IPTC_KEY from a run of Photoshop's resources, or from bare records. `has_others` tells
 * whether the run holds anything else that matters. */
clf_status iptc_from_resources(clf_image *shape, const void *resources, size_t bytes,
                               bool *has_others, clf_error *err);

/* Appends the image's IPTC records, which it must have, as a resource of Photoshop's. */
void append_iptc_resource(text *out, const clf_image *shape);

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
 * look up tags without libtiff. Whatever is missing or damaged reads as zero. */

enum {
    TAG_WIDTH = 256,
    TAG_HEIGHT = 257,
    TAG_BITS = 258,
    TAG_COMPRESSION = 259,
    TAG_PHOTOMETRIC = 262,
    TAG_DOCUMENT_NAME = 269,
    TAG_DESCRIPTION = 270,
    TAG_MAKE = 271,
    TAG_MODEL = 272,
    TAG_STRIP_OFFSETS = 273,
    TAG_ORIENTATION = 274,
    TAG_STRIP_BYTES = 279,
    TAG_X_RESOLUTION = 282,
    TAG_Y_RESOLUTION = 283,
    TAG_RESOLUTION_UNIT = 296,
    TAG_SOFTWARE = 305,
    TAG_DATE = 306,
    TAG_ARTIST = 315,
    TAG_HOST_COMPUTER = 316,
    TAG_TILE_WIDTH = 322,
    TAG_TILE_HEIGHT = 323,
    TAG_TILE_OFFSETS = 324,
    TAG_TILE_BYTES = 325,
    TAG_SUBDIRECTORIES = 330,
    TAG_SAMPLE_FORMAT = 339,
    TAG_COPYRIGHT = 33432,
    TAG_EXIF_DIRECTORY = 34665,
    TAG_GPS_DIRECTORY = 34853,
    TAG_MAKER_NOTE = 37500,
    TAG_INTEROPERABILITY_DIRECTORY = 40965,
    TAG_DNG_VERSION = 50706,
    TAG_ACTIVE_AREA = 50829,
};

/* The values of any other type are single bytes. */
enum {
    TAG_TYPE_SHORT = 3,
    TAG_TYPE_LONG = 4,
    TAG_TYPE_RATIONAL = 5,
    TAG_TYPE_SIGNED_SHORT = 8,
    TAG_TYPE_SIGNED_LONG = 9,
    TAG_TYPE_SIGNED_RATIONAL = 10,
    TAG_TYPE_FLOAT = 11,
    TAG_TYPE_DOUBLE = 12,
    TAG_TYPE_DIRECTORY = 13,
    TAG_TYPE_LONG8 = 16,
    TAG_TYPE_DIRECTORY8 = 18,
    TAG_TYPE_UTF8 = 129,
};

/* A directory lies either in a file, whose position each look-up moves, or in memory. */
typedef struct tag_directory {
    FILE *file;
    const uint8_t *memory;
    int64_t memory_bytes;
    bool is_big_endian, is_bigtiff;
    int64_t offset; /* This is 0 if there is no such directory. */
} tag_directory;

/* A tag is an array of `count` values, which starts at `offset`. */
typedef struct tag {
    tag_directory directory;
    int64_t offset, count;
    int value_bytes;
    uint16_t id, type;
} tag;

/* Returns the first directory of a file that starts with the header of a classic TIFF. */
tag_directory first_tag_directory(FILE *file);

/* Returns the directory at an offset in a classic TIFF or a BigTIFF. */
tag_directory tag_directory_at(FILE *file, int64_t offset);

/* Returns the first directory of a block of EXIF data, which must outlive the directory. */
tag_directory first_exif_directory(const void *exif, size_t bytes);

/* Returns the directory whose offset a tag holds, such as TAG_EXIF_DIRECTORY. */
tag_directory linked_directory(tag_directory directory, uint16_t id);

/* Returns the directory that follows another. */
tag_directory next_directory(tag_directory directory);

/* Returns the number of tags that a directory claims to have. */
int64_t count_tags(tag_directory directory);

/* Returns one of a directory's tags, counted from 0. */
tag tag_at(tag_directory directory, int64_t index);

/* Returns where the entry of that tag lies. The link to the next directory follows the last. */
int64_t tag_entry_offset(tag_directory directory, int64_t index);

/* Returns the tag with the number `id`. Its count is 0 if the directory has no such tag. */
tag find_tag(tag_directory directory, uint16_t id);

/* Returns one value of a tag of unsigned integers, or 0 if `index` is out of range. */
uint32_t tag_value(tag found, int64_t index);

/* Returns the first value of the tag with the number `id`. */
uint32_t first_tag_value(tag_directory directory, uint16_t id);

/* Returns the first value of the tag with the number `id`, if it holds unsigned fractions. */
double first_tag_ratio(tag_directory directory, uint16_t id);

/* Copies the first `bytes` of a tag's values as they are stored. Returns false if it has fewer. */
bool read_tag_bytes(tag found, void *to, size_t bytes);

/* Returns the unsigned integer that `count` bytes hold, in the given byte order. */
uint64_t unsigned_from_bytes(const uint8_t *bytes, size_t count, bool is_big_endian);

/* Stores an unsigned integer in `count` bytes, in the given byte order. */
void unsigned_to_bytes(uint64_t number, uint8_t *bytes, size_t count, bool is_big_endian);

#endif
