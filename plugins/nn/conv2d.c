#include "nn.h"

#include "layer/weights.h"

enum { RANDOM_OUTPUTS = 40 };

static void configure(clf_stage *stage)
{
    layer *l = stage->state = clf_allocate(stage, 1, sizeof *l);
    weight_file file = {0};
    refuse_volumes(stage);
    if (!l || !weights_open(stage, clf_param_value(stage, "weights")->text, &file))
        return;
    *l = (layer){.name = clf_param_value(stage, "layer")->text,
                 .direct = stage->in[0]->channels,
                 .outputs = RANDOM_OUTPUTS};
    weights_load(stage, &file, l);
    stage->out[0]->channels = l->outputs;
    clf_set_window(stage, 0, (int64_t[]){1, 1, 0}, (clf_border){CLF_CONSTANT, 0});
    /* The CPU kernel's blocks then lie alike in every tiling. */
    stage->alignment[CLF_X] = stage->alignment[CLF_Y] = 4;
}

/* Products of halves are exact in float, so nothing is lost. */
static bool is_all_half(const clf_stage *stage, const clf_traits *traits)
{
    const layer *l = stage->state;
    return has_matrix_units(traits) && stage->in[0]->type == CLF_F16 && l->fits_half;
}

static void record(clf_builder *builder)
{
    const layer *l = builder->stage->state;
    const clf_view *in = builder->in[0], *out = builder->out[0];
    const clf_view source = layer_tensor(builder, l->direct, in->box);
    const layer_views views = {source, source, last_tensor(builder, l->outputs, out->box)};
    record_pack(builder, in, &source);
    record_layer(builder, l, &views);
    record_unpack(builder, &views.out, out);
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    layer_reference(stage->state, NULL, in, out);
}

const clf_filter conv2d_filter = {
    .name = "conv2d",
    .summary = "Applies a network's 3x3 layer, with its bias and zero padding",
    .notes =
        "The kernel is not flipped, as in PyTorch. NaN and infinity reach every channel of the "
        "windows that hold them, and on a CPU the rest of those 4x4 blocks.",
    .params =
        (const clf_param[]){
            {.name = "weights",
             .type = CLF_PARAM_TEXT,
             .help = "a TZA file, an installed model, or random"},
            {.name = "layer",
             .type = CLF_PARAM_TEXT,
             .help = "the layer's name, such as enc_conv0"},
            {0},
        },
    .configure = configure,
    .variants = LAYER_VARIANTS(record, is_all_half),
    .tunables = layer_tunables,
    .reference = reference,
    .examples = (const clf_example[]){{.args = "weights=random layer=any"},
                                      {.args = "weights=random layer=wide", .channels = 35},
                                      {0}},
};
