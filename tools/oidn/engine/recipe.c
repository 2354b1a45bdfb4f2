/* Turns a recipe into a plan: a stage of `denoise`, between conversions where those are needed. */
#include "engine.h"

#include <string.h>

enum {
    MAX_ARGS = 8,
    /* Tiles of fewer pixels a side would spend much of their time on the overlap. */
    LEAST_TILE = 384,
    /* OIDN's networks run in such tiles with less memory than this. */
    AMPLE_MEMORY = 256 << 20,
};

static const char *const input_names[] = {[MAIN] = "in", [ALBEDO] = "albedo", [NORMAL] = "normal"};

static bool are_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool have_same_weights(const recipe *a, const recipe *b)
{
    if (!a->weights || !b->weights)
        return a->weights == b->weights;
    return a->weight_bytes == b->weight_bytes &&
           memcmp(a->weights, b->weights, a->weight_bytes) == 0;
}

bool recipes_are_equal(const recipe *a, const recipe *b)
{
    for (int role = 0; role < ROLES; role++)
        if (a->formats[role].type != b->formats[role].type ||
            a->formats[role].channels != b->formats[role].channels)
            return false;
    return are_same_text(a->mode, b->mode) && are_same_text(a->quality, b->quality) &&
           are_same_text(a->model, b->model) && a->has_clean_guides == b->has_clean_guides &&
           a->has_scale == b->has_scale && a->width == b->width && a->height == b->height &&
           a->memory == b->memory && have_same_weights(a, b);
}

/* Converts `*image` to another type, unless it has that type already. */
static clf_status add_conversion(clf_graph *graph, clf_type from, clf_type to, clf_node *image,
                                 clf_error *err)
{
    const clf_arg type = {.name = "type", .text = clf_type_name(to)};
    return from == to ? CLF_OK : clf_graph_add(graph, "convert", *image, &type, 1, image, err);
}

/* Denoises `*image`. The guides become the graph's next inputs. */
static clf_status add_denoise(clf_graph *graph, const recipe *r, clf_node *image, clf_error *err)
{
    clf_arg args[MAX_ARGS] = {
        {.name = "mode", .text = r->mode},
        {.name = "quality", .text = r->quality},
        {.name = "clean_aux", .text = r->has_clean_guides ? "true" : "false"},
        /* OIDN clamps NaN and infinity, where `denoise` would fill them in from neighbours. */
        {.name = "repair", .text = "false"},
    };
    size_t count = 4;
    for (int role = ALBEDO; role <= NORMAL && r->formats[role].channels; role++) {
        args[count].name = input_names[role];
        CLF_TRY(clf_graph_input(graph, input_names[role], &args[count++].image, err));
    }
    if (r->has_scale) {
        args[count].name = "scale";
        CLF_TRY(clf_graph_number(graph, "scale", 1, &args[count++].image, err));
    }
    if (r->weights) {
        args[count].name = "weights";
        CLF_TRY(clf_graph_data(graph, "weights", r->weights, r->weight_bytes, &args[count++].image,
                               err));
    } else if (r->model) {
        args[count++] = (clf_arg){.name = "weights", .text = r->model};
    }
    return clf_graph_add(graph, "denoise", *image, args, count, image, err);
}

static clf_status build_graph(clf_graph *graph, const recipe *r, clf_error *err)
{
    /* The result of `denoise` has the type of its input, and must be rounded only once. */
    const clf_type in = r->formats[MAIN].type, out = r->formats[OUTPUT].type;
    const clf_type working = in == out ? in : CLF_F32;
    clf_node image;
    CLF_TRY(clf_graph_input(graph, input_names[MAIN], &image, err));
    CLF_TRY(add_conversion(graph, in, working, &image, err));
    CLF_TRY(add_denoise(graph, r, &image, err));
    CLF_TRY(add_conversion(graph, working, out, &image, err));
    return clf_graph_output(graph, image, err);
}

static clf_status plan_graph(const clf_graph *graph, const recipe *r, clf_plan **plan,
                             clf_error *err)
{
    clf_image shapes[OUTPUT];
    const clf_image *inputs[OUTPUT];
    size_t count = 0;
    for (; count < OUTPUT && r->formats[count].channels; count++) {
        shapes[count] = (clf_image){.type = r->formats[count].type,
                                    .width = r->width,
                                    .height = r->height,
                                    .channels = r->formats[count].channels};
        inputs[count] = &shapes[count];
    }
    /* OIDN keeps to a small budget as best it can, and never refuses one. */
    if (r->memory < AMPLE_MEMORY) {
        const clf_plan_options smallest = {.tile = LEAST_TILE};
        CLF_TRY(clf_plan_create(graph, inputs, count, &smallest, plan, err));
        if (clf_plan_statistics(*plan)->memory >= r->memory)
            return CLF_OK;
        clf_plan_destroy(plan);
    }
    const clf_plan_options options = {.memory = r->memory};
    return clf_plan_create(graph, inputs, count, &options, plan, err);
}

clf_status recipe_plan(const recipe *r, clf_plan **plan, clf_error *err)
{
    clf_graph *graph;
    CLF_TRY(clf_graph_create(the_engine()->context, &graph, err));
    clf_status status = build_graph(graph, r, err);
    if (!status)
        status = plan_graph(graph, r, plan, err);
    clf_graph_destroy(&graph);
    if (status == CLF_ERROR_FILE && r->weights)
        return err->status = CLF_ERROR_USAGE;
    if (status == CLF_ERROR_FILE)
        print_setup_fault(err);
    return status;
}
