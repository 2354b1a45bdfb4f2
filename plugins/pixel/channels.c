/* `channels`, which picks, reorders or repeats channels. A stage's state is the value of `pick`. */
#include "pixel.h"

#include <inttypes.h>

/* An image layer has at most three colours and alpha. */
enum { MAX_LAYER_CHANNELS = 4 };

/* Returns the value of `pick` that selects a layer's channels, or NULL after failing the stage. An
 * empty name means the image's main picture. */
static const clf_value *pick_layer(const clf_stage *stage, const char *name)
{
    struct {
        clf_value pick;
        double list[MAX_LAYER_CHANNELS];
    } *made = clf_allocate(stage, 1, sizeof *made);
    clf_layer layer;
    if (!made || !clf_input_layer(stage, 0, *name ? name : NULL, NULL, &layer))
        return NULL;
    made->pick = (clf_value){.list = made->list, .count = (size_t)(layer.count + layer.has_alpha)};
    for (size_t i = 0; i < made->pick.count; i++)
        made->list[i] = (double)layer.first + (double)i;
    return &made->pick;
}

static void configure(clf_stage *stage)
{
    const clf_value *pick = clf_param_value(stage, "pick"),
                    *layer = clf_param_value(stage, "layer");
    if (pick->given == layer->given)
        clf_fail(stage, CLF_ERROR_USAGE, "give either pick or layer");
    pick = layer->given ? pick_layer(stage, layer->text) : pick;
    if (!pick)
        return;
    stage->state = (void *)pick;
    const int64_t channels = stage->in[0]->channels;
    for (size_t i = 0; i < pick->count; i++)
        if (pick->list[i] >= (double)channels)
            clf_fail(stage, CLF_ERROR_IMAGE,
                     "there is no channel %.0f: the image has %" PRId64 ", counted from 0",
                     pick->list[i], channels);
    stage->out[0]->channels = (int64_t)pick->count;
    clf_output_metadata(stage, 0, CLF_CHANNEL_NAMES, NULL, 0);
    stage->reach[0]->access = CLF_ACCESS_WINDOW;
    /* A colour profile is for either grey or colour, and a camera's metadata is for the channels as
     * they were. */
    const bool was_grey = channels < 3, is_grey = stage->out[0]->channels < 3;
    if (is_grey != was_grey)
        clf_output_metadata(stage, 0, CLF_ICC_PROFILE, NULL, 0);
    bool is_unchanged = stage->out[0]->channels == channels;
    for (size_t i = 0; i < pick->count; i++)
        is_unchanged &= pick->list[i] == (double)i;
    if (!is_unchanged)
        forget_camera(stage);
}

static void record(clf_builder *builder)
{
    const clf_value *pick = builder->stage->state;
    clf_memory table;
    int32_t *picks = clf_constants(builder, pick->count * sizeof *picks, &table);
    for (size_t i = 0; picks && i < pick->count; i++)
        picks[i] = (int32_t)pick->list[i];
    clf_kernel kernel = pixel_grid(builder);
    kernel.source = "channels.cl";
    kernel.function = "pick_channels";
    kernel.operands =
        CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*builder->out[0]), CLF_MEMORY(table));
    kernel.stores = CLF_STORES_SAMPLES;
    clf_launch(builder, &kernel);
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const double *picks = ((const clf_value *)stage->state)->list;
    for (int64_t i = 0; i < clf_array_count(out); i++)
        out->samples[i] =
            in->samples[i / out->channels * in->channels + (int64_t)picks[i % out->channels]];
}

const clf_filter channels_filter = {
    .name = "channels",
    .summary = "Picks, reorders or repeats channels",
    .params =
        (const clf_param[]){
            {.name = "pick",
             .type = CLF_PARAM_INT_LIST,
             .help = "the channels to give, counted from 0",
             .optional = true,
             .max = (double)CLF_MAX_EXTENT},
            {.name = "layer",
             .type = CLF_PARAM_TEXT,
             .help = "the layer to give in place of pick; '' is the main picture",
             .optional = true},
            {0},
        },
    .configure = configure,
    .record = record,
    .reference = reference,
    .examples =
        (const clf_example[]){
            {.args = "pick=2,1,0", .channels = 4},
            {.args = "pick=0,0"},
            {0},
        },
};
