/* Chooses what kind of TIFF an output is (a plain picture, an ImageJ hyperstack or an OME-TIFF),
 * how its channels map to pages, and so which of the image's metadata it carries. */
#include "io/tiff/internal.h"

/* This is ImageJ's order of the axes, fastest first, and our default for OME. */
#define DEFAULT_ORDER "XYCZT"

/* A picture with more channels than this gets a page for each. */
enum { MAX_SAMPLES = 1 << 12 };

static bool has_entry(const tiff_output *output, const char *key)
{
    return clf_metadata_get(output->shape->metadata, key, NULL) != NULL;
}

bool has_ome_name(const char *path)
{
    const char *extension = strrchr(path, '.');
    char infix[sizeof ".ome"] = "";
    const size_t length = sizeof infix - 1;
    if ((size_t)(extension - path) >= length)
        memcpy(infix, extension - length, length);
    return same_name(infix, ".ome");
}

int colours_of(const tiff_style *style)
{
    return style->photometric == PHOTOMETRIC_RGB         ? 3
           : style->photometric == PHOTOMETRIC_SEPARATED ? 4
                                                         : 1;
}

/* Returns whether the channels were picked from a microscope's, and have names or display settings
 * that only a page of their own can keep. */
static bool has_described_channels(const tiff_output *output)
{
    return output->as_read.samples == 1 && output_has_source_channels(output) &&
           (has_entry(output, CLF_CHANNEL_NAMES) || has_entry(output, OME_KEY) ||
            has_entry(output, IMAGEJ_LUTS_KEY) || has_entry(output, IMAGEJ_RANGES_KEY)) &&
           output->as_read.channels > 1;
}

/* An image that came from a TIFF is stored as it was, if it has as many channels as before.
 * Otherwise a single picture has all its channels in one page, and a stack has a page for each
 * channel unless they are 8-bit colour or CMYK. */
static void choose_samples(tiff_output *output)
{
    const clf_image *shape = output->shape;
    tiff_style *style = &output->style;
    if ((output->as_read.samples && output->as_read.channels == shape->channels) ||
        has_described_channels(output))
        return;
    const bool is_picture = shape->depth == 1 && style->frames == 1 && !output->is_ome;
    const bool is_colour =
        (shape->channels == 3 || shape->channels == 4) && (is_picture || shape->type == CLF_U8);
    const bool shares_page =
        is_cmyk(shape) || is_colour || (is_picture && shape->channels <= MAX_SAMPLES);
    style->samples = shares_page ? (uint16_t)shape->channels : 1;
    style->photometric = is_cmyk(shape) ? PHOTOMETRIC_SEPARATED
                         : is_colour    ? PHOTOMETRIC_RGB
                                        : PHOTOMETRIC_MINISBLACK;
    style->extra = shape->channels == 2 || shape->channels == 4 ? EXTRASAMPLE_UNASSALPHA
                                                                : EXTRASAMPLE_UNSPECIFIED;
}

static void choose_stack(tiff_output *output)
{
    const clf_image *shape = output->shape;
    tiff_stack *stack = &output->stack;
    const int64_t extents[AXIS_COUNT] = {[AXIS_T] = output->style.frames,
                                         [AXIS_Z] = shape->depth,
                                         [AXIS_C] = shape->channels / output->style.samples};
    const char *order = output->is_ome ? output->style.ome_order : DEFAULT_ORDER;
    for (const char *letter = order + strlen(DEFAULT_ORDER) - 1; letter >= order + strlen("XY");
         letter--)
        stack_add(stack, axis_of(*letter), extents[axis_of(*letter)]);
    const char *unit = clf_metadata_get(shape->metadata, CLF_SPACING_UNIT, NULL);
    /* GeoTIFF's own tags hold the spacing of a map. */
    const bool is_map =
        has_entry(output, GEO_KEY) && has_entry(output, CLF_WORLD_TRANSFORM) && !unit;
    for (int axis = is_map ? CLF_Z : CLF_X; axis < CLF_AXES; axis++)
        stack_set_spacing(stack, axis, shape->spacing[axis], unit ? unit : "");
    size_t bytes;
    const double *seconds = clf_metadata_get(shape->metadata, CLF_FRAME_INTERVAL, &bytes);
    stack->frame_seconds = bytes == sizeof *seconds ? *seconds : 0;
}

