/* Finds the modules, stencil files and pipeline files on the search path, and loads them. */
#include "registry.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define STENCIL_EXTENSION  ".cl"
#define PIPELINE_EXTENSION ".pipeline"

enum { MAX_FILTER_FILE_BYTES = 1 << 20 };

typedef struct folder_scan {
    registry *reg;
    const char *folder;
    bool is_installed;
    const warnings *sink;
    clf_status status;
    clf_error *err;
} folder_scan;

/* Users install their plugins in the same folder as the project's own, which the build lists. */
static bool is_built_in(const folder_scan *scan, const char *name)
{
    const char *rest = CLF_BUILT_IN_FILES, *item;
    for (size_t length; scan->is_installed && next_item(&rest, ' ', &item, &length);)
        if (length == strlen(name) && strncmp(item, name, length) == 0)
            return true;
    return false;
}

static clf_status load_module(registry *reg, const char *path, filter_origin origin,
                              clf_error *fault)
{
    const char *reason;
    os_module *module = os_module_open(path, &reason);
    if (!module)
        return CLF_FAIL(fault, CLF_ERROR_PLUGIN, "%s", reason);
    if (!LIST_PUSH(reg->modules, module)) {
        os_module_close(module);
        return OUT_OF_MEMORY(fault);
    }
    const clf_plugin_info *plugin = os_module_symbol(module, "clf_plugin");
    if (!plugin)
        return CLF_FAIL(fault, CLF_ERROR_PLUGIN, "it does not export clf_plugin");
    return registry_add_plugin(reg, plugin, path, origin, fault);
}

/* Removes the zero bytes from a text, and returns whether there were any. That makes enough of
 * UTF-16 readable to tell whether it has a header. */
static bool remove_zero_bytes(text *contents)
{
    const size_t length = contents->length;
    contents->length = 0;
    for (size_t i = 0; i < length; i++)
        if (contents->chars[i])
            contents->chars[contents->length++] = contents->chars[i];
    contents->chars[contents->length] = '\0';
    return contents->length < length;
}

/* A .cl file with no header holds some plugin's kernels, and is passed over in silence. So is one
 * that cannot be read. `contents` is a buffer for the file. */
static clf_status load_text(registry *reg, const char *path, bool must_be_filter,
                            filter_origin origin, text *contents, clf_error *fault)
{
    os_file_info info;
    if (os_describe_path(path, &info) && (!info.is_regular || info.bytes > MAX_FILTER_FILE_BYTES))
        return must_be_filter && info.is_regular
                   ? CLF_FAIL(fault, CLF_ERROR_PLUGIN, "%s: it is past the limit of 1 MiB", path)
                   : CLF_OK;
    bool is_present;
    const clf_status status = read_if_present(path, contents, &is_present, fault);
    if (status || !is_present)
        return must_be_filter || status == CLF_ERROR_MEMORY ? status : CLF_OK;

    const bool is_wide = remove_zero_bytes(contents);
    const size_t mark_bytes = is_wide ? strspn(contents->chars, "\xFE\xFF") : 0;
    if (!must_be_filter && !has_filter_header(contents->chars + mark_bytes))
        return CLF_OK;
    if (is_wide)
        return CLF_FAIL(fault, CLF_ERROR_PLUGIN, "%s: it is UTF-16 or not text; save it as UTF-8",
                        path);
    const char *base = strrchr(path, '/') + 1;
    char name[OS_PATH_BYTES];
    snprintf(name, sizeof name, "%.*s", (int)(strrchr(base, '.') - base), base);
    return registry_add_text(reg, name, path, contents->chars, origin, fault);
}

/* Stops the scan only if out of memory. Any other fault is a warning, so that the other plugins
 * work. */
static bool load_file(void *user, const char *name)
{
    folder_scan *scan = user;
    const char *extension = strrchr(name, '.');
    if (name[0] == '.' || !extension)
        return true;
    char path[2 * OS_PATH_BYTES];
    snprintf(path, sizeof path, "%s/%s", scan->folder, name);
    const filter_origin origin = is_built_in(scan, name) ? BUILT_IN : FROM_USER;
    const bool is_pipeline = same_name(extension, PIPELINE_EXTENSION);
    clf_status status = CLF_OK;
    clf_error fault;
    if (strcmp(extension, OS_MODULE_EXTENSION) == 0) {
        status = error_within(&fault, load_module(scan->reg, path, origin, &fault), path);
    } else if (is_pipeline || same_name(extension, STENCIL_EXTENSION)) {
        text contents = {0};
        status = load_text(scan->reg, path, is_pipeline, origin, &contents, &fault);
        free(contents.chars);
    }
    if (status == CLF_ERROR_MEMORY)
        scan->status = OUT_OF_MEMORY(scan->err);
    else if (status)
        warn(scan->sink, "skipped the plugin %s", fault.message);
    return scan->status == CLF_OK;
}

static clf_status load_folder(registry *reg, const char *folder, bool is_installed,
                              const warnings *sink, clf_error *err)
{
    folder_scan scan = {reg, folder, is_installed, sink, .err = err};
    if (!os_list_folder(folder, load_file, &scan))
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
        CLF_TRY(folder ? load_folder(reg, folder, false, sink, err) : OUT_OF_MEMORY(err));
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
    return load_folder(reg, folder, true, sink, err);
}

clf_status registry_load(registry *reg, const char *extra_path, const warnings *sink,
                         clf_error *err)
{
    CLF_TRY(load_path(reg, extra_path, sink, err));
    CLF_TRY(load_path(reg, os_variable("CLFILTER_PLUGIN_PATH"), sink, err));
    return load_installed(reg, sink, err);
}
