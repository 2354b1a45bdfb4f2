/* Looks up integer tags in TIFF-style directories.
 *
 * The header holds a byte-order mark, the number 42 and the offset of the first directory. A
 * directory is a count followed by entries. Each entry holds an id, a type, a count, and then the
 * values if they fit in four bytes, or else their offset.
 */
#include "io/metadata/metadata.h"

#include <string.h>

enum { TIFF_MAGIC = 42, HEADER_MAGIC_AT = 2, HEADER_DIRECTORY_AT = 4 };
enum { ENTRY_TYPE_AT = 2, ENTRY_COUNT_AT = 4, ENTRY_VALUES_AT = 8, ENTRY_BYTES = 12 };
enum { TYPE_SHORT = 3, TYPE_LONG = 4, TYPE_DIRECTORY = 13 };
enum { SHORT_BYTES = 2, LONG_BYTES = 4 };

uint64_t unsigned_from_bytes(const uint8_t *bytes, size_t count, bool is_big_endian)
{
    uint64_t number = 0;
    for (size_t i = 0; i < count; i++)
        number = number << 8 | bytes[is_big_endian ? i : count - 1 - i];
    return number;
}

/* Returns false if the bytes lie past the end of the directory's file or memory. */
static bool read_bytes_at(tag_directory directory, int64_t offset, uint8_t *to, int count)
{
    if (directory.file)
        return os_seek(directory.file, offset, SEEK_SET) &&
               fread(to, (size_t)count, 1, directory.file) == 1;
    if (!directory.memory || offset + count > directory.memory_bytes)
        return false;
    memcpy(to, directory.memory + offset, (size_t)count);
    return true;
}

static uint32_t number_at(tag_directory directory, int64_t offset, int count)
{
    uint8_t bytes[LONG_BYTES];
    if (!read_bytes_at(directory, offset, bytes, count))
        return 0;
    return (uint32_t)unsigned_from_bytes(bytes, (size_t)count, directory.is_big_endian);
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

tag_directory first_exif_directory(const void *exif, size_t bytes)
{
    return follow_header((tag_directory){.memory = exif, .memory_bytes = (int64_t)bytes});
}

static tag read_entry(tag_directory directory, int64_t entry)
{
    const uint32_t type = number_at(directory, entry + ENTRY_TYPE_AT, SHORT_BYTES);
    tag found = {.directory = directory,
                 .offset = entry + ENTRY_VALUES_AT,
                 .count = number_at(directory, entry + ENTRY_COUNT_AT, LONG_BYTES),
                 .value_bytes = 1};
    if (type == TYPE_LONG || type == TYPE_DIRECTORY)
        found.value_bytes = LONG_BYTES;
    else if (type == TYPE_SHORT)
        found.value_bytes = SHORT_BYTES;
    if (found.count * found.value_bytes > LONG_BYTES)
        found.offset = number_at(directory, found.offset, LONG_BYTES);
    return found;
}

tag find_tag(tag_directory directory, uint16_t id)
{
    const int64_t entries =
        directory.offset ? number_at(directory, directory.offset, SHORT_BYTES) : 0;
    for (int64_t i = 0; i < entries; i++) {
        const int64_t entry = directory.offset + SHORT_BYTES + i * ENTRY_BYTES;
        uint8_t stored_id[SHORT_BYTES];
        if (!read_bytes_at(directory, entry, stored_id, SHORT_BYTES))
            break;
        if (unsigned_from_bytes(stored_id, SHORT_BYTES, directory.is_big_endian) == id)
            return read_entry(directory, entry);
    }
    return (tag){0};
}

uint32_t tag_value(tag found, int64_t index)
{
    if (index < 0 || index >= found.count)
        return 0;
    return number_at(found.directory, found.offset + index * found.value_bytes, found.value_bytes);
}

uint32_t first_tag_value(tag_directory directory, uint16_t id)
{
    return tag_value(find_tag(directory, id), 0);
}
