/* stranger.cl has a function of this name too. */
CLF_INLINE float has_work(float value)
{
    return -value;
}

CLF_INLINE float clash(float value, clash_params p)
{
    return has_work(value);
}
