/* Looks up tags in TIFF's directories, which EXIF and most camera raw files are also made of. It
 * serves builds without libtiff. Whatever is missing or damaged reads as zero. */
#ifndef CLF_TAGS_H
#define CLF_TAGS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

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

typedef struct tag_directory {
    FILE *file;
    bool is_big_endian;
    int64_t offset; /* 0 if there is no such directory */
} tag_directory;

/* An array of unsigned integers. */
typedef struct tag {
    tag_directory directory;
    int64_t offset, count;
    int value_bytes;
} tag;

/* These move the position of `file`. */
tag_directory first_directory(FILE *file);
tag find_tag(tag_directory directory, uint16_t id);
uint32_t tag_value(tag found, int64_t index);
uint32_t first_value(tag_directory directory, uint16_t id);

#endif
