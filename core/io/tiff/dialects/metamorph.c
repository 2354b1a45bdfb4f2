/* MetaMorph's STK files. They have one directory, and the samples of the other planes follow the
 * first's. Private tags count the planes, and give each its distance, time and wavelength. */
#include "io/tiff/dialects/dialects.h"

enum { TAG_SETTINGS = 33628, TAG_PLANES = 33629, TAG_WAVELENGTHS = 33630 };
enum { FIELD = 4, RATIO_BYTES = 2 * FIELD, MAX_SETTINGS = 1024 };

/* TAG_PLANES counts the planes, and has these fields for each. The day is a Julian day. */
enum { DISTANCE_AT = 0, DAY_AT = 8, MILLISECOND_AT = 12, PLANE_BYTES = 24 };

/* TAG_SETTINGS holds pairs of one of these ids and a value, which is an offset for the last three.
 */
enum { IS_CALIBRATED = 3, X_SPACING, Y_SPACING, SPACING_UNIT };

static bool recognises(const tiff_source *source)
{
    return find_tag(source->tags, TAG_SETTINGS).count || find_tag(source->tags, TAG_PLANES).count;
}

static double field_at(const tiff_source *source, int64_t offset)
{
    return (double)source_number(source, offset, FIELD);
}

static double ratio_at(const tiff_source *source, int64_t offset)
{
    const double denominator = field_at(source, offset + FIELD);
    return denominator > 0 ? (int32_t)source_number(source, offset, FIELD) / denominator : 0;
}

static double seconds_at(const tiff_source *source, int64_t plane)
{
    return field_at(source, plane + DAY_AT) * seconds_in("day") +
           field_at(source, plane + MILLISECOND_AT) * seconds_in("ms");
}

static void read_spacing(const tiff_source *source, tiff_stack *stack)
{
    tag settings = find_tag(source->tags, TAG_SETTINGS);
    if (settings.type != TAG_TYPE_LONG)
        return;
    /* The tag counts pairs, so even a single one does not lie within the directory. */
    if (settings.count == 1)
        settings.offset = tag_value(settings, 0);
    int64_t values[SPACING_UNIT + 1] = {0};
    for (int64_t i = 0; i < clf_min(settings.count, MAX_SETTINGS); i++) {
        const uint64_t id = source_number(source, settings.offset + i * RATIO_BYTES, FIELD);
        if (id < CLF_COUNT(values))
            values[id] = (int64_t)field_at(source, settings.offset + i * RATIO_BYTES + FIELD);
    }
    if (!values[IS_CALIBRATED] || !values[X_SPACING] || !values[Y_SPACING] || !values[SPACING_UNIT])
        return;
    const int64_t length = clf_min((int64_t)field_at(source, values[SPACING_UNIT]), UNIT_BYTES);
    const char *unit = source_text(source, values[SPACING_UNIT] + FIELD, (size_t)length);
    stack_set_spacing(stack, CLF_X, ratio_at(source, values[X_SPACING]), unit);
    stack_set_spacing(stack, CLF_Y, ratio_at(source, values[Y_SPACING]), unit);
}

static bool has_several_wavelengths(const tiff_source *source, int64_t planes)
{
    const tag wavelengths = find_tag(source->tags, TAG_WAVELENGTHS);
    for (int64_t i = 1; i < clf_min(wavelengths.count, planes); i++)
        if (ratio_at(source, wavelengths.offset + i * RATIO_BYTES) !=
            ratio_at(source, wavelengths.offset))
            return true;
    return false;
}

/* Planes are slices if each has a distance, and otherwise frames if each has a time of its own. */
static void add_planes(const tiff_source *source, tag planes, tiff_series *series)
{
    bool has_distances = true, has_times = true;
    double earlier = 0;
    for (int64_t i = 0; i < planes.count && (has_distances || has_times); i++) {
        const int64_t plane = planes.offset + i * PLANE_BYTES;
        const double seconds = seconds_at(source, plane);
        has_distances &= ratio_at(source, plane + DISTANCE_AT) != 0;
        has_times &= i == 0 || seconds != earlier;
        earlier = seconds;
    }
    tiff_stack *stack = &series->stack;
    stack_add(stack, has_distances ? AXIS_Z : has_times ? AXIS_T : NO_AXIS, planes.count);
    if (has_distances)
        stack_set_spacing(stack, CLF_Z, ratio_at(source, planes.offset + DISTANCE_AT), "um");
    else if (has_times)
        stack->frame_seconds =
            (earlier - seconds_at(source, planes.offset)) / (double)(planes.count - 1);
    if (has_several_wavelengths(source, planes.count))
        series->problem = "MetaMorph planes have several wavelengths";
}

static clf_status list(tiff_source *source, clf_error *err)
{
    const tag planes = find_tag(source->tags, TAG_PLANES);
    if (planes.count > MAX_PAGES)
        return BAD_FILE(err, "its MetaMorph stack is past the limit of 2^20 pages");
    tiff_series *series;
    CLF_TRY(source_add_all_pages(source, &series, err));
    series->may_be_bare = true;
    read_spacing(source, &series->stack);
    if (planes.count > 1)
        add_planes(source, planes, series);
    else
        stack_add(&series->stack, NO_AXIS, source_page_count(source));
    return CLF_OK;
}

const tiff_dialect metamorph_dialect = {
    .recognises = recognises, .list = list, .holds_measurements = true};
