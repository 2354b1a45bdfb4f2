/* The filters of this plugin, and the helpers in pixel.c that they share. */
#ifndef PIXEL_H
#define PIXEL_H

#include <clfilter/plugin.h>

extern const clf_filter convert_filter, normalize_filter, channels_filter, crop_filter,
    tonemap_filter, tonemap_linear_filter, premultiply_filter, unpremultiply_filter,
    convert_int32_filter, crop_int32_filter;

/* This lists the one input of a filter that also takes 32-bit integers. */
extern const clf_port input_of_any_type[];

/* Has a stage's output made by another filter, which takes the same parameters. None of them may
 * vary between runs. It is in exact.c. */
void forward_to_twin(clf_stage *stage, const clf_filter *twin);

/* Launches a kernel that gives exactly sample * scale + offset, from one integer type to another.
 * The result must fit in 64 bits, and saturates to the output's type. It is in exact.c. */
void launch_integer_map(clf_builder *builder, int64_t scale, int64_t offset);

/* Returns a launch with one work-item for each pixel of the output. The caller adds the source, the
 * function, the operands and `stores`. */
clf_kernel pixel_grid(const clf_builder *builder);

/* This metadata entry holds two doubles: the alpha of an opaque pixel, and the clf_type that the
 * samples had when that was so. The file library reads it too, when it converts alpha. */
#define OPAQUE_ALPHA_KEY "opaque_alpha"

/* clfilter-run gives its inputs this entry if none of its outputs can hold alpha. */
#define ALPHA_IS_DROPPED_KEY "alpha_is_dropped"

/* Updates OPAQUE_ALPHA_KEY for a stage whose output is its input times its parameter `scale` plus
 * its parameter `offset`. Call it once the output has its type. It is in alpha.c. */
void scale_opaque_alpha(clf_stage *stage);

#endif
