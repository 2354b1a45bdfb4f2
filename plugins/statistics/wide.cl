/* The type `wide`, which is a double on every device.
 *
 * Sums of many floats need more digits than a float has, and their squares need a wider range. If
 * the launch defines HAS_DOUBLES as 0, the same arithmetic is done in integers, on the bits of a
 * double. That code has no subnormal numbers, since sums and squares of floats never get so small.
 */
#pragma OPENCL FP_CONTRACT OFF

#if HAS_DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

typedef double wide;

#define wide_bits(a)        as_ulong(a)
#define wide_from_bits(a)   as_double(a)
#define wide_from_long(a)   ((double)(long)(a))
#define wide_from_ulong(a)  ((double)(ulong)(a))
#define wide_from_float(a)  ((double)(a))
#define wide_to_float(a)    ((float)(a))
#define wide_add(a, b)      ((a) + (b))
#define wide_subtract(a, b) ((a) - (b))
#define wide_multiply(a, b) ((a) * (b))
#define wide_divide(a, b)   ((a) / (b))
#define wide_root(a)        sqrt(a)

#else

typedef ulong wide;

#define WIDE_SIGN     0x8000000000000000UL
#define WIDE_INFINITY 0x7ff0000000000000UL
#define WIDE_NAN      0x7ff8000000000000UL
#define FRACTION_BITS 52
#define SPARE_BITS    (63 - FRACTION_BITS) /* A ulong has so many bits more than a significand. */
#define WIDE_BIAS     (1023 + FRACTION_BITS)

#define wide_bits(a)        (a)
#define wide_from_bits(a)   (a)
#define wide_from_ulong(a)  wide_round(0, a, 0)
#define wide_subtract(a, b) wide_add(a, (b) ^ WIDE_SIGN)

/* A finite number's magnitude is its significand times 2 to its exponent. */
CLF_INLINE ulong wide_significand(wide a)
{
    return a << 1 ? (a & ((1UL << FRACTION_BITS) - 1)) | 1UL << FRACTION_BITS : 0;
}

CLF_INLINE int wide_exponent(wide a)
{
    return (int)((a & ~WIDE_SIGN) >> FRACTION_BITS) - WIDE_BIAS;
}

/* Shifts right, and sets the lowest bit if anything was lost, so that rounding sees no false tie.
 */
CLF_INLINE ulong shift_sticky(ulong digits, int shift)
{
    return shift > 63 ? digits != 0 : digits >> shift | (digits >> shift << shift != digits);
}

/* Drops the lowest `shift` bits, of which there are at least two, rounding to nearest even. */
CLF_INLINE ulong shift_rounding(ulong digits, int shift)
{
    const ulong kept = shift_sticky(digits, shift - 2);
    return (kept + 1 + (kept >> 2 & 1)) >> 2;
}

/* Returns the number that is nearest to `digits` times 2 to `exponent`, with a sign bit. */
CLF_INLINE wide wide_round(ulong sign, ulong digits, int exponent)
{
    const int zeros = clz(digits);
    /* The leading bit of the significand adds the last 1 to the exponent field. */
    const ulong field = exponent - zeros + SPARE_BITS + WIDE_BIAS - 1;
    return digits ? sign | ((field << FRACTION_BITS) + shift_rounding(digits << zeros, SPARE_BITS))
                  : sign;
}

CLF_INLINE wide wide_from_long(long a)
{
    return wide_round(a < 0 ? WIDE_SIGN : 0, a < 0 ? -a : a, 0);
}

CLF_INLINE wide wide_from_float(float a)
{
    const uint field = as_uint(a) >> 23 & 0xff, fraction = as_uint(a) & 0x7fffff;
    const ulong sign = (ulong)(as_uint(a) >> 31) << 63;
    return field == 0xff ? (fraction ? WIDE_NAN : sign | WIDE_INFINITY)
                         : wide_round(sign, field ? fraction | 0x800000 : fraction,
                                      (int)max(field, 1u) - 150);
}

