/* Gives images another spacing than their files state, and moves what depends on it along. */
#include "image.h"
#include "space.h"

#include <math.h>
#include <string.h>

static const char *unit_of(const clf_image *image)
{
    return clf_metadata_get(image->metadata, CLF_SPACING_UNIT, NULL);
}

static bool find_grid(const clf_image *image, grid *found)
{
    clf_image resolved;
    if (image_resolve(image, &resolved, NULL))
        return false;
    const clf_shape shape = image_shape(&resolved);
    return grid_of(&shape, image->metadata, found);
}

/* Sets the spacing along one axis. The origin stays at the same number of samples. */
static void set_step(clf_image *image, int axis, double step)
{
    const double old_step = image->spacing[axis] != 0 ? image->spacing[axis] : 1;
    image->origin[axis] = image->origin[axis] / old_step * (step != 0 ? step : 1);
    image->spacing[axis] = step;
}

static clf_status set_unit(clf_image *image, const char *unit, clf_error *err)
{
    return clf_metadata_set(&image->metadata, CLF_SPACING_UNIT, unit, unit ? strlen(unit) : 0, err);
}

/* Updates CLF_WORLD_TRANSFORM, if there is one, for a unit that multiplies lengths by `factor`. An
 * axis with a new spacing gets a direction of length 1, even if the file's had another. */
static clf_status update_transform(clf_image *image, const double spacing[CLF_AXES], double factor,
                                   clf_error *err)
{
    size_t bytes;
    const affine *entry = clf_metadata_get(image->metadata, CLF_WORLD_TRANSFORM, &bytes);
    if (bytes != sizeof *entry || !affine_is_invertible(entry))
        return CLF_OK;
    affine updated = *entry;
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (spacing[axis] > 0)
            affine_scale_column(&updated, axis, 1 / affine_column_length(entry, axis));
    affine_scale_column(&updated, OFFSET_COLUMN, factor);
    return clf_metadata_set(&image->metadata, CLF_WORLD_TRANSFORM, &updated, sizeof updated, err);
}

static clf_status set_own_spacing(clf_image *image, const double spacing[CLF_AXES],
                                  const char *unit, clf_error *err)
{
    const char *old_unit = unit_of(image);
    const double factor = length_factor(old_unit, unit);
    /* A spacing in a unit such as "pixel" says nothing in the new one. */
    const bool converts = !unit || !old_unit || metres_in(old_unit) > 0;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const double kept = converts ? image->spacing[axis] * factor : 0;
        set_step(image, axis, spacing[axis] > 0 ? spacing[axis] : kept);
    }
    CLF_TRY(update_transform(image, spacing, factor, err));
    return unit ? set_unit(image, unit, err) : CLF_OK;
}

static bool has_same_spacing(const clf_image *a, const clf_image *b)
{
    bool is_same = length_factor(unit_of(a), unit_of(b)) == 1, is_known = false;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        is_same &= a->spacing[axis] == b->spacing[axis];
        is_known |= a->spacing[axis] != 0;
    }
    return is_same && is_known;
}

/* If an image's grid has the axes and the spacing that the first image had `before`, this stretches
 * it as the first was stretched, so that the two still lie alike. */
static clf_status stretch_along(const clf_image *first, const grid *before, clf_image *image,
                                grid own, clf_error *err)
{
    own = grid_in_unit_of(before, own);
    const turn t = nearest_turn(before, &own);
    const grid turned = grid_turned(&own, &t);
    const mismatch_kind kind = compare_grids(before, &turned, SAMPLE_BY_SAMPLE).kind;
    grid after;
    if (kind == OTHER_SPACING || kind == ROTATED || !find_grid(first, &after))
        return CLF_OK;
    const affine from_world = affine_inverse(&before->to_world);
    const affine to_first = affine_after(&from_world, &own.to_world);
    const affine stretched = affine_after(&after.to_world, &to_first);
    for (int axis = 0; axis < CLF_AXES; axis++)
        set_step(image, t.source[axis], first->spacing[axis]);
    const clf_shape shape = image_shape(image);
    CLF_TRY(set_grid(&shape, &stretched, &image->metadata, err));
    return set_unit(image, after.unit, err);
}

static clf_status set_all(clf_image *const *images, size_t count, const clf_image *original,
                          const double spacing[CLF_AXES], const char *unit, clf_error *err)
{
    CLF_TRY(set_own_spacing(images[0], spacing, unit, err));
    for (size_t i = 1; i < count; i++) {
        grid before, own;
        if (find_grid(original, &before) && find_grid(images[i], &own))
            CLF_TRY(stretch_along(images[0], &before, images[i], own, err));
        else if (has_same_spacing(original, images[i]))
            CLF_TRY(set_own_spacing(images[i], spacing, unit, err));
    }
    return CLF_OK;
}

clf_status clf_image_set_spacing(clf_image *const *images, size_t count,
                                 const double spacing[CLF_AXES], const char *unit, clf_error *err)
{
    if (unit && !length_unit_named(unit))
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "'%s' is no unit of length; use m, cm, mm, um, nm, angstrom or inch", unit);
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (spacing[axis] != 0 && !(spacing[axis] > 0 && isnormal((float)spacing[axis])))
            return CLF_FAIL(err, CLF_ERROR_USAGE, "a spacing cannot be %g", spacing[axis]);
    if (count == 0)
        return CLF_OK;
    clf_image original;
    CLF_TRY(clf_image_describe(images[0], &original, err));
    const clf_status status =
        set_all(images, count, &original, spacing, length_unit_named(unit), err);
    clf_image_free(&original);
    return status;
}
