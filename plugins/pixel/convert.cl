CLF_INLINE float convert(float value, convert_params p)
{
    return value * p.scale + p.offset;
}
