/* The description that Python's tifffile writes, which is JSON such as {"shape": [2, 4, 9, 11],
 * "axes": "TZYX"}. The last dimensions of the shape lie within a page. */
#include "io/tiff/internal.h"

#include <math.h>
#include <stdlib.h>

/* Returns where the value of `key` starts, past any opening quote or bracket. Returns "" if the
 * key is missing. */
static const char *json_value(const char *description, const char *key)
{
    const char *at = strstr(description, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), " :\"[") : "";
}

bool tifffile_read(const char *description, const page_format *page, int64_t pages,
                   tiff_stack *stack)
{
    if (*description != '{')
        return false;
    const char *at = json_value(description, "\"shape\"");
    const char *axes = json_value(description, "\"axes\"");
    /* One dimension is left free for the channels of planar pages. */
    int64_t extents[MAX_DIMENSIONS - 1];
    double planes = 1 / ((double)page->width * page->height * page->samples);
    size_t count = 0;
    for (; count < CLF_COUNT(extents); count++) {
        char *end;
        extents[count] = strtoll(at, &end, 10);
        if (extents[count] <= 0)
            break;
        planes *= (double)extents[count];
        at = end + strspn(end, ", ");
    }
    planes = round(planes);
    /* A "truncated" file has a directory for its first page only. */
    const bool explains_pages = planes == (double)pages || strstr(description, "\"truncated\"");
    if (*at != ']' || planes > (double)CLF_MAX_SAMPLES || !explains_pages)
        return false;
    const bool has_axes = strcspn(axes, "\"") == count;
    /* The leading dimensions order the pages, and the rest lie within a page. */
    for (size_t i = 0; i < count && (double)stack_plane_count(stack) * (double)extents[i] <= planes;
         i++)
        stack_add(stack, has_axes ? stack_axis_of(axes[i]) : NO_AXIS, extents[i]);
    return (double)stack_plane_count(stack) == planes;
}
