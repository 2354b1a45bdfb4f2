/* Lets the host add to a context's filters, look at them, and start a graph of them. */
#include "api.h"

clf_status clf_graph_create(clf_context *ctx, clf_graph **graph, clf_error *err)
{
    *graph = NULL;
    if (!ctx)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the context is NULL");
    return graph_create(ctx, &ctx->filters, graph, err);
}

clf_status clf_register_plugin(clf_context *ctx, const clf_plugin_info *plugin, clf_error *err)
{
    if (!ctx || !plugin)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the context or the plugin is NULL");
    return error_within(err, registry_add_plugin(&ctx->filters, plugin, NULL, FROM_HOST, err),
                        "cannot register the plugin");
}

clf_status clf_register_text(clf_context *ctx, const char *name, const char *contents,
                             clf_error *err)
{
    if (!ctx || !name || !contents)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the context, the name or the text is NULL");
    return registry_add_text(&ctx->filters, name, name, contents, FROM_HOST, err);
}

const clf_filter *clf_filter_at(const clf_context *ctx, size_t index)
{
    const filter *found = registry_at(&ctx->filters, index);
    return found ? &found->about : NULL;
}

clf_status clf_filter_find(const clf_context *ctx, const char *name, const clf_filter **about,
                           clf_error *err)
{
    const filter *found;
    CLF_TRY(registry_find(&ctx->filters, NULL, name, &found, err));
    *about = &found->about;
    return CLF_OK;
}

/* Defines the function that returns an entry of one of a descriptor's arrays. Each array ends with
 * an entry whose `field` is NULL. */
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
