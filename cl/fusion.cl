/* What a store does when pointwise stages are fused into a kernel. image.cl includes this.
 *
 * The kernel still sees the type of its own result. A stored value is rounded to that type, as if
 * it went through memory, and then through the stages, whose code the core writes. A position `at`
 * is (sample of the row, y, z) from the corner of the view.
 */

/* The value that a sample of `type` would hold. It has no branches, so loops over it vectorise. */
CLF_INLINE float clf_rounded(int type, float value)
{
    if (type == CLF_F32)
        return value;
    if (type == CLF_F16) {
        /* Adding a number 2^13 times as large leaves only the bits that a half has. */
        const int exponent = as_int(value) & 0x7f800000, least = 0x38800000, most = 0x47800000;
        const float large = as_float((exponent < least  ? least
                                      : exponent > most ? most
                                                        : exponent) +
                                     (13 << 23));
        const float size = as_float(as_int(value) & INT_MAX) + large - large;
        return as_float(as_int(size > 65504 ? INFINITY : size) | (as_int(value) & INT_MIN));
    }
    const float low = type == CLF_I16 ? SHRT_MIN : 0;
    const float high = type == CLF_I16 ? SHRT_MAX : type == CLF_U8 ? UCHAR_MAX : USHRT_MAX;
    if (!CLF_CPU && type != CLF_I16)
        return fmin(fmax(value, low), high) + CLF_ROUNDER - CLF_ROUNDER;
    value = value > low ? value : value == value ? low : 0;
    return (value < high ? value : high) + CLF_ROUNDER - CLF_ROUNDER;
}

#if CLF_FUSED
/* Takes `count` samples, which are one or a whole pixel, through the stages. */
CLF_INLINE void clf_apply_steps(const struct clf_steps *steps, int3 origin, int3 at, float *values,
                                int count);
#else
#define clf_apply_steps(steps, origin, at, values, count)
#endif

CLF_INLINE clf_image clf_fuse(clf_image image, int own_type, const struct clf_steps *steps)
{
    image.type = own_type;
    image.is_fused = true;
    image.steps = steps;
    return image;
}

CLF_INLINE bool clf_is_fused(clf_image image)
{
    return CLF_FUSED && image.is_fused;
}

/* The view in which finished values are stored as they are. */
CLF_INLINE clf_image clf_finished(clf_image image)
{
    image.type = image.stored_type;
    image.is_fused = false;
    return image;
}

CLF_INLINE float clf_finish(clf_image image, int3 at, float value)
{
    if (clf_is_fused(image))
        clf_apply_steps(image.steps, image.is_swapped ? image.origin.xzy : image.origin,
                        image.is_swapped ? at.xzy : at, &value, 1);
    return value;
}

/* For CLF_STORES_PIXELS: all the channels of the pixel that starts at `at`. */
CLF_INLINE void clf_finish_pixel(clf_image image, int3 at, float *pixel)
{
    if (clf_is_fused(image))
        clf_apply_steps(image.steps, image.origin, at, pixel, image.channels);
}

/* The inverse of clf_index. It is slow, but costs nothing unless a stage uses the position. */
CLF_INLINE int3 clf_position(clf_image image, long index)
{
    const bool by_slices =
        image.extent.y == 1 || (image.extent.z > 1 && image.slice_pitch > image.row_pitch);
    const long outer = by_slices ? image.slice_pitch : image.row_pitch;
    const long inner = by_slices ? image.row_pitch : image.slice_pitch;
    const bool is_flat = image.extent.y == 1 || image.extent.z == 1;
    const int major = image.extent.y == 1 && image.extent.z == 1 ? 0 : index / outer;
    index -= major * outer;
    const int minor = is_flat ? 0 : index / inner;
    const int3 at = (int3)((int)(index - minor * inner), minor, major);
    return by_slices ? at : at.xzy;
}
