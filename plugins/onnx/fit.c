/* A graph is imported several times. One import for a large size shows its grid. The image's size
 * is then rounded up to that grid, and the graph is imported again, because its constants may
 * depend on the size in any way. */
#include "fit.h"

#include "common/nn/graph/regions.h"
#include "import/operators.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    /* All usual strides divide this size. */
    SAMPLE_EXTENT = 256 * 9 * 5,
    /* If a model leaves its channels open and there is no image, up to so many are tried. */
    MOST_GUESSED_CHANNELS = 4,
    /* A network without padding takes only certain sizes, so up to so many in a row are tried. */
    MOST_TRIED_SIZES = 32,
};

/* A series of imports may take this much memory, with more for each node and each byte of weights.
 * A small file thus cannot ask for much memory or time. */
enum {
    BASE_BUDGET = 32 << 20,
    BUDGET_FOR_NODE = 64 << 10,
    BUDGET_FOR_BYTE = 16,
    MOST_COUNTED_NODES = 4096
};

const clf_port model_ports[] = {
    {.name = "image", .help = "the model's first input"},
    {.name = "input2", .help = "an image as the model's second input", .optional = true},
    {.name = "input3", .help = "an image as its third input", .optional = true},
    {0},
};

void read_inputs(const clf_stage *stage, given_input inputs[MAX_MODEL_INPUTS])
{
    for (int i = 0; i < MAX_MODEL_INPUTS; i++) {
        const clf_value *numbers = i ? clf_param_value(stage, model_ports[i].name) : NULL;
        inputs[i] = (given_input){.channels = stage->in[i]->type ? stage->in[i]->channels : 0,
                                  .numbers = numbers ? numbers->list : NULL,
                                  .number_count = numbers ? numbers->count : 0};
        memcpy(inputs[i].extent, stage->in[i]->extent, sizeof inputs[i].extent);
    }
}

/* ---- Attempts ----------------------------------------------------------------------------- */

/* A series of imports. They share a budget, because nothing is freed before the stage is. */
typedef struct attempts {
    const clf_stage *stage;
    graph_request request;
    const int64_t *declared;
    size_t budget;
    const network *first_failure;
    clf_status last_status;
} attempts;

static attempts start_attempts(const clf_stage *stage, const onnx_model *model,
                               const given_input *inputs)
{
    const uint64_t budget =
        BASE_BUDGET + BUDGET_FOR_NODE * (uint64_t)clf_min(model->node_count, MOST_COUNTED_NODES) +
        BUDGET_FOR_BYTE * (uint64_t)model->bytes;
    attempts a = {stage, {model}, .budget = budget < SIZE_MAX / 2 ? (size_t)budget : SIZE_MAX / 2};
    memcpy(a.request.inputs, inputs, sizeof a.request.inputs);
    return a;
}

/* Returns a request whose first image, and all that are like it, have another size. */
static graph_request with_size(graph_request request, const int64_t *extent)
{
    for (int i = MAX_MODEL_INPUTS; i-- > 0;)
        if (memcmp(request.inputs[i].extent, request.inputs[0].extent, sizeof request.padded) == 0)
            memcpy(request.inputs[i].extent, extent, sizeof request.padded);
    memcpy(request.padded, extent, sizeof request.padded);
    return request;
}

/* Gives the way out for a model that has failed at another size than it names. */
static void refuse_other_sizes(network *net, const int64_t *declared, bool is_bound)
{
    char cause[MESSAGE_BYTES] = "it runs only at the size that it names";
    if (!is_bound)
        memcpy(cause, net->message, sizeof cause);
    char depth[sizeof ",-9223372036854775808"] = "";
    if (declared[CLF_Z])
        snprintf(depth, sizeof depth, ",%lld", (long long)declared[CLF_Z]);
    net->status = CLF_OK;
    network_fail(net, CLF_ERROR_IMAGE,
                 "%s; to blend windows of its own size, add window=%lld,%lld%s", cause,
                 (long long)declared[CLF_X], (long long)declared[CLF_Y], depth);
}

