/* Gives kernels a conv layer's weights, in whichever order they need them. */
#include "conv_layer.h"

#include <math.h>

conv_output conv_output_at(const conv_layer *layer, int64_t output)
{
    return output < layer->output_count ? layer->outputs[output] : (conv_output){.row = -1};
}

float conv_weight(const conv_layer *layer, int64_t output, int input, int64_t channel, int64_t tap)
{
    const conv_output own = conv_output_at(layer, output);
    if (own.row < 0 || channel >= layer->inputs[input].channels)
        return 0;
    const int64_t pair = own.row * layer->row_inputs + layer->inputs[input].first + channel;
    return own.gain * layer->weights[pair * tap_count(layer) + tap];
}

float folded_weight(const conv_layer *layer, int64_t output, int64_t channel, int parity, int x,
                    int y, int64_t z)
{
    float sum = 0;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            if ((column > parity % 2) == x && (row > parity / 2) == y)
                sum += conv_weight(layer, output, SIDE, channel, (z * 3 + row) * 3 + column);
    return sum;
}

bool is_dense_square(const conv_layer *layer, int64_t size)
{
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const window w = layer->windows[axis];
        const bool has_size = axis == CLF_Z ? w.size <= MAX_DEPTH_TAPS : w.size == size;
        /* With more padding than this, a window could lie wholly outside the input. */
        const bool meets_input = w.before < w.size && w.after < w.size;
        if (!has_size || !meets_input || w.stride != 1 || w.dilation != 1)
            return false;
    }
    return !layer->is_depthwise;
}

bool has_slope(const conv_layer *layer, float slope)
{
    for (int64_t i = 0; i < layer->output_count; i++)
        if (layer->outputs[i].row >= 0 && layer->outputs[i].slope != slope)
            return false;
    return true;
}

double largest_weight(const conv_layer *layer)
{
    const int64_t length = layer->row_inputs * tap_count(layer);
    double largest = 0;
    for (const conv_output *own = layer->outputs; own < layer->outputs + layer->output_count;
         own++) {
        float in_row = 0;
        for (int64_t i = 0; own->row >= 0 && i < length; i++) {
            const float magnitude = fabsf(layer->weights[own->row * length + i]);
            in_row = magnitude > in_row ? magnitude : in_row;
        }
        largest = fmax(largest, (double)in_row * fabsf(own->gain));
    }
    return largest;
}
