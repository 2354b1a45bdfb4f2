/* Access to tensors, which tensor.h describes. */
#include "conv_shared.h"

/* Returns the number of planes that hold so many channels. */
CLF_INLINE int planes_of(int channels)
{
    return (uint)(channels + PLANE - 1) / PLANE;
}

/* Returns whether a tensor of so many planes has the slice z. */
CLF_INLINE bool holds_slice(clf_image tensor, int planes, int z)
{
    return z >= tensor.origin.z && (z - tensor.origin.z) * planes < tensor.extent.z;
}

/* Returns the slice z of a tensor of so many planes, as a tensor of its own. */
CLF_INLINE clf_image slice_of(clf_image tensor, int planes, int z)
{
    tensor.data +=
        (z - tensor.origin.z) * planes * tensor.slice_pitch * clf_sample_bytes(tensor.type);
    tensor.origin.z = z;
    tensor.extent.z = planes;
    return tensor;
}

/* Returns the index of the first channel of a plane in a tensor's first slice. `at` is a position
 * in the whole image, at the tensor's resolution. */
CLF_INLINE long tensor_index(clf_image tensor, int2 at, int plane)
{
    at -= tensor.origin.xy;
    return clf_index(tensor, at.x * tensor.channels, at.y, plane);
}

/* Returns whether a position in the whole image lies inside the box of an image or tensor. */
CLF_INLINE bool holds(clf_image image, int2 at)
{
    at -= image.origin.xy;
    return (uint)at.x < (uint)image.extent.x && (uint)at.y < (uint)image.extent.y;
}

/* Returns the position of this work-item's pixel, in a launch that pixel_launch made. */
CLF_INLINE int2 own_pixel(clf_image image)
{
    return image.origin.xy + (int2)((int)get_global_id(0), (int)get_global_id(1));
}

/* Stores the PLANE channels of one plane of one pixel. */
CLF_INLINE void store_plane(clf_image tensor, int2 at, int plane, const float *values)
{
    const long index = tensor_index(tensor, at, plane);
    if (tensor.type == CLF_F32) {
        CLF_UNROLL
        for (int i = 0; i < PLANE / 4; i++)
            ((global float4 *)tensor.data)[index / 4 + i] =
                (float4)(values[4 * i], values[4 * i + 1], values[4 * i + 2], values[4 * i + 3]);
        return;
    }
    /* The halves are packed first, so that they go out in two wide stores. */
    uint4 halves[2];
    CLF_UNROLL
    for (int i = 0; i < PLANE; i++)
        vstore_half_rte(values[i], i, (half *)halves);
    CLF_UNROLL
    for (int i = 0; i < 2; i++)
        ((global uint4 *)tensor.data)[index / 8 + i] = halves[i];
}
