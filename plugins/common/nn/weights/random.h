/* The weights behind `weights=random`, which let examples and tests run with no file installed. */
#ifndef WEIGHTS_RANDOM_H
#define WEIGHTS_RANDOM_H

#include "common/nn/conv_layer.h"

/* Gives pseudo-random weights and biases to a conv layer whose name and channel counts are set. The
 * same name and counts always give the same values. Returns false after failing the stage. */
bool generate_random_weights(const clf_stage *stage, conv_layer *layer);

#endif
