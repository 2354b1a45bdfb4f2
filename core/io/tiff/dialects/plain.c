/* The plain dialect, which serves a file that says nothing of its pages. */
#include "io/tiff/dialects/dialects.h"

/* Sorting pages by their format takes time in proportion to this limit. */
enum { MAX_FORMATS = 1024 };

static clf_status find_series_for(tiff_source *source, int64_t page, tiff_series **found,
                                  clf_error *err)
{
    for (size_t i = 0; i < source->series.count; i++) {
        *found = &source->series.at[i];
        if (is_same_format(&(*found)->format, &source->file->pages.at[page].format))
            return CLF_OK;
    }
    if (source->series.count == MAX_FORMATS)
        return BAD_FILE(err,
                        "its pages differ in size or type in more than %d ways; choose one with "
                        "--select page:N",
                        MAX_FORMATS);
    return source_add_series(source, page, found, err);
}

clf_status list_by_format(tiff_source *source, int axis, clf_error *err)
{
    for (int64_t page = 0; page < (int64_t)source->file->pages.count; page++) {
        if (source->file->pages.at[page].is_preview)
            continue;
        tiff_series *series;
        CLF_TRY(find_series_for(source, page, &series, err));
        const int64_t plane = series->stack.dimensions[0].extent++;
        const size_t index = (size_t)(series - source->series.at);
        CLF_TRY(source_add_run(source, (page_run){index, plane, page, 1}, err));
    }
    for (size_t i = 0; i < source->series.count; i++) {
        tiff_stack *stack = &source->series.at[i].stack;
        stack_add(stack, axis, stack->dimensions[0].extent);
    }
    return CLF_OK;
}

static clf_status list_plain(tiff_source *source, clf_error *err)
{
    return list_by_format(source, NO_AXIS, err);
}

const tiff_dialect plain_dialect = {.list = list_plain};
