/* Creates plans, and answers the host's questions about them. A plan is a model with executors. */
#include "api.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_FRAMES_IN_FLIGHT = 1024 };

static clf_status check_options(const clf_graph *graph, size_t input_count,
                                const clf_plan_options *options, clf_error *err)
{
    if (input_count != graph->inputs.count)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the graph has %zu inputs, not %zu",
                        graph->inputs.count, input_count);
    if (graph->outputs.count == 0)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the graph has no output");
    if (options->tile < 0)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the tile size cannot be negative");
    const int max_frames = options->reference ? 1 : MAX_FRAMES_IN_FLIGHT;
    if (options->frames_in_flight < 0 || options->frames_in_flight > max_frames)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "frames_in_flight must be from 0 to %d", max_frames);
    if (options->phase && (options->reference || options->frames_in_flight > 1))
        return CLF_FAIL(err, CLF_ERROR_USAGE, "a phase has no reference and no frames in flight");
    return CLF_OK;
}

static clf_status make_model(clf_plan *plan, const clf_graph *graph, const clf_image *const *inputs,
                             clf_error *err)
{
    clf_plan_options *options = &plan->settings.options;
    /* Every phase configures all stages, so only the first passes on what they have to say. */
    const model_options wanted = {.phase = options->phase,
                                  .is_reference = options->reference,
                                  .ignores_space = options->flags & CLF_PLAN_IGNORES_SPACE,
                                  .wants_parts = options->flags & CLF_PLAN_GIVES_PARTS,
                                  .hides_int32 = !(options->flags & CLF_PLAN_KEEPS_INT32),
                                  .notes =
                                      options->phase > 1 ? (warnings){0} : plan->context->notes,
                                  .sink = options->phase > 1 ? (warnings){0} : plan->context->sink,
                                  .files = &plan->context->files};
    CLF_TRY(model_create(graph, inputs, &wanted, &plan->model, err));
    const model *m = plan->settings.model = plan->model;
    if (m->has_streamed_input && !options->host_memory)
        options->host_memory = CLF_HOST_MEMORY;
    for (size_t i = 0; i < m->output_count; i++) {
        plan->outputs[i] = shape_image(&m->outputs[i]->shape);
        plan->outputs[i].metadata = m->outputs[i]->metadata;
        if (m->hides_int32 && clf_type_is_int32(plan->outputs[i].type))
            plan->outputs[i].type = CLF_F32;
    }
    return CLF_OK;
}

static clf_status make_executors(clf_plan *plan, clf_error *err)
{
    clf_context *ctx = plan->context;
    const clf_plan_options *options = &plan->settings.options;
    /* A reference plan needs no device, and a phase gets one when it first runs. */
    if (options->reference || options->phase)
        return executor_init(&plan->executors[plan->executor_count++], &plan->settings, 1,
                             ctx->notes, err);

    CLF_TRY(context_open(ctx, err));
    const bool shares_frames = options->frames_in_flight > 1;
    const size_t devices_each = shares_frames ? 1 : ctx->device_count;
    for (size_t first = 0; first < ctx->device_count; first += devices_each) {
        executor *e = &plan->executors[plan->executor_count++];
        /* The other executors would only repeat what the filters say to the first. */
        const warnings notes = first == 0 ? ctx->notes : (warnings){0};
        CLF_TRY(executor_init(e, &plan->settings, devices_each, notes, err));
        e->has_warned = first > 0;
        executor_attach(e, &ctx->devices[first]);
        CLF_TRY(executor_schedule(e, err));
        if (shares_frames)
            CLF_TRY(executor_plan_slots(e, err));
    }
    return CLF_OK;
}

static void explain_devices(const clf_plan *plan, text *out)
{
    const executor *first = &plan->executors[0];
    const device *dev = first->replicas[0].dev;
    const char *none = plan->settings.options.phase ? "none yet" : "none (C reference)";
    text_format(out, "device: %s\n", dev ? dev->facts->info.name : none);
    for (size_t i = 1; first->shares_tiles && i < first->replica_count; i++)
        text_format(out, "tiles shared with: %s\n", first->replicas[i].dev->facts->info.name);
    for (size_t i = 1; i < plan->executor_count; i++)
        text_format(out, "frames shared with: %s\n",
                    plan->executors[i].replicas[0].dev->facts->info.name);
}

static void explain(const clf_plan *plan, text *out)
{
    const model *m = plan->model;
    const schedule *sched = first_replica(plan)->schedule;
    explain_devices(plan, out);
    for (size_t i = 0; i < m->input_count; i++)
        text_format(out, "input @%s: %s\n", m->input_names[i],
                    describe_shape(&m->inputs[i]->shape).chars);
    if (sched)
        explain_schedule(out, sched);
    for (size_t i = 0; !sched && i < m->stages.count; i++)
        explain_stage(out, m->stages.at[i]);
    text_format(out, "device memory: %" PRIu64 " bytes\n", sched ? sched->memory : 0);
}

