/* What the pages of a TIFF mean: by ImageJ's description, by tifffile's, or by the user's word. */
#include "tiff_format.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *names[7]; /* ours, OME's, and others */
    double metres;
} units[] = {
    {{"m", "m", "meter"}, 1},
    {{"cm", "cm"}, 1e-2},
    {{"mm", "mm"}, 1e-3},
    {{"um", "\xc2\xb5m", "\xce\xbcm", "\xb5m", "\\u00B5m", "micron", "microns"}, 1e-6},
    {{"nm", "nm"}, 1e-9},
    {{"angstrom", "\xc3\x85", "\\u00C5"}, 1e-10},
    {{"inch", "in", "inches"}, 0.0254},
};

static int find_unit(const char *name)
{
    for (size_t i = 0; i < CLF_COUNT(units); i++)
        for (size_t k = 0; k < CLF_COUNT(units[i].names) && units[i].names[k]; k++)
            if (strcasecmp(name, units[i].names[k]) == 0)
                return (int)i;
    return -1;
}

const char *unit_in_ome(const char *unit)
{
    return find_unit(unit) < 0 ? NULL : units[find_unit(unit)].names[1];
}

void stack_set_spacing(tiff_stack *stack, int axis, double spacing, const char *unit)
{
    if (!isfinite(spacing) || spacing == 0)
        return;
    const int given = find_unit(unit);
    if (!*stack->unit)
        snprintf(stack->unit, sizeof stack->unit, "%s", given < 0 ? unit : units[given].names[0]);
    const int own = find_unit(stack->unit);
    spacing *= given < 0 || own < 0 ? 1 : units[given].metres / units[own].metres;
    stack->spacing[axis] = isfinite(spacing) ? fabs(spacing) : 0;
}

void stack_add(tiff_stack *stack, int axis, int64_t extent)
{
    if (extent > 1)
        stack->dimensions[stack->count++] = (dimension){axis, extent};
}

int64_t stack_extent(const tiff_stack *stack, int axis)
{
    int64_t extent = 1;
    for (const dimension *d = stack->dimensions; d < stack->dimensions + stack->count; d++)
        extent *= d->axis == axis || axis == AXIS_COUNT ? d->extent : 1;
    return extent;
}

int64_t stack_position(const tiff_stack *stack, const int64_t at[AXIS_COUNT])
{
    int64_t rest[AXIS_COUNT], position = 0, stride = 1;
    memcpy(rest, at, sizeof rest);
    for (int i = stack->count; i-- > 0;) {
        const dimension d = stack->dimensions[i];
        position += rest[d.axis] % d.extent * stride;
        rest[d.axis] /= d.extent;
        stride *= d.extent;
    }
    return position;
}

/* ---- ImageJ ------------------------------------------------------------------------------- */

bool is_imagej(const char *description)
{
    return strncmp(description, "ImageJ=", strlen("ImageJ=")) == 0 ||
           strncmp(description, "SCIFIO=", strlen("SCIFIO=")) == 0;
}

typedef struct imagej_value {
    char text[UNIT_BYTES];
} imagej_value;

static imagej_value imagej_get(const char *description, const char *key, const char *fallback)
{
    imagej_value value;
    snprintf(value.text, sizeof value.text, "\n%s=", key);
    const char *found = strstr(description, value.text);
    found = found ? found + strlen(value.text) : fallback;
    snprintf(value.text, sizeof value.text, "%.*s", (int)strcspn(found, "\r\n"), found);
    return value;
}

static int64_t imagej_count(const char *description, const char *key)
{
    const long long count = strtoll(imagej_get(description, key, "1").text, NULL, 10);
    return count < 1 ? 1 : count > MAX_PAGES ? MAX_PAGES + 1 : count;
}

static void read_resolution(const tiff_file *file, const char *description, tiff_stack *stack)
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
    /* Writers that know no spacing put this. */
    if (!*unit.text && resolution[CLF_X] == 1 && resolution[CLF_Y] == 1 &&
        !strstr(description, "\nspacing="))
        return;
    stack_set_spacing(stack, CLF_X, 1.0 / resolution[CLF_X], unit.text);
    stack_set_spacing(stack, CLF_Y, 1.0 / resolution[CLF_Y],
                      imagej_get(description, "yunit", unit.text).text);
    const char *unstated = strstr(description, "\nunit=") ? "1" : "0";
    stack_set_spacing(stack, CLF_Z,
                      parse_real(imagej_get(description, "spacing", unstated).text, NULL),
                      imagej_get(description, "zunit", unit.text).text);
}

