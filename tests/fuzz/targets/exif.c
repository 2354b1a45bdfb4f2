/* Fuzzes the making of an EXIF block from a TIFF's directories. The input follows a valid TIFF of
 * one pixel, whose Exif and GPS directories lie in it. The build needs libexif for this. */
#include "fuzz.h"

/* These are offsets in the file. exif.py has the last two as well. */
enum { DIRECTORY = 8, PIXEL = 199, EXIF_DIRECTORY = 200, GPS_DIRECTORY = 300 };
enum { SHORT = 3, LONG = 4 };

static uint8_t *put(uint8_t *at, uint32_t number, int bytes)
{
    for (int i = 0; i < bytes; i++)
        *at++ = (uint8_t)(number >> CHAR_BIT * i);
    return at;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint32_t entries[][3] = {
        {256, LONG, 1},
        {257, LONG, 1},
        {258, SHORT, CHAR_BIT},
        {262, SHORT, 1},
        {273, LONG, PIXEL},
        {279, LONG, 1},
        {34665, LONG, EXIF_DIRECTORY},
        {34853, LONG, GPS_DIRECTORY},
    };
    uint8_t *file = calloc(1, EXIF_DIRECTORY + size);
    REQUIRE(file);
    uint8_t *at = (uint8_t *)memcpy(file, "II*", 4) + 4;
    at = put(put(at, DIRECTORY, 4), CLF_COUNT(entries), 2);
    for (size_t i = 0; i < CLF_COUNT(entries); i++)
        at = put(put(put(put(at, entries[i][0], 2), entries[i][1], 2), 1, 4), entries[i][2], 4);
    memcpy(file + EXIF_DIRECTORY, data, size);
    check_image_file(file, EXIF_DIRECTORY + size, NULL, size % 2 ? "copy.png" : "copy.tif");
    free(file);
    return 0;
}
