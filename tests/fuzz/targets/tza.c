/* Fuzzes the reader of TZA weight files, for one conv layer and for a whole network. */
#include "fuzz.h"

static void check_filter(const char *filter, const clf_arg *args, size_t count, bool runs)
{
    clf_graph *graph = create_graph();
    clf_node result;
    clf_error err;
    REQUIRE_OK(clf_graph_add(graph, filter, IN, args, count, &result, &err), &err);
    check_plan(graph, result, runs);
    clf_graph_destroy(&graph);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[PATH_MAX];
    scratch_path(path, "input.tza");
    write_file(path, data, size);
    const clf_arg args[] = {{"weights", path}, {"layer", "enc_conv0"}};
    check_filter("conv2d", args, 2, true);
    check_filter("unet", args, 1, false);
    return 0;
}
