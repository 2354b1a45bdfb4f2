/* The dimensions that order the planes of a TIFF, and the index of a plane among them. */
#include "io/tiff/dialects/dialects.h"

void stack_add(tiff_stack *stack, int axis, int64_t extent)
{
    if (extent < 1 || extent > MAX_PAGES)
        extent = MAX_PAGES + 1;
    if (extent > 1)
        stack->dimensions[stack->count++] = (dimension){axis, extent};
}

int64_t stack_extent(const tiff_stack *stack, int axis)
{
    int64_t extent = 1;
    for (int i = 0; i < stack->count; i++)
        if (stack->dimensions[i].axis == axis)
            extent = clf_min(extent * stack->dimensions[i].extent, MAX_PAGES + 1);
    return extent;
}

int64_t stack_plane_count(const tiff_stack *stack)
{
    int64_t planes = 1;
    for (int i = 0; i < stack->count; i++)
        planes = clf_min(planes * stack->dimensions[i].extent, MAX_PAGES + 1);
    return planes;
}

int64_t stack_index(const tiff_stack *stack, const int64_t at[AXIS_COUNT])
{
    int64_t rest[AXIS_COUNT], index = 0, stride = 1;
    memcpy(rest, at, sizeof rest);
    for (int i = stack->count; i-- > 0;) {
        const dimension d = stack->dimensions[i];
        index += rest[d.axis] % d.extent * stride;
        rest[d.axis] /= d.extent;
        stride *= d.extent;
    }
    return index;
}

int stack_axis_of(char letter)
{
    const int axis = letter == 'S' ? AXIS_C : axis_of(letter);
    return axis == AXIS_X || axis == AXIS_Y ? NO_AXIS : axis;
}
