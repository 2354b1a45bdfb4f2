/* The U-Nets of Open Image Denoise: small and base, which share a graph, and large. */
#ifndef NETWORK_H
#define NETWORK_H

#include "../nn/layer/weights.h"

enum { MAX_LAYERS = 19 };

/* Tensor 0 is the input, and tensor i + 1 the result of layer i. */
typedef struct network {
    int count;
    layer layers[MAX_LAYERS];
    int direct[MAX_LAYERS]; /* the tensor that each reads; a coarse one is always the one before */
    int level[MAX_LAYERS + 1]; /* of each tensor: how often its size has been halved */
    int64_t extent[2];         /* of the input, padded with zeros */
    int64_t halo;
} network;

// clang-format off
#define PRECISION_PARAM                                                                            \
    {.name = "precision", .type = CLF_PARAM_CHOICE, .help = "f32 forbids half arithmetic",         \
     .fallback = "auto", .choices = "auto|f32"}
// clang-format on
bool may_use_half(const clf_stage *stage, const clf_traits *traits);

/* Loads the network for `channels` channels of the stage's first input, and aligns its tiles. */
bool network_load(clf_stage *stage, const weight_file *file, int64_t channels, network *net);

/* The tensors that the stage's output needs: fill the first, record, and read the last. */
void network_tensors(clf_builder *builder, const network *net, clf_view tensors[MAX_LAYERS + 1]);
void network_record(clf_builder *builder, const network *net, const clf_view *tensors);

/* The network in plain C, between arrays of the image's size. */
void network_reference(const clf_stage *stage, const network *net, const clf_array *in,
                       const clf_array *out);

#endif
