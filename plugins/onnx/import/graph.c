/* Gives a graph's inputs their values, imports its nodes, and finds the tensors of its outputs. */
#include "graph.h"

#include "operators.h"

#include <string.h>

int role_of_letter(char letter)
{
    return letter >= 'x' && letter <= 'z' ? letter - 'x' : CHANNELS;
}

int axis_count_of(const char *layout)
{
    return strchr(layout, 'z') ? 3 : 2;
}

static bool is_like_first(const graph_request *request, int index)
{
    const given_input *given = request->inputs;
    return memcmp(given[index].extent, given[0].extent, sizeof given->extent) == 0;
}

/* Sets the size of an input that is like the first, and how far it is mirrored out. */
static void set_size(operation *input, tensor_source *padding, const graph_request *request)
{
    for (int axis = 0; axis < CLF_AXES; axis++) {
        input->extent[axis] = request->inputs[0].extent[axis];
        padding->after[axis] = request->padded[axis] - input->extent[axis];
    }
}

static value image_input(importer *imp, const graph_request *request, int index, int *padding)
{
    const given_input *given = &request->inputs[index];
    const int input = add_input(imp->net, index, given->channels, given->extent);
    if (imp->net->status)
        return no_value();
    /* The copy is there even if it adds nothing, so that all sizes use the same kernels. */
    tensor_source mirrored = plain_source(imp->net, input);
    mirrored.is_padded = true;
    mirrored.border.mode = CLF_MIRROR;
    if (is_like_first(request, index))
        set_size(tensor_of(imp->net, input), &mirrored, request);
    else if (imp->axis_count == 2 && given->extent[CLF_Z] != request->inputs[0].extent[CLF_Z])
        return REFUSE(imp->net, "its inputs must have the same number of slices");
    const int tensor = add_move(imp->net, given->channels, mirrored);
    *padding = is_like_first(request, index) ? tensor : NO_TENSOR;

    frame f = {{(int)strlen(request->layout)}};
    for (int d = 0; d < f.shape.rank; d++) {
        f.roles[d] = role_of_letter(request->layout[d]);
        f.shape.at[d] = request->layout[d] == 'c' ? given->channels : 1;
    }
    const model_port *port = &imp->model->inputs[index];
    if (extent_of(&f, CHANNELS) != given->channels ||
        (port->rank >= 0 && port->rank != f.shape.rank))
        return REFUSE(imp->net, "its input '%s' cannot take an image in the layout %s", port->name,
                      request->layout);
    const char *letter = strchr(request->layout, 'c');
    const int64_t declared = letter && port->rank >= 0 ? port->shape[letter - request->layout] : 0;
    if (declared && declared != given->channels)
        network_fail(imp->net, CLF_ERROR_IMAGE,
                     "its input '%s' takes %lld channel%s, but input%d has %lld", port->name,
                     (long long)declared, declared == 1 ? "" : "s", index + 1,
                     (long long)given->channels);
    return image_of(imp, tensor, f);
}

/* One number fills an input of any shape, and one for each channel fills an image. */
static value numbers_input(importer *imp, const graph_request *request, int index)
{
    const given_input *given = &request->inputs[index];
    const model_port *port = &imp->model->inputs[index];
    const int64_t count = (int64_t)given->number_count;
    if (!count)
        return REFUSE(imp->net,
                      "its input '%s' needs a value: give input%d a number, or @NAME for an image",
                      port->name, index + 1);
    const bool is_like_image = port->rank == imp->values[imp->model->inputs[0].value].shape.rank;
    dimensions shape = {(int)clf_max(port->rank, 0)}, listed = shape;
    for (int d = 0; d < shape.rank; d++) {
        const int role = is_like_image ? role_of_letter(request->layout[d]) : CHANNELS;
        shape.at[d] = port->shape[d]     ? port->shape[d]
                      : role == CHANNELS ? 1
                                         : request->padded[role];
        listed.at[d] = role == CHANNELS && count > 1 ? shape.at[d] : 1;
    }
    if (!check_shape(imp->net, &shape))
        return no_value();
    if (count == product_of(&shape, 0, shape.rank))
        listed = shape;
    if (count != product_of(&listed, 0, shape.rank))
        return REFUSE(imp->net, "input%d has %lld numbers, which do not fit its input '%s'",
                      index + 1, (long long)count, port->name);
    double *elements;
    const value numbers = new_constant(imp->net, port->type, listed, &elements);
    if (elements)
        memcpy(elements, given->numbers, (size_t)count * sizeof *elements);
    return expanded(imp->net, numbers, shape);
}

