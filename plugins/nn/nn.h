/* The filters of this plugin, for plugin.c to export. */
#ifndef NN_H
#define NN_H

#include <clfilter/plugin.h>

extern const clf_filter concat_filter, conv2d_filter, maxpool_filter, relu_filter, unet_filter,
    upsample_filter;

#endif
