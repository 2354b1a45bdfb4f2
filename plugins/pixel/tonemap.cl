/* The pointwise function of `tonemap`. A shoulder compresses or clips bright light, and the sRGB
 * curve then encodes it. */
#include "srgb.h"
#include "tonemap_numbers.h"

#if CLF_NVIDIA

/* NVIDIA's own approximations are close enough for 16 bits, and take one instruction each. */
#define TONEMAP_INSTRUCTION(name, value)                                                           \
    ({                                                                                             \
        float result, operand = value;                                                             \
        __asm__(name ".approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(operand));                     \
        result;                                                                                    \
    })

CLF_INLINE float tonemap_shoulder(float light, float softness)
{
    return 1 - softness * TONEMAP_INSTRUCTION("rcp", light);
}

CLF_INLINE float tonemap_curve(float light)
{
    const float logarithm = TONEMAP_INSTRUCTION("lg2", light);
    return 255 * CLF_SRGB_GAIN * TONEMAP_INSTRUCTION("ex2", logarithm * (1 / CLF_SRGB_GAMMA)) -
           255 * CLF_SRGB_OFFSET;
}

#else

CLF_INLINE float tonemap_shoulder(float light, float softness)
{
    return 1 - softness / light;
}

/* Returns 255 times the power part of the sRGB curve, to within 0.0005, for light from
 * CLF_SRGB_LINEAR_LIMIT to 1. It is a polynomial in the fourth root, which vectorises on a CPU,
 * unlike exp and log. */
CLF_INLINE float tonemap_curve(float light)
{
    const float t = sqrt(sqrt(light));
    return -15.2086115f +
           t * (35.8977165f +
                t * (346.859039f + t * (-213.939285f +
                                        t * (162.889664f + t * (-78.0413666f + t * 16.5431232f)))));
}

#endif

CLF_INLINE float tonemap(float value, tonemap_params p)
{
    const bool is_alpha = p.clf_channels % 2 == 0 && p.clf_channel == p.clf_channels - 1;
    const float light = value * p.clf_numbers[TONEMAP_GAIN];
    const float shown = light > p.clf_numbers[TONEMAP_KNEE]
                            ? tonemap_shoulder(light, p.clf_numbers[TONEMAP_SOFTNESS])
                            : light;
    const float encoded =
        shown > CLF_SRGB_LINEAR_LIMIT ? tonemap_curve(shown) : 255 * CLF_SRGB_SLOPE * shown;
    return (is_alpha ? 255 * value : encoded) * p.clf_numbers[TONEMAP_SCALE];
}
