/* `expr`, the pointwise filter that computes a formula of up to three images. Its OpenCL C is
 * written from the parsed terms, so none of the user's text reaches the compiler. */
#include "formula.h"

#include <stdio.h>
#include <string.h>

enum { LINE_BYTES = 80 }; /* No line of the generated code is longer. */

static const char *const variable_code[VARIABLES] = {"value",
                                                     "p.b",
                                                     "p.c",
                                                     "p.clf_position.x",
                                                     "p.clf_position.y",
                                                     "p.clf_position.z",
                                                     "p.clf_channel",
                                                     "p.clf_extent.x",
                                                     "p.clf_extent.y",
                                                     "p.clf_extent.z",
                                                     "p.clf_channels"};

/* Appends the expression of one term, and returns the new end. A number is written as its bits,
 * which is exact in any locale. */
static char *write_term(char *end, const term *t)
{
    uint32_t bits;
    memcpy(&bits, &t->number, sizeof bits);
    if (t->kind == NUMBER)
        return end + sprintf(end, "as_float(0x%08xu)", bits);
    if (t->kind == VARIABLE)
        return end + sprintf(end, "%s", variable_code[t->variable]);
    for (const char *code = t->operation->code; *code; code++)
        if (*code == '$')
            end += sprintf(end, "t%d", t->operands[*++code - '1']);
        else
            *end++ = *code;
    return end;
}

static const char *write_function(const clf_stage *stage, const formula *f)
{
    char *code = clf_allocate(stage, (size_t)f->count + 2, LINE_BYTES);
    if (!code)
        return NULL;
    char *end = code + sprintf(code, "CLF_INLINE float expr(float value, expr_params p)\n{\n");
    for (int i = 0; i < f->count; i++) {
        end += sprintf(end, "const float t%d = ", i);
        end = write_term(end, &f->terms[i]);
        end += sprintf(end, ";\n");
    }
    sprintf(end, "return t%d;\n}\n", f->result);
    return code;
}

static void configure(clf_stage *stage)
{
    const clf_value *type = clf_param_value(stage, "type");
    if (type->given)
        stage->out[0]->type = (clf_type)(CLF_U8 + (int)type->number);
    formula *f = stage->state = clf_allocate(stage, 1, sizeof *f);
    if (!f || !parse_formula(stage, clf_param_value(stage, "f")->text, f))
        return;
    stage->generated = write_function(stage, f);
    const char *stored = clf_type_name(stage->out[0]->type);
    if (!type->given && !clf_type_is_float(stage->out[0]->type) && may_give_fractions(stage, f))
        clf_warn(stage,
                 "it rounds its result to %s, which is the type of a; give type=f32 to keep the "
                 "fractions, or type=%s if rounding is meant",
                 stored, stored);
}

/* Computes a formula in plain C. Each term is rounded to float as on a device, because a function
 * such as floor can turn the least difference into a large one. `values` is scratch memory. */
static double evaluate(const formula *f, const double variables[VARIABLES], double *values)
{
    for (int i = 0; i < f->count; i++) {
        const term *t = &f->terms[i];
        double operands[MAX_OPERANDS];
        for (int k = 0; k < MAX_OPERANDS; k++)
            operands[k] = values[t->operands[k]];
        values[i] = t->kind == NUMBER     ? t->number
                    : t->kind == VARIABLE ? variables[t->variable]
                                          : (float)t->operation->reference(operands);
    }
    return values[f->result];
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    double values[MAX_TERMS] = {0}, variables[VARIABLES] = {[CHANNELS] = (double)out->channels};
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        const clf_site site = clf_array_site(out, i);
        for (int port = 0; port < IMAGES; port++)
            if (in[port].samples)
                variables[A + port] =
                    in[port].samples[in[port].channels > 1 ? i : i / out->channels];
        for (int axis = 0; axis < CLF_AXES; axis++) {
            variables[X + axis] = (double)site.at[axis];
            variables[WIDTH + axis] = (double)out->extent[axis];
        }
        variables[CHANNEL] = (double)site.channel;
        out->samples[i] = evaluate(stage->state, variables, values);
    }
}

static const clf_filter expr_filter = {
    .name = "expr",
    .summary = "Computes a formula of up to three images and the position",
    .notes =
        "In a formula, a, b and c are the images' samples; x, y, z and channel are the position; "
        "and width, height, depth and channels are the extents. It can use + - * / % ^, "
        "comparisons that give 0 or 1, and, or, not, c ? a : b, and functions such as abs, min, "
        "clamp, sqrt, exp, log and sin. It is computed in float, and NaN spreads as in NumPy.",
    .params =
        (const clf_param[]){
            {.name = "f", .type = CLF_PARAM_FORMULA, .help = "the formula, such as 2*a-b"},
            {.name = "type",
             .type = CLF_PARAM_CHOICE,
             .help = "the result's type; without it, that of a",
             .optional = true,
             .choices = "u8|u16|i16|f16|f32"},
            {0},
        },
    .inputs =
        (const clf_port[]){
            {.name = "a", .help = "the first image"},
            {.name = "b",
             .help = "an image of the same size, with as many channels or with one",
             .optional = true},
            {.name = "c", .help = "a third image, under the same rule", .optional = true},
            {0},
        },
    .configure = configure,
    .pointwise = "expr.cl",
    .reference = reference,
    .examples =
        (const clf_example[]){
            {.args = "f=2*a-b b=@side"},
            {.args = "f='a > c ? sqrt(abs(a)) : x % 3 + y / height - channel' c=@side type=f32"},
            {.args = "f=clamp(a, 0, 99) * z / depth type=f32", .rank = 3},
            {0},
        },
};

CLF_PLUGIN(&expr_filter);
