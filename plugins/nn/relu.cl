/* The pointwise function of `relu`. The comparison is false for NaN, which therefore passes
 * through. */

CLF_INLINE float relu(float value, relu_params p)
{
    return value < 0 ? 0 : value;
}
