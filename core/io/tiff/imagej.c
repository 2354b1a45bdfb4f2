/* ImageJ's description, which is lines of key=value. Its planes are ordered by frame, then
 * slice, then channel. */
#include "io/tiff/internal.h"

#include <inttypes.h>
#include <stdlib.h>

bool is_imagej(const char *description)
{
    return strncmp(description, "ImageJ=", strlen("ImageJ=")) == 0 ||
           strncmp(description, "SCIFIO=", strlen("SCIFIO=")) == 0;
}

typedef struct imagej_value {
    char chars[UNIT_BYTES];
} imagej_value;

/* Returns the value of `key`, or `fallback` if the description lacks it. A long value is cut
 * off. */
static imagej_value imagej_get(const char *description, const char *key, const char *fallback)
{
    imagej_value value;
    snprintf(value.chars, sizeof value.chars, "\n%s=", key);
    const char *found = strstr(description, value.chars);
    found = found ? found + strlen(value.chars) : fallback;
    snprintf(value.chars, sizeof value.chars, "%.*s", (int)strcspn(found, "\r\n"), found);
    return value;
}

/* Returns a count from 1 to MAX_PAGES + 1, so that the product of three cannot overflow. */
static int64_t imagej_count(const char *description, const char *key)
{
    const long long count = strtoll(imagej_get(description, key, "1").chars, NULL, 10);
    return count < 1 ? 1 : count > MAX_PAGES ? MAX_PAGES + 1 : count;
}

static double imagej_real(const char *description, const char *key, const char *fallback)
{
    const imagej_value value = imagej_get(description, key, fallback);
    const char *end;
    return os_parse_double(value.chars, &end);
}

/* Returns the seconds in one of ImageJ's units of time, or 0 if the unit is unknown. */
static double seconds_in(const char *unit)
{
    if (strcmp(unit, "ms") == 0 || strcmp(unit, "msec") == 0)
        return 1e-3;
    if (strcmp(unit, "min") == 0)
        return 60;
    return unit[0] == 's' ? 1 : 0;
}

void imagej_read_spacing(const tiff_file *file, const char *description, tiff_stack *stack)
{
    float resolution[2] = {0};
    uint16_t code = RESUNIT_INCH;
    TIFFGetField(file->handle, TIFFTAG_XRESOLUTION, &resolution[CLF_X]);
    TIFFGetField(file->handle, TIFFTAG_YRESOLUTION, &resolution[CLF_Y]);
    TIFFGetField(file->handle, TIFFTAG_RESOLUTIONUNIT, &code);
    const imagej_value unit = imagej_get(description, "unit",
                                         code == RESUNIT_INCH         ? "inch"
                                         : code == RESUNIT_CENTIMETER ? "cm"
                                                                      : "");
    /* Programs that know no spacing write a resolution of 1 without a unit. */
    if (!*unit.chars && resolution[CLF_X] == 1 && resolution[CLF_Y] == 1 &&
        !strstr(description, "\nspacing="))
        return;
    stack_set_spacing(stack, CLF_X, 1.0 / resolution[CLF_X], unit.chars);
    stack_set_spacing(stack, CLF_Y, 1.0 / resolution[CLF_Y],
                      imagej_get(description, "yunit", unit.chars).chars);
    /* ImageJ leaves out a slice spacing of 1 when the image has a unit. */
    const char *unstated = strstr(description, "\nunit=") ? "1" : "0";
    stack_set_spacing(stack, CLF_Z, imagej_real(description, "spacing", unstated),
                      imagej_get(description, "zunit", unit.chars).chars);
}

clf_status imagej_read(const char *description, const page_format *page, int64_t pages,
                       tiff_stack *stack, clf_error *err)
{
    const int64_t images =
        strstr(description, "\nimages=") ? imagej_count(description, "images") : pages;
    const int64_t frames = imagej_count(description, "frames");
    int64_t channels = imagej_count(description, "channels");
    int64_t slices = imagej_count(description, "slices");
    /* Some writers count the samples of an RGB page as channels. */
    if (channels == page->samples && frames * slices == images)
        channels = 1;
    if (frames * slices * channels == 1)
        slices = images;
    if (frames * slices * channels != images)
        return BAD_FILE(err,
                        "its ImageJ description has %" PRId64
                        " images, but its frames, slices and channels make %" PRId64,
                        images, frames * slices * channels);
    stack_add(stack, AXIS_T, frames);
    stack_add(stack, AXIS_Z, slices);
    stack_add(stack, AXIS_C, channels);
    stack->style.frame_seconds = seconds_in(imagej_get(description, "tunit", "sec").chars) *
                                 imagej_real(description, "finterval", "0");
    return CLF_OK;
}

static void imagej_put(text *out, const char *key, double value)
{
    text_format(out, "%s=", key);
    append_real(out, value);
    text_format(out, "\n");
}

void imagej_write(text *out, const tiff_stack *stack)
{
    static const char *const keys[] = {
        [AXIS_T] = "frames", [AXIS_Z] = "slices", [AXIS_C] = "channels"};
    text_format(out, "ImageJ=1.11a\nimages=%" PRId64 "\n", stack_plane_count(stack));
    for (int i = stack->count; i-- > 0;)
        imagej_put(out, keys[stack->dimensions[i].axis], (double)stack->dimensions[i].extent);
    if (stack->count > 1 || stack_extent(stack, AXIS_C) > 1)
        text_format(out, "hyperstack=true\nmode=grayscale\n");
    if (*stack->unit)
        text_format(out, "unit=%.*s\n", (int)strcspn(stack->unit, "\r\n"), stack->unit);
    if (stack->spacing[CLF_Z] > 0)
        imagej_put(out, "spacing", stack->spacing[CLF_Z]);
    if (stack->style.frame_seconds > 0)
        imagej_put(out, "finterval", stack->style.frame_seconds);
}