/* Imports the graph for a request, by way of the declared sizes if the request has others. */
static bool attempt(attempts *a, const graph_request *request, imported_graph *graph)
{
    int64_t literal[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++)
        literal[axis] = a->declared[axis] ? a->declared[axis] : request->padded[axis];
    const bool resizes = memcmp(literal, request->padded, sizeof literal) != 0;
    network *net = network_create(a->stage, a->budget);
    if (!net)
        return false;
    const graph_request declared = with_size(*request, literal);
    *graph = import_graph(net, resizes ? &declared : request);
    if (resizes && !net->status && (graph->is_bound_to_size || !resize_graph(graph, request)))
        refuse_other_sizes(net, a->declared, graph->is_bound_to_size);
    a->budget = net->budget;
    a->last_status = net->status;
    if (net->status && !a->first_failure)
        a->first_failure = net;
    return !net->status;
}

/* Fails the stage with what went wrong in a network. */
static void report(const clf_stage *stage, const onnx_model *model, const network *net)
{
    if (net && net->label)
        clf_fail(stage, net->status, "%s: the node '%s': %s", model->path, net->label,
                 net->message);
    else if (net)
        clf_fail(stage, net->status, "%s: %s", model->path, net->message);
}

/* ---- Surveying ---------------------------------------------------------------------------- */

/* Where two layouts are equally likely, the earlier one is tried first. */
static const char *const usual_layouts[] = {"yx", "cyx", "yxc", "bcyx", "byxc", "bczyx", "bzyxc"};

static bool is_valid_layout(const char *layout)
{
    for (const char *letter = layout; *letter; letter++)
        if (!strchr("bczyx", *letter) || strchr(letter + 1, *letter))
            return false;
    return strchr(layout, 'x') && strchr(layout, 'y');
}

/* Returns the size that a port names for a letter of a layout, or 0 if that is free. */
static int64_t declared_size(const model_port *port, const char *layout, char letter)
{
    const char *found = strchr(layout, letter);
    return found && port->rank >= 0 ? port->shape[found - layout] : 0;
}

static int64_t declared_channels(const model_port *port, const char *layout)
{
    return strchr(layout, 'c') ? declared_size(port, layout, 'c') : 1;
}

/* Returns how unlikely a layout is for a port. Channels are nearly always fixed, and few. */
static int64_t doubt_about(const model_port *port, const char *layout, int64_t image_channels)
{
    if (port->rank < 0 || (size_t)port->rank != strlen(layout))
        return port->rank < 0 ? 0 : INT64_MAX;
    const int64_t channels = declared_channels(port, layout);
    return !channels ? CLF_MAX_EXTENT + 1 : channels == image_channels ? 0 : channels;
}

/* Imports the graph for the size that the model names, with `free_extent` along its other axes. */
static bool attempt_sample(attempts *a, survey *found, const int64_t *free_extent)
{
    int64_t extent[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++)
        extent[axis] = found->declared[axis] ? found->declared[axis]
                       : axis < axis_count_of(found->layout)
                           ? free_extent[axis]
                           : clf_max(a->request.inputs[0].extent[axis], 1);
    graph_request request = with_size(a->request, extent);
    request.layout = found->layout;
    request.inputs[0].channels = found->channels;
    return attempt(a, &request, &found->sample);
}

static bool attempt_large_sample(attempts *a, survey *found, int64_t extent)
{
    return attempt_sample(a, found, (int64_t[]){extent, extent, extent});
}

/* Some constants suit only sizes near the image's, although the model names none. The grid is not
 * known yet, so the image is rounded up to one power of two after another. */
static bool attempt_near_image(attempts *a, survey *found)
{
    for (int64_t grid = 1; grid <= MOST_TRIED_SIZES; grid *= 2) {
        int64_t extent[CLF_AXES];
        for (int axis = 0; axis < CLF_AXES; axis++)
            extent[axis] = clf_round_up(a->request.inputs[0].extent[axis], grid);
        if (attempt_sample(a, found, extent))
            return true;
        if (a->last_status != CLF_ERROR_IMAGE)
            break;
    }
    return false;
}