static clf_status imagej_read(const char *description, const page_format *page, int64_t pages,
                              tiff_stack *stack, clf_error *err)
{
    const int64_t images =
        strstr(description, "\nimages=") ? imagej_count(description, "images") : pages;
    const int64_t frames = imagej_count(description, "frames");
    int64_t channels = imagej_count(description, "channels");
    int64_t slices = imagej_count(description, "slices");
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
    const imagej_value time_unit = imagej_get(description, "tunit", "sec");
    const double seconds = !strcmp(time_unit.text, "ms") || !strcmp(time_unit.text, "msec") ? 1e-3
                           : !strcmp(time_unit.text, "min")                                 ? 60
                           : *time_unit.text == 's'                                         ? 1
                                                                                            : 0;
    stack->style.frame_seconds =
        seconds * parse_real(imagej_get(description, "finterval", "0").text, NULL);
    return CLF_OK;
}

static void imagej_put(FILE *out, const char *key, double value, bool is_wanted)
{
    if (!is_wanted)
        return;
    fprintf(out, "%s=", key);
    print_real(out, value);
    fputc('\n', out);
}

void imagej_write(FILE *out, const tiff_stack *stack)
{
    static const char *const keys[] = {
        [AXIS_T] = "frames", [AXIS_Z] = "slices", [AXIS_C] = "channels"};
    fprintf(out, "ImageJ=1.11a\nimages=%" PRId64 "\n", stack_extent(stack, AXIS_COUNT));
    for (int i = stack->count; i-- > 0;)
        imagej_put(out, keys[stack->dimensions[i].axis], (double)stack->dimensions[i].extent, true);
    if (stack->count > 1 || stack_extent(stack, AXIS_C) > 1)
        fputs("hyperstack=true\nmode=grayscale\n", out);
    if (*stack->unit)
        fprintf(out, "unit=%.*s\n", (int)strcspn(stack->unit, "\r\n"), stack->unit);
    imagej_put(out, "spacing", stack->spacing[CLF_Z], stack->spacing[CLF_Z] > 0);
    imagej_put(out, "finterval", stack->style.frame_seconds, stack->style.frame_seconds > 0);
}

/* ---- tifffile, and the user --------------------------------------------------------------- */

static const char *json_value(const char *description, const char *key)
{
    const char *at = strstr(description, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), " :\"[") : "";
}

static int page_axis_of(char letter)
{
    const int axis = letter == 'S' ? AXIS_C : axis_of(letter);
    return axis == AXIS_X || axis == AXIS_Y ? -1 : axis;
}

/* {"shape": [2, 4, 9, 11], "axes": "TZYX"}. It is left aside if it is not about all the pages. */
static bool shape_read(const char *description, const page_format *page, int64_t pages,
                       tiff_stack *stack)
{
    const char *at = json_value(description, "\"shape\""),
               *axes = json_value(description, "\"axes\"");
    int64_t extents[MAX_DIMENSIONS - 1];
    double planes = 1 / ((double)page->width * page->height * page->samples);
    size_t count = 0;
    for (char *end; count < CLF_COUNT(extents) && (extents[count] = strtoll(at, &end, 10)) > 0;
         count++) {
        planes *= (double)extents[count];
        at = end + strspn(end, ", ");
    }
    planes = round(planes);
    if (*at != ']' || planes > (double)CLF_MAX_SAMPLES ||
        (planes != (double)pages && !strstr(description, "\"truncated\"")))
        return false;
    const bool has_axes = strcspn(axes, "\"") == count;
    for (size_t i = 0;
         i < count && (double)stack_extent(stack, AXIS_COUNT) * (double)extents[i] <= planes; i++)
        stack_add(stack, has_axes ? page_axis_of(axes[i]) : -1, extents[i]);
    return (double)stack_extent(stack, AXIS_COUNT) == planes;
}

static clf_status refuse_axes(const tiff_stack *stack, clf_status status, const char *problem,
                              clf_error *err)
{
    static const char *const examples[] = {"", "z", "tz", "tzc"};
    char extents[MAX_DIMENSIONS * 24] = "", *end = extents;
    for (int i = 0; i < stack->count; i++)
        end += sprintf(end, "%" PRId64 " x ", stack->dimensions[i].extent);
    return CLF_FAIL(err, status, "its dimensions are %sheight x width, %s, as in --axes %syx",
                    extents, problem, examples[stack->count < 3 ? stack->count : 3]);
}

