/* Turns calls into stages: runs each filter's `configure`, and serves what it asks of the core. */
#include "plan.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NESTING = 16, MAX_VALUES = 1 << 24, MAX_MIXED_CHANNELS = 16, MAX_NUMBERS = 64 };

static stage *stage_of(const clf_stage *api)
{
    return (stage *)api;
}

static void fail(const clf_stage *api, clf_status status, const char *format, va_list args)
{
    clf_error *fault = &stage_of(api)->plan->fault;
    if (!fault->status)
        error_set_v(fault, status ? status : CLF_ERROR_PLUGIN, format, args);
}

void stage_fail(const stage *s, clf_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fail(&s->api, status, format, args);
    va_end(args);
}

clf_status stage_outcome(const stage *s, clf_error *err)
{
    const clf_status status = s->plan->fault.status;
    s->plan->fault.status = CLF_OK;
    if (!status)
        return CLF_OK;
    return CLF_FAIL(err, status, "%s: %s", s->filter->about.name, s->plan->fault.message);
}

static const clf_value *param_value(const clf_stage *api, const char *name)
{
    static const clf_value absent = {.text = ""};
    const stage *s = stage_of(api);
    const int index = find_param(s->filter, name);
    if (index < 0)
        stage_fail(s, CLF_ERROR_PLUGIN, "it reads the parameter %s, which it does not list", name);
    return index < 0 ? &absent : &s->values[index];
}

static void *allocate(const clf_stage *api, size_t count, size_t size)
{
    void *memory = arena_allocate(&stage_of(api)->plan->memory, count, size);
    if (!memory)
        stage_fail(stage_of(api), CLF_ERROR_MEMORY, "out of host memory");
    return memory;
}

static bool check_port(const stage *s, int port, int count)
{
    if (port < 0 || port >= count)
        stage_fail(s, CLF_ERROR_PLUGIN, "it has no port %d", port);
    return !s->plan->fault.status;
}

static node *find_node(const stage *s, clf_node id)
{
    if (id >= 1 && (size_t)id <= s->plan->nodes.count)
        return s->plan->nodes.at[id - 1];
    stage_fail(s, CLF_ERROR_PLUGIN, "it uses a filter that is not installed, or an unknown node");
    return NULL;
}

static bool consult(const stage *s, const char *name)
{
    if (!plan_consult(s->plan, name))
        stage_fail(s, CLF_ERROR_MEMORY, "out of host memory");
    return !s->plan->fault.status;
}

static const void *get_metadata(const clf_stage *api, int port, const char *name, size_t *bytes)
{
    const stage *s = stage_of(api);
    const node *image =
        check_port(s, port, s->filter->input_count) && consult(s, name) ? s->in[port] : NULL;
    return clf_metadata_get(image ? image->metadata : NULL, name, bytes);
}

static void set_metadata(clf_stage *api, int port, const char *name, const void *value,
                         size_t bytes)
{
    stage *s = stage_of(api);
    if (check_port(s, port, s->filter->output_count) && consult(s, name))
        clf_metadata_set(&s->out[port]->metadata, name, value, bytes, &s->plan->fault);
}

static void note(const clf_stage *api, const char *format, va_list args)
{
    const stage *s = stage_of(api);
    clf_error told;
    error_set_v(&told, CLF_OK, format, args);
    if (!s->plan->fault.status)
        warn(&s->plan->notes, "%s: %s", s->speaker->about.name, told.message);
}

static bool find_layer(const clf_stage *api, int port, const char *names, const clf_layer *beside,
                       clf_layer *layer)
{
    const stage *s = stage_of(api);
    const node *input = check_port(s, port, s->filter->input_count) ? s->in[port] : NULL;
    const clf_image image = {.channels = input ? input->shape.channels : 1,
                             .metadata = input ? input->metadata : NULL};
    if (clf_image_layer(&image, names, beside, layer))
        return true;
    if (!beside && !s->plan->fault.status)
        error_no_layer(&image, names, &s->plan->fault);
    return false;
}

