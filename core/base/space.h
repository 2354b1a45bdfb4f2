/* Where an image lies in the world: units of length, affine transforms, and grids of samples.
 *
 * Nothing here has state, so any thread may call these functions.
 */
#ifndef CLF_SPACE_H
#define CLF_SPACE_H

#include "base.h"

/* ---- Units of length (units.c) ------------------------------------------------------------ */

/* Returns the name that CLF_SPACING_UNIT has for a unit, such as "um" for "micron", or NULL if the
 * spelling is not known. */
const char *length_unit_named(const char *spelling);

/* Returns the length of a unit in metres, or 0 if it is NULL or not known. */
double metres_in(const char *unit);

/* Returns the factor that converts lengths between two units, or 1 unless both are known. */
double length_factor(const char *from, const char *to);

/* ---- Affine transforms (affine.c) --------------------------------------------------------- */

/* An affine transform is a 3x4 matrix. It has a column for each axis, and then the offset. */
enum { OFFSET_COLUMN = CLF_AXES, AFFINE_COLUMNS };

typedef struct affine {
    double at[CLF_AXES][AFFINE_COLUMNS];
} affine;

/* Returns the transform that applies `second` to the result of `first`. */
affine affine_after(const affine *second, const affine *first);

double affine_determinant(const affine *transform);

/* Returns whether all numbers are finite, and the three axes span a volume. */
bool affine_is_invertible(const affine *transform);

/* Returns whether x and y are only scaled by positive factors and shifted, each by itself. */
bool affine_keeps_xy(const affine *transform);

/* Returns the inverse of an invertible transform. */
affine affine_inverse(const affine *transform);

double affine_column_length(const affine *transform, int column);

void affine_scale_column(affine *transform, int column, double factor);

/* Returns the transform with its results in another unit, which multiplies them by `factor`. */
affine affine_scaled(affine transform, double factor);

/* Returns the transform from a sample's indices to origin + index * spacing. */
affine image_coordinates(const clf_shape *shape);

/* ---- Grids (grid.c) ----------------------------------------------------------------------- */

/* A grid is the places in the world of all of an image's samples. */
typedef struct grid {
    affine to_world; /* It takes a sample's indices to the sample's centre. */
    int64_t extent[CLF_AXES];
    const char *unit; /* This is NULL if it is unknown. */
} grid;

/* Finds an image's grid from CLF_WORLD_TRANSFORM. Returns false if its place is unknown. The unit
 * belongs to the metadata. */
bool grid_of(const clf_shape *shape, const clf_metadata *metadata, grid *found);

/* Gives the transform from an image's indices to its pixels as it was read. Returns whether that
 * comes from CLF_SOURCE_TRANSFORM; otherwise it is only the shift of a crop. */
bool find_source_pixels(const clf_image *image, affine *to_source);

/* Sets CLF_WORLD_TRANSFORM so that an image of this shape has `to_world` as its grid's. */
clf_status set_grid(const clf_shape *shape, const affine *to_world, clf_metadata **metadata,
                    clf_error *err);

/* Returns a grid in the unit of `first`. If only one of the two has a unit, the other is taken to
 * have the same, or millimetres if that fits better. */
grid grid_in_unit_of(const grid *first, grid other);

/* A turn is one of the 48 ways to flip and transpose an image. Each axis of the result runs along
 * the `source` axis, and against it if `is_reversed`. */
typedef struct turn {
    int source[CLF_AXES];
    bool is_reversed[CLF_AXES];
} turn;

/* Returns the turn that brings the axes of `other` closest to those of `first`. It does not reverse
 * an axis that has only one sample. */
turn nearest_turn(const grid *first, const grid *other);

bool turn_changes_nothing(const turn *t);

grid grid_turned(const grid *original, const turn *t);

/* This says how two images are read together. Along each axis, sample i of the other goes with the
 * position shift + i * scale of the first. */
typedef struct pairing {
    double scale[CLF_AXES], shift[CLF_AXES];
} pairing;

#define SAMPLE_BY_SAMPLE (&(const pairing){{1, 1, 1}})

typedef enum mismatch_kind { NO_MISMATCH, OTHER_ORIGIN, OTHER_SPACING, ROTATED } mismatch_kind;

typedef struct mismatch {
    mismatch_kind kind;
    int axis;
    /* This is the shift in samples of the first grid, the ratio of the spacings, or the degrees. */
    double amount;
} mismatch;

/* Finds the gravest way in which samples that are read together lie apart in the world, beyond the
 * rounding of a file's header. The grids have one unit. Where `other` has a single sample along an
 * axis and `first` has more, that sample serves them all, wherever it lies along the axis. */
mismatch compare_grids(const grid *first, const grid *other, const pairing *paired);

#endif
