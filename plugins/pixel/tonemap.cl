CLF_INLINE float tonemap(float value, tonemap_params p)
{
    if (p.clf_channels % 2 == 0 && p.clf_channel == p.clf_channels - 1)
        return 255 * value;
    value *= exp2(p.exposure);
    value = value > 0.5f ? 1 - 0.25f / value : value;
    return 255 *
           (value > 0.0031308f ? 1.055f * exp(log(value) * (1 / 2.4f)) - 0.055f : 12.92f * value);
}
