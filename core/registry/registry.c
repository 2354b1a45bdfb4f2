/* Keeps the filters by name, and decides which of several with one name is meant. */
#include "registry.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FILTERS_IN_PLUGIN = 256 };

void registry_init(registry *reg, const stencil_methods *stencils)
{
    *reg = (registry){.stencils = stencils};
    os_mutex_init(&reg->lock);
}

void registry_free(registry *reg)
{
    for (size_t i = 0; i < reg->modules.count; i++)
        os_module_close(reg->modules.at[i]);
    free(reg->modules.at);
    free(reg->filters.at);
    free(reg->built_in.at);
    arena_free(&reg->memory);
    os_mutex_destroy(&reg->lock);
}

/* ---- Finding filters ---------------------------------------------------------------------- */

/* Readers have a const registry, of which they change only the lock. */
static os_mutex *lock_of(const registry *reg)
{
    return (os_mutex *)&reg->lock;
}

/* Returns the position of the filter of this name, or the list's length. */
static size_t position_in(const filter_list *list, const char *name)
{
    size_t i = 0;
    while (i < list->count && !same_name(list->at[i]->about.name, name))
        i++;
    return i;
}

static const filter *lookup_in(const registry *reg, const filter_list *list, const char *name)
{
    os_mutex_lock(lock_of(reg));
    const size_t position = position_in(list, name);
    const filter *found = position < list->count ? list->at[position] : NULL;
    os_mutex_unlock(lock_of(reg));
    return found;
}

const filter *registry_at(const registry *reg, size_t index)
{
    os_mutex_lock(lock_of(reg));
    const filter *found = index < reg->filters.count ? reg->filters.at[index] : NULL;
    os_mutex_unlock(lock_of(reg));
    return found;
}

const filter *registry_lookup(const registry *reg, const char *name)
{
    return lookup_in(reg, &reg->filters, name);
}

const filter *registry_lookup_for(const registry *reg, const filter *asker, const char *name)
{
    const filter *own = asker && asker->is_built_in ? lookup_in(reg, &reg->built_in, name) : NULL;
    return own ? own : registry_lookup(reg, name);
}

const filter *registry_lookup_flag(const registry *reg, clf_filter_flag flag)
{
    const filter_list *const lists[] = {&reg->filters, &reg->built_in};
    const filter *found = NULL;
    os_mutex_lock(lock_of(reg));
    for (size_t k = 0; k < CLF_COUNT(lists); k++)
        for (size_t i = 0; !found && i < lists[k]->count; i++)
            found = lists[k]->at[i]->about.flags & flag ? lists[k]->at[i] : NULL;
    os_mutex_unlock(lock_of(reg));
    return found;
}

static clf_status describe_unknown(const filter_list *list, const char *name, clf_error *err)
{
    if (list->count == 0)
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "unknown filter '%s': no plugins were found; set CLFILTER_PLUGIN_PATH",
                        name);
    /* This is the one built-in filter that a build may leave out. */
    if (same_name(name, "onnx"))
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "this build lacks the filter onnx: install protobuf-c, and rebuild with "
                        "-Donnx=enabled");
    const char **names = calloc(list->count, sizeof *names);
    if (!names)
        return OUT_OF_MEMORY(err);
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++)
        if (!(list->at[i]->about.flags & CLF_FILTER_INTERNAL))
            names[count++] = list->at[i]->about.name;
    error_unknown(err, "unknown filter", name, names, count);
    free(names);
    return CLF_ERROR_USAGE;
}

clf_status registry_find(const registry *reg, const filter *asker, const char *name,
                         const filter **found, clf_error *err)
{
    *found = registry_lookup_for(reg, asker, name);
    if (*found)
        return CLF_OK;
    os_mutex_lock(lock_of(reg));
    const clf_status status = describe_unknown(&reg->filters, name, err);
    os_mutex_unlock(lock_of(reg));
    return status;
}

/* ---- Adding filters. The lock is held. ---------------------------------------------------- */

/* Puts a filter in its place in a list that has room. If the list has one of that name already, the
 * new one either replaces it or is left out. */
static void insert(filter_list *list, const filter *added, bool replaces)
{
    size_t place = position_in(list, added->about.name);
    if (place < list->count && !replaces)
        return;
    if (place == list->count)
        list->count++;
    /* A name that differs only in case may sort elsewhere, in either direction. */
    for (; place > 0 && strcmp(list->at[place - 1]->about.name, added->about.name) > 0; place--)
        list->at[place] = list->at[place - 1];
    for (;
         place + 1 < list->count && strcmp(list->at[place + 1]->about.name, added->about.name) < 0;
         place++)
        list->at[place] = list->at[place + 1];
    list->at[place] = added;
}

static bool make_room(filter_list *list, size_t extra)
{
    return list_reserve(&list->at, &list->capacity, list->count + extra, sizeof(const filter *));
}

static clf_status add_filters(registry *reg, filter *added, size_t count, filter_origin origin,
                              clf_error *err)
{
    if (!make_room(&reg->filters, count) || !make_room(&reg->built_in, count))
        return OUT_OF_MEMORY(err);
    for (filter *each = added; each < added + count; each++) {
        each->is_built_in = origin == BUILT_IN;
        if (each->about.stencil) {
            each->about.variants = reg->stencils->variants;
            each->about.tunables = reg->stencils->tunables;
        }
        const size_t rival = position_in(&reg->filters, each->about.name);
        const bool meets_built_in =
            rival < reg->filters.count && reg->filters.at[rival]->is_built_in;
        insert(&reg->filters, each, origin == FROM_HOST || (origin == FROM_USER && meets_built_in));
        if (each->is_built_in)
            insert(&reg->built_in, each, false);
    }
    return CLF_OK;
}

static clf_status add_plugin(registry *reg, const clf_plugin_info *plugin, const char *module_path,
                             filter_origin origin, clf_error *err)
{
    if (plugin->abi != CLF_PLUGIN_ABI)
        return CLF_FAIL(err, CLF_ERROR_PLUGIN, "it has plugin ABI %u, but this library has ABI %d",
                        plugin->abi, CLF_PLUGIN_ABI);
    if (plugin->size < SIZE_THROUGH(clf_plugin_info, filters) || !plugin->filters ||
        !plugin->filters[0] || !plugin->sources)
        return CLF_FAIL(err, CLF_ERROR_PLUGIN, "its clf_plugin is incomplete");
    if (module_path)
        CLF_TRY(reload_edited_sources(module_path, &plugin, &reg->memory, err));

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
    return add_filters(reg, imported, count, origin, err);
}

clf_status registry_add_plugin(registry *reg, const clf_plugin_info *plugin,
                               const char *module_path, filter_origin origin, clf_error *err)
{
    os_mutex_lock(&reg->lock);
    const clf_status status = add_plugin(reg, plugin, module_path, origin, err);
    os_mutex_unlock(&reg->lock);
    return status;
}

clf_status registry_add_text(registry *reg, const char *name, const char *path,
                             const char *contents, filter_origin origin, clf_error *err)
{
    os_mutex_lock(&reg->lock);
    filter *imported = arena_allocate(&reg->memory, 1, sizeof *imported);
    clf_status status = imported
                            ? filter_file_import(name, path, contents, &reg->memory, imported, err)
                            : OUT_OF_MEMORY(err);
    if (!status)
        status = add_filters(reg, imported, 1, origin, err);
    os_mutex_unlock(&reg->lock);
    return status;
}
