/* Turns a call into a stage, by running the filter's `configure`.
 *
 * A filter may add further stages from there, so configuring is recursive.
 */
#include "internal.h"

#include <string.h>

enum { MAX_NESTING = 16, MAX_STAGES_WITH_ADDED = 4 * MAX_STAGES };

/* This is a plugin call to `configure`, with what the services below need. */
typedef struct configure_call {
    plugin_call base; /* This must stay the first field. */
    model_builder *builder;
    int nesting; /* 0 for a stage that the user asked for, 1 for one that this adds, and so on */
    stage *stage;
    node *outputs[MAX_PORTS];
    const node *forwarded[MAX_PORTS]; /* These take the place of the stage's own outputs. */
    channel_list replaced;            /* These are the channels of clf_replace_channels. */
    reduction *reduces;
} configure_call;

static clf_status create_stage(model_builder *b, const configure_call *parent, const call *given,
                               const node **outputs, clf_error *err);

clf_status add_node(model_builder *b, clf_shape shape, const clf_metadata *metadata, node **added,
                    clf_error *err)
{
    model *m = b->model;
    node *image = *added = arena_allocate(&m->memory, 1, sizeof *image);
    if (!image || !LIST_PUSH(m->nodes, image))
        return OUT_OF_MEMORY(err);
    image->index = m->nodes.count - 1;
    image->shape = shape;
    image->shape.node = (clf_node)m->nodes.count; /* Plugins count nodes from 1. */
    return metadata_copy(metadata, &image->metadata, err);
}

/* ---- The services that only `configure` has ----------------------------------------------- */

static configure_call *call_of(clf_stage *api)
{
    return (configure_call *)api;
}

static const node *find_node(configure_call *cc, clf_node id)
{
    const model *m = cc->builder->model;
    if (id >= 1 && (size_t)id <= m->nodes.count)
        return m->nodes.at[id - 1];
    plugin_call_fail(&cc->base, CLF_ERROR_PLUGIN,
                     "it uses a filter that is not installed, or an unknown node");
    return NULL;
}

static void set_metadata(clf_stage *api, int port, const char *name, const void *value,
                         size_t bytes)
{
    configure_call *cc = call_of(api);
    if (!note_metadata_use(cc->builder->model->plugins, name))
        plugin_call_fail(&cc->base, CLF_ERROR_MEMORY, "out of host memory");
    if (plugin_call_check_port(&cc->base, port, cc->stage->ports.output_count))
        clf_metadata_set(&cc->outputs[port]->metadata, name, value, bytes, &cc->base.error);
}

/* Returns the message of an added stage's failure. An internal filter's name would mean nothing to
 * the user, so it stays only if the plugin is at fault. */
static const char *without_internal_name(const filter *used, const clf_error *failure)
{
    const size_t length = strlen(used->about.name);
    const bool starts_with_name = strncmp(failure->message, used->about.name, length) == 0 &&
                                  strncmp(failure->message + length, ": ", 2) == 0;
    const bool is_hidden =
        (used->about.flags & CLF_FILTER_INTERNAL) && failure->status != CLF_ERROR_PLUGIN;
    return failure->message + (starts_with_name && is_hidden ? length + 2 : 0);
}

static clf_node add_inner_stage(clf_stage *api, const char *name, clf_node source,
                                const clf_arg *args, size_t arg_count)
{
    configure_call *cc = call_of(api);
    model *m = cc->builder->model;
    const filter *used = registry_lookup_for(cc->builder->filters, cc->stage->filter, name);
    if (!used || plugin_call_has_failed(&cc->base))
        return 0;
    call use;
    const node *outputs[MAX_PORTS] = {0};
    clf_error inner;
    if (call_bind(&use, used, source, args, arg_count, (int)m->nodes.count, &m->named, &m->memory,
                  &inner) ||
        create_stage(cc->builder, cc, &use, outputs, &inner)) {
        plugin_call_fail(&cc->base, inner.status, "%s", without_internal_name(used, &inner));
        return 0;
    }
    return outputs[0] ? outputs[0]->shape.node : 0;
}

