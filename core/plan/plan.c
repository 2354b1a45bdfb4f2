/* Makes plans from graphs, and answers questions about them. */
#include "plan.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FRAMES_IN_FLIGHT = 1024 };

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
    for (size_t i = 0; i < plan->output_count; i++)
        plan->outputs[i] = node_of[graph->outputs.at[i]];
    return CLF_OK;
}

static void drop_unneeded_stages(clf_plan *plan)
{
    for (size_t i = 0; i < plan->nodes.count; i++)
        plan->nodes.at[i]->needed = false;
    for (size_t i = 0; i < plan->output_count; i++)
        plan->outputs[i]->needed = true;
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
    if (plan->options.phase) {
        CLF_TRY(phase_select(plan, err));
        drop_unneeded_stages(plan);
    }
    for (size_t i = 0; i < plan->output_count; i++) {
        plan->output_images[i] = shape_image(&plan->outputs[i]->shape);
        plan->output_images[i].metadata = plan->outputs[i]->metadata;
    }
    return CLF_OK;
}

void plan_summarise(clf_plan *plan)
{
    plan->stats.memory = plan->stats.tiles = 0;
    for (size_t i = 0; i < plan->passes.count; i++) {
        plan->stats.memory += plan->passes.at[i].memory;
        plan->stats.tiles += (uint64_t)tile_total(&plan->passes.at[i]);
    }
}

clf_status plan_fit(clf_plan *plan, bool in_tiled_passes, clf_error *err)
{
    passes_free(plan);
    for (size_t i = 0; i < plan->configured.count; i++) {
        /* Another variant's tables may have the same keys. */
        recording_free(&plan->configured.at[i]->recorded);
        CLF_TRY(tuning_choose_variant(plan->configured.at[i], err));
    }
    CLF_TRY(fusion_choose(plan, err));
    CLF_TRY(passes_choose(plan, in_tiled_passes, err));
    plan_summarise(plan);
    return CLF_OK;
}

clf_status plan_refit(clf_plan *plan, clf_error *err)
{
    CLF_TRY(plan_fit(plan, false, err));
    if (plan->team_size > 1 && plan->options.frames_in_flight <= 1)
        CLF_TRY(team_fit(plan, err));
    plan->is_fitted = true;
    return CLF_OK;
}

static clf_status fit_to_devices(clf_plan *plan, clf_error *err)
{
    for (size_t i = 0; i < plan->team_size; i++) {
        plan->team[i]->device = &plan->context->devices[i];
        plan->team[i]->facts = plan->context->devices[i].facts;
    }
    if (plan->options.frames_in_flight <= 1)
        return plan_refit(plan, err);
    for (size_t i = 0; i < plan->team_size; i++) {
        CLF_TRY(plan_refit(plan->team[i], err));
        CLF_TRY(lanes_prepare(plan->team[i], err));
    }
    return CLF_OK;
}

clf_status plan_aim(clf_plan *plan, const clf_box *box, clf_error *err)
{
    CLF_TRY(context_open(plan->context, err));
    plan->device = &plan->context->devices[0];
    plan->facts = plan->device->facts;
    const bool is_same = memcmp(box, &plan->box, sizeof *box) == 0;
    plan->box = *box;
    plan->is_fitted = plan->is_fitted && (is_same || passes_follow_box(plan));
    return CLF_OK;
}

/* Makes a plan for no device yet. It is set even after a failure, to be destroyed. */
static clf_status make_plan(const clf_graph *graph, const clf_image *const *inputs,
                            const clf_plan_options *options, warnings notes, clf_plan **made,
                            clf_error *err)
{
    clf_plan *plan = *made = calloc(1, sizeof *plan);
    if (!plan)
        return OUT_OF_MEMORY(err);
    plan->context = graph->context;
    plan->notes = notes;
    plan->input_count = graph->inputs.count;
    plan->output_count = graph->outputs.count;
    plan->stats.size = sizeof plan->stats;
    plan->team[plan->team_size++] = plan;
    plan->options = *options;
    plan->options.tuning = NULL; /* the caller's string */
    CLF_TRY(tuning_parse(plan, options->tuning, err));
    if (!plan_consult(plan, CLF_CHANNEL_NAMES) || !plan_consult(plan, CLF_MAIN_LAYER))
        return OUT_OF_MEMORY(err);
    return configure(plan, graph, inputs, err);
}

