/* Arithmetic on affine transforms of three dimensions. */
#include "space.h"

#include <math.h>

/* Axes whose box has less than this share of the volume of a right-angled one lie in a plane. */
#define LEAST_VOLUME 1e-6

affine affine_after(const affine *second, const affine *first)
{
    affine product = {0};
    for (int row = 0; row < CLF_AXES; row++) {
        for (int column = 0; column < AFFINE_COLUMNS; column++)
            for (int k = 0; k < CLF_AXES; k++)
                product.at[row][column] += second->at[row][k] * first->at[k][column];
        product.at[row][OFFSET_COLUMN] += second->at[row][OFFSET_COLUMN];
    }
    return product;
}

/* Taking the other rows and columns in cyclic order gives the minor its sign. */
static double cofactor(const affine *transform, int row, int column)
{
    const double *next = transform->at[(row + 1) % CLF_AXES];
    const double *last = transform->at[(row + 2) % CLF_AXES];
    const int a = (column + 1) % CLF_AXES, b = (column + 2) % CLF_AXES;
    return next[a] * last[b] - next[b] * last[a];
}

double affine_determinant(const affine *transform)
{
    double sum = 0;
    for (int column = 0; column < CLF_AXES; column++)
        sum += transform->at[0][column] * cofactor(transform, 0, column);
    return sum;
}

bool affine_is_invertible(const affine *transform)
{
    double right_angled = 1;
    for (int column = 0; column < CLF_AXES; column++)
        right_angled *= affine_column_length(transform, column);
    return isnormal(right_angled) && isfinite(affine_column_length(transform, OFFSET_COLUMN)) &&
           fabs(affine_determinant(transform)) > LEAST_VOLUME * right_angled;
}

affine affine_inverse(const affine *transform)
{
    const double determinant = affine_determinant(transform);
    affine inverse = {0};
    for (int i = 0; i < CLF_AXES; i++) {
        for (int k = 0; k < CLF_AXES; k++) {
            inverse.at[i][k] = cofactor(transform, k, i) / determinant;
            inverse.at[i][OFFSET_COLUMN] -= inverse.at[i][k] * transform->at[k][OFFSET_COLUMN];
        }
    }
    return inverse;
}

double affine_column_length(const affine *transform, int column)
{
    return hypot(hypot(transform->at[CLF_X][column], transform->at[CLF_Y][column]),
                 transform->at[CLF_Z][column]);
}

void affine_scale_column(affine *transform, int column, double factor)
{
    for (int row = 0; row < CLF_AXES; row++)
        transform->at[row][column] *= factor;
}

affine affine_scaled(affine transform, double factor)
{
    for (int column = 0; column < AFFINE_COLUMNS; column++)
        affine_scale_column(&transform, column, factor);
    return transform;
}

affine image_coordinates(const clf_shape *shape)
{
    affine made = {0};
    for (int axis = 0; axis < CLF_AXES; axis++) {
        made.at[axis][axis] = shape->spacing[axis] != 0 ? shape->spacing[axis] : 1;
        made.at[axis][OFFSET_COLUMN] = shape->origin[axis];
    }
    return made;
}

bool affine_keeps_xy(const affine *transform)
{
    const double *x = transform->at[CLF_X], *y = transform->at[CLF_Y];
    return x[CLF_X] > 0 && y[CLF_Y] > 0 && x[CLF_Y] == 0 && y[CLF_X] == 0 && x[CLF_Z] == 0 &&
           y[CLF_Z] == 0;
}
