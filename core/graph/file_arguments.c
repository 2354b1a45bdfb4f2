/* Hands the arguments of a pipeline file on to its stages.
 *
 * A value is never pasted into the pipeline's text, so it cannot change how that is parsed. Only a
 * formula takes values as text. They are then numbers that this file prints, or whole formulas.
 */
#include "graph.h"

#include <stdlib.h>
#include <string.h>

static clf_status find_file_param(const filter *owner, const char *name, int *index, clf_error *err)
{
    *index = find_param(owner, name);
    if (*index >= 0)
        return CLF_OK;
    if (find_input(owner, name) >= 0)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "%s is an image, so pass it on as in b=@%s", name,
                        name);
    const char *names[MAX_PARAMS];
    for (int i = 0; i < owner->param_count; i++)
        names[i] = owner->about.params[i].name;
    error_unknown(err, "the header declares no parameter", name, names, (size_t)owner->param_count);
    return CLF_ERROR_USAGE;
}

/* Serves $NAME.type. Filters that compute turn 32-bit integers into f32, and so does this. */
static clf_status input_type(const file_arguments *given, const char *reference, const char *dot,
                             clf_arg *arg, clf_error *err)
{
    char name[MAX_NAME_BYTES + 1];
    snprintf(name, sizeof name, "%.*s", (int)(dot - reference), reference);
    const int port = find_input(given->filter, name);
    if (port < 0 || !same_name(dot, ".type"))
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "$%s is unknown; the type of an input is written as in $in.type",
                        reference);
    const clf_type type = given->types[port];
    if (type)
        arg->text = clf_type_name(clf_type_is_int32(type) ? CLF_F32 : type);
    return CLF_OK;
}

clf_status refuse_partial_reference(const char *name, clf_error *err)
{
    return CLF_FAIL(
        err, CLF_ERROR_USAGE,
        "a $name must be the whole value of %s, with no quotes or braces. Only a formula "
        "can compute with it; for several numbers, declare it per axis or as a list",
        name);
}

clf_status file_argument(const file_arguments *given, const char *reference, clf_arg *arg,
                         clf_error *err)
{
    if (reference[strspn(reference, NAME_CHARACTERS ".")])
        return refuse_partial_reference(arg->name, err);
    const char *dot = strchr(reference, '.');
    if (dot)
        return input_type(given, reference, dot, arg, err);
    int index;
    CLF_TRY(find_file_param(given->filter, reference, &index, err));
    const clf_value *value = &given->values[index];
    if (!value->given)
        return CLF_OK;
    if (value->node) {
        arg->image = value->node;
    } else if (given->filter->about.params[index].type == CLF_PARAM_BOOL) {
        arg->numbers = &value->number;
    } else if (value->count) {
        arg->numbers = value->list;
        arg->count = value->count;
        arg->columns = (size_t)value->extent[CLF_X];
        arg->rows = (size_t)value->extent[CLF_Y];
    } else {
        arg->text = value->text;
    }
    return CLF_OK;
}

/* Appends a number with all its digits, and with a point whatever the host's locale. */
static void append_number(text *out, double number)
{
    char printed[64];
    snprintf(printed, sizeof printed, "%.17g", number);
    const size_t whole = strspn(printed, "0123456789+-e");
    const char *fraction = printed + whole + strcspn(printed + whole, "0123456789");
    text_format(out, "(%.*s%s%s)", (int)whole, printed, *fraction ? "." : "", fraction);
}

/* A formula whose parentheses do not match could reach out of those that are put around it. */
static bool is_balanced(const char *formula)
{
    int depth = 0;
    for (; *formula && depth >= 0; formula++)
        depth += (*formula == '(') - (*formula == ')');
    return depth == 0;
}

static clf_status append_value(const file_arguments *given, const char *name, text *out,
                               clf_error *err)
{
    int index;
    CLF_TRY(find_file_param(given->filter, name, &index, err));
    const clf_param *param = &given->filter->about.params[index];
    const clf_value *value = &given->values[index];
    if (param->type > CLF_PARAM_CHOICE && param->type != CLF_PARAM_FORMULA)
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "$%s must be a single number or a formula to stand in a formula", name);
    if (!value->given)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "%s= is missing (%s)", name, param->help);
    if (value->node)
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "%s stands in a formula and cannot change from run to run, so give it a "
                        "value",
                        name);
    if (param->type != CLF_PARAM_FORMULA)
        append_number(out, value->number);
    else if (is_balanced(value->text))
        text_format(out, "(%s)", value->text);
    else
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the parentheses in %s do not match", name);
    return CLF_OK;
}

static clf_status append_formula(const file_arguments *given, const char *rest, text *out,
                                 clf_error *err)
{
    enum { MAX_FORMULA_BYTES = 1 << 20 };
    for (const char *mark; (mark = strchr(rest, '$'));) {
        const size_t length = strspn(mark + 1, NAME_CHARACTERS);
        char name[MAX_NAME_BYTES + 2];
        snprintf(name, sizeof name, "%.*s", (int)length, mark + 1);
        text_append(out, rest, (size_t)(mark - rest));
        CLF_TRY(append_value(given, name, out, err));
        if (out->length > MAX_FORMULA_BYTES)
            return CLF_FAIL(err, CLF_ERROR_USAGE, "the formula grows past the limit of 1 MiB");
        rest = mark + 1 + length;
    }
    text_append(out, rest, strlen(rest));
    return out->failed ? OUT_OF_MEMORY(err) : CLF_OK;
}

clf_status fill_in_formula(const file_arguments *given, const char **formula, arena *memory,
                           clf_error *err)
{
    text filled = {0};
    clf_status status = append_formula(given, *formula, &filled, err);
    if (!status && !(*formula = arena_string(memory, filled.chars, filled.length)))
        status = OUT_OF_MEMORY(err);
    free(filled.chars);
    return status;
}
