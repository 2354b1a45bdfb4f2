/* Replaces some of OpenCL's mathematical functions, for a stencil on a CPU.
 *
 * The driver's own scalar functions have branches and tables, and one call of them keeps a whole
 * stencil from being vectorised. These have neither. They keep OpenCL's limits on the error, and
 * its results for zeros, infinities and NaN. Most compute in double, which makes that easy.
 */
#if CLF_CLANG_BUILTINS && defined(cl_khr_fp64)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define CLF_OVERLOAD CLF_INLINE __attribute__((overloadable))

/* This is true if the compiler can tell that a value is not NaN, as with an integer sample. A
 * minimum or a maximum is then one instruction. */
#define CLF_IS_KNOWN_NUMBER(value) (__builtin_constant_p(value == value) && value == value)

CLF_OVERLOAD float clf_quick_fmin(float a, float b)
{
    if (CLF_IS_KNOWN_NUMBER(a))
        return b < a ? b : a;
    b = b == b ? b : a;
    return a < b ? a : b;
}

CLF_OVERLOAD float clf_quick_fmax(float a, float b)
{
    if (CLF_IS_KNOWN_NUMBER(a))
        return b > a ? b : a;
    b = b == b ? b : a;
    return a > b ? a : b;
}

/* ---- Powers and logarithms ------------------------------------------------------------------ */

/* Returns the Taylor series of e^x up to x^7, which is as precise as a float for |x| < 0.35. */
#define CLF_EXP_SERIES(type, x)                                                                    \
    (1 + x * (1 + x * ((type)(1 / 2.0) +                                                           \
                       x * ((type)(1 / 6.0) +                                                      \
                            x * ((type)(1 / 24.0) +                                                \
                                 x * ((type)(1 / 120.0) +                                          \
                                      x * ((type)(1 / 720.0) + x * (type)(1 / 5040.0))))))))

/* Weights are most often made with this function, so it stays in float. It gives 0 in place of a
 * subnormal number, as OpenCL allows, because some CPUs are very slow on those. */
CLF_OVERLOAD float clf_quick_exp(float x)
{
    /* The high part has so few bits that its product with the whole number is exact. */
    const float ln2_high = 0x1.62e4p-1f, ln2_low = (float)(M_LN2 - 0x1.62e4p-1);
    const bool vanishes = x < -126 * M_LN2_F;
    x = vanishes ? 0 : x > 89 ? 89 : x;
    const float rounded = x * M_LOG2E_F + CLF_ROUNDER, whole = rounded - CLF_ROUNDER;
    const float rest = x - whole * ln2_high - whole * ln2_low;
    /* The exponent may be 128, which does not fit in the field of one factor. */
    const int exponent = as_int(rounded) - as_int(CLF_ROUNDER), first = exponent >> 1;
    const float power = CLF_EXP_SERIES(float, rest) * as_float((first + 127) << 23) *
                        as_float((exponent - first + 127) << 23);
    return vanishes ? 0 : power;
}

/* Returns 2^x to 8 digits, or a number beyond the range of a float. */
CLF_INLINE double clf_power_of_two(double x)
{
    const double rounder = 0x1.8p52 + 1023; /* It leaves a biased exponent in the low bits. */
    x = x < -200 ? -200 : x > 200 ? 200 : x;
    const double rounded = x + rounder, rest = (x - (rounded - rounder)) * M_LN2;
    return CLF_EXP_SERIES(double, rest) * as_double(as_ulong(rounded) << 52);
}

/* Returns 1 + s/3 + s^2/5 and so on. Times x, that is atanh(x) for s = x^2, and atan(x) for
 * s = -x^2. */
CLF_INLINE double clf_odd_series(double s, int terms)
{
    double sum = 1.0 / (2 * terms - 1);
    CLF_UNROLL
    for (int k = terms - 2; k >= 0; k--)
        sum = sum * s + 1.0 / (2 * k + 1);
    return sum;
}

/* Returns the logarithm to base 2, to 12 digits. */
CLF_INLINE double clf_logarithm(float x)
{
    /* This splits x into a power of two and a factor from sqrt(1/2) to sqrt(2). */
    const long bits = as_long((double)x);
    const int exponent = (int)((bits - as_long(M_SQRT1_2)) >> 32) >> 20;
    const double factor = as_double(bits - ((long)exponent << 52));
    const double ratio = (factor - 1) / (factor + 1);
    const double result = exponent + 2 * M_LOG2E * ratio * clf_odd_series(ratio * ratio, 7);
    return x == 0 ? -INFINITY : x == INFINITY ? INFINITY : x > 0 ? result : NAN;
}

CLF_OVERLOAD float clf_quick_exp2(float x)
{
    return clf_power_of_two(x);
}

CLF_OVERLOAD float clf_quick_log2(float x)
{
    return clf_logarithm(x);
}

