/* `unet`, which runs a network of Open Image Denoise without the steps that `denoise` puts around
 * it. */
#include "nn.h"

#include "common/nn/launch/tensor.h"
#include "common/nn/oidn/unet.h"
#include "common/nn/record.h"

static void configure(clf_stage *stage)
{
    weight_file file = {0};
    refuse_volumes(stage);
    const bool is_open = weights_open(stage, clf_param_value(stage, "weights")->text, &file);
    const network *net = is_open ? load_unet(stage, &file) : NULL;
    if (!net)
        return;
    stage->state = (void *)net;
    stage->out[0]->channels = tensor_of(net, net->output)->channels;
    const int64_t halo = unet_halo(net);
    clf_set_window(stage, 0, (int64_t[]){halo, halo, 0}, (clf_border){CLF_CONSTANT, 0});
}

/* Integer images stay off the matrix units, because their samples could exceed the range of a
 * half. */
static bool suits_half(const clf_stage *stage, const clf_traits *traits)
{
    return may_use_half(stage, traits) && clf_type_is_float(stage->in[0]->type);
}

static void record(clf_builder *builder, const conv_method *method)
{
    record_network(&(network_call){builder, method, builder->stage->state, builder->in},
                   builder->out[0]);
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    network_reference(stage, stage->state, in, out);
}

CONV_VARIANTS(variants, record, suits_half);

const clf_filter unet_filter = {
    .name = "unet",
    .summary = "Runs a U-Net of Open Image Denoise, with nothing before or after it",
    .notes =
        "The image is padded with zeros to multiples of 16. NaN and infinity spoil the outputs "
        "within about 100 pixels, as do values past 65504 in half precision. `denoise` guards "
        "against both.",
    .params =
        (const clf_param[]){
            {.name = "weights",
             .type = CLF_PARAM_TEXT,
             .help = "a TZA file, an installed model, or random",
             .flags = CLF_PARAM_TAKES_DATA},
            PRECISION_PARAM,
            {0},
        },
    .configure = configure,
    .variants = variants,
    .tunables = conv_tunables,
    .reference = reference,
    .examples = (const clf_example[]){{.args = "weights=random", .long_tail = true}, {0}},
};
