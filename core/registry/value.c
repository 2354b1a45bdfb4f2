/* Parameter values, from text or from numbers, checked against the parameter's descriptor. */
#include "registry.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define WRONG(err, ...) CLF_FAIL(err, CLF_ERROR_USAGE, __VA_ARGS__)

enum { MAX_NUMBERS = 1 << 22, SHORT_LIST = 100 };

bool param_takes_lists(const clf_param *param)
{
    return param->type >= CLF_PARAM_FLOAT_AXES && param->type <= CLF_PARAM_MATRIX;
}

bool param_takes_whole_numbers(const clf_param *param)
{
    return param->type == CLF_PARAM_INT || param->type == CLF_PARAM_INT_AXES ||
           param->type == CLF_PARAM_INT_LIST || param->type == CLF_PARAM_BOOL;
}

clf_status check_number(const clf_param *param, double number, clf_error *err)
{
    const bool whole = param_takes_whole_numbers(param);
    double min = param->min, max = param->max;
    if (param->type == CLF_PARAM_BOOL) {
        min = 0;
        max = 1;
    } else if (min == 0 && max == 0) {
        max = whole ? (double)INT32_MAX : (double)FLT_MAX;
        min = -max;
    }
    if (!isfinite(number))
        return WRONG(err, "%s must be finite, not %g", param->name, number);
    if (number < min || number > max)
        return WRONG(err, "%s must be from %.10g to %.10g, not %.10g", param->name, min, max,
                     number);
    if (whole && number != floor(number))
        return WRONG(err, "%s must be a whole number, not %.10g", param->name, number);
    return CLF_OK;
}

static clf_status check_count(const clf_param *param, size_t count, clf_error *err)
{
    const bool per_axis = param->type == CLF_PARAM_FLOAT_AXES || param->type == CLF_PARAM_INT_AXES;
    if (!param_takes_lists(param) && count != 1)
        return WRONG(err, "%s takes one number; the decimal mark is a point", param->name);
    if (per_axis && count > CLF_AXES)
        return WRONG(err, "%s takes at most three numbers, for x, y and z", param->name);
    if (count > MAX_NUMBERS)
        return WRONG(err, "%s is past the limit of %d numbers", param->name, MAX_NUMBERS);
    return CLF_OK;
}

static clf_status check_list(const clf_param *param, clf_value *value, clf_error *err)
{
    CLF_TRY(check_count(param, value->count, err));
    if (param->type != CLF_PARAM_MATRIX && (size_t)value->extent[CLF_X] != value->count)
        return WRONG(err, "%s has no rows, so '/' cannot be used; write fractions as decimals",
                     param->name);
    for (size_t i = 0; i < value->count; i++)
        CLF_TRY(check_number(param, value->list[i], err));
    value->number = value->list[0];
    value->given = true;
    return CLF_OK;
}

static const char *skip_blanks(const char *at)
{
    while (is_blank(*at))
        at++;
    return at;
}

/* Checks that the row or plane that has just ended is as long as the earlier ones, and resets
 * `*length` for the next. */
static clf_status end_group(const clf_param *param, const char *what, int64_t *expected,
                            int64_t *length, clf_error *err)
{
    if (*expected && *expected != *length)
        return WRONG(err, "the %s of %s differ in length: %d, then %d", what, param->name,
                     (int)*expected, (int)*length);
    *expected = *length;
    *length = 0;
    return CLF_OK;
}

/* Counts a list's numbers by their separators. The count is exact for a correct list, and is never
 * less than what parse_numbers reads from a faulty one. */
static size_t count_numbers(const char *at)
{
    size_t count = 1;
    for (; *at; at++)
        count += *at == ',' || (*at == '/' && at[1] != '/');
    return count;
}

