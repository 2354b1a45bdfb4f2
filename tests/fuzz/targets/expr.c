/* Fuzzes the formulas of `expr`. Each is parsed, turned into OpenCL C, and evaluated on the host.
 */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size);
    const clf_arg args[] = {{"f", text}, {"b", .image = SIDE}};
    clf_graph *graph = create_graph();
    clf_node result;
    clf_error err;
    REQUIRE_OK(clf_graph_add(graph, "expr", IN, args, CLF_COUNT(args), &result, &err), &err);
    check_plan(graph, result, true);
    clf_graph_destroy(&graph);
    free(text);
    return 0;
}
