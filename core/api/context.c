/* Creates contexts, and opens their devices. */
#include "api.h"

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
    os_mutex_init(&made->lock);
    file_cache_init(&made->files);
    slot_pool_init(&made->slots);
    registry_init(&made->filters, &core_stencil_methods);
    made->sink = (warnings){options.warn, options.user};
    made->notes = (warnings){options.note, options.user};
    const char *selector = options.device ? options.device : os_variable("CLFILTER_DEVICE");
    made->selector = strdup(selector ? selector : "");
    made->worker = options.worker;
    const char *check =
        options.self_check ? options.self_check : os_variable("CLFILTER_SELF_CHECK");
    if (!check_mode_parse(check ? check : "", &made->self_check))
        warn(&made->sink, "the self-check is on, off or auto, so '%s' is ignored", check);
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

void clf_context_destroy(clf_context **handle)
{
    clf_context *ctx = handle ? *handle : NULL;
    if (!ctx)
        return;
    slot_pool_free(&ctx->slots);
    for (size_t i = 0; i < ctx->device_count; i++)
        device_close(&ctx->devices[i]);
    devices_free(&ctx->known);
    free(ctx->description.chars);
    tuning_free(&ctx->tuning);
    file_cache_free(&ctx->files);
    registry_free(&ctx->filters);
    os_mutex_destroy(&ctx->lock);
    free(ctx->tuning_path);
    free(ctx->cache_folder);
    free(ctx->selector);
    free(ctx);
    *handle = NULL;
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

/* Opens the best matching device that works. If the selector asks for several, it opens them all.
 */
static clf_status open_devices(clf_context *ctx, clf_error *err)
{
    devices_scan(&ctx->known, &ctx->sink);
    const device_facts *choice = devices_choose(&ctx->known, ctx->selector, NULL);
    if (!choice)
        return devices_none_matches(&ctx->known, ctx->selector, err);
    if (ctx->worker > 0)
        choice = device_for_worker(&ctx->known, ctx->selector, ctx->worker - 1);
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
    os_mutex_lock(&ctx->lock);
    const clf_status status = ctx->device_count ? CLF_OK : open_devices(ctx, err);
    os_mutex_unlock(&ctx->lock);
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
    os_mutex_lock(&ctx->lock);
    devices_scan(&ctx->known, &ctx->sink);
    const bool exists = index < ctx->known.found.count;
    os_mutex_unlock(&ctx->lock);
    return exists ? &ctx->known.found.at[index].info : NULL;
}

const char *clf_describe_devices(clf_context *ctx)
{
    os_mutex_lock(&ctx->lock);
    devices_scan(&ctx->known, &ctx->sink);
    if (ctx->description.length == 0)
        devices_describe(&ctx->known, &ctx->description);
    const char *description = ctx->description.failed ? NULL : ctx->description.chars;
    os_mutex_unlock(&ctx->lock);
    return description;
}
