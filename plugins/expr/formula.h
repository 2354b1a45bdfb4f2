/* A parsed formula. It is a list of terms, each of which comes after its operands. */
#ifndef FORMULA_H
#define FORMULA_H

#include <clfilter/plugin.h>

enum { MAX_TERMS = 1000, MAX_OPERANDS = 3, IMAGES = 3 };

/* The names that a formula can read. The images come first, in the order of their ports. */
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

/* This says when an operation's result is sure to be a whole number. */
typedef enum result_kind {
    REAL,     /* never */
    WHOLE,    /* always */
    ALIKE,    /* if all its operands are */
    CHOICE,   /* if its last two operands are */
    QUOTIENT, /* if the dividend is, and the divisor is a constant such as 1 or 0.5 */
    POWER,    /* if both operands are, and the exponent cannot be negative */
} result_kind;

/* An operator or a function. */
typedef struct operation {
    const char *name; /* A function's name, or an operator's symbol. */
    int operands;
    result_kind result;
    const char *code; /* This is OpenCL C in which $1 to $3 stand for the operands. */
    double (*reference)(const double *operands);
} operation;

typedef enum term_kind { NUMBER, VARIABLE, OPERATION } term_kind;

/* `kind` says which fields are used. The operands are the numbers of earlier terms. */
typedef struct term {
    term_kind kind;
    float number;
    variable variable;
    const operation *operation;
    int operands[MAX_OPERANDS];
} term;

typedef struct formula {
    term terms[MAX_TERMS];
    int count, result;
} formula;

/* All the operations, ending with a zeroed entry. operations.c defines them. */
extern const operation operations[];

/* Parses `text` into a zeroed formula. On a mistake it fails the stage, with a message that points
 * at the place, and returns false. */
bool parse_formula(const clf_stage *stage, const char *text, formula *parsed);

/* Returns whether a formula may give fractions, for the types of the stage's images. */
bool may_give_fractions(const clf_stage *stage, const formula *f);

#endif
