/* Fuzzes the header of stencil files and pipeline files, and plans each filter that it accepts. */
#include "fuzz.h"

#include <clfilter/plugin.h>

/* A context keeps every filter that was registered, so it is replaced after this many. */
enum { INPUTS_PER_CONTEXT = 200 };

static clf_context *fresh_enough_context(void)
{
    static clf_context *context;
    static int uses;
    if (uses++ % INPUTS_PER_CONTEXT == 0) {
        const clf_context_options options = {sizeof options, .cache_folder = "", .tuning_file = ""};
        clf_error err;
        clf_context_destroy(&context);
        REQUIRE_OK(clf_context_create(&options, &context, &err), &err);
    }
    return context;
}

static void plan_example(clf_context *context, const char *args)
{
    char pipeline[256];
    snprintf(pipeline, sizeof pipeline, "fuzzed %s", args);
    clf_graph *graph;
    clf_node result;
    clf_error err = {0};
    REQUIRE_OK(clf_graph_create(context, &graph, &err) ||
                   clf_graph_input(graph, "in", NULL, &err) ||
                   clf_graph_input(graph, "side", NULL, &err) ||
                   clf_graph_input(graph, "volume", NULL, &err),
               &err);
    if (succeeded(clf_graph_parse(graph, pipeline, &result, &err), &err))
        check_plan(graph, result, false);
    clf_graph_destroy(&graph);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size);
    clf_context *context = fresh_enough_context();
    clf_error err = {0};
    /* These filters would open whatever files the text names. */
    const bool reads_weights = strcasestr(text, "weights") || strcasestr(text, "denoise");
    if (!succeeded(clf_register_text(context, "fuzzed", text, &err), &err)) {
        REQUIRE(strncmp(err.message, "fuzzed:", strlen("fuzzed:")) == 0);
    } else if (!reads_weights) {
        const clf_filter *filter;
        REQUIRE_OK(clf_filter_find(context, "fuzzed", &filter, &err), &err);
        REQUIRE(*filter->summary);
        const clf_example *example = clf_filter_example(filter, 0);
        plan_example(context, example ? example->args : "");
    }
    free(text);
    return 0;
}
