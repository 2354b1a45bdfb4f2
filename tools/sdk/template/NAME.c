/* The filter NAME. This file describes it to clfilter, and NAME.cl holds its kernel. As it
 * stands, it takes the mean of a square window; change the kernel and `reference` together. */
#include <clfilter/plugin.h>

#include <math.h>

/* Says how far from an output sample the filter reads, along x, y and z. clfilter needs this to
 * cut a large image into tiles. */
static void configure(clf_stage *stage)
{
    const int64_t radius = (int64_t)clf_number(stage, "radius");
    clf_set_window(stage, 0, (int64_t[]){radius, radius, 0}, clf_stage_border(stage));
}

/* Asks for the kernel launches of one tile. The operands become the arguments of the function in
 * NAME.cl, in this order. */
static void record(clf_builder *b)
{
    clf_launch(b, &(clf_kernel){
                      .source = "NAME.cl",
                      .function = "stencil",
                      .operands = CLF_OPERANDS(CLF_VIEW(*b->in[0]), CLF_VIEW(*b->out[0]),
                                               CLF_BORDER(clf_stage_border(b->stage)),
                                               CLF_INT(clf_number(b->stage, "radius"))),
                      .group_size = {clf_tuned(b, "group", 128)},
                  });
}

/* Computes the filter in plain C. clfilter-check compares the kernel with this. */
static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const int radius = (int)clf_number(stage, "radius");
    const clf_border border = clf_stage_border(stage);
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        const clf_site site = clf_array_site(out, i);
        double result = 0;
        for (int y = -radius; y <= radius; y++)
            for (int x = -radius; x <= radius; x++)
                result += clf_array_read(in, clf_site_plus(site, x, y, 0), border);
        out->samples[i] = result / ((2 * radius + 1) * (2 * radius + 1));
    }
}

/* The help text, the Python function, the tuning and the checks all come from this descriptor.
 * Each of its arrays ends with {0}. */
static const clf_filter filter = {
    .name = "NAME",
    .summary = "Takes the mean of a square window",
    .params = (const clf_param[]){{"radius", CLF_PARAM_INT, "of the window", "1", .max = 50},
                                  CLF_BORDER_PARAMS,
                                  {0}},
    .configure = configure,
    .record = record,
    .reference = reference,
    .tunables = (const clf_tunable[]){{"group", "work-items in a group", {32, 64, 128, 256}}, {0}},
    .examples = (const clf_example[]){{"radius=2"}, {0}},
};

CLF_PLUGIN(&filter);
