/* Copies a plugin's filter descriptor into this release's layout, and checks it. */
#include "registry.h"

#include <string.h>

#define INVALID(err, ...) CLF_FAIL(err, CLF_ERROR_PLUGIN, __VA_ARGS__)

enum { MAX_ENTRIES = 256 };

int find_param(const filter *owner, const char *name)
{
    for (int i = 0; i < owner->param_count; i++)
        if (same_name(owner->about.params[i].name, name))
            return i;
    return -1;
}

int find_input(const filter *owner, const char *name)
{
    for (int i = 0; i < owner->input_count; i++)
        if (same_name(owner->about.inputs[i].name, name))
            return i;
    return -1;
}

const char *find_source(const clf_source *sources, const char *name)
{
    for (; sources->name; sources++)
        if (strcmp(sources->name, name) == 0)
            return sources->text;
    return NULL;
}

const char *stencil_field_type(const clf_param *param)
{
    switch (param->type) {
    case CLF_PARAM_FLOAT: return "float";
    case CLF_PARAM_FLOAT_AXES: return "float3";
    case CLF_PARAM_INT_AXES: return "int3";
    default: return param->type <= CLF_PARAM_CHOICE ? "int" : NULL;
    }
}

bool uses_image_data(const char *source)
{
    return source && (strstr(source, ".data") || strstr(source, "->data"));
}

/* Copies an array whose entries have the plugin's `raw_size` into one of this release's `size`.
 * Every descriptor struct starts with a string, which is NULL in the entry that ends an array. */
static void *import_array(arena *memory, const void *raw, size_t raw_size, size_t size, int *count)
{
    size_t length = 0;
    while (raw && length < MAX_ENTRIES &&
           *(const char *const *)(const void *)((const char *)raw + length * raw_size))
        length++;
    char *copy = arena_allocate(memory, length + 1, size);
    for (size_t i = 0; copy && i < length; i++)
        memcpy(copy + i * size, (const char *)raw + i * raw_size,
               raw_size < size ? raw_size : size);
    if (count)
        *count = (int)length;
    return copy;
}

/* No plugin may have smaller structs than those of release 1.0. */
static clf_status check_sizes(const clf_plugin_info *plugin, clf_error *err)
{
    if (plugin->filter_size < SIZE_THROUGH(clf_filter, mixes_channels) ||
        plugin->param_size < SIZE_THROUGH(clf_param, choices) ||
        plugin->port_size < SIZE_THROUGH(clf_port, max_channels) ||
        plugin->variant_size < SIZE_THROUGH(clf_variant, tolerance) ||
        plugin->tunable_size < SIZE_THROUGH(clf_tunable, candidates) ||
        plugin->example_size < SIZE_THROUGH(clf_example, side_extent) ||
        plugin->kernel_size < SIZE_THROUGH(clf_kernel, stores))
        return INVALID(err, "its structs are too small; export it with CLF_PLUGIN");
    return CLF_OK;
}

clf_status check_param(const filter *owner, int index, arena *memory, clf_error *err)
{
    const clf_param *param = &owner->about.params[index];
    if (!is_identifier(param->name) || find_param(owner, param->name) != index)
        return INVALID(err, "the parameter name '%s' is invalid or used twice", param->name);
    if (param->type < CLF_PARAM_FLOAT || param->type > CLF_PARAM_FORMULA || !param->help)
        return INVALID(err, "the parameter %s needs a type and help", param->name);
    if (!(param->min <= param->max))
        return INVALID(err, "the parameter %s has its minimum above its maximum", param->name);
    if ((param->type == CLF_PARAM_CHOICE) != (param->choices != NULL))
        return INVALID(err, "the parameter %s must list choices exactly if it is a choice",
                       param->name);
    if (param->flags & CLF_PARAM_VARIES && param->type != CLF_PARAM_FLOAT)
        return INVALID(err, "the parameter %s must be a float to vary", param->name);
    if (param->flags & CLF_PARAM_TAKES_DATA && param->type != CLF_PARAM_TEXT)
        return INVALID(err, "the parameter %s must be text to take data", param->name);
    clf_value value;
    if (!param->fallback)
        return CLF_OK;
    return error_within(err, value_from_text(param, param->fallback, memory, &value, err),
                        "bad default");
}

static clf_status check_ports(const filter *owner, clf_error *err)
{
    if (owner->input_count < 1 || owner->input_count > MAX_PORTS || owner->output_count < 1 ||
        owner->output_count > MAX_PORTS)
        return INVALID(err, "a filter has 1 to %d inputs and outputs", MAX_PORTS);
    if (owner->about.inputs[0].optional)
        return INVALID(err, "the first input cannot be optional");
    for (int i = 0; i < owner->input_count; i++) {
        const char *name = owner->about.inputs[i].name;
        if (!is_identifier(name) || find_input(owner, name) != i)
            return INVALID(err, "the input name '%s' is invalid or used twice", name);
    }
    return CLF_OK;
}

