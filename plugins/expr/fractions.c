/* Works out whether a formula may give fractions, which an integer type would round away. */
#include "formula.h"

#include <math.h>

/* This is what is known of a term without its images' samples. */
typedef struct knowledge {
    bool is_whole, is_constant, is_unsigned;
    double value; /* of a constant */
} knowledge;

static knowledge of_constant(double value)
{
    return (knowledge){.is_whole = !isfinite(value) || value == floor(value),
                       .is_constant = true,
                       .is_unsigned = value >= 0,
                       .value = value};
}

/* The variables after the images are positions and extents. */
static knowledge of_variable(const clf_stage *stage, variable v)
{
    const clf_type type = (int)v < IMAGES ? stage->in[v]->type : CLF_U16;
    return (knowledge){.is_whole = !clf_type_is_float(type),
                       .is_unsigned = type == CLF_U8 || type == CLF_U16};
}

static knowledge of_operation(const term *t, const knowledge *earlier)
{
    knowledge in[MAX_OPERANDS] = {0};
    bool are_whole = true;
    for (int k = 0; k < t->operation->operands; k++) {
        in[k] = earlier[t->operands[k]];
        are_whole &= in[k].is_whole;
    }
    const bool is_whole[] = {
        [REAL] = false,
        [WHOLE] = true,
        [ALIKE] = are_whole,
        [CHOICE] = in[1].is_whole && in[2].is_whole,
        [QUOTIENT] = in[0].is_whole && in[1].is_constant && of_constant(1 / in[1].value).is_whole,
        [POWER] = are_whole && in[1].is_unsigned,
    };
    return (knowledge){.is_whole = is_whole[t->operation->result]};
}

bool may_give_fractions(const clf_stage *stage, const formula *f)
{
    knowledge known[MAX_TERMS] = {0};
    for (int i = 0; i < f->count; i++) {
        const term *t = &f->terms[i];
        known[i] = t->kind == NUMBER     ? of_constant(t->number)
                   : t->kind == VARIABLE ? of_variable(stage, t->variable)
                                         : of_operation(t, known);
    }
    return !known[f->result].is_whole;
}
