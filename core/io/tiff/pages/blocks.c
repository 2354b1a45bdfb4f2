/* Checks a TIFF's directories against the file's length, before any memory is spent on samples. */
#include "io/tiff/pages/pages.h"

#include <limits.h>
#include <math.h>

/* A block that a sparse file leaves out takes no room, and a flat one in LERC or WebP takes almost
 * none. Such a block may claim this much memory without having the bytes to justify it. */
enum { EXEMPT_BLOCK_BYTES = 64 << 20 };

/* libtiff's fax decoder allocates 16 bytes for each pixel of a row, so rows are limited. */
enum { MAX_FAX_ROW_BYTES = 1 << 17 };

/* These are the sizes of a directory's entry in classic TIFF and in BigTIFF. */
enum { CLASSIC_ENTRY_BYTES = 12, BIG_ENTRY_BYTES = 20 };

/* Returns the most bytes that `stored` bytes can decode to, at the best ratio of their
 * compression. In the fax codes, one bit can stand for a whole row. */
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
    case COMPRESSION_CCITTFAX4: return row_bytes > MAX_FAX_ROW_BYTES ? 0 : stored * 8 * row_bytes;
    default: return EXEMPT_BLOCK_BYTES + stored * 32768;
    }
}

clf_status page_check_blocks(tiff_file *file, clf_error *err)
{
    TIFF *handle = file->handle;
    const page_format page = page_format_of(file);
    const page_block block = page_block_of(file);
    CLF_TRY(check_stated_extents(
        &(clf_image){
            .type = CLF_U8, .width = page.width, .height = page.height, .channels = page.samples},
        err));
    if (file->has_lost_data || !block.height)
        return tiff_failure(file, err);
    uint16_t compression = COMPRESSION_NONE;
    TIFFGetField(handle, TIFFTAG_COMPRESSION, &compression);
    const bool is_tiled = TIFFIsTiled(handle);
    const char *kind = is_tiled ? "tile" : "strip";
    const uint32_t count = is_tiled ? TIFFNumberOfTiles(handle) : TIFFNumberOfStrips(handle);
    const uint32_t strips_per_plane = (page.height - 1) / block.height + 1;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t rows_left = page.height - i % strips_per_plane * block.height;
        const double needed = (double)block.row_bytes *
                              (is_tiled || rows_left > block.height ? block.height : rows_left);
        const double offset = (double)TIFFGetStrileOffset(handle, i);
        double stored = (double)TIFFGetStrileByteCount(handle, i);
        if (file->is_lsm && compression == COMPRESSION_LZW)
            stored = fmin(stored, fmax((double)file->input->bytes - offset, 1));
        const bool is_left_out = offset == 0 && stored == 0;
        /* Without compression only the needed bytes are read, so a count that is too large does
         * no harm. */
        const double used = compression == COMPRESSION_NONE ? fmin(stored, needed) : stored;
        if (offset + used > (double)file->input->bytes)
            return BAD_FILE(err, "the file is cut short: a %s of page %zu ends at byte %.0f", kind,
                            file->pages.count + 1, offset + used);
        file->blocks_end = clf_max(file->blocks_end, (int64_t)(offset + used));
        if (is_left_out && needed > EXEMPT_BLOCK_BYTES)
            return BAD_FILE(err, "a %s that it leaves out is past the limit of 64 MiB", kind);
        if (!is_left_out && needed > capacity(compression, stored, (double)block.row_bytes))
            return BAD_FILE(err,
                            "the file is cut short or damaged: a %s of page %zu has %.0f bytes, "
                            "too few for the %.0f that its header needs",
                            kind, file->pages.count + 1, stored, needed);
    }
    return CLF_OK;
}

/* Returns whether the current page's samples are uncompressed whole bytes, with no gap between its
 * strips. */
static bool has_bare_samples(const tiff_file *file)
{
    TIFF *handle = file->handle;
    if (page_short_tag(file, TIFFTAG_COMPRESSION, COMPRESSION_NONE) != COMPRESSION_NONE ||
        page_format_of(file).bits % CHAR_BIT != 0 || TIFFIsTiled(handle))
        return false;
    for (uint32_t i = 1; i < TIFFNumberOfStrips(handle); i++)
        if (TIFFGetStrileOffset(handle, i) !=
            TIFFGetStrileOffset(handle, i - 1) + TIFFGetStrileByteCount(handle, i - 1))
            return false;
    return true;
}

