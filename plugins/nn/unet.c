/* `unet`, which runs a network of Open Image Denoise without the steps that `denoise` puts around
 * it. */
#include "nn.h"

#include "common/nn/network.h"

static void configure(clf_stage *stage)
{
    network *net = stage->state = clf_allocate(stage, 1, sizeof *net);
    weight_file file = {0};
    refuse_volumes(stage);
    if (!net || !weights_open(stage, clf_param_value(stage, "weights")->text, &file) ||
        !network_load(stage, &file, stage->in[0]->channels, net))
        return;
    stage->out[0]->channels = net->layers[net->count - 1].outputs;
    clf_set_window(stage, 0, (int64_t[]){net->halo, net->halo, 0}, (clf_border){CLF_CONSTANT, 0});
}

/* Integer images stay off the matrix units, because their samples could exceed the range of a
 * half. */
static bool suits_half(const clf_stage *stage, const clf_traits *traits)
{
    return may_use_half(stage, traits) && clf_type_is_float(stage->in[0]->type);
}

static void record(clf_builder *builder, const conv_method *method)
{
    const network *net = builder->stage->state;
    clf_view tensors[MAX_LAYERS + 1];
    network_tensors(builder, method, net, tensors);
    record_pack(builder, builder->in[0], &tensors[0]);
    network_record(builder, method, net, tensors);
    record_unpack(builder, &tensors[net->count], builder->out[0]);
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
