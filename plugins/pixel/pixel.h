/* The filters of this plugin, and the helpers in pixel.c that they share. */
#ifndef PIXEL_H
#define PIXEL_H

#include <clfilter/plugin.h>

extern const clf_filter convert_filter, normalize_filter, channels_filter, crop_filter,
    tonemap_filter, tonemap_linear_filter, premultiply_filter, unpremultiply_filter;

/* Returns a launch with one work-item for each pixel of the output. The caller adds the source, the
 * function, the operands and `stores`. */
clf_kernel pixel_grid(const clf_builder *builder);

/* Removes the camera's levels, white balance and matrix from the output's metadata, so that
 * `develop` cannot apply ones that no longer fit the samples. */
void forget_camera(clf_stage *stage);

/* This metadata entry holds two doubles: the alpha of an opaque pixel, and the clf_type that the
 * samples had when that was so. The file library reads it too, when it converts alpha. */
#define OPAQUE_ALPHA_KEY "opaque_alpha"

/* clfilter-run gives its inputs this entry if none of its outputs can hold alpha. */
#define ALPHA_IS_DROPPED_KEY "alpha_is_dropped"

/* Updates OPAQUE_ALPHA_KEY for a stage whose output is its input times its parameter `scale` plus
 * its parameter `offset`. Call it once the output has its type. It is in alpha.c. */
void scale_opaque_alpha(clf_stage *stage);

#endif
