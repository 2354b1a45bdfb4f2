/* Access to tensors, which tensor.h describes, and the kernels that copy between tensors and
 * images. The copies are bound by memory, so `pack` simply has a work-item for each pixel and
 * plane, and `unpack` one for each sample. */
#include "conv_shared.h"

/* Returns the index of the first channel of a plane. `at` is a position in the whole image, at the
 * tensor's resolution. */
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

/* Copies an image to a tensor. Pixels and channels that the image lacks become 0. */
CLF_INLINE void pack(clf_image image, clf_image tensor)
{
    const int2 at = own_pixel(tensor), inside = at - image.origin.xy;
    const int plane = get_global_id(2);
    if (!holds(tensor, at))
        return;
    const long first = clf_index(image, inside.x * image.channels + plane * PLANE, inside.y, 0);
    const int count = holds(image, at) ? image.channels - plane * PLANE : 0;
    float values[PLANE];
    CLF_UNROLL
    for (int i = 0; i < PLANE; i++)
        values[i] = i < count ? clf_load(image, first + i) : 0;
    store_plane(tensor, at, plane, values);
}

/* Copies a tensor to an image. */
CLF_INLINE void unpack(clf_image tensor, clf_image image)
{
    int4 site;
    if (clf_work_site(image, &site))
        clf_write(image, site,
                  clf_load(tensor, tensor_index(tensor, site.xy, site.w / PLANE) + site.w % PLANE));
}
