/* The registry holds the filters of the loaded plugins.
 *
 * A context loads it once, and it never changes afterwards, so any thread may read it.
 */
#ifndef CLF_REGISTRY_H
#define CLF_REGISTRY_H

#include "base/base.h"

enum { MAX_PORTS = 8, MAX_PARAMS = 48, MAX_CHOICES = 32 };

typedef struct filter {
    /* This is a checked copy of the plugin's descriptor, in this release's layout. None of its
     * arrays is NULL, and a lone `record` function has become a variant. */
    clf_filter about;
    int param_count, input_count, output_count;
    const clf_plugin_info *plugin;
    bool uses_image_data; /* The function of this name is true of some source of the plugin. */
} filter;

typedef struct registry {
    arena memory;
    LIST(os_module *) modules;
    LIST(const filter *) filters; /* sorted by name */
} registry;

/* ---- Loading and finding filters (registry.c) --------------------------------------------- */

/* Loads the plugins in the folders of `extra_path`, which may be NULL, then those in
 * $CLFILTER_PLUGIN_PATH, and then the installed ones. Of two filters with one name the first wins.
 * A broken plugin is skipped with a warning. */
clf_status registry_load(registry *reg, const char *extra_path, const warnings *sink,
                         clf_error *err);

/* Unloads the plugins. It may also follow a failed registry_load. */
void registry_free(registry *reg);

/* Returns the filter of this name, or NULL. */
const filter *registry_lookup(const registry *reg, const char *name);

/* Returns the first filter that has one of the bits of clf_filter_flag, or NULL. */
const filter *registry_lookup_flag(const registry *reg, clf_filter_flag flag);

/* Finds the filter of this name, or fails with a message that suggests another. */
clf_status registry_find(const registry *reg, const char *name, const filter **found,
                         clf_error *err);

/* ---- Descriptors (descriptor.c) ----------------------------------------------------------- */

/* Copies a descriptor, which may come from another release, and checks it against the contract. */
clf_status descriptor_import(const clf_plugin_info *plugin, const clf_filter *raw, arena *memory,
                             filter *imported, clf_error *err);

/* Returns the index of the parameter of this name, or -1. */
int find_param(const filter *owner, const char *name);

/* Returns the index of the input port of this name, or -1. */
int find_input(const filter *owner, const char *name);

/* Returns the text of the OpenCL C file of this name, or NULL. */
const char *find_source(const clf_source *sources, const char *name);

/* Guesses whether OpenCL C, which may be NULL, reaches an image's memory directly. Such a kernel
 * bypasses the store functions that apply fused stages. The guess serves only launches that leave
 * `stores` unstated. */
bool uses_image_data(const char *source);

/* ---- Kernels that were edited after the build (source_reload.c) --------------------------- */

/* If any kernel file of a plugin in a build folder has changed since the plugin was built, points
 * `*plugin` at a copy that has the new text. */
clf_status reload_edited_sources(const char *module_path, const clf_plugin_info **plugin,
                                 arena *memory, clf_error *err);

/* ---- Parameter values (value.c) ----------------------------------------------------------- */

/* Parses a parameter's value, and checks its type and range. Per-axis values stay in `list`,
 * because `axes` cannot be filled in before the image's rank is known. */
clf_status value_from_text(const clf_param *param, const char *string, arena *memory,
                           clf_value *value, clf_error *err);

/* Makes and checks a value as value_from_text does, from the numbers of a C call. */
clf_status value_from_numbers(const clf_param *param, const clf_arg *arg, arena *memory,
                              clf_value *value, clf_error *err);

/* Fails unless a parameter may have this number, or have it in its list. */
clf_status check_number(const clf_param *param, double number, clf_error *err);

/* Returns whether a parameter takes several numbers: per-axis values, a list or a matrix. */
bool param_takes_lists(const clf_param *param);

#endif
