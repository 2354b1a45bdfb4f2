/* The space and time of a NIfTI header: units, spacing, and the two transforms to the world.
 *
 * The sform is a matrix, and the qform is a rotation with the spacing and an offset. An image gets
 * the one that NiBabel would choose. To write a file, the change from that one to the image's
 * present place is worked out in voxels, and is then applied to both. */
#include "base/space.h"
#include "io/array/nifti.h"

#include <math.h>

/* A transform's code says which space it leads to. Without a known code, it is not in use. */
enum { ALIGNED_SPACE = 2, LAST_SPACE = 5 };

/* These bits of the units field hold the unit of length, and the unit of time. */
enum { SPACE_UNIT_BITS = 0x07, TIME_UNIT_BITS = 0x38 };
enum { METRES = 1, MILLIMETRES, MICROMETRES, SECONDS = 8, MILLISECONDS = 16, MICROSECONDS = 24 };

static const char *const unit_names[SPACE_UNIT_BITS + 1] = {
    [METRES] = "m", [MILLIMETRES] = "mm", [MICROMETRES] = "um"};

/* Near a half turn, a squared real part below this is only the rounding error of the others. */
#define LEAST_REAL_SQUARED 1e-7

/* A number of voxels that is this close to a whole one is taken for it. */
#define ROUNDING_NOISE 1e-9

/* Two axes count as upright on each other if the cosine of their angle is below this. */
#define LEAST_SKEW 1e-4

static int units_in(const header *h, int bits)
{
    return (int)get_field(h, UNITS, 0) & bits;
}

static void set_units(header *h, int bits, int code)
{
    set_field(h, UNITS, 0, units_in(h, ~bits) | code);
}

/* Returns the voxel size along an axis, or 0 if it is unknown. */
static double spacing_in(const header *h, int axis)
{
    const double stated = fabs(get_field(h, PIXDIM, axis + 1));
    return isfinite(stated) ? stated : 0;
}

static double spacing_or_one(const header *h, int axis)
{
    return spacing_in(h, axis) > 0 ? spacing_in(h, axis) : 1;
}

/* ---- The two transforms ------------------------------------------------------------------- */

static bool is_in_use(const header *h, header_field code)
{
    return get_field(h, code, 0) > 0 && get_field(h, code, 0) <= LAST_SPACE;
}

/* Returns whether the header has an sform that can be used. Some files of a single slice leave its
 * z axis out, which is then taken to stand upright on the other two. */
static bool find_sform(const header *h, affine *sform)
{
    for (int row = 0; row < CLF_AXES; row++)
        for (int column = 0; column < AFFINE_COLUMNS; column++)
            sform->at[row][column] = get_field(h, SROW, row * AFFINE_COLUMNS + column);
    if (affine_column_length(sform, CLF_Z) == 0) {
        for (int row = 0; row < CLF_AXES; row++) {
            const double *next = sform->at[(row + 1) % CLF_AXES],
                         *last = sform->at[(row + 2) % CLF_AXES];
            sform->at[row][CLF_Z] = next[CLF_X] * last[CLF_Y] - last[CLF_X] * next[CLF_Y];
        }
        affine_scale_column(sform, CLF_Z,
                            spacing_or_one(h, CLF_Z) / affine_column_length(sform, CLF_Z));
    }
    return is_in_use(h, SFORM_CODE) && affine_is_invertible(sform);
}

static void set_sform(header *h, const affine *sform)
{
    for (int row = 0; row < CLF_AXES; row++)
        for (int column = 0; column < AFFINE_COLUMNS; column++)
            set_field(h, SROW, row * AFFINE_COLUMNS + column, sform->at[row][column]);
}

/* Returns whether the header has a qform that can be used. The header stores a unit quaternion
 * without its real part, and a negative first entry of PIXDIM mirrors the z axis. */
static bool find_qform(const header *h, affine *qform)
{
    double q[CLF_AXES], squares = 0;
    for (int i = 0; i < CLF_AXES; i++) {
        q[i] = get_field(h, QUATERNION, i);
        squares += q[i] * q[i];
    }
    const double real = 1 - squares < LEAST_REAL_SQUARED ? 0 : sqrt(1 - squares);
    const double twice = 2 / (squares + real * real);
    for (int i = 0; i < CLF_AXES; i++) {
        const int j = (i + 1) % CLF_AXES, k = (i + 2) % CLF_AXES;
        qform->at[i][i] = 1 - twice * (q[j] * q[j] + q[k] * q[k]);
        qform->at[i][j] = twice * (q[i] * q[j] - real * q[k]);
        qform->at[i][k] = twice * (q[i] * q[k] + real * q[j]);
        qform->at[i][OFFSET_COLUMN] = get_field(h, QOFFSET, i);
    }
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const bool is_mirrored = axis == CLF_Z && get_field(h, PIXDIM, 0) < 0;
        affine_scale_column(qform, axis, (is_mirrored ? -1 : 1) * spacing_or_one(h, axis));
    }
    return is_in_use(h, QFORM_CODE) && affine_is_invertible(qform);
}