static clf_status parse_numbers(const clf_param *param, const char *at, arena *memory,
                                clf_value *value, clf_error *err)
{
    /* A long list is refused before it takes memory. A short one is parsed first, because a word
     * that is no number is then the likelier mistake, and gives the better message. */
    const size_t most = count_numbers(at);
    if (most > SHORT_LIST)
        CLF_TRY(check_count(param, most, err));
    double *list = arena_allocate(memory, most, sizeof *list);
    if (!list)
        return OUT_OF_MEMORY(err);
    value->list = list;

    int64_t columns = 0, rows = 0;
    for (;; at++) {
        const char *start = skip_blanks(at);
        const double number = os_parse_double(start, &at);
        const bool parsed = at != start;
        at = skip_blanks(at);
        if (!parsed || !strchr(",/", *at)) {
            const int length = (int)clf_min((int64_t)strcspn(start, ",/"), 40);
            return length ? WRONG(err, "%s needs a number, not '%.*s'", param->name, length, start)
                          : WRONG(err, "%s lacks a number", param->name);
        }
        list[value->count++] = number;
        columns++;
        if (*at == ',')
            continue;
        CLF_TRY(end_group(param, "rows", &value->extent[CLF_X], &columns, err));
        rows++;
        if (at[0] == '/' && at[1] != '/')
            continue;
        CLF_TRY(end_group(param, "planes", &value->extent[CLF_Y], &rows, err));
        value->extent[CLF_Z]++;
        if (!*at++)
            return check_list(param, value, err);
    }
}

static clf_status parse_choice(const clf_param *param, const char *choices, const char *word,
                               arena *memory, clf_value *value, clf_error *err)
{
    const char *names[MAX_CHOICES], *item;
    size_t count = 0, length;
    for (; count < MAX_CHOICES && next_item(&choices, '|', &item, &length); count++) {
        names[count] = arena_string(memory, item, length);
        if (!names[count])
            return OUT_OF_MEMORY(err);
        if (same_name(names[count], word)) {
            *value = (clf_value){.given = true, .number = (double)count, .text = names[count]};
            return CLF_OK;
        }
    }
    error_unknown(err, "unknown value", word, names, count);
    return error_within(err, CLF_ERROR_USAGE, param->name);
}

clf_status value_from_text(const clf_param *param, const char *string, arena *memory,
                           clf_value *value, clf_error *err)
{
    *value = (clf_value){0};
    switch (param->type) {
    case CLF_PARAM_TEXT:
    case CLF_PARAM_FORMULA:
        value->given = true;
        value->text = arena_string(memory, string, strlen(string));
        return value->text ? CLF_OK : OUT_OF_MEMORY(err);
    case CLF_PARAM_CHOICE: return parse_choice(param, param->choices, string, memory, value, err);
    case CLF_PARAM_BOOL:
        CLF_TRY(parse_choice(param, "false|true|no|yes|off|on|0|1", string, memory, value, err));
        value->number = fmod(value->number, 2); /* The words alternate between false and true. */
        return CLF_OK;
    default: return parse_numbers(param, string, memory, value, err);
    }
}

clf_status value_from_numbers(const clf_param *param, const clf_arg *arg, arena *memory,
                              clf_value *value, clf_error *err)
{
    if (param->type == CLF_PARAM_TEXT || param->type == CLF_PARAM_FORMULA ||
        param->type == CLF_PARAM_CHOICE)
        return WRONG(err, "%s takes text, not numbers", param->name);
    const size_t count = arg->count ? arg->count : 1;
    const size_t columns = arg->columns ? arg->columns : count;
    const size_t rows = arg->rows ? arg->rows : count / columns;
    CLF_TRY(check_count(param, count, err));
    if (rows == 0 || count % columns || count / columns % rows)
        return WRONG(err, "the %zu numbers of %s do not fill its rows and columns", count,
                     param->name);
    double *list = arena_allocate(memory, count, sizeof *list);
    if (!list)
        return OUT_OF_MEMORY(err);
    *value = (clf_value){
        .list = memcpy(list, arg->numbers, count * sizeof *list),
        .count = count,
        .extent = {(int64_t)columns, (int64_t)rows, (int64_t)(count / columns / rows)},
    };
    return check_list(param, value, err);
}
