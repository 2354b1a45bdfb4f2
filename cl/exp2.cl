/* A quick approximation of 2^x, for filters that compute a weight for each neighbour. The relative
 * error is within 3e-6, and a tiny result may become 0. */
#include <lanes.cl>

#if CLF_LANES == 1

/* Returns about 2^exponent. On most GPUs this is a single instruction. */
CLF_INLINE float clf_exp2(float exponent)
{
#if CLF_NVIDIA
    float power;
    __asm__("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(exponent));
    return power;
#elif CLF_MESA /* Mesa's exp2 is a long library function, and its GPUs' own is close enough. */
    return native_exp2(exponent);
#else
    return exp2(exponent);
#endif
}

#else

/* Adding this to an exponent from -127 to 127 rounds it to a whole number, and leaves that number
 * in the low bits with the bias of a float's exponent field. */
#define CLF_EXP2_ROUNDER (CLF_ROUNDER + 127)

/* Returns about 2^x, where `rounded` is x + CLF_EXP2_ROUNDER, and `rest` is x less its nearest
 * whole number. The whole number becomes the result's exponent field, and a quartic approximates
 * 2^rest. A caller that computes x as a product can make both parts with fused multiply-adds. */
CLF_INLINE clf_lanes clf_exp2_of_parts(clf_lanes rounded, clf_lanes rest)
{
    clf_lanes power = fma(rest, (clf_lanes)0.0095828532f, (clf_lanes)0.055906424f);
    power = fma(rest, power, (clf_lanes)0.24024099f);
    power = fma(rest, power, (clf_lanes)0.69312419f);
    power = fma(rest, power, (clf_lanes)1);
    return power * CLF_WIDE(as_float)(CLF_WIDE(as_uint)(rounded) << 23);
}

/* Returns about 2^exponent in each lane. An exponent below -64 gives 0, which keeps later products
 * away from subnormal numbers, on which some CPUs are very slow. */
CLF_INLINE clf_lanes clf_exp2(clf_lanes exponent)
{
    exponent = exponent < -64.0f ? -127.0f : exponent;
    const clf_lanes rounded = exponent + CLF_EXP2_ROUNDER;
    return clf_exp2_of_parts(rounded, exponent + (CLF_EXP2_ROUNDER - rounded));
}

#endif
