/* The pointwise function of `convert`. The store that follows it rounds to the new type. */

CLF_INLINE float convert(float value, convert_params p)
{
    return value * p.scale + p.offset;
}
