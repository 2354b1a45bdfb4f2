/* Fuzzes the reader and the importer of ONNX models. The first byte chooses the image and the
 * filter's arguments, and the other bytes are the model. */
#include "fuzz.h"

enum { ON_VOLUME = 1, WITH_NUMBER = 2, WITH_IMAGE = 4, WITH_WINDOW = 8, MAX_ARGUMENTS = 5 };

static void check_filter(const char *filter, clf_node image, const clf_arg *args, size_t count,
                         bool runs)
{
    clf_graph *graph = create_graph();
    clf_node result;
    clf_error err;
    REQUIRE_OK(clf_graph_add(graph, filter, image, args, count, &result, &err), &err);
    check_plan(graph, result, runs);
    clf_graph_destroy(&graph);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    char path[PATH_MAX];
    scratch_path(path, "input.onnx");
    write_file(path, data + 1, size - 1);
    const clf_node image = data[0] & ON_VOLUME ? VOLUME : IN;
    clf_arg args[MAX_ARGUMENTS] = {{"model", path}};
    size_t count = 1;
    if (data[0] & (WITH_NUMBER | WITH_IMAGE))
        args[count++] =
            data[0] & WITH_IMAGE ? (clf_arg){"input2", .image = SIDE} : (clf_arg){"input2", "0.5"};
    if (data[0] & WITH_WINDOW) {
        /* A plan whose windows cannot be blended fails only when it runs. */
        args[count++] = (clf_arg){"window", "2"};
        check_filter("onnx", image, args, count, false);
        return 0;
    }
    check_filter("onnx", image, args, count, false);
    /* A small file can ask for any amount of work, so only a tiny network is run. */
    args[count++] = (clf_arg){"outputs", "0"};
    args[count++] = (clf_arg){"most_work", "1e5"};
    check_filter("onnx_network", image, args, count, true);
    return 0;
}
