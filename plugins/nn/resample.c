/* `maxpool` and `upsample`, which halve and double the width and the height. */
#include "nn.h"

#include <math.h>

static const clf_port any_input[] = {{"in", "the image to filter", .types = CLF_ALL_TYPES}, {0}};

/* Scales the width and the height by divisor / step. The spacing and the origin change so that the
 * image keeps its place in space. */
static void configure(clf_stage *stage, int64_t step, int64_t divisor)
{
    clf_shape *out = stage->out[0];
    stage->reach[0]->access = CLF_ACCESS_WINDOW;
    for (int axis = CLF_X; axis <= CLF_Y; axis++) {
        if (out->extent[axis] < step)
            clf_fail(stage, CLF_ERROR_IMAGE, "the image must be at least 2x2");
        stage->reach[0]->step[axis] = step;
        stage->reach[0]->divisor[axis] = divisor;
        out->extent[axis] = out->extent[axis] * divisor / step;
        const double spacing = out->spacing[axis] * (double)step / (double)divisor;
        out->origin[axis] += (spacing - out->spacing[axis]) / 2;
        out->spacing[axis] = spacing;
    }
}

static void record(clf_builder *builder, const char *function)
{
    clf_launch(builder, &(clf_kernel){.source = "resample.cl",
                                      .function = function,
                                      .operands = CLF_OPERANDS(CLF_VIEW(*builder->in[0]),
                                                               CLF_VIEW(*builder->out[0])),
                                      .stores = CLF_STORES_BITS});
}

static void configure_maxpool(clf_stage *stage)
{
    configure(stage, 2, 1);
}

static void record_maxpool(clf_builder *builder)
{
    record(builder, "maxpool");
}

static void reference_maxpool(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    (void)stage;
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        for (int k = 0; k < 4; k++) {
            clf_site site = clf_array_site(out, i);
            site.at[CLF_X] = 2 * site.at[CLF_X] + k % 2;
            site.at[CLF_Y] = 2 * site.at[CLF_Y] + k / 2;
            const double value = clf_array_read(in, site, (clf_border){0});
            if (k == 0 || value > out->samples[i] || isnan(value))
                out->samples[i] = value;
        }
    }
}

const clf_filter maxpool_filter = {
    .name = "maxpool",
    .summary = "Takes the largest sample of each 2x2 block",
    .notes = "An odd last row or column is dropped. A block with a NaN gives NaN.",
    .inputs = any_input,
    .configure = configure_maxpool,
    .record = record_maxpool,
    .reference = reference_maxpool,
    .examples = (const clf_example[]){{.args = ""}, {.args = "", .rank = 3}, {0}},
};

static void configure_upsample(clf_stage *stage)
{
    configure(stage, 1, 2);
}

static void record_upsample(clf_builder *builder)
{
    record(builder, "upsample");
}

static void reference_upsample(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    (void)stage;
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        clf_site site = clf_array_site(out, i);
        site.at[CLF_X] /= 2;
        site.at[CLF_Y] /= 2;
        out->samples[i] = clf_array_read(in, site, (clf_border){0});
    }
}

const clf_filter upsample_filter = {
    .name = "upsample",
    .summary = "Doubles the width and the height by repeating samples",
    .inputs = any_input,
    .configure = configure_upsample,
    .record = record_upsample,
    .reference = reference_upsample,
    .examples = (const clf_example[]){{.args = ""}, {0}},
};
