#ifndef PIXEL_H
#define PIXEL_H

#include <clfilter/plugin.h>

extern const clf_filter convert_filter, normalize_filter, channels_filter, crop_filter,
    tonemap_filter;

/* A launch with one work-item for each pixel of the output, to be completed by the caller. */
clf_kernel pixel_grid(const clf_builder *builder);

/* Removes the output's camera levels and colours, so that `develop` cannot use stale ones. */
void forget_camera(clf_stage *stage);

#endif
