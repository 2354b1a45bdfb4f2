/* The last step of `tophat` and `blackhat`. The core fuses it into the step before. */
CLF_INLINE float tophat_difference(float value, tophat_difference_params p)
{
    return p.closed ? value - p.original : p.original - value;
}
