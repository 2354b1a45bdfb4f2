/* Looks up tags in TIFF-style directories.
 *
 * The header holds a byte-order mark, the number 42 and the offset of the first directory. A
 * directory is a count followed by entries. Each entry holds an id, a type, a count, and then the
 * values if they fit in four bytes, or else their offset. BigTIFF has the number 43, and eight
 * bytes for each count and offset.
 */
#include "io/metadata/metadata.h"

#include <string.h>

enum { TIFF_MAGIC = 42, BIGTIFF_MAGIC = 43, HEADER_MAGIC_AT = 2, HEADER_DIRECTORY_AT = 4 };
enum { ENTRY_TYPE_AT = 2, ENTRY_COUNT_AT = 4 };
enum { SHORT_BYTES = 2, LONG_BYTES = 4, LONG8_BYTES = 8 };

/* A BigTIFF's counts and offsets beyond this are damaged. Sums of smaller ones cannot overflow. */
#define MAX_OFFSET (UINT64_C(1) << 56)

uint64_t unsigned_from_bytes(const uint8_t *bytes, size_t count, bool is_big_endian)
{
    uint64_t number = 0;
    for (size_t i = 0; i < count; i++)
        number = number << 8 | bytes[is_big_endian ? i : count - 1 - i];
    return number;
}

void unsigned_to_bytes(uint64_t number, uint8_t *bytes, size_t count, bool is_big_endian)
{
    for (size_t i = 0; i < count; i++, number >>= 8)
        bytes[is_big_endian ? count - 1 - i : i] = (uint8_t)number;
}

/* Returns false if the bytes lie past the end of the directory's file or memory. */
static bool read_bytes_at(tag_directory directory, int64_t offset, void *to, int64_t count)
{
    if (directory.file)
        return os_seek(directory.file, offset, SEEK_SET) &&
               fread(to, (size_t)count, 1, directory.file) == 1;
    if (!directory.memory || offset + count > directory.memory_bytes)
        return false;
    memcpy(to, directory.memory + offset, (size_t)count);
    return true;
}

/* Returns an unsigned integer, such as a count or an offset. */
static int64_t number_at(tag_directory directory, int64_t offset, int count)
{
    uint8_t bytes[LONG8_BYTES];
    if (!read_bytes_at(directory, offset, bytes, count))
        return 0;
    const uint64_t number = unsigned_from_bytes(bytes, (size_t)count, directory.is_big_endian);
    return number < MAX_OFFSET ? (int64_t)number : 0;
}

static tag_directory follow_header(tag_directory first)
{
    first.is_big_endian = number_at(first, 0, 1) == 'M';
    if (number_at(first, HEADER_MAGIC_AT, SHORT_BYTES) == TIFF_MAGIC)
        first.offset = number_at(first, HEADER_DIRECTORY_AT, LONG_BYTES);
    return first;
}

tag_directory first_tag_directory(FILE *file)
{
    return follow_header((tag_directory){.file = file});
}

tag_directory tag_directory_at(FILE *file, int64_t offset)
{
    tag_directory directory = first_tag_directory(file);
    directory.is_bigtiff = number_at(directory, HEADER_MAGIC_AT, SHORT_BYTES) == BIGTIFF_MAGIC;
    directory.offset = offset;
    return directory;
}

tag_directory first_exif_directory(const void *exif, size_t bytes)
{
    return follow_header((tag_directory){.memory = exif, .memory_bytes = (int64_t)bytes});
}

tag_directory linked_directory(tag_directory directory, uint16_t id)
{
    const tag link = find_tag(directory, id);
    directory.offset = link.count ? number_at(directory, link.offset, link.value_bytes) : 0;
    return directory;
}

/* Returns the size of an offset, and of an entry's count. */
static int offset_bytes(tag_directory directory)
{
    return directory.is_bigtiff ? LONG8_BYTES : LONG_BYTES;
}

