/* Micro-Manager's files, which have fields of their own after TIFF's header.
 *
 * A stack has an index with the channel, slice, frame and position of each page. It usually has an
 * OME description too, which also covers the other files of its set, so the index serves only where
 * that is missing or unusable. An NDTiff keeps its index in another file, and is refused.
 */
#include "io/tiff/dialects/dialects.h"

#include <stdlib.h>

enum { FIELD = 4, MAGIC_AT = 8, INDEX_OFFSET_AT = 12, SUMMARY_BYTES_AT = 36, SUMMARY_AT = 40 };
enum { STACK_MAGIC = 54773648, INDEX_MAGIC = 3453623, NDTIFF_MAGIC = 483729 };

/* These are the fields of an entry in the index. */
enum { CHANNEL, SLICE, FRAME, POSITION, DIRECTORY, ENTRY_FIELDS };

typedef struct page_index {
    const uint32_t (*entries)[ENTRY_FIELDS];
    int64_t count;
    int64_t least[DIRECTORY], extent[DIRECTORY];
} page_index;

static bool has_magic(const tiff_source *source, uint32_t magic)
{
    return source->file && source_number(source, MAGIC_AT, FIELD) == magic;
}

static bool is_stack(const tiff_source *source)
{
    return has_magic(source, STACK_MAGIC);
}

static bool load_index(const tiff_source *source, page_index *index)
{
    const int64_t start = (int64_t)source_number(source, INDEX_OFFSET_AT, FIELD);
    const int64_t count = (int64_t)source_number(source, start + FIELD, FIELD);
    const tag fields = {source->tags, start + FIELD + FIELD, count * ENTRY_FIELDS, FIELD};
    if (source_number(source, start, FIELD) != INDEX_MAGIC ||
        !(index->entries = tiff_load_tag(source->file, fields)))
        return false;
    /* An acquisition that was stopped leaves the rest of the index zeroed. */
    while (index->count < count && index->entries[index->count][DIRECTORY] != 0)
        index->count++;
    for (int field = 0; field < DIRECTORY; field++) {
        int64_t least = UINT32_MAX, most = 0;
        for (int64_t i = 0; i < index->count; i++) {
            least = clf_min(least, index->entries[i][field]);
            most = clf_max(most, index->entries[i][field]);
        }
        index->least[field] = least;
        index->extent[field] = most - least + 1;
    }
    return index->count > 0;
}

static int compare_offsets(const void *offset, const void *page)
{
    const uint64_t a = *(const uint32_t *)offset, b = ((const tiff_page *)page)->offset;
    return (a > b) - (a < b);
}

static clf_status list_stack(tiff_source *source, clf_error *err)
{
    static const int slowest_first[] = {POSITION, FRAME, SLICE, CHANNEL};
    static const int axes[] = {
        [CHANNEL] = AXIS_C, [SLICE] = AXIS_Z, [FRAME] = AXIS_T, [POSITION] = AXIS_POSITION};
    page_index index = {0};
    if (!load_index(source, &index))
        return BAD_FILE(err, "its Micro-Manager index is damaged; name its axes with --axes");
    tiff_series *series;
    CLF_TRY(source_add_series(source, source->first_page, &series, err));
    for (size_t k = 0; k < CLF_COUNT(slowest_first); k++)
        stack_add(&series->stack, axes[slowest_first[k]], index.extent[slowest_first[k]]);
    if (stack_plane_count(&series->stack) > MAX_PAGES)
        return BAD_FILE(err, "its Micro-Manager index is past the limit of 2^20 pages");
    const tiff_page *pages = source->file->pages.at;
    for (int64_t i = 0; i < index.count; i++) {
        int64_t plane = 0;
        for (size_t k = 0; k < CLF_COUNT(slowest_first); k++) {
            const int field = slowest_first[k];
            plane = plane * index.extent[field] + index.entries[i][field] - index.least[field];
        }
        /* Micro-Manager appends each page, so their offsets ascend. */
        const tiff_page *page = bsearch(&index.entries[i][DIRECTORY], pages,
                                        source->file->pages.count, sizeof *pages, compare_offsets);
        if (page)
            CLF_TRY(source_add_run(source, (page_run){0, plane, page - pages, 1}, err));
    }
    const char *end,
        *summary = source_text(source, SUMMARY_AT, source_number(source, SUMMARY_BYTES_AT, FIELD));
    const double pixel = os_parse_double(json_value(summary, "\"PixelSize_um\""), &end);
    stack_set_spacing(&series->stack, CLF_X, pixel, "um");
    stack_set_spacing(&series->stack, CLF_Y, pixel, "um");
    stack_set_spacing(&series->stack, CLF_Z,
                      os_parse_double(json_value(summary, "\"z-step_um\""), &end), "um");
    series->stack.frame_seconds =
        os_parse_double(json_value(summary, "\"Interval_ms\""), &end) * seconds_in("ms");
    return CLF_OK;
}

const tiff_dialect micro_manager_dialect = {.recognises = is_stack,
                                            .list = list_stack,
                                            .holds_measurements = true,
                                            .owns_description = true};

static bool is_ndtiff(const tiff_source *source)
{
    return has_magic(source, NDTIFF_MAGIC);
}

static clf_status list_ndtiff(tiff_source *source, clf_error *err)
{
    CLF_TRY(list_by_format(source, NO_AXIS, err));
    for (size_t i = 0; i < source->series.count; i++)
        if (source->series.at[i].stack.count > 0)
            source->series.at[i].problem =
                "axes are in the index of a Micro-Manager NDTiff set, which is not read";
    return CLF_OK;
}

const tiff_dialect ndtiff_dialect = {.recognises = is_ndtiff,
                                     .list = list_ndtiff,
                                     .holds_measurements = true,
                                     .owns_description = true};
