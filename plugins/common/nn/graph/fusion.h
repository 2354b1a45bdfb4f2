/* What the passes of network_fuse share. Each pass rewrites operations in place, and leaves those
 * that nothing reads any more for the last step to drop. */
#ifndef NN_FUSION_H
#define NN_FUSION_H

#include "network.h"

typedef struct fusion {
    network *net;
    /* These count, for each tensor, the sources of needed operations that read it, and those among
     * them that are not pointwise. The network's output counts in both. */
    int *readers, *other_readers;
} fusion;

/* Brings the counts of readers up to date. */
void count_readers(fusion *f);

/* Merges pointwise operations into the pointwise operations that read them (inline.c). */
void inline_pointwise(fusion *f);

/* Fuses padding, concatenation and upsampling into the conv layers after them (conv_inputs.c). */
void fuse_conv_inputs(fusion *f);

/* Fuses activations, residual sums, pooling and pixel shuffles into the conv layers before them
 * (conv_results.c). Curves, such as a sigmoid, are fused only if `takes_curves` is true. */
void fuse_conv_results(fusion *f, bool takes_curves);

#endif
