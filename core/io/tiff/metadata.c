/* Stores what the tags of an image's first page say in its metadata, whatever the dialect. Each tag
 * is either understood, or named as left behind. */
#include "io/tiff/internal.h"

#include <math.h>

/* A phrase lists this many unknown tags by their numbers. */
enum { MAX_LISTED_TAGS = 8 };

typedef struct tag_range {
    uint16_t first, last;
    const char
        *phrase; /* This is NULL for tags that are kept, or only say how samples are stored. */
} tag_range;

static const tag_range known_tags[] = {
    {TIFFTAG_SUBFILETYPE, TIFFTAG_RESOLUTIONUNIT},
    {TIFFTAG_PAGENUMBER, TIFFTAG_PAGENUMBER},
    {TIFFTAG_TRANSFERFUNCTION, TIFFTAG_TRANSFERFUNCTION, "the transfer function"},
    {TIFFTAG_PREDICTOR, TIFFTAG_PREDICTOR},
    {TIFFTAG_WHITEPOINT, TIFFTAG_PRIMARYCHROMATICITIES, "the colour primaries"},
    {TIFFTAG_COLORMAP, TIFFTAG_CONSECUTIVEBADFAXLINES},
    {TIFFTAG_SUBIFD, TIFFTAG_SUBIFD, "the coarser levels or other images in its SubIFDs"},
    {TIFFTAG_INKSET, TIFFTAG_INKSET},
    {TIFFTAG_EXTRASAMPLES, TIFFTAG_SMAXSAMPLEVALUE},
    {TIFFTAG_JPEGTABLES, TIFFTAG_JPEGTABLES},
    {TIFFTAG_JPEGPROC, TIFFTAG_REFERENCEBLACKWHITE},
    {TIFFTAG_XMLPACKET, TIFFTAG_XMLPACKET},
    {TIFFTAG_MATTEING, TIFFTAG_TILEDEPTH},
    {33445, 33452, "the MD Gel settings"},
    {33471, 33471, "the Olympus settings"},
    {33560, 33560, "the Olympus settings"},
    {33628, 33631, "MetaMorph's settings"},
    {TIFFTAG_RICHTIFFIPTC, TIFFTAG_RICHTIFFIPTC},
    {34118, 34119, "the Zeiss SEM settings"},
    {34361, 34362, "the Olympus settings"},
    {TIFFTAG_PHOTOSHOP, TIFFTAG_PHOTOSHOP},
    {TAG_LSM_HEADER, TAG_LSM_HEADER, "the Zeiss LSM settings"},
    {TAG_EXIF_DIRECTORY, TAG_EXIF_DIRECTORY},
    {TIFFTAG_ICCPROFILE, TIFFTAG_ICCPROFILE},
    {34680, 34683, "the FEI microscope settings"},
    {TAG_GPS_DIRECTORY, TAG_GPS_DIRECTORY},
    {37724, 37724, "Photoshop's layers"},
    {43314, 43314, "NIH Image's settings"},
    {TIFFTAG_LERC_PARAMETERS, TIFFTAG_LERC_PARAMETERS},
    {51123, 51123, "Micro-Manager's settings"},
};

/* Returns what is known of a tag, or NULL. */
static const tag_range *range_of(uint16_t id, const tiff_dialect *dialect)
{
    static const tag_range kept = {0};
    static const tag_range on_the_sheet = {.phrase = "the page's name and position"};
    if (id >= TIFFTAG_PAGENAME && id <= TIFFTAG_YPOSITION)
        return &on_the_sheet;
    if (id == TAG_IMAGEJ_BYTE_COUNTS || id == TAG_IMAGEJ_DATA) {
        static const tag_range display = {.phrase = "ImageJ's LUTs, ranges and labels"};
        return dialect == &imagej_dialect ? &kept : &display;
    }
    if (is_exif_text_tag(id) || is_geotiff_tag(id))
        return &kept;
    for (size_t i = 0; i < CLF_COUNT(known_tags); i++)
        if (id >= known_tags[i].first && id <= known_tags[i].last)
            return &known_tags[i];
    return NULL;
}

