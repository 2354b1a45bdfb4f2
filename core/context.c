/* Creates contexts, and opens their devices. */
#include "context.h"

#include <stdlib.h>
#include <string.h>

const char *clf_version(void)
{
    return CLF_VERSION;
}

/* Returns a path for free(), or NULL for none. It is the one that the host requested, else the
 * variable's value, else `name` in one of the user's folders. An empty path means none. */
static char *choose_path(const char *requested, const char *variable, os_user_folder folder,
                         const char *name)
{
    const char *chosen = requested ? requested : os_variable(variable);
    if (chosen)
        return *chosen ? strdup(chosen) : NULL;
    char path[OS_PATH_BYTES];
    return os_user_path(folder, name, path) ? strdup(path) : NULL;
}

clf_status clf_context_create(const clf_context_options *given, clf_context **ctx, clf_error *err)
{
    clf_context_options options;
    copy_versioned(&options, sizeof options, given, SIZE_THROUGH(clf_context_options, worker));
    clf_context *made = *ctx = calloc(1, sizeof *made);
    if (!made)
        return OUT_OF_MEMORY(err);
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->lane_freed, NULL);
    made->sink = (warnings){options.warn, options.user};
    made->notes = (warnings){options.note, options.user};
    const char *selector = options.device ? options.device : os_variable("CLFILTER_DEVICE");
    made->selector = strdup(selector ? selector : "");
    made->worker = options.worker;
    made->cache_folder =
        choose_path(options.cache_folder, "CLFILTER_CACHE", OS_CACHE_FOLDER, "clfilter");
    made->tuning_path = choose_path(options.tuning_file, "CLFILTER_TUNING", OS_CONFIG_FOLDER,
                                    "clfilter/tuning.txt");

    const clf_status status =
        made->selector ? registry_load(&made->filters, options.plugin_path, &made->sink, err)
                       : OUT_OF_MEMORY(err);
    if (status)
        clf_context_destroy(ctx);
    return status;
}

void clf_context_destroy(clf_context **ctx)
{
    if (!ctx || !*ctx)
        return;
    for (size_t i = 0; i < (*ctx)->device_count; i++)
        device_close(&(*ctx)->devices[i]);
    devices_free(&(*ctx)->known);
    tuning_free(&(*ctx)->tuning);
    free((*ctx)->tuning_path);
    pthread_cond_destroy(&(*ctx)->lane_freed);
    registry_free(&(*ctx)->filters);
    pthread_mutex_destroy(&(*ctx)->lock);
    free((*ctx)->selector);
    free((*ctx)->cache_folder);
    free(*ctx);
    *ctx = NULL;
}

static void load_tuning(clf_context *ctx)
{
    clf_error fault;
    if (ctx->tuning_path && tuning_load(ctx->tuning_path, &ctx->tuning, &fault))
        warn(&ctx->sink, "the saved tuning is ignored: %s", fault.message);
}

clf_status clf_context_create_on(cl_command_queue queue, const clf_context_options *options,
                                 clf_context **ctx, clf_error *err)
{
    CLF_TRY(clf_context_create(options, ctx, err));
    clf_context *made = *ctx;
    clf_status status = devices_adopt(&made->known, queue, &made->sink, err);
    if (!status)
        status = device_open(made->devices, made->known.found.at, queue, made->cache_folder, err);
    if (status) {
        clf_context_destroy(ctx);
        return status;
    }
    made->device_count = 1;
    load_tuning(made);
    return CLF_OK;
}

