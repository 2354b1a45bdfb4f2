/* Generates uniform weights with a linear congruential generator, seeded by the conv layer's name.
 */
#include "random.h"

#include <math.h>

enum { NAME_MULTIPLIER = 31, LCG_MULTIPLIER = 1664525, LCG_INCREMENT = 1013904223 };

static uint32_t seed_from(const char *name)
{
    uint32_t seed = 1;
    for (; *name; name++)
        seed = seed * NAME_MULTIPLIER + (unsigned char)*name;
    return seed;
}

/* Returns the next number, which is at least 0 and below 1. */
static double next_uniform(uint32_t *state)
{
    *state = *state * LCG_MULTIPLIER + LCG_INCREMENT;
    return *state * 0x1p-32;
}

/* Every value is exactly a half, so that all variants compute with the same weights. */
static float rounded_to_half(const clf_stage *stage, double value)
{
    uint16_t half;
    stage->core->from_double(CLF_F16, &value, &half, 1);
    stage->core->to_double(CLF_F16, &half, &value, 1);
    return (float)value;
}

bool generate_random_weights(const clf_stage *stage, layer_weights *layer)
{
    const int64_t per_output = layer->inputs * 3 * 3;
    float *bias = clf_allocate(stage, (size_t)(layer->outputs * (1 + per_output)), sizeof *bias);
    if (!bias)
        return false;
    float *weights = bias + layer->outputs;

    /* This limit gives the weights a variance of 1 / per_output, so that a signal does not grow
     * from one conv layer to the next. */
    const double limit = sqrt(3.0 / (double)per_output);
    uint32_t state = seed_from(layer->name);
    for (int64_t i = 0; i < layer->outputs; i++)
        bias[i] = rounded_to_half(stage, next_uniform(&state) / 2);
    for (int64_t i = 0; i < layer->outputs * per_output; i++)
        weights[i] = rounded_to_half(stage, (2 * next_uniform(&state) - 1) * limit);
    layer->bias = bias;
    layer->weights = weights;
    layer->fits_half = true;
    return true;
}
