/* A pointwise filter with a second input. The core lets one flat field serve a whole stack. */
#include <clfilter/plugin.h>

static void configure(clf_stage *stage)
{
    stage->out[0]->type = CLF_F32;
}

static const clf_filter flatten = {
    .name = "flatten",
    .summary = "Divides by a flat field",
    .inputs = (const clf_port[]){{"in", "the image"}, {"flat", "the picture of no object"}, {0}},
    .configure = configure,
    .pointwise = "broadcast.cl",
    .examples = (const clf_example[]){{"flat=@side", .min_sample = 1, .max_sample = 200}, {0}},
};

CLF_PLUGIN(&flatten);
