/* The pointwise function of `crop`. It has nothing to do, because the core has already shifted the
 * input view by the box's corner. */

CLF_INLINE float crop(float value, crop_params p)
{
    return value;
}
