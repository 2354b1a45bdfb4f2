/* Converts samples on the host to and from double, with the rounding that kernels use. */
#include "base.h"

#include <math.h>

enum {
    HALF_SIGN = 0x8000,
    HALF_INFINITY = 0x7c00,
    HALF_NAN = 0x7e00,
    HALF_FRACTION_BITS = 10,
    HALF_MIN_EXPONENT = -14,
};

static double half_to_double(uint16_t bits)
{
    const int exponent = (bits & HALF_INFINITY) >> HALF_FRACTION_BITS;
    const int fraction = bits & ((1 << HALF_FRACTION_BITS) - 1);
    double size = fraction ? NAN : INFINITY;
    if ((bits & HALF_INFINITY) != HALF_INFINITY)
        size = ldexp(fraction + (exponent ? 1 << HALF_FRACTION_BITS : 0),
                     (exponent ? exponent - 1 : 0) + HALF_MIN_EXPONENT - HALF_FRACTION_BITS);
    return bits & HALF_SIGN ? -size : size;
}

static uint16_t double_to_half(double value)
{
    if (isnan(value))
        return HALF_NAN;
    const double size = fabs(value);
    int bits = HALF_INFINITY;
    if (size < 0x1p16) {
        const int exponent = size < ldexp(1, HALF_MIN_EXPONENT) ? HALF_MIN_EXPONENT : ilogb(size);
        /* The leading one, and any carry from rounding, add into the exponent field. */
        bits = ((exponent - HALF_MIN_EXPONENT) << HALF_FRACTION_BITS) +
               (int)rint(ldexp(size, HALF_FRACTION_BITS - exponent));
    }
    return (uint16_t)(bits | (signbit(value) ? HALF_SIGN : 0));
}

static double saturate(double value, double low, double high)
{
    return isnan(value) ? 0 : rint(fmin(fmax(value, low), high));
}

void clf_samples_to_double(clf_type type, const void *from, double *to, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        switch (type) {
        case CLF_U8: to[i] = ((const uint8_t *)from)[i]; break;
        case CLF_U16: to[i] = ((const uint16_t *)from)[i]; break;
        case CLF_I16: to[i] = ((const int16_t *)from)[i]; break;
        case CLF_F16: to[i] = half_to_double(((const uint16_t *)from)[i]); break;
        case CLF_F32: to[i] = ((const float *)from)[i]; break;
        case CLF_U32: to[i] = ((const uint32_t *)from)[i]; break;
        case CLF_I32: to[i] = ((const int32_t *)from)[i]; break;
        }
    }
}

void clf_samples_from_double(clf_type type, const double *from, void *to, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        switch (type) {
        case CLF_U8: ((uint8_t *)to)[i] = (uint8_t)saturate(from[i], 0, UINT8_MAX); break;
        case CLF_U16: ((uint16_t *)to)[i] = (uint16_t)saturate(from[i], 0, UINT16_MAX); break;
        case CLF_I16: ((int16_t *)to)[i] = (int16_t)saturate(from[i], INT16_MIN, INT16_MAX); break;
        case CLF_F16: ((uint16_t *)to)[i] = double_to_half(from[i]); break;
        case CLF_F32: ((float *)to)[i] = (float)from[i]; break;
        case CLF_U32: ((uint32_t *)to)[i] = (uint32_t)saturate(from[i], 0, UINT32_MAX); break;
        case CLF_I32: ((int32_t *)to)[i] = (int32_t)saturate(from[i], INT32_MIN, INT32_MAX); break;
        }
    }
}
