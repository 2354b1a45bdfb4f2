/* `onnx_softmax`, the one step of a package that mixes channels. It is no pointwise filter, because
 * those mix at most 16, and a segmentation may have more classes. */
#include "stages.h"

#include <math.h>

enum { GROUP = 64 };

static void configure(clf_stage *stage)
{
    stage->out[0]->type = CLF_F32;
    stage->reach[0]->access = CLF_ACCESS_WINDOW;
}

static void record(clf_builder *builder)
{
    const clf_view *out = builder->out[0];
    const int64_t *extent = out->box.extent;
    const int group = (int)clf_min(GROUP, (int64_t)builder->traits->max_group_size);
    clf_launch(builder,
               &(clf_kernel){
                   .source = "softmax.cl",
                   .function = "softmax",
                   .operands = CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*out)),
                   .groups = {clf_div_up(extent[CLF_X], group), extent[CLF_Y], extent[CLF_Z]},
                   .group_size = {group},
                   .stores = CLF_STORES_SAMPLES,
               });
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    (void)stage;
    for (int64_t first = 0; first < clf_array_count(out); first += out->channels) {
        double largest = -INFINITY, sum = 0;
        for (int64_t i = first; i < first + out->channels; i++)
            largest = fmax(largest, in->samples[i]);
        for (int64_t i = first; i < first + out->channels; i++)
            sum += exp(in->samples[i] - largest);
        for (int64_t i = first; i < first + out->channels; i++)
            out->samples[i] = exp(in->samples[i] - largest) / sum;
    }
}

const clf_filter onnx_softmax_filter = {
    .name = "onnx_softmax",
    .flags = CLF_FILTER_INTERNAL,
    .summary = "Takes the softmax of each pixel's channels, for a bioimage.io package",
    .configure = configure,
    .record = record,
    .reference = reference,
    .examples = (const clf_example[]){{.args = "", .channels = 3}, {0}},
};
