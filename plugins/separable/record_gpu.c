/* On a GPU, short lines along x and y share one pass; everything else goes down columns. */
#include "separable.h"

enum { MOST_FUSED_TAPS = 41, WARP = 32 };

typedef struct fusion {
    int64_t group, rows, run;
    int64_t width, tile_bytes; /* samples that a group writes in a row; its local memory */
} fusion;

bool gpu_can_run(const clf_stage *stage, const clf_traits *traits)
{
    (void)stage;
    return traits->max_group_size >= (size_t)2 * COLUMN_BLOCK && traits->local_bytes >= 16 << 10;
}

/* False if the halo would take too much of a group for one pass to beat two. */
static bool plan_fusion(const chain *c, fusion *f)
{
    const line_filter *x = &c->lines[CLF_X], *y = &c->lines[CLF_Y];
    if (x->recursive_sigma != 0 || y->recursive_sigma != 0 ||
        clf_max(x->applied.count, y->applied.count) > MOST_FUSED_TAPS)
        return false;
    const clf_traits *traits = c->builder->traits;
    const int64_t channels = c->source.channels;
    f->rows = clf_tuned(c->builder, "rows", 32);
    const int64_t row_bytes = f->rows * (int64_t)sizeof(float);
    const int64_t most =
        clf_min((int64_t)traits->max_group_size, clf_gpu_local_bytes(traits) / row_bytes - 2);

    /* Each row and channel of the tile is cut into `runs` runs, one for each work-item. */
    const int64_t unit = f->rows * channels;
    const int64_t runs =
        clf_min(clf_div_up(clf_tuned(c->builder, "group", 256), unit), most / unit);
    if (runs == 0)
        return false;
    f->group = runs * unit;
    f->run = (runs * f->rows - (x->applied.count - 1)) / runs;
    f->width = runs * f->run * channels;
    f->tile_bytes = (f->group + WARP / f->rows) * row_bytes;
    return 2 * f->width >= f->group;
}

static void record_fused(const chain *c, const fusion *f)
{
    const clf_view *out = c->builder->out[0];
    const taps x = c->lines[CLF_X].applied, y = c->lines[CLF_Y].applied;
    const clf_memory weights_x = chain_weights(c, &c->lines[CLF_X]);
    const clf_memory weights_y = chain_weights(c, &c->lines[CLF_Y]);
    clf_launch(c->builder,
               &(clf_kernel){
                   .source = "gpu_fused.cl",
                   .function = "taps_fused",
                   .operands =
                       CLF_OPERANDS(CLF_VIEW(c->source), CLF_VIEW(*out), CLF_BORDER(c->border),
                                    CLF_MEMORY(weights_x), CLF_MEMORY(weights_y), CLF_INT(x.before),
                                    CLF_INT(y.before), CLF_LOCAL(f->tile_bytes)),
                   .defines = CLF_DEFINES({"GROUP", f->group}, {"ROWS", f->rows}, {"RUN", f->run},
                                          {"CHANNELS", out->channels}, {"TAPS_X", x.count},
                                          {"TAPS_Y", y.count}),
                   .groups = {clf_div_up(clf_row_samples(out), f->width),
                              clf_div_up(out->box.extent[CLF_Y], f->rows), out->box.extent[CLF_Z]},
                   .group_size = {(int)f->group},
               });
}

void record_gpu(clf_builder *builder)
{
    chain c = chain_begin(builder);
    if (!is_identity(&c.lines[CLF_Z]))
        record_columns_z(&c, false);
    if (c.source.id == builder->out[0]->id)
        return;
    fusion f;
    if (!is_identity(&c.lines[CLF_X]) && plan_fusion(&c, &f))
        record_fused(&c, &f);
    else
        record_columns_xy(&c, false);
}