bool page_starts_bare_run(const tiff_file *file, int64_t page, int64_t count)
{
    const page_format format = page_format_of(file);
    const double start = (double)TIFFGetStrileOffset(file->handle, 0);
    const double end = start + (double)count * format.width * format.height * format.samples *
                                   format.bits / CHAR_BIT;
    bool fits = has_bare_samples(file) && start > 0 && end <= (double)file->input->bytes;
    for (size_t i = 0; fits && i < file->pages.count; i++)
        fits = (double)file->pages.at[i].offset < start || (double)file->pages.at[i].offset >= end;
    const tag_directory directory = tiff_directory(file, page);
    for (int64_t i = count_tags(directory); fits && i-- > 0;) {
        const double values = (double)tag_at(directory, i).offset;
        fits = values < start || values >= end;
    }
    return fits;
}

static int64_t directory_end(const tiff_file *file, int64_t page)
{
    const tag_directory directory = tiff_directory(file, page);
    const int64_t count = count_tags(directory);
    const size_t link_bytes = directory.is_bigtiff ? sizeof(uint64_t) : sizeof(uint32_t);
    int64_t end = tag_entry_offset(directory, count) + (int64_t)link_bytes;
    for (int64_t i = 0; i < count; i++) {
        const tag found = tag_at(directory, i);
        end = clf_max(end, found.offset + found.count * found.value_bytes);
    }
    return end;
}

/* Writers put the tags of the other pages before those of the last, or else of the first. */
int64_t tiff_content_end(const tiff_file *file)
{
    const int64_t last = (int64_t)file->pages.count - 1;
    return clf_max(file->blocks_end, clf_max(directory_end(file, 0), directory_end(file, last)));
}

/* Skips `gap` bytes, and reads an unsigned number of `bytes` bytes. Returns 0 past the end of
 * the file. A short gap is read through, which is quicker than seeking. */
static uint64_t number_after(FILE *stream, int64_t gap, size_t bytes, bool is_big_endian)
{
    uint8_t buffer[BUFSIZ];
    const bool is_near = gap >= 0 && gap <= BUFSIZ;
    const bool has_skipped = is_near ? fread(buffer, 1, (size_t)gap, stream) == (size_t)gap
                                     : os_seek(stream, gap, SEEK_CUR);
    if (!has_skipped || fread(buffer, bytes, 1, stream) != 1)
        return 0;
    return unsigned_from_bytes(buffer, bytes, is_big_endian);
}

clf_status tiff_check_directory_count(const input_store *input, clf_error *err)
{
    FILE *stream = input->file;
    rewind(stream);
    const bool is_big_endian = number_after(stream, 0, 1, false) == 'M';
    const bool is_big = number_after(stream, 1, 2, is_big_endian) == TIFF_VERSION_BIG;
    /* A directory is a count, its entries, and a link to the next. The header ends with a link. */
    const size_t count_bytes = is_big ? 8 : 2, link_bytes = is_big ? 8 : 4;
    uint64_t next = number_after(stream, is_big ? 4 : 0, link_bytes, is_big_endian);
    int64_t position = 2 * (int64_t)link_bytes;
    for (int64_t count = 0; next && next < (uint64_t)input->bytes; count++) {
        if (count == MAX_PAGES)
            return BAD_FILE(err, "it is past the limit of 2^20 pages, or they form a loop");
        const uint64_t entries =
            number_after(stream, (int64_t)next - position, count_bytes, is_big_endian);
        if (entries == 0 || entries > UINT16_MAX)
            break;
        const int64_t entry_bytes =
            (int64_t)entries * (is_big ? BIG_ENTRY_BYTES : CLASSIC_ENTRY_BYTES);
        position = (int64_t)(next + count_bytes + link_bytes) + entry_bytes;
        next = number_after(stream, entry_bytes, link_bytes, is_big_endian);
    }
    return CLF_OK;
}
