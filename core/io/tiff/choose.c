/* Chooses the image to read: the one that the caller selects, or else the file's only one. If the
 * description cannot be used but the caller names the axes, the pages are read as a plain stack. */
#include "io/tiff/internal.h"

#include <inttypes.h>
#include <stdlib.h>

#define PAGE_PREFIX "page:"

/* A refusal describes this many of the file's images. */
enum { IMAGES_IN_MESSAGE = 4 };

/* Images are numbered through the positions of each series in turn. */
typedef struct image_choice {
    size_t series;
    int64_t position, number;
} image_choice;

static int64_t position_count(const tiff_series *series)
{
    return stack_extent(&series->stack, AXIS_POSITION);
}

static int64_t image_count(const tiff_source *source)
{
    int64_t count = 0;
    for (size_t i = 0; i < source->series.count; i++)
        count += position_count(&source->series.at[i]);
    return count;
}

/* Returns the number that a text is, or -1. */
static int64_t whole_number(const char *string)
{
    const size_t digits = strspn(string, "0123456789");
    return digits > 0 && !string[digits] ? strtoll(string, NULL, 10) : -1;
}

static clf_file_image describe_series(const clf_reader *reader, const tiff_series *series,
                                      const tiff_dialect *dialect)
{
    const page_format *page = &series->format;
    const tiff_stack *stack = &series->stack;
    const encoding stored = {page_element(page), .keeps_int32 = reader_keeps_int32(reader)};
    const bool is_expanded =
        page->photometric == PHOTOMETRIC_PALETTE && !dialect->holds_measurements;
    return (clf_file_image){.name = series->name,
                            .width = page->width,
                            .height = page->height,
                            .depth = stack_extent(stack, AXIS_Z) * stack_extent(stack, NO_AXIS),
                            .channels =
                                stack_extent(stack, AXIS_C) * (is_expanded ? 3 : page->samples),
                            .frames = stack_extent(stack, AXIS_T),
                            .type = stored.element ? decoded_type(&stored) : 0};
}

/* Lists the images in the reader if there are several, up to MAX_SERIES of them. */
static clf_status list_images(const tiff_source *source, const tiff_dialect *dialect,
                              clf_error *err)
{
    clf_reader *reader = source->reader;
    const bool has_several = image_count(source) > 1;
    reader->images.count = 0;
    for (size_t i = 0; has_several && i < source->series.count; i++) {
        const clf_file_image image = describe_series(reader, &source->series.at[i], dialect);
        for (int64_t left = position_count(&source->series.at[i]);
             left > 0 && reader->images.count < MAX_SERIES; left--)
            CLF_TRY(reader_list_image(reader, image, err));
    }
    return CLF_OK;
}

static clf_status refuse_several(const tiff_source *source, const tiff_dialect *dialect,
                                 clf_error *err)
{
    const clf_reader *reader = source->reader;
    clf_error list = {0};
    for (size_t i = 0; i < reader->images.count && i < IMAGES_IN_MESSAGE; i++) {
        const clf_file_image *image = &reader->images.at[i];
        clf_error_set(&list, CLF_OK, "%s%s%zu is %.60s%s%" PRId64 "x%" PRId64 " %s", list.message,
                      i ? "; " : "", i, image->name, *image->name ? ", " : "", image->width,
                      image->height, clf_type_name(image->type));
    }
    const bool formats_differ =
        source->series.count > 1 && dialect != &ome_dialect &&
        !is_same_format(&source->series.at[0].format, &source->series.at[1].format);
    return BAD_FILE(err,
                    "%sit holds several images (%s%s). Choose one of the %" PRId64
                    " with --select N; --info lists them",
                    formats_differ ? "its pages differ in size or type, so " : "", list.message,
                    reader->images.count > IMAGES_IN_MESSAGE ? "; ..." : "", image_count(source));
}

