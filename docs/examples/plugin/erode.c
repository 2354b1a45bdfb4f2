/* A whole plugin: the least sample in a square window. */
#include <clfilter/plugin.h>

#include <math.h>

static void configure(clf_stage *stage)
{
    const int64_t radius = (int64_t)clf_number(stage, "radius");
    clf_set_window(stage, 0, (int64_t[]){radius, radius, 0}, clf_stage_border(stage));
}

static void record(clf_builder *b)
{
    const clf_operand *operands = CLF_OPERANDS(CLF_VIEW(*b->in[0]), CLF_VIEW(*b->out[0]),
                                               CLF_BORDER(clf_stage_border(b->stage)),
                                               CLF_INT(clf_number(b->stage, "radius")));
    clf_launch(b, &(clf_kernel){.source = "erode.cl", .function = "erode", .operands = operands});
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const int radius = (int)clf_number(stage, "radius"), side = 2 * radius + 1;
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        out->samples[i] = INFINITY;
        for (int tap = 0; tap < side * side; tap++) {
            clf_site site = clf_array_site(out, i);
            site.at[CLF_X] += tap % side - radius;
            site.at[CLF_Y] += tap / side - radius;
            out->samples[i] =
                fmin(out->samples[i], clf_array_read(in, site, clf_stage_border(stage)));
        }
    }
}

static const clf_filter erode = {
    .name = "erode",
    .summary = "Takes the least sample in a square window",
    .params = (const clf_param[]){{"radius", CLF_PARAM_INT, "of the window", "1", .max = 50},
                                  CLF_BORDER_PARAMS,
                                  {0}},
    .configure = configure,
    .record = record,
    .reference = reference,
    .examples = (const clf_example[]){{.args = "radius=2"}, {0}},
};

CLF_PLUGIN(&erode);
