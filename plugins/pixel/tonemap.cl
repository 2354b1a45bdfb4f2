#if CLF_NVIDIA

/* Its own approximations are close enough, and take one instruction each. */
#define TONEMAP_INSTRUCTION(name, value)                                                           \
    ({                                                                                             \
        float result, operand = value;                                                             \
        __asm__(name ".approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(operand));                     \
        result;                                                                                    \
    })

CLF_INLINE float tonemap_shoulder(float light)
{
    return 1 - 0.25f * TONEMAP_INSTRUCTION("rcp", light);
}

CLF_INLINE float tonemap_curve(float light)
{
    const float logarithm = TONEMAP_INSTRUCTION("lg2", light);
    return 255 * 1.055f * TONEMAP_INSTRUCTION("ex2", logarithm * (1 / 2.4f)) - 255 * 0.055f;
}

#else

CLF_INLINE float tonemap_shoulder(float light)
{
    return 1 - 0.25f / light;
}

/* 255 * (1.055 * light^(1 / 2.4) - 0.055) to within 0.0005, for light from 0.0031308 to 1, as a
 * polynomial in the fourth root. Unlike exp and log, that vectorises on a CPU. */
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
    const float light = value * p.clf_numbers[0];
    const float shown = light > 0.5f ? tonemap_shoulder(light) : light;
    const float encoded = shown > 0.0031308f ? tonemap_curve(shown) : 255 * 12.92f * shown;
    return is_alpha ? 255 * value : encoded;
}
