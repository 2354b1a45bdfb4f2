/* Sets up callbacks into plugins, and provides the services that every kind of callback has.
 *
 * configure.c and record/task.c add the services that only `configure` or `record` may use.
 */
#include "internal.h"

#include <string.h>

static plugin_call *call_of(const clf_stage *api)
{
    return (plugin_call *)api;
}

static void fail(const clf_stage *api, clf_status status, const char *format, va_list args)
{
    plugin_call *pc = call_of(api);
    if (!plugin_call_has_failed(pc))
        error_set_v(&pc->error, status ? status : CLF_ERROR_PLUGIN, format, args);
}

void plugin_call_fail(plugin_call *pc, clf_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fail(&pc->api, status, format, args);
    va_end(args);
}

bool plugin_call_check_port(plugin_call *pc, int port, int count)
{
    if (port < 0 || port >= count)
        plugin_call_fail(pc, CLF_ERROR_PLUGIN, "it has no port %d", port);
    return !plugin_call_has_failed(pc);
}

bool note_metadata_use(plugin_data *plugins, const char *name)
{
    os_mutex_lock(&plugins->metadata_lock);
    bool is_listed = false;
    for (size_t i = 0; i < plugins->used_metadata.count; i++)
        is_listed |= strcmp(plugins->used_metadata.at[i], name) == 0;
    if (!is_listed) {
        const char *copy = arena_string(&plugins->metadata_names, name, strlen(name));
        is_listed = copy && LIST_PUSH(plugins->used_metadata, copy);
    }
    os_mutex_unlock(&plugins->metadata_lock);
    return is_listed;
}

static const clf_value *value_in_run(plugin_call *pc, int index)
{
    const stage *s = pc->stage;
    if (!pc->numbers || !param_varies(s, index))
        return &s->values[index];
    clf_value *value = &pc->varied[index];
    *value = s->values[index];
    value->number = param_number(s, index, pc->numbers);
    value->list = &value->number;
    for (int axis = 0; axis < pc->in[0]->rank; axis++)
        value->axes[axis] = value->number;
    return value;
}

const clf_value *plugin_call_param(const clf_stage *api, const char *name)
{
    static const clf_value absent = {.text = ""};
    plugin_call *pc = call_of(api);
    const int index = find_param(pc->stage->filter, name);
    if (index >= 0)
        return value_in_run(pc, index);
    plugin_call_fail(pc, CLF_ERROR_PLUGIN, "it reads the parameter %s, which it does not list",
                     name);
    return &absent;
}

static void *allocate(const clf_stage *api, size_t count, size_t size)
{
    void *memory = arena_allocate(call_of(api)->memory, count, size);
    if (!memory)
        plugin_call_fail(call_of(api), CLF_ERROR_MEMORY, "out of host memory");
    return memory;
}

/* Returns the image at an input port, or NULL if there is none or the callback has failed. */
static const node *input_at(plugin_call *pc, int port)
{
    const wiring *ports = &pc->stage->ports;
    return plugin_call_check_port(pc, port, ports->input_count) ? ports->in[port] : NULL;
}

static const void *get_metadata(const clf_stage *api, int port, const char *name, size_t *bytes)
{
    plugin_call *pc = call_of(api);
    if (!note_metadata_use(pc->stage->model->plugins, name))
        plugin_call_fail(pc, CLF_ERROR_MEMORY, "out of host memory");
    const node *input = input_at(pc, port);
    return clf_metadata_get(input ? input->metadata : NULL, name, bytes);
}

static void tell(const plugin_call *pc, const warnings *listener, const char *format, va_list args)
{
    if (!plugin_call_has_failed(pc))
        warn_about(listener, pc->stage->user_filter->about.name, format, args);
}

static void note(const clf_stage *api, const char *format, va_list args)
{
    tell(call_of(api), &call_of(api)->notes, format, args);
}

static void give_warning(const clf_stage *api, const char *format, va_list args)
{
    tell(call_of(api), &call_of(api)->sink, format, args);
}

/* Returns as much of the image at an input port as tells its layers. */
static clf_image layered_input(plugin_call *pc, int port)
{
    const node *input = input_at(pc, port);
    return (clf_image){.channels = input ? input->shape.channels : 1,
                       .metadata = input ? input->metadata : NULL};
}

static bool layer_at(const clf_stage *api, int port, size_t index, clf_layer *layer)
{
    const clf_image image = layered_input(call_of(api), port);
    return image_layer_at(&image, index, layer);
}

