/* The descriptions that Python's tifffile writes. Each array that was written is a series, and its
 * first page has JSON such as {"shape": [2, 4, 9, 11], "axes": "TZYX"}. The last dimensions of the
 * shape lie within a page. Old versions wrote only "shape=(2, 4, 9, 11)". */
#include "io/tiff/dialects/dialects.h"

#include <math.h>
#include <stdlib.h>

/* This is NumPy's limit. */
enum { MAX_ARRAY_DIMENSIONS = 64 };

/* The dimensions of extent 1 are left out of this. */
typedef struct array_shape {
    int64_t extents[MAX_ARRAY_DIMENSIONS];
    char letters[MAX_ARRAY_DIMENSIONS]; /* tifffile's Q stands for an axis that has no name. */
    size_t count;
    double elements;
} array_shape;

static bool is_shaped(const char *description)
{
    return starts_with(description, "shape=(") ||
           (*description == '{' && strstr(description, "\"shape\":"));
}

static bool recognises(const tiff_source *source)
{
    return is_shaped(source->description);
}

/* Does what json_value does, for a key of the outermost object. The caller's own metadata may have
 * the same keys in nested objects. */
static const char *outer_value(const char *description, const char *key)
{
    int64_t depth = 0;
    bool is_in_string = false;
    for (const char *at = description; *at; at++) {
        if (!is_in_string && depth == 1 && starts_with(at, key) && at[strlen(key)] == ':')
            return json_value(at, key);
        if (*at == '"')
            is_in_string = !is_in_string;
        else if (*at == '\\' && at[1])
            at++;
        else if (!is_in_string)
            depth += (*at == '{') - (*at == '}');
    }
    return "";
}

static bool read_shape(const char *description, array_shape *shape)
{
    const char *at = *description == '{' ? outer_value(description, "\"shape\"")
                                         : description + strlen("shape=(");
    const char *axes = outer_value(description, "\"axes\"");
    const size_t letter_count = strcspn(axes, "\"");
    *shape = (array_shape){.elements = 1};
    size_t count = 0;
    for (char *end; count < MAX_ARRAY_DIMENSIONS; count++, at = end + strspn(end, ", ")) {
        const int64_t extent = strtoll(at, &end, 10);
        if (extent <= 0)
            break;
        shape->elements *= (double)extent;
        shape->extents[shape->count] = extent;
        shape->letters[shape->count] = (char)(count < letter_count ? axes[count] & ~' ' : 'Q');
        shape->count += extent > 1;
    }
    if (letter_count != count)
        memset(shape->letters, 'Q', sizeof shape->letters);
    return *at == ']' || *at == ')';
}

/* Returns the axis of a dimension, and notes a problem if an image has no such axis. */
static int axis_for(char letter, tiff_series *series)
{
    static const struct {
        const char *letters, *problem;
    } others[] = {
        {"XY", "description says that its pages run along x or y, as when tifffile saves an array "
               "with its channels last and without planarconfig='contig'"},
        {"A", "pages run along an axis of angles"},
        {"P", "pages run along an axis of phases"},
        {"H", "pages run along an axis of lifetimes"},
        {"E", "pages run along an axis of wavelengths"},
        {"L", "pages run along an axis of exposures"},
        {"V", "pages run along an axis of events"},
    };
    /* These are tiles, mosaics, and the rows and columns of a plate. */
    if (letter && strchr("RMJK", letter))
        return AXIS_POSITION;
    for (size_t i = 0; letter && i < CLF_COUNT(others); i++)
        if (strchr(others[i].letters, letter))
            series->problem = others[i].problem;
    return stack_axis_of(letter);
}

/* Makes a stack of the leading dimensions, which order the pages. Returns false if none do. */
static bool take_dimensions(const array_shape *shape, int64_t pages, tiff_series *series)
{
    tiff_stack *stack = &series->stack;
    size_t next = 0;
    /* One dimension of the stack is left free for the planes of planar pages. */
    for (double product = 1; next < shape->count && product < (double)pages; next++) {
        if (stack->count == MAX_DIMENSIONS - 1)
            return false;
        stack_add(stack, axis_for(shape->letters[next], series), shape->extents[next]);
        product *= (double)shape->extents[next];
    }
    /* Three or four slices or frames are easily saved as the colours of a page. */
    if (series->format.samples > 1 && next < shape->count) {
        const int axis =
            stack_axis_of(shape->letters[series->format.is_planar ? next : shape->count - 1]);
        if ((axis == AXIS_Z || axis == AXIS_T) && series->format.is_planar)
            series->planar_axis = axis;
        else if (axis == AXIS_Z || axis == AXIS_T)
            series->problem = "description says that a pixel's samples are slices or frames";
    }
    return stack_plane_count(stack) == clf_min(pages, MAX_PAGES + 1);
}

