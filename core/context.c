/* Creates contexts, and opens their device. */
#include "context.h"

#include <stdlib.h>
#include <string.h>

const char *clf_version(void)
{
    return CLF_VERSION;
}

clf_status clf_context_create(const clf_context_options *given, clf_context **ctx, clf_error *err)
{
    clf_context_options options;
    copy_versioned(&options, sizeof options, given, SIZE_THROUGH(clf_context_options, user));
    clf_context *made = *ctx = calloc(1, sizeof *made);
    if (!made)
        return OUT_OF_MEMORY(err);
    pthread_mutex_init(&made->lock, NULL);
    made->sink = (warnings){options.warn, options.user};
    made->notes = (warnings){options.note, options.user};
    const char *selector = options.device ? options.device : secure_getenv("CLFILTER_DEVICE");
    made->selector = strdup(selector ? selector : "");
    made->cache_folder = cache_choose_folder(options.cache_folder);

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
    device_close(&(*ctx)->device);
    devices_free(&(*ctx)->devices);
    registry_free(&(*ctx)->filters);
    pthread_mutex_destroy(&(*ctx)->lock);
    free((*ctx)->selector);
    free((*ctx)->cache_folder);
    free(*ctx);
    *ctx = NULL;
}

/* Opens the best matching device that works. */
static clf_status open_device(clf_context *ctx, clf_error *err)
{
    devices_scan(&ctx->devices, &ctx->sink);
    const device_facts *choice = devices_choose(&ctx->devices, ctx->selector, NULL);
    if (!choice)
        return devices_none_matches(&ctx->devices, ctx->selector, err);
    clf_error fault;
    while (device_open(&ctx->device, choice, ctx->cache_folder, &fault)) {
        choice = devices_choose(&ctx->devices, ctx->selector, choice);
        if (!choice)
            return CLF_FAIL(err, CLF_ERROR_DEVICE, "%s", fault.message);
        warn(&ctx->sink, "%s; using %s instead", fault.message, choice->info.name);
    }
    if (same_name(ctx->selector, "all") && ctx->devices.found.count > 1)
        warn(&ctx->sink, "work is not shared between devices; using %s alone", choice->info.name);
    return CLF_OK;
}

clf_status context_lock(clf_context *ctx, device **dev, clf_error *err)
{
    pthread_mutex_lock(&ctx->lock);
    const clf_status status = ctx->device.queue ? CLF_OK : open_device(ctx, err);
    if (status)
        pthread_mutex_unlock(&ctx->lock);
    *dev = &ctx->device;
    return status;
}

void context_unlock(clf_context *ctx)
{
    pthread_mutex_unlock(&ctx->lock);
}

clf_status clf_context_device(clf_context *ctx, const clf_device_info **info, clf_error *err)
{
    device *dev;
    CLF_TRY(context_lock(ctx, &dev, err));
    *info = &dev->facts->info;
    context_unlock(ctx);
    return CLF_OK;
}

clf_status clf_context_queue(clf_context *ctx, cl_command_queue *queue, clf_error *err)
{
    device *dev;
    CLF_TRY(context_lock(ctx, &dev, err));
    *queue = dev->queue;
    context_unlock(ctx);
    return CLF_OK;
}

const clf_device_info *clf_device_at(clf_context *ctx, size_t index)
{
    pthread_mutex_lock(&ctx->lock);
    devices_scan(&ctx->devices, &ctx->sink);
    pthread_mutex_unlock(&ctx->lock);
    return index < ctx->devices.found.count ? &ctx->devices.found.at[index].info : NULL;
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