static bool carries_colour_map(const tiff_output *output)
{
    size_t bytes;
    clf_metadata_get(output->shape->metadata, COLOUR_MAP_KEY, &bytes);
    const size_t values = bytes / sizeof(uint16_t);
    const bool suits_type =
        values == LUT_VALUES || (values == 3 << 16 && output->shape->type == CLF_U16);
    return suits_type && output->style.samples == 1 && output_has_same_channels(output);
}

static bool carries_inversion(const tiff_output *output)
{
    return has_entry(output, INVERTED_KEY) && colours_of(&output->style) == 1 &&
           output_has_source_channels(output);
}

/* A single picture gets ImageJ's description only if it has something that needs one. Without it, a
 * reader would apply a palette or an inversion to the samples. */
static bool needs_imagej(const tiff_output *output)
{
    const char *unit = output->stack.unit;
    const bool is_unsigned = output->shape->type == CLF_U8 || output->shape->type == CLF_U16;
    return output->stack.count > 0 || (*unit && !is_listed(unit, "inch|cm")) ||
           imagej_carries_any(output) || carries_colour_map(output) ||
           (carries_inversion(output) && is_unsigned);
}

tiff_output output_for(const clf_writer *writer)
{
    const clf_image *shape = &writer->shape;
    tiff_output output = {shape};
    size_t bytes;
    const void *as_read = clf_metadata_get(shape->metadata, STYLE_KEY, &bytes);
    if (bytes == sizeof output.as_read)
        memcpy(&output.as_read, as_read, bytes);
    tiff_style *style = &output.style;
    *style = output.as_read;
    style->type = shape->type;
    memcpy(style->extent, (int64_t[]){shape->width, shape->height, shape->depth},
           sizeof style->extent);
    style->frames = writer->frames;
    style->channels = shape->channels;
    if (has_entry(&output, EXIF_KEY) && (style->orientation || exif_orientation(shape) != UPRIGHT))
        style->orientation = (uint16_t)exif_orientation(shape);
    if (has_ome_name(writer->path) && !*style->ome_order)
        memcpy(style->ome_order, DEFAULT_ORDER, sizeof style->ome_order);
    /* OME has no type for f16, so such an image falls back to ImageJ's description. */
    output.is_ome = *style->ome_order && shape->type != CLF_F16;
    choose_samples(&output);
    const char *alpha = clf_metadata_get(shape->metadata, CLF_ALPHA, NULL);
    if (alpha && ends_with_alpha(shape))
        style->extra =
            strcmp(alpha, "premultiplied") == 0 ? EXTRASAMPLE_ASSOCALPHA : EXTRASAMPLE_UNASSALPHA;
    choose_stack(&output);
    output.is_imagej = !output.is_ome && needs_imagej(&output);
    return output;
}

const char *output_text(const tiff_output *output, uint16_t id)
{
    const char *value = exif_text(output->shape, id);
    if (!value || (id == TAG_DESCRIPTION && (output->is_ome || output->is_imagej)))
        return NULL;
    /* A text that marks a dialect would tell a reader something untrue about the pages. */
    const tiff_source texts = {.description = id == TAG_DESCRIPTION ? value : "",
                               .software = id == TAG_SOFTWARE ? value : ""};
    return dialect_of(&texts) == &plain_dialect ? value : NULL;
}

bool output_carries(const tiff_output *output, const char *key)
{
    const bool has_description = output->is_ome || output->is_imagej;
    size_t bytes;
    if (strcmp(key, CLF_ICC_PROFILE) == 0)
        return icc_profile_for(output->shape, colours_of(&output->style), &bytes) != NULL;
    if (strcmp(key, CLF_CHANNEL_NAMES) == 0)
        return output->is_ome && output->style.samples == 1;
    if (strcmp(key, CLF_FRAME_INTERVAL) == 0)
        return has_description;
    if (strcmp(key, RESOLUTION_KEY) == 0)
        return output->stack.spacing[CLF_X] == 0;
    if (strcmp(key, CLF_WORLD_TRANSFORM) == 0)
        return has_entry(output, GEO_KEY);
    if (strcmp(key, OME_KEY) == 0)
        return output->is_ome;
    if (strcmp(key, COLOUR_MAP_KEY) == 0)
        return carries_colour_map(output);
    if (strcmp(key, INVERTED_KEY) == 0)
        return carries_inversion(output);
    return is_listed(key, SPACING_KEY "|" EXIF_KEY "|" XMP_KEY "|" IPTC_KEY) ||
           geotiff_carries(output, key) || (output->is_imagej && imagej_carries(output, key));
}
