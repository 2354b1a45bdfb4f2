/* Records passes that filter down columns, and so suit a GPU and windows of any length. Rows are
 * filtered by transposing the image twice. */
#include "separable.h"

enum {
    /* If a box's window holds at least this many whole blocks, a launch of its own sums each block
     * first. */
    MIN_BLOCKS_TO_PRESUM = 4,
    PRESUM_GROUP = 64,
};

static void record_taps(const chain *c, const column_pass *pass)
{
    const taps line = pass->line->applied;
    const clf_memory weights = chain_weights(c, pass->line);
    /* gpu_taps.cl applies this many taps in each turn of its loop. */
    const int64_t round_taps = c->block / 2, rounds = line.count / round_taps;
    launch_column_pass(
        c, pass, 0,
        (clf_kernel){
            .source = "gpu_taps.cl",
            .function = "taps_down_columns",
            .operands = CLF_OPERANDS(CLF_MEMORY(weights), CLF_INT(rounds), CLF_INT(line.before)),
            .defines = CLF_DEFINES({"ROUND", round_taps}, {"ODD_TAPS", line.count % round_taps}),
        });
}

static void record_box(const chain *c, const column_pass *pass)
{
    const taps line = pass->line->applied;
    const clf_box result = result_box(pass);
    /* Blocks lie at fixed places in the image, so that the sums are added in the same order
     * whatever the tiling. */
    const int64_t lead = clf_modulo(result.origin[CLF_Y], c->block);
    const int64_t shared_rows = line.count - (c->block - 1);
    const int64_t whole_blocks = shared_rows / c->block;
    const bool presums = whole_blocks >= MIN_BLOCKS_TO_PRESUM;

    clf_view block_sums = c->passes.source;
    if (presums) {
        clf_box box = result;
        box.extent[CLF_Y] = clf_div_up(lead + result.extent[CLF_Y], c->block) + whole_blocks - 1;
        block_sums = clf_scratch_view(c->builder, CLF_F32, c->passes.source.channels, box);
        const int64_t first_row = result.origin[CLF_Y] - lead - line.before + c->block - 1;
        clf_launch(
            c->builder,
            &(clf_kernel){
                .source = "gpu_block_sums.cl",
                .function = "sum_blocks",
                .operands = CLF_OPERANDS(CLF_VIEW(c->passes.source), CLF_VIEW(block_sums),
                                         CLF_BORDER(c->border), CLF_INT(first_row)),
                .defines = CLF_DEFINES({"BLOCK", c->block}, {"ALONG_Z", pass->way == ALONG_Z}),
                .groups = {clf_div_up(clf_row_samples(&block_sums), PRESUM_GROUP),
                           box.extent[CLF_Y], box.extent[CLF_Z]},
                .group_size = {PRESUM_GROUP},
                .stores = CLF_STORES_SAMPLES,
            });
    }
    launch_column_pass(
        c, pass, lead,
        (clf_kernel){
            .source = "gpu_box.cl",
            .function = "box_down_columns",
            .operands =
                CLF_OPERANDS(CLF_VIEW(block_sums), CLF_INT(line.count), CLF_FLOAT(line.weights[0])),
            .defines = CLF_DEFINES({"ODD_ROWS", shared_rows % c->block}, {"PRESUMMED", presums}),
        });
}

/* Filters one axis into `target`, with the kernel that suits its line filter. */
static void record_pass(chain *c, int axis, orientation way, clf_view target, bool vectorised)
{
    const line_filter *line = &c->lines[axis];
    const column_pass pass = {line, way, target, vectorised && line->recursive_sigma != 0};
    if (line->recursive_sigma != 0)
        record_recursive(c, &pass);
    else if (line->is_box && line->applied.count > c->block)
        record_box(c, &pass);
    else
        record_taps(c, &pass);
    chain_advance(c, AXIS_BIT(axis), target);
}

void record_columns_z(chain *c, bool vectorised)
{
    record_pass(c, CLF_Z, ALONG_Z, axis_passes_target(&c->passes, AXIS_BIT(CLF_Z)), vectorised);
}

void record_columns_xy(chain *c, bool vectorised)
{
    const clf_view *out = c->builder->out[0];
    if (is_identity(&c->lines[CLF_X])) {
        record_pass(c, CLF_Y, ALONG_Y, *out, vectorised);
        return;
    }
    clf_box between = out->box;
    between.origin[CLF_X] = c->passes.source.box.origin[CLF_X];
    between.extent[CLF_X] = c->passes.source.box.extent[CLF_X];
    record_pass(c, CLF_Y, ALONG_Y_TRANSPOSING,
                clf_scratch_view(c->builder, CLF_F32, out->channels, transposed(between)),
                vectorised);
    record_pass(c, CLF_X, ALONG_Y_TRANSPOSING, *out, vectorised);
}
