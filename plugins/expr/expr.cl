/* Helpers for the pointwise function that expr.c writes from a parsed formula. They propagate NaN
 * as NumPy does, which OpenCL's fmin and fmax would not. */
#include <divide.cl>

CLF_INLINE float expr_least(float a, float b)
{
    return a < b || a != a ? a : b;
}

CLF_INLINE float expr_most(float a, float b)
{
    return a > b || a != a ? a : b;
}

CLF_INLINE float expr_clamp(float value, float low, float high)
{
    return expr_least(expr_most(value, low), high);
}

/* As in NumPy, the result has the sign of the period. */
CLF_INLINE float expr_modulo(float value, float period)
{
    const float rest = fmod(value, period);
    return rest != 0 && (rest < 0) != (period < 0) ? rest + period : rest;
}
