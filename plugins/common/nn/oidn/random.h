/* The weights behind `weights=random`, which let examples and tests run with no file installed. */
#ifndef WEIGHTS_RANDOM_H
#define WEIGHTS_RANDOM_H

#include <clfilter/plugin.h>

/* The weights of one conv layer of 3x3 taps. */
typedef struct layer_weights {
    const char *name;
    int64_t inputs, outputs; /* These are channel counts. */
    /* The weights are indexed by output, input, row and column, and the bias by output. Other
     * stages may share both arrays. */
    const float *weights, *bias;
    bool fits_half; /* Every weight is exactly a half. */
} layer_weights;

/* Gives pseudo-random weights and biases to a conv layer whose name and channel counts are set. The
 * same name and counts always give the same values. Returns false after failing the stage. */
bool generate_random_weights(const clf_stage *stage, layer_weights *layer);

#endif
