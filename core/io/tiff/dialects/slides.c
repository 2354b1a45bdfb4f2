/* The files of slide scanners. The largest pages are the slide. The others are the coarser levels
 * of its pyramid, its label and an overview. Scanners differ in what several pages of one size are.
 */
#include "io/tiff/dialects/dialects.h"

enum { TAG_NDPI_FORMAT = 65420, TAG_ARGOS_SETTINGS = 65000 };

typedef struct scanner {
    int axis;            /* This is what the pages of one size are. */
    const char *problem; /* Any series of several pages has this problem. */
    bool has_one_slide;  /* Otherwise the pages of each size may be a region of their own. */
} scanner;

static bool is_ndpi(const tiff_source *source)
{
    return find_tag(source->tags, TAG_NDPI_FORMAT).count && find_tag(source->tags, TAG_MAKE).count;
}

static bool is_ventana(const tiff_source *source)
{
    return find_tag(source->tags, TIFFTAG_XMLPACKET).count &&
           (strstr(source->software, "Ventana") ||
            starts_with(source->software, "ScanOutputManager") ||
            is_listed(source->description, "Label Image|Label_Image|Probability_Image"));
}

static bool is_argos(const tiff_source *source)
{
    char start[sizeof "<Argos"] = "";
    return read_tag_bytes(find_tag(source->tags, TAG_ARGOS_SETTINGS), start, sizeof start - 1) &&
           strcmp(start, "<Argos") == 0;
}

static const scanner *scanner_of(const tiff_source *source)
{
    static const scanner focal_planes = {AXIS_Z, NULL, true}, channels = {AXIS_C, NULL, true};
    static const scanner leica = {NO_AXIS,
                                  "Leica SCN description, which is not read, orders its pages"};
    static const scanner indica = {
        NO_AXIS, "Indica Labs description, which is not read, orders its pages", true};
    if (starts_with(source->description, "Aperio ") ||
        starts_with(source->software, "Philips DP") || is_ndpi(source) || is_argos(source) ||
        is_ventana(source))
        return &focal_planes;
    if (starts_with(source->software, "PerkinElmer-QPI"))
        return &channels;
    if (starts_with(source->software, "IndicaLabsImageWriter"))
        return &indica;
    return strstr(source->description, "</scn>") ? &leica : NULL;
}

static bool recognises(const tiff_source *source)
{
    return scanner_of(source) != NULL;
}

static clf_status check_file(const tiff_source *source, clf_error *err)
{
    if (is_ndpi(source) && source->file->input->bytes > UINT32_MAX)
        return BAD_FILE(err, "it is a Hamamatsu NDPI slide above 4 GB, whose offsets are not "
                             "TIFF's; convert it to OME-TIFF");
    return CLF_OK;
}

static double area_of(const tiff_series *series)
{
    return (double)series->format.width * series->format.height;
}

static clf_status list(tiff_source *source, clf_error *err)
{
    const scanner *maker = scanner_of(source);
    CLF_TRY(list_by_format(source, maker->axis, err));
    tiff_series *slide = source->series.at;
    for (size_t i = 1; i < source->series.count; i++)
        if (area_of(&source->series.at[i]) > area_of(slide))
            slide = &source->series.at[i];
    for (size_t i = 0; i < source->series.count; i++) {
        tiff_series *series = &source->series.at[i];
        series->is_accessory = maker->has_one_slide && series != slide;
        series->problem = series->stack.count > 0 ? maker->problem : NULL;
    }
    if (is_ventana(source))
        slide->problem = "Ventana BIF tiles overlap, and are not stitched";
    /* Aperio's description has the microns for each pixel. */
    const char *microns = strstr(source->description, "|MPP = "), *end;
    for (int axis = CLF_X; microns && axis <= CLF_Y; axis++)
        stack_set_spacing(&slide->stack, axis, os_parse_double(microns + strlen("|MPP = "), &end),
                          "um");
    return CLF_OK;
}

static clf_status take_metadata(const tiff_source *source, const chosen_image *image,
                                clf_error *err)
{
    (void)image;
    return reader_leaves_behind(source->reader, "the slide scanner's settings", err);
}

const tiff_dialect slide_dialect = {.recognises = recognises,
                                    .check_file = check_file,
                                    .list = list,
                                    .take_metadata = take_metadata,
                                    .owns_description = true};
