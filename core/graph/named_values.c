/* The numbers and the data that a host names in a graph, and that parameters take as @name. */
#include "graph.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

shared_data *shared_data_retain(shared_data *data)
{
    if (data)
        data->users++;
    return data;
}

void shared_data_release(shared_data *data)
{
    if (data && --data->users == 0)
        free(data);
}

void named_values_copy(const named_values *from, named_values *to)
{
    *to = *from;
    for (size_t i = 0; i < to->count; i++)
        shared_data_retain(to->at[i].data);
}

void named_values_free(named_values *values)
{
    for (size_t i = 0; i < values->count; i++)
        shared_data_release(values->at[i].data);
    values->count = 0;
}

/* Adds a value with this name, which is the number 0 until the caller fills it in. */
static clf_status add_value(clf_graph *graph, const char *name, clf_node *node, named_value **added,
                            clf_error *err)
{
    named_values *values = &graph->named;
    if (values->count == MAX_NAMED_VALUES)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "a graph has at most %d named numbers and data",
                        MAX_NAMED_VALUES);
    if (name && strlen(name) > MAX_NAME_BYTES)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "a name has at most %d characters", MAX_NAME_BYTES);
    const clf_node own = node_of_named_value(values->count);
    CLF_TRY(graph_label(graph, name, own, err));
    *added = &values->at[values->count++];
    snprintf((*added)->name, sizeof(*added)->name, "%s", name);
    if (node)
        *node = own;
    return CLF_OK;
}

clf_status clf_graph_number(clf_graph *graph, const char *name, double initial, clf_node *node,
                            clf_error *err)
{
    named_value *added;
    CLF_TRY(add_value(graph, name, node, &added, err));
    if (!isfinite(initial))
        return CLF_FAIL(err, CLF_ERROR_USAGE, "@%s must be finite, not %g", name, initial);
    added->initial = initial;
    return CLF_OK;
}

clf_status clf_graph_data(clf_graph *graph, const char *name, const void *data, size_t bytes,
                          clf_node *node, clf_error *err)
{
    named_value *added;
    CLF_TRY(add_value(graph, name, node, &added, err));
    if (!data && bytes)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the data of @%s is NULL", name);
    shared_data *copy = bytes <= PTRDIFF_MAX - sizeof *copy ? malloc(sizeof *copy + bytes) : NULL;
    if (!copy)
        return OUT_OF_MEMORY(err);
    atomic_init(&copy->users, 1);
    copy->bytes = bytes;
    if (bytes)
        memcpy(copy->contents, data, bytes);
    added->data = copy;
    return CLF_OK;
}
