/* Division and square roots that round correctly on every device.
 *
 * OpenCL lets `/` be 2.5 ulp off and sqrt 3 ulp, so that 41.0f / 41 may be just below 1. Use these
 * functions where such an error would show, as before floor or a comparison. They give what IEEE
 * arithmetic gives, if the operands and the result have magnitudes from 2^-100 to 2^125.
 *
 * The core defines CLF_ROUNDS_DIVISION if it has asked the compiler for correct rounding. Otherwise
 * the device's own result is corrected by its remainder. On NVIDIA, fma gives that remainder; the
 * card's exact instructions have a branch, which keeps loads from overlapping. Other GPUs may only
 * emulate fma. The remainder is small, so there 32-bit integers give it exactly, even though their
 * products wrap round.
 */

/* Returns a float's exponent field, which is from 1 to 254 for a normal number. */
CLF_INLINE int clf_exponent_field(float value)
{
    return as_int(value) >> 23 & 0xff;
}

/* Returns a normal number's 24 significant bits. */
CLF_INLINE uint clf_significand(float value)
{
    return (as_uint(value) & 0x7fffff) | 0x800000;
}

CLF_INLINE bool clf_is_normal_field(int exponent)
{
    return exponent >= 1 && exponent <= 254;
}

/* Makes a positive float. The significand's leading bit carries into the exponent field. */
CLF_INLINE float clf_compose(int exponent, uint significand)
{
    return as_float(((uint)(exponent - 1) << 23) + significand);
}

CLF_INLINE float clf_divide(float dividend, float divisor)
{
#if defined(CLF_ROUNDS_DIVISION)
    return dividend / divisor;
#elif CLF_NVIDIA
    float inverse;
    __asm__("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(divisor));
    inverse = fma(inverse, fma(-divisor, inverse, 1.0f), inverse);
    const float rough = dividend * inverse;
    const float quotient = fma(fma(-divisor, rough, dividend), inverse, rough);
    /* Zeros, infinities and extreme divisors give 0 or NaN here. Only the divisors that are
     * not ordinary need a second division. */
    const bool is_ordinary = fabs(divisor) >= FLT_MIN && fabs(divisor) <= 1 / FLT_MIN;
    return fabs(quotient) > 0 ? quotient : is_ordinary ? rough : dividend / divisor;
#else
    const uint bottom = clf_significand(divisor);
    const int is_less = clf_significand(dividend) < bottom;
    const uint top = clf_significand(dividend) << is_less;
    uint quotient = (float)top / bottom * 0x1p23f;
    quotient += (int)rint((float)as_int((top << 23) - quotient * bottom) / bottom);
    const int twice_rest = 2 * as_int((top << 23) - quotient * bottom);
    quotient += (twice_rest > (int)bottom) - (twice_rest < -(int)bottom);

    const int above = clf_exponent_field(dividend), below = clf_exponent_field(divisor);
    const int exponent = above - below - is_less + 127;
    return clf_is_normal_field(above) && clf_is_normal_field(below) && clf_is_normal_field(exponent)
               ? as_float(as_int(clf_compose(exponent, quotient)) |
                          ((as_int(dividend) ^ as_int(divisor)) & INT_MIN))
               : dividend / divisor;
#endif
}

CLF_INLINE float clf_square_root(float value)
{
#if defined(CLF_ROUNDS_DIVISION)
    return sqrt(value);
#elif CLF_NVIDIA
    float inverse;
    __asm__("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(value));
    const float rough = value * inverse;
    const float root = fma(fma(-rough, rough, value), 0.5f * inverse, rough);
    return root > 0 ? root : sqrt(value);
#else
    /* The exponent must be even to be halved, so an odd one gives a bit to the significand. */
    const int field = clf_exponent_field(value);
    const uint widened = clf_significand(value) << (field % 2 == 0);
    uint root = sqrt(widened * 0x1p23f);
    root += (int)rint(0.5f * as_int((widened << 23) - root * root) / root);
    const int rest = as_int((widened << 23) - root * root);
    root += (rest > (int)root) - (rest <= -(int)root);
    return value > 0 && clf_is_normal_field(field) ? clf_compose((field + 127) / 2, root)
                                                   : sqrt(value);
#endif
}
