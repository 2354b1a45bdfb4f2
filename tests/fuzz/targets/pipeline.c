/* Fuzzes the parser of pipeline text, and plans each pipeline that it accepts. */
#include "fuzz.h"

/* These filters would open whatever files the text names. */
static bool reads_weights(const char *text)
{
    return strcasestr(text, "weights") || strcasestr(text, "denoise");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size);
    const size_t length = strlen(text);
    clf_graph *graph = create_graph();
    clf_node result;
    clf_error err = {0};
    if (!succeeded(clf_graph_parse(graph, text, &result, &err), &err)) {
        /* The error must point into the text, or at its terminator if the text ends too soon. */
        REQUIRE(err.status == CLF_ERROR_USAGE && err.text_length > 0);
        REQUIRE(err.text_offset + err.text_length <= length + (err.text_offset == length));
    } else if (!reads_weights(text)) {
        check_plan(graph, result, false);
    }
    clf_graph_destroy(&graph);
    free(text);
    return 0;
}
