/* Fuzzes the reader of PNG files: their chunks, text, animations and sequences. */
#include "fuzz.h"

#include <zlib.h>

enum { SIGNATURE_BYTES = 8, NUMBER_BYTES = 4, CHUNK_EXTRA_BYTES = 12 };

/* Gives each chunk its right checksum, without which no mutation would reach a parser. */
static void repair_checksums(uint8_t *file, size_t size)
{
    for (size_t at = 0; at + CHUNK_EXTRA_BYTES <= size;) {
        if (memcmp(file + at + 1, "PNG", 3) == 0) {
            at += SIGNATURE_BYTES;
            continue;
        }
        size_t bytes = 0;
        for (size_t i = 0; i < NUMBER_BYTES; i++)
            bytes = bytes << CHAR_BIT | file[at + i];
        if (bytes > size - at - CHUNK_EXTRA_BYTES)
            return;
        uLong checksum = crc32(0, file + at + NUMBER_BYTES, (uInt)bytes + NUMBER_BYTES);
        at += bytes + CHUNK_EXTRA_BYTES;
        for (size_t i = 1; i <= NUMBER_BYTES; i++, checksum >>= CHAR_BIT)
            file[at - i] = (uint8_t)checksum;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < SIGNATURE_BYTES || memcmp(data, "\x89PNG", NUMBER_BYTES) != 0)
        return 0;
    uint8_t *file = malloc(size);
    REQUIRE(file);
    repair_checksums(memcpy(file, data, size), size);
    check_image_file(file, size, NULL, "copy.png");
    free(file);
    return 0;
}
