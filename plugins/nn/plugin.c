/* The plugin that offers a whole U-Net, and the parts of convolutional networks, as filters. */
#include "nn.h"

CLF_PLUGIN(&concat_filter, &conv2d_filter, &maxpool_filter, &relu_filter, &unet_filter,
           &upsample_filter);
