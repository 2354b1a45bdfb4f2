/* The filters of the loaded plugins. */
#ifndef CLF_REGISTRY_H
#define CLF_REGISTRY_H

#include "base/base.h"

enum { MAX_PORTS = 8, MAX_PARAMS = 48, MAX_CHOICES = 32 };

/* A checked descriptor in this release's layout, in which no array is NULL. */
typedef struct filter {
    clf_filter about;
    int param_count, input_count, output_count;
    const clf_plugin_info *plugin;
    bool uses_image_data; /* in some source of its plugin */
} filter;

typedef struct registry {
    arena memory;
    LIST(void *) modules;
    LIST(const filter *) filters; /* sorted by name */
} registry;

/* Loads the plugins in `extra_path`, then $CLFILTER_PLUGIN_PATH, then the installed folder. */
clf_status registry_load(registry *reg, const char *extra_path, const warnings *sink,
                         clf_error *err);
void registry_free(registry *reg);

const filter *registry_lookup(const registry *reg, const char *name);
clf_status registry_find(const registry *reg, const char *name, const filter **found,
                         clf_error *err);

/* descriptor.c */
clf_status descriptor_import(const clf_plugin_info *plugin, const clf_filter *raw, arena *memory,
                             filter *imported, clf_error *err);
int find_param(const filter *owner, const char *name);
int find_input(const filter *owner, const char *name);
const char *find_source(const clf_source *sources, const char *name);
/* Whether OpenCL C might go round an image's loads and stores. */
bool uses_image_data(const char *source);

/* edited.c: replaces `*plugin` by a copy if any of its sources has changed since it was built. */
clf_status take_edited_sources(const char *module_path, const clf_plugin_info **plugin,
                               arena *memory, clf_error *err);

/* value.c: a parameter's value, checked against its type and range. Per-axis values stay in `list`
 * until the image's rank is known. */
clf_status value_from_text(const clf_param *param, const char *string, arena *memory,
                           clf_value *value, clf_error *err);
clf_status value_from_numbers(const clf_param *param, const clf_arg *arg, arena *memory,
                              clf_value *value, clf_error *err);
bool param_takes_lists(const clf_param *param);

#endif
