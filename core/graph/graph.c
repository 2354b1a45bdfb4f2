/* Builds graphs from the host's C calls. */
#include "graph.h"

#include <stdlib.h>
#include <string.h>

clf_status graph_create(clf_context *ctx, const registry *filters, clf_graph **graph,
                        clf_error *err)
{
    *graph = calloc(1, sizeof **graph);
    if (!*graph)
        return OUT_OF_MEMORY(err);
    (*graph)->context = ctx;
    (*graph)->filters = filters;
    return CLF_OK;
}

void clf_graph_destroy(clf_graph **graph)
{
    if (!graph || !*graph)
        return;
    free((*graph)->calls.at);
    free((*graph)->inputs.at);
    free((*graph)->labels.at);
    free((*graph)->outputs.at);
    named_values_free(&(*graph)->named);
    arena_free(&(*graph)->memory);
    free(*graph);
    *graph = NULL;
}

/* Returns the node that has this label, or 0. */
static clf_node labelled(const clf_graph *graph, const char *name)
{
    for (size_t i = 0; i < graph->labels.count; i++)
        if (same_name(graph->labels.at[i].name, name))
            return graph->labels.at[i].node;
    return 0;
}

clf_status graph_label(clf_graph *graph, const char *name, clf_node node, clf_error *err)
{
    if (!is_identifier(name))
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "'@%s' is not a valid name: use letters, digits and '_', a letter first",
                        name ? name : "");
    const clf_node earlier = labelled(graph, name);
    if (earlier)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "@%s already names %s", name,
                        earlier > 0 ? "another image" : "a number or data");
    if (graph->labels.count == MAX_STAGES)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "a graph has at most %d names", MAX_STAGES);
    const label added = {arena_string(&graph->memory, name, strlen(name)), node};
    return added.name && LIST_PUSH(graph->labels, added) ? CLF_OK : OUT_OF_MEMORY(err);
}

clf_status clf_graph_find(const clf_graph *graph, const char *name, clf_node *node, clf_error *err)
{
    *node = labelled(graph, name);
    if (*node)
        return CLF_OK;
    const char **names = calloc(graph->labels.count + 1, sizeof *names);
    if (!names)
        return OUT_OF_MEMORY(err);
    for (size_t i = 0; i < graph->labels.count; i++)
        names[i] = graph->labels.at[i].name;
    error_unknown(err, "there is no image called", name, names, graph->labels.count);
    free(names);
    return CLF_ERROR_USAGE;
}

clf_status clf_graph_input(clf_graph *graph, const char *name, clf_node *node, clf_error *err)
{
    if (graph->inputs.count == MAX_GRAPH_PORTS)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "a graph has at most %d inputs", MAX_GRAPH_PORTS);
    CLF_TRY(graph_label(graph, name, graph->node_count + 1, err));
    if (!LIST_PUSH(graph->inputs, graph->labels.at[graph->labels.count - 1]))
        return OUT_OF_MEMORY(err);
    graph->node_count++;
    if (node)
        *node = graph->node_count;
    return CLF_OK;
}

clf_status graph_append(clf_graph *graph, call use, clf_node *result, clf_error *err)
{
    if (graph->calls.count == MAX_STAGES)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "a graph has at most %d stages", MAX_STAGES);
    use.first_output = graph->node_count + 1;
    if (!LIST_PUSH(graph->calls, use))
        return OUT_OF_MEMORY(err);
    graph->node_count += use.filter->output_count;
    *result = use.first_output;
    return CLF_OK;
}

clf_status clf_graph_add(clf_graph *graph, const char *name, clf_node source, const clf_arg *args,
                         size_t arg_count, clf_node *result, clf_error *err)
{
    const filter *used;
    CLF_TRY(registry_find(graph->filters, NULL, name, &used, err));
    call use;
    const clf_status status = call_bind(&use, used, source, args, arg_count, graph->node_count,
                                        &graph->named, &graph->memory, err);
    return status ? error_within(err, status, used->about.name)
                  : graph_append(graph, use, result, err);
}

clf_status clf_graph_output(clf_graph *graph, clf_node node, clf_error *err)
{
    CLF_TRY(check_image_node(node, graph->node_count, &graph->named, err));
    if (graph->outputs.count == MAX_GRAPH_PORTS)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "a graph has at most %d outputs", MAX_GRAPH_PORTS);
    return LIST_PUSH(graph->outputs, node) ? CLF_OK : OUT_OF_MEMORY(err);
}
