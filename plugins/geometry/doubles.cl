/* Sums and products that are rounded exactly as those of doubles are, on any device.
 *
 * A number is a long2 of its digits and its exponent, and stands for digits * 2^exponent. The
 * digits have a sign and at most 58 bits. Nothing here is infinite, NaN or as small as a subnormal
 * double.
 */

#define DOUBLE_BITS 53

/* Returns the same number with its leading digit in bit 60, which leaves room for a carry. A zero
 * gets an exponent below any other. */
CLF_INLINE long2 normalised(long2 number)
{
    const long shift = (long)clz(abs(number.x)) - 3;
    return (long2)(number.x << shift, number.x ? number.y - shift : SHRT_MIN);
}

/* Shifts digits to the right, and makes the result odd if that has lost anything. The result then
 * compares with any even number as the true quotient does. */
CLF_INLINE long shifted_to_odd(long digits, long shift)
{
    shift = min(shift, 63L);
    return digits >> shift | (digits >> shift << shift != digits);
}

/* Returns the sum, rounded to the nearest double, and to the even one at a tie. */
CLF_INLINE long2 double_sum(long2 a, long2 b)
{
    a = normalised(a);
    b = normalised(b);
    const long exponent = max(a.y, b.y);
    const long sum = shifted_to_odd(a.x, exponent - a.y) + shifted_to_odd(b.x, exponent - b.y);
    const long extra = 64 - DOUBLE_BITS - (long)clz(abs(sum));
    if (extra <= 0)
        return (long2)(sum, exponent);
    const long almost_half = (1L << (extra - 1)) - 1;
    return (long2)((sum + almost_half + (sum >> extra & 1)) >> extra, exponent + extra);
}

/* Returns the rounded product of a double and an index below 2^30. Each half of the digits has an
 * exact product, so their sum rounds once. */
CLF_INLINE long2 double_product(long2 number, int index)
{
    const int low_bits = DOUBLE_BITS / 2;
    const long high = number.x >> low_bits, low = number.x & ((1L << low_bits) - 1);
    return double_sum((long2)(high * index, number.y + low_bits), (long2)(low * index, number.y));
}

/* Returns a number below 2^31 with 32 bits after the point, rounded to odd. */
CLF_INLINE long double_to_fixed(long2 number)
{
    const long shift = number.y + 32;
    return shift >= 0 ? number.x << shift : shifted_to_odd(number.x, -shift);
}
