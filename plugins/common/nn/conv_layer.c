/* What a conv layer computes: access to its weights, and its definition in plain C. */
#include "conv_layer.h"

#include <math.h>

float conv_bias(const conv_layer *layer, int64_t output)
{
    return output < layer->outputs ? layer->bias[output] : 0;
}

/* `input` counts the coarse channels first, and then the direct ones. */
static float weight(const conv_layer *layer, int64_t output, int64_t input, int x, int y)
{
    const int64_t inputs = layer->coarse + layer->direct;
    return output < layer->outputs ? layer->weights[(output * inputs + input) * TAPS + y * 3 + x]
                                   : 0;
}

float direct_weight(const conv_layer *layer, int64_t output, int64_t channel, int x, int y)
{
    return channel < layer->direct ? weight(layer, output, layer->coarse + channel, x, y) : 0;
}

float coarse_weight(const conv_layer *layer, int64_t output, int64_t channel, int x, int y)
{
    return channel < layer->coarse ? weight(layer, output, channel, x, y) : 0;
}

float folded_weight(const conv_layer *layer, int64_t output, int64_t channel, int parity, int x,
                    int y)
{
    float sum = 0;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            if ((column > parity % 2) == x && (row > parity / 2) == y)
                sum += coarse_weight(layer, output, channel, column, row);
    return sum;
}

/* Sums one tap over all the channels of the pixel at (x, y). */
static double dot(const float *weights, const clf_array *in, int64_t x, int64_t y)
{
    const double *pixel = in->samples + (y * in->extent[CLF_X] + x) * in->channels;
    double sum = 0;
    for (int64_t channel = 0; channel < in->channels; channel++)
        sum += weights[channel * TAPS] * pixel[channel];
    return sum;
}

/* Returns one output channel of one pixel, before any pooling. */
static double convolve_at(const conv_layer *layer, const clf_array *coarse, const clf_array *direct,
                          int64_t output, int64_t centre_x, int64_t centre_y)
{
    const float *weights = layer->weights + output * (layer->coarse + layer->direct) * TAPS;
    double sum = layer->bias[output];
    for (int tap = 0; tap < TAPS; tap++) {
        const int64_t x = centre_x + tap % 3 - 1, y = centre_y + tap / 3 - 1;
        if (x < 0 || y < 0 || x >= direct->extent[CLF_X] || y >= direct->extent[CLF_Y])
            continue;
        if (coarse)
            sum += dot(weights + tap, coarse, x / 2, y / 2);
        sum += dot(weights + layer->coarse * TAPS + tap, direct, x, y);
    }
    return layer->rectifies ? fmax(sum, 0) : sum;
}

void conv_reference(const conv_layer *layer, const clf_array *coarse, const clf_array *direct,
                    const clf_array *out)
{
    const int side = layer->pools ? 2 : 1;
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        const clf_site site = clf_array_site(out, i);
        for (int k = 0; k < side * side; k++) {
            const double value =
                convolve_at(layer, coarse, direct, site.channel, site.at[CLF_X] * side + k % 2,
                            site.at[CLF_Y] * side + k / 2);
            out->samples[i] = k ? fmax(out->samples[i], value) : value;
        }
    }
}
