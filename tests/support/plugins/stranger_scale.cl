/* A pointwise filter whose name and parameter clash with identifiers in built-in kernels. */
CLF_INLINE float scale(float value, scale_params p)
{
    return value + p.ROWS;
}
