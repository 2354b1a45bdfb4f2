/* From a camera's RGB to linear sRGB. The numbers are laid out in develop.c. */
CLF_INLINE void develop(float *pixel, develop_params p)
{
    const float *black = p.clf_numbers, *gain = black + 3, *matrix = gain + 3;
    float balanced[3];
    /* Clipping all colours where the first one can saturate keeps highlights white. */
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
