/* Binds arguments to a filter's parameters and input ports. */
#include "graph.h"

clf_status call_begin(call *use, const filter *used, clf_node source, arena *memory, clf_error *err)
{
    *use = (call){.filter = used, .inputs = {source}};
    use->values = arena_allocate(memory, (size_t)used->param_count, sizeof *use->values);
    return use->values ? CLF_OK : OUT_OF_MEMORY(err);
}

clf_status call_check_name(const filter *used, const char *name, clf_error *err)
{
    if (find_param(used, name) >= 0 || find_input(used, name) > 0)
        return CLF_OK;
    const char *names[MAX_PARAMS + MAX_PORTS];
    size_t count = 0;
    for (int i = 0; i < used->param_count; i++)
        names[count++] = used->about.params[i].name;
    for (int i = 1; i < used->input_count; i++)
        if (find_param(used, used->about.inputs[i].name) < 0)
            names[count++] = used->about.inputs[i].name;
    error_unknown(err, "unknown parameter", name, names, count);
    return CLF_ERROR_USAGE;
}

static bool is_named_value(clf_node node, const named_values *named)
{
    return node < 0 && index_of_named_value(node) < named->count;
}

clf_status check_image_node(clf_node node, int node_count, const named_values *named,
                            clf_error *err)
{
    if (is_named_value(node, named)) {
        const named_value *value = &named->at[index_of_named_value(node)];
        return CLF_FAIL(err, CLF_ERROR_USAGE, "@%s is %s, not an image", value->name,
                        value->data ? "data" : "a number");
    }
    if (node < 1 || node > node_count)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "%d is not a node of this graph", node);
    return CLF_OK;
}

/* A number gives the parameter its initial value, and data gives it the text "@name". */
static clf_status set_named_value(call *use, int index, clf_node node, const named_values *named,
                                  arena *memory, clf_error *err)
{
    const named_value *given = &named->at[index_of_named_value(node)];
    const clf_filter *about = &use->filter->about;
    const clf_param *param = &about->params[index];
    const bool may_vary =
        param->flags & CLF_PARAM_VARIES || (about->pointwise && param->type == CLF_PARAM_FLOAT);
    if (given->data && !(param->flags & CLF_PARAM_TAKES_DATA))
        return CLF_FAIL(err, CLF_ERROR_USAGE, "%s does not take data such as @%s", param->name,
                        given->name);
    if (!given->data && !may_vary)
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "%s cannot change from run to run, so give it a value in place of @%s",
                        param->name, given->name);
    char mention[sizeof given->name + 1];
    snprintf(mention, sizeof mention, "@%s", given->name);
    const clf_arg initial = {.numbers = &given->initial};
    clf_value *value = &use->values[index];
    CLF_TRY(given->data ? value_from_text(param, mention, memory, value, err)
                        : value_from_numbers(param, &initial, memory, value, err));
    value->node = node;
    return CLF_OK;
}

clf_status call_set(call *use, const clf_arg *arg, const named_values *named, arena *memory,
                    clf_error *err)
{
    const int forms = (arg->text != NULL) + (arg->numbers != NULL) + (arg->image != 0);
    if (!arg->name || forms != 1)
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "an argument needs a name and one of text, numbers and image");
    CLF_TRY(call_check_name(use->filter, arg->name, err));
    const int index = find_param(use->filter, arg->name);
    const int port = find_input(use->filter, arg->name);
    if ((index >= 0 && use->values[index].given) || (port > 0 && use->inputs[port]))
        return CLF_FAIL(err, CLF_ERROR_USAGE, "%s is given twice", arg->name);

    if (arg->image > 0) {
        if (port <= 0)
            return CLF_FAIL(err, CLF_ERROR_USAGE, "%s takes a value, not an image", arg->name);
        use->inputs[port] = arg->image;
        return CLF_OK;
    }
    if (index < 0 && arg->image)
        return error_within(err, check_image_node(arg->image, 0, named, err), arg->name);
    if (index < 0)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "%s takes an image, as in %s=@name", arg->name,
                        arg->name);
    if (arg->image)
        return set_named_value(use, index, arg->image, named, memory, err);
    const clf_param *param = &use->filter->about.params[index];
    return arg->text ? value_from_text(param, arg->text, memory, &use->values[index], err)
                     : value_from_numbers(param, arg, memory, &use->values[index], err);
}

clf_status call_finish(call *use, arena *memory, clf_error *err)
{
    const filter *used = use->filter;
    for (int i = 0; i < used->param_count; i++) {
        const clf_param *param = &used->about.params[i];
        const int port = find_input(used, param->name);
        if (use->values[i].given || (port > 0 && use->inputs[port]))
            continue;
        if (param->fallback)
            CLF_TRY(value_from_text(param, param->fallback, memory, &use->values[i], err));
        else if (!param->optional)
            return CLF_FAIL(err, CLF_ERROR_USAGE, "%s= is missing (%s)", param->name, param->help);
        use->values[i].is_default = true;
    }
    for (int i = 1; i < used->input_count; i++)
        if (!use->inputs[i] && !used->about.inputs[i].optional)
            return CLF_FAIL(err, CLF_ERROR_USAGE, "the input %s=@name is missing",
                            used->about.inputs[i].name);
    return CLF_OK;
}

clf_status call_bind(call *use, const filter *used, clf_node source, const clf_arg *args,
                     size_t arg_count, int node_count, const named_values *named, arena *memory,
                     clf_error *err)
{
    CLF_TRY(check_image_node(source, node_count, named, err));
    CLF_TRY(call_begin(use, used, source, memory, err));
    for (size_t i = 0; i < arg_count; i++) {
        if (args[i].image && !is_named_value(args[i].image, named))
            CLF_TRY(check_image_node(args[i].image, node_count, named, err));
        CLF_TRY(call_set(use, &args[i], named, memory, err));
    }
    return call_finish(use, memory, err);
}