static clf_status build(clf_plan *plan, const clf_graph *graph, const clf_image *const *inputs,
                        const clf_plan_options *options, clf_error *err)
{
    clf_context *ctx = plan->context = graph->context;
    plan->settings = (plan_settings){.options = *options,
                                     .tuning = {.filters = &ctx->filters,
                                                .saved = options->untuned ? NULL : &ctx->tuning,
                                                .sink = ctx->sink},
                                     .check = {ctx->self_check, &ctx->filters, &ctx->files},
                                     .sink = ctx->sink};
    /* The host's string need not outlive this call, so only its parsed form is kept. */
    plan->settings.options.tuning = NULL;
    CLF_TRY(settings_parse(&plan->settings.tuning, options->tuning, err));
    CLF_TRY(make_model(plan, graph, inputs, err));
    /* A model may have no stages, and calloc need not give memory for none. */
    plan->settings.has_given_up = calloc(plan->model->stages.count + 1, sizeof(atomic_bool));
    if (!plan->settings.has_given_up)
        return OUT_OF_MEMORY(err);
    CLF_TRY(make_executors(plan, err));
    explain(plan, &plan->explanation);
    return plan->explanation.failed ? OUT_OF_MEMORY(err) : CLF_OK;
}

clf_status clf_plan_create(const clf_graph *graph, const clf_image *const *inputs,
                           size_t input_count, const clf_plan_options *given, clf_plan **plan,
                           clf_error *err)
{
    *plan = NULL;
    clf_plan_options options;
    copy_versioned(&options, sizeof options, given, SIZE_THROUGH(clf_plan_options, phase));
    CLF_TRY(check_options(graph, input_count, &options, err));
    *plan = calloc(1, sizeof **plan);
    if (!*plan)
        return OUT_OF_MEMORY(err);
    const clf_status status = build(*plan, graph, inputs, &options, err);
    if (status)
        clf_plan_destroy(plan);
    return status;
}

void clf_plan_destroy(clf_plan **handle)
{
    clf_plan *plan = handle ? *handle : NULL;
    if (!plan)
        return;
    frame_ring_destroy(plan->submitted);
    for (size_t i = 0; i < plan->executor_count; i++)
        executor_free(&plan->executors[i]);
    model_destroy(plan->model);
    free(plan->settings.has_given_up);
    settings_free(&plan->settings.tuning);
    free(plan->explanation.chars);
    free(plan);
    *handle = NULL;
}

/* ---- Questions ---------------------------------------------------------------------------- */

const clf_image *clf_plan_output(const clf_plan *plan, size_t index)
{
    return index < plan->model->output_count ? &plan->outputs[index] : NULL;
}

bool clf_plan_suits(const clf_plan *plan, const clf_image *const *inputs, size_t input_count)
{
    return model_suits(plan->model, inputs, input_count);
}

clf_status clf_plan_output_for(const clf_plan *plan, const clf_image *const *inputs,
                               size_t input_count, size_t index, clf_image *output, clf_error *err)
{
    if (index >= plan->model->output_count)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the plan has no such output");
    if (!model_suits(plan->model, inputs, input_count))
        return CLF_FAIL(err, CLF_ERROR_IMAGE, "these inputs need a plan of their own");
    return model_describe_output(plan->model, inputs, index, output, err);
}

bool clf_plan_rounds_input(const clf_plan *plan, size_t index)
{
    return index < plan->model->input_count && model_rounds_input(plan->model, index);
}

const char *clf_plan_explain(const clf_plan *plan)
{
    return plan->explanation.chars;
}

const clf_plan_stats *clf_plan_statistics(const clf_plan *plan)
{
    return &plan->executors[0].stats;
}

const clf_stage_info *clf_plan_stage(const clf_plan *plan, size_t index)
{
    return index < plan->model->stages.count ? &first_replica(plan)->choices[index].info : NULL;
}

clf_status clf_plan_save_tuning(const clf_plan *plan, clf_error *err)
{
    const replica *first = first_replica(plan);
    if (!first->dev)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "a reference plan has no tuning");
    if (!plan->context->tuning_path)
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "there is no tuning file; name one in CLFILTER_TUNING");
    return save_choices(first->choices, plan->model->stages.count, plan->context->tuning_path, err);
}

clf_status clf_plan_dependency(clf_plan *plan, size_t output, const clf_box *box, size_t input,
                               clf_box *needed, clf_error *err)
{
    if (output >= plan->model->output_count || input >= plan->model->input_count)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the plan has no such input or output");
    clf_box by_input[MAX_GRAPH_PORTS];
    CLF_TRY(find_dependencies(plan->model, output, box, by_input, err));
    *needed = by_input[input];
    return CLF_OK;
}

void clf_plan_alignment(const clf_plan *plan, size_t output, int64_t alignment[CLF_AXES])
{
    model_alignment(plan->model, output, alignment);
}

bool clf_plan_reduction(const clf_plan *plan, int64_t extent[CLF_AXES], bool along[CLF_AXES])
{
    if (!plan->model->gives_parts)
        return false;
    const reduction *reduces = reduction_of(plan->model->outputs[0]);
    for (int axis = 0; axis < CLF_AXES; axis++) {
        extent[axis] = reduces->domain->shape.extent[axis];
        along[axis] = reduces->along[axis];
    }
    return true;
}

void clf_plan_merge(const clf_plan *plan, void *total, const void *part, size_t pixels)
{
    const node *result = plan->model->outputs[0];
    if (plan->model->gives_parts)
        reduction_of(result)->merge(result->producer->state, total, part, pixels);
}
