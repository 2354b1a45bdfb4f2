/* The plugin of the filters in which each output pixel comes from a single input pixel. */
#include "pixel.h"

CLF_PLUGIN(&convert_filter, &normalize_filter, &channels_filter, &crop_filter, &tonemap_filter,
           &tonemap_linear_filter, &premultiply_filter, &unpremultiply_filter,
           &convert_int32_filter, &crop_int32_filter);
