/* Finds plugins on the search path and loads them. */
#include "registry.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILTERS_IN_PLUGIN = 256 };

const filter *registry_lookup(const registry *reg, const char *name)
{
    for (size_t i = 0; i < reg->filters.count; i++)
        if (same_name(reg->filters.at[i]->about.name, name))
            return reg->filters.at[i];
    return NULL;
}

const filter *registry_lookup_flag(const registry *reg, clf_filter_flag flag)
{
    for (size_t i = 0; i < reg->filters.count; i++)
        if (reg->filters.at[i]->about.flags & flag)
            return reg->filters.at[i];
    return NULL;
}

clf_status registry_find(const registry *reg, const char *name, const filter **found,
                         clf_error *err)
{
    *found = registry_lookup(reg, name);
    if (*found)
        return CLF_OK;
    if (reg->filters.count == 0)
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "unknown filter '%s': no plugins were found; set CLFILTER_PLUGIN_PATH",
                        name);
    const char **names = calloc(reg->filters.count, sizeof *names);
    if (!names)
        return OUT_OF_MEMORY(err);
    size_t count = 0;
    for (size_t i = 0; i < reg->filters.count; i++)
        if (!(reg->filters.at[i]->about.flags & CLF_FILTER_INTERNAL))
            names[count++] = reg->filters.at[i]->about.name;
    error_unknown(err, "unknown filter", name, names, count);
    free(names);
    return CLF_ERROR_USAGE;
}

/* Registers a module's filters, or none of them if any is faulty. A filter whose name was found
 * earlier on the path is left out. */
static clf_status register_module(registry *reg, os_module *module, const char *path,
                                  clf_error *err)
{
    const clf_plugin_info *plugin = os_module_symbol(module, "clf_plugin");
    if (!plugin)
        return CLF_FAIL(err, CLF_ERROR_PLUGIN, "it does not export clf_plugin");
    if (plugin->abi != CLF_PLUGIN_ABI)
        return CLF_FAIL(err, CLF_ERROR_PLUGIN, "it has plugin ABI %u, but this library has ABI %d",
                        plugin->abi, CLF_PLUGIN_ABI);
    if (plugin->size < SIZE_THROUGH(clf_plugin_info, filters) || !plugin->filters ||
        !plugin->filters[0] || !plugin->sources)
        return CLF_FAIL(err, CLF_ERROR_PLUGIN, "its clf_plugin is incomplete");
    CLF_TRY(reload_edited_sources(path, &plugin, &reg->memory, err));

    size_t count = 0;
    while (count < MAX_FILTERS_IN_PLUGIN && plugin->filters[count])
        count++;
    filter *imported = arena_allocate(&reg->memory, count, sizeof *imported);
    if (!imported)
        return OUT_OF_MEMORY(err);
    for (size_t i = 0; i < count; i++) {
        CLF_TRY(descriptor_import(plugin, plugin->filters[i], &reg->memory, &imported[i], err));
        for (size_t earlier = 0; earlier < i; earlier++)
            if (same_name(imported[earlier].about.name, imported[i].about.name))
                return CLF_FAIL(err, CLF_ERROR_PLUGIN, "it has two filters called %s",
                                imported[i].about.name);
    }
    for (size_t i = 0; i < count; i++)
        if (!registry_lookup(reg, imported[i].about.name) && !LIST_PUSH(reg->filters, &imported[i]))
            return OUT_OF_MEMORY(err);
    return CLF_OK;
}

/* Fails only if out of memory. Any other fault is a warning, so that the other plugins work. */
static clf_status load_module(registry *reg, const char *path, const warnings *sink, clf_error *err)
{
    const char *reason;
    os_module *module = os_module_open(path, &reason);
    if (!module) {
        warn(sink, "skipped the plugin %s: %s", path, reason);
        return CLF_OK;
    }
    if (!LIST_PUSH(reg->modules, module)) {
        os_module_close(module);
        return OUT_OF_MEMORY(err);
    }
    clf_error fault;
    const clf_status status = register_module(reg, module, path, &fault);
    if (status == CLF_ERROR_MEMORY)
        return OUT_OF_MEMORY(err);
    if (status)
        warn(sink, "skipped the plugin %s: %s", path, fault.message);
    return CLF_OK;
}

typedef struct folder_scan {
    registry *reg;
    const char *folder;
    const warnings *sink;
    clf_status status;
    clf_error *err;
} folder_scan;

static bool load_if_module(void *user, const char *name)
{
    folder_scan *scan = user;
    const char *extension = strrchr(name, '.');
    if (name[0] == '.' || !extension || strcmp(extension, OS_MODULE_EXTENSION) != 0)
        return true;
    char path[2 * OS_PATH_BYTES];
    snprintf(path, sizeof path, "%s/%s", scan->folder, name);
    scan->status = load_module(scan->reg, path, scan->sink, scan->err);
    return scan->status == CLF_OK;
}

static clf_status load_folder(registry *reg, const char *folder, const warnings *sink,
                              clf_error *err)
{
    folder_scan scan = {.reg = reg, .folder = folder, .sink = sink, .err = err};
    if (!os_list_folder(folder, load_if_module, &scan))
        warn(sink, "skipped the plugin folder %s: %s", folder, strerror(errno));
    return scan.status;
}

static clf_status load_path(registry *reg, const char *path, const warnings *sink, clf_error *err)
{
    const char *item;
    size_t length;
    while (next_item(&path, OS_PATH_LIST_SEPARATOR, &item, &length)) {
        /* An empty entry must not mean the working directory, as it would in $PATH. */
        if (length == 0)
            continue;
        const char *folder = arena_string(&reg->memory, item, length);
        CLF_TRY(folder ? load_folder(reg, folder, sink, err) : OUT_OF_MEMORY(err));
    }
    return CLF_OK;
}

/* The installed plugins lie beside this library, so that an installation can be moved. */
static clf_status load_installed(registry *reg, const warnings *sink, clf_error *err)
{
    char library_folder[OS_PATH_BYTES], folder[OS_PATH_BYTES + sizeof CLF_PLUGIN_FOLDER];
    if (!os_own_folder(library_folder))
        return CLF_OK;
    snprintf(folder, sizeof folder, "%s/" CLF_PLUGIN_FOLDER, library_folder);
    return load_folder(reg, folder, sink, err);
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(const filter *const *)a)->about.name, (*(const filter *const *)b)->about.name);
}

clf_status registry_load(registry *reg, const char *extra_path, const warnings *sink,
                         clf_error *err)
{
    CLF_TRY(load_path(reg, extra_path, sink, err));
    CLF_TRY(load_path(reg, os_variable("CLFILTER_PLUGIN_PATH"), sink, err));
    CLF_TRY(load_installed(reg, sink, err));
    if (reg->filters.count)
        qsort(reg->filters.at, reg->filters.count, sizeof(const filter *), by_name);
    return CLF_OK;
}

void registry_free(registry *reg)
{
    for (size_t i = 0; i < reg->modules.count; i++)
        os_module_close(reg->modules.at[i]);
    free(reg->modules.at);
    free(reg->filters.at);
    arena_free(&reg->memory);
}
