/* Reads the layout and spacing from ImageJ's description, which is lines of key=value. */
#include "io/tiff/dialects/internal.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define BLANKS " \t"

static bool recognises(const tiff_source *source)
{
    return starts_with(source->description, "ImageJ=") ||
           starts_with(source->description, "SCIFIO=");
}

/* Returns where the value of `key` starts, or NULL. ImageJ reads the lines as Java's properties,
 * which allow blanks around the key. */
static const char *find_value(const char *description, const char *key)
{
    for (const char *line = description; *line; line += strcspn(line, "\r\n")) {
        line += strspn(line, "\r\n" BLANKS);
        if (!starts_with(line, key))
            continue;
        const char *sign = line + strlen(key) + strspn(line + strlen(key), BLANKS);
        if (*sign == '=')
            return sign + 1 + strspn(sign + 1, BLANKS);
    }
    return NULL;
}

/* Java writes a character beyond ASCII as its number, such as \u00B5 for micro. This turns those of
 * the units, which are all below 0x800, into their two bytes of UTF-8. */
static void unescape(char *value)
{
    enum {
        DIGITS = 4,
        LEAST = 0x80,
        LIMIT = 0x800,
        LEAD = 0xc0,
        FOLLOWER = 0x80,
        FOLLOWER_BITS = 6
    };
    for (char *at = value; (at = strstr(at, "\\u")); at += strlen("\\u")) {
        char digits[DIGITS + 1], *end;
        snprintf(digits, sizeof digits, "%.4s", at + strlen("\\u"));
        const long code = strtol(digits, &end, 16);
        if (end != digits + DIGITS || code < LEAST || code >= LIMIT)
            continue;
        at[0] = (char)(LEAD | code >> FOLLOWER_BITS);
        at[1] = (char)(FOLLOWER | code % (1 << FOLLOWER_BITS));
        memmove(at + 2, at + 2 + DIGITS, strlen(at + 2 + DIGITS) + 1);
    }
}

imagej_value imagej_get(const char *description, const char *key, const char *fallback)
{
    const char *found = find_value(description, key);
    if (!found)
        found = fallback;
    size_t length = strcspn(found, "\r\n");
    while (length > 0 && is_blank(found[length - 1]))
        length--;
    imagej_value value = {0};
    memcpy(value.chars, found, (size_t)clf_min((int64_t)length, sizeof value.chars - 1));
    unescape(value.chars);
    return value;
}

double imagej_real(const char *description, const char *key, double fallback)
{
    const char *found = find_value(description, key), *end;
    return found ? os_parse_double(found, &end) : fallback;
}

/* Returns a count from 1 to MAX_PAGES + 1, so that the product of three cannot overflow. */
static int64_t count_of(const char *description, const char *key, int64_t fallback)
{
    return (int64_t)fmin(fmax(imagej_real(description, key, (double)fallback), 1), MAX_PAGES + 1);
}

static void read_spacing(const tiff_source *source, tiff_stack *stack)
{
    const char *description = source->description;
    const imagej_value unit = imagej_get(description, "unit", "");
    const imagej_value y_unit = imagej_get(description, "yunit", unit.chars);
    const imagej_value z_unit = imagej_get(description, "zunit", unit.chars);
    if (!*unit.chars) {
        stack_take_resolution(stack, source->tags, NULL, NULL);
        /* A slice spacing without a unit is relative to pixels of size 1. */
        for (int axis = CLF_X; axis <= CLF_Y && find_value(description, "spacing"); axis++)
            stack->spacing[axis] = stack->spacing[axis] > 0 ? stack->spacing[axis] : 1;
    } else if (strcmp(unit.chars, "um") == 0 &&
               first_tag_value(source->tags, TIFFTAG_RESOLUTIONUNIT) == RESUNIT_CENTIMETER) {
        /* With this pair of units, ImageJ takes the tags at their word and converts them. */
        strcpy(stack->unit, "um");
        stack_take_resolution(stack, source->tags, "cm", "cm");
    } else {
        stack_take_resolution(stack, source->tags, unit.chars, y_unit.chars);
    }
    /* ImageJ leaves out a slice spacing of 1. A single slice has none, and neither have slices that
     * are counted in pixels. */
    const bool implies_one =
        *unit.chars && stack_extent(stack, AXIS_Z) > 1 && !starts_with(z_unit.chars, "pixel");
    stack_set_spacing(stack, CLF_Z, imagej_real(description, "spacing", implies_one), z_unit.chars);
    stack->frame_seconds = seconds_in(imagej_get(description, "tunit", "sec").chars) *
                           imagej_real(description, "finterval", 0);
}

/* Adds the dimensions in the description's order, which names the fastest axis first. */
static clf_status add_dimensions(const char *description, const int64_t extents[AXIS_COUNT],
                                 tiff_stack *stack, clf_error *err)
{
    const imagej_value stated = imagej_get(description, "order", "czt");
    const char *order = stated.chars;
    if (same_name(order, "default"))
        order = "czt";
    if (axis_of(order[0]) == AXIS_X && axis_of(order[1]) == AXIS_Y)
        order += strlen("xy");
    if (strlen(order) != strlen("czt") || !contains_name(order, "c") ||
        !contains_name(order, "z") || !contains_name(order, "t"))
        return BAD_FILE(err, "its ImageJ description has the unknown order '%s'", stated.chars);
    for (size_t i = strlen(order); i-- > 0;)
        stack_add(stack, axis_of(order[i]), extents[axis_of(order[i])]);
    return CLF_OK;
}

static clf_status list(tiff_source *source, clf_error *err)
{
    const char *description = source->description;
    tiff_series *series;
    CLF_TRY(source_add_all_pages(source, &series, err));
    /* Above 4 GB, ImageJ writes a directory for the first page only. */
    series->may_be_bare = true;
    if (scifio_arrange(description, series))
        return CLF_OK;
    const int64_t frames = count_of(description, "frames", 1);
    int64_t slices = count_of(description, "slices", 1);
    int64_t channels = count_of(description, "channels", 1);
    const int64_t pages = source_page_count(source);
    int64_t images =
        count_of(description, "images", pages > 1 ? pages : frames * slices * channels);
    /* Some writers count the samples of a pixel as channels, and Bio-Formats as images too. */
    const bool counts_samples = channels > 1 && channels == series->format.samples;
    if (counts_samples && frames * slices == pages && images == pages * channels)
        images = pages;
    if (counts_samples && frames * slices == images)
        channels = 1;
    if (frames * slices * channels == 1)
        slices = images;
    if (frames * slices * channels != images)
        return BAD_FILE(err,
                        "its ImageJ description has %" PRId64
                        " images, but its frames, slices and channels make %" PRId64,
                        images, frames * slices * channels);
    const int64_t extents[AXIS_COUNT] = {[AXIS_T] = frames, [AXIS_Z] = slices, [AXIS_C] = channels};
    CLF_TRY(add_dimensions(description, extents, &series->stack, err));
    read_spacing(source, &series->stack);
    return CLF_OK;
}

const tiff_dialect imagej_dialect = {.recognises = recognises,
                                     .list = list,
                                     .calibrate = imagej_calibrate,
                                     .take_metadata = imagej_take_display,
                                     .holds_measurements = true,
                                     .owns_description = true,
                                     .needs_each_axis_named = true};
