/* A directory is a count and then entries: an id, a type, a count, and the values or their offset.
 */
#include "tags.h"

enum { TIFF_MAGIC = 42, ENTRY_BYTES = 12, INLINE_BYTES = 4 };
enum { TYPE_SHORT = 3, TYPE_LONG = 4, TYPE_DIRECTORY = 13 };

static uint32_t number_at(tag_directory directory, int64_t offset, int bytes)
{
    uint8_t digits[4];
    if (fseeko(directory.file, offset, SEEK_SET) ||
        fread(digits, (size_t)bytes, 1, directory.file) != 1)
        return 0;
    uint32_t number = 0;
    for (int i = 0; i < bytes; i++)
        number = number << 8 | digits[directory.is_big_endian ? i : bytes - 1 - i];
    return number;
}

tag_directory first_directory(FILE *file)
{
    tag_directory first = {file};
    first.is_big_endian = number_at(first, 0, 1) == 'M';
    if (number_at(first, 2, 2) == TIFF_MAGIC)
        first.offset = number_at(first, 4, 4);
    return first;
}

tag find_tag(tag_directory directory, uint16_t id)
{
    const int64_t entries = directory.offset ? number_at(directory, directory.offset, 2) : 0;
    for (int64_t i = 0; i < entries && !feof(directory.file); i++) {
        const int64_t entry = directory.offset + 2 + i * ENTRY_BYTES;
        if (number_at(directory, entry, 2) != id)
            continue;
        const uint32_t type = number_at(directory, entry + 2, 2);
        tag found = {directory, entry + 8, number_at(directory, entry + 4, 4)};
        found.value_bytes = type == TYPE_LONG || type == TYPE_DIRECTORY ? 4
                            : type == TYPE_SHORT                        ? 2
                                                                        : 1;
        if (found.count * found.value_bytes > INLINE_BYTES)
            found.offset = number_at(directory, found.offset, 4);
        return found;
    }
    return (tag){0};
}

uint32_t tag_value(tag found, int64_t index)
{
    if (index < 0 || index >= found.count)
        return 0;
    return number_at(found.directory, found.offset + index * found.value_bytes, found.value_bytes);
}

uint32_t first_value(tag_directory directory, uint16_t id)
{
    return tag_value(find_tag(directory, id), 0);
}
