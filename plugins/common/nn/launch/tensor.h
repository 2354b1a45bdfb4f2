/* Tensors on a device, which hold an image while it passes from one operation to the next.
 *
 * A tensor is a scratch view, whose box is in the pixels of its own resolution. Conv layers read it
 * as 0 outside that box. It has one of two layouts:
 *
 *   planar       The channels are stored in planes of PLANE, each of which is an interleaved image.
 *                The view's z extent counts planes: those of the first slice, then those of the
 *                next. Its z origin is the first slice. Unused channels hold finite numbers.
 *   interleaved  The view is an ordinary image, as the stage's own inputs and outputs are. Conv
 *                layers cannot read this layout. One with few outputs may write it, and then fills
 *                up its method's `narrow_plane` with channels that need not be 0.
 */
#ifndef NN_TENSOR_H
#define NN_TENSOR_H

#include <clfilter/plugin.h>

/* Fails the stage if its first input is a volume. */
void refuse_volumes(const clf_stage *stage);

/* Makes a planar tensor. */
clf_view make_tensor(clf_builder *builder, clf_type type, int64_t channels, clf_box box);

/* Returns a launch that has one work-item for each pixel in each slice of `box`. The caller adds
 * the operands and `stores`. */
clf_kernel pixel_launch(const clf_builder *builder, const char *source, const char *function,
                        const clf_box *box);

#endif
