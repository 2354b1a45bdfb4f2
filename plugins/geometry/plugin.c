/* The list of the geometry filters. */
#include "geometry.h"

CLF_PLUGIN(&bin_filter, &flip_filter, &interpolate_filter, &pad_filter, &reorient_filter,
           &resize_filter, &rotate_filter, &transpose_filter, &warp_filter);
