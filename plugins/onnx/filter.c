/* `onnx`, which adds the stages that compute a model's outputs. All outputs of one stage have the
 * same size, and a model's need not. So each size gets a stage of `onnx_network`, whose channels
 * are then shared out. The core drops the stages whose results nothing uses. A package's steps
 * become further stages before and after those. */
#include "onnx.h"

#include "common/nn/variants.h"
#include "package/stages.h"

#include <string.h>

enum { MAX_ARGUMENTS = 10 };

/* What all of a model's networks are given. A port without an image has the node 0. */
typedef struct feed {
    const char *layout;
    clf_node images[MAX_MODEL_INPUTS];
} feed;

/* Adds a stage that computes some outputs, with this stage's own arguments. */
static clf_node add_network(clf_stage *stage, const feed *fed, const double *outputs, size_t count)
{
    static const char *const passed[] = {"model",  "input2",  "input3",
                                         "window", "overlap", "precision"};
    clf_arg args[MAX_ARGUMENTS] = {{"outputs", .numbers = outputs, .count = count}};
    size_t arg_count = 1;
    if (*fed->layout)
        args[arg_count++] = (clf_arg){"layout", fed->layout};
    for (size_t i = 0; i < CLF_COUNT(passed); i++) {
        const clf_value *given = clf_param_value(stage, passed[i]);
        if (given->given && !given->is_default)
            args[arg_count++] =
                given->count   ? (clf_arg){passed[i], .numbers = given->list, .count = given->count}
                : *given->text ? (clf_arg){passed[i], given->text}
                               : (clf_arg){passed[i], .numbers = &given->number};
    }
    for (int port = 1; port < MAX_MODEL_INPUTS; port++)
        if (fed->images[port])
            args[arg_count++] = (clf_arg){model_ports[port].name, .image = fed->images[port]};
    return clf_add_stage(stage, "onnx_network", fed->images[0], args, arg_count);
}

static clf_node pick_channels(clf_stage *stage, clf_node from, int64_t first, int64_t count)
{
    double *picked = clf_allocate(stage, (size_t)count, sizeof *picked);
    for (int64_t i = 0; picked && i < count; i++)
        picked[i] = (double)(first + i);
    const clf_arg arg = {"pick", .numbers = picked, .count = (size_t)count};
    return picked ? clf_add_stage(stage, "channels", from, &arg, 1) : 0;
}

/* Gives a node to each output that has the size of the output `first`. */
static void add_outputs_like(clf_stage *stage, const feed *fed, const imported_graph *sample,
                             int first, clf_node *nodes)
{
    const operation *like = tensor_of(sample->net, sample->outputs[first]);
    double outputs[MAX_MODEL_OUTPUTS];
    size_t count = 0;
    for (int i = first; i < sample->output_count; i++)
        if (memcmp(tensor_of(sample->net, sample->outputs[i])->extent, like->extent,
                   sizeof like->extent) == 0)
            outputs[count++] = i;
    const clf_node all = add_network(stage, fed, outputs, count);
    for (int64_t i = 0, channel = 0; i < (int64_t)count; i++) {
        const int output = (int)outputs[i];
        const int64_t channels = tensor_of(sample->net, sample->outputs[output])->channels;
        nodes[output] = count > 1 ? pick_channels(stage, all, channel, channels) : all;
        channel += channels;
    }
}

static void configure(clf_stage *stage)
{
    const package *pack;
    const onnx_model *model = load_any_model(stage, &pack);
    if (!model)
        return;
    feed fed = {chosen_layout(stage, pack)};
    given_input inputs[MAX_MODEL_INPUTS];
    read_inputs(stage, inputs);
    if (pack)
        take_fixed_sizes(pack, inputs);
    survey known;
    if (!survey_model(stage, model, fed.layout, inputs, &known))
        return;
    for (int i = model->input_count; i < MAX_MODEL_INPUTS; i++)
        if (inputs[i].channels || inputs[i].number_count)
            clf_fail(stage, CLF_ERROR_USAGE, "%s has no input for %s", model->path,
                     model_ports[i].name);
    if (!clf_param_value(stage, "overlap")->is_default && !clf_param_value(stage, "window")->given)
        clf_fail(stage, CLF_ERROR_USAGE, "overlap goes with window");

    for (int port = 0; port < MAX_MODEL_INPUTS; port++)
        fed.images[port] = stage->in[port]->type ? stage->in[port]->node : 0;
    if (pack) {
        add_steps_before(stage, pack, fed.images);
        pad_to_size_rules(stage, pack, &known, fed.images);
    }
    clf_node nodes[MAX_MODEL_OUTPUTS] = {0};
    for (int i = 0; i < MAX_MODEL_OUTPUTS; i++) {
        if (i >= known.sample.output_count)
            nodes[i] = add_network(stage, &fed, &(double){i}, 1);
        else if (!nodes[i])
            add_outputs_like(stage, &fed, &known.sample, i, nodes);
        if (pack && i < known.sample.output_count)
            nodes[i] =
                add_steps_after(stage, pack, i, crop_padding(stage, pack, &known, i, nodes[i]));
        clf_forward(stage, i, nodes[i]);
    }
}

const clf_filter onnx_filter = {
    .name = "onnx",
    .summary = "Runs an image network from an ONNX file or a bioimage.io package, in 2D or 3D",
    .notes =
        "The samples go in as they are, or through a package's steps, and the result is f32. A "
        "size that is off the network's grid is mirrored out, and the result is cropped. A 2D "
        "network takes a volume slice by slice. NaN and infinity spoil the results that depend on "
        "them, and on a CPU a few more pixels around those, but a maximum may ignore NaN. The "
        "model `example` is a small network for three channels, which serves to check a device.",
    .params = (const clf_param[]){MODEL_PARAMS, PRECISION_PARAM, WINDOW_PARAMS, {0}},
    .inputs = model_ports,
    .outputs = (const clf_port[]){{.name = "output1", .help = "the model's first output"},
                                  {.name = "output2", .help = "its second"},
                                  {.name = "output3", .help = "its third"},
                                  {.name = "output4", .help = "its fourth"},
                                  {0}},
    .configure = configure,
    .examples =
        (const clf_example[]){
            {.args = "model=example precision=f32", .channels = 3, .long_tail = true}, {0}},
    .flags = CLF_FILTER_MAY_LACK_OUTPUTS,
};
