/* `expr`, the pointwise filter that computes a formula of up to three images. Its OpenCL C is
 * written from the parsed terms, so none of the user's text reaches the compiler. */
#include "formula.h"

#include <stdio.h>
#include <string.h>

enum {
    LINE_BYTES = 80,  /* No line of the generated code is longer. */
    MAX_NUMBERS = 64, /* A stage can hand this many numbers to its function. */
};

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

/* Appends the expression of a number, and returns the new end. The number becomes one of the
 * stage's `numbers`, so that another value needs no new program. Once those are full, it is written
 * as its bits, which is exact in any locale. */
static char *write_number(char *end, float number, clf_stage *stage, float *numbers)
{
    if (stage->number_count < MAX_NUMBERS) {
        numbers[stage->number_count] = number;
        return end + sprintf(end, "p.clf_numbers[%zu]", stage->number_count++);
    }
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return end + sprintf(end, "as_float(0x%08xu)", bits);
}

/* Appends the expression of a variable or an operation, and returns the new end. */
static char *write_term(char *end, const term *t)
{
    if (t->kind == VARIABLE)
        return end + sprintf(end, "%s", variable_code[t->variable]);
    for (const char *code = t->operation->code; *code; code++)
        if (*code == '$')
            end += sprintf(end, "t%d", t->operands[*++code - '1']);
        else
            *end++ = *code;
    return end;
}

static void write_function(clf_stage *stage, const formula *f)
{
    char *code = clf_allocate(stage, (size_t)f->count + 2, LINE_BYTES);
    float *numbers = clf_allocate(stage, MAX_NUMBERS, sizeof *numbers);
    if (!code || !numbers)
        return;
    stage->generated = code;
    stage->numbers = numbers;
    char *end = code + sprintf(code, "CLF_INLINE float expr(float value, expr_params p)\n{\n");
    for (int i = 0; i < f->count; i++) {
        end += sprintf(end, "const float t%d = ", i);
        const term *t = &f->terms[i];
        end = t->kind == NUMBER ? write_number(end, t->number, stage, numbers) : write_term(end, t);
        end += sprintf(end, ";\n");
    }
    sprintf(end, "return t%d;\n}\n", f->result);
}

static void configure(clf_stage *stage)
{
    const clf_value *type = clf_param_value(stage, "type");
    if (type->given)
        stage->out[0]->type = (clf_type)(CLF_U8 + (int)type->number);
    formula *f = stage->state = clf_allocate(stage, 1, sizeof *f);
    if (!f || !parse_formula(stage, clf_param_value(stage, "f")->text, f))
        return;
    write_function(stage, f);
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
        "clamp, sqrt, exp, log and sin. It is computed in float, and NaN spreads as in NumPy. "
        "An image with an extent of 1 is broadcast along that axis, so one flat field serves a "
        "whole stack. Formulas that differ only in their numbers share a kernel, except that the "
        "powers 2, 3 and 4 each have their own.",
    .params =
        (const clf_param[]){
            {.name = "f", .type = CLF_PARAM_FORMULA, .help = "the formula, such as 2*a-b"},
            {.name = "type",
             .type = CLF_PARAM_CHOICE,
             .help = "the result's type; without it, that of a",
             .optional = true,
             .choices = "u8|u16|i16|f16|f32|u32|i32"},
            {0},
        },
    .inputs =
        (const clf_port[]){
            {.name = "a", .help = "the first image"},
            {.name = "b",
             .help = "an image of the same size or one that broadcasts, with as many channels or "
                     "with one",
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
            {.args = "f=a-b b=@side", .rank = 3, .side_extent = {0, 0, 1}},
            {0},
        },
};

CLF_PLUGIN(&expr_filter);