/* Adds the series that starts at a page, and sets `pages` to how many it has, or to 0 if the page's
 * description does not suit the file. */
static clf_status add_series(tiff_source *source, int64_t page, int64_t *pages, clf_error *err)
{
    tiff_file *file = source->file;
    const char *description = "";
    CLF_TRY(tiff_select_page(file, file->pages.at[page].offset, err));
    TIFFGetField(file->handle, TIFFTAG_IMAGEDESCRIPTION, &description);
    if (!is_shaped(description))
        description = second_description(source, tiff_directory(file, page));
    const page_format *format = &file->pages.at[page].format;
    array_shape shape;
    *pages = 0;
    if (!is_shaped(description) || !read_shape(description, &shape))
        return CLF_OK;
    const double planes =
        shape.elements / ((double)format->width * format->height * format->samples);
    /* A truncated series has a directory for its first page only. */
    const bool is_truncated = starts_with(outer_value(description, "\"truncated\""), "true");
    if (planes != floor(planes) || planes > (double)CLF_MAX_SAMPLES ||
        (!is_truncated && planes > (double)file->pages.count - (double)page))
        return CLF_OK;
    const int64_t listed = is_truncated ? 1 : (int64_t)planes;
    if (file->pages.at[page].is_preview) {
        *pages = listed;
        return CLF_OK;
    }
    tiff_series *series;
    CLF_TRY(source_add_series(source, page, &series, err));
    const char *name = outer_value(description, "\"name\"");
    if (!(series->name = arena_string(&file->memory, name, strcspn(name, "\""))))
        return OUT_OF_MEMORY(err);
    series->may_be_bare = is_truncated;
    *pages = take_dimensions(&shape, (int64_t)planes, series) ? listed : 0;
    return source_add_run(source, (page_run){source->series.count - 1, 0, page, listed}, err);
}

/* Returns whether the last series is one more page like the first, as a loop that writes a page at
 * a time leaves them. */
static bool continues_loop(const tiff_source *source)
{
    const tiff_series *first = source->series.at, *last = first + source->series.count - 1;
    return last->stack.count == 0 && is_same_format(&first->format, &last->format) &&
           strcmp(first->name, last->name) == 0;
}

/* Pages that a loop wrote may be slices or separate images, so they become one series of positions.
 */
static clf_status list_loop(tiff_source *source, clf_error *err)
{
    tiff_series *series;
    CLF_TRY(source_add_all_pages(source, &series, err));
    stack_add(&series->stack, AXIS_POSITION, source_page_count(source));
    series->may_be_a_stack = true;
    return CLF_OK;
}

static clf_status list(tiff_source *source, clf_error *err)
{
    bool is_loop = true;
    int64_t pages = 1;
    /* A loop can write more pages than MAX_SERIES, so the first of them decide. */
    for (int64_t page = 0; pages > 0 && page < (int64_t)source->file->pages.count &&
                           !(is_loop && source->series.count == MAX_SERIES);
         page += pages) {
        CLF_TRY(add_series(source, page, &pages, err));
        if (pages == 0 && source->file->pages.at[page].is_preview)
            pages = 1;
        is_loop = is_loop && (source->series.count == 0 || continues_loop(source));
    }
    if (pages > 0 && !(is_loop && source->series.count > 1))
        return CLF_OK;
    source->series.count = source->runs.count = 0;
    /* Another program has changed the pages, and copied descriptions that no longer suit them. */
    return pages == 0 ? list_by_format(source, NO_AXIS, err) : list_loop(source, err);
}

/* Warns of an inverted mask, and notes whether the JSON has keys that the caller added. */
static clf_status take_metadata(const tiff_source *source, const chosen_image *image,
                                clf_error *err)
{
    /* Nothing tells such a mask from a drawing that was saved as min-is-white on purpose. */
    if (image->decoder->page.bits == 1 && image->decoder->inverts)
        reader_warn(source->reader,
                    "tifffile saves a bool array with true as black, so true is read as 0 and "
                    "false as 255; for a mask, start the pipeline with 'expr f=255-a'");
    static const char *const own[] = {"\"shape\":", "\"axes\":", "\"truncated\":"};
    int others = 0;
    for (const char *at = strstr(source->description, "\":"); at; at = strstr(at + 1, "\":"))
        others++;
    for (size_t i = 0; i < CLF_COUNT(own); i++)
        others -= strstr(source->description, own[i]) != NULL;
    return others > 0 ? reader_leaves_behind(source->reader, "the JSON description", err) : CLF_OK;
}

const tiff_dialect tifffile_dialect = {.recognises = recognises,
                                       .list = list,
                                       .take_metadata = take_metadata,
                                       .owns_description = true,
                                       .needs_each_axis_named = true};
