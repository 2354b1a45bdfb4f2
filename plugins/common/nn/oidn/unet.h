/* The front end for the U-Nets of Intel Open Image Denoise. Their files hold only weights, whose
 * names say where each conv layer belongs. */
#ifndef OIDN_UNET_H
#define OIDN_UNET_H

#include "../graph/network.h"
#include "weights.h"

/* Each of these returns a fused network for the size of the stage's first input, or NULL after
 * failing the stage. Call them in `configure`. */

/* The network is one conv layer, from image to image. Random weights give `random_outputs`. */
const network *load_conv_layer(clf_stage *stage, const weight_file *file, const char *name,
                               int64_t random_outputs, bool *fits_half);

/* The network is the whole U-Net, from image to image. This also sets the stage's alignment. */
const network *load_unet(clf_stage *stage, const weight_file *file);

/* Works as load_unet does, but the network takes a tensor of `channels` and gives a tensor. Their
 * extents are the image's, rounded up to the alignment. */
const network *load_unet_on_tensors(clf_stage *stage, const weight_file *file, int64_t channels);

/* Returns how many pixels beyond an aligned tile a U-Net's result depends on. */
int64_t unet_halo(const network *net);

#endif
