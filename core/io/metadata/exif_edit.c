/* Looks into an image's EXIF block, and corrects single values without moving the others. */
#include "io/metadata/exif.h"

#include <string.h>

const uint16_t exif_text_tags[] = {
    TAG_DOCUMENT_NAME, TAG_DESCRIPTION, TAG_MAKE,          TAG_MODEL,     TAG_SOFTWARE,
    TAG_DATE,          TAG_ARTIST,      TAG_HOST_COMPUTER, TAG_COPYRIGHT, 0,
};

bool is_exif_text_tag(uint16_t id)
{
    const uint16_t *at = exif_text_tags;
    while (*at && *at != id)
        at++;
    return *at != 0;
}

tag_directory exif_of(const clf_image *shape)
{
    size_t bytes;
    const void *block = clf_metadata_get(shape->metadata, EXIF_KEY, &bytes);
    return first_exif_directory(block, bytes);
}

/* Returns whether a tag has values, and all of them lie inside its block. */
static bool is_inside(tag found)
{
    return found.count > 0 &&
           found.offset + found.count * found.value_bytes <= found.directory.memory_bytes;
}

const char *exif_text(const clf_image *shape, uint16_t id)
{
    const tag found = find_tag(exif_of(shape), id);
    if (!is_inside(found) || found.value_bytes != 1)
        return NULL;
    const char *chars = (const char *)found.directory.memory + found.offset;
    return *chars && memchr(chars, 0, (size_t)found.count) ? chars : NULL;
}

int exif_orientation(const clf_image *shape)
{
    const uint32_t stated = first_tag_value(exif_of(shape), TAG_ORIENTATION);
    return stated >= UPRIGHT && stated <= TURN_ANTICLOCKWISE ? (int)stated : UPRIGHT;
}
