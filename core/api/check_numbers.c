/* Checks the numbers that the host gives for one run, as the graph checks any other argument. */
#include "api.h"

/* Finds the index among the named values of the number that an argument sets. */
static clf_status find_number(const named_values *named, const char *name, size_t *index,
                              clf_error *err)
{
    const char *names[MAX_NAMED_VALUES];
    size_t count = 0;
    for (*index = 0; *index < named->count; ++*index) {
        const named_value *value = &named->at[*index];
        if (value->data)
            continue;
        if (same_name(value->name, name))
            return CLF_OK;
        names[count++] = value->name;
    }
    if (count == 0)
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "the graph has no number called '%s'; declare it with clf_graph_number",
                        name);
    error_unknown(err, "the graph has no number called", name, names, count);
    return CLF_ERROR_USAGE;
}

static clf_status read_number(const clf_arg *arg, double *number, clf_error *err)
{
    const clf_param any_float = {.name = arg->name, .type = CLF_PARAM_FLOAT};
    arena memory = {0};
    clf_value value = {0};
    const clf_status status = arg->text
                                  ? value_from_text(&any_float, arg->text, &memory, &value, err)
                                  : value_from_numbers(&any_float, arg, &memory, &value, err);
    arena_free(&memory);
    *number = value.number;
    return status;
}

clf_status check_run_numbers(const model *m, const clf_arg *args, size_t count,
                             run_numbers *numbers, clf_error *err)
{
    bool is_given[MAX_NAMED_VALUES] = {false};
    *numbers = initial_numbers(m);
    for (size_t i = 0; i < count; i++) {
        const bool has_one_form = args && (args[i].text != NULL) != (args[i].numbers != NULL);
        if (!has_one_form || !args[i].name || args[i].image)
            return CLF_FAIL(err, CLF_ERROR_USAGE,
                            "a number of a run needs a name and one of text and numbers");
        size_t index;
        CLF_TRY(find_number(&m->named, args[i].name, &index, err));
        if (is_given[index])
            return CLF_FAIL(err, CLF_ERROR_USAGE, "@%s is given twice", args[i].name);
        is_given[index] = true;
        CLF_TRY(read_number(&args[i], &numbers->at[index], err));
    }
    for (size_t i = 0; i < m->number_uses.count; i++) {
        const number_use *use = &m->number_uses.at[i];
        clf_error fault;
        if (check_number(use->param, numbers->at[use->index], &fault))
            return CLF_FAIL(err, fault.status, "@%s: %s: %s", m->named.at[use->index].name,
                            use->filter->about.name, fault.message);
    }
    return CLF_OK;
}
