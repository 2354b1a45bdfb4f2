/* Zeiss's LSM files. A private tag holds a header with the extents and the voxel size. Each page
 * has all channels, and is followed by a thumbnail. The pages run through the slices, then the
 * frames, then the positions, and then the tiles of a mosaic. */
#include "io/tiff/dialects/dialects.h"

#include <stdlib.h>

enum { FIELD = 4, OLD_MAGIC = 0x0300494c, MAGIC = 0x0400494c };

/* These are the offsets of the header's fields. Older headers end before the last two. */
enum {
    HEADER_BYTES_AT = 4,
    SLICES_AT = 16,
    FRAMES_AT = 24,
    VOXEL_METRES_AT = 40,
    SCAN_TYPE_AT = 88,
    CHANNEL_BLOCK_AT = 108,
    FRAME_SECONDS_AT = 112,
    POSITIONS_AT = 264,
    TILES_AT = 268,
};

/* These are the offsets of fields in the block about the channels. */
enum { NAME_COUNT_AT = 8, NAMES_OFFSET_AT = 16, MAX_NAME_BYTES = 256 };

/* In these kinds of scan, a page is a plane of x and y. The others scan a line or a point. */
enum { SCAN_XYZ = 0, SCAN_XYT = 3, SCAN_XYZT = 6, SCAN_SPLINE_XYZT = 7 };

static bool recognises(const tiff_source *source)
{
    const tag header = find_tag(source->tags, TAG_LSM_HEADER);
    const uint64_t magic = header.count ? source_number(source, header.offset, FIELD) : 0;
    return magic == MAGIC || magic == OLD_MAGIC;
}

/* Returns a field of the header, or 0 if the header ends before it. */
static int64_t header_field(const tiff_source *source, int64_t at, size_t bytes)
{
    const int64_t header = find_tag(source->tags, TAG_LSM_HEADER).offset;
    const bool has_field = at < (int64_t)source_number(source, header + HEADER_BYTES_AT, FIELD);
    return has_field ? (int64_t)source_number(source, header + at, bytes) : 0;
}

static clf_status list(tiff_source *source, clf_error *err)
{
    static const struct {
        int at, axis;
    } extents[] = {{TILES_AT, AXIS_POSITION},
                   {POSITIONS_AT, AXIS_POSITION},
                   {FRAMES_AT, AXIS_T},
                   {SLICES_AT, AXIS_Z}};
    const int64_t header = find_tag(source->tags, TAG_LSM_HEADER).offset;
    tiff_series *series;
    CLF_TRY(source_add_all_pages(source, &series, err));
    tiff_stack *stack = &series->stack;
    const int64_t scan = header_field(source, SCAN_TYPE_AT, sizeof(uint16_t));
    if (scan != SCAN_XYZ && scan != SCAN_XYT && scan != SCAN_XYZT && scan != SCAN_SPLINE_XYZT) {
        series->problem = "LSM scan is of a line or a point, so the rows are depths or times";
        stack_add(stack, NO_AXIS, source_page_count(source));
        return CLF_OK;
    }
    for (size_t i = 0; i < CLF_COUNT(extents); i++)
        stack_add(stack, extents[i].axis, clf_max(header_field(source, extents[i].at, FIELD), 1));
    strcpy(stack->unit, "um");
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int64_t at = header + VOXEL_METRES_AT + axis * (int64_t)sizeof(double);
        stack_set_spacing(stack, axis, source_double(source, at), "m");
    }
    stack->frame_seconds = source_double(source, header + FRAME_SECONDS_AT);
    return CLF_OK;
}

static clf_status check_file(const tiff_source *source, clf_error *err)
{
    if (source->file->input->bytes > UINT32_MAX)
        return BAD_FILE(err, "it is an LSM file above 4 GB, whose offsets have wrapped round; "
                             "convert it to OME-TIFF");
    return CLF_OK;
}

/* Each name comes after its length, which includes a zero byte. */
static clf_status take_channel_names(const tiff_source *source, const chosen_image *image,
                                     clf_error *err)
{
    clf_image *shape = &source->reader->shape;
    const int64_t block = header_field(source, CHANNEL_BLOCK_AT, FIELD);
    if (!block || image->decoder->page.samples != shape->channels ||
        (int64_t)source_number(source, block + NAME_COUNT_AT, FIELD) != shape->channels)
        return CLF_OK;
    int64_t at = block + (int64_t)source_number(source, block + NAMES_OFFSET_AT, FIELD);
    text names = {0};
    for (int64_t c = 0; c < shape->channels; c++) {
        const int64_t length = clf_min((int64_t)source_number(source, at, FIELD), MAX_NAME_BYTES);
        const char *name = source_text(source, at + FIELD, (size_t)length);
        text_append(&names, name, strlen(name) + 1);
        at += FIELD + length;
    }
    const clf_status status = names.failed ? OUT_OF_MEMORY(err)
                                           : clf_metadata_set(&shape->metadata, CLF_CHANNEL_NAMES,
                                                              names.chars, names.length, err);
    free(names.chars);
    return status;
}

const tiff_dialect lsm_dialect = {.recognises = recognises,
                                  .check_file = check_file,
                                  .list = list,
                                  .take_metadata = take_channel_names,
                                  .holds_measurements = true,
                                  .has_no_colours = true};
