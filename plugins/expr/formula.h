/* A formula as a list of terms, each of which comes after its operands. */
#ifndef FORMULA_H
#define FORMULA_H

#include <clfilter/plugin.h>

enum { MOST_TERMS = 1000, MOST_OPERANDS = 3, IMAGES = 3 };

/* The images come first, in the order of their ports. */
typedef enum variable {
    A,
    B,
    C,
    X,
    Y,
    Z,
    CHANNEL,
    WIDTH,
    HEIGHT,
    DEPTH,
    CHANNELS,
    VARIABLES
} variable;

typedef struct operation {
    const char *name; /* a function's, or an operator's mark */
    int operands;
    const char *code; /* OpenCL C, in which $1 to $3 stand for the operands */
    double (*reference)(const double *operands);
} operation;

typedef enum term_kind { NUMBER, VARIABLE, OPERATION } term_kind;

typedef struct term {
    term_kind kind;
    float number;
    variable variable;
    const operation *operation;
    int operands[MOST_OPERANDS];
} term;

typedef struct formula {
    term terms[MOST_TERMS];
    int count, result;
} formula;

/* operations.c. The list ends with a zeroed entry. */
extern const operation operations[];

/* parse.c: on a mistake it fails the stage, with a message that points at it. */
bool parse_formula(const clf_stage *stage, const char *text, formula *parsed);

#endif
