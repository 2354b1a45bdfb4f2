/* Turns the application segments and comments of a JPEG into metadata entries, and back. libjpeg
 * itself deals with the ICC profile and with Adobe's segment. */
#include "io/jpeg/internal.h"

#include <stdlib.h>

#define JFIF_PREFIX         "JFIF"
#define EXTENDED_XMP_PREFIX "http://ns.adobe.com/xmp/extension/"
#define PHOTOSHOP_PREFIX    "Photoshop 3.0"

enum { PHOTOSHOP_MARKER = JPEG_APP0 + 13, ADOBE_MARKER = JPEG_APP0 + 14 };
/* These are offsets in JFIF's segment. Its units are numbered one lower than TIFF's. */
enum { JFIF_UNIT = 7, JFIF_X = 8, JFIF_Y = 10, JFIF_BYTES = 12, SHORT_BYTES = 2 };
/* An ICC profile is split over at most 255 markers of 65519 bytes. */
enum { MAX_PROFILE_BYTES = 255 * 65519 };

/* ---- Reading ------------------------------------------------------------------------------ */

typedef struct gathered {
    pixel_density density;
    text resources, comments;
    bool has_extended_xmp, has_unknown;
} gathered;

/* Takes the first segment of its kind as an entry. A later one counts as unknown. */
static clf_status take_block(clf_image *shape, const char *key, const segment *at, size_t skip,
                             gathered *found, clf_error *err)
{
    if (!clf_metadata_get(shape->metadata, key, NULL))
        return clf_metadata_set(&shape->metadata, key, at->data + skip, at->bytes - skip, err);
    found->has_unknown = true;
    return CLF_OK;
}

/* Returns whether a segment is read elsewhere, or says nothing that would hold for a new file. */
static bool is_dealt_with(const segment *at)
{
    return at->code == JPEG_APP0 || at->code == ADOBE_MARKER ||
           IS_SEGMENT(at, ICC_MARKER, "ICC_PROFILE") || IS_SEGMENT(at, ICC_MARKER, MPF_PREFIX);
}

static clf_status take_segment(clf_image *shape, const segment *at, gathered *found, clf_error *err)
{
    const char *chars = (const char *)at->data;
    if (IS_SEGMENT(at, EXIF_MARKER, EXIF_PREFIX))
        return take_block(shape, EXIF_KEY, at, sizeof EXIF_PREFIX, found, err);
    if (IS_SEGMENT(at, EXIF_MARKER, XMP_PREFIX))
        return take_block(shape, XMP_KEY, at, sizeof XMP_PREFIX, found, err);
    if (IS_SEGMENT(at, JPEG_APP0, JFIF_PREFIX) && at->bytes >= JFIF_BYTES) {
        found->density =
            (pixel_density){(double)unsigned_from_bytes(at->data + JFIF_X, SHORT_BYTES, true),
                            (double)unsigned_from_bytes(at->data + JFIF_Y, SHORT_BYTES, true),
                            at->data[JFIF_UNIT] + NO_UNIT};
    } else if (IS_SEGMENT(at, PHOTOSHOP_MARKER, PHOTOSHOP_PREFIX)) {
        text_append(&found->resources, chars + sizeof PHOTOSHOP_PREFIX,
                    at->bytes - sizeof PHOTOSHOP_PREFIX);
    } else if (at->code == JPEG_COM) {
        text_append(&found->comments, (const char *)&at->bytes, sizeof at->bytes);
        text_append(&found->comments, chars, at->bytes);
    } else if (IS_SEGMENT(at, EXIF_MARKER, EXTENDED_XMP_PREFIX)) {
        found->has_extended_xmp = true;
    } else {
        found->has_unknown |= !is_dealt_with(at);
    }
    return CLF_OK;
}

/* Sets the resolution of the upright picture. JFIF's wins over EXIF's if it has a unit. */
static clf_status take_resolution(clf_image *shape, pixel_density density, int orientation,
                                  clf_error *err)
{
    const pixel_density in_exif = exif_resolution(exif_of(shape));
    const bool has_density = density.unit > NO_UNIT && density.x > 0 && density.y > 0;
    pixel_density own = has_density || in_exif.x == 0 ? density : in_exif;
    if (orientation >= TRANSPOSE && orientation <= TURN_ANTICLOCKWISE)
        own = (pixel_density){own.y, own.x, own.unit};
    return set_resolution(shape, own, err);
}

static clf_status gather(clf_reader *reader, segment *at, int orientation, gathered *found,
                         clf_error *err)
{
    clf_image *shape = &reader->shape;
    while (next_segment(reader, at) && at->code != START_OF_SCAN)
        if (is_metadata_segment(at))
            CLF_TRY(take_segment(shape, at, found, err));
    if (found->resources.failed || found->comments.failed)
        return OUT_OF_MEMORY(err);
    CLF_TRY(clf_metadata_set(&shape->metadata, JPEG_COMMENTS_KEY, found->comments.chars,
                             found->comments.length, err));
    CLF_TRY(reader_take_resources(reader, found->resources.chars, found->resources.length, err));
    CLF_TRY(take_resolution(shape, found->density, orientation, err));
    /* An orientation that only XMP states is not applied, so it still holds. */
    if (orientation)
        CLF_TRY(xmp_mark_upright(shape, err));
    exif_mark_upright(shape);
    if (found->has_extended_xmp)
        CLF_TRY(reader_leaves_behind(reader, "the extended XMP data", err));
    return found->has_unknown
               ? reader_leaves_behind(reader, "other programs' segments in the JPEG", err)
               : CLF_OK;
}