CLF_OVERLOAD float clf_quick_log(float x)
{
    return clf_logarithm(x) * M_LN2;
}

CLF_OVERLOAD float clf_quick_log10(float x)
{
    return clf_logarithm(x) * (M_LN2 / M_LN10);
}

CLF_OVERLOAD float clf_quick_pow(float x, float y)
{
    if (__builtin_constant_p(y) && y == 2)
        return x * x;
    const bool is_whole = rint(y) == y, is_odd = is_whole & (rint(y / 2) != y / 2);
    const float size = (y == 0) | (x == 1) | ((x == -1) & is_whole)
                           ? 1
                           : (float)clf_power_of_two(y * clf_logarithm(fabs(x)));
    return (x < 0) & (x > -INFINITY) & !is_whole ? NAN : is_odd ? copysign(size, x) : size;
}

CLF_OVERLOAD float clf_quick_tanh(float x)
{
    const double power = clf_power_of_two(2 * M_LOG2E * x);
    return fabs(x) < 0x1p-13f ? x : (float)((power - 1) / (power + 1));
}

/* ---- Lengths and angles --------------------------------------------------------------------- */

CLF_OVERLOAD float clf_quick_hypot(float x, float y)
{
    const float length = sqrt((double)x * x + (double)y * y);
    return (fabs(x) == INFINITY) | (fabs(y) == INFINITY) ? INFINITY : length;
}

CLF_OVERLOAD float clf_quick_atan2(float y, float x)
{
    const bool is_steep = fabs(y) > fabs(x), is_diagonal = fabs(y) == fabs(x);
    const double low = is_diagonal ? (float)(y != 0) : fabs(is_steep ? x : y);
    const double high = is_diagonal ? 1 : fabs(is_steep ? y : x);
    /* An angle above 22.5 degrees is measured from the diagonal, so that the series is short. */
    const bool is_wide = low > (M_SQRT2 - 1) * high;
    const double slope = (is_wide ? low - high : low) / (is_wide ? low + high : high);
    double angle = (is_wide ? M_PI_4 : 0) + slope * clf_odd_series(-slope * slope, 9);
    angle = is_steep ? M_PI_2 - angle : angle;
    return copysign((float)(as_int(x) < 0 ? M_PI - angle : angle), y);
}

CLF_OVERLOAD float clf_quick_atan(float x)
{
    return clf_quick_atan2(x, 1);
}

/* ---- Taking over OpenCL's names ------------------------------------------------------------- */

/* Arguments of the other types still go to the driver's functions. */
#define CLF_PASS_ON_1(name, quick, type)                                                           \
    CLF_OVERLOAD type quick(type x)                                                                \
    {                                                                                              \
        return name(x);                                                                            \
    }
#define CLF_PASS_ON_2(name, quick, type)                                                           \
    CLF_OVERLOAD type quick(type x, type y)                                                        \
    {                                                                                              \
        return name(x, y);                                                                         \
    }
#define CLF_PASS_ON_ALL_WIDTHS(count, name, quick, type)                                           \
    CLF_PASS_ON_##count(name, quick, type##2) CLF_PASS_ON_##count(name, quick, type##3)            \
        CLF_PASS_ON_##count(name, quick, type##4) CLF_PASS_ON_##count(name, quick, type##8)        \
            CLF_PASS_ON_##count(name, quick, type##16)
#define CLF_PASS_ON(count, name)                                                                   \
    CLF_PASS_ON_ALL_WIDTHS(count, name, clf_quick_##name, float)                                   \
    CLF_PASS_ON_ALL_WIDTHS(count, name, clf_quick_##name, double)                                  \
    CLF_PASS_ON_##count(name, clf_quick_##name, double)

CLF_PASS_ON(2, fmin)
CLF_PASS_ON(2, fmax)
CLF_PASS_ON(1, exp)
CLF_PASS_ON(1, exp2)
CLF_PASS_ON(1, log2)
CLF_PASS_ON(1, log)
CLF_PASS_ON(1, log10)
CLF_PASS_ON(2, pow)
CLF_PASS_ON(1, tanh)
CLF_PASS_ON(2, hypot)
CLF_PASS_ON(2, atan2)
CLF_PASS_ON(1, atan)

#undef fmin
#undef fmax
#undef exp
#undef exp2
#undef log2
#undef log
#undef log10
#undef pow
#undef tanh
#undef hypot
#undef atan2
#undef atan

#define fmin  clf_quick_fmin
#define fmax  clf_quick_fmax
#define exp   clf_quick_exp
#define exp2  clf_quick_exp2
#define log2  clf_quick_log2
#define log   clf_quick_log
#define log10 clf_quick_log10
#define pow   clf_quick_pow
#define tanh  clf_quick_tanh
#define hypot clf_quick_hypot
#define atan2 clf_quick_atan2
#define atan  clf_quick_atan

#endif
