CLF_INLINE float gain(float value, gain_params p)
{
    return value * p.by;
}
