/* `normalize`, which divides each pixel by the sum of its channels. It has a kernel of its own,
 * because a pointwise filter can mix only a few channels. */
#include "pixel.h"

static void configure(clf_stage *stage)
{
    stage->reach[0]->access = CLF_ACCESS_WINDOW;
}

static void record(clf_builder *builder)
{
    clf_kernel kernel = pixel_grid(builder);
    kernel.source = "normalize.cl";
    kernel.function = "normalize_channels";
    kernel.operands = CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*builder->out[0]));
    kernel.stores = CLF_STORES_SAMPLES;
    clf_launch(builder, &kernel);
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    (void)stage;
    for (int64_t pixel = 0; pixel < clf_array_count(in); pixel += in->channels) {
        double sum = 0;
        for (int64_t i = pixel; i < pixel + in->channels; i++)
            sum += in->samples[i];
        for (int64_t i = pixel; i < pixel + in->channels; i++)
            out->samples[i] = sum == 0 ? 0 : in->samples[i] / sum;
    }
}

const clf_filter normalize_filter = {
    .name = "normalize",
    .summary = "Divides each pixel by the sum of its channels",
    .notes =
        "A pixel whose channels sum to 0 becomes 0, and a NaN spreads to all its channels. The "
        "type stays, so put `convert type=f32` before it for integer images.",
    .configure = configure,
    .record = record,
    .reference = reference,
    .examples = (const clf_example[]){{.args = ""}, {0}},
};
