/* Passes along axes: `brightest` finds the largest sample in a square along x, and then along y. */
#include <clfilter/plugin.h>

enum { GROUP = 64 };

static void configure(clf_stage *stage)
{
    const int64_t radius = (int64_t)clf_number(stage, "radius");
    clf_set_window(stage, 0, (int64_t[]){radius, radius, 0}, clf_stage_border(stage));
}

static void pass(clf_builder *b, clf_view from, clf_view to, int axis)
{
    const int64_t *extent = to.box.extent;
    clf_launch(b,
               &(clf_kernel){.source = "passes.cl",
                             .function = "largest_along",
                             .operands = CLF_OPERANDS(CLF_VIEW(from), CLF_VIEW(to), CLF_INT(axis),
                                                      CLF_INT(clf_number(b->stage, "radius")),
                                                      CLF_BORDER(clf_stage_border(b->stage))),
                             .groups = {clf_div_up(clf_row_samples(&to), GROUP), extent[CLF_Y],
                                        extent[CLF_Z]},
                             .group_size = {GROUP}});
}

static void record(clf_builder *b)
{
    /* Between the passes the image has the output's columns, but still the input's rows. */
    clf_box box = b->out[0]->box;
    box.origin[CLF_Y] = b->in[0]->box.origin[CLF_Y];
    box.extent[CLF_Y] = b->in[0]->box.extent[CLF_Y];
    const clf_view between = clf_scratch_view(b, CLF_F32, b->in[0]->channels, box);
    pass(b, *b->in[0], between, CLF_X);
    pass(b, between, *b->out[0], CLF_Y);
}

static const clf_filter brightest = {
    .name = "brightest",
    .summary = "Takes the largest sample in a square",
    .notes = "NaN is passed over.",
    .params = (const clf_param[]){{"radius", CLF_PARAM_INT, "of the square", "1", .max = 1000},
                                  CLF_BORDER_PARAMS,
                                  {0}},
    .configure = configure,
    .record = record,
    .examples = (const clf_example[]){{"radius=3"}, {0}},
};

CLF_PLUGIN(&brightest);
