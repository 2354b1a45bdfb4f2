/* Units of length, and the ways in which people and files spell them. */
#include "space.h"

enum { MAX_SPELLINGS = 12 };

/* The first spelling is ours. Unicode has two signs each for micro and for the angstrom. */
static const struct length_unit {
    double metres;
    const char *spellings[MAX_SPELLINGS];
} units[] = {
    {1e3, {"km"}},
    {1, {"m", "meter", "meters", "metre", "metres"}},
    {1e-2, {"cm"}},
    {1e-3, {"mm", "millimeter", "millimeters", "millimetre", "millimetres"}},
    {1e-6,
     {"um", "\xc2\xb5m", "\xce\xbcm", "\xb5m", "micron", "microns", "micrometer", "micrometers",
      "micrometre", "micrometres"}},
    {1e-9, {"nm", "nanometer", "nanometers", "nanometre", "nanometres"}},
    {1e-10, {"angstrom", "angstroms", "\xc3\x85", "\xe2\x84\xab"}},
    {1e-12, {"pm"}},
    {0.0254, {"inch", "in", "inches"}},
};

static const struct length_unit *find_unit(const char *spelling)
{
    for (size_t i = 0; spelling && i < CLF_COUNT(units); i++)
        for (size_t k = 0; k < MAX_SPELLINGS && units[i].spellings[k]; k++)
            if (same_name(spelling, units[i].spellings[k]))
                return &units[i];
    return NULL;
}

const char *length_unit_named(const char *spelling)
{
    const struct length_unit *found = find_unit(spelling);
    return found ? found->spellings[0] : NULL;
}

double metres_in(const char *unit)
{
    const struct length_unit *found = find_unit(unit);
    return found ? found->metres : 0;
}

double length_factor(const char *from, const char *to)
{
    return metres_in(from) > 0 && metres_in(to) > 0 ? metres_in(from) / metres_in(to) : 1;
}
