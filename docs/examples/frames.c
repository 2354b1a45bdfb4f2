/* This host plans once, and then filters frame after frame in its own memory. */
#include <clfilter/clfilter.h>

#include <stdio.h>
#include <string.h>

enum { WIDTH = 640, HEIGHT = 480, FRAMES = 3 };

static clf_status plan_blur(clf_context *ctx, const clf_image *frame, clf_plan **plan,
                            clf_error *err)
{
    const clf_arg radius = {.name = "radius", .numbers = &(double){2}};
    clf_graph *graph = NULL;
    clf_node source, blurred;
    const bool failed =
        clf_graph_create(ctx, &graph, err) || clf_graph_input(graph, "in", &source, err) ||
        clf_graph_add(graph, "box", source, &radius, 1, &blurred, err) ||
        clf_graph_output(graph, blurred, err) || clf_plan_create(graph, &frame, 1, NULL, plan, err);
    clf_graph_destroy(&graph);
    return failed ? err->status : CLF_OK;
}

int main(void)
{
    static uint8_t captured[HEIGHT][WIDTH], shown[HEIGHT][WIDTH];
    const clf_image *in =
        &(clf_image){.data = captured, .type = CLF_U8, .width = WIDTH, .height = HEIGHT};
    const clf_image *out =
        &(clf_image){.data = shown, .type = CLF_U8, .width = WIDTH, .height = HEIGHT};
    clf_context *ctx = NULL;
    clf_plan *plan = NULL;
    clf_error err;
    bool failed = clf_context_create(NULL, &ctx, &err) || plan_blur(ctx, in, &plan, &err);
    for (int frame = 0; !failed && frame < FRAMES; frame++) {
        memset(captured[100 + frame], 250, WIDTH); /* a bright bar that grows */
        failed = clf_plan_run(plan, &in, 1, &out, 1, NULL, &err);
        if (!failed)
            printf("frame %d: %d\n", frame, shown[100][0]);
    }
    if (failed)
        fprintf(stderr, "%s\n", err.message);
    clf_plan_destroy(&plan);
    clf_context_destroy(&ctx);
    return failed;
}
