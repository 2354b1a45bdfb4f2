/* The part of a store that applies fused pointwise stages. image.cl includes this file.
 *
 * The core can fuse pointwise stages into the kernel that produces their input, which saves writing
 * and reading an image. That kernel still sees an output of its own type. Each value that it stores
 * is rounded to that type, as if it had gone through memory, and then goes through the fused
 * stages, whose code the core generates. This is called finishing the value.
 *
 * The stores of image.cl and lanes.cl finish their values themselves, so most kernels never call
 * these functions. A position `at` is (sample of the row, y, z), counted from the corner of the
 * image's box.
 */

/* Returns the value that a sample of `type` would hold after `value` was stored in it. The code has
 * no branch that depends on the value, so loops over it can be vectorised. */
CLF_INLINE float clf_rounded(int type, float value)
{
    if (type == CLF_F32)
        return value;
    if (type == CLF_F16) {
        /* Adding a number 2^13 times as large, and subtracting it again, leaves only the 11 bits of
         * precision that a half has. The exponent is first clamped to the range of a half, from
         * 2^-14 to 2^16. */
        const int exponent = as_int(value) & 0x7f800000, least = 0x38800000, most = 0x47800000;
        const float large = as_float((exponent < least  ? least
                                      : exponent > most ? most
                                                        : exponent) +
                                     (13 << 23));
        const float size = as_float(as_int(value) & INT_MAX) + large - large;
        return as_float(as_int(size > 65504 ? INFINITY : size) | (as_int(value) & INT_MIN));
    }
    if (type == CLF_U32)
        return clf_round_int32(type, value);
    if (type == CLF_I32)
        return as_int(clf_round_int32(type, value));
    const float low = type == CLF_I16 ? SHRT_MIN : 0;
    const float high = type == CLF_I16 ? SHRT_MAX : type == CLF_U8 ? UCHAR_MAX : USHRT_MAX;
    if (!CLF_CPU && type != CLF_I16)
        return fmin(fmax(value, low), high) + CLF_ROUNDER - CLF_ROUNDER;
    value = value > low ? value : value == value ? low : 0;
    return (value < high ? value : high) + CLF_ROUNDER - CLF_ROUNDER;
}

#if CLF_FUSED
/* Applies the fused stages to `count` values in place. The values are one sample, or all the
 * channels of a pixel. The core generates the definition. */
CLF_INLINE void clf_apply_steps(const struct clf_steps *steps, int3 origin, int3 at, float *values,
                                int count);
#else
#define clf_apply_steps(steps, origin, at, values, count)
#endif

/* Marks an output image as having fused stages. `own_type` is the type that the kernel believes it
 * writes. Only the entry point that the core generates calls this. */
CLF_INLINE clf_image clf_fuse(clf_image image, int own_type, const struct clf_steps *steps)
{
    image.type = own_type;
    image.is_fused = true;
    image.steps = steps;
    return image;
}

/* Returns whether stores to this image go through fused stages. The answer is a compile-time
 * constant. */
CLF_INLINE bool clf_is_fused(clf_image image)
{
    return CLF_FUSED && image.is_fused;
}

/* Returns the same image without its fused stages, and with the type that it has in memory. Use it
 * to store values that have been finished already. */
CLF_INLINE clf_image clf_finished(clf_image image)
{
    image.type = image.stored_type;
    image.is_fused = false;
    return image;
}

/* Applies any fused stages to the value of the sample at `at`, and returns the result. */
CLF_INLINE float clf_finish(clf_image image, int3 at, float value)
{
    if (clf_is_fused(image))
        clf_apply_steps(image.steps, image.is_swapped ? image.origin.xzy : image.origin,
                        image.is_swapped ? at.xzy : at, &value, 1);
    return value;
}

/* Applies any fused stages, in place, to all the channels of the pixel whose first sample is at
 * `at`. A kernel that declares CLF_STORES_PIXELS calls this for each pixel, and then stores the
 * pixel to clf_finished(image). */
CLF_INLINE void clf_finish_pixel(clf_image image, int3 at, float *pixel)
{
    if (clf_is_fused(image))
        clf_apply_steps(image.steps, image.origin, at, pixel, image.channels);
}

/* Returns the position of the sample at `index`, and so is the inverse of clf_index. Its divisions
 * are slow, but the compiler removes them unless a fused stage uses the position. */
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