/* Returns the size of the count with which a directory starts. */
static int length_bytes(tag_directory directory)
{
    return directory.is_bigtiff ? LONG8_BYTES : SHORT_BYTES;
}

int64_t tag_entry_offset(tag_directory directory, int64_t index)
{
    const int entry_bytes = ENTRY_COUNT_AT + 2 * offset_bytes(directory);
    return directory.offset + length_bytes(directory) + index * entry_bytes;
}

int64_t count_tags(tag_directory directory)
{
    const int64_t count =
        directory.offset ? number_at(directory, directory.offset, length_bytes(directory)) : 0;
    return count <= UINT16_MAX ? count : 0;
}

tag_directory next_directory(tag_directory directory)
{
    const int64_t link = tag_entry_offset(directory, count_tags(directory));
    directory.offset = directory.offset ? number_at(directory, link, offset_bytes(directory)) : 0;
    return directory;
}

static int size_of_type(int64_t type)
{
    switch (type) {
    case TAG_TYPE_SHORT:
    case TAG_TYPE_SIGNED_SHORT: return SHORT_BYTES;
    case TAG_TYPE_LONG:
    case TAG_TYPE_SIGNED_LONG:
    case TAG_TYPE_FLOAT:
    case TAG_TYPE_DIRECTORY: return LONG_BYTES;
    case TAG_TYPE_RATIONAL:
    case TAG_TYPE_SIGNED_RATIONAL:
    case TAG_TYPE_DOUBLE:
    case TAG_TYPE_LONG8:
    case TAG_TYPE_DIRECTORY8: return LONG8_BYTES;
    default: return 1;
    }
}

tag tag_at(tag_directory directory, int64_t index)
{
    const int64_t entry = tag_entry_offset(directory, index);
    const int wide = offset_bytes(directory);
    tag found = {.directory = directory,
                 .id = (uint16_t)number_at(directory, entry, SHORT_BYTES),
                 .type = (uint16_t)number_at(directory, entry + ENTRY_TYPE_AT, SHORT_BYTES),
                 .count = number_at(directory, entry + ENTRY_COUNT_AT, wide),
                 .offset = entry + ENTRY_COUNT_AT + wide};
    found.value_bytes = size_of_type(found.type);
    if (found.count * found.value_bytes > wide)
        found.offset = number_at(directory, found.offset, wide);
    return found;
}

tag find_tag(tag_directory directory, uint16_t id)
{
    const int64_t entries = count_tags(directory);
    for (int64_t i = 0; i < entries; i++) {
        uint8_t stored_id[SHORT_BYTES];
        if (!read_bytes_at(directory, tag_entry_offset(directory, i), stored_id, SHORT_BYTES))
            break;
        if (unsigned_from_bytes(stored_id, SHORT_BYTES, directory.is_big_endian) == id)
            return tag_at(directory, i);
    }
    return (tag){0};
}

uint32_t tag_value(tag found, int64_t index)
{
    if (index < 0 || index >= found.count)
        return 0;
    return (uint32_t)number_at(found.directory, found.offset + index * found.value_bytes,
                               found.value_bytes);
}

uint32_t first_tag_value(tag_directory directory, uint16_t id)
{
    return tag_value(find_tag(directory, id), 0);
}

double first_tag_ratio(tag_directory directory, uint16_t id)
{
    const tag found = find_tag(directory, id);
    if (found.type != TAG_TYPE_RATIONAL || found.count == 0)
        return 0;
    const int64_t denominator = number_at(directory, found.offset + LONG_BYTES, LONG_BYTES);
    const int64_t numerator = number_at(directory, found.offset, LONG_BYTES);
    return denominator ? (double)numerator / (double)denominator : 0;
}

bool read_tag_bytes(tag found, void *to, size_t bytes)
{
    return (int64_t)bytes <= found.count * found.value_bytes &&
           read_bytes_at(found.directory, found.offset, to, (int64_t)bytes);
}
