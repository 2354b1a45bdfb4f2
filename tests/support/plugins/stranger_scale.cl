CLF_INLINE float scale(float value, scale_params p)
{
    return value + p.ROWS;
}
