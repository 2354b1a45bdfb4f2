/* Checks a TIFF's directories against the file's length, before any memory is spent on samples. */
#include "tiff_format.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A block that a sparse file leaves out takes no room, and in LERC or WebP a flat one next to none.
 * libtiff's fax decoder takes 16 bytes for each pixel of a row. */
enum { FREE_BLOCK_BYTES = 64 << 20, MOST_FAX_ROW_BYTES = 1 << 17 };

/* The most that `stored` bytes can decode to. */
static double capacity(uint16_t compression, double stored, double row_bytes)
{
    switch (compression) {
    case COMPRESSION_NONE: return stored;
    case COMPRESSION_PACKBITS: return stored * 64;
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE: return stored * BEST_DEFLATE_RATIO;
    case COMPRESSION_JPEG:
    case COMPRESSION_LZW: return stored * 4096;
    case COMPRESSION_LZMA: return stored * 8192;
    case COMPRESSION_ZSTD: return stored * 32768;
    case COMPRESSION_CCITTRLE:
    case COMPRESSION_CCITTRLEW:
    case COMPRESSION_CCITTFAX3:
    case COMPRESSION_CCITTFAX4: return row_bytes > MOST_FAX_ROW_BYTES ? 0 : stored * 8 * row_bytes;
    default: return FREE_BLOCK_BYTES + stored * 32768;
    }
}

clf_status page_check_blocks(const clf_reader *reader, const tiff_file *file, clf_error *err)
{
    TIFF *handle = file->handle;
    const page_format page = page_format_of(file);
    const page_block b = page_block_of(file);
    CLF_TRY(check_extents(
        &(clf_image){
            .type = CLF_U8, .width = page.width, .height = page.height, .channels = page.samples},
        err));
    if (file->has_lost_data || !b.height)
        return tiff_failure(file, err);
    uint16_t compression = COMPRESSION_NONE;
    TIFFGetField(handle, TIFFTAG_COMPRESSION, &compression);
    const bool is_tiled = TIFFIsTiled(handle);
    const char *kind = is_tiled ? "tile" : "strip";
    const uint32_t count = is_tiled ? TIFFNumberOfTiles(handle) : TIFFNumberOfStrips(handle);
    const uint32_t strips_a_plane = (page.height - 1) / b.height + 1;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t rows_left = page.height - i % strips_a_plane * b.height;
        const double needed =
            (double)b.row_bytes * (is_tiled || rows_left > b.height ? b.height : rows_left);
        const double offset = (double)TIFFGetStrileOffset(handle, i);
        const double stored = (double)TIFFGetStrileByteCount(handle, i);
        const bool is_left_out = offset == 0 && stored == 0;
        /* Without compression, a count that is too large does no harm. */
        const double used = compression == COMPRESSION_NONE ? fmin(stored, needed) : stored;
        if (offset + used > (double)reader->file_bytes)
            return BAD_FILE(err,
                            "the file is cut short: a %s of page %" PRId64 " ends at byte %.0f",
                            kind, file->page_count, offset + used);
        if (is_left_out && needed > FREE_BLOCK_BYTES)
            return BAD_FILE(err, "a %s that it leaves out is past the limit of 64 MiB", kind);
        if (!is_left_out && needed > capacity(compression, stored, (double)b.row_bytes))
            return BAD_FILE(err,
                            "the file is cut short or damaged: a %s of page %" PRId64
                            " has %.0f bytes, too few for the %.0f that its header needs",
                            kind, file->page_count, stored, needed);
    }
    return CLF_OK;
}

/* Steps over `gap` bytes. Reading a few is quicker than seeking. 0 stands for what is not there. */
static uint64_t number_after(FILE *stream, int64_t gap, size_t bytes, bool is_big_endian)
{
    uint8_t digits[BUFSIZ];
    const bool is_near = gap >= 0 && gap <= BUFSIZ;
    if ((is_near ? fread(digits, 1, (size_t)gap, stream) != (size_t)gap
                 : fseeko(stream, gap, SEEK_CUR) != 0) ||
        fread(digits, bytes, 1, stream) != 1)
        return 0;
    uint64_t number = 0;
    for (size_t i = 0; i < bytes; i++)
        number = number << 8 | digits[is_big_endian ? i : bytes - 1 - i];
    return number;
}

/* libtiff would take seconds, and memory for each, to get as far as the limit. */
clf_status tiff_count_directories(const clf_reader *reader, clf_error *err)
{
    FILE *stream = reader->file;
    rewind(stream);
    const bool is_big_endian = number_after(stream, 0, 1, false) == 'M';
    const bool is_big = number_after(stream, 1, 2, is_big_endian) == TIFF_VERSION_BIG;
    const size_t count_bytes = is_big ? 8 : 2, link_bytes = is_big ? 8 : 4;
    uint64_t next = number_after(stream, is_big ? 4 : 0, link_bytes, is_big_endian);
    int64_t position = 2 * (int64_t)link_bytes;
    for (int64_t count = 0; next && next < (uint64_t)reader->file_bytes; count++) {
        if (count == MAX_PAGES)
            return BAD_FILE(err, "it is past the limit of 2^20 pages, or they form a loop");
        const uint64_t entries =
            number_after(stream, (int64_t)next - position, count_bytes, is_big_endian);
        if (entries == 0 || entries > UINT16_MAX)
            break;
        const int64_t entry_bytes = (int64_t)entries * (is_big ? 20 : 12);
        position = (int64_t)(next + count_bytes + link_bytes) + entry_bytes;
        next = number_after(stream, entry_bytes, link_bytes, is_big_endian);
    }
    return CLF_OK;
}
