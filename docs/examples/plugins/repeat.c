/* A loop, with a result in u32: each pixel's distance to the nearest 0, in steps along the axes. */
#include <clfilter/plugin.h>

/* A distance may depend on any pixel, so the input keeps the default reach: the whole image. */
static void configure(clf_stage *stage)
{
    stage->out[0]->type = CLF_U32;
}

static void launch(clf_builder *b, const char *function, const clf_operand *operands)
{
    clf_launch(b, &(clf_kernel){.source = "repeat.cl", .function = function, .operands = operands});
}

static void record(clf_builder *b)
{
    const clf_view out = *b->out[0], other = clf_scratch_view(b, CLF_U32, out.channels, out.box);
    launch(b, "start", CLF_OPERANDS(CLF_VIEW(*b->in[0]), CLF_VIEW(out)));

    /* A round takes two steps, and no shortest path has more steps than this. */
    const int64_t longest = out.box.extent[CLF_X] + out.box.extent[CLF_Y] + out.box.extent[CLF_Z];
    const clf_memory changed = clf_begin_repeat(b, longest / 2 + 1);
    launch(b, "spread", CLF_OPERANDS(CLF_VIEW(out), CLF_VIEW(other), CLF_MEMORY(changed)));
    launch(b, "spread", CLF_OPERANDS(CLF_VIEW(other), CLF_VIEW(out), CLF_MEMORY(changed)));
    clf_end_repeat(b);
}

static const clf_filter taxicab = {
    .name = "taxicab",
    .summary = "Gives the distance to the nearest 0, in steps along the axes",
    .notes = "NaN is not 0. If a channel has no 0, all its distances are 4294967295.",
    .configure = configure,
    .record = record,
    .examples = (const clf_example[]){{.args = "", .max_sample = 9}, {0}},
};

CLF_PLUGIN(&taxicab);
