/* The pointwise function of `tonemap_linear`. Its numbers are a 3x3 matrix by rows, and then 1 if
 * that matrix applies. */

/* The matrix would turn one NaN or infinite sample into NaN in all three colours. */
CLF_INLINE float tonemap_linear_finite(float light)
{
    const float largest = 1e30f;
    light = light > -largest ? light : light == light ? -largest : 0;
    return light < largest ? light : largest;
}

CLF_INLINE void tonemap_linear(float *pixel, tonemap_linear_params p)
{
    const int colours = p.clf_channels < 3 ? 1 : 3;
    if (colours == 3) {
        const float *matrix = p.clf_numbers;
        const float red = tonemap_linear_finite(pixel[0]), green = tonemap_linear_finite(pixel[1]);
        const float blue = tonemap_linear_finite(pixel[2]);
        CLF_UNROLL
        for (int i = 0; i < 3; i++) {
            const float mixed =
                matrix[3 * i] * red + matrix[3 * i + 1] * green + matrix[3 * i + 2] * blue;
            pixel[i] = matrix[3 * 3] != 0 ? mixed : pixel[i];
        }
    }
    if (p.clf_channels > colours) {
        /* Light with an alpha of 0 only glows, and has no colour that division could recover. */
        const float alpha = pixel[colours];
        const float divisor = p.premultiplied && alpha > 0 && alpha < 1 ? alpha : 1;
        CLF_UNROLL
        for (int i = 0; i < 3; i++)
            if (i < colours)
                pixel[i] /= divisor;
    }
}