/* Imports a sample of the graph in the layout and with the channels that `found` has. */
static bool take_sample(attempts *a, survey *found)
{
    bool is_free = false;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        found->declared[axis] = declared_size(a->request.model->inputs, found->layout, "xyz"[axis]);
        is_free |= axis < axis_count_of(found->layout) && !found->declared[axis];
    }
    a->declared = found->declared;
    const network *earlier_failure = a->first_failure;
    if (attempt_large_sample(a, found, SAMPLE_EXTENT))
        return true;
    if (is_free && a->request.inputs[0].extent[CLF_X]) {
        /* If the image's size fails too, that message means more to the user. */
        a->first_failure = earlier_failure;
        if (attempt_near_image(a, found))
            return true;
    }
    for (int more = 1; is_free && more < MOST_TRIED_SIZES && a->last_status == CLF_ERROR_IMAGE;
         more++)
        if (attempt_large_sample(a, found, SAMPLE_EXTENT + more))
            return true;
    return false;
}

static bool try_layout(attempts *a, const char *layout, survey *found)
{
    snprintf(found->layout, sizeof found->layout, "%s", layout);
    found->channels = declared_channels(a->request.model->inputs, layout);
    if (!found->channels)
        found->channels = a->request.inputs[0].channels;
    if (found->channels)
        return take_sample(a, found);
    while (++found->channels <= MOST_GUESSED_CHANNELS)
        if (take_sample(a, found))
            return true;
    return false;
}

static bool find_layout(attempts *a, survey *found)
{
    const model_port *port = a->request.model->inputs;
    const int64_t channels = a->request.inputs[0].channels;
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < CLF_COUNT(usual_layouts); i++)
        least = clf_min(least, doubt_about(port, usual_layouts[i], channels));
    if (least == INT64_MAX)
        clf_fail(a->stage, CLF_ERROR_FILE,
                 "%s: its input '%s' has %d dimensions, and an image has 2 to 5",
                 a->request.model->path, port->name, port->rank);
    for (size_t i = 0; least < INT64_MAX && i < CLF_COUNT(usual_layouts); i++)
        if (doubt_about(port, usual_layouts[i], channels) == least &&
            try_layout(a, usual_layouts[i], found))
            return true;
    return false;
}

bool survey_model(const clf_stage *stage, const onnx_model *model, const char *layout,
                  const given_input *inputs, survey *found)
{
    if (!check_operators(stage, model))
        return false;
    const int rank = model->inputs[0].rank;
    if (*layout && (!is_valid_layout(layout) || (rank >= 0 && (size_t)rank != strlen(layout)))) {
        clf_fail(stage, CLF_ERROR_USAGE,
                 "layout needs a letter for each dimension of the model's input: x and y, and any "
                 "of z, c for the channels and b for the batch");
        return false;
    }
    attempts a = start_attempts(stage, model, inputs);
    if (!(*layout ? try_layout(&a, layout, found) : find_layout(&a, found))) {
        report(stage, model, a.first_failure);
        return false;
    }
    for (int axis = 0; axis < CLF_AXES; axis++)
        found->grid[axis] = network_grid(found->sample.net, axis);
    return true;
}

/* ---- Fitting ------------------------------------------------------------------------------ */

/* Returns how many samples of an output lie beyond the image, because that was mirrored out. */
static int64_t surplus_of(const survey *known, const graph_request *request, int output, int axis)
{
    const double step = tensor_of(known->sample.net, known->sample.outputs[output])->step[axis];
    const int64_t added = request->padded[axis] - request->inputs[0].extent[axis];
    return step > 0 ? (int64_t)floor((double)added / step + 1e-6) : 0;
}

/* Returns the input of the next conv layer or pooling from `*next` on, or NULL. */
static const operation *next_window_input(const network *net, int *next)
{
    while (*next < net->count) {
        const operation *op = tensor_of(net, (*next)++);
        if (op->kind == OP_CONV)
            return tensor_of(net, op->sources[DIRECT].tensor);
        if (op->kind == OP_RESAMPLE && op->resampling.axes[CLF_X].method == RESAMPLE_WINDOW)
            return tensor_of(net, op->sources[0].tensor);
    }
    return NULL;
}

/* Returns whether a graph that got the image as it is has brought it to the grid by itself: its
 * conv layers and poolings read the sizes that they do in `mirrored`, and it crops its result. */