/* Stores the directions of a transform's axes as the qform's quaternion. */
static void set_rotation(header *h, affine r)
{
    const double mirror = affine_determinant(&r) < 0 ? -1 : 1;
    set_field(h, PIXDIM, 0, mirror);
    for (int axis = 0; axis < CLF_AXES; axis++)
        affine_scale_column(&r, axis,
                            (axis == CLF_Z ? mirror : 1) / affine_column_length(&r, axis));
    /* Each of these is four times the product of two parts, with the real part last. A row is thus
     * a multiple of the quaternion, and that of the largest part is the most exact. */
    enum { REAL = CLF_AXES, PARTS };
    double products[PARTS][PARTS];
    products[REAL][REAL] = 1 + r.at[CLF_X][CLF_X] + r.at[CLF_Y][CLF_Y] + r.at[CLF_Z][CLF_Z];
    int largest = REAL;
    for (int i = 0; i < CLF_AXES; i++) {
        const int j = (i + 1) % CLF_AXES, k = (i + 2) % CLF_AXES;
        products[i][i] = 1 + r.at[i][i] - r.at[j][j] - r.at[k][k];
        products[i][j] = products[j][i] = r.at[i][j] + r.at[j][i];
        products[i][REAL] = products[REAL][i] = r.at[k][j] - r.at[j][k];
        largest = products[i][i] > products[largest][largest] ? i : largest;
    }
    const double *row = products[largest];
    const double length = hypot(hypot(row[CLF_X], row[CLF_Y]), hypot(row[CLF_Z], row[REAL]));
    for (int i = 0; i < CLF_AXES; i++)
        set_field(h, QUATERNION, i, row[i] / (row[REAL] < 0 ? -length : length));
}

static bool find_transform(const header *h, affine *chosen)
{
    return find_sform(h, chosen) || find_qform(h, chosen);
}

/* ---- Reading ------------------------------------------------------------------------------ */

clf_status nifti_read_space(const header *h, clf_image *shape, clf_error *err)
{
    clf_shape geometry = {0};
    /* The entries of PIXDIM beyond the file's dimensions are only filled in. */
    for (int axis = 0; axis < CLF_AXES && axis < get_field(h, DIM, 0); axis++)
        geometry.spacing[axis] = shape->spacing[axis] = spacing_in(h, axis);
    const char *unit = unit_names[units_in(h, SPACE_UNIT_BITS)];
    if (unit)
        CLF_TRY(clf_metadata_set(&shape->metadata, CLF_SPACING_UNIT, unit, strlen(unit), err));
    affine to_world;
    return find_transform(h, &to_world) ? set_grid(&geometry, &to_world, &shape->metadata, err)
                                        : CLF_OK;
}

double nifti_frame_interval(const header *h)
{
    const int code = units_in(h, TIME_UNIT_BITS);
    const double per_second = code == SECONDS ? 1 : code == MILLISECONDS ? 1e3 : 1e6;
    const bool is_time = code == SECONDS || code == MILLISECONDS || code == MICROSECONDS;
    const double stated = get_field(h, PIXDIM, TIME_DIMENSION + 1);
    return is_time && isfinite(stated) && stated > 0 ? stated / per_second : 0;
}

/* ---- Writing ------------------------------------------------------------------------------ */

void nifti_set_frame_interval(header *h, double seconds)
{
    if (seconds == nifti_frame_interval(h) || !isfinite(seconds) || seconds <= 0)
        return;
    set_units(h, TIME_UNIT_BITS, SECONDS);
    set_field(h, PIXDIM, TIME_DIMENSION + 1, seconds);
}

void nifti_start_space(header *h)
{
    for (int i = 0; i <= DIMENSIONS; i++)
        set_field(h, PIXDIM, i, 1);
    set_field(h, SFORM_CODE, 0, ALIGNED_SPACE);
    const affine identity = image_coordinates(&(clf_shape){0});
    set_sform(h, &identity);
}

/* Gives the header the one of NIfTI's units that is nearest to the image's, and converts the
 * header's own lengths to it. Returns the factor that converts the image's lengths. */
