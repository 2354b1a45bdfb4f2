/* The method for conv layers on any GPU. It lays out the weights, and launches conv_gpu.cl. */
#include "variants.h"

enum {
    SET_OUTPUTS = 8, /* A set of work-items computes one float8 of output channels. */
    ITEM_PIXELS = 8, /* A work-item takes this many pixels, or half of that with few registers. */
    /* The kernel stages this many input channels at a time, or half of that if memory is short. */
    CHUNK_CHANNELS = 8,
    AMPLE_LOCAL_BYTES = 32 << 10,
};

/* Writes one output channel's lane of the entries of its set, in the order that layer_on_gpu in
 * conv_gpu.cl describes. */
static void fill_output(const conv_layer *layer, int64_t output, float (*to)[SET_OUTPUTS])
{
    const int64_t lane = output % SET_OUTPUTS;
    (*to++)[lane] = conv_bias(layer, output);
    for (int parity = 0; parity < PARITIES; parity++)
        for (int64_t channel = 0; channel < layer->coarse; channel++)
            for (int tap = 0; tap < FOLDED_TAPS; tap++)
                (*to++)[lane] = folded_weight(layer, output, channel, parity, tap % 2, tap / 2);
    for (int64_t channel = 0; channel < layer->direct; channel++)
        for (int tap = 0; tap < TAPS; tap++)
            (*to++)[lane] = direct_weight(layer, output, channel, tap % 3, tap / 3);
}

static void record(clf_builder *builder, const conv_layer *layer, const conv_views *views)
{
    const clf_traits *traits = builder->traits;
    const int64_t sets = clf_div_up(layer->outputs, SET_OUTPUTS);
    const int64_t set_size = 1 + PARITIES * FOLDED_TAPS * layer->coarse + TAPS * layer->direct;
    clf_memory table;
    float(*entries)[SET_OUTPUTS] =
        clf_table(builder, 0, (size_t)(sets * set_size) * sizeof *entries, &table);
    for (int64_t output = 0; entries && output < layer->outputs; output++)
        fill_output(layer, output, entries + output / SET_OUTPUTS * set_size);

    int64_t sharing = clf_tuned(builder, "sharing", 2);
    while (sharing > 1 &&
           (sets % sharing || sharing * GPU_SET_ITEMS > (int64_t)traits->max_group_size))
        sharing /= 2;
    const int64_t chunk =
        traits->local_bytes >= AMPLE_LOCAL_BYTES ? CHUNK_CHANNELS : CHUNK_CHANNELS / 2;
    const int64_t pixels = traits->has_few_registers ? ITEM_PIXELS / 2 : ITEM_PIXELS;
    const int64_t tile_height = GPU_SET_ITEMS * pixels / TILE_WIDTH;
    const int64_t tile_bytes =
        chunk * (TILE_WIDTH + 2) * (tile_height + 2) * (int64_t)sizeof(float);
    clf_launch(
        builder,
        &(clf_kernel){
            .source = "conv_gpu.cl",
            .function = "layer_on_gpu",
            .label = layer->name,
            .operands =
                CLF_OPERANDS(CLF_VIEW(views->coarse), CLF_VIEW(views->direct), CLF_VIEW(views->out),
                             CLF_MEMORY(table), CLF_INT(set_size), CLF_INT(layer->coarse),
                             CLF_INT(layer->direct), CLF_INT(layer->rectifies),
                             CLF_INT(layer->pools), CLF_LOCAL(tile_bytes)),
            .defines = CLF_DEFINES({"SHARING", sharing}, {"CHUNK", chunk}, {"PIXELS", pixels},
                                   {"HAS_COARSE", layer->coarse > 0}),
            .groups = {sets / sharing, clf_div_up(computed_extent(layer, views, CLF_X), TILE_WIDTH),
                       clf_div_up(computed_extent(layer, views, CLF_Y), tile_height)},
            .group_size = {(int)(GPU_SET_ITEMS * sharing)},
            .stores = CLF_STORES_BITS,
        });
}

const conv_method conv_on_gpu = {.tensor_type = CLF_F32, .record = record};
