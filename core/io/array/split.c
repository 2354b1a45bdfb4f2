/* Splits a run of pages into frames, slices and channels, by axes such as "tcyx,c=2". */
#include "io/array/array.h"

#include <inttypes.h>
#include <stdlib.h>

#define WRONG_AXES(err, ...) CLF_FAIL(err, CLF_ERROR_USAGE, __VA_ARGS__)

static dimension *find_dimension(page_split *split, int axis)
{
    for (int i = 0; i < split->count; i++)
        if (split->dimensions[i].axis == axis)
            return &split->dimensions[i];
    return NULL;
}

/* Reads the first `length` letters. Returns false unless they are any of t, z and c, each at most
 * once, followed by "yx" or "yxc". */
static bool read_letters(const char *axes, size_t length, page_split *split)
{
    size_t at = 0;
    for (; at < length && axis_of(axes[at]) != AXIS_Y; at++) {
        const int axis = axis_of(axes[at]);
        if (axis == NO_AXIS || axis == AXIS_X || find_dimension(split, axis))
            return false;
        split->dimensions[split->count++].axis = axis;
    }
    const size_t rest = length - at;
    split->has_channels_in_pages = rest == strlen("yxc") && axis_of(axes[at + 2]) == AXIS_C;
    return (rest == strlen("yx") || split->has_channels_in_pages) &&
           axis_of(axes[at + 1]) == AXIS_X;
}

/* Reads items such as ",c=2" up to the end of the text. */
static clf_status read_extents(const char *items, page_split *split, clf_error *err)
{
    while (*items) {
        const char *item = items + 1 + strspn(items + 1, " ");
        dimension *named = *item && item[1] == '=' ? find_dimension(split, axis_of(*item)) : NULL;
        char *end = NULL;
        const long long extent = named ? strtoll(item + strlen("c="), &end, 10) : 0;
        if (extent < 1 || named->extent || (*end && *end != ','))
            return WRONG_AXES(err,
                              "'%.*s' must give the extent of an axis that comes before the y, "
                              "once, as in --axes tcyx,c=2",
                              (int)strcspn(item, ","), item);
        named->extent = extent;
        items = end;
    }
    return CLF_OK;
}

clf_status split_pages(const char *axes, int64_t pages, page_split *split, clf_error *err)
{
    *split = (page_split){0};
    const size_t length = strcspn(axes, ",");
    if (!read_letters(axes, length, split))
        return WRONG_AXES(err,
                          "the axes '%.*s' must be any of t, z and c, each at most once, and then "
                          "yx or yxc",
                          (int)length, axes);
    CLF_TRY(read_extents(axes + length, split, err));
    dimension *open = NULL;
    int64_t rest = pages;
    bool divides = true;
    for (int i = 0; i < split->count; i++) {
        dimension *d = &split->dimensions[i];
        if (!d->extent && open)
            return WRONG_AXES(err,
                              "to split %" PRId64 " pages, give the extents of all axes but one, "
                              "as in --axes %s,%c=2",
                              pages, axes, AXIS_LETTERS[d->axis]);
        open = d->extent ? open : d;
        divides = divides && (!d->extent || rest % d->extent == 0);
        rest /= d->extent ? d->extent : 1;
    }
    if (!divides || (!open && rest != 1))
        return WRONG_AXES(err, "it has %" PRId64 " page%s, which the axes '%s' do not account for",
                          pages, pages == 1 ? "" : "s", axes);
    if (open)
        open->extent = rest;
    return CLF_OK;
}
