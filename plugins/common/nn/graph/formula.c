/* What each step of a formula computes, on the host and on a device. */
#include "formula.h"

#include <math.h>

/* A comparison with NaN is false, so each choice here gives `a` if that is NaN. */
static const char *const sources[STEP_KINDS] = {
    [STEP_ABS] = "fabs(a)",
    [STEP_NEGATE] = "-a",
    [STEP_SQRT] = "sqrt(a)",
    [STEP_EXP] = "exp(a)",
    [STEP_LOG] = "log(a)",
    [STEP_ERF] = "erf(a)",
    [STEP_TANH] = "tanh(a)",
    [STEP_SIGMOID] = "1.0f / (1.0f + exp(-a))",
    [STEP_FLOOR] = "floor(a)",
    [STEP_CEIL] = "ceil(a)",
    [STEP_TRUNCATE] = "trunc(a)",
    [STEP_ADD] = "a + b",
    [STEP_JOIN] = "a + b",
    [STEP_SUBTRACT] = "a - b",
    [STEP_MULTIPLY] = "a * b",
    [STEP_DIVIDE] = "a / b",
    [STEP_POWER] = "pow(a, b)",
    [STEP_MIN] = "a > b ? b : a",
    [STEP_MAX] = "a < b ? b : a",
    [STEP_SLOPE] = "a < 0.0f ? a * b : a",
    [STEP_ELU] = "a < 0.0f ? b * (exp(a) - 1.0f) : a",
};

const char *step_source(step_kind kind)
{
    return sources[kind];
}

double step_result(step_kind kind, double a, double b)
{
    switch (kind) {
    case STEP_ABS: return fabs(a);
    case STEP_NEGATE: return -a;
    case STEP_SQRT: return sqrt(a);
    case STEP_EXP: return exp(a);
    case STEP_LOG: return log(a);
    case STEP_ERF: return erf(a);
    case STEP_TANH: return tanh(a);
    case STEP_SIGMOID: return 1 / (1 + exp(-a));
    case STEP_FLOOR: return floor(a);
    case STEP_CEIL: return ceil(a);
    case STEP_TRUNCATE: return trunc(a);
    case STEP_SUBTRACT: return a - b;
    case STEP_MULTIPLY: return a * b;
    case STEP_DIVIDE: return a / b;
    case STEP_POWER: return pow(a, b);
    case STEP_MIN: return a > b ? b : a;
    case STEP_MAX: return a < b ? b : a;
    case STEP_SLOPE: return a < 0 ? a * b : a;
    case STEP_ELU: return a < 0 ? b * expm1(a) : a;
    default: return a + b;
    }
}

double formula_result(formula f, int64_t channel, const double *samples)
{
    double results[MAX_STEPS], last = 0;
    for (int i = 0; i < f.count; i++) {
        const formula_step *s = &f.steps[i];
        last = results[i] = s->kind == STEP_LOAD     ? samples[s->a]
                            : s->kind == STEP_NUMBER ? s->number
                            : s->kind == STEP_PER_CHANNEL
                                ? s->values[channel]
                                : step_result(s->kind, results[s->a], results[s->b]);
    }
    return last;
}

int count_steps(formula f, step_kind kind)
{
    int count = 0;
    for (int i = 0; i < f.count; i++)
        count += f.steps[i].kind == kind;
    return count;
}