/* Opens the best matching device that works, or all that do. */
static clf_status open_devices(clf_context *ctx, clf_error *err)
{
    devices_scan(&ctx->known, &ctx->sink);
    const device_facts *choice = devices_choose(&ctx->known, ctx->selector, NULL);
    if (!choice)
        return devices_none_matches(&ctx->known, ctx->selector, err);
    if (ctx->worker > 0)
        choice = devices_deal(&ctx->known, ctx->selector, ctx->worker - 1);
    const size_t wanted = selects_several(ctx->selector) && ctx->worker < 1 ? MAX_DEVICES : 1;
    while (choice && ctx->device_count < wanted) {
        clf_error fault;
        const bool opened =
            !device_open(&ctx->devices[ctx->device_count], choice, NULL, ctx->cache_folder, &fault);
        ctx->device_count += opened;
        choice = devices_choose(&ctx->known, ctx->selector, choice);
        if (!opened && !choice && ctx->device_count == 0)
            return CLF_FAIL(err, CLF_ERROR_DEVICE, "%s", fault.message);
        if (!opened && choice && wanted == 1)
            warn(&ctx->sink, "%s; using %s instead", fault.message, choice->info.name);
        else if (!opened)
            warn(&ctx->sink, "%s; going on without it", fault.message);
    }
    if (choice && wanted > 1)
        warn(&ctx->sink, "only the best %d devices are used", MAX_DEVICES);
    load_tuning(ctx);
    return CLF_OK;
}

clf_status context_open(clf_context *ctx, clf_error *err)
{
    pthread_mutex_lock(&ctx->lock);
    const clf_status status = ctx->device_count ? CLF_OK : open_devices(ctx, err);
    pthread_mutex_unlock(&ctx->lock);
    return status;
}

clf_status clf_context_device(clf_context *ctx, const clf_device_info **info, clf_error *err)
{
    CLF_TRY(context_open(ctx, err));
    *info = &ctx->devices[0].facts->info;
    return CLF_OK;
}

const clf_device_info *clf_context_device_at(clf_context *ctx, size_t index, uint64_t *tiles_done)
{
    if (context_open(ctx, NULL) || index >= ctx->device_count)
        return NULL;
    if (tiles_done)
        *tiles_done = ctx->devices[index].tiles_done;
    return &ctx->devices[index].facts->info;
}

const char *clf_context_tuning_file(const clf_context *ctx)
{
    return ctx->tuning_path;
}

clf_status clf_context_queue(clf_context *ctx, cl_command_queue *queue, clf_error *err)
{
    CLF_TRY(context_open(ctx, err));
    *queue = ctx->devices[0].queue;
    return CLF_OK;
}

const clf_device_info *clf_device_at(clf_context *ctx, size_t index)
{
    pthread_mutex_lock(&ctx->lock);
    devices_scan(&ctx->known, &ctx->sink);
    const bool exists = index < ctx->known.found.count;
    pthread_mutex_unlock(&ctx->lock);
    return exists ? &ctx->known.found.at[index].info : NULL;
}

const clf_filter *clf_filter_at(const clf_context *ctx, size_t index)
{
    return index < ctx->filters.filters.count ? &ctx->filters.filters.at[index]->about : NULL;
}

clf_status clf_filter_find(const clf_context *ctx, const char *name, const clf_filter **about,
                           clf_error *err)
{
    const filter *found;
    CLF_TRY(registry_find(&ctx->filters, name, &found, err));
    *about = &found->about;
    return CLF_OK;
}

/* The arrays end with an entry that lacks `field`. */
#define ENTRY_AT(type, function, array, field)                                                     \
    const type *function(const clf_filter *about, size_t index)                                    \
    {                                                                                              \
        const type *entry = about->array;                                                          \
        for (; entry->field && index > 0; index--)                                                 \
            entry++;                                                                               \
        return entry->field ? entry : NULL;                                                        \
    }

ENTRY_AT(clf_param, clf_filter_param, params, name)
ENTRY_AT(clf_port, clf_filter_input, inputs, name)
ENTRY_AT(clf_port, clf_filter_output, outputs, name)
ENTRY_AT(clf_example, clf_filter_example, examples, args)
ENTRY_AT(clf_variant, clf_filter_variant, variants, name)
ENTRY_AT(clf_tunable, clf_filter_tunable, tunables, name)