static void connect_input(clf_stage *api, int port, clf_node id)
{
    configure_call *cc = call_of(api);
    const node *image = find_node(cc, id);
    if (image && image->producer == cc->stage)
        plugin_call_fail(&cc->base, CLF_ERROR_PLUGIN, "it feeds its own output to itself");
    if (image && plugin_call_check_port(&cc->base, port, cc->stage->ports.input_count) &&
        !hide_int32(cc->builder, cc->stage->filter->about.inputs[port].types, &image,
                    &cc->base.error)) {
        cc->stage->ports.in[port] = image;
        cc->base.in[port] = &image->shape;
    }
}

static void forward_output(clf_stage *api, int port, clf_node id)
{
    configure_call *cc = call_of(api);
    /* A reference run is there to check the filter's own definition, so it must not be replaced. */
    if (cc->builder->options->is_reference && cc->stage->filter->about.reference)
        return;
    const node *image = find_node(cc, id);
    if (plugin_call_check_port(&cc->base, port, cc->stage->ports.output_count))
        cc->forwarded[port] = image;
}

static void use_channels(clf_stage *api, int port, const int64_t *channels, size_t count)
{
    configure_call *cc = call_of(api);
    if (!plugin_call_check_port(&cc->base, port, cc->stage->ports.input_count))
        return;
    const node *whole = cc->stage->ports.in[port], *narrowed;
    const channel_list kept = check_channel_list(&cc->base, whole, channels, count);
    if (kept.count && !lists_all_channels(kept, whole) &&
        !narrow_image(cc->builder, cc->stage, whole, kept, &narrowed, &cc->base.error))
        connect_input(api, port, narrowed->shape.node);
}

static void replace_channels(clf_stage *api, const int64_t *channels, size_t count)
{
    configure_call *cc = call_of(api);
    cc->replaced = check_channel_list(&cc->base, cc->stage->given[0], channels, count);
    if (cc->replaced.count)
        api->out[0]->channels = cc->replaced.count;
}

static void reduce(clf_stage *api, const bool *along, clf_merge *merge)
{
    configure_call *cc = call_of(api);
    reduction *declared = clf_allocate(api, 1, sizeof *declared);
    if (!along || !merge)
        plugin_call_fail(&cc->base, CLF_ERROR_PLUGIN,
                         "a reduction needs axes and a merge function");
    if (!along || plugin_call_has_failed(&cc->base))
        return;
    memcpy(declared->along, along, sizeof declared->along);
    declared->merge = merge;
    cc->stage->ports.reduces = cc->reduces = declared;
    api->reach[0]->access = CLF_ACCESS_WINDOW;
}

static const void *load_file(clf_stage *api, const char *path, const char *format,
                             clf_file_decoder *decode)
{
    configure_call *cc = call_of(api);
    if (plugin_call_has_failed(&cc->base))
        return NULL;
    const file_request wanted = {path, format, .decode_file = decode};
    return file_cache_load(cc->builder, &cc->base, &wanted);
}

static const void *load_data(clf_stage *api, const char *name, const char *format,
                             clf_data_decoder *decode)
{
    configure_call *cc = call_of(api);
    const clf_value *value = plugin_call_param(api, name);
    const named_value *named = cc->builder->model->named.at;
    shared_data *data = value->node ? named[index_of_named_value(value->node)].data : NULL;
    if (!data)
        plugin_call_fail(&cc->base, CLF_ERROR_PLUGIN, "it loads %s, which is not data", name);
    if (plugin_call_has_failed(&cc->base))
        return NULL;
    const file_request wanted = {value->text, format, .data = data, .decode_data = decode};
    return file_cache_load(cc->builder, &cc->base, &wanted);
}

/* What `configure` derives from a number stays as it is when the number changes. So it may read a
 * number that varies only if the plugin has promised, by the flag, to allow for that. */
static const clf_value *param_for_planning(const clf_stage *api, const char *name)
{
    plugin_call *pc = (plugin_call *)api;
    const stage *s = pc->stage;
    const int index = find_param(s->filter, name);
    const clf_value *value = plugin_call_param(api, name);
    if (index >= 0 && param_varies(s, index) &&
        !(s->filter->about.params[index].flags & CLF_PARAM_VARIES))
        plugin_call_fail(pc, CLF_ERROR_USAGE,
                         "%s is needed for planning and cannot change from run to run, so give it "
                         "a value in place of @%s",
                         name, s->model->named.at[index_of_named_value(value->node)].name);
    return value;
}

/* ---- The steps of making a stage ---------------------------------------------------------- */

/* Connects the inputs, and makes each output a copy of the first input's shape and metadata. The
 * output of a pointwise stage follows its largest input instead. */