static clf_node add_stage(clf_stage *api, const char *name, clf_node source, const clf_arg *args,
                          size_t arg_count)
{
    const stage *s = stage_of(api);
    clf_plan *plan = s->plan;
    const filter *used = registry_lookup(&plan->context->filters, name);
    if (!used || plan->fault.status)
        return 0;
    call use;
    node *outputs[MAX_PORTS] = {0};
    clf_error inner;
    if (call_bind(&use, used, source, args, arg_count, (int)plan->nodes.count, &plan->memory,
                  &inner) ||
        stage_create(plan, &use, outputs, &inner)) {
        stage_fail(s, inner.status, "%s", inner.message);
        return 0;
    }
    return outputs[0] ? outputs[0]->shape.node : 0;
}

static void connect_input(clf_stage *api, int port, clf_node id)
{
    stage *s = stage_of(api);
    node *image = find_node(s, id);
    if (image && image->producer == s)
        stage_fail(s, CLF_ERROR_PLUGIN, "it feeds its own output to itself");
    if (image && check_port(s, port, s->filter->input_count)) {
        s->in[port] = image;
        s->in_shapes[port] = &image->shape;
    }
}

static void forward_output(clf_stage *api, int port, clf_node id)
{
    stage *s = stage_of(api);
    /* A reference plan is there to check the filter's own definition. */
    if (s->plan->options.reference && s->filter->about.reference)
        return;
    node *image = find_node(s, id);
    if (check_port(s, port, s->filter->output_count))
        s->forwarded[port] = image;
}

static const void *load_file(clf_stage *api, const char *path, const char *format,
                             clf_file_decoder *decode)
{
    (void)format;
    return decode(api, path);
}

static const struct clf_core services = {
    .size = sizeof services,
    .param = param_value,
    .fail = fail,
    .allocate = allocate,
    .get_metadata = get_metadata,
    .set_metadata = set_metadata,
    .add_stage = add_stage,
    .connect = connect_input,
    .forward = forward_output,
    .scratch_view = builder_scratch_view,
    .scratch = builder_scratch,
    .constants = builder_constants,
    .tuned = builder_tuned,
    .launch = builder_launch,
    .table = builder_table,
    .note = note,
    .layer = find_layer,
    .to_double = clf_samples_to_double,
    .from_double = clf_samples_from_double,
    .load_file = load_file,
};

clf_status node_create(clf_plan *plan, clf_shape shape, const clf_metadata *metadata, node **made,
                       clf_error *err)
{
    *made = arena_allocate(&plan->memory, 1, sizeof **made);
    if (!*made || !LIST_PUSH(plan->nodes, *made))
        return OUT_OF_MEMORY(err);
    (*made)->shape = shape;
    (*made)->shape.node = (clf_node)plan->nodes.count;
    return metadata_copy(metadata, &(*made)->metadata, err);
}

/* Copies the values, which must outlive the graph, and spreads per-axis ones over the axes. */
static void adopt_values(stage *s, const clf_value *values)
{
    s->values = allocate(&s->api, (size_t)s->filter->param_count, sizeof *s->values);
    for (int i = 0; s->values && i < s->filter->param_count; i++) {
        const clf_value *given = &values[i];
        const char *string = given->text ? given->text : "";
        double *list = allocate(&s->api, given->count, sizeof *list);
        char *copy = allocate(&s->api, strlen(string) + 1, 1);
        if (!list || !copy)
            return;
        clf_value *value = &s->values[i];
        *value = *given;
        value->list = given->count ? memcpy(list, given->list, given->count * sizeof *list) : list;
        value->text = memcpy(copy, string, strlen(string) + 1);
        const bool serves_all = given->count == 1;
        const size_t axes = serves_all ? (size_t)s->in[0]->shape.rank : given->count;
        for (size_t axis = 0; axis < axes && axis < CLF_AXES; axis++)
            value->axes[axis] = list[serves_all ? 0 : axis];
    }
}

