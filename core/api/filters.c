/* Lets the host look at a context's filters, and start a graph of them. */
#include "api.h"

clf_status clf_graph_create(clf_context *ctx, clf_graph **graph, clf_error *err)
{
    *graph = NULL;
    if (!ctx)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the context is NULL");
    return graph_create(ctx, &ctx->filters, graph, err);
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
