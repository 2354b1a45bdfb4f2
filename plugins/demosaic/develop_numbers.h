/* The layout of the numbers that develop.c gives to develop.cl. This header is valid both as C and
 * as OpenCL C. Its names have a prefix because `develop` may be fused into any plugin's kernel. */
#ifndef DEVELOP_NUMBERS_H
#define DEVELOP_NUMBERS_H

/* Three black levels, three gains, a 3x3 matrix by rows that includes the exposure, and the slope
 * at which highlights are lifted start at these indices. */
#define DEVELOP_BLACK   0
#define DEVELOP_GAIN    (DEVELOP_BLACK + 3)
#define DEVELOP_MATRIX  (DEVELOP_GAIN + 3)
#define DEVELOP_LIFT    (DEVELOP_MATRIX + 3 * 3)
#define DEVELOP_NUMBERS (DEVELOP_LIFT + 1)

/* A pixel is a highlight if all its balanced colours are above this level. */
#define DEVELOP_KNEE 0.8f

#endif