static clf_status attach_ports(configure_call *cc, const call *use, clf_error *err)
{
    const model *m = cc->builder->model;
    wiring *ports = &cc->stage->ports;
    ports->input_count = use->filter->input_count;
    ports->output_count = use->filter->output_count;
    for (int port = 0; port < ports->input_count; port++) {
        ports->in[port] = use->inputs[port] ? m->nodes.at[use->inputs[port] - 1] : NULL;
        cc->stage->given[port] = ports->in[port];
        if (use->filter->about.pointwise)
            ports->reach[port].access = CLF_ACCESS_WINDOW;
    }
    const bool broadcasts = use->filter->about.pointwise != NULL;
    const node *source = broadcasts ? largest_input(ports) : m->nodes.at[use->inputs[0] - 1];
    const clf_shape shape = broadcasts ? broadcast_shape(ports) : source->shape;
    for (int port = 0; port < ports->output_count; port++) {
        CLF_TRY(add_node(cc->builder, shape, source->metadata, &cc->outputs[port], err));
        cc->outputs[port]->producer = cc->stage;
        cc->outputs[port]->input = source->input;
        ports->out[port] = cc->outputs[port];
    }
    return CLF_OK;
}

/* Copies the parameter values, because the model outlives the graph. Now that the image's rank is
 * known, it also spreads per-axis values over the axes. */
static void copy_values(configure_call *cc, const clf_value *given)
{
    const clf_stage *api = &cc->base.api;
    const int count = cc->stage->filter->param_count;
    clf_value *values = clf_allocate(api, (size_t)count, sizeof *values);
    cc->stage->values = values;
    for (int i = 0; values && i < count; i++) {
        const char *string = given[i].text ? given[i].text : "";
        double *list = clf_allocate(api, given[i].count, sizeof *list);
        char *copy = clf_allocate(api, strlen(string) + 1, 1);
        if (!list || !copy)
            return;
        if (given[i].count)
            memcpy(list, given[i].list, given[i].count * sizeof *list);
        values[i] = given[i];
        values[i].list = list;
        values[i].text = memcpy(copy, string, strlen(string) + 1);
        const bool serves_all = given[i].count == 1;
        const size_t axes = serves_all ? (size_t)api->in[0]->rank : given[i].count;
        for (size_t axis = 0; axis < axes && axis < CLF_AXES; axis++)
            values[i].axes[axis] = list[serves_all ? 0 : axis];
    }
}

/* Lists the parameters that take named numbers, so that each run can check their ranges. */
static clf_status note_number_uses(model *m, const stage *s, clf_error *err)
{
    for (int i = 0; i < s->filter->param_count; i++) {
        if (!param_varies(s, i))
            continue;
        const number_use use = {index_of_named_value(s->values[i].node), s->filter,
                                &s->filter->about.params[i]};
        if (!LIST_PUSH(m->number_uses, use))
            return OUT_OF_MEMORY(err);
    }
    return CLF_OK;
}

/* An inherited entry with an item for each channel is wrong once their number has changed. */
static void drop_stale_channel_entries(node *output)
{
    const clf_image named = {.channels = output->shape.channels, .metadata = output->metadata};
    if (!channel_names(&named))
        clf_metadata_set(&output->metadata, CLF_CHANNEL_NAMES, NULL, 0, NULL);
    size_t bytes;
    clf_metadata_get(output->metadata, CLF_SOURCE_CHANNELS, &bytes);
    if (bytes != (size_t)output->shape.channels * sizeof(int64_t))
        clf_metadata_set(&output->metadata, CLF_SOURCE_CHANNELS, NULL, 0, NULL);
}

/* Moves what `configure` has set into the stage, with the defaults filled in. */
static void adopt_declarations(configure_call *cc)
{
    const clf_stage *api = &cc->base.api;
    stage *s = cc->stage;
    s->state = api->state;
    s->numbers = api->numbers;
    s->number_count = api->number_count;
    s->generated = api->generated;
    s->memory_advice = api->memory_advice;
    for (int axis = 0; axis < CLF_AXES; axis++)
        s->ports.alignment[axis] = clf_min(clf_max(api->alignment[axis], 1), CLF_MAX_EXTENT);
    for (int port = 0; port < s->ports.input_count; port++) {
        if (!s->ports.in[port])
            continue;
        clf_reach *reach = &s->ports.reach[port];
        s->ports.is_tileable |= reach->access == CLF_ACCESS_WINDOW;
        for (int axis = 0; axis < CLF_AXES; axis++) {
            reach->step[axis] = reach->step[axis] ? reach->step[axis] : 1;
            reach->divisor[axis] = reach->divisor[axis] ? reach->divisor[axis] : 1;
            /* A halo this large covers any image, and a larger one could overflow. */
            reach->halo[axis] = clf_min(reach->halo[axis], 2 * CLF_MAX_EXTENT);
        }
    }
}