static double set_length_unit(header *h, const char *unit)
{
    const double metres = metres_in(unit);
    if (metres == 0)
        return 1;
    const int code = metres >= metres_in("m")    ? METRES
                     : metres >= metres_in("mm") ? MILLIMETRES
                                                 : MICROMETRES;
    const double factor = length_factor(unit_names[units_in(h, SPACE_UNIT_BITS)], unit_names[code]);
    for (int axis = 0; factor != 1 && axis < CLF_AXES; axis++) {
        set_field(h, PIXDIM, axis + 1, get_field(h, PIXDIM, axis + 1) * factor);
        set_field(h, QOFFSET, axis, get_field(h, QOFFSET, axis) * factor);
    }
    for (int i = 0; factor != 1 && i < CLF_AXES * AFFINE_COLUMNS; i++)
        set_field(h, SROW, i, get_field(h, SROW, i) * factor);
    set_units(h, SPACE_UNIT_BITS, code);
    return length_factor(unit, unit_names[code]);
}

/* Returns the transform from the image's voxels to those that the header describes so far. An image
 * with no place of its own counts its origin from the header's first voxel. */
static affine find_change(const header *h, const clf_image *image, double factor)
{
    clf_shape shape = {0};
    memcpy(shape.spacing, image->spacing, sizeof shape.spacing);
    memcpy(shape.origin, image->origin, sizeof shape.origin);
    affine change = image_coordinates(&shape), stated;
    grid placed;
    if (grid_of(&shape, image->metadata, &placed) && find_transform(h, &stated)) {
        const affine to_world = affine_scaled(placed.to_world, factor);
        const affine from_world = affine_inverse(&stated);
        change = affine_after(&from_world, &to_world);
    } else {
        for (int axis = 0; axis < CLF_AXES; axis++) {
            const double scale = shape.spacing[axis] != 0 ? factor / spacing_or_one(h, axis) : 1;
            change.at[axis][axis] *= scale;
            change.at[axis][OFFSET_COLUMN] *= scale;
        }
    }
    /* A copy must leave the header as it is, and a crop must leave its zeros. */
    for (int row = 0; row < CLF_AXES; row++) {
        for (int column = 0; column < AFFINE_COLUMNS; column++) {
            double *number = &change.at[row][column];
            const double size = column == OFFSET_COLUMN ? 1 : affine_column_length(&change, column);
            if (fabs(*number - round(*number)) < ROUNDING_NOISE * size)
                *number = round(*number);
        }
    }
    return change;
}

static bool keeps_directions(const affine *change)
{
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (change->at[axis][axis] != affine_column_length(change, axis))
            return false;
    return true;
}

static bool is_skewed(const affine *form)
{
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int next = (axis + 1) % CLF_AXES;
        double product = 0;
        for (int row = 0; row < CLF_AXES; row++)
            product += form->at[row][axis] * form->at[row][next];
        if (fabs(product) >
            LEAST_SKEW * affine_column_length(form, axis) * affine_column_length(form, next))
            return true;
    }
    return false;
}

static void apply_change(header *h, const affine *change)
{
    affine form;
    const bool has_sform = find_sform(h, &form);
    if (has_sform) {
        form = affine_after(&form, change);
        set_sform(h, &form);
    }
    if (!find_qform(h, &form))
        return;
    form = affine_after(&form, change);
    /* A qform is a rotation, so it would put the voxels of a skewed grid in the wrong places. */
    if (is_skewed(&form)) {
        if (!has_sform) {
            set_sform(h, &form);
            set_field(h, SFORM_CODE, 0, get_field(h, QFORM_CODE, 0));
        }
        set_field(h, QFORM_CODE, 0, 0);
        return;
    }
    for (int axis = 0; axis < CLF_AXES; axis++)
        set_field(h, QOFFSET, axis, form.at[axis][OFFSET_COLUMN]);
    if (!keeps_directions(change))
        set_rotation(h, form);
}

void nifti_write_space(header *h, const clf_image *shape)
{
    const double factor =
        set_length_unit(h, clf_metadata_get(shape->metadata, CLF_SPACING_UNIT, NULL));
    const affine change = find_change(h, shape, factor);
    apply_change(h, &change);
    const double *spacing = shape->spacing;
    const bool knows_any = has_any_spacing(shape);
    for (int axis = 0; axis < CLF_AXES; axis++) {
        /* Beside known ones, a spacing of 1 would pass for a measured length. */
        const bool must_say_unknown = knows_any && get_field(h, DIM, axis + 1) > 1;
        const double wanted = spacing[axis] > 0 ? spacing[axis] * factor : 0;
        if (wanted != spacing_in(h, axis) && (wanted > 0 || must_say_unknown))
            set_field(h, PIXDIM, axis + 1, wanted);
    }
}
