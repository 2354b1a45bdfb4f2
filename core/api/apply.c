/* clf_apply and clf_plan_from_text, which are shortcuts through the rest of the public API. */
#include <clfilter/clfilter.h>

static clf_status plan_pipeline(clf_graph *graph, const char *pipeline, const clf_image *in,
                                const clf_plan_options *options, clf_plan **plan, clf_error *err)
{
    clf_node result;
    CLF_TRY(clf_graph_input(graph, "in", NULL, err));
    CLF_TRY(clf_graph_parse(graph, pipeline, &result, err));
    CLF_TRY(clf_graph_output(graph, result, err));
    return clf_plan_create(graph, &in, 1, options, plan, err);
}

clf_status clf_plan_from_text(clf_context *ctx, const char *pipeline, const clf_image *in,
                              const clf_plan_options *options, clf_plan **plan, clf_error *err)
{
    clf_graph *graph = NULL;
    *plan = NULL;
    CLF_TRY(clf_graph_create(ctx, &graph, err));
    const clf_status status = plan_pipeline(graph, pipeline, in, options, plan, err);
    clf_graph_destroy(&graph);
    return status;
}

static clf_status run_into(clf_plan *plan, const clf_image *in, clf_image *out, clf_error *err)
{
    const bool allocates = out && !out->data && !out->buffer && !out->region;
    if (allocates)
        CLF_TRY(clf_image_allocate(clf_plan_output(plan, 0), out, err));
    const clf_image *outputs[] = {out};
    const clf_status status = clf_plan_run(plan, &in, 1, outputs, 1, NULL, err);
    if (status && allocates)
        clf_image_free(out);
    return status;
}

clf_status clf_apply(clf_context *ctx, const char *pipeline, const clf_image *in, clf_image *out,
                     clf_error *err)
{
    clf_plan *plan;
    CLF_TRY(clf_plan_from_text(ctx, pipeline, in, NULL, &plan, err));
    const clf_status status = run_into(plan, in, out, err);
    clf_plan_destroy(&plan);
    return status;
}