/* Returns the dimensions that hold pixels of a tensor but have no axis, if the frame has axes to
 * spare. That is so if an operator has worked on a picture that was flattened into one row. */
static dimension_set stray_dimensions(const importer *imp, const value *v, const frame *f)
{
    int spare = 0;
    for (int axis = 0; axis < imp->axis_count; axis++)
        spare += dimension_with(f, axis) < 0;
    factors_by_dimension split;
    dimension_set strays = 0;
    for (int d = split_factors(v, &split) ? v->shape.rank : 0; spare > 0 && d-- > 0;) {
        if (f->roles[d] == CHANNELS && v->shape.at[d] > 1 &&
            split.at[split.first[d]].axis < CLF_AXES) {
            strays |= 1u << d;
            spare--;
        }
    }
    return strays;
}

static int output_tensor(importer *imp, const graph_request *request, int index, frame *f)
{
    const model_port *port = &imp->model->outputs[index];
    value v = imp->values[port->value];
    if (!v.type || !is_image(&v)) {
        network_fail(imp->net, CLF_ERROR_FILE, "its output '%s' is no image", port->name);
        return 0;
    }
    int origins[MAX_RANK];
    v = reshaped(imp->net, v, untangled_shape(imp, &v, origins));
    *f = frame_of(imp, &v, 0, 0);
    *f = frame_of(imp, &v, stray_dimensions(imp, &v, f), 0);
    if (request->large && request->large->output_frames[index].shape.rank == f->shape.rank)
        memcpy(f->roles, request->large->output_frames[index].roles, sizeof f->roles);
    return tensor_in(imp, &v, f);
}

imported_graph import_graph(network *net, const graph_request *request)
{
    const onnx_model *model = request->model;
    importer imp = {net, model, network_allocate(net, model->value_count, sizeof(value)),
                    .large_values = request->large ? request->large->values : NULL,
                    .axis_count = axis_count_of(request->layout)};
    imported_graph graph = {net, (int)clf_min(model->output_count, MAX_MODEL_OUTPUTS),
                            .values = imp.values, .paddings = {NO_TENSOR, NO_TENSOR, NO_TENSOR}};
    if (model->input_count > MAX_MODEL_INPUTS)
        network_fail(net, CLF_ERROR_FILE, "it has more than %d inputs", MAX_MODEL_INPUTS);
    for (int i = 0; !net->status && i < model->initializer_count; i++)
        imp.values[i] = stored_constant(&model->initializers[i]);
    for (int i = 0; !net->status && i < model->input_count; i++) {
        imp.values[model->inputs[i].value] = request->inputs[i].channels
                                                 ? image_input(&imp, request, i, &graph.paddings[i])
                                                 : numbers_input(&imp, request, i);
        settle_roles(&imp, model->inputs[i].value);
    }
    import_nodes(&imp);
    for (int i = 0; !net->status && i < graph.output_count; i++) {
        net->label = NULL;
        graph.outputs[i] = output_tensor(&imp, request, i, &graph.output_frames[i]);
    }
    graph.is_bound_to_size = imp.is_bound_to_size;
    return graph;
}

bool resize_graph(imported_graph *graph, const graph_request *request)
{
    for (int i = 0; i < MAX_MODEL_INPUTS; i++) {
        const int padding = graph->paddings[i];
        if (padding != NO_TENSOR)
            set_size(tensor_of(graph->net, padding - 1), tensor_of(graph->net, padding)->sources,
                     request);
    }
    return network_resize(graph->net);
}