static void check_input(const stage *s, const clf_port *port, const clf_shape *shape)
{
    if (port->types && !(port->types & CLF_TYPE_BIT(shape->type))) {
        clf_type usable = CLF_F32;
        while (usable > CLF_U8 && !(port->types & CLF_TYPE_BIT(usable)))
            usable--;
        stage_fail(s, CLF_ERROR_IMAGE, "the input '%s' cannot be %s; put convert type=%s before it",
                   port->name, clf_type_name(shape->type), clf_type_name(usable));
    }
    const bool few = shape->channels < port->min_channels;
    if (few || (port->max_channels && shape->channels > port->max_channels))
        stage_fail(s, CLF_ERROR_IMAGE,
                   "the input '%s' has %" PRId64 " channels, but takes at %s %" PRId64, port->name,
                   shape->channels, few ? "least" : "most",
                   few ? port->min_channels : port->max_channels);
}

static void check_reach(stage *s, int port)
{
    clf_reach *reach = &s->reach[port];
    const clf_shape *shape = &s->in[port]->shape;
    if (reach->access == CLF_ACCESS_VALUES &&
        clf_volume(shape->extent) * shape->channels > MAX_VALUES)
        stage_fail(s, CLF_ERROR_IMAGE, "the input '%s' (%s) is past the limit of 2^24 samples",
                   s->filter->about.inputs[port].name, describe_shape(shape).chars);
    for (int axis = 0; axis < CLF_AXES; axis++) {
        reach->step[axis] += !reach->step[axis];
        reach->divisor[axis] += !reach->divisor[axis];
        if (reach->halo[axis] < 0 || llabs(reach->offset[axis]) > CLF_MAX_EXTENT ||
            clf_min(reach->step[axis], reach->divisor[axis]) < 1 ||
            clf_max(reach->step[axis], reach->divisor[axis]) > CLF_MAX_EXTENT)
            stage_fail(s, CLF_ERROR_PLUGIN, "it declares an impossible halo, offset or scale");
        reach->halo[axis] = clf_min(reach->halo[axis], 2 * CLF_MAX_EXTENT);
    }
    s->tileable |= reach->access == CLF_ACCESS_WINDOW;
}

static void check_pointwise(const stage *s)
{
    const clf_shape *first = &s->in[0]->shape;
    for (int port = 1; port < s->filter->input_count; port++) {
        const clf_shape *side = s->in[port] ? &s->in[port]->shape : first;
        if (!same_extents(side, first) || (side->channels != first->channels && side->channels > 1))
            stage_fail(s, CLF_ERROR_IMAGE,
                       "the input '%s' (%s) must have the size of the first (%s), and its channels "
                       "or one",
                       s->filter->about.inputs[port].name, describe_shape(side).chars,
                       describe_shape(first).chars);
    }
    if (s->filter->about.mixes_channels && first->channels > MAX_MIXED_CHANNELS)
        stage_fail(s, CLF_ERROR_IMAGE, "it takes at most %d channels", MAX_MIXED_CHANNELS);
    if (s->out[0]->shape.channels != first->channels || s->api.number_count > MAX_NUMBERS)
        stage_fail(s, CLF_ERROR_PLUGIN,
                   "a pointwise filter keeps the channels, and has at most %d numbers",
                   MAX_NUMBERS);
}

