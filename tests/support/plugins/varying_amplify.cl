CLF_INLINE float amplify(float value, amplify_params p)
{
    return value * p.gain;
}
