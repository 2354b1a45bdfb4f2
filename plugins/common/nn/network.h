/* The U-Nets of Intel Open Image Denoise. The small and the base network have the same conv layers
 * with different channel counts, and the large network has three more. */
#ifndef NETWORK_H
#define NETWORK_H

#include "tensor.h"
#include "weights/weights.h"

enum { MAX_LAYERS = 19 };

/* A network that is set up for one image size. Tensor 0 is its input, and tensor i + 1 is the
 * result of conv layer i. */
typedef struct network {
    int count; /* The number of conv layers. */
    conv_layer layers[MAX_LAYERS];
    /* The tensor that is each conv layer's direct input. The coarse input of conv layer i, if it
     * has one, is always tensor i. */
    int direct[MAX_LAYERS];
    int level[MAX_LAYERS + 1]; /* How often each tensor's resolution has been halved. */
    int64_t extent[2];         /* The input's width and height, after padding with zeros. */
    int64_t halo;              /* How many pixels beyond a tile its result depends on. */
} network;

/* The parameter that may_use_half reads. */
// clang-format off
#define PRECISION_PARAM                                                                            \
    {.name = "precision", .type = CLF_PARAM_CHOICE,                                                \
     .help = "auto allows half precision on matrix units, and f32 forbids it",                     \
     .fallback = "auto", .choices = "auto|f32"}
// clang-format on

/* Returns whether the device has matrix units and the stage's `precision` allows their use. */
bool may_use_half(const clf_stage *stage, const clf_traits *traits);

/* Sets up the network in `file` for `channels` input channels and the size of the stage's first
 * input, and sets the alignment of the stage's tiles. Returns false after failing the stage. */
bool network_load(clf_stage *stage, const weight_file *file, int64_t channels, network *net);

/* Makes every tensor, each just large enough for the output tile that is being recorded. The caller
 * then fills the first tensor, calls network_record, and reads tensors[net->count]. */
void network_tensors(clf_builder *builder, const conv_method *method, const network *net,
                     clf_view tensors[MAX_LAYERS + 1]);

/* Records the launches of all the conv layers. */
void network_record(clf_builder *builder, const conv_method *method, const network *net,
                    const clf_view *tensors);

/* Computes the network in plain C. Both arrays have the image's own size, without padding. */
void network_reference(const clf_stage *stage, const network *net, const clf_array *in,
                       const clf_array *out);

#endif
