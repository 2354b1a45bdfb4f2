/* Makes plans from graphs, and answers questions about them. */
#include "plan.h"

#include <stdlib.h>
#include <string.h>

static clf_status add_inputs(clf_plan *plan, const clf_graph *graph, const clf_image *const *inputs,
                             node **node_of, clf_error *err)
{
    for (size_t i = 0; i < plan->input_count; i++) {
        const label *declared = &graph->inputs.at[i];
        clf_image image;
        CLF_TRY(error_within(err, image_resolve(inputs[i], &image, err), declared->name));
        CLF_TRY(node_create(plan, image_shape(&image), image.metadata, &plan->inputs[i], err));
        plan->inputs[i]->input = (int)i;
        if (image.region && !plan->options.host_memory)
            plan->options.host_memory = CLF_HOST_MEMORY;
        node_of[declared->node] = plan->inputs[i];
        plan->input_names[i] = arena_string(&plan->memory, declared->name, strlen(declared->name));
        if (!plan->input_names[i])
            return OUT_OF_MEMORY(err);
    }
    return CLF_OK;
}

static clf_status add_stages(clf_plan *plan, const clf_graph *graph, node **node_of, clf_error *err)
{
    for (size_t i = 0; i < graph->calls.count; i++) {
        call use = graph->calls.at[i];
        for (int port = 0; port < MAX_PORTS; port++)
            if (use.inputs[port])
                use.inputs[port] = node_of[use.inputs[port]]->shape.node;
        CLF_TRY(stage_create(plan, &use, &node_of[use.first_output], err));
    }
    for (size_t i = 0; i < plan->output_count; i++) {
        node *output = plan->outputs[i] = node_of[graph->outputs.at[i]];
        output->needed = true;
        plan->output_images[i] = shape_image(&output->shape);
        plan->output_images[i].metadata = output->metadata;
    }
    return CLF_OK;
}

static void drop_unneeded_stages(clf_plan *plan)
{
    for (size_t i = plan->configured.count; i-- > 0;) {
        stage *s = plan->configured.at[i];
        for (int port = 1; port < s->filter->output_count; port++)
            s->out[0]->needed |= s->out[port]->needed;
        for (int port = 0; port < s->filter->input_count; port++)
            if (s->in[port])
                s->in[port]->needed |= s->out[0]->needed;
    }
    size_t count = 0;
    for (size_t i = 0; i < plan->configured.count; i++)
        if (plan->configured.at[i]->out[0]->needed)
            plan->configured.at[count++] = plan->configured.at[i];
    plan->configured.count = count;
}

static clf_status configure(clf_plan *plan, const clf_graph *graph, const clf_image *const *inputs,
                            clf_error *err)
{
    node **node_of = arena_allocate(&plan->memory, (size_t)graph->node_count + 1, sizeof(node *));
    if (!node_of)
        return OUT_OF_MEMORY(err);
    CLF_TRY(add_inputs(plan, graph, inputs, node_of, err));
    CLF_TRY(add_stages(plan, graph, node_of, err));
    drop_unneeded_stages(plan);
    return CLF_OK;
}

static clf_status fit_to_device(clf_plan *plan, clf_error *err)
{
    device *dev;
    CLF_TRY(context_lock(plan->context, &dev, err));
    plan->facts = dev->facts;
    context_unlock(plan->context);

    for (size_t i = 0; i < plan->configured.count; i++)
        CLF_TRY(tuning_choose_variant(plan->configured.at[i], err));
    CLF_TRY(fusion_choose(plan, err));
    CLF_TRY(passes_choose(plan, err));
    for (size_t i = 0; i < plan->passes.count; i++) {
        const pass *p = &plan->passes.at[i];
        plan->stats.memory += p->memory;
        plan->stats.tiles += (uint64_t)tile_total(p);
    }
    return CLF_OK;
}

static clf_status build(clf_plan *plan, const clf_graph *graph, const clf_image *const *inputs,
                        clf_error *err)
{
    if (plan->options.tile < 0)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the tile size cannot be negative");
    CLF_TRY(tuning_parse(plan, plan->options.tuning, err));
    plan->options.tuning = NULL; /* the caller's string */
    CLF_TRY(configure(plan, graph, inputs, err));
    plan->options.unfused |= plan->options.reference;
    CLF_TRY(plan->options.reference ? fusion_choose(plan, err) : fit_to_device(plan, err));
    plan_explain(plan);
    return plan->explanation.failed ? OUT_OF_MEMORY(err) : CLF_OK;
}

clf_status clf_plan_create(const clf_graph *graph, const clf_image *const *inputs,
                           size_t input_count, const clf_plan_options *options, clf_plan **plan,
                           clf_error *err)
{
    *plan = NULL;
    if (input_count != graph->inputs.count)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the graph has %zu inputs, not %zu",
                        graph->inputs.count, input_count);
    if (graph->outputs.count == 0)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the graph has no output");
    clf_plan *made = *plan = calloc(1, sizeof *made);
    if (!made)
        return OUT_OF_MEMORY(err);
    made->context = graph->context;
    made->input_count = input_count;
    made->output_count = graph->outputs.count;
    made->stats.size = sizeof made->stats;
    copy_versioned(&made->options, sizeof made->options, options,
                   SIZE_THROUGH(clf_plan_options, launch_seconds));
    const clf_status status = build(made, graph, inputs, err);
    if (status)
        clf_plan_destroy(plan);
    return status;
}

void clf_plan_destroy(clf_plan **handle)
{
    clf_plan *plan = handle ? *handle : NULL;
    if (!plan)
        return;
    passes_free(plan);
    for (size_t i = 0; i < plan->configured.count; i++) {
        recording_free(&plan->configured.at[i]->recorded);
        free(plan->configured.at[i]->paces.at);
    }
    for (size_t i = 0; i < plan->nodes.count; i++) {
        clf_metadata_destroy(&plan->nodes.at[i]->metadata);
        device_release(&plan->nodes.at[i]->storage);
    }
    free(plan->passes.at);
    free(plan->stages.at);
    free(plan->configured.at);
    free(plan->nodes.at);
    free(plan->tuning.at);
    free(plan->explanation.chars);
    arena_free(&plan->memory);
    free(plan);
    *handle = NULL;
}

const clf_image *clf_plan_output(const clf_plan *plan, size_t index)
{
    return index < plan->output_count ? &plan->output_images[index] : NULL;
}

const char *clf_plan_explain(const clf_plan *plan)
{
    return plan->explanation.chars;
}

const clf_plan_stats *clf_plan_statistics(const clf_plan *plan)
{
    return &plan->stats;
}

clf_status clf_plan_dependency(clf_plan *plan, size_t output, const clf_box *box, size_t input,
                               clf_box *needed, clf_error *err)
{
    if (output >= plan->output_count || input >= plan->input_count)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the plan has no such input or output");
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (box->origin[axis] < 0 || box->extent[axis] < 1 ||
            box->extent[axis] > plan->outputs[output]->shape.extent[axis] - box->origin[axis])
            return CLF_FAIL(err, CLF_ERROR_USAGE, "the box does not lie inside the output");
    for (size_t i = 0; i < plan->nodes.count; i++)
        plan->nodes.at[i]->region = (clf_box){0};
    region_require(plan->outputs[output], box);
    for (size_t i = plan->stages.count; i-- > 0;)
        regions_propagate(plan->stages.at[i]);
    *needed = plan->inputs[input]->region;
    return CLF_OK;
}
