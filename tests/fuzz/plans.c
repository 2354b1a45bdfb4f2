/* Builds and plans graphs for the fuzz targets. The images are tiny, and the plans use the filters'
 * C references, so no OpenCL device is needed. */
#include "fuzz.h"

static clf_context *context;

static float samples[] = {0, 1, -2.5F, 3, 1e30F, 0.25F, -0.0F, 7, 1e-30F, 255, -1, 2};
static const clf_image *const inputs[] = {
    &(clf_image){.data = samples, .type = CLF_F32, .width = 2, .height = 2, .channels = 3},
    &(clf_image){.data = samples, .type = CLF_U16, .width = 2, .height = 2},
    &(clf_image){.data = samples, .type = CLF_U8, .width = 4, .height = 3, .depth = 3},
};

/* libFuzzer must see the plugins before it starts, or it ignores their coverage. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    const clf_context_options options = {sizeof options, .cache_folder = "", .tuning_file = ""};
    clf_error err;
    REQUIRE_OK(clf_context_create(&options, &context, &err), &err);
    REQUIRE(clf_filter_at(context, 0));
    return 0;
}

clf_graph *create_graph(void)
{
    clf_graph *graph;
    clf_error err;
    REQUIRE_OK(clf_graph_create(context, &graph, &err) ||
                   clf_graph_input(graph, "in", NULL, &err) ||
                   clf_graph_input(graph, "side", NULL, &err) ||
                   clf_graph_input(graph, "volume", NULL, &err),
               &err);
    return graph;
}

void check_plan(clf_graph *graph, clf_node result, bool runs)
{
    const clf_plan_options options = {sizeof options, .reference = true};
    clf_plan *plan;
    clf_error err = {0};
    REQUIRE_OK(clf_graph_output(graph, result, &err), &err);
    if (!succeeded(clf_plan_create(graph, inputs, CLF_COUNT(inputs), &options, &plan, &err), &err))
        return;
    REQUIRE(clf_image_bytes(clf_plan_output(plan, 0)) > 0);
    clf_image out = {0};
    const clf_image *const outputs[] = {&out};
    if (runs)
        REQUIRE_OK(clf_image_allocate(clf_plan_output(plan, 0), &out, &err) ||
                       clf_plan_run(plan, inputs, CLF_COUNT(inputs), outputs, 1, NULL, &err),
                   &err);
    clf_image_free(&out);
    clf_plan_destroy(&plan);
}
