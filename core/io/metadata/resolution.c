/* A picture's resolution, which is either an entry of its own or follows from the spacing. */
#include "io/metadata/metadata.h"

#include "base/space.h"

#include <math.h>

/* Rounding a resolution to a whole number may change it by this share. */
#define ROUNDING_TOLERANCE 0.005

static bool is_valid(pixel_density stated)
{
    const bool has_unit = stated.unit == PER_INCH || stated.unit == PER_CENTIMETRE;
    /* Square pixels of no stated size are what every file has by default. */
    const bool says_something = has_unit || (stated.unit == NO_UNIT && stated.x != stated.y);
    return says_something && stated.x > 0 && stated.y > 0 && isfinite(stated.x + stated.y);
}

clf_status set_resolution(clf_image *shape, pixel_density stated, clf_error *err)
{
    const double numbers[] = {stated.x, stated.y, stated.unit};
    return is_valid(stated)
               ? clf_metadata_set(&shape->metadata, RESOLUTION_KEY, numbers, sizeof numbers, err)
               : CLF_OK;
}

bool resolution_of(const clf_image *shape, pixel_density *found)
{
    size_t bytes;
    const double *numbers = clf_metadata_get(shape->metadata, RESOLUTION_KEY, &bytes);
    if (bytes != 3 * sizeof *numbers || !(numbers[2] >= NO_UNIT && numbers[2] <= PER_CENTIMETRE))
        return false;
    *found = (pixel_density){numbers[0], numbers[1], (int)numbers[2]};
    /* The picture keeps its size on paper if it is resized or turned. */
    affine m;
    if (find_source_pixels(shape, &m)) {
        found->x = 1 / hypot(m.at[CLF_X][CLF_X] / numbers[0], m.at[CLF_Y][CLF_X] / numbers[1]);
        found->y = 1 / hypot(m.at[CLF_X][CLF_Y] / numbers[0], m.at[CLF_Y][CLF_Y] / numbers[1]);
    }
    return is_valid(*found);
}

bool resolution_from_spacing(const clf_image *shape, pixel_density *found)
{
    const char *given = clf_metadata_get(shape->metadata, CLF_SPACING_UNIT, NULL);
    if (metres_in(given) == 0 || shape->spacing[CLF_X] <= 0 || shape->spacing[CLF_Y] <= 0)
        return false;
    const bool is_inch = metres_in(given) == metres_in("inch");
    const double factor = length_factor(given, is_inch ? "inch" : "cm");
    *found =
        (pixel_density){1 / (shape->spacing[CLF_X] * factor), 1 / (shape->spacing[CLF_Y] * factor),
                        is_inch ? PER_INCH : PER_CENTIMETRE};
    return is_valid(*found);
}

bool picture_resolution(const clf_image *shape, pixel_density *found)
{
    return resolution_from_spacing(shape, found) || resolution_of(shape, found);
}

pixel_density resolution_in(pixel_density given, int unit)
{
    if (given.unit == NO_UNIT || given.unit == unit)
        return given;
    const double factor = unit == PER_INCH ? CENTIMETRES_IN_INCH : 1 / CENTIMETRES_IN_INCH;
    return (pixel_density){given.x * factor, given.y * factor, unit};
}

double rounding_error(pixel_density given)
{
    return fmax(fabs(round(given.x) / given.x - 1), fabs(round(given.y) / given.y - 1));
}

bool round_resolution(pixel_density *given, double most)
{
    const double larger = fmax(given->x, given->y);
    /* Without a unit only the ratio counts, so the numbers may be scaled to the finest steps. */
    if (given->unit == NO_UNIT && (rounding_error(*given) > 0 || larger > most))
        *given = (pixel_density){given->x / larger * most, given->y / larger * most, NO_UNIT};
    const bool is_close = rounding_error(*given) <= ROUNDING_TOLERANCE;
    *given = (pixel_density){round(given->x), round(given->y), given->unit};
    return is_close && fmax(given->x, given->y) <= most;
}