clf_status read_jpeg_metadata(clf_reader *reader, const stored_picture *own, clf_error *err)
{
    segment *at = create_segment(own->start);
    gathered found = {0};
    const clf_status status =
        at ? gather(reader, at, own->encoding, &found, err) : OUT_OF_MEMORY(err);
    free(at);
    free(found.resources.chars);
    free(found.comments.chars);
    return status;
}

/* ---- Writing ------------------------------------------------------------------------------ */

/* Gives JFIF's density, in the unit that is closest. Returns false if the image has none that fits.
 */
static bool find_density(const clf_image *shape, pixel_density *density)
{
    pixel_density own;
    if (!picture_resolution(shape, &own))
        return false;
    pixel_density other = resolution_in(own, own.unit == PER_INCH ? PER_CENTIMETRE : PER_INCH);
    const bool is_other_closer = rounding_error(other) < rounding_error(own);
    const bool own_fits = round_resolution(&own, UINT16_MAX);
    const bool other_fits = round_resolution(&other, UINT16_MAX);
    *density = other_fits && (is_other_closer || !own_fits) ? other : own;
    return own_fits || other_fits;
}

static const void *profile_of(const clf_image *shape, size_t *bytes)
{
    const void *profile = icc_profile_for(shape, (int)jpeg_components(shape), bytes);
    return *bytes <= MAX_PROFILE_BYTES ? profile : NULL;
}

/* Returns an entry if it fits in one segment with `extra_bytes` before it, and otherwise NULL. */
static const char *fitting(const clf_image *shape, const char *key, size_t extra_bytes,
                           size_t *bytes)
{
    const char *block = clf_metadata_get(shape->metadata, key, bytes);
    return *bytes + extra_bytes <= MAX_SEGMENT_BYTES ? block : NULL;
}

static bool has_fitting_iptc(const clf_image *shape)
{
    return fitting(shape, IPTC_KEY, sizeof PHOTOSHOP_PREFIX + IPTC_RESOURCE_EXTRA_BYTES,
                   &(size_t){0});
}

bool jpeg_carries(const clf_writer *writer, const char *key)
{
    const clf_image *shape = &writer->shape;
    size_t bytes;
    if (strcmp(key, RESOLUTION_KEY) == 0 || strcmp(key, SPACING_KEY) == 0)
        return find_density(shape, &(pixel_density){0}) && resolution_carries(shape, key);
    if (strcmp(key, CLF_ICC_PROFILE) == 0)
        return profile_of(shape, &bytes);
    if (strcmp(key, EXIF_KEY) == 0)
        return fitting(shape, key, sizeof EXIF_PREFIX, &bytes);
    if (strcmp(key, XMP_KEY) == 0)
        return fitting(shape, key, sizeof XMP_PREFIX, &bytes);
    if (strcmp(key, IPTC_KEY) == 0)
        return has_fitting_iptc(shape);
    return strcmp(key, JPEG_COMMENTS_KEY) == 0;
}

void set_jpeg_density(j_compress_ptr codec, const clf_image *shape)
{
    pixel_density density;
    if (!find_density(shape, &density))
        return;
    codec->write_JFIF_header = TRUE;
    codec->density_unit = (UINT8)(density.unit - NO_UNIT);
    codec->X_density = (UINT16)density.x;
    codec->Y_density = (UINT16)density.y;
}

static void write_bytes(j_compress_ptr codec, const char *chars, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        jpeg_write_m_byte(codec, (uint8_t)chars[i]);
}

static void write_segment(j_compress_ptr codec, int code, const char *prefix, size_t prefix_bytes,
                          const char *block, size_t bytes)
{
    if (!block)
        return;
    jpeg_write_m_header(codec, code, (unsigned)(prefix_bytes + bytes));
    write_bytes(codec, prefix, prefix_bytes);
    write_bytes(codec, block, bytes);
}

static void write_comments(j_compress_ptr codec, const clf_image *shape)
{
    size_t left, bytes;
    const char *at = clf_metadata_get(shape->metadata, JPEG_COMMENTS_KEY, &left);
    for (; left >= sizeof bytes; at += sizeof bytes + bytes, left -= sizeof bytes + bytes) {
        memcpy(&bytes, at, sizeof bytes);
        if (bytes > left - sizeof bytes)
            return;
        write_segment(codec, JPEG_COM, NULL, 0, at + sizeof bytes, bytes);
    }
}

void write_jpeg_metadata(j_compress_ptr codec, const clf_image *shape, text *scratch)
{
    size_t bytes;
    const char *block = fitting(shape, EXIF_KEY, sizeof EXIF_PREFIX, &bytes);
    write_segment(codec, EXIF_MARKER, EXIF_PREFIX, sizeof EXIF_PREFIX, block, bytes);
    block = fitting(shape, XMP_KEY, sizeof XMP_PREFIX, &bytes);
    write_segment(codec, EXIF_MARKER, XMP_PREFIX, sizeof XMP_PREFIX, block, bytes);
    block = profile_of(shape, &bytes);
    if (block)
        jpeg_write_icc_profile(codec, (const JOCTET *)block, (unsigned)bytes);
    if (has_fitting_iptc(shape))
        append_iptc_resource(scratch, shape);
    if (scratch->failed)
        ERREXIT1(codec, JERR_OUT_OF_MEMORY, 0);
    write_segment(codec, PHOTOSHOP_MARKER, PHOTOSHOP_PREFIX, sizeof PHOTOSHOP_PREFIX,
                  scratch->chars, scratch->length);
    write_comments(codec, shape);
}