static bool find_layer(const clf_stage *api, int port, const char *names, const clf_layer *beside,
                       clf_layer *layer)
{
    plugin_call *pc = call_of(api);
    const clf_image image = layered_input(pc, port);
    if (clf_image_layer(&image, names, beside, layer))
        return true;
    if (!beside && !plugin_call_has_failed(pc))
        error_no_layer(&image, names, &pc->error);
    return false;
}

/* These functions stand in for the services that change the model. A plugin can reach them
 * from another callback than `configure` only by casting away a const. */

static void refuse_change(clf_stage *api)
{
    plugin_call_fail(call_of(api), CLF_ERROR_PLUGIN, "it changes its stage outside configure");
}

static void refuse_metadata(clf_stage *api, int port, const char *name, const void *value,
                            size_t bytes)
{
    (void)port, (void)name, (void)value, (void)bytes;
    refuse_change(api);
}

static clf_node refuse_stage(clf_stage *api, const char *name, clf_node source, const clf_arg *args,
                             size_t arg_count)
{
    (void)name, (void)source, (void)args, (void)arg_count;
    refuse_change(api);
    return 0;
}

static void refuse_port(clf_stage *api, int port, clf_node id)
{
    (void)port, (void)id;
    refuse_change(api);
}

static void refuse_narrowing(clf_stage *api, int port, const int64_t *channels, size_t count)
{
    (void)port, (void)channels, (void)count;
    refuse_change(api);
}

static void refuse_replacing(clf_stage *api, const int64_t *channels, size_t count)
{
    refuse_narrowing(api, 0, channels, count);
}

static void refuse_reduction(clf_stage *api, const bool *along, clf_merge *merge)
{
    (void)along, (void)merge;
    refuse_change(api);
}

static const void *refuse_file(clf_stage *api, const char *path, const char *format,
                               clf_file_decoder *decode)
{
    (void)path, (void)format, (void)decode;
    refuse_change(api);
    return NULL;
}

static const void *refuse_data(clf_stage *api, const char *name, const char *format,
                               clf_data_decoder *decode)
{
    (void)name, (void)format, (void)decode;
    refuse_change(api);
    return NULL;
}

void plugin_call_init(plugin_call *pc, const stage *s, warnings notes)
{
    static const clf_shape unconnected = {0};
    pc->stage = s;
    pc->memory = &s->model->plugins->memory;
    pc->notes = pc->sink = notes;
    pc->error.status = CLF_OK;
    pc->numbers = NULL;
    pc->services = (struct clf_core){.size = sizeof pc->services,
                                     .param = plugin_call_param,
                                     .fail = fail,
                                     .allocate = allocate,
                                     .get_metadata = get_metadata,
                                     .note = note,
                                     .warn = give_warning,
                                     .layer = find_layer,
                                     .layer_at = layer_at,
                                     .to_double = clf_samples_to_double,
                                     .from_double = clf_samples_from_double,
                                     .set_metadata = refuse_metadata,
                                     .add_stage = refuse_stage,
                                     .connect = refuse_port,
                                     .forward = refuse_port,
                                     .use_channels = refuse_narrowing,
                                     .replace_channels = refuse_replacing,
                                     .reduce = refuse_reduction,
                                     .load_file = refuse_file,
                                     .load_data = refuse_data};
    /* One struct serves all callbacks, so its pointers are not const. Only `configure` may write
     * through them. */
    for (int port = 0; port < MAX_PORTS; port++) {
        pc->in[port] = s->ports.in[port] ? &s->ports.in[port]->shape : &unconnected;
        pc->out[port] = s->ports.out[port] ? (clf_shape *)&s->ports.out[port]->shape : NULL;
        pc->reach[port] = (clf_reach *)&s->ports.reach[port];
    }
    pc->api = (clf_stage){.size = sizeof pc->api,
                          .core = &pc->services,
                          .in = pc->in,
                          .out = pc->out,
                          .reach = pc->reach,
                          .state = s->state,
                          .numbers = s->numbers,
                          .number_count = s->number_count,
                          .generated = s->generated,
                          .memory_advice = s->memory_advice};
    memcpy(pc->api.alignment, s->ports.alignment, sizeof pc->api.alignment);
}

clf_status plugin_call_status(const plugin_call *pc, clf_error *err)
{
    if (!plugin_call_has_failed(pc))
        return CLF_OK;
    return CLF_FAIL(err, pc->error.status, "%s: %s", pc->stage->filter->about.name,
                    pc->error.message);
}

void plugin_call_begin(plugin_call *pc, const stage *s, warnings notes)
{
    os_mutex_lock(&s->model->plugins->lock);
    plugin_call_init(pc, s, notes);
}

clf_status plugin_call_end(plugin_call *pc, clf_error *err)
{
    os_mutex_unlock(&pc->stage->model->plugins->lock);
    return plugin_call_status(pc, err);
}
