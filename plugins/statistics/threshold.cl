/* The pointwise function of `threshold value=`. */

CLF_INLINE float threshold(float value, threshold_params p)
{
    return value > p.value ? 1.0f : 0.0f;
}
