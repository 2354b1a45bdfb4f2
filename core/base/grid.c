/* Compares the grids of two images, and finds the flips and transposition that make them agree. */
#include "space.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* These tolerances allow for headers in 32-bit floats. The angle is the loosest, because a
 * quaternion of that precision is off by up to 0.0007 near a half turn. */
#define MOST_RADIANS       1e-3
#define MOST_SPACING_ERROR 1e-3 /* as a share of the spacing */
#define MOST_DRIFT         0.05 /* in samples, which that error adds up to along the image */
#define MOST_SHIFT         0.01 /* in samples */
#define MOST_ROUNDING      0.25 /* in samples, however far the image lies from the world's origin */

#define DEGREES_PER_RADIAN 57.29577951308232

bool grid_of(const clf_shape *shape, const clf_metadata *metadata, grid *found)
{
    size_t bytes;
    const affine *entry = clf_metadata_get(metadata, CLF_WORLD_TRANSFORM, &bytes);
    if (bytes != sizeof *entry)
        return false;
    const affine coordinates = image_coordinates(shape);
    found->to_world = affine_after(entry, &coordinates);
    memcpy(found->extent, shape->extent, sizeof found->extent);
    found->unit = clf_metadata_get(metadata, CLF_SPACING_UNIT, NULL);
    return affine_is_invertible(&found->to_world);
}

bool find_source_pixels(const clf_image *image, affine *to_source)
{
    clf_shape shape = {0};
    memcpy(shape.spacing, image->spacing, sizeof shape.spacing);
    memcpy(shape.origin, image->origin, sizeof shape.origin);
    const affine coordinates = image_coordinates(&shape);
    size_t bytes;
    const affine *entry = clf_metadata_get(image->metadata, CLF_SOURCE_TRANSFORM, &bytes);
    const bool has_entry = bytes == sizeof *entry;
    affine to_pixels = {0};
    for (int axis = 0; axis < CLF_AXES; axis++)
        to_pixels.at[axis][axis] = 1 / coordinates.at[axis][axis];
    *to_source = affine_after(has_entry ? entry : &to_pixels, &coordinates);
    /* A whole number that went through a spacing and back must be whole again. */
    for (int row = 0; row < CLF_AXES; row++)
        for (double *at = to_source->at[row]; at < to_source->at[row] + AFFINE_COLUMNS; at++)
            *at = fabs(*at - round(*at)) < 1e-9 ? round(*at) : *at;
    return has_entry;
}

clf_status set_grid(const clf_shape *shape, const affine *to_world, clf_metadata **metadata,
                    clf_error *err)
{
    const affine coordinates = image_coordinates(shape), to_indices = affine_inverse(&coordinates);
    const affine entry = affine_after(to_world, &to_indices);
    return clf_metadata_set(metadata, CLF_WORLD_TRANSFORM, &entry, sizeof entry, err);
}

grid grid_in_unit_of(const grid *first, grid other)
{
    double factor = length_factor(other.unit ? other.unit : "mm", first->unit ? first->unit : "mm");
    const double ratio =
        cbrt(fabs(affine_determinant(&other.to_world) / affine_determinant(&first->to_world)));
    if ((!first->unit || !other.unit) && fabs(log(ratio)) <= fabs(log(ratio * factor)))
        factor = 1;
    other.to_world = affine_scaled(other.to_world, factor);
    other.unit = first->unit;
    return other;
}

/* Returns the transform from the indices of `other` to those of `first`. */
static affine index_transform(const grid *first, const grid *other)
{
    const affine from_world = affine_inverse(&first->to_world);
    return affine_after(&from_world, &other->to_world);
}

/* Returns the axes of `other` as unit vectors, with their components along the axes of `first`. */
static affine directions_in(const grid *first, const grid *other)
{
    affine directions = index_transform(first, other);
    for (int column = 0; column < CLF_AXES; column++) {
        for (int row = 0; row < CLF_AXES; row++)
            directions.at[row][column] *= affine_column_length(&first->to_world, row);
        affine_scale_column(&directions, column, 1 / affine_column_length(&directions, column));
    }
    return directions;
}

