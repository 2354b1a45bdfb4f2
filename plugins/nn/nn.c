/* The parts of a convolutional network, as filters in their own right. */
#include "nn.h"

CLF_PLUGIN(&concat_filter, &conv2d_filter, &maxpool_filter, &relu_filter, &upsample_filter);
