/* `relu`, the pointwise filter that turns negative samples into 0. */
#include "nn.h"

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    (void)stage;
    for (int64_t i = 0; i < clf_array_count(out); i++)
        out->samples[i] = in->samples[i] < 0 ? 0 : in->samples[i];
}

const clf_filter relu_filter = {
    .name = "relu",
    .summary = "Turns negative samples into 0",
    .notes = "NaN stays NaN.",
    .pointwise = "relu.cl",
    .reference = reference,
    .examples = (const clf_example[]){{.args = ""}, {0}},
};
