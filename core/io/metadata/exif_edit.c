/* Looks into an image's EXIF block, and corrects single values without moving the others. */
#include "io/metadata/exif.h"

#include <limits.h>
#include <math.h>
#include <string.h>

enum {
    TAG_THUMBNAIL_OFFSET = 513,
    TAG_THUMBNAIL_BYTES = 514,
    TAG_CHROMA_POSITION = 531,
    TAG_EXIF_VERSION = 36864,
    TAG_COMPONENTS = 37121,
    TAG_FLASHPIX_VERSION = 40960,
    TAG_PIXEL_WIDTH = 40962,
    TAG_PIXEL_HEIGHT = 40963,
};

/* In an entry, the type starts TYPE_BEFORE_VALUE bytes before the value. */
enum { SHORT_BYTES = 2, LONG_BYTES = 4, TYPE_BEFORE_VALUE = 6 };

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

pixel_density exif_resolution(tag_directory first)
{
    const uint32_t unit = first_tag_value(first, TAG_RESOLUTION_UNIT);
    return (pixel_density){first_tag_ratio(first, TAG_X_RESOLUTION),
                           first_tag_ratio(first, TAG_Y_RESOLUTION), unit ? (int)unit : PER_INCH};
}

/* Returns whether a tag says only how the samples are stored, which every file says by itself. */
static bool is_about_storage(uint16_t id)
{
    static const uint16_t ids[] = {
        TAG_WIDTH,        TAG_HEIGHT,          TAG_ORIENTATION,      TAG_X_RESOLUTION,
        TAG_Y_RESOLUTION, TAG_RESOLUTION_UNIT, TAG_CHROMA_POSITION,  TAG_EXIF_DIRECTORY,
        TAG_EXIF_VERSION, TAG_COMPONENTS,      TAG_FLASHPIX_VERSION, TAG_PIXEL_WIDTH,
        TAG_PIXEL_HEIGHT,
    };
    for (size_t i = 0; i < CLF_COUNT(ids); i++)
        if (ids[i] == id)
            return true;
    return false;
}

static bool has_description(tag_directory directory)
{
    const int64_t count = count_tags(directory);
    for (int64_t i = 0; i < count; i++) {
        const tag found = tag_at(directory, i);
        if (found.count > 0 && !is_about_storage(found.id))
            return true;
    }
    return false;
}

bool exif_says_anything(const clf_image *shape)
{
    const tag_directory first = exif_of(shape);
    return exif_orientation(shape) != UPRIGHT || has_description(first) ||
           has_description(linked_directory(first, TAG_EXIF_DIRECTORY));
}

/* ---- Corrections. Each image has a copy of its block, which they change in place. --------- */

static void store(tag_directory block, int64_t offset, uint64_t number, int bytes)
{
    if (offset + bytes <= block.memory_bytes)
        unsigned_to_bytes(number, (uint8_t *)block.memory + offset, (size_t)bytes,
                          block.is_big_endian);
}

/* Changes the first value of a tag of integers, if the directory has it. */
static void set_integer(tag_directory directory, uint16_t id, int64_t value)
{
    const tag found = find_tag(directory, id);
    /* A single value lies in the entry itself, which has room for a wider type. */
    const bool widens = found.count == 1 && found.value_bytes < LONG_BYTES &&
                        value >> (CHAR_BIT * found.value_bytes) != 0;
    if (widens)
        store(directory, found.offset - TYPE_BEFORE_VALUE, TAG_TYPE_LONG, SHORT_BYTES);
    if (found.count > 0)
        store(directory, found.offset, (uint64_t)value, widens ? LONG_BYTES : found.value_bytes);
}

static void set_ratio(tag_directory directory, uint16_t id, double value)
{
    const tag found = find_tag(directory, id);
    const double denominator = value == round(value) || value > UINT16_MAX ? 1 : 10000;
    if (found.type != TAG_TYPE_RATIONAL || !is_inside(found) ||
        first_tag_ratio(directory, id) == value)
        return;
    store(directory, found.offset, (uint64_t)fmin(round(value * denominator), UINT32_MAX),
          LONG_BYTES);
    store(directory, found.offset + LONG_BYTES, (uint64_t)denominator, LONG_BYTES);
}

void exif_mark_upright(clf_image *shape)
{
    set_integer(exif_of(shape), TAG_ORIENTATION, UPRIGHT);
}

/* Unlinks the second directory and erases its thumbnail, which could still show what a filter was
 * meant to hide. Returns the number of bytes that the block needs afterwards. */
static int64_t erase_thumbnail(tag_directory first)
{
    const tag_directory second = next_directory(first);
    if (!second.offset)
        return first.memory_bytes;
    const bool is_jpeg = find_tag(second, TAG_THUMBNAIL_OFFSET).count > 0;
    const int64_t start =
        first_tag_value(second, is_jpeg ? TAG_THUMBNAIL_OFFSET : TAG_STRIP_OFFSETS);
    const tag sizes = find_tag(second, is_jpeg ? TAG_THUMBNAIL_BYTES : TAG_STRIP_BYTES);
    int64_t end = start;
    for (int64_t i = 0; is_inside(sizes) && i < sizes.count; i++)
        end = clf_min(end + tag_value(sizes, i), first.memory_bytes);
    store(first, tag_entry_offset(first, count_tags(first)), 0, LONG_BYTES);
    /* Some editors move the thumbnail and leave its old offset, which then points at other tags. */
    if (start == 0 || end - start < 2 ||
        (is_jpeg && memcmp(first.memory + start, "\xff\xd8", 2) != 0))
        return first.memory_bytes;
    memset((uint8_t *)first.memory + start, 0, (size_t)(end - start));
    return end == first.memory_bytes ? start : first.memory_bytes;
}

clf_status exif_refresh(clf_image *shape, clf_error *err)
{
    const tag_directory first = exif_of(shape);
    if (count_tags(first) == 0)
        return clf_metadata_set(&shape->metadata, EXIF_KEY, NULL, 0, err);
    const tag_directory exif = linked_directory(first, TAG_EXIF_DIRECTORY);
    set_integer(first, TAG_WIDTH, shape->width);
    set_integer(first, TAG_HEIGHT, shape->height);
    set_integer(exif, TAG_PIXEL_WIDTH, shape->width);
    set_integer(exif, TAG_PIXEL_HEIGHT, shape->height);
    pixel_density own;
    if (picture_resolution(shape, &own)) {
        if (!find_tag(first, TAG_RESOLUTION_UNIT).count)
            own = resolution_in(own, PER_INCH);
        set_integer(first, TAG_RESOLUTION_UNIT, own.unit);
        set_ratio(first, TAG_X_RESOLUTION, own.x);
        set_ratio(first, TAG_Y_RESOLUTION, own.y);
    }
    const int64_t bytes = erase_thumbnail(first);
    return clf_metadata_set(&shape->metadata, EXIF_KEY, first.memory, (size_t)bytes, err);
}
