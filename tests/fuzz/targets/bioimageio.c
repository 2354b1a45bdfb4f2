/* Fuzzes the reader of bioimage.io packages. The input is a zip if it starts as one does, and
 * otherwise a description, beside which lies a small model. */
#include "fuzz.h"

/* This is y = Relu(x) in opset 17, for an input of any shape. */
static const char model[] = "\x3a\x18\x0a\x0c\x0a\x01x\x12\x01y\x22\x04Relu"
                            "\x5a\x03\x0a\x01x\x62\x03\x0a\x01y\x42\x02\x10\x11";

static void check_filter(const char *filter, clf_node image, const char *path, bool runs)
{
    clf_graph *graph = create_graph();
    clf_node result;
    clf_error err;
    REQUIRE_OK(clf_graph_add(graph, filter, image, &(clf_arg){"model", path}, 1, &result, &err),
               &err);
    check_plan(graph, result, runs);
    clf_graph_destroy(&graph);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[PATH_MAX];
    scratch_path(path, "m.onnx");
    write_file(path, model, sizeof model - 1);
    scratch_path(path, size >= 2 && memcmp(data, "PK", 2) == 0 ? "package.zip" : "rdf.yaml");
    write_file(path, data, size);
    /* A size rule may pad the image to any size, so the model is only planned. */
    check_filter("onnx", IN, path, false);
    check_filter("onnx", VOLUME, path, false);
    check_filter("onnx_info", IN, path, true);
    return 0;
}
