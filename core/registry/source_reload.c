/* Lets a kernel be edited and rerun with no rebuild.
 *
 * In a build folder, NAME.kernels lies beside NAME.so. It has a line for each embedded source, in
 * order, with the path of its file from that folder. An installed plugin has no such list.
 */
#include "registry.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

clf_status read_if_present(const char *path, text *into, bool *is_present, clf_error *err)
{
    FILE *file = os_open(path, "rb");
    *is_present = file != NULL;
    if (!file && errno == ENOENT)
        return CLF_OK;
    into->length = 0;
    bool has_failed = !file;
    while (!has_failed && !feof(file)) {
        char chunk[BUFSIZ];
        text_append(into, chunk, fread(chunk, 1, sizeof chunk, file));
        has_failed = ferror(file);
    }
    const int cause = errno;
    if (file)
        fclose(file);
    if (has_failed)
        return CLF_FAIL(err, CLF_ERROR_FILE, "cannot read %s: %s", path, strerror(cause));
    return into->failed || !into->chars ? OUT_OF_MEMORY(err) : CLF_OK;
}

/* The module's own data is read-only, so this copies its list of sources to change one. */
static clf_status replace_text(const clf_plugin_info **plugin, size_t index, const char *edited,
                               arena *memory, clf_error *err)
{
    size_t count = index;
    while ((*plugin)->sources[count].name)
        count++;
    clf_plugin_info *copy = arena_allocate(memory, 1, sizeof *copy);
    clf_source *sources = arena_allocate(memory, count + 1, sizeof *sources);
    const char *kept = arena_string(memory, edited, strlen(edited));
    if (!copy || !sources || !kept)
        return OUT_OF_MEMORY(err);
    memcpy(copy, *plugin, (size_t)clf_min((*plugin)->size, sizeof *copy));
    memcpy(sources, copy->sources, count * sizeof *sources);
    sources[index].text = kept;
    copy->sources = sources;
    *plugin = copy;
    return CLF_OK;
}

/* Compares each file of the list with its embedded copy. `file` is a buffer for reading them. One
 * may be missing, because a build folder may be moved away from its sources. */
static clf_status compare_listed(const char *module_path, const char *list, text *file,
                                 const clf_plugin_info **plugin, arena *memory, clf_error *err)
{
    const int folder_length = (int)(strrchr(module_path, '/') - module_path);
    const char *line;
    size_t length;
    for (size_t i = 0; (*plugin)->sources[i].name && next_item(&list, '\n', &line, &length); i++) {
        char path[2 * OS_PATH_BYTES];
        snprintf(path, sizeof path, "%.*s/%.*s", folder_length, module_path, (int)length, line);
        /* After a failed build the list can be newer than the module, so the names must agree. */
        bool is_present = strcmp(strrchr(path, '/') + 1, (*plugin)->sources[i].name) == 0;
        if (is_present)
            CLF_TRY(read_if_present(path, file, &is_present, err));
        if (is_present && strcmp(file->chars, (*plugin)->sources[i].text) != 0)
            CLF_TRY(replace_text(plugin, i, file->chars, memory, err));
    }
    return CLF_OK;
}

clf_status reload_edited_sources(const char *module_path, const clf_plugin_info **plugin,
                                 arena *memory, clf_error *err)
{
    char path[2 * OS_PATH_BYTES];
    snprintf(path, sizeof path, "%.*s.kernels", (int)(strrchr(module_path, '.') - module_path),
             module_path);
    text list = {0}, file = {0};
    bool is_listed;
    clf_status status = read_if_present(path, &list, &is_listed, err);
    if (!status && is_listed)
        status = compare_listed(module_path, list.chars, &file, plugin, memory, err);
    free(list.chars);
    free(file.chars);
    return status;
}
