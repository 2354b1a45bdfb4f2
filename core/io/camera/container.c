/* Checks the directories of a camera raw file before LibRaw sees it. Some files would get no
 * clear error from LibRaw, and others would be unpacked as noise. */
#include "io/camera/internal.h"

#include <limits.h>
#include <math.h>

#define JPEG_SIGNATURE "\xff\xd8\xff"

enum { UNCOMPRESSED = 1, LOSSLESS_JPEG = 7, SAMPLE_FORMAT_FLOAT = 3 };
enum {
    TAG_CFA_LAYOUT = 50711,
    TAG_SUBTILE_BLOCK_SIZE = 50974,
    TAG_ROW_INTERLEAVE = 50975,
    TAG_COLUMN_INTERLEAVE = 52547,
};
/* This is LibRaw's own limit. LibRaw holds extents in 16 bits, so larger ones could wrap around
 * before it checks them. */
enum { MAX_EXTENT = 64000 };

/* These tags say where the mosaic's tiles lie, or its strips if it has no tiles. */
typedef struct blocks {
    tag offsets, bytes;
    bool are_tiles;
} blocks;

static blocks blocks_of(tag_directory mosaic)
{
    const bool are_tiles = find_tag(mosaic, TAG_TILE_OFFSETS).count > 0;
    return (blocks){find_tag(mosaic, are_tiles ? TAG_TILE_OFFSETS : TAG_STRIP_OFFSETS),
                    find_tag(mosaic, are_tiles ? TAG_TILE_BYTES : TAG_STRIP_BYTES), are_tiles};
}

/* Returns the offset of the first byte after a block. */
static int64_t end_of(const blocks *list, int64_t index)
{
    return (int64_t)tag_value(list->offsets, index) + tag_value(list->bytes, index);
}

static bool has_text_at(FILE *file, int64_t offset, const char *expected)
{
    bool matches = os_seek(file, offset, SEEK_SET);
    while (matches && *expected)
        matches = getc(file) == (unsigned char)*expected++;
    return matches;
}

static clf_status unknown_layout(const char *layout, clf_error *err)
{
    return BAD_FILE(err, "LibRaw %s cannot unpack a DNG of %s; rewrite it with a DNG converter",
                    libraw_version(), layout);
}

/* Checks that there are enough blocks and bytes for the whole mosaic. LibRaw would leave the
 * samples of a missing tile uninitialised. */
static clf_status check_coverage(tag_directory mosaic, const blocks *list, bool is_jpeg,
                                 clf_error *err)
{
    const double width = first_tag_value(mosaic, TAG_WIDTH),
                 height = first_tag_value(mosaic, TAG_HEIGHT);
    const double tile_width = list->are_tiles ? first_tag_value(mosaic, TAG_TILE_WIDTH) : width;
    const double tile_height = list->are_tiles ? first_tag_value(mosaic, TAG_TILE_HEIGHT) : height;
    double stored = 0;
    for (int64_t i = 0; i < list->offsets.count; i++)
        stored += tag_value(list->bytes, i);
    const double needed_blocks = ceil(width / tile_width) * ceil(height / tile_height);
    /* Lossless JPEG takes at least one bit for each sample. */
    const double sample_bits = is_jpeg ? 1 : first_tag_value(mosaic, TAG_BITS);
    if (needed_blocks > (double)list->offsets.count ||
        width * height * sample_bits / CHAR_BIT > stored)
        return BAD_FILE(err, DAMAGED ": its header needs more data than it has");
    return CLF_OK;
}

/* Refuses the DNGs whose sites are not stored in a plain grid. LibRaw ignores these tags. */
static clf_status check_site_order(tag_directory mosaic, clf_error *err)
{
    if (first_tag_value(mosaic, TAG_CFA_LAYOUT) > 1)
        return NOT_BAYER(err, "its sites are staggered");
    if (first_tag_value(mosaic, TAG_ROW_INTERLEAVE) > 1 ||
        first_tag_value(mosaic, TAG_COLUMN_INTERLEAVE) > 1)
        return unknown_layout("interleaved rows or columns", err);
    const tag block = find_tag(mosaic, TAG_SUBTILE_BLOCK_SIZE);
    if (tag_value(block, 0) > 1 || tag_value(block, 1) > 1)
        return unknown_layout("blocks within tiles", err);
    return CLF_OK;
}

/* Refuses the kinds of DNG that LibRaw cannot unpack, and those whose blocks are missing. */
static clf_status check_dng(tag_directory mosaic, const blocks *list, clf_error *err)
{
    if (first_tag_value(mosaic, TAG_SAMPLE_FORMAT) == SAMPLE_FORMAT_FLOAT)
        return BAD_FILE(err, "it is a floating-point DNG, and only integer mosaics can be read");
    CLF_TRY(check_site_order(mosaic, err));
    const uint32_t compression = first_tag_value(mosaic, TAG_COMPRESSION);
    const bool is_jpeg = compression == LOSSLESS_JPEG;
    if (compression > UNCOMPRESSED && !is_jpeg)
        return unknown_layout("another compression than lossless JPEG", err);
    if (is_jpeg && !list->are_tiles && list->offsets.count > 1)
        return unknown_layout("several compressed strips", err);
    if (libraw_versionNumber() < LIBRAW_MAKE_VERSION(0, 21, 0) && !is_jpeg && list->are_tiles &&
        first_tag_value(mosaic, TAG_TILE_WIDTH) != first_tag_value(mosaic, TAG_WIDTH))
        return unknown_layout("uncompressed tiles", err);
    for (int64_t i = 0; i < list->offsets.count; i++) {
        const uint32_t offset = tag_value(list->offsets, i);
        if (!offset || (is_jpeg && !has_text_at(mosaic.file, offset, JPEG_SIGNATURE)))
            return BAD_FILE(err, DAMAGED);
        if (!list->are_tiles && i > 0 && offset != end_of(list, i - 1))
            return unknown_layout("scattered strips", err);
    }
    return mosaic.offset ? check_coverage(mosaic, list, is_jpeg, err) : CLF_OK;
}

clf_status camera_check_container(const clf_reader *reader, clf_error *err)
{
    if (has_text_at(reader->input.file, 0, FOVEON_SIGNATURE))
        return NOT_BAYER(err, "its sensor is a Foveon");
    const tag_directory mosaic = mosaic_directory(reader->input.file);
    if (first_tag_value(mosaic, TAG_WIDTH) > MAX_EXTENT ||
        first_tag_value(mosaic, TAG_HEIGHT) > MAX_EXTENT)
        return BAD_FILE(err, "the mosaic is past the limit of %d samples a side", MAX_EXTENT);
    const blocks list = blocks_of(mosaic);
    CLF_TRY(reader_expect_bytes(reader, (double)end_of(&list, list.offsets.count - 1), err));
    return is_dng(reader->input.file) ? check_dng(mosaic, &list, err) : CLF_OK;
}