static clf_status check_stencil(const filter *owner, clf_error *err)
{
    const clf_filter *about = &owner->about;
    if (!find_source(owner->plugin->sources, about->stencil))
        return INVALID(err, "the plugin has no source called %s", about->stencil);
    if (owner->input_count != 1 || owner->output_count != 1 || about->tunables->name)
        return INVALID(err, "a stencil has one input, one output, and no tunables of its own");
    if (find_param(owner, "border") < 0 || find_param(owner, "value") < 0)
        return INVALID(err, "a stencil must list CLF_BORDER_PARAMS");
    if (!about->configure && !owner->file)
        return INVALID(err, "a stencil needs a configure that calls clf_set_window");
    return CLF_OK;
}

static clf_status check_methods(const filter *owner, clf_error *err)
{
    const clf_filter *about = &owner->about;
    const int methods = (about->record != NULL) + (about->variants->name != NULL) +
                        (about->pointwise != NULL) + (about->stencil != NULL) +
                        (about->on_host != NULL);
    if (methods > 1 || (methods == 0 && !about->configure && !owner->file))
        return INVALID(err, "give exactly one of record, variants, pointwise, stencil and on_host");
    if (about->stencil)
        CLF_TRY(check_stencil(owner, err));
    if (about->pointwise && !find_source(owner->plugin->sources, about->pointwise))
        return INVALID(err, "the plugin has no source called %s", about->pointwise);
    if (about->pointwise && owner->output_count != 1)
        return INVALID(err, "a pointwise filter has one output");
    if (about->mixes_channels && (!about->pointwise || owner->input_count != 1))
        return INVALID(err, "only a pointwise filter with one input can mix channels");
    for (const clf_variant *variant = about->variants; variant->name; variant++)
        if (!is_identifier(variant->name) || !variant->record)
            return INVALID(err, "the variant '%s' needs a plain name and record", variant->name);
    for (const clf_tunable *tunable = about->tunables; tunable->name; tunable++)
        if (!is_identifier(tunable->name) || tunable->candidates[0] < 1)
            return INVALID(err, "the tunable '%s' needs a plain name and candidates",
                           tunable->name);
    return CLF_OK;
}

static clf_status check_filter(const filter *owner, arena *memory, clf_error *err)
{
    if (!owner->about.summary)
        return INVALID(err, "the filter has no summary");
    if (owner->param_count > MAX_PARAMS)
        return INVALID(err, "a filter has at most %d parameters", MAX_PARAMS);
    for (int i = 0; i < owner->param_count; i++)
        CLF_TRY(check_param(owner, i, memory, err));
    CLF_TRY(check_ports(owner, err));
    return check_methods(owner, err);
}

static bool sources_use_data(const clf_source *source)
{
    for (; source->name; source++)
        if (uses_image_data(source->text))
            return true;
    return false;
}

/* With this, the rest of the core need not know that a filter may have no list of variants. */
static clf_status make_record_a_variant(clf_filter *about, arena *memory, clf_error *err)
{
    clf_variant *variants = arena_allocate(memory, 2, sizeof *variants);
    if (!variants)
        return OUT_OF_MEMORY(err);
    variants[0] = (clf_variant){.name = "default", .record = about->record};
    about->variants = variants;
    return CLF_OK;
}

clf_status descriptor_import(const clf_plugin_info *plugin, const clf_filter *raw, arena *memory,
                             filter *imported, clf_error *err)
{
    static const clf_port any_input[] = {{.name = "in", .help = "the image to filter"}, {0}};
    static const clf_port any_output[] = {{.name = "out", .help = "the result"}, {0}};

    CLF_TRY(check_sizes(plugin, err));
    clf_filter *about = &imported->about;
    imported->plugin = plugin;
    imported->uses_image_data = sources_use_data(plugin->sources);
    memcpy(about, raw, (size_t)clf_min(plugin->filter_size, sizeof *about));
    if (!is_identifier(about->name))
        return INVALID(err, "a filter's name must be made of letters, digits and underscores");

    about->params = import_array(memory, about->params, plugin->param_size, sizeof(clf_param),
                                 &imported->param_count);
    imported->input_count = imported->output_count = 1;
    about->inputs = about->inputs ? import_array(memory, about->inputs, plugin->port_size,
                                                 sizeof(clf_port), &imported->input_count)
                                  : any_input;
    about->outputs = about->outputs ? import_array(memory, about->outputs, plugin->port_size,
                                                   sizeof(clf_port), &imported->output_count)
                                    : any_output;
    about->variants =
        import_array(memory, about->variants, plugin->variant_size, sizeof(clf_variant), NULL);
    about->tunables =
        import_array(memory, about->tunables, plugin->tunable_size, sizeof(clf_tunable), NULL);
    about->examples =
        import_array(memory, about->examples, plugin->example_size, sizeof(clf_example), NULL);
    if (!about->params || !about->inputs || !about->outputs || !about->variants ||
        !about->tunables || !about->examples)
        return OUT_OF_MEMORY(err);
    CLF_TRY(error_within(err, check_filter(imported, memory, err), about->name));
    return about->record ? make_record_a_variant(about, memory, err) : CLF_OK;
}
