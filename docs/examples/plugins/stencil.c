/* A stencil whose weights are computed in C: `disc` takes the mean of a disc with a soft edge. */
#include <clfilter/plugin.h>

#include <math.h>

static void configure(clf_stage *stage)
{
    const double radius = clf_number(stage, "radius");
    const int reach = (int)ceil(radius), side = 2 * reach + 1;
    clf_set_window(stage, 0, (int64_t[]){reach, reach, 0}, clf_stage_border(stage));

    /* The function in stencil.cl gets these as p.clf_numbers. */
    float *weights = clf_allocate(stage, (size_t)side * (size_t)side, sizeof *weights);
    for (int y = -reach; weights && y <= reach; y++)
        for (int x = -reach; x <= reach; x++)
            weights[stage->number_count++] = (float)fmin(fmax(radius + 1 - hypot(x, y), 0), 1);
    stage->numbers = weights;
}

static const clf_filter disc = {
    .name = "disc",
    .summary = "Takes the mean of a disc",
    .params = (const clf_param[]){{"radius", CLF_PARAM_FLOAT, "of the disc", "2", .max = 15},
                                  CLF_BORDER_PARAMS,
                                  {0}},
    .configure = configure,
    .stencil = "stencil.cl",
    .examples = (const clf_example[]){{"radius=1.5"}, {0}},
};

CLF_PLUGIN(&disc);
