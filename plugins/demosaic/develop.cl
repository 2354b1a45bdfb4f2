/* The pointwise function of `develop`, which takes one pixel from a camera's RGB to linear sRGB. */
#include "develop_numbers.h"

CLF_INLINE void develop(float *pixel, develop_params p)
{
    const float *black = p.clf_numbers + DEVELOP_BLACK, *gain = p.clf_numbers + DEVELOP_GAIN;
    const float *matrix = p.clf_numbers + DEVELOP_MATRIX;
    float balanced[3];
    /* All colours are clipped at the level where the first of them can saturate, which keeps blown
     * highlights white. */
    CLF_UNROLL
    for (int i = 0; i < 3; i++) {
        const float value = (pixel[i] - black[i]) * gain[i];
        balanced[i] = value > 1 ? 1 : value;
    }
    CLF_UNROLL
    for (int i = 0; i < 3; i++)
        pixel[i] = matrix[3 * i] * balanced[0] + matrix[3 * i + 1] * balanced[1] +
                   matrix[3 * i + 2] * balanced[2];
}
