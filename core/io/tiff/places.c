/* Finds where each page of an image lies, in the open file or in another of its set, and checks
 * that all are there, are whole and have one format. */
#include "io/tiff/internal.h"

#include <inttypes.h>
#include <stdlib.h>

/* A description may assign a plane more than once. This limit keeps that from taking long. */
enum { MAX_PLACEMENTS = 4 * MAX_PAGES };

typedef struct placing {
    tiff_source *source;
    const tiff_series *series;
    page_place *places; /* A directory of 0 marks a plane that has no page yet. */
    int64_t planes, filled, placements;
    page_format format; /* The width is 0 before the first page. */
    int64_t first_own_page;
    other_file other;
} placing;

clf_status other_file_open(const clf_reader *reader, const char *name, other_file *other,
                           clf_error *err)
{
    if (other->name && strcmp(other->name, name) == 0)
        return CLF_OK;
    other_file_close(other);
    CLF_TRY(open_file_of_set(reader, name, &other->input, err));
    CLF_TRY(tiff_open(&other->file, &other->input, err));
    other->name = name;
    return CLF_OK;
}

void other_file_close(other_file *other)
{
    tiff_close(&other->file);
    input_store_close(&other->input);
    *other = (other_file){0};
}

static clf_status list_other_file(placing *p, const page_run *run, clf_error *err)
{
    tiff_file *file = &p->other.file;
    CLF_TRY(other_file_open(p->source->reader, run->file, &p->other, err));
    if (file->pages.count > 0)
        return CLF_OK;
    CLF_TRY(tiff_list_pages(file, err));
    const char *description =
        tiff_load_tag(file, find_tag(tiff_directory(file, 0), TAG_DESCRIPTION));
    if (description && run->uuid && !ome_may_have_uuid(description, run->uuid))
        return BAD_FILE(err, "its UUID shows that it belongs to another set");
    return CLF_OK;
}

static clf_status refuse_count(const placing *p, int64_t found, clf_error *err)
{
    return BAD_FILE(err,
                    "it describes %" PRId64 " pages but has %" PRId64
                    ", so it is cut short or part of a set. To read those alone, add --axes %syx",
                    p->planes, found, source_page_count(p->source) > 1 ? "z" : "");
}

static clf_status place_run(placing *p, const page_run *run, const tiff_file *file, clf_error *err)
{
    const int64_t available = (int64_t)file->pages.count - run->first_page;
    const int64_t room = p->planes - run->first_plane;
    const int64_t count = run->count == ALL_PAGES ? clf_min(available, room) : run->count;
    if (count > available && !run->file)
        return BAD_FILE(err,
                        "its description names a page that the file lacks, so it is cut short or "
                        "part of a set. To read its pages alone, add --axes %syx",
                        source_page_count(p->source) > 1 ? "z" : "");
    if (count > available)
        return BAD_FILE(err, "its description names a page that the file lacks");
    if (count > room)
        return refuse_count(p, source_page_count(p->source), err);
    if ((p->placements += count) > MAX_PLACEMENTS)
        return BAD_FILE(err, "its description names its planes over and over");
    for (int64_t i = 0; i < count; i++) {
        const tiff_page *page = &file->pages.at[run->first_page + i];
        if (page->damage)
            return BAD_FILE(err, "%s", page->damage);
        if (p->format.width == 0)
            p->format = page->format;
        if (!is_same_format(&page->format, &p->format))
            return BAD_FILE(err,
                            "page %" PRId64 " differs from the image's others in its size, "
                            "channels or type; --select page:%" PRId64 " reads it alone",
                            run->first_page + i + 1, run->first_page + i);
        page_place *place = &p->places[run->first_plane + i];
        p->filled += place->directory == 0;
        *place = (page_place){run->file, page->offset};
    }
    return CLF_OK;
}

static clf_status place_run_of_other_file(placing *p, const page_run *run, clf_error *err)
{
    clf_error cause;
    clf_status status = list_other_file(p, run, &cause);
    if (!status)
        status = place_run(p, run, &p->other.file, &cause);
    if (status)
        return CLF_FAIL(err, status,
                        "it is part of a set, with planes in '%s': %s. To read this file's pages "
                        "alone, add --axes %syx",
                        run->file, cause.message, source_page_count(p->source) > 1 ? "z" : "");
    return CLF_OK;
}

