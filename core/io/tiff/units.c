/* Units of length as TIFF's dialects spell them, and the writing of measurements as text. */
#include "io/tiff/internal.h"

#include <math.h>

#define DIGITS "0123456789"

enum { OUR_NAME, OME_NAME, MAX_NAMES = 7 };

/* Each unit has our name, OME's name, and then any other spellings that files use. */
static const struct {
    const char *names[MAX_NAMES];
    double metres;
} units[] = {
    {{"m", "m", "meter"}, 1},
    {{"cm", "cm"}, 1e-2},
    {{"mm", "mm"}, 1e-3},
    {{"um", "\xc2\xb5m", "\xce\xbcm", "\xb5m", "\\u00B5m", "micron", "microns"}, 1e-6},
    {{"nm", "nm"}, 1e-9},
    {{"angstrom", "\xc3\x85", "\\u00C5"}, 1e-10},
    {{"inch", "in", "inches"}, 0.0254},
};

/* Returns the index of the unit that has this name, or -1. */
static int find_unit(const char *name)
{
    for (size_t i = 0; i < CLF_COUNT(units); i++)
        for (size_t k = 0; k < CLF_COUNT(units[i].names) && units[i].names[k]; k++)
            if (same_name(name, units[i].names[k]))
                return (int)i;
    return -1;
}

const char *unit_in_ome(const char *unit)
{
    return find_unit(unit) < 0 ? NULL : units[find_unit(unit)].names[OME_NAME];
}

void stack_set_spacing(tiff_stack *stack, int axis, double spacing, const char *unit)
{
    if (!isfinite(spacing) || spacing == 0)
        return;
    const int given = find_unit(unit);
    if (!*stack->unit)
        snprintf(stack->unit, sizeof stack->unit, "%s",
                 given < 0 ? unit : units[given].names[OUR_NAME]);
    const int own = find_unit(stack->unit);
    spacing *= given < 0 || own < 0 ? 1 : units[given].metres / units[own].metres;
    stack->spacing[axis] = isfinite(spacing) ? fabs(spacing) : 0;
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
