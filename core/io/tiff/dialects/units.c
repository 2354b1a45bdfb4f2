/* The spacing and frame interval of a stack, their units, and the writing of numbers as text. */
#include "io/tiff/dialects/dialects.h"

#include <math.h>

#define DIGITS "0123456789"

const char *unit_in_ome(const char *unit)
{
    const char *name = length_unit_named(unit);
    if (!name)
        return NULL;
    return strcmp(name, "um") == 0         ? "\xc2\xb5m"
           : strcmp(name, "angstrom") == 0 ? "\xc3\x85"
           : strcmp(name, "inch") == 0     ? "in"
                                           : name;
}

double seconds_in(const char *unit)
{
    static const struct {
        const char *names;
        double seconds;
    } times[] = {
        {"ps", 1e-12},
        {"ns|nsec", 1e-9},
        {"us|usec|\xc2\xb5s|\xce\xbcs|\xb5s", 1e-6},
        {"ms|msec|millisecond|milliseconds", 1e-3},
        {"s|sec|secs|second|seconds", 1},
        {"min|mins|minute|minutes", 60},
        {"h|hr|hrs|hour|hours", 3600},
        {"d|day|days", 86400},
    };
    for (size_t i = 0; i < CLF_COUNT(times); i++)
        if (is_listed(unit, times[i].names))
            return times[i].seconds;
    return 0;
}

void stack_set_spacing(tiff_stack *stack, int axis, double spacing, const char *unit)
{
    if (!isfinite(spacing) || spacing == 0)
        return;
    const char *name = length_unit_named(unit);
    if (!*stack->unit)
        snprintf(stack->unit, sizeof stack->unit, "%s", name ? name : unit);
    spacing *= length_factor(unit, stack->unit);
    stack->spacing[axis] = isfinite(spacing) ? fabs(spacing) : 0;
}

void stack_take_resolution(tiff_stack *stack, tag_directory page, const char *x_unit,
                           const char *y_unit)
{
    const double x = first_tag_ratio(page, TIFFTAG_XRESOLUTION);
    const double y = first_tag_ratio(page, TIFFTAG_YRESOLUTION);
    if (!x_unit) {
        const tag code = find_tag(page, TIFFTAG_RESOLUTIONUNIT);
        x_unit = y_unit = code.count == 0 || tag_value(code, 0) == RESUNIT_INCH ? "inch"
                          : tag_value(code, 0) == RESUNIT_CENTIMETER            ? "cm"
                                                                                : "";
    }
    /* Programs that know no spacing write a resolution of 1 without a unit. Any other without a
     * unit cannot stand beside a slice spacing that has one. */
    if (!*x_unit && ((x == 1 && y == 1) || *stack->unit))
        return;
    stack_set_spacing(stack, CLF_X, 1 / x, x_unit);
    stack_set_spacing(stack, CLF_Y, 1 / y, y_unit);
}

void append_real(text *out, double value)
{
    char number[48];
    snprintf(number, sizeof number, "%.15g", value);
    const size_t whole = strspn(number, "-" DIGITS);
    const char *rest = number + whole;
    const bool has_fraction = isfinite(value) && *rest && *rest != 'e';
    /* The locale's decimal sign, which may have several bytes, ends where the digits resume. */
    if (has_fraction)
        text_format(out, "%.*s.%s", (int)whole, number, rest + strcspn(rest, DIGITS));
    else
        text_format(out, "%s", number);
}