/* The open file comes before all others. */
static int compare_files(const page_run *a, const page_run *b)
{
    return a->file && b->file ? strcmp(a->file, b->file) : (a->file != NULL) - (b->file != NULL);
}

/* Orders runs by their file, so that each file is listed only once. */
static int compare_runs(const void *first, const void *second)
{
    const page_run *a = first, *b = second;
    const int by_file = compare_files(a, b);
    return by_file ? by_file
                   : (a->first_plane > b->first_plane) - (a->first_plane < b->first_plane);
}

static clf_status place_runs(placing *p, size_t series, clf_error *err)
{
    tiff_source *source = p->source;
    if (source->runs.count > 1)
        qsort(source->runs.at, source->runs.count, sizeof *source->runs.at, compare_runs);
    const page_run *earlier = NULL;
    source->reader->set_files = 0;
    for (size_t i = 0; i < source->runs.count; i++) {
        const page_run *run = &source->runs.at[i];
        if (run->series != series)
            continue;
        source->reader->set_files += !earlier || compare_files(earlier, run) != 0;
        earlier = run;
        CLF_TRY(run->file ? place_run_of_other_file(p, run, err)
                          : place_run(p, run, source->file, err));
        if (!run->file && p->first_own_page < 0 && p->filled > 0)
            p->first_own_page = run->first_page;
    }
    return CLF_OK;
}

/* Places the other pages after the first, if only that has a directory and they can lie there. */
static clf_status place_bare_pages(placing *p, tiff_image *image, clf_error *err)
{
    tiff_file *file = p->source->file;
    if (!p->series->may_be_bare || p->filled != 1 || p->planes == 1)
        return CLF_OK;
    CLF_TRY(tiff_select_page(file, p->places[0].directory, err));
    image->is_bare = page_starts_bare_run(file, p->first_own_page, p->planes);
    for (int64_t i = 1; image->is_bare && i < p->planes; i++)
        p->places[i] = (page_place){NULL, p->places[0].directory, i};
    return CLF_OK;
}

/* Returns the position that a plane belongs to. */
static int64_t position_of(const tiff_stack *stack, int64_t plane)
{
    int64_t position = 0, stride = 1;
    for (int i = stack->count; i-- > 0; plane /= stack->dimensions[i].extent) {
        if (stack->dimensions[i].axis == AXIS_POSITION) {
            position += plane % stack->dimensions[i].extent * stride;
            stride *= stack->dimensions[i].extent;
        }
    }
    return position;
}

/* Keeps only the planes of one position, and takes the positions out of the stack. */
static clf_status keep_position(const placing *p, int64_t position, tiff_stack *stack,
                                clf_error *err)
{
    const tiff_stack *whole = &p->series->stack;
    for (int64_t plane = 0, kept = 0; plane < p->planes; plane++) {
        if (position != ALL_POSITIONS && position_of(whole, plane) != position)
            continue;
        if (p->places[plane].directory == 0)
            return refuse_count(p, p->filled, err);
        p->places[kept++] = p->places[plane];
    }
    *stack = *whole;
    stack->count = 0;
    for (int i = 0; i < whole->count; i++) {
        const dimension d = whole->dimensions[i];
        if (d.axis != AXIS_POSITION || position == ALL_POSITIONS)
            stack_add(stack, d.axis == AXIS_POSITION ? NO_AXIS : d.axis, d.extent);
    }
    return CLF_OK;
}

clf_status find_places(tiff_source *source, size_t series, int64_t position, tiff_image *image,
                       clf_error *err)
{
    placing p = {source, &source->series.at[series], .first_own_page = -1};
    p.planes = stack_plane_count(&p.series->stack);
    if (p.planes > MAX_PAGES)
        return BAD_FILE(err, "its description is past the limit of 2^20 pages");
    if (!(p.places = image->places = calloc((size_t)p.planes, sizeof *p.places)))
        return OUT_OF_MEMORY(err);
    const clf_status status = place_runs(&p, series, err);
    other_file_close(&p.other);
    CLF_TRY(status);
    CLF_TRY(place_bare_pages(&p, image, err));
    image->tags =
        p.first_own_page < 0 ? source->tags : tiff_directory(source->file, p.first_own_page);
    return keep_position(&p, position, &image->stack, err);
}
