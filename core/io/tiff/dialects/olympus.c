/* Olympus's two dialects: FluoView, and SIS, which analySIS, cellSens and iTEM write. */
#include "io/tiff/dialects/dialects.h"

#include <math.h>
#include <stdlib.h>

/* ---- FluoView, whose header lists ten dimensions, fastest first --------------------------- */

enum { TAG_FLUOVIEW_HEADER = 34361, DIMENSIONS_AT = 284, DIMENSION_COUNT = 10 };

/* These are the offsets of a dimension's fields, which start with its name. */
enum { NAME_BYTES = 16, EXTENT_AT = 16, STEP_AT = 28, UNIT_AT = 36, DIMENSION_BYTES = 100 };

static bool is_fluoview(const tiff_source *source)
{
    return find_tag(source->tags, TAG_FLUOVIEW_HEADER).count > 0;
}

/* Reads a text field, which may be padded with blanks. */
static const char *word_at(const tiff_source *source, int64_t offset, size_t bytes)
{
    const char *padded = source_text(source, offset, bytes);
    return source_text(source, offset, strcspn(padded, " "));
}

/* Returns the axis that either dialect means by a name, or NO_AXIS. */
static int axis_named(const char *name)
{
    static const struct {
        const char *name;
        int axis;
    } names[] = {{"x", AXIS_X},    {"y", AXIS_Y},          {"z", AXIS_Z},
                 {"t", AXIS_T},    {"time", AXIS_T},       {"ch", AXIS_C},
                 {"band", AXIS_C}, {"wavelength", AXIS_C}, {"xy", AXIS_POSITION}};
    for (size_t i = 0; i < CLF_COUNT(names); i++)
        if (same_name(name, names[i].name))
            return names[i].axis;
    return NO_AXIS;
}

/* Adds a dimension that orders pages. One place in the stack is left for planar pages. */
static void add_dimension(tiff_series *series, int axis, int64_t extent)
{
    const bool is_usual = axis != NO_AXIS && axis != AXIS_X && axis != AXIS_Y;
    if (extent > 1 && !is_usual)
        series->problem = "Olympus header has an axis that is not slices, frames or channels";
    if (extent > 1 && series->stack.count < MAX_DIMENSIONS - 1)
        stack_add(&series->stack, is_usual ? axis : NO_AXIS, extent);
}

static clf_status list_fluoview(tiff_source *source, clf_error *err)
{
    tiff_series *series;
    CLF_TRY(source_add_all_pages(source, &series, err));
    const int64_t first = find_tag(source->tags, TAG_FLUOVIEW_HEADER).offset + DIMENSIONS_AT;
    for (int64_t i = DIMENSION_COUNT; i-- > 0;) {
        const int64_t at = first + i * DIMENSION_BYTES;
        const int axis = axis_named(word_at(source, at, NAME_BYTES));
        const int64_t extent = (int32_t)source_number(source, at + EXTENT_AT, sizeof(int32_t));
        const double step = source_double(source, at + STEP_AT);
        const char *unit = word_at(source, at + UNIT_AT, UNIT_BYTES);
        /* The first two dimensions lie within a page. */
        const bool is_in_page = i <= CLF_Y;
        if (!is_in_page)
            add_dimension(series, axis, extent);
        if (is_in_page && metres_in(unit) > 0)
            stack_set_spacing(&series->stack, (int)i, step, unit);
        else if (!is_in_page && axis == AXIS_Z)
            stack_set_spacing(&series->stack, CLF_Z, step, unit);
        else if (!is_in_page && axis == AXIS_T)
            series->stack.frame_seconds = step * seconds_in(unit);
    }
    return CLF_OK;
}

const tiff_dialect fluoview_dialect = {
    .recognises = is_fluoview, .list = list_fluoview, .holds_measurements = true};

/* ---- SIS, which has the extents in a settings file and the pixel size in a header --------- */

enum { TAG_SIS_SETTINGS = 33471, TAG_SIS_HEADER = 33560 };

/* The header counts records. Each has a kind, and the offset of its block. */
enum { RECORD_COUNT_AT = 58, RECORDS_AT = 60, BLOCK_OFFSET_AT = 4, RECORD_BYTES = 8 };

/* The block of this kind gives the pixel size, in metres times a power of ten. */
enum { GENERAL_RECORD = 1, EXPONENT_AT = 10, PIXEL_SIZE_AT = 12 };

static bool is_sis(const tiff_source *source)
{
    return find_tag(source->tags, TAG_SIS_SETTINGS).count ||
           find_tag(source->tags, TAG_SIS_HEADER).count;
}

static void read_pixel_size(const tiff_source *source, tiff_stack *stack)
{
    const tag link = find_tag(source->tags, TAG_SIS_HEADER);
    const int64_t header = link.count == 1 ? tag_value(link, 0) : link.offset;
    if (strcmp(source_text(source, header, strlen("SIS0")), "SIS0") != 0)
        return;
    const int64_t count = (int64_t)source_number(source, header + RECORD_COUNT_AT, sizeof(int16_t));
    for (int64_t i = 0; i < count; i++) {
        const int64_t record = header + RECORDS_AT + i * RECORD_BYTES;
        if (source_number(source, record, sizeof(int16_t)) != GENERAL_RECORD)
            continue;
        const int64_t block =
            (int64_t)source_number(source, record + BLOCK_OFFSET_AT, sizeof(int32_t));
        const double scale =
            pow(10, (int16_t)source_number(source, block + EXPONENT_AT, sizeof(int16_t)));
        strcpy(stack->unit, "um");
        for (int axis = CLF_X; axis <= CLF_Y; axis++) {
            const int64_t at = block + PIXEL_SIZE_AT + axis * (int64_t)sizeof(double);
            stack_set_spacing(stack, axis, source_double(source, at) * scale, "m");
        }
        return;
    }
}

/* Reads the section "[Dimension]", whose lines such as "Time=5" come slowest first. */
static void read_dimensions(const char *section, tiff_series *series)
{
    for (const char *line = section;;) {
        line += strcspn(line, "\r\n");
        line += strspn(line, "\r\n \t");
        if (!*line || *line == '[')
            return;
        char name[NAME_BYTES] = "";
        memcpy(name, line, (size_t)clf_min((int64_t)strcspn(line, "= \r\n"), sizeof name - 1));
        const char *sign = line + strcspn(line, "=\r\n");
        if (*sign == '=' && *line != ';')
            add_dimension(series, axis_named(name), strtoll(sign + 1, NULL, 10));
    }
}

static clf_status list_sis(tiff_source *source, clf_error *err)
{
    CLF_TRY(list_by_format(source, NO_AXIS, err));
    const char *settings = tiff_load_tag(source->file, find_tag(source->tags, TAG_SIS_SETTINGS));
    const char *section = settings ? strstr(settings, "[Dimension]") : NULL;
    tiff_series *first = source->series.at;
    if (section) {
        first->stack.count = 0;
        read_dimensions(section, first);
    }
    read_pixel_size(source, &first->stack);
    /* The same picture may be there twice, as measured and as it was shown. */
    for (size_t i = 1; i < source->series.count; i++) {
        tiff_series *other = &source->series.at[i];
        if (other->format.width == first->format.width &&
            other->format.height == first->format.height)
            read_pixel_size(source, &other->stack);
    }
    return CLF_OK;
}

const tiff_dialect sis_dialect = {
    .recognises = is_sis, .list = list_sis, .holds_measurements = true};
