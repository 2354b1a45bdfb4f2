/* The work of `develop`, which takes one pixel from a camera's RGB to linear sRGB. develop.c writes
 * the pointwise function, so that `lifts` is a constant and costs nothing where it is false. */
#include "develop_numbers.h"

CLF_INLINE void develop_pixel(float *pixel, const float *numbers, bool lifts)
{
    const float *black = numbers + DEVELOP_BLACK, *gain = numbers + DEVELOP_GAIN;
    const float *matrix = numbers + DEVELOP_MATRIX;
    float balanced[3], weakest = 1;
    /* All colours are clipped at the level where the first of them can saturate, which keeps blown
     * highlights white. */
    CLF_UNROLL
    for (int i = 0; i < 3; i++) {
        const float value = (pixel[i] - black[i]) * gain[i];
        balanced[i] = value > 1 ? 1 : value;
        weakest = value < weakest ? value : weakest;
    }
    const float excess = (weakest > DEVELOP_KNEE ? weakest : DEVELOP_KNEE) - DEVELOP_KNEE;
    const float lift = lifts ? 1 + numbers[DEVELOP_LIFT] * excess : 1;
    CLF_UNROLL
    for (int i = 0; i < 3; i++)
        pixel[i] = lift * (matrix[3 * i] * balanced[0] + matrix[3 * i + 1] * balanced[1] +
                           matrix[3 * i + 2] * balanced[2]);
}
