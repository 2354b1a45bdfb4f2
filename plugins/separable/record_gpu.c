/* The GPU variant. Short lines along x and y share one launch of gpu_fused.cl, and all other lines
 * get column passes. */
#include "separable.h"

enum { MAX_XY_TAPS = 41, MIN_LOCAL_BYTES = 16 << 10 };

/* With few registers, these limits keep a work-item's samples, sums and weights within them. */
enum { LEAN_XY_TAPS = 17, LEAN_ROWS = 12 };

/* The tile of a launch that filters both x and y. gpu_fused.cl explains `group`, `rows` and
 * `span`. */
typedef struct xy_tile {
    int64_t group, rows, span;
    int64_t width; /* A work-group writes this many samples of a row. */
    int64_t tile_bytes;
} xy_tile;

bool gpu_can_run(const clf_stage *stage, const clf_traits *traits)
{
    (void)stage;
    return traits->max_group_size >= (size_t)2 * FULL_BLOCK &&
           traits->local_bytes >= MIN_LOCAL_BYTES;
}

/* Chooses the tile for filtering x and y in one launch. Returns false if the halo would take up so
 * much of the tile that two launches are quicker. */
static bool plan_xy_tile(const chain *c, xy_tile *tile)
{
    const line_filter *x = &c->lines[CLF_X], *y = &c->lines[CLF_Y];
    const clf_traits *traits = c->builder->traits;
    const int64_t most_taps = traits->has_few_registers ? LEAN_XY_TAPS : MAX_XY_TAPS;
    if (x->recursive_sigma != 0 || y->recursive_sigma != 0 ||
        clf_max(x->applied.count, y->applied.count) > most_taps)
        return false;
    const int64_t channels = c->passes.source.channels;
    tile->rows = clf_tuned(c->builder, "rows", traits->has_few_registers ? LEAN_ROWS : 32);
    const int64_t row_bytes = tile->rows * (int64_t)sizeof(float);
    const int64_t most =
        clf_min((int64_t)traits->max_group_size, clf_gpu_local_bytes(traits) / row_bytes - 2);

    /* Each row and channel of the tile is cut into spans, one for each work-item. */
    const int64_t unit = tile->rows * channels;
    const int64_t spans =
        clf_min(clf_div_up(clf_tuned(c->builder, "group", 256), unit), most / unit);
    if (spans == 0)
        return false;
    tile->group = spans * unit;
    tile->span = (spans * tile->rows - (x->applied.count - 1)) / spans;
    tile->width = spans * tile->span * channels;
    tile->tile_bytes = (tile->group + BANKS / tile->rows) * row_bytes;
    return 2 * tile->width >= tile->group;
}

static void record_xy(const chain *c, const xy_tile *tile)
{
    const clf_view *out = c->builder->out[0];
    const taps x = c->lines[CLF_X].applied, y = c->lines[CLF_Y].applied;
    const clf_memory weights_x = chain_weights(c, &c->lines[CLF_X]);
    const clf_memory weights_y = chain_weights(c, &c->lines[CLF_Y]);
    clf_launch(
        c->builder,
        &(clf_kernel){
            .source = "gpu_fused.cl",
            .function = "taps_fused",
            .operands =
                CLF_OPERANDS(CLF_VIEW(c->passes.source), CLF_VIEW(*out), CLF_BORDER(c->border),
                             CLF_MEMORY(weights_x), CLF_MEMORY(weights_y), CLF_INT(x.before),
                             CLF_INT(y.before), CLF_LOCAL(tile->tile_bytes)),
            .defines =
                CLF_DEFINES({"GROUP", tile->group}, {"ROWS", tile->rows}, {"SPAN", tile->span},
                            {"CHANNELS", out->channels}, {"TAPS_X", x.count}, {"TAPS_Y", y.count}),
            .groups = {clf_div_up(clf_row_samples(out), tile->width),
                       clf_div_up(out->box.extent[CLF_Y], tile->rows), out->box.extent[CLF_Z]},
            .group_size = {(int)tile->group},
            .stores = CLF_STORES_SAMPLES,
        });
}

void record_gpu(clf_builder *builder)
{
    chain c = chain_begin(builder);
    if (!is_identity(&c.lines[CLF_Z]))
        record_columns_z(&c, false);
    if (axis_passes_are_done(&c.passes))
        return;
    xy_tile tile;
    if (!is_identity(&c.lines[CLF_X]) && chain_may_join_xy(&c) && plan_xy_tile(&c, &tile))
        record_xy(&c, &tile);
    else
        record_columns_xy(&c, false);
}
