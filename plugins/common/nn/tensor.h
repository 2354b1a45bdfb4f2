/* Tensors, which hold an image while it passes from one conv layer to the next.
 *
 * A tensor is a scratch view with PLANE interleaved channels. Its z axis counts planes: slice 0 has
 * the first PLANE channels, slice 1 the next ones, and so on. Its box is in the pixels of its own
 * resolution, and kernels read it as 0 outside that box.
 */
#ifndef CONV_TENSOR_H
#define CONV_TENSOR_H

#include "variants.h"

/* Fails the stage if its first input is a volume, for which a tensor has no axis left. */
void refuse_volumes(const clf_stage *stage);

/* Makes a tensor that covers the x and y of `box`. */
clf_view make_tensor(clf_builder *builder, const conv_method *method, int64_t channels,
                     clf_box box);

/* Makes a tensor that no conv layer will read. With few channels it may have a single plane that is
 * narrower than PLANE, which saves memory traffic. */
clf_view make_last_tensor(clf_builder *builder, const conv_method *method, int64_t channels,
                          clf_box box);

/* Returns a launch that has one work-item for each pixel in each slice of `box`. The caller adds
 * the operands and `stores`. */
clf_kernel pixel_launch(const clf_builder *builder, const char *source, const char *function,
                        const clf_box *box);

/* Records a copy from an image to a tensor. Whatever the image does not cover becomes 0. */
void record_pack(clf_builder *builder, const clf_view *image, const clf_view *tensor);

/* Records a copy from a tensor to `image`, which must be the stage's first output. */
void record_unpack(clf_builder *builder, const clf_view *tensor, const clf_view *image);

#endif
