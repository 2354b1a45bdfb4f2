/* Configures the stages of stencil files and pipeline files, which have no C of their own.
 *
 * A pipeline file is parsed anew for each of its stages, into a graph of its own, so its labels are
 * its own too. That graph's calls are added to the model, and the stage forwards the last result.
 */
#include "internal.h"

#include <stdlib.h>

/* Files that use each other many times could otherwise take for ever, even with no real stage. */
enum { MAX_NODES = 16 * MAX_STAGES };

/* This is a pipeline file whose stages are being added. */
typedef struct open_pipeline {
    const filter *filter;
    const struct open_pipeline *outer; /* This one uses it, or is NULL. */
} open_pipeline;

static void configure_stencil(plugin_call *pc)
{
    const stage *s = pc->stage;
    const filter_file *file = s->filter->file;
    const bool serves_all = file->radius_count == 1;
    int64_t radius[CLF_AXES] = {0};
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const radius_term *term = &file->radius[serves_all ? 0 : axis];
        if (term->param >= 0 && s->filter->about.params[term->param].type == CLF_PARAM_INT_AXES &&
            serves_all)
            radius[axis] = (int64_t)s->values[term->param].axes[axis];
        else if (axis < (serves_all ? pc->in[0]->rank : file->radius_count))
            radius[axis] = term->param < 0 ? term->number : (int64_t)s->values[term->param].number;
    }
    clf_set_window(&pc->api, 0, radius, clf_stage_border(&pc->api));
    const clf_value *type = clf_param_value(&pc->api, "type");
    if (type->given)
        pc->out[0]->type = (clf_type)(CLF_U8 + (int)type->number);
}

/* Gives the graph the stage's connected inputs, and parses the file into it. */
static clf_status parse_file(const stage *s, clf_graph *graph, clf_node *result, clf_error *err)
{
    file_arguments given = {.filter = s->filter, .values = s->values};
    named_values_copy(&s->model->named, &graph->named);
    for (int port = 0; port < s->ports.input_count; port++) {
        if (!s->ports.in[port])
            continue;
        given.types[port] = s->ports.in[port]->shape.type;
        CLF_TRY(clf_graph_input(graph, s->filter->about.inputs[port].name, NULL, err));
    }
    return graph_parse_file(graph, &given, result, err);
}

static clf_status refuse_endless_use(const model_builder *b, const filter *used, clf_error *err)
{
    for (const open_pipeline *open = b->pipeline; open; open = open->outer)
        if (open->filter == used)
            return CLF_FAIL(err, CLF_ERROR_PLUGIN,
                            "this makes %s use itself; to build on another filter of that name, "
                            "rename the file",
                            used->about.name);
    if (b->model->nodes.count > MAX_NODES)
        return CLF_FAIL(err, CLF_ERROR_PLUGIN, "the pipeline grows past %d images", MAX_NODES);
    return CLF_OK;
}

/* Adds the graph's calls to the model. `nodes` receives the model's node for each of the graph's.
 * The `text_offset` of an error says which call has failed. */
static clf_status add_calls(model_builder *b, plugin_call *pc, const clf_graph *graph,
                            clf_node *nodes, clf_error *err)
{
    const wiring *ports = &pc->stage->ports;
    for (int port = 0, input = 1; port < ports->input_count; port++)
        if (ports->in[port])
            nodes[input++] = ports->in[port]->shape.node;
    for (size_t i = 0; i < graph->calls.count; i++) {
        call use = graph->calls.at[i];
        for (int port = 0; port < MAX_PORTS; port++)
            use.inputs[port] = nodes[use.inputs[port]];
        const node *outputs[MAX_PORTS];
        if (refuse_endless_use(b, use.filter, err) || add_stage_within(pc, &use, outputs, err)) {
            err->text_offset = use.text_offset;
            return err->status;
        }
        for (int port = 0; port < use.filter->output_count; port++)
            nodes[use.first_output + port] = outputs[port]->shape.node;
    }
    return CLF_OK;
}

static clf_status expand_pipeline(model_builder *b, plugin_call *pc, clf_graph *graph,
                                  clf_error *err)
{
    clf_node result;
    CLF_TRY(parse_file(pc->stage, graph, &result, err));
    clf_node *nodes = calloc((size_t)graph->node_count + 1, sizeof *nodes);
    if (!nodes)
        return OUT_OF_MEMORY(err);
    const open_pipeline open = {pc->stage->filter, b->pipeline};
    b->pipeline = &open;
    const clf_status status = add_calls(b, pc, graph, nodes, err);
    b->pipeline = open.outer;
    if (!status)
        clf_forward(&pc->api, 0, nodes[result]);
    free(nodes);
    return status;
}

static void configure_pipeline(model_builder *b, plugin_call *pc)
{
    const filter_file *file = pc->stage->filter->file;
    clf_graph *graph;
    clf_error fault;
    if (graph_create(NULL, b->filters, &graph, &fault) || expand_pipeline(b, pc, graph, &fault))
        plugin_call_fail(pc, fault.status, "%s:%d: %s", file->path,
                         filter_file_line(file, fault.text_offset), fault.message);
    clf_graph_destroy(&graph);
}

void configure_filter_file(model_builder *b, plugin_call *pc)
{
    if (pc->stage->filter->file->is_pipeline)
        configure_pipeline(b, pc);
    else
        configure_stencil(pc);
}