CLF_INLINE float wide_to_float(wide a)
{
    const int field = wide_exponent(a) + FRACTION_BITS + 127, normal_field = max(field, 1);
    const ulong digits =
        shift_rounding(wide_significand(a), FRACTION_BITS - 23 + normal_field - field);
    const uint size = field < 0xff ? ((normal_field - 1) << 23) + (uint)digits : as_uint(INFINITY);
    return (a & ~WIDE_SIGN) > WIDE_INFINITY ? NAN : as_float((uint)(a >> 63) << 31 | size);
}

CLF_INLINE wide wide_add(wide a, wide b)
{
    const bool swaps = a << 1 < b << 1;
    const wide large = swaps ? b : a, small = swaps ? a : b;
    const int room = SPARE_BITS - 1;
    const ulong upper = wide_significand(large) << room;
    const ulong lower =
        shift_sticky(wide_significand(small) << room, wide_exponent(large) - wide_exponent(small));
    const ulong digits = (a ^ b) & WIDE_SIGN ? upper - lower : upper + lower;
    if ((large & ~WIDE_SIGN) >= WIDE_INFINITY)
        return (a ^ b) == WIDE_SIGN ? WIDE_NAN : large;
    return wide_round((digits ? large : a & b) & WIDE_SIGN, digits, wide_exponent(large) - room);
}

CLF_INLINE wide wide_multiply(wide a, wide b)
{
    const ulong sign = (a ^ b) & WIDE_SIGN, larger = max(a & ~WIDE_SIGN, b & ~WIDE_SIGN);
    const ulong left = wide_significand(a) << SPARE_BITS, right = wide_significand(b) << SPARE_BITS;
    if (larger >= WIDE_INFINITY)
        return left && right ? sign | larger : WIDE_NAN;
    return wide_round(sign, mul_hi(left, right) | (left * right != 0),
                      wide_exponent(a) + wide_exponent(b) + 64 - 2 * SPARE_BITS);
}

/* The divisor must be finite. The long division finds SPARE_BITS bits in each step. */
CLF_INLINE wide wide_divide(wide a, wide b)
{
    const int steps = 5;
    const ulong sign = (a ^ b) & WIDE_SIGN, divisor = max(wide_significand(b), 1UL);
    ulong rest = wide_significand(a), digits = 0;
    CLF_NO_UNROLL
    for (int i = 0; i <= steps; i++) {
        const ulong digit = rest / divisor;
        digits = (digits << SPARE_BITS) + digit;
        rest = (rest - digit * divisor) << SPARE_BITS;
    }
    if ((a & ~WIDE_SIGN) >= WIDE_INFINITY || b << 1 == 0)
        return a << 1 ? sign | max(a & ~WIDE_SIGN, WIDE_INFINITY) : WIDE_NAN;
    return wide_round(sign, digits << 1 | (rest != 0),
                      wide_exponent(a) - wide_exponent(b) - steps * SPARE_BITS - 1);
}

/* The argument must not be negative. Halving its bits gives a root that is within 7%, and each of
 * Newton's steps doubles the number of right digits. */
CLF_INLINE wide wide_root(wide a)
{
    const wide one = wide_from_long(1), one_half = wide_from_float(0.5f);
    wide root = (a >> 1) + (one >> 1);
    CLF_NO_UNROLL
    for (int i = 0; i < 4; i++)
        root = wide_multiply(one_half, wide_add(root, wide_divide(a, root)));
    return a << 1 == 0 || (a & ~WIDE_SIGN) >= WIDE_INFINITY ? a : root;
}

#endif

#define WIDE_ZERO wide_from_bits(0UL)

/* Returns whether a number is above zero, or is a NaN with no sign bit. */
CLF_INLINE bool wide_is_positive(wide a)
{
    return as_long(wide_bits(a)) > 0;
}
