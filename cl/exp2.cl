/* Quick powers of two, for weights: within 3e-6 of the truth, and 0 where that is tiny. */
#include <lanes.cl>

#if CLF_LANES == 1

CLF_INLINE float clf_exp2(float exponent)
{
#if CLF_NVIDIA
    float power;
    __asm__("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(exponent));
    return power;
#else
    return exp2(exponent);
#endif
}

#else

/* Adding this to an exponent from -127 to 127 leaves its whole part, biased, in the low bits. */
#define CLF_EXP2_ROUNDER (CLF_ROUNDER + 127)

/* From that sum, and the rest of the exponent: a whole power times a quartic. */
CLF_INLINE clf_lanes clf_exp2_of_parts(clf_lanes rounded, clf_lanes rest)
{
    clf_lanes power = fma(rest, (clf_lanes)0.0095828532f, (clf_lanes)0.055906424f);
    power = fma(rest, power, (clf_lanes)0.24024099f);
    power = fma(rest, power, (clf_lanes)0.69312419f);
    power = fma(rest, power, (clf_lanes)1);
    return power * CLF_WIDE(as_float)(CLF_WIDE(as_uint)(rounded) << 23);
}

/* It stops far above the subnormals, whose products are very slow on some CPUs. */
CLF_INLINE clf_lanes clf_exp2(clf_lanes exponent)
{
    exponent = exponent < -64.0f ? -127.0f : exponent;
    const clf_lanes rounded = exponent + CLF_EXP2_ROUNDER;
    return clf_exp2_of_parts(rounded, exponent + (CLF_EXP2_ROUNDER - rounded));
}

#endif
