#ifndef NN_H
#define NN_H

#include <clfilter/plugin.h>

extern const clf_filter concat_filter, conv2d_filter, maxpool_filter, relu_filter, upsample_filter;

#endif