static clf_status take_user_axes(const char *axes, const page_format *page, tiff_stack *stack,
                                 clf_error *err)
{
    const size_t count = strcspn(axes, "yY");
    const bool has_samples = page->samples > 1 && !page->is_planar;
    bool suits =
        count == (size_t)stack->count &&
        (!strcasecmp(axes + count, "yx") || (has_samples && !strcasecmp(axes + count, "yxc")));
    for (size_t i = 0; suits && i < count; i++)
        suits = (stack->dimensions[i].axis = page_axis_of(axes[i])) >= 0;
    return suits ? CLF_OK
                 : refuse_axes(stack, CLF_ERROR_USAGE, "and the axes must name each of them", err);
}

/* ---- All together ------------------------------------------------------------------------- */

/* Above 4 GB, ImageJ writes a directory for the first page alone. */
static clf_status find_pages(const clf_reader *reader, const tiff_file *file,
                             const page_format *page, tiff_stack *stack, clf_error *err)
{
    const int64_t described = stack_extent(stack, AXIS_COUNT);
    if (described == file->page_count || stack->page_of)
        return CLF_OK;
    if (described > MAX_PAGES)
        return BAD_FILE(err, "its description is past the limit of 2^20 pages");
    uint16_t compression = COMPRESSION_NONE;
    TIFFGetField(file->handle, TIFFTAG_COMPRESSION, &compression);
    const double page_bytes = (double)page->width * page->height * page->samples * page->bits / 8;
    const double room = (double)reader->file_bytes - (double)TIFFGetStrileOffset(file->handle, 0);
    stack->is_contiguous = file->page_count == 1 && compression == COMPRESSION_NONE &&
                           page->bits % 8 == 0 && !TIFFIsTiled(file->handle) && !page->is_planar &&
                           page->photometric != PHOTOMETRIC_MINISWHITE &&
                           room >= (double)described * page_bytes;
    if (stack->is_contiguous)
        return CLF_OK;
    return BAD_FILE(err,
                    "it describes %" PRId64 " pages but has %" PRId64
                    ", so it is cut short or part of a set. To read those alone, add --axes %syx",
                    described, file->page_count, file->page_count > 1 ? "z" : "");
}

static clf_status read_description(clf_reader *reader, const char *description,
                                   const tiff_file *file, const page_format *page,
                                   tiff_stack *stack, clf_error *err)
{
    if (is_imagej(description)) {
        CLF_TRY(imagej_read(description, page, file->page_count, stack, err));
    } else if (strstr(description, "OME>")) {
        CLF_TRY(ome_read(reader, description, page, file->page_count, stack, err));
    } else if (*description != '{' || !shape_read(description, page, file->page_count, stack)) {
        stack->count = 0;
        stack_add(stack, AXIS_Z, file->page_count);
    }
    return find_pages(reader, file, page, stack, err);
}

clf_status stack_describe(clf_reader *reader, const tiff_file *file, const page_format *page,
                          tiff_stack *stack, clf_error *err)
{
    const char *description = "", *axes = reader->options.axes;
    TIFFGetField(file->handle, TIFFTAG_IMAGEDESCRIPTION, &description);
    read_resolution(file, is_imagej(description) ? description : "", stack);
    const clf_status status = read_description(reader, description, file, page, stack, err);
    if (status && !axes)
        return status;
    if (status) {
        free(stack->page_of);
        stack->page_of = NULL;
        CLF_TRY(read_description(reader, "", file, page, stack, err));
    }
    if (!isfinite(stack->style.frame_seconds))
        stack->style.frame_seconds = 0;
    int unknown = 0;
    for (int i = 0; i < stack->count; i++)
        unknown += stack->dimensions[i].axis < 0;
    /* A lone dimension is taken for depth, as the pages of a plain stack are. */
    for (int i = 0; unknown == 1 && i < stack->count; i++) {
        if (stack->dimensions[i].axis < 0 && stack_extent(stack, AXIS_Z) == 1) {
            stack->dimensions[i].axis = AXIS_Z;
            unknown = 0;
        }
    }
    stack_add(stack, AXIS_C, page->is_planar ? page->samples : 1);
    if (axes)
        return take_user_axes(axes, page, stack, err);
    return unknown ? refuse_axes(stack, CLF_ERROR_FILE,
                                 "and it does not say what they are; name them", err)
                   : CLF_OK;
}
