/* The transfer functions of `denoise`, for a run of RUN neighbouring pixels at once. A run is one
 * pixel on a GPU, and on a CPU as many as fit in the widest vector. */
#include "source.cl"
#include "srgb.h"

#if RUN == 1

typedef float3 run_values;
typedef int3 run_mask;

CLF_INLINE float3 get_pixel(const run_values *run, int i)
{
    return *run;
}

CLF_INLINE void set_pixel(run_values *run, int i, float3 pixel)
{
    *run = pixel;
}

#else

typedef float16 run_values;
typedef int16 run_mask;

CLF_INLINE float3 get_pixel(const run_values *run, int i)
{
    return vload3(i, (const float *)run);
}

CLF_INLINE void set_pixel(run_values *run, int i, float3 pixel)
{
    vstore3(pixel, i, (float *)run);
}

#endif

/* Applies a transfer function to linear light. Powers are taken through exp and log, which is many
 * times faster on a CPU than pow. */
CLF_INLINE run_values encode(run_values y, int transfer)
{
    if (transfer == SRGB)
        return y <= CLF_SRGB_LINEAR_LIMIT
                   ? CLF_SRGB_SLOPE * y
                   : CLF_SRGB_GAIN * exp(log(y) * (1 / CLF_SRGB_GAMMA)) - CLF_SRGB_OFFSET;
    if (transfer == LOGARITHMIC)
        return log(1 + y) * (1 / LOGARITHMIC_RANGE);
    if (transfer == LINEAR)
        return y;
    const run_mask is_bright = y > PU_MIDDLE_LIMIT;
    const run_values logarithm = log(is_bright ? y + PU_LOG_SHIFT : y);
    const run_values dim = y <= PU_DARK_LIMIT
                               ? PU_SLOPE * y
                               : PU_POWER_GAIN * exp(PU_EXPONENT * logarithm) - PU_POWER_OFFSET;
    return (is_bright ? PU_LOG_GAIN * logarithm + PU_LOG_OFFSET : dim) * (1 / PERCEPTUAL_RANGE);
}

/* Applies the inverse of a transfer function. */
CLF_INLINE run_values decode(run_values x, int transfer)
{
    if (transfer == SRGB)
        return x <= CLF_SRGB_ENCODED_LIMIT
                   ? x * (1 / CLF_SRGB_SLOPE)
                   : exp(CLF_SRGB_GAMMA * log((x + CLF_SRGB_OFFSET) * (1 / CLF_SRGB_GAIN)));
    if (transfer == LOGARITHMIC)
        return exp(LOGARITHMIC_RANGE * x) - 1;
    if (transfer == LINEAR)
        return x;
    x *= PERCEPTUAL_RANGE;
    const run_mask is_bright = x > PU_ENCODED_MIDDLE_LIMIT;
    const run_values power =
        exp(is_bright ? (x - PU_LOG_OFFSET) * (1 / PU_LOG_GAIN)
                      : log((x + PU_POWER_OFFSET) * (1 / PU_POWER_GAIN)) * (1 / PU_EXPONENT));
    return is_bright                    ? power - PU_LOG_SHIFT
           : x <= PU_ENCODED_DARK_LIMIT ? x * (1 / PU_SLOPE)
                                        : power;
}
