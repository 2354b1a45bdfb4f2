/* Derives colour matrices from chromaticities, by way of CIE XYZ. */
#include "primaries.h"

#include <math.h>
#include <stddef.h>

enum { WHITE = 3 };

/* No real colour space needs a larger factor. Primaries that lie on a line give infinity or NaN. */
#define LARGEST_FACTOR 1e3

static const double srgb[CHROMATICITY_NUMBERS] = {0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329};

/* This takes XYZ to the responses that Bradford's adaptation scales. */
static const colour_matrix bradford = {
    {{0.8951, 0.2664, -0.1614}, {-0.7502, 1.7135, 0.0367}, {0.0389, -0.0685, 1.0296}}};

static colour_matrix product(colour_matrix a, colour_matrix b)
{
    colour_matrix result = {0};
    for (int i = 0; i < 3 * 3; i++)
        for (int k = 0; k < 3; k++)
            result.at[i / 3][i % 3] += a.at[i / 3][k] * b.at[k][i % 3];
    return result;
}

static double cofactor(const colour_matrix *m, int row, int column)
{
    const double *next = m->at[(row + 1) % 3], *last = m->at[(row + 2) % 3];
    return next[(column + 1) % 3] * last[(column + 2) % 3] -
           next[(column + 2) % 3] * last[(column + 1) % 3];
}

static colour_matrix inverse(colour_matrix m)
{
    double determinant = 0;
    for (int column = 0; column < 3; column++)
        determinant += m.at[0][column] * cofactor(&m, 0, column);
    colour_matrix result;
    for (int i = 0; i < 3 * 3; i++)
        result.at[i / 3][i % 3] = cofactor(&m, i % 3, i / 3) / determinant;
    return result;
}

/* Returns the x, y or z of a primary or of white. */
static double coordinate(const double *chromaticities, size_t point, int axis)
{
    const double *xy = chromaticities + 2 * point;
    return axis < 2 ? xy[axis] : 1 - xy[0] - xy[1];
}

/* Returns the diagonal matrix of what `from_xyz` makes of white, at a luminance of 1. */
static colour_matrix white_through(colour_matrix from_xyz, const double *chromaticities)
{
    colour_matrix diagonal = {0};
    for (int i = 0; i < 3; i++)
        for (int axis = 0; axis < 3; axis++)
            diagonal.at[i][i] += from_xyz.at[i][axis] * coordinate(chromaticities, WHITE, axis) /
                                 coordinate(chromaticities, WHITE, 1);
    return diagonal;
}

/* Returns the matrix from RGB to Bradford's responses, scaled so that white gives 1 in each. */
static colour_matrix to_adapted(const double *chromaticities)
{
    colour_matrix primaries;
    for (int axis = 0; axis < 3; axis++)
        for (size_t primary = 0; primary < 3; primary++)
            primaries.at[axis][primary] = coordinate(chromaticities, primary, axis);
    const colour_matrix to_xyz =
        product(primaries, white_through(inverse(primaries), chromaticities));
    return product(inverse(white_through(bradford, chromaticities)), product(bradford, to_xyz));
}

bool matrix_to_srgb(const double chromaticities[CHROMATICITY_NUMBERS], colour_matrix *matrix)
{
    *matrix = product(inverse(to_adapted(srgb)), to_adapted(chromaticities));
    bool is_sane = true;
    for (int i = 0; i < 3 * 3; i++)
        is_sane &= fabs(matrix->at[i / 3][i % 3]) < LARGEST_FACTOR;
    return is_sane;
}
