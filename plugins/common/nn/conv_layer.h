/* One convolution layer of a neural network: 3x3 weights with a bias and zero padding, which may be
 * followed by a ReLU and by 2x2 max pooling.
 *
 * A conv layer has up to two inputs. The channels of the coarse input come first; that input has
 * half the resolution, and is upsampled by repeating each pixel. The channels of the direct input
 * follow. So a U-Net's decoder never stores an upsampled or a concatenated tensor. Most conv layers
 * have no coarse input.
 */
#ifndef CONV_LAYER_H
#define CONV_LAYER_H

#include "conv_shared.h"

#include <clfilter/plugin.h>

enum { TAPS = 3 * 3 };

typedef struct conv_layer {
    const char *name;
    int64_t coarse, direct, outputs; /* These are channel counts. */
    /* The weights are indexed by output, input, row and column, and the bias by output. Other
     * stages may share both arrays. */
    const float *weights, *bias;
    bool fits_half;        /* Every weight is exactly a half. */
    bool rectifies, pools; /* The ReLU and the pooling are applied. */
} conv_layer;

/* Returns the number of planes that hold so many channels. */
static inline int64_t planes_of(int64_t channels)
{
    return clf_div_up(channels, PLANE);
}

/* The next four functions return 0 for a channel past the last, so that a caller can fill up a
 * whole plane. x and y are the column and the row of a tap. */

/* Returns the bias of an output channel. */
float conv_bias(const conv_layer *layer, int64_t output);

/* Returns a weight between a channel of the direct input and an output channel. */
float direct_weight(const conv_layer *layer, int64_t output, int64_t channel, int x, int y);

/* Returns a weight between a channel of the upsampled coarse input and an output channel. */
float coarse_weight(const conv_layer *layer, int64_t output, int64_t channel, int x, int y);

/* Returns one of the 2x2 weights that replace upsampling followed by 3x3 weights.
 *
 * The nine taps meet only four different coarse pixels, so the weights on each pixel can be added
 * up beforehand. Which taps belong together depends on the parity of the output pixel. For the
 * output column c, tap 0 is at the coarse column (c - 1) / 2, rounded down, and rows are alike. */
float folded_weight(const conv_layer *layer, int64_t output, int64_t channel, int parity, int x,
                    int y);

/* Computes the conv layer in plain C. `coarse` is NULL if there is no coarse input. */
void conv_reference(const clf_stage *stage, const conv_layer *layer, const clf_array *coarse,
                    const clf_array *direct, const clf_array *out);

#endif