static void check_declarations(stage *s)
{
    if (s->filter->about.pointwise)
        check_pointwise(s);
    for (int port = 0; port < s->filter->input_count; port++)
        if (s->in[port])
            check_reach(s, port);
    for (int port = 0; port < s->filter->output_count; port++) {
        clf_error fault;
        clf_image named = {.channels = s->out[port]->shape.channels,
                           .metadata = s->out[port]->metadata};
        if (!channel_names(&named))
            clf_metadata_set(&s->out[port]->metadata, CLF_CHANNEL_NAMES, NULL, 0, NULL);
        if (shape_check(&s->out[port]->shape, &fault))
            stage_fail(s, fault.status, "%s", fault.message);
        if (!same_extents(&s->out[port]->shape, &s->out[0]->shape))
            stage_fail(s, CLF_ERROR_PLUGIN, "its outputs differ in their extents");
        if (!s->forwarded[port] != !s->forwarded[0])
            stage_fail(s, CLF_ERROR_PLUGIN, "it forwards some outputs but not all");
    }
    const clf_shape *result = &s->out[0]->shape;
    if (s->filter->about.report &&
        (s->tileable || clf_volume(result->extent) * result->channels > MAX_VALUES))
        stage_fail(s, CLF_ERROR_PLUGIN, "to report, it must have no window and a small output");
    for (int axis = 0; axis < CLF_AXES; axis++)
        s->api.alignment[axis] = clf_min(clf_max(s->api.alignment[axis], 1), CLF_MAX_EXTENT);
}

static clf_status attach_ports(stage *s, const call *use, clf_error *err)
{
    static const clf_shape unconnected = {0};
    for (int port = 0; port < MAX_PORTS; port++) {
        s->in[port] = use->inputs[port] ? s->plan->nodes.at[use->inputs[port] - 1] : NULL;
        s->in_shapes[port] = s->in[port] ? &s->in[port]->shape : &unconnected;
        s->reaches[port] = &s->reach[port];
        if (s->in[port])
            check_input(s, &s->filter->about.inputs[port], &s->in[port]->shape);
    }
    const node *source = s->plan->nodes.at[use->inputs[0] - 1];
    for (int port = 0; port < s->filter->output_count; port++) {
        CLF_TRY(node_create(s->plan, source->shape, source->metadata, &s->out[port], err));
        s->out[port]->producer = s;
        s->out[port]->input = source->input;
        s->out_shapes[port] = &s->out[port]->shape;
    }
    s->own_result = s->out[0];
    return CLF_OK;
}

clf_status stage_create(clf_plan *plan, const call *use, node **outputs, clf_error *err)
{
    if (plan->nesting == MAX_NESTING || plan->configured.count >= (size_t)4 * MAX_STAGES)
        return CLF_FAIL(err, CLF_ERROR_PLUGIN, "filters add too many stages, or nest too deeply");
    stage *s = arena_allocate(&plan->memory, 1, sizeof *s);
    if (!s)
        return OUT_OF_MEMORY(err);
    s->plan = plan;
    s->filter = use->filter;
    s->speaker = plan->speaker = plan->nesting ? plan->speaker : use->filter;
    s->api = (clf_stage){.size = sizeof s->api,
                         .core = &services,
                         .in = s->in_shapes,
                         .out = s->out_shapes,
                         .reach = s->reaches};
    CLF_TRY(attach_ports(s, use, err));
    adopt_values(s, use->values);
    size_t tunable_count = 0;
    while (s->filter->about.tunables[tunable_count].name)
        tunable_count++;
    s->tunables = allocate(&s->api, tunable_count, sizeof(int));
    s->default_tunables = allocate(&s->api, tunable_count, sizeof(int));
    s->info = (clf_stage_info){sizeof s->info, &s->filter->about, NULL, s->tunables};
    CLF_TRY(stage_outcome(s, err));

    for (int port = 0; s->filter->about.pointwise && port < s->filter->input_count; port++)
        s->reach[port].access = CLF_ACCESS_WINDOW;
    plan->nesting++;
    if (s->filter->about.configure)
        s->filter->about.configure(&s->api);
    plan->nesting--;
    check_declarations(s);
    CLF_TRY(stage_outcome(s, err));

    for (int port = 0; port < s->filter->output_count; port++)
        outputs[port] = s->forwarded[port] ? s->forwarded[port] : s->out[port];
    return s->forwarded[0] || LIST_PUSH(plan->configured, s) ? CLF_OK : OUT_OF_MEMORY(err);
}
