/* The function of `flatten`. p.flat is the flat field's sample at the position of `value`. */
CLF_INLINE float flatten(float value, flatten_params p)
{
    return p.flat > 0 ? value / p.flat : 0;
}
