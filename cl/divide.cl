/* Division and square roots that round correctly on every device.
 *
 * OpenCL lets `/` be 2.5 ulp off and sqrt 3 ulp, so that 41.0f / 41 may be just below 1. Use these
 * functions where such an error would show, as before floor or a comparison. They give what IEEE
 * arithmetic gives, unless an operand or the result is within a factor of 2^24 of the denormals.
 *
 * The core defines CLF_ROUNDS_DIVISION if it has asked the compiler for correct rounding. Otherwise
 * the device's own result is corrected by its remainder, which fma gives exactly.
 */

/* Returns the next float after `value` that is larger in magnitude, or else smaller. */
CLF_INLINE float clf_neighbour(float value, bool is_larger)
{
    return as_float(as_int(value) + (is_larger ? 1 : -1));
}

CLF_INLINE float clf_divide(float dividend, float divisor)
{
#if defined(CLF_ROUNDS_DIVISION)
    return dividend / divisor;
#elif CLF_NVIDIA
    float quotient;
    __asm__("div.rn.f32 %0, %1, %2;" : "=f"(quotient) : "f"(dividend), "f"(divisor));
    return quotient;
#else
    const float rough = dividend / divisor;
    const float rough_rest = fma(-rough, divisor, dividend);
    /* This is one of the two floats on either side of the true quotient. */
    const float close = rough + rough_rest / divisor;
    const float rest = fma(-close, divisor, dividend);
    const float other = clf_neighbour(close, (rest < 0) == (dividend < 0));
    const float best = fabs(fma(-other, divisor, dividend)) < fabs(rest) ? other : close;
    /* Zeros, infinities and NaN need no correction, and would not survive one. */
    return rough_rest != 0 && fabs(rough_rest) < INFINITY ? best : rough;
#endif
}

CLF_INLINE float clf_square_root(float value)
{
#if defined(CLF_ROUNDS_DIVISION)
    return sqrt(value);
#elif CLF_NVIDIA
    float root;
    __asm__("sqrt.rn.f32 %0, %1;" : "=f"(root) : "f"(value));
    return root;
#else
    const float rough = sqrt(value);
    const float rough_rest = fma(-rough, rough, value);
    const float close = rough + 0.5f * rough_rest / rough;
    const float rest = fma(-close, close, value);
    const float other = clf_neighbour(close, rest > 0);
    const float best = fabs(fma(-other, other, value)) < fabs(rest) ? other : close;
    return rough != 0 && fabs(rough_rest) < INFINITY ? best : rough;
#endif
}
