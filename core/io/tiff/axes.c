/* Gives each dimension of a stack an axis: the one that the caller names, or else the file's own.
 */
#include "io/tiff/internal.h"

#include <inttypes.h>

/* Fails with a message that lists the stack's dimensions, and shows how to name that many. */
static clf_status refuse_axes(const tiff_stack *stack, clf_status status, const char *problem,
                              clf_error *err)
{
    static const char *const examples[] = {"", "z", "tz", "tzc"};
    char extents[MAX_DIMENSIONS * sizeof "9223372036854775807 x "] = "", *end = extents;
    for (int i = 0; i < stack->count; i++)
        end += sprintf(end, "%" PRId64 " x ", stack->dimensions[i].extent);
    return CLF_FAIL(err, status, "its dimensions are %sheight x width, %s, as in --axes %syx%s",
                    extents, problem, examples[stack->count < 3 ? stack->count : 3],
                    stack->count ? ". To split the pages anew, add extents, as in --axes tcyx,c=2"
                                 : "");
}

clf_status refuse_series(const tiff_series *series, const char *problem, clf_error *err)
{
    clf_error advice;
    refuse_axes(&series->stack, CLF_ERROR_FILE, "so name them to read it", &advice);
    return BAD_FILE(err, "its %s; %s", problem, advice.message);
}

/* Names the dimensions from axes such as "tzyx", which must have a letter for each before the y. */
static clf_status name_dimensions(const char *axes, const page_format *page, tiff_stack *stack,
                                  clf_error *err)
{
    const size_t count = strcspn(axes, "yY");
    const bool has_samples = page->samples > 1 && !page->is_planar;
    bool suits = count == (size_t)stack->count &&
                 (same_name(axes + count, "yx") || (has_samples && same_name(axes + count, "yxc")));
    for (size_t i = 0; suits && i < count; i++) {
        stack->dimensions[i].axis = stack_axis_of(axes[i]);
        suits = stack->dimensions[i].axis != NO_AXIS;
    }
    return suits ? CLF_OK
                 : refuse_axes(stack, CLF_ERROR_USAGE, "and the axes must name each of them", err);
}

/* Replaces the dimensions by those of axes such as "tcyx,c=2". */
static clf_status split_dimensions(const char *axes, int planes_in_page, tiff_stack *stack,
                                   clf_error *err)
{
    const int64_t pages = stack_plane_count(stack);
    page_split split;
    /* The axes may count the planes of planar pages among the channels, as tifffile lists them. */
    const bool counts_planes = planes_in_page > 1 &&
                               !split_pages(axes, pages * planes_in_page, &split, NULL) &&
                               split.dimensions[split.count - 1].axis == AXIS_C &&
                               split.dimensions[split.count - 1].extent % planes_in_page == 0;
    if (!counts_planes)
        CLF_TRY(split_pages(axes, pages, &split, err));
    stack->count = 0;
    for (int i = 0; i < split.count; i++)
        stack_add(stack, split.dimensions[i].axis, split.dimensions[i].extent);
    stack_add(stack, AXIS_C, counts_planes ? 1 : planes_in_page);
    return CLF_OK;
}

/* If just one dimension has no axis and the stack has no depth, this takes that dimension for
 * depth, as the pages of a plain stack are. Returns whether every dimension has an axis afterwards.
 */
static bool infer_depth(tiff_stack *stack)
{
    dimension *unnamed = NULL;
    for (int i = 0; i < stack->count; i++) {
        if (stack->dimensions[i].axis != NO_AXIS)
            continue;
        if (unnamed || stack_extent(stack, AXIS_Z) > 1)
            return false;
        unnamed = &stack->dimensions[i];
    }
    if (unnamed)
        unnamed->axis = AXIS_Z;
    return true;
}

clf_status settle_axes(const char *axes, const tiff_series *series, tiff_stack *stack,
                       clf_error *err)
{
    const int planes_in_page = series->format.is_planar ? series->format.samples : 1;
    if (stack_plane_count(stack) * planes_in_page > MAX_PAGES)
        return BAD_FILE(err, "it is past the limit of 2^20 pages, counting each plane as one");
    if (axes && strchr(axes, ','))
        return split_dimensions(axes, planes_in_page, stack, err);
    stack_add(stack, series->planar_axis, planes_in_page);
    if (axes)
        return name_dimensions(axes, &series->format, stack, err);
    if (infer_depth(stack))
        return CLF_OK;
    return refuse_axes(stack, CLF_ERROR_FILE, "and it does not say what they are; name them", err);
}
