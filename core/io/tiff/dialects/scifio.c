/* The files that ImageJ2 and KNIME save through SCIFIO. Their description has ImageJ's keys, but
 * those say nothing of the planes' order or spacing. Four lists do, with an item for each axis:
 * "axes=X,Y,Z,Channel", "lengths=", "scales=" and "units=". The fastest axis comes first. */
#include "io/tiff/dialects/internal.h"

#include <stdlib.h>

/* Takes the next item from a list, or "" if it has ended. */
static imagej_value take_item(const char **list)
{
    const size_t length = strcspn(*list, ",\r\n");
    imagej_value item = {0};
    memcpy(item.chars, *list, (size_t)clf_min((int64_t)length, sizeof item.chars - 1));
    *list += length + ((*list)[length] == ',');
    return item;
}

static const char *find_list(const char *description, const char *line_start)
{
    const char *line = strstr(description, line_start);
    return line ? line + strlen(line_start) : "";
}

static void take_scale(const char *name, double scale, const char *unit, tiff_stack *stack)
{
    /* An axis that was never calibrated has a scale of 1, and Java's null for its unit. */
    const bool has_unit = *unit && strcmp(unit, "null") != 0;
    if (strcmp(name, "Time") == 0)
        stack->frame_seconds = scale * seconds_in(unit);
    else if (is_listed(name, "X|Y|Z") && (has_unit || (scale != 1 && !*stack->unit)))
        stack_set_spacing(stack, CLF_X + (*name - 'X'), scale, has_unit ? unit : "");
}

bool scifio_arrange(const char *description, tiff_series *series)
{
    const char *axes = find_list(description, "\naxes=");
    const char *lengths = find_list(description, "\nlengths=");
    const char *scales = find_list(description, "\nscales=");
    const char *units = find_list(description, "\nunits=");
    if (!starts_with(description, "SCIFIO=") || !*axes || !*lengths)
        return false;
    tiff_stack stack = {0}, fastest_first = {0};
    for (imagej_value name; *(name = take_item(&axes)).chars;) {
        const int64_t extent = strtoll(take_item(&lengths).chars, NULL, 10);
        const imagej_value scale = take_item(&scales), unit = take_item(&units);
        const char *end;
        take_scale(name.chars, os_parse_double(scale.chars, &end), unit.chars, &stack);
        /* Channels that are the samples of a pixel have no pages of their own. */
        const bool is_within_page =
            is_listed(name.chars, "X|Y") ||
            (strcmp(name.chars, "Channel") == 0 && extent == series->format.samples);
        if (is_within_page)
            continue;
        /* One dimension of the stack is left free for the planes of planar pages. */
        if (fastest_first.count == MAX_DIMENSIONS - 1)
            return false;
        stack_add(&fastest_first,
                  is_listed(name.chars, "Z|Channel|Time") ? axis_of(*name.chars) : NO_AXIS, extent);
    }
    for (int i = fastest_first.count; i-- > 0;)
        stack_add(&stack, fastest_first.dimensions[i].axis, fastest_first.dimensions[i].extent);
    if (stack_extent(&stack, NO_AXIS) > 1)
        series->problem = "SCIFIO description has an axis other than slices, channels and frames";
    series->stack = stack;
    return true;
}
