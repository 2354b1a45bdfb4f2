/* Makes a model from a graph and the shapes of its inputs. */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

/* In this file, `node_of` maps the graph's image numbers to the model's nodes. The two differ
 * because filters add stages of their own. */

static clf_status add_inputs(model_builder *b, const clf_graph *graph,
                             const clf_image *const *inputs, const node **node_of, clf_error *err)
{
    model *m = b->model;
    for (size_t i = 0; i < m->input_count; i++) {
        const label *declared = &graph->inputs.at[i];
        clf_image image;
        CLF_TRY(error_within(err, image_resolve(inputs[i], &image, err), declared->name));
        node *input;
        CLF_TRY(add_node(b, image_shape(&image), image.metadata, &input, err));
        input->input = i;
        m->inputs[i] = node_of[declared->node] = input;
        m->has_streamed_input |= image.region != NULL;
        m->input_names[i] = arena_string(&m->memory, declared->name, strlen(declared->name));
        if (!m->input_names[i])
            return OUT_OF_MEMORY(err);
    }
    return CLF_OK;
}

static clf_status add_stages(model_builder *b, const clf_graph *graph, const node **node_of,
                             clf_error *err)
{
    for (size_t i = 0; i < graph->calls.count; i++) {
        call use = graph->calls.at[i];
        for (int port = 0; port < MAX_PORTS; port++)
            if (use.inputs[port])
                use.inputs[port] = node_of[use.inputs[port]]->shape.node;
        CLF_TRY(add_stage(b, &use, &node_of[use.first_output], err));
    }
    for (size_t i = 0; i < b->model->output_count; i++)
        b->model->outputs[i] = node_of[graph->outputs.at[i]];
    return CLF_OK;
}

static bool makes_needed_image(const stage *s, const bool *is_needed)
{
    for (int port = 0; port < s->ports.output_count; port++)
        if (is_needed[s->ports.out[port]->index])
            return true;
    return false;
}

/* Walks back from the outputs, and removes the stages that it does not meet. */
static clf_status drop_unneeded_stages(model_builder *b, clf_error *err)
{
    const model *m = b->model;
    bool *is_needed = calloc(m->nodes.count + 1, sizeof *is_needed);
    if (!is_needed)
        return OUT_OF_MEMORY(err);
    for (size_t i = 0; i < m->output_count; i++)
        is_needed[m->outputs[i]->index] = true;
    for (size_t i = b->stages.count; i-- > 0;) {
        const stage *s = b->stages.at[i];
        if (!makes_needed_image(s, is_needed))
            continue;
        for (int port = 0; port < s->ports.input_count; port++)
            if (s->ports.in[port])
                is_needed[s->ports.in[port]->index] = true;
    }
    size_t count = 0;
    for (size_t i = 0; i < b->stages.count; i++)
        if (makes_needed_image(b->stages.at[i], is_needed))
            b->stages.at[count++] = b->stages.at[i];
    b->stages.count = count;
    free(is_needed);
    return CLF_OK;
}

/* Gives the host f32 in place of 32-bit integers, unless it has asked for those or has given one.
 */
static clf_status hide_int32_from_host(model_builder *b, clf_error *err)
{
    model *m = b->model;
    m->hides_int32 = b->options->hides_int32;
    for (size_t i = 0; i < m->input_count; i++)
        m->hides_int32 &= !clf_type_is_int32(m->inputs[i]->shape.type);
    for (size_t i = 0; m->hides_int32 && i < m->output_count; i++)
        CLF_TRY(hide_int32(b, 0, &m->outputs[i], err));
    return CLF_OK;
}

static clf_status build(model_builder *b, const clf_graph *graph, const clf_image *const *inputs,
                        clf_error *err)
{
    model *m = b->model;
    m->input_count = graph->inputs.count;
    m->output_count = graph->outputs.count;
    named_values_copy(&graph->named, &m->named);
    m->plugins = arena_allocate(&m->memory, 1, sizeof *m->plugins);
    if (!m->plugins)
        return OUT_OF_MEMORY(err);
    os_mutex_init(&m->plugins->lock);
    os_mutex_init(&m->plugins->metadata_lock);
    const node **node_of =
        arena_allocate(&m->memory, (size_t)graph->node_count + 1, sizeof *node_of);
    /* The core itself uses these entries, to find layers and to keep track of channels. */
    if (!node_of || !note_metadata_use(m->plugins, CLF_CHANNEL_NAMES) ||
        !note_metadata_use(m->plugins, CLF_SOURCE_CHANNELS) ||
        !note_metadata_use(m->plugins, CLF_MAIN_LAYER))
        return OUT_OF_MEMORY(err);

    CLF_TRY(add_inputs(b, graph, inputs, node_of, err));
    CLF_TRY(add_stages(b, graph, node_of, err));
    CLF_TRY(hide_int32_from_host(b, err));
    CLF_TRY(drop_unneeded_stages(b, err));
    for (size_t i = 0; i < b->stages.count; i++)
        m->broadcasts |= stage_broadcasts(b->stages.at[i]);
    if (b->options->phase) {
        CLF_TRY(select_phase(b, err));
        CLF_TRY(drop_unneeded_stages(b, err));
    }
    for (size_t i = 0; i < b->stages.count; i++) {
        b->stages.at[i]->index = i;
        if (!LIST_PUSH(m->stages, b->stages.at[i]))
            return OUT_OF_MEMORY(err);
    }
    return CLF_OK;
}

clf_status model_create(const clf_graph *graph, const clf_image *const *inputs,
                        const model_options *options, model **made, clf_error *err)
{
    model_builder b = {.model = calloc(1, sizeof(model)),
                       .options = options,
                       .filters = graph->filters,
                       .notes = options->notes,
                       .sink = options->sink};
    const clf_status status = b.model ? build(&b, graph, inputs, err) : OUT_OF_MEMORY(err);
    free(b.stages.at);
    if (status)
        model_destroy(b.model);
    *made = status ? NULL : b.model;
    return status;
}

void model_destroy(model *m)
{
    if (!m)
        return;
    for (size_t i = 0; i < m->files.count; i++)
        file_cache_release(m->files.at[i]);
    for (size_t i = 0; i < m->nodes.count; i++) {
        clf_metadata *metadata = m->nodes.at[i]->metadata;
        clf_metadata_destroy(&metadata);
    }
    if (m->plugins) {
        os_mutex_destroy(&m->plugins->lock);
        os_mutex_destroy(&m->plugins->metadata_lock);
        free(m->plugins->used_metadata.at);
        arena_free(&m->plugins->metadata_names);
        arena_free(&m->plugins->memory);
    }
    named_values_free(&m->named);
    free(m->number_uses.at);
    free(m->files.at);
    free(m->stages.at);
    free(m->nodes.at);
    arena_free(&m->memory);
    free(m);
}

run_numbers initial_numbers(const model *m)
{
    run_numbers numbers = {0};
    for (size_t i = 0; i < m->named.count; i++)
        numbers.at[i] = m->named.at[i].initial;
    return numbers;
}
