/* The registry holds the filters of the loaded plugins.
 *
 * A context loads it once, and its host may add filters later. Any thread may use it. A filter
 * never changes, and lasts as long as the registry, even after another has taken its name.
 */
#ifndef CLF_REGISTRY_H
#define CLF_REGISTRY_H

#include "base/base.h"

/* These make up the names of filters and parameters, and those in OpenCL C. */
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum { MAX_PORTS = 8, MAX_PARAMS = 48, MAX_CHOICES = 32 };

enum { MAX_STENCIL_RADIUS = 1000 };

/* This is one part of the radius in a stencil file's header. */
typedef struct radius_term {
    int param; /* This is the index of the parameter that gives it, or -1 for `number`. */
    int64_t number;
} radius_term;

/* A stencil file or a pipeline file has no C. The core configures its stages from this. */
typedef struct filter_file {
    const char *path;     /* for messages */
    const char *contents; /* This is the whole text, with "\n" at the end of each line. */
    bool is_pipeline;
    radius_term radius[CLF_AXES]; /* of a stencil; a single term serves all of an image's axes */
    int radius_count;
} filter_file;

typedef struct filter {
    /* This is a checked copy of the plugin's descriptor, in this release's layout. None of its
     * arrays is NULL, and a lone `record` function has become a variant. */
    clf_filter about;
    int param_count, input_count, output_count;
    const clf_plugin_info *plugin;
    bool uses_image_data;    /* The function of this name is true of some source of the plugin. */
    bool is_built_in;        /* It is one of this project's own installed filters. */
    const filter_file *file; /* NULL for a filter that is written in C */
} filter;

/* The core computes all stencils in these ways. A higher layer defines them. */
typedef struct stencil_methods {
    const clf_variant *variants;
    const clf_tunable *tunables;
} stencil_methods;

typedef LIST(const filter *) filter_list;

typedef struct registry {
    const stencil_methods *stencils;
    LIST(os_module *) modules;
    os_mutex lock; /* It guards the fields below. No other lock is taken while it is held. */
    arena memory;
    filter_list filters;  /* A user's names mean these. They are sorted by name. */
    filter_list built_in; /* These include any whose names other filters have taken. */
} registry;

/* Of two filters with one name, that of the later origin in this list wins. Of a host's the last
 * wins, and of the others the first. */
typedef enum filter_origin { BUILT_IN, FROM_USER, FROM_HOST } filter_origin;

/* ---- Adding and finding filters (registry.c) ---------------------------------------------- */

void registry_init(registry *reg, const stencil_methods *stencils);

/* Unloads the plugins. It may also follow a failed registry_load. */
void registry_free(registry *reg);

/* Adds a plugin's filters, or none of them if any is faulty. `module_path` is the file that the
 * plugin was loaded from, or NULL. */
clf_status registry_add_plugin(registry *reg, const clf_plugin_info *plugin,
                               const char *module_path, filter_origin origin, clf_error *err);

/* Adds the filter that filter_file_import makes. */
clf_status registry_add_text(registry *reg, const char *name, const char *path,
                             const char *contents, filter_origin origin, clf_error *err);

/* Returns a filter by its place in the order of names, or NULL past the last. */
const filter *registry_at(const registry *reg, size_t index);

/* Returns the filter that a user means by this name, or NULL. */
const filter *registry_lookup(const registry *reg, const char *name);

/* Returns the filter that the filter `asker` means by this name, or NULL. Built-in filters mean
 * each other, whatever the user has installed. An `asker` of NULL stands for the user. */
const filter *registry_lookup_for(const registry *reg, const filter *asker, const char *name);

/* Returns the first filter that has one of the bits of clf_filter_flag, or NULL. */
const filter *registry_lookup_flag(const registry *reg, clf_filter_flag flag);

/* Finds a filter as registry_lookup_for does, or fails with a message that suggests another. */
clf_status registry_find(const registry *reg, const filter *asker, const char *name,
                         const filter **found, clf_error *err);

/* ---- The search path (search_path.c) ------------------------------------------------------ */

/* Loads the plugins in the folders of `extra_path`, which may be NULL, then those in
 * $CLFILTER_PLUGIN_PATH, and then the installed ones. A broken plugin is skipped with a warning.
 * No other thread may know of the registry yet. */
clf_status registry_load(registry *reg, const char *extra_path, const warnings *sink,
                         clf_error *err);

/* ---- Descriptors (descriptor.c) ----------------------------------------------------------- */

/* Copies a descriptor, which may come from another release, and checks it against the contract. */
clf_status descriptor_import(const clf_plugin_info *plugin, const clf_filter *raw, arena *memory,
                             filter *imported, clf_error *err);

/* Checks the declaration of one of a filter's parameters. */
clf_status check_param(const filter *owner, int index, arena *memory, clf_error *err);

/* Returns the OpenCL C type in which a stencil's function gets a parameter, or NULL if it does not
 * get it. */
const char *stencil_field_type(const clf_param *param);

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

/* ---- Stencil files and pipeline files (filter_file.c) ------------------------------------- */

/* Returns whether a text has the line with which the header of such a file starts. */
bool has_filter_header(const char *contents);

/* Makes the filter `name` from the text of such a file, which it copies. The message of a failure
 * starts with `path` and the line. */
clf_status filter_file_import(const char *name, const char *path, const char *contents,
                              arena *memory, filter *imported, clf_error *err);

/* Returns the number of the line that holds a byte of the file's contents. */
int filter_file_line(const filter_file *file, size_t offset);

/* ---- Kernels that were edited after the build (source_reload.c) --------------------------- */

/* Replaces `*into` by a file's text. A missing file is no failure. */
clf_status read_if_present(const char *path, text *into, bool *is_present, clf_error *err);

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

/* Returns whether each of a parameter's numbers must be whole. */
bool param_takes_whole_numbers(const clf_param *param);

/* Returns whether a parameter takes several numbers: per-axis values, a list or a matrix. */
bool param_takes_lists(const clf_param *param);

#endif
