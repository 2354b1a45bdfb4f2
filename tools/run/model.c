/* Plans the internal filter `onnx_info` for one pixel, and prints what its result's metadata says.
 */
#include "model.h"

#include "common/text.h"
#include "os/file.h"

#include <string.h>

#define INFO_FILTER "onnx_info"

static bool ends_with(const char *path, const char *ending)
{
    return strlen(path) >= strlen(ending) &&
           text_equal_ignoring_case(path + strlen(path) - strlen(ending), ending);
}

static bool is_yaml(const char *path)
{
    return ends_with(path, ".yaml") || ends_with(path, ".yml");
}

static bool is_folder(const char *path)
{
    os_file_info info;
    return os_describe_path(path, &info) && info.is_folder;
}

bool has_model_ending(const char *path)
{
    return (ends_with(path, ".onnx") || ends_with(path, ".zip") || is_yaml(path)) &&
           !is_folder(path);
}

static bool note_description(void *found, const char *name)
{
    *(bool *)found = is_yaml(name) && (strstr(name, "rdf.") || strstr(name, "bioimageio.") ||
                                       strstr(name, "model."));
    return !*(bool *)found;
}

bool looks_like_model(const char *path)
{
    bool found = has_model_ending(path);
    if (is_folder(path))
        os_list_folder(path, note_description, &found);
    return found;
}

/* A plan of C references opens no device. */
static clf_status plan_description(clf_graph *graph, const char *path, clf_plan **plan,
                                   clf_error *err)
{
    const clf_image pixel = {
        .size = sizeof pixel, .type = CLF_F32, .width = 1, .height = 1, .channels = 1};
    const clf_plan_options options = {.size = sizeof options, .reference = true};
    clf_node node;
    CLF_TRY(clf_graph_input(graph, "in", &node, err));
    CLF_TRY(clf_graph_add(graph, INFO_FILTER, node, &(clf_arg){"model", path}, 1, &node, err));
    CLF_TRY(clf_graph_output(graph, node, err));
    return clf_plan_create(graph, &(const clf_image *){&pixel}, 1, &options, plan, err);
}

clf_status describe_model(clf_context *ctx, const char *path, const printer *print, clf_error *err)
{
    const clf_filter *filter;
    if (clf_filter_find(ctx, "onnx", &filter, err))
        return CLF_FAIL(err, CLF_ERROR_FILE, "%s: %s", path, err->message);
    clf_graph *graph;
    clf_plan *plan = NULL;
    CLF_TRY(clf_graph_create(ctx, &graph, err));
    clf_status status = plan_description(graph, path, &plan, err);
    if (!status)
        status = print->model(path, clf_plan_output(plan, 0)->metadata, err);
    else if (strncmp(err->message, INFO_FILTER, strlen(INFO_FILTER)) == 0)
        clf_error_set(err, status, "onnx%s", err->message + strlen(INFO_FILTER));
    clf_plan_destroy(&plan);
    clf_graph_destroy(&graph);
    return status;
}
