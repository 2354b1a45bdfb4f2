/* Wraps a fuzzed description in a valid TIFF, so that the fuzzer exercises clfilter's parsers of
 * descriptions and not libtiff. */
#include "fuzz.h"

enum { WIDTH = 3, HEIGHT = 2, PLANE_BYTES = WIDTH * HEIGHT, MOST_PAGES = 8, COLOURS = 3 };
enum { ASCII = 2, SHORT = 3, LONG = 4, RATIONAL = 5, ENTRY_BYTES = 12 };

/* The bits of the input's first byte. The lowest three count the pages. */
enum { IS_COLOUR = 8, IS_PLANAR = 16, NAMES_AXES = 32 };

/* These are offsets in the file, which holds the values that its directories point at, then the
 * directories, and then the samples of every page. */
enum { STRIP_OFFSETS = 8, STRIP_BYTES = 20, RESOLUTION = 32, DESCRIPTION = 40 };

/* Writes a little-endian number of the given size. */
static void put(FILE *out, uint32_t number, int bytes)
{
    for (int i = 0; i < bytes; i++)
        fputc((int)(number >> 8 * i & UINT8_MAX), out);
}

static void put_tiff(FILE *out, unsigned choices, const char *description)
{
    const uint32_t pages = choices % MOST_PAGES + 1, samples = choices & IS_COLOUR ? COLOURS : 1;
    const bool is_planar = samples > 1 && choices & IS_PLANAR;
    const uint32_t text_bytes = (uint32_t)strlen(description) + 1;
    enum { ENTRIES = 12, DIRECTORY_BYTES = 2 + ENTRIES * ENTRY_BYTES + 4 };
    const uint32_t first = DESCRIPTION + text_bytes, raster = first + pages * DIRECTORY_BYTES;

    fwrite("II*", 4, 1, out);
    put(out, first, 4);
    for (uint32_t i = 0; i < 2 * COLOURS; i++)
        put(out, i < COLOURS ? raster + i * PLANE_BYTES : PLANE_BYTES, 4);
    put(out, 5, 4);
    put(out, 2, 4);
    fwrite(description, text_bytes, 1, out);
    for (uint32_t page = 0; page < pages; page++) {
        const uint32_t strips = is_planar ? COLOURS : 1, page_bytes = samples * PLANE_BYTES;
        const uint32_t entries[ENTRIES][4] = {
            {256, LONG, 1, WIDTH},
            {257, LONG, 1, HEIGHT},
            {258, SHORT, 1, CHAR_BIT},
            {262, SHORT, 1, samples > 1 ? 2 : 1},
            {270, ASCII, text_bytes, DESCRIPTION},
            {273, LONG, strips, is_planar ? STRIP_OFFSETS : raster + page * page_bytes},
            {277, SHORT, 1, samples},
            {278, LONG, 1, HEIGHT},
            {279, LONG, strips, is_planar ? STRIP_BYTES : page_bytes},
            {282, RATIONAL, 1, RESOLUTION},
            {283, RATIONAL, 1, RESOLUTION},
            {284, SHORT, 1, is_planar ? 2 : 1},
        };
        put(out, ENTRIES, 2);
        for (int i = 0; i < ENTRIES * 4; i++)
            put(out, entries[i / 4][i % 4], i % 4 < 2 ? 2 : 4);
        put(out, page + 1 < pages ? first + (page + 1) * DIRECTORY_BYTES : 0, 4);
    }
    for (uint32_t i = 0; i < MOST_PAGES * COLOURS * PLANE_BYTES; i++)
        put(out, i, 1);
}

void check_described_tiff(const uint8_t *data, size_t size)
{
    static const char *const axes[] = {"yx", "zyx", "tzyx", "tzcyx"};
    char *description = text_of(data + 1, size - 1), *file;
    size_t bytes;
    FILE *out = open_memstream(&file, &bytes);
    REQUIRE(out);
    put_tiff(out, data[0], description);
    REQUIRE(fclose(out) == 0);
    check_image_file(file, bytes, data[0] & NAMES_AXES ? axes[data[0] >> 6] : NULL, "copy.tif");
    free(file);
    free(description);
}