static clf_status leave_tags_behind(clf_reader *reader, tag_directory tags,
                                    const tiff_dialect *dialect, clf_error *err)
{
    char unknown[MAX_LISTED_TAGS * sizeof " 65535" + sizeof " and more"] = "", *end = unknown;
    int count = 0;
    for (int64_t i = 0, total = count_tags(tags); i < total; i++) {
        const uint16_t id = tag_at(tags, i).id;
        const tag_range *range = range_of(id, dialect);
        if (range && range->phrase)
            CLF_TRY(reader_leaves_behind(reader, range->phrase, err));
        if (!range && ++count <= MAX_LISTED_TAGS + 1)
            end += count > MAX_LISTED_TAGS ? sprintf(end, " and more") : sprintf(end, " %d", id);
    }
    clf_error phrase;
    clf_error_set(&phrase, CLF_OK, "the TIFF tag%s%s", count > 1 ? "s" : "", unknown);
    return count ? reader_leaves_behind(reader, phrase.message, err) : CLF_OK;
}

/* Names the pages that accompany the image, unless the caller has selected one of several. */
static clf_status leave_pages_behind(const tiff_source *source, clf_error *err)
{
    bool has_extras = source_page_count(source) < (int64_t)source->file->pages.count;
    for (size_t i = 0; i < source->series.count; i++)
        has_extras |= source->series.at[i].is_accessory;
    if (!has_extras || source->reader->options.select)
        return CLF_OK;
    return reader_leaves_behind(source->reader, "the pages with previews, masks or coarser levels",
                                err);
}

/* Stores a tag's values as an entry, if the page has the tag. */
static clf_status take_tag(const tiff_source *source, tag found, const char *key, clf_error *err)
{
    const size_t bytes = (size_t)(found.count * found.value_bytes);
    return clf_metadata_set(&source->reader->shape.metadata, key,
                            tiff_load_tag(source->file, found), bytes, err);
}

/* Some writers declare a block of bytes as 32-bit numbers, which must not be swapped. */
static tag as_bytes(tag found)
{
    found.count *= found.value_bytes;
    found.value_bytes = 1;
    found.type = TAG_TYPE_UNDEFINED;
    return found;
}

/* Describes the samples as they are once a palette or an inversion is applied. */
static tiff_style style_of(const tiff_source *source, const tiff_dialect *dialect,
                           const tiff_image *image, const page_decoder *decoder)
{
    const clf_image *shape = &source->reader->shape;
    tiff_style style;
    /* The struct's padding becomes part of the entry. */
    memset(&style, 0, sizeof style);
    style.type = shape->type;
    memcpy(style.extent, (int64_t[]){shape->width, shape->height, shape->depth},
           sizeof style.extent);
    style.frames = source->reader->info.frames;
    style.channels = shape->channels;
    style.input_samples = decoder->page.samples;
    style.samples = decoder->has_palette ? 3 : decoder->page.samples;
    style.photometric = decoder->has_palette ? PHOTOMETRIC_RGB : decoder->page.photometric;
    /* Channels that come from several pages are written with a grey page for each. */
    if (style.samples != style.channels || dialect->has_no_colours)
        style.samples = 1;
    if (colours_of(&style) == 1 || colours_of(&style) > style.samples)
        style.photometric = PHOTOMETRIC_MINISBLACK;
    style.extra = (uint16_t)first_tag_value(image->tags, TIFFTAG_EXTRASAMPLES);
    style.orientation = (uint16_t)first_tag_value(image->tags, TAG_ORIENTATION);
    if (dialect == &ome_dialect && image->series)
        snprintf(style.ome_order, sizeof style.ome_order, "%s",
                 xml_attribute(xml_child(image->series->xml, "Pixels"), "DimensionOrder", ""));
    return style;
}

