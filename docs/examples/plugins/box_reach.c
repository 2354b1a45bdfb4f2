/* A box reach: each row is shifted `step` samples further to the right than the row above it. */
#include <clfilter/plugin.h>

/* The box's last row reads furthest to the left, and its first row furthest to the right. */
static clf_box reach(const void *context, const clf_box *out)
{
    const int64_t step = *(const int64_t *)context, rows = out->extent[CLF_Y];
    clf_box in = *out;
    in.origin[CLF_X] -= step * (out->origin[CLF_Y] + rows - 1);
    in.extent[CLF_X] += step * (rows - 1);
    return in;
}

static void configure(clf_stage *stage)
{
    int64_t *step = clf_allocate(stage, 1, sizeof *step);
    if (!step)
        return;
    *step = (int64_t)clf_number(stage, "step");
    stage->out[0]->extent[CLF_X] += *step * (stage->in[0]->extent[CLF_Y] - 1);
    clf_set_box_reach(stage, 0, reach, step);
}

static void record(clf_builder *b)
{
    clf_launch(b, &(clf_kernel){.source = "box_reach.cl",
                                .function = "slant",
                                .operands = CLF_OPERANDS(CLF_VIEW(*b->in[0]), CLF_VIEW(*b->out[0]),
                                                         CLF_INT(clf_number(b->stage, "step")))});
}

static const clf_filter slant = {
    .name = "slant",
    .summary = "Shifts each row further to the right than the one above, and fills up with 0",
    .params =
        (const clf_param[]){
            {.name = "step", .type = CLF_PARAM_INT, .help = "the shift for each row", .max = 100},
            {0},
        },
    .configure = configure,
    .record = record,
    .examples = (const clf_example[]){{.args = "step=2"}, {0}},
};

CLF_PLUGIN(&slant);