static clf_status build(const clf_graph *graph, const clf_image *const *inputs,
                        const clf_plan_options *options, clf_plan **made, clf_error *err)
{
    clf_context *ctx = graph->context;
    /* Each phase configures all stages, and would repeat what they say. */
    const warnings notes = options->phase > 1 ? (warnings){0} : ctx->notes;
    CLF_TRY(make_plan(graph, inputs, options, notes, made, err));
    clf_plan *plan = *made;
    const bool takes_devices = !options->reference && !options->phase;
    if (takes_devices)
        CLF_TRY(context_open(ctx, err));
    while (takes_devices && plan->team_size < ctx->device_count)
        CLF_TRY(
            make_plan(graph, inputs, options, (warnings){0}, &plan->team[plan->team_size++], err));
    CLF_TRY(takes_devices ? fit_to_devices(plan, err) : fusion_choose(plan, err));
    plan_explain(plan);
    return plan->explanation.failed ? OUT_OF_MEMORY(err) : CLF_OK;
}

clf_status clf_plan_create(const clf_graph *graph, const clf_image *const *inputs,
                           size_t input_count, const clf_plan_options *given, clf_plan **plan,
                           clf_error *err)
{
    *plan = NULL;
    clf_plan_options options;
    copy_versioned(&options, sizeof options, given, SIZE_THROUGH(clf_plan_options, phase));
    if (input_count != graph->inputs.count)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the graph has %zu inputs, not %zu",
                        graph->inputs.count, input_count);
    if (graph->outputs.count == 0)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the graph has no output");
    if (options.tile < 0)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the tile size cannot be negative");
    if (options.frames_in_flight < 0 || options.frames_in_flight > MAX_FRAMES_IN_FLIGHT ||
        (options.reference && options.frames_in_flight > 1))
        return CLF_FAIL(err, CLF_ERROR_USAGE, "frames_in_flight must be from 0 to %d",
                        options.reference ? 1 : MAX_FRAMES_IN_FLIGHT);
    if (options.phase && (options.reference || options.frames_in_flight > 1))
        return CLF_FAIL(err, CLF_ERROR_USAGE, "a phase has no reference and no frames in flight");
    const clf_status status = build(graph, inputs, &options, plan, err);
    if (status)
        clf_plan_destroy(plan);
    return status;
}

void clf_plan_destroy(clf_plan **handle)
{
    clf_plan *plan = handle ? *handle : NULL;
    if (!plan)
        return;
    frames_free(plan);
    for (size_t i = 1; i < plan->team_size; i++)
        clf_plan_destroy(&plan->team[i]);
    lanes_free(plan);
    passes_free(plan);
    for (size_t i = 0; i < plan->configured.count; i++) {
        recording_free(&plan->configured.at[i]->recorded);
        free(plan->configured.at[i]->paces.at);
    }
    for (size_t i = 0; i < plan->nodes.count; i++)
        clf_metadata_destroy(&plan->nodes.at[i]->metadata);
    free(plan->passes.at);
    free(plan->stages.at);
    free(plan->configured.at);
    free(plan->nodes.at);
    free(plan->tuning.at);
    free(plan->consulted.at);
    free(plan->explanation.chars);
    arena_free(&plan->memory);
    free(plan);
    *handle = NULL;
}

const clf_stage_info *clf_plan_stage(const clf_plan *plan, size_t index)
{
    return index < plan->configured.count ? &plan->configured.at[index]->info : NULL;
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
    /* Frames in flight use the regions too. */
    if (plan->device)
        pthread_mutex_lock(&plan->device->lock);
    for (size_t i = 0; i < plan->nodes.count; i++)
        plan->nodes.at[i]->region = (clf_box){0};
    region_require(plan->outputs[output], box);
    for (size_t i = plan->stages.count; i-- > 0;)
        regions_propagate(plan->stages.at[i]);
    *needed = plan->inputs[input]->region;
    if (plan->device)
        pthread_mutex_unlock(&plan->device->lock);
    return CLF_OK;
}
