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

/* Copies the samples under the taps around a pixel, in the order of one output's weights. */
static void gather_patch(const conv_layer *layer, const clf_array *coarse, const clf_array *direct,
                         int64_t centre_x, int64_t centre_y, double *patch)
{
    for (int tap = 0; tap < TAPS; tap++) {
        const int64_t x = centre_x + tap % 3 - 1, y = centre_y + tap / 3 - 1;
        const bool is_inside =
            x >= 0 && y >= 0 && x < direct->extent[CLF_X] && y < direct->extent[CLF_Y];
        for (int64_t input = 0; input < layer->coarse + layer->direct; input++) {
            const bool is_coarse = input < layer->coarse;
            const clf_array *from = is_coarse ? coarse : direct;
            const int64_t pixel = (y >> is_coarse) * from->extent[CLF_X] + (x >> is_coarse);
            const int64_t channel = is_coarse ? input : input - layer->coarse;
            patch[input * TAPS + tap] =
                is_inside ? from->samples[pixel * from->channels + channel] : 0;
        }
    }
}

/* Each tap has a sum of its own, so that the additions need not wait for each other. The self-check
 * runs a whole network this way, and its user waits for it. */
static double dot(const float *weights, const double *patch, int64_t inputs)
{
    double sums[TAPS] = {0}, total = 0;
    for (int64_t i = 0; i < inputs * TAPS; i += TAPS)
#pragma GCC unroll 9
        for (int tap = 0; tap < TAPS; tap++)
            sums[tap] += weights[i + tap] * patch[i + tap];
    for (int tap = 0; tap < TAPS; tap++)
        total += sums[tap];
    return total;
}

void conv_reference(const clf_stage *stage, const conv_layer *layer, const clf_array *coarse,
                    const clf_array *direct, const clf_array *out)
{
    const int side = layer->pools ? 2 : 1;
    const int64_t inputs = layer->coarse + layer->direct, width = out->extent[CLF_X];
    double *patch = clf_allocate(stage, (size_t)inputs * TAPS, sizeof *patch);
    for (int64_t pixel = 0; patch && pixel < clf_volume(out->extent); pixel++) {
        double *results = out->samples + pixel * out->channels;
        for (int k = 0; k < side * side; k++) {
            gather_patch(layer, coarse, direct, pixel % width * side + k % 2,
                         pixel / width * side + k / 2, patch);
            for (int64_t output = 0; output < out->channels; output++) {
                const double sum = layer->bias[output] +
                                   dot(layer->weights + output * inputs * TAPS, patch, inputs);
                const double value = layer->rectifies ? fmax(sum, 0) : sum;
                results[output] = k ? fmax(results[output], value) : value;
            }
        }
    }
}