static clf_status run_configure(configure_call *cc, const call *use, clf_error *err)
{
    plugin_call *pc = &cc->base;
    plugin_call_init(pc, cc->stage, cc->builder->notes);
    pc->sink = cc->builder->sink;
    pc->services.set_metadata = set_metadata;
    pc->services.add_stage = add_inner_stage;
    pc->services.connect = connect_input;
    pc->services.forward = forward_output;
    pc->services.use_channels = use_channels;
    pc->services.replace_channels = replace_channels;
    pc->services.reduce = reduce;
    pc->services.load_file = load_file;
    pc->services.load_data = load_data;
    pc->services.param = param_for_planning;
    check_inputs(pc);
    copy_values(cc, use->values);
    CLF_TRY(plugin_call_status(pc, err));

    if (use->filter->file)
        configure_filter_file(cc->builder, pc);
    else if (use->filter->about.configure)
        use->filter->about.configure(&pc->api);
    adopt_declarations(cc);
    check_declarations(pc);
    if (cc->replaced.count)
        check_replacement(pc, cc->replaced);
    const bool forwards = cc->forwarded[0] != NULL;
    for (int port = 1; port < use->filter->output_count; port++)
        if ((cc->forwarded[port] != NULL) != forwards)
            plugin_call_fail(pc, CLF_ERROR_PLUGIN, "it forwards some outputs but not all");
    check_same_space(cc->builder, pc, forwards);
    check_alpha(cc->builder, pc);
    return plugin_call_status(pc, err);
}

/* `parent` is the `configure` that adds this stage, or NULL for a stage of the user's. `made`
 * receives the stage, even if that forwards its outputs. */
static clf_status configure_stage(model_builder *b, const configure_call *parent, const call *use,
                                  const node **outputs, const stage **made, clf_error *err)
{
    configure_call cc = {.builder = b, .nesting = parent ? parent->nesting + 1 : 0};
    if (cc.nesting == MAX_NESTING || b->stages.count >= MAX_STAGES_WITH_ADDED)
        return CLF_FAIL(err, CLF_ERROR_PLUGIN, "filters add too many stages, or nest too deeply");
    stage *s = cc.stage = arena_allocate(&b->model->memory, 1, sizeof *s);
    if (!s)
        return OUT_OF_MEMORY(err);
    *made = s;
    s->model = b->model;
    s->filter = use->filter;
    s->user_filter = parent ? parent->stage->user_filter : use->filter;
    CLF_TRY(attach_ports(&cc, use, err));
    CLF_TRY(run_configure(&cc, use, err));
    CLF_TRY(note_number_uses(b->model, s, err));

    /* A stage that forwards its outputs has no work of its own, so the model leaves it out. */
    const bool forwards = cc.forwarded[0] != NULL;
    for (int port = 0; port < use->filter->output_count; port++)
        outputs[port] = forwards ? cc.forwarded[port] : cc.outputs[port];
    if (forwards)
        return CLF_OK;
    if (!LIST_PUSH(b->stages, s))
        return OUT_OF_MEMORY(err);
    if (cc.reduces) {
        node *domain;
        CLF_TRY(add_node(b, s->ports.in[0]->shape, NULL, &domain, err));
        cc.reduces->domain = domain;
    }
    if (cc.replaced.count && !lists_all_channels(cc.replaced, s->given[0]))
        CLF_TRY(merge_result(b, s, cc.replaced, &outputs[0], err));
    for (int port = 0; port < use->filter->output_count; port++)
        drop_stale_channel_entries(cc.outputs[port]);
    return CLF_OK;
}

/* ---- Inputs that are stored in another orientation ---------------------------------------- */

/* Adds a stage that turns each further input that needs it, and connects `use` to the results. A
 * stage that goes unused is dropped with the others that no output needs. */
