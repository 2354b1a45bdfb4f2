/* Looks up tags in TIFF's directories, which EXIF and most camera raw files are also made of. It
 * serves builds without libtiff. Whatever is missing or damaged reads as zero. */
#ifndef CLF_TAGS_H
#define CLF_TAGS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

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

#endif
