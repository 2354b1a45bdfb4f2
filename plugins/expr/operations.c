/* The operators and functions of a formula, each in OpenCL C for the kernel and in plain C for the
 * reference. Their meanings follow NumPy. */
#include "formula.h"

#include <math.h>

static double least(double a, double b)
{
    return a < b || isnan(a) ? a : b;
}

static double most(double a, double b)
{
    return a > b || isnan(a) ? a : b;
}

static double modulo(double value, double period)
{
    const double rest = fmod(value, period);
    return rest != 0 && (rest < 0) != (period < 0) ? rest + period : rest;
}

/* Each row has an identifier, the name in a formula, the number of operands, the kind of result,
 * the OpenCL C, and the plain C on the operands `v`. The table is expanded twice: to define a C
 * function for each row, and to list the rows. */
// clang-format off
#define OPERATIONS(ONE)                                                                            \
    ONE(add,       "+",     2, ALIKE,    "$1 + $2",                 v[0] + v[1])                   \
    ONE(subtract,  "-",     2, ALIKE,    "$1 - $2",                 v[0] - v[1])                   \
    ONE(negate,    "-",     1, ALIKE,    "-$1",                     -v[0])                         \
    ONE(multiply,  "*",     2, ALIKE,    "$1 * $2",                 v[0] * v[1])                   \
    ONE(divide,    "/",     2, QUOTIENT, "clf_divide($1, $2)",      v[0] / v[1])                   \
    ONE(modulo,    "%",     2, ALIKE,    "expr_modulo($1, $2)",     modulo(v[0], v[1]))            \
    ONE(less,      "<",     2, WHOLE,    "$1 < $2",                 v[0] < v[1])                   \
    ONE(at_most,   "<=",    2, WHOLE,    "$1 <= $2",                v[0] <= v[1])                  \
    ONE(greater,   ">",     2, WHOLE,    "$1 > $2",                 v[0] > v[1])                   \
    ONE(at_least,  ">=",    2, WHOLE,    "$1 >= $2",                v[0] >= v[1])                  \
    ONE(equal,     "==",    2, WHOLE,    "$1 == $2",                v[0] == v[1])                  \
    ONE(unequal,   "!=",    2, WHOLE,    "$1 != $2",                v[0] != v[1])                  \
    ONE(both,      "&&",    2, WHOLE,    "($1 != 0) & ($2 != 0)",   v[0] != 0 && v[1] != 0)        \
    ONE(either,    "||",    2, WHOLE,    "($1 != 0) | ($2 != 0)",   v[0] != 0 || v[1] != 0)        \
    ONE(is_zero,   "!",     1, WHOLE,    "$1 == 0",                 v[0] == 0)                     \
    ONE(where,     "where", 3, CHOICE,   "$1 != 0 ? $2 : $3",       v[0] != 0 ? v[1] : v[2])       \
    ONE(min,       "min",   2, ALIKE,    "expr_least($1, $2)",      least(v[0], v[1]))             \
    ONE(max,       "max",   2, ALIKE,    "expr_most($1, $2)",       most(v[0], v[1]))              \
    ONE(clamp,     "clamp", 3, ALIKE,    "expr_clamp($1, $2, $3)",  least(most(v[0], v[1]), v[2])) \
    ONE(clip,      "clip",  3, ALIKE,    "expr_clamp($1, $2, $3)",  least(most(v[0], v[1]), v[2])) \
    ONE(mix,       "mix",   3, ALIKE,    "$1 + ($2 - $1) * $3",     v[0] + (v[1] - v[0]) * v[2])   \
    ONE(abs,       "abs",   1, ALIKE,    "fabs($1)",                fabs(v[0]))                    \
    ONE(sign,      "sign",  1, WHOLE,    "$1 > 0 ? 1 : $1 < 0 ? -1 : $1",                          \
        v[0] > 0 ? 1 : v[0] < 0 ? -1 : v[0])                                                       \
    ONE(floor,     "floor", 1, WHOLE,    "floor($1)",               floor(v[0]))                   \
    ONE(ceil,      "ceil",  1, WHOLE,    "ceil($1)",                ceil(v[0]))                    \
    ONE(trunc,     "trunc", 1, WHOLE,    "trunc($1)",               trunc(v[0]))                   \
    ONE(round,     "round", 1, WHOLE,    "rint($1)",                rint(v[0]))                    \
    ONE(sqrt,      "sqrt",  1, REAL,     "clf_square_root($1)",     sqrt(v[0]))                    \
    ONE(cbrt,      "cbrt",  1, REAL,     "cbrt($1)",                cbrt(v[0]))                    \
    ONE(pow,       "pow",   2, POWER,    "pow($1, $2)",             pow(v[0], v[1]))               \
    ONE(hypot,     "hypot", 2, REAL,     "hypot($1, $2)",           hypot(v[0], v[1]))             \
    ONE(exp,       "exp",   1, REAL,     "exp($1)",                 exp(v[0]))                     \
    ONE(exp2,      "exp2",  1, REAL,     "exp2($1)",                exp2(v[0]))                    \
    ONE(expm1,     "expm1", 1, REAL,     "expm1($1)",               expm1(v[0]))                   \
    ONE(log,       "log",   1, REAL,     "log($1)",                 log(v[0]))                     \
    ONE(log2,      "log2",  1, REAL,     "log2($1)",                log2(v[0]))                    \
    ONE(log10,     "log10", 1, REAL,     "log10($1)",               log10(v[0]))                   \
    ONE(log1p,     "log1p", 1, REAL,     "log1p($1)",               log1p(v[0]))                   \
    ONE(sin,       "sin",   1, REAL,     "sin($1)",                 sin(v[0]))                     \
    ONE(cos,       "cos",   1, REAL,     "cos($1)",                 cos(v[0]))                     \
    ONE(tan,       "tan",   1, REAL,     "tan($1)",                 tan(v[0]))                     \
    ONE(asin,      "asin",  1, REAL,     "asin($1)",                asin(v[0]))                    \
    ONE(acos,      "acos",  1, REAL,     "acos($1)",                acos(v[0]))                    \
    ONE(atan,      "atan",  1, REAL,     "atan($1)",                atan(v[0]))                    \
    ONE(atan2,     "atan2", 2, REAL,     "atan2($1, $2)",           atan2(v[0], v[1]))             \
    ONE(sinh,      "sinh",  1, REAL,     "sinh($1)",                sinh(v[0]))                    \
    ONE(cosh,      "cosh",  1, REAL,     "cosh($1)",                cosh(v[0]))                    \
    ONE(tanh,      "tanh",  1, REAL,     "tanh($1)",                tanh(v[0]))                    \
    ONE(isnan,     "isnan", 1, WHOLE,    "$1 != $1",                isnan(v[0]) != 0)              \
    ONE(isinf,     "isinf", 1, WHOLE,    "fabs($1) == INFINITY",    isinf(v[0]) != 0)              \
    ONE(isfinite,  "isfinite", 1, WHOLE,    "fabs($1) < INFINITY",     isfinite(v[0]) != 0)

#define DEFINE(id, name, operands, result, code, value)                                            \
    static double reference_##id(const double *v) { return value; }
#define LIST(id, name, operands, result, code, value)                                              \
    {name, operands, result, code, reference_##id},

OPERATIONS(DEFINE)

const operation operations[] = {OPERATIONS(LIST) {0}};
// clang-format on