static clf_status take_colours(const tiff_source *source, tag_directory tags,
                               const page_decoder *decoder, const tiff_style *style, clf_error *err)
{
    clf_image *shape = &source->reader->shape;
    if (style->photometric == PHOTOMETRIC_SEPARATED && style->samples == 4)
        CLF_TRY(mark_as_cmyk(shape, err));
    const bool has_alpha =
        style->samples == colours_of(style) + 1 && style->samples <= 4 &&
        (style->extra == EXTRASAMPLE_ASSOCALPHA || style->extra == EXTRASAMPLE_UNASSALPHA);
    if (has_alpha)
        CLF_TRY(mark_alpha(
            shape, style->extra == EXTRASAMPLE_ASSOCALPHA ? ALPHA_PREMULTIPLIED : ALPHA_STRAIGHT,
            err));
    if (decoder->page.photometric == PHOTOMETRIC_MINISWHITE && !decoder->inverts)
        CLF_TRY(clf_metadata_set(&shape->metadata, INVERTED_KEY, "", 0, err));
    const tag map = find_tag(tags, TIFFTAG_COLORMAP);
    if (!decoder->has_palette && map.type == TAG_TYPE_SHORT)
        CLF_TRY(take_tag(source, map, COLOUR_MAP_KEY, err));
    return take_tag(source, as_bytes(find_tag(tags, TIFFTAG_ICCPROFILE)), CLF_ICC_PROFILE, err);
}

/* Photoshop keeps a second copy of the IPTC records among its resources. */
static clf_status take_xmp_and_iptc(const tiff_source *source, tag_directory tags, clf_error *err)
{
    static const uint16_t ids[] = {TIFFTAG_PHOTOSHOP, TIFFTAG_RICHTIFFIPTC};
    for (size_t i = 0; i < CLF_COUNT(ids); i++) {
        const tag found = as_bytes(find_tag(tags, ids[i]));
        const void *block = tiff_load_tag(source->file, found);
        if (block)
            CLF_TRY(reader_take_resources(source->reader, block, (size_t)found.count, err));
    }
    return take_tag(source, as_bytes(find_tag(tags, TIFFTAG_XMLPACKET)), XMP_KEY, err);
}

static clf_status take_measures(clf_image *shape, const tiff_stack *stack, clf_error *err)
{
    if (has_any_spacing(shape) && *stack->unit)
        CLF_TRY(clf_metadata_set(&shape->metadata, CLF_SPACING_UNIT, stack->unit,
                                 strlen(stack->unit), err));
    if (isfinite(stack->frame_seconds) && stack->frame_seconds > 0)
        CLF_TRY(clf_metadata_set(&shape->metadata, CLF_FRAME_INTERVAL, &stack->frame_seconds,
                                 sizeof stack->frame_seconds, err));
    return CLF_OK;
}

clf_status take_metadata(const tiff_source *source, const tiff_dialect *dialect,
                         const tiff_image *image, const page_decoder *decoder, clf_error *err)
{
    clf_reader *reader = source->reader;
    const tiff_style style = style_of(source, dialect, image, decoder);
    CLF_TRY(clf_metadata_set(&reader->shape.metadata, STYLE_KEY, &style, sizeof style, err));
    CLF_TRY(take_measures(&reader->shape, &image->stack, err));
    CLF_TRY(take_colours(source, image->tags, decoder, &style, err));
    CLF_TRY(reader_take_exif_tags(reader, image->tags,
                                  style.orientation ? style.orientation : UPRIGHT,
                                  source->has_caption || !dialect->owns_description, err));
    CLF_TRY(take_xmp_and_iptc(source, image->tags, err));
    CLF_TRY(geotiff_take(source, image->tags, decoder, err));
    if (dialect->take_metadata)
        CLF_TRY(dialect->take_metadata(
            source, &(chosen_image){image->series, &image->stack, decoder}, err));
    CLF_TRY(leave_tags_behind(reader, image->tags, dialect, err));
    return leave_pages_behind(source, err);
}
