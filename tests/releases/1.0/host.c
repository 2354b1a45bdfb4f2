/* A host of release 1.0: host PLUGIN_FOLDER IN OUT. Never change it.
 *
 * Its structs leave `size` at 0, so a sanitizer shows if a later library takes them for longer. */
#include <clfilter/io.h>
#include <clfilter/plugin.h>

#include <stdio.h>

typedef struct job {
    clf_context *ctx;
    clf_graph *graph;
    clf_plan *plan;
    clf_image in, out;
} job;

static void note(void *user, const char *message)
{
    fprintf(user, "%s\n", message);
}

static void progress(void *user, double fraction)
{
    *(double *)user = fraction;
}

static clf_status plan(job *j, clf_error *err)
{
    const clf_arg args[] = {{.name = "weights", .numbers = (const double[]){1, 2, 4}, .count = 3},
                            {.name = "border", .text = "wrap"}};
    clf_node node;
    CLF_TRY(clf_graph_create(j->ctx, &j->graph, err));
    CLF_TRY(clf_graph_input(j->graph, "in", NULL, err));
    CLF_TRY(clf_graph_parse(j->graph, "twice", &node, err));
    CLF_TRY(clf_graph_add(j->graph, "smear", node, args, CLF_COUNT(args), &node, err));
    CLF_TRY(clf_graph_output(j->graph, node, err));
    const clf_image *in = &j->in;
    return clf_plan_create(j->graph, &in, 1, &(clf_plan_options){.tile = 16}, &j->plan, err);
}

static clf_status work(job *j, char **paths, clf_error *err)
{
    const clf_context_options options = {.plugin_path = paths[0], .note = note, .user = stdout};
    CLF_TRY(clf_context_create(&options, &j->ctx, err));
    CLF_TRY(clf_image_read(paths[1], &(clf_file_options){.axes = "yxc"}, &j->in, err));
    CLF_TRY(clf_metadata_set(&j->in.metadata, "camera", "x", 1, err));
    CLF_TRY(plan(j, err));
    CLF_TRY(clf_image_allocate(clf_plan_output(j->plan, 0), &j->out, err));

    double done = 0;
    const clf_image *in = &j->in, *out = &j->out;
    const clf_run_options watching = {.progress = progress, .user = &done};
    CLF_TRY(clf_plan_run(j->plan, &in, 1, &out, 1, &watching, err));
    const clf_filter *smear;
    CLF_TRY(clf_filter_find(j->ctx, "smear", &smear, err));
    printf("done %g, tiled %d, smeared %s, %s\n", done, clf_plan_statistics(j->plan)->tiles > 1,
           (const char *)clf_metadata_get(out->metadata, "smeared", NULL),
           clf_filter_param(smear, 1)->fallback);
    return clf_image_write(paths[2], NULL, out, err);
}

int main(int argc, char **argv)
{
    job j = {0};
    clf_error err;
    const clf_status status =
        argc == 4 ? work(&j, argv + 1, &err) : CLF_FAIL(&err, CLF_ERROR_USAGE, "give three paths");
    if (status)
        fprintf(stderr, "%s\n", err.message);
    clf_image_free(&j.in);
    clf_image_free(&j.out);
    clf_plan_destroy(&j.plan);
    clf_graph_destroy(&j.graph);
    clf_context_destroy(&j.ctx);
    return (int)status;
}