/* Finds the image that `select` names by its number or its name. */
static clf_status find_selected(const tiff_source *source, const char *select, image_choice *choice,
                                clf_error *err)
{
    const int64_t wanted = whole_number(select);
    int matches = 0;
    for (image_choice at = {0}; at.series < source->series.count; at.series++) {
        const tiff_series *series = &source->series.at[at.series];
        const int64_t positions = position_count(series);
        if (wanted >= at.number && wanted < at.number + positions) {
            *choice = (image_choice){at.series, wanted - at.number, wanted};
            return CLF_OK;
        }
        if (wanted < 0 && positions == 1 && strcmp(series->name, select) == 0 && matches++ == 0)
            *choice = at;
        at.number += positions;
    }
    if (matches == 1)
        return CLF_OK;
    const int64_t count = image_count(source);
    if (count == 1)
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "it has only one image, so '%s' selects nothing; for one of its pages, "
                        "write --select " PAGE_PREFIX "%" PRId64,
                        select, clf_max(wanted, 0));
    return CLF_FAIL(err, CLF_ERROR_USAGE,
                    "it has %s '%s'; select a number from 0 to %" PRId64 ", which --info lists",
                    matches ? "several images called" : "no image", select, count - 1);
}

/* Finds the one image that this file itself holds, apart from any label or overview. */
static clf_status find_default(const tiff_source *source, const tiff_dialect *dialect,
                               image_choice *choice, clf_error *err)
{
    const tiff_series *first = source->series.at;
    const bool has_axes = source->reader->options.axes != NULL;
    if (source->series.count == 1) {
        const bool reads_all = position_count(first) > 1 && (has_axes || first->may_be_a_stack);
        *choice = reads_all ? (image_choice){0, ALL_POSITIONS, -1} : (image_choice){0};
        return reads_all || position_count(first) == 1 ? CLF_OK
                                                       : refuse_several(source, dialect, err);
    }
    int64_t candidates = 0;
    for (image_choice at = {0}; at.series < source->series.count; at.series++) {
        const tiff_series *series = &source->series.at[at.series];
        if (!series->is_accessory && !series->is_elsewhere) {
            candidates += position_count(series);
            *choice = at;
        }
        at.number += position_count(series);
    }
    return candidates == 1 ? CLF_OK : refuse_several(source, dialect, err);
}

/* Reads the layout of an image from the series that the dialect has listed. */
static clf_status read_listed(tiff_source *source, const tiff_dialect *dialect, tiff_image *image,
                              clf_error *err)
{
    clf_reader *reader = source->reader;
    const char *select = reader->options.select, *axes = reader->options.axes;
    image_choice choice = {0};
    CLF_TRY(list_images(source, dialect, err));
    CLF_TRY(select ? find_selected(source, select, &choice, err)
                   : find_default(source, dialect, &choice, err));
    const tiff_series *series = image->series = &source->series.at[choice.series];
    const char *problem =
        dialect->find_problem ? dialect->find_problem(source, series) : series->problem;
    if (problem && !axes)
        return refuse_series(series, problem, err);
    CLF_TRY(find_places(source, choice.series, choice.position, image, err));
    CLF_TRY(settle_axes(axes, series, &image->stack, err));
    if (choice.number >= 0 && (size_t)choice.number < reader->images.count)
        reader->images.at[choice.number].is_selected = true;
    if (choice.position == ALL_POSITIONS && !axes)
        reader_warn(reader, "its pages were saved as separate images, and are read as slices; add "
                            "--axes zyx or --axes tyx to say which they are, or --select one");
    if (source->has_unlisted_pages)
        reader_warn(reader, "its last pages are not in its description, and are not read; "
                            "--select " PAGE_PREFIX "N reads one");
    return CLF_OK;
}

/* Forgets what one dialect has listed, and tries another. */
static clf_status read_as(tiff_source *source, const tiff_dialect *dialect, tiff_image *image,
                          clf_error *err)
{
    free(image->places);
    *image = (tiff_image){0};
    source->series.count = source->runs.count = 0;
    source->has_unlisted_pages = false;
    CLF_TRY(dialect->list(source, err));
    const clf_status status = read_listed(source, dialect, image, err);
    image->series = NULL;
    return status;
}

