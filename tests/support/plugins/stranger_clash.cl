/* stranger.cl also defines has_work, so a program that fuses the two files does not compile. */
CLF_INLINE float has_work(float value)
{
    return -value;
}

CLF_INLINE float clash(float value, clash_params p)
{
    return has_work(value);
}
