#include "pixel.h"

#include <inttypes.h>

static void configure(clf_stage *stage)
{
    const clf_value *pick = clf_param_value(stage, "pick");
    const int64_t channels = stage->in[0]->channels;
    for (size_t i = 0; i < pick->count; i++)
        if (pick->list[i] >= (double)channels)
            clf_fail(stage, CLF_ERROR_IMAGE,
                     "there is no channel %.0f: the image has %" PRId64 ", counted from 0",
                     pick->list[i], channels);
    stage->out[0]->channels = (int64_t)pick->count;
    stage->reach[0]->access = CLF_ACCESS_WINDOW;
    /* A colour profile describes the channels as they were. */
    if ((stage->out[0]->channels < 3) != (channels < 3))
        clf_output_metadata(stage, 0, "icc", NULL, 0);
}

static void record(clf_builder *builder)
{
    const clf_value *pick = clf_param_value(builder->stage, "pick");
    clf_memory table;
    int32_t *picks = clf_constants(builder, pick->count * sizeof *picks, &table);
    for (size_t i = 0; picks && i < pick->count; i++)
        picks[i] = (int32_t)pick->list[i];
    clf_kernel kernel = pixel_grid(builder);
    kernel.source = "channels.cl";
    kernel.function = "pick_channels";
    kernel.operands =
        CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*builder->out[0]), CLF_MEMORY(table));
    clf_launch(builder, &kernel);
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const double *picks = clf_param_value(stage, "pick")->list;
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
             .max = (double)CLF_MAX_EXTENT},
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
