/* `conv2d`, which applies one conv layer of a network as a filter of its own. */
#include "nn.h"

#include "common/nn/launch/tensor.h"
#include "common/nn/oidn/unet.h"
#include "common/nn/record.h"

/* With random weights the result has this many channels. */
enum { RANDOM_OUTPUTS = 40 };

typedef struct conv2d {
    const network *net;
    bool fits_half; /* Every weight is exactly a half. */
} conv2d;

static void configure(clf_stage *stage)
{
    conv2d *c = stage->state = clf_allocate(stage, 1, sizeof *c);
    weight_file file = {0};
    refuse_volumes(stage);
    if (!c || !weights_open(stage, clf_param_value(stage, "weights")->text, &file))
        return;
    c->net = load_conv_layer(stage, &file, clf_param_value(stage, "layer")->text, RANDOM_OUTPUTS,
                             &c->fits_half);
    if (!c->net)
        return;
    stage->out[0]->channels = tensor_of(c->net, c->net->output)->channels;
    clf_set_window(stage, 0, (int64_t[]){1, 1, 0}, (clf_border){CLF_CONSTANT, 0});
    /* The CPU kernel's blocks then lie at the same places whatever the tiling. */
    stage->alignment[CLF_X] = stage->alignment[CLF_Y] = WINOGRAD_BLOCK;
}

/* Matrix units are used only if the image and the weights are halves already, so that packing them
 * as halves rounds nothing. */
static bool is_all_half(const clf_stage *stage, const clf_traits *traits)
{
    const conv2d *c = stage->state;
    return has_matrix_units(traits) && stage->in[0]->type == CLF_F16 && c->fits_half;
}

static void record(clf_builder *builder, const conv_method *method)
{
    const conv2d *c = builder->stage->state;
    record_network(&(network_call){builder, method, c->net, builder->in}, builder->out[0]);
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const conv2d *c = stage->state;
    network_reference(stage, c->net, in, out);
}

CONV_VARIANTS(variants, record, is_all_half);

const clf_filter conv2d_filter = {
    .name = "conv2d",
    .summary = "Applies one 3x3 convolution layer of a network, with its bias and zero padding",
    .notes = "As in PyTorch, the kernel is not flipped. NaN and infinity spread to every channel "
             "of each output whose window holds them. On a CPU they also spread to the whole 4x4 "
             "block of such an output.",
    .params =
        (const clf_param[]){
            {.name = "weights",
             .type = CLF_PARAM_TEXT,
             .help = "a TZA file, an installed model, or random",
             .flags = CLF_PARAM_TAKES_DATA},
            {.name = "layer",
             .type = CLF_PARAM_TEXT,
             .help = "the name of the network layer, such as enc_conv0"},
            {0},
        },
    .configure = configure,
    .variants = variants,
    .tunables = conv_tunables,
    .reference = reference,
    .examples = (const clf_example[]){{.args = "weights=random layer=any"},
                                      {.args = "weights=random layer=wide", .channels = 35},
                                      {0}},
};