static clf_status turn_inputs(model_builder *b, const configure_call *parent, call *use,
                              turn *turns, clf_error *err)
{
    const node *first = b->model->nodes.at[use->inputs[0] - 1];
    for (int port = 1; port < use->filter->input_count; port++) {
        const node *given = use->inputs[port] ? b->model->nodes.at[use->inputs[port] - 1] : NULL;
        if (!given || !find_turn(b, first, given, &turns[port]))
            continue;
        call turning;
        CLF_TRY(bind_turn(b, given, &turns[port], &turning, err));
        const node *turned[MAX_PORTS] = {given};
        const stage *made;
        if (turning.filter)
            CLF_TRY(configure_stage(b, parent, &turning, turned, &made, err));
        use->inputs[port] = turned[0]->shape.node;
    }
    return CLF_OK;
}

/* Configures a stage in silence, and leaves it out of the model. `*trial` is NULL if the filter
 * does not take these inputs. */
static clf_status try_stage(model_builder *b, const configure_call *parent, const call *use,
                            const stage **trial, clf_error *err)
{
    const bool was_trial = b->is_trial;
    const warnings notes = b->notes, sink = b->sink;
    const size_t stage_count = b->stages.count;
    b->is_trial = true;
    b->notes = b->sink = (warnings){0};
    const node *outputs[MAX_PORTS];
    const clf_status status = configure_stage(b, parent, use, outputs, trial, NULL);
    b->is_trial = was_trial;
    b->notes = notes;
    b->sink = sink;
    b->stages.count = stage_count;
    if (status)
        *trial = NULL;
    return status == CLF_ERROR_MEMORY ? OUT_OF_MEMORY(err) : CLF_OK;
}

clf_status hide_int32(model_builder *b, unsigned known_types, const node **image, clf_error *err)
{
    const clf_type type = (*image)->shape.type;
    if (!clf_type_is_int32(type) || (known_types & CLF_TYPE_BIT(type)))
        return CLF_OK;
    const call use = bind_conversion(*image);
    const node *outputs[MAX_PORTS] = {find_conversion(b, *image)};
    if (!outputs[0])
        CLF_TRY(add_stage(b, &use, outputs, err));
    *image = outputs[0];
    return CLF_OK;
}

static clf_status hide_int32_from_ports(model_builder *b, call *use, clf_error *err)
{
    for (int port = 0; port < use->filter->input_count; port++) {
        if (!use->inputs[port])
            continue;
        const node *image = b->model->nodes.at[use->inputs[port] - 1];
        CLF_TRY(hide_int32(b, use->filter->about.inputs[port].types, &image, err));
        use->inputs[port] = image->shape.node;
    }
    return CLF_OK;
}

/* Makes a stage whose inputs lie alike. Only `configure` can tell which ports must, and it may
 * refuse a transposed image for its size. So a trial with all inputs turned comes first. */
static clf_status create_stage(model_builder *b, const configure_call *parent, const call *given,
                               const node **outputs, clf_error *err)
{
    call converted = *given;
    CLF_TRY(hide_int32_from_ports(b, &converted, err));
    const call *use = &converted;
    call turned = *use, chosen = *use;
    turn turns[MAX_PORTS];
    const stage *trial = NULL, *made;
    CLF_TRY(turn_inputs(b, parent, &turned, turns, err));
    if (memcmp(turned.inputs, use->inputs, sizeof use->inputs) != 0)
        CLF_TRY(try_stage(b, parent, &turned, &trial, err));
    for (int port = 1; trial && port < use->filter->input_count; port++)
        if (turned.inputs[port] != use->inputs[port] && keeps_turn(trial, port))
            chosen.inputs[port] = turned.inputs[port];
    CLF_TRY(configure_stage(b, parent, &chosen, outputs, &made, err));
    for (int port = 1; port < use->filter->input_count; port++)
        if (chosen.inputs[port] != use->inputs[port])
            note_turn(b, made, port, &turns[port]);
    return CLF_OK;
}

clf_status add_stage(model_builder *b, const call *use, const node **outputs, clf_error *err)
{
    return create_stage(b, NULL, use, outputs, err);
}

clf_status add_stage_within(plugin_call *parent, const call *use, const node **outputs,
                            clf_error *err)
{
    const configure_call *cc = call_of(&parent->api);
    return create_stage(cc->builder, cc, use, outputs, err);
}
