/* The core has already shifted the input view by the crop's corner. */
CLF_INLINE float crop(float value, crop_params p)
{
    return value;
}
