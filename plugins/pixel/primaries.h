/* Converts linear light between sets of primaries. */
#ifndef PRIMARIES_H
#define PRIMARIES_H

#include <stdbool.h>

/* Chromaticities are the CIE x and y of red, green, blue and white. */
enum { CHROMATICITY_NUMBERS = 8 };

typedef struct colour_matrix {
    double at[3][3];
} colour_matrix;

/* Finds the matrix from RGB with the given chromaticities to linear sRGB. It takes white to white,
 * by Bradford's adaptation. Returns false if the chromaticities span no colour space. */
bool matrix_to_srgb(const double chromaticities[CHROMATICITY_NUMBERS], colour_matrix *matrix);

#endif
