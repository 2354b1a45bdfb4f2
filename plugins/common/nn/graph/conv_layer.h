/* One convolution layer of a network, with the neighbouring operations that are fused into it.
 *
 * A conv layer has up to two inputs, which stand for the two parts of a concatenation. The direct
 * input is read as it is. The side input may be coarse: it then has half the resolution, and is
 * upsampled by repeating each pixel. So a U-Net's decoder never stores an upsampled or a
 * concatenated tensor. Most conv layers have only a direct input.
 *
 * The sums then pass through these stages, each of which is optional:
 *
 *   sum + bias -> + residual -> slope -> curve -> + residual -> max pooling or pixel shuffle
 */
#ifndef NN_CONV_LAYER_H
#define NN_CONV_LAYER_H

#include "common/nn/conv_shared.h"
#include "formula.h"
#include "resampling.h"

/* The channels that one input contributes. An input that is absent has none. */
typedef struct conv_input {
    int64_t first, channels; /* `first` counts among the input channels of the weights. */
} conv_input;

/* One channel that a conv layer computes. */
typedef struct conv_output {
    int64_t row; /* This is its index in the weights, or -1 if it only fills up a plane. */
    float gain;  /* This multiplies its weights. */
    float bias;
    float slope; /* This multiplies a negative result. It is 0 for a ReLU, and 1 for nothing. */
} conv_output;

typedef struct conv_layer {
    window windows[CLF_AXES];
    /* The weights are indexed by row, input channel, z, y and x. Other stages may share them. */
    const float *weights;
    int64_t row_inputs; /* A row has weights for so many input channels. */
    bool is_depthwise;  /* Each output has one input channel, which is that of the same number. */
    conv_input inputs[CONV_INPUTS];
    bool is_coarse;    /* The side input has half the resolution along x and y. */
    bool halves_depth; /* It has half the resolution along z too. */

    const conv_output *outputs;
    int64_t output_count;
    formula curve; /* This has one source and no steps that differ by channel, or else no steps. */
    int residual;  /* This is NO_RESIDUAL, RESIDUAL_FIRST or RESIDUAL_LAST. */
    bool pools;    /* Each 2x2 pixels become their maximum. No slope is negative then. */
    /* Each computed pixel becomes a block of so many. The outputs then have whole planes for each
     * pixel of the block in turn, with x fastest. */
    int64_t shuffle[CLF_AXES];
} conv_layer;

/* Returns the number of planes that hold so many channels. */
static inline int64_t planes_of(int64_t channels)
{
    return clf_div_up(channels, PLANE);
}

/* Returns the number of taps in a conv layer's window. */
static inline int64_t tap_count(const conv_layer *layer)
{
    return layer->windows[CLF_X].size * layer->windows[CLF_Y].size * layer->windows[CLF_Z].size;
}

/* The next three functions give 0 for a channel past the last, so that a caller can fill up a whole
 * plane. Taps are numbered with x fastest. */

/* Returns one of a conv layer's outputs. */
conv_output conv_output_at(const conv_layer *layer, int64_t output);

/* Returns the weight between a channel of the side or the direct input and an output. */
float conv_weight(const conv_layer *layer, int64_t output, int input, int64_t channel, int64_t tap);

/* Returns one of the 2x2 weights that replace upsampling followed by 3x3 weights, in slice z.
 *
 * The nine taps meet only four different coarse pixels, so the weights on each pixel can be added
 * up beforehand. Which taps belong together depends on the parity of the output pixel. For the
 * output column c, tap 0 is at the coarse column (c - 1) / 2, rounded down, and rows are alike. */
float folded_weight(const conv_layer *layer, int64_t output, int64_t channel, int parity, int x,
                    int y, int64_t z);

/* Returns whether the taps are a square of neighbours in each of up to MAX_DEPTH_TAPS neighbouring
 * slices, with no stride. */
bool is_dense_square(const conv_layer *layer, int64_t size);

/* Each method has its fastest kernels for such a conv layer, and only those take a coarse input or
 * pool. */
static inline bool is_dense_3x3(const conv_layer *layer)
{
    return is_dense_square(layer, 3);
}

/* Returns whether every output has this slope. */
bool has_slope(const conv_layer *layer, float slope);

/* Returns the largest magnitude of a weight, with its gain. */
double largest_weight(const conv_layer *layer);

#endif