static bool pads_itself(const imported_graph *own, const imported_graph *mirrored,
                        const survey *known, const graph_request *request)
{
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (tensor_of(own->net, own->outputs[0])->extent[axis] !=
            tensor_of(mirrored->net, mirrored->outputs[0])->extent[axis] -
                surplus_of(known, request, 0, axis))
            return false;
    for (int i = 0, k = 0;;) {
        const operation *a = next_window_input(own->net, &i),
                        *b = next_window_input(mirrored->net, &k);
        if (!a || !b)
            return a == b;
        if (memcmp(a->extent, b->extent, sizeof a->extent) != 0)
            return false;
    }
}

/* Sets the request's padded size to the least on the grid. The grid starts at the size of the
 * sample, which is known to work. */
static void pad_to_grid(graph_request *request, const survey *known)
{
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int64_t extent = request->inputs[0].extent[axis];
        const int64_t working = tensor_of(known->sample.net, 0)->extent[axis];
        request->padded[axis] = extent + clf_modulo(working - extent, known->grid[axis]);
    }
}

/* Imports the graph for the least size that it takes, and leaves that size in the request. */
static bool import_on_grid(attempts *a, const survey *known, imported_graph *graph)
{
    graph_request *request = &a->request;
    pad_to_grid(request, known);
    if (!attempt(a, request, graph))
        return false;
    const graph_request as_it_is = with_size(*request, request->inputs[0].extent);
    const bool is_padded = memcmp(as_it_is.padded, request->padded, sizeof request->padded) != 0;
    imported_graph own;
    if (is_padded && attempt(a, &as_it_is, &own) && pads_itself(&own, graph, known, request)) {
        *graph = own;
        *request = as_it_is;
    }
    return true;
}

/* Returns a list for `channels pick=` that drops the last channels, or repeats the first. */
static const char *example_pick(int64_t wanted, int64_t given)
{
    static const char *const first[] = {"0", "0,1", "0,1,2", "0,1,2,..."};
    static const char *const repeated[] = {"0", "0,0", "0,0,0", "0,0,0,..."};
    const int64_t index = clf_min(wanted, CLF_COUNT(first)) - 1;
    return given > wanted ? first[index] : repeated[index];
}

static bool suits_image(const clf_stage *stage, const onnx_model *model, const survey *known,
                        const given_input *image)
{
    if (image->channels != known->channels)
        clf_fail(stage, CLF_ERROR_IMAGE,
                 "%s takes %lld channel%s, in the layout %s, but the image has %lld; choose them "
                 "with the filter channels, as in 'channels pick=%s !', or name the image's axes "
                 "if they are misread, as with --axes or Python's axes=",
                 model->path, (long long)known->channels, known->channels == 1 ? "" : "s",
                 known->layout, (long long)image->channels,
                 example_pick(known->channels, image->channels));
    else if (axis_count_of(known->layout) == 3 && stage->in[0]->rank < 3)
        clf_fail(stage, CLF_ERROR_IMAGE,
                 "%s takes a volume, and this is a 2D image; if it is a stack, name its axes, such "
                 "as zyx",
                 model->path);
    else
        return true;
    return false;
}

const network *fit_model(const clf_stage *stage, const onnx_model *model, const survey *known,
                         const given_input *inputs, const int *outputs, int output_count)
{
    if (!suits_image(stage, model, known, inputs))
        return NULL;
    attempts a = start_attempts(stage, model, inputs);
    a.request.layout = known->layout;
    a.request.large = &known->sample;
    a.declared = known->declared;
    imported_graph graph;
    if (!import_on_grid(&a, known, &graph)) {
        report(stage, model, a.first_failure);
        return NULL;
    }
    network *net = graph.net;
    net->label = NULL;
    int joined = graph.outputs[outputs[0]];
    for (int i = 1; i < output_count; i++)
        joined = add_join(net, joined, graph.outputs[outputs[i]]);
    tensor_source cropped = plain_source(net, joined);
    for (int axis = 0; axis < CLF_AXES; axis++)
        cropped.after[axis] = -surplus_of(known, &a.request, outputs[0], axis);
    net->output = add_move(net, cropped.channels, cropped);
    const network *fused = network_fuse(net);
    if (!fused)
        report(stage, model, net);
    return fused;
}