/* Gives a stack the spacing and frame interval of another. */
static void copy_measures(const tiff_stack *from, tiff_stack *to)
{
    memcpy(to->spacing, from->spacing, sizeof to->spacing);
    memcpy(to->unit, from->unit, sizeof to->unit);
    to->frame_seconds = from->frame_seconds;
}

static const tiff_series *series_with_page(const tiff_source *source, int64_t page)
{
    for (size_t i = 0; i < source->runs.count; i++) {
        const page_run *run = &source->runs.at[i];
        if (!run->file && page >= run->first_page && page - run->first_page < run->count)
            return &source->series.at[run->series];
    }
    return NULL;
}

/* Reads one page by itself. It keeps the spacing of any series that it belongs to. */
static clf_status read_page(tiff_source *source, bool has_list, tiff_image *image, clf_error *err)
{
    const char *select = source->reader->options.select;
    const int64_t page = whole_number(select + strlen(PAGE_PREFIX));
    if (page < 0 || (size_t)page >= source->file->pages.count)
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "it has no '%s'; its pages are numbered from 0 to %zu", select,
                        source->file->pages.count - 1);
    if (!has_list)
        source->series.count = source->runs.count = 0;
    tiff_series *alone;
    CLF_TRY(source_add_series(source, page, &alone, err));
    image->series = series_with_page(source, page);
    if (image->series)
        copy_measures(&image->series->stack, &alone->stack);
    const size_t index = source->series.count - 1;
    CLF_TRY(source_add_run(source, (page_run){index, 0, page, 1}, err));
    CLF_TRY(find_places(source, index, 0, image, err));
    return settle_axes(source->reader->options.axes, alone, &image->stack, err);
}

/* Falls back on Micro-Manager's index, for a file whose OME description cannot be used. */
static bool reads_by_index(tiff_source *source, tiff_image *image)
{
    if (!micro_manager_dialect.recognises(source) ||
        read_as(source, &micro_manager_dialect, image, NULL))
        return false;
    reader_warn(source->reader,
                "its OME description cannot be used, perhaps because other files of "
                "its set are missing, so the planes in its own Micro-Manager index are read");
    return true;
}

clf_status choose_image(tiff_source *source, const tiff_dialect *dialect, tiff_image *image,
                        clf_error *err)
{
    const char *select = source->reader->options.select, *axes = source->reader->options.axes;
    if (dialect->check_file)
        CLF_TRY(dialect->check_file(source, err));
    clf_error cause;
    clf_status status = dialect->list(source, &cause);
    const bool has_list = status == CLF_OK;
    if (select && starts_with(select, PAGE_PREFIX) && status != CLF_ERROR_MEMORY)
        return read_page(source, has_list, image, err);
    if (has_list && !(status = read_listed(source, dialect, image, &cause)))
        return CLF_OK;

    /* Another dialect would number the images differently, so a selection among several stands. */
    const bool has_several = has_list && image_count(source) > 1;
    const bool are_axes_wrong = status == CLF_ERROR_USAGE;
    const bool is_final = status == CLF_ERROR_MEMORY || (select && has_several) ||
                          (are_axes_wrong && dialect->needs_each_axis_named && !has_several);
    tiff_stack described = {0};
    if (has_list)
        described = (image->series ? image->series : source->series.at)->stack;
    if (!is_final && dialect == &ome_dialect && !axes && reads_by_index(source, image))
        return CLF_OK;
    if (!is_final && axes) {
        const clf_status as_plain = read_as(source, &plain_dialect, image, err);
        copy_measures(&described, &image->stack);
        if (!as_plain || !are_axes_wrong)
            return as_plain;
    }
    const bool needs_advice = !has_list && status == CLF_ERROR_FILE &&
                              dialect->needs_each_axis_named && !strstr(cause.message, " --");
    return CLF_FAIL(err, status, "%s%s", cause.message,
                    needs_advice ? ". To read its pages without it, name their axes with --axes"
                                 : "");
}
