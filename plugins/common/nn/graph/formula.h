/* A formula computes one sample of a tensor from samples of other tensors. It is a list of steps,
 * each of which may use the results of earlier ones, and the last step gives the result. */
#ifndef NN_FORMULA_H
#define NN_FORMULA_H

#include <clfilter/plugin.h>

enum { MAX_STEPS = 48 };

typedef enum step_kind {
    /* These steps use no earlier one. */
    STEP_LOAD,        /* the sample of the operation's source number `a` */
    STEP_NUMBER,      /* `number` */
    STEP_PER_CHANNEL, /* the entry of `values` for the sample's channel */
    /* These use the result of step `a`. */
    STEP_ABS,
    STEP_NEGATE,
    STEP_SQRT,
    STEP_EXP,
    STEP_LOG,
    STEP_ERF,
    STEP_TANH,
    STEP_SIGMOID,
    STEP_FLOOR,
    STEP_CEIL,
    STEP_TRUNCATE,
    /* These use the results of steps `a` and `b`. */
    STEP_ADD,
    STEP_JOIN, /* a sum of two parts of a concatenation, each of which is 0 where the other lies */
    STEP_SUBTRACT,
    STEP_MULTIPLY,
    STEP_DIVIDE,
    STEP_POWER,
    STEP_MIN,   /* This keeps a NaN in a, as the next step does. */
    STEP_MAX,   /* With b = 0, this is a ReLU. */
    STEP_SLOPE, /* a, multiplied by b where it is negative */
    STEP_ELU,   /* a, or b * (exp(a) - 1) where a is negative */
    STEP_KINDS
} step_kind;

typedef struct formula_step {
    step_kind kind;
    int a, b;
    float number;
    const float *values;
} formula_step;

typedef struct formula {
    const formula_step *steps;
    int count;
} formula;

/* Returns how many earlier results a step of this kind uses. */
static inline int step_arity(step_kind kind)
{
    return kind >= STEP_ADD ? 2 : kind >= STEP_ABS;
}

/* Returns the result of a step that uses earlier results, which are `a` and `b`. */
double step_result(step_kind kind, double a, double b);

/* Returns a formula's result in one channel. `samples` has an entry for each source. */
double formula_result(formula f, int64_t channel, const double *samples);

/* Returns how many of a formula's steps are of this kind. */
int count_steps(formula f, step_kind kind);

/* Returns OpenCL C for a step that uses earlier results, in terms of the vectors `a` and `b`. */
const char *step_source(step_kind kind);

#endif