turn nearest_turn(const grid *first, const grid *other)
{
    static const int orders[][CLF_AXES] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                           {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    const affine directions = directions_in(first, other);
    turn best = {{CLF_X, CLF_Y, CLF_Z}};
    double best_agreement = 0;
    for (size_t i = 0; i < CLF_COUNT(orders); i++) {
        turn tried;
        double agreement = 0;
        for (int axis = 0; axis < CLF_AXES; axis++) {
            const int source = tried.source[axis] = orders[i][axis];
            tried.is_reversed[axis] = directions.at[axis][source] < 0 && other->extent[source] > 1;
            agreement += fabs(directions.at[axis][source]);
        }
        if (agreement > best_agreement) {
            best = tried;
            best_agreement = agreement;
        }
    }
    return best;
}

bool turn_changes_nothing(const turn *t)
{
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (t->source[axis] != axis || t->is_reversed[axis])
            return false;
    return true;
}

grid grid_turned(const grid *original, const turn *t)
{
    grid turned = *original;
    affine to_original = {0};
    for (int axis = 0; axis < CLF_AXES; axis++) {
        double *row = to_original.at[t->source[axis]];
        turned.extent[axis] = original->extent[t->source[axis]];
        row[axis] = t->is_reversed[axis] ? -1 : 1;
        row[OFFSET_COLUMN] = t->is_reversed[axis] ? (double)(turned.extent[axis] - 1) : 0;
    }
    turned.to_world = affine_after(&original->to_world, &to_original);
    return turned;
}

static mismatch compare_directions(const grid *first, const grid *other)
{
    const affine directions = directions_in(first, other);
    mismatch worst = {NO_MISMATCH};
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const double across = hypot(directions.at[(axis + 1) % CLF_AXES][axis],
                                    directions.at[(axis + 2) % CLF_AXES][axis]);
        const double radians = atan2(across, directions.at[axis][axis]);
        if (other->extent[axis] > 1 && radians > MOST_RADIANS &&
            radians * DEGREES_PER_RADIAN > worst.amount)
            worst = (mismatch){ROTATED, axis, radians * DEGREES_PER_RADIAN};
    }
    return worst;
}

static mismatch compare_spacings(const grid *first, const grid *other, const pairing *paired)
{
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const double ratio = affine_column_length(&other->to_world, axis) /
                             affine_column_length(&first->to_world, axis) / paired->scale[axis];
        const double allowed = fmin(MOST_SPACING_ERROR, MOST_DRIFT / (double)other->extent[axis]);
        if (other->extent[axis] > 1 && fabs(ratio - 1) > allowed + 2 * FLT_EPSILON)
            return (mismatch){OTHER_SPACING, axis, ratio};
    }
    return (mismatch){NO_MISMATCH};
}

static mismatch compare_origins(const grid *first, const grid *other, const pairing *paired)
{
    const affine indices = index_transform(first, other);
    const double rounding = 2 * FLT_EPSILON * affine_column_length(&first->to_world, OFFSET_COLUMN);
    for (int axis = 0; axis < CLF_AXES; axis++) {
        double allowed = MOST_SHIFT + fmin(rounding / affine_column_length(&first->to_world, axis),
                                           MOST_ROUNDING);
        /* A coarser grid may start at the finer's first sample, or amid several. */
        allowed += fabs(paired->scale[axis] - 1) / 2;
        /* A flipped image was placed by its far end, so the small errors of its axes add up. */
        for (int column = 0; column < CLF_AXES; column++)
            allowed += fabs(indices.at[axis][column] - (column == axis ? paired->scale[axis] : 0)) *
                       (double)(other->extent[column] - 1);
        const double shift = indices.at[axis][OFFSET_COLUMN] - paired->shift[axis];
        const bool serves_all = (other->extent[axis] == 1) != (first->extent[axis] == 1);
        if (!serves_all && fabs(shift) > allowed)
            return (mismatch){OTHER_ORIGIN, axis, shift};
    }
    return (mismatch){NO_MISMATCH};
}

mismatch compare_grids(const grid *first, const grid *other, const pairing *paired)
{
    mismatch found = compare_directions(first, other);
    if (!found.kind)
        found = compare_spacings(first, other, paired);
    return found.kind ? found : compare_origins(first, other, paired);
}
