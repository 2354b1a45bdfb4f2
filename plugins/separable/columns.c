/* Passes that filter down columns, for windows of any length. Rows are filtered by transposing. */
#include "separable.h"

enum {
    MOST_GROUP_CHANNELS = 8,
    MOST_LIST_ITEMS = 24,
    TAPS_IN_ROUND = 16,
    /* A box with at least this many whole blocks in its window has their sums made first. */
    LEAST_BLOCKS_TO_PRESUM = 4,
};

clf_box oriented_box(const clf_view *view, orientation way)
{
    const clf_box *box = &view->box;
    if (way != ALONG_Z)
        return *box;
    return (clf_box){{box->origin[CLF_X], box->origin[CLF_Z], box->origin[CLF_Y]},
                     {box->extent[CLF_X], box->extent[CLF_Z], box->extent[CLF_Y]}};
}

static clf_box transposed(clf_box box)
{
    return (clf_box){{box.origin[CLF_Y], box.origin[CLF_X], box.origin[CLF_Z]},
                     {box.extent[CLF_Y], box.extent[CLF_X], box.extent[CLF_Z]}};
}

/* The target's box as if it were not transposed, with the filtered axis as y. */
static clf_box result_box(const column_pass *pass)
{
    const clf_box box = oriented_box(&pass->target, pass->way);
    return pass->way == ALONG_Y_TRANSPOSING ? transposed(box) : box;
}

/* The largest group, in steps of COLUMN_BLOCK, that can exchange its results in local memory. */
static int64_t group_limit(clf_builder *builder)
{
    const clf_traits *traits = builder->traits;
    const int64_t by_memory =
        clf_gpu_local_bytes(traits) / (COLUMN_BLOCK * (int64_t)sizeof(float)) - MOST_GROUP_CHANNELS;
    return clf_min(clf_tuned(builder, "group", 128),
                   clf_min(by_memory, (int64_t)traits->max_group_size));
}

void launch_column_pass(const chain *c, const column_pass *pass, int64_t phase, clf_kernel kernel)
{
    const clf_box result = result_box(pass);
    const int64_t channels = c->source.channels, row = result.extent[CLF_X] * channels;
    const bool exchanges = pass->way == ALONG_Y_TRANSPOSING && !pass->vectorised;
    const int64_t lanes = pass->vectorised ? c->builder->traits->lanes : 1;
    const int64_t most_blocks = pass->vectorised ? 1 : group_limit(c->builder) / COLUMN_BLOCK;

    /* A group that transposes takes COLUMN_BLOCK pixels, in as many channels as it can. */
    const int64_t group_channels =
        exchanges ? clf_min(channels, clf_min(MOST_GROUP_CHANNELS, most_blocks)) : 1;
    const int64_t columns = pass->vectorised ? 1 : COLUMN_BLOCK * group_channels;
    const int64_t blocks = most_blocks / group_channels;
    kernel.group_size[0] = (int)(columns * blocks);
    kernel.groups[0] = exchanges ? clf_div_up(result.extent[CLF_X], COLUMN_BLOCK) *
                                       clf_div_up(channels, group_channels)
                                 : clf_div_up(row, columns * lanes);
    kernel.groups[1] = clf_div_up(phase + result.extent[CLF_Y], blocks * COLUMN_BLOCK);
    kernel.groups[2] = result.extent[CLF_Z];

    const int64_t tile_floats = exchanges ? (columns * blocks + group_channels) * COLUMN_BLOCK : 1;
    clf_operand operands[MOST_LIST_ITEMS] = {CLF_VIEW(c->source), CLF_VIEW(pass->target),
                                             CLF_BORDER(c->border), CLF_INT(phase),
                                             CLF_LOCAL(tile_floats * (int64_t)sizeof(float))};
    for (size_t i = 0; kernel.operands[i].kind; i++)
        operands[5 + i] = kernel.operands[i];
    clf_define defines[MOST_LIST_ITEMS] = {
        {"CLF_LANES", lanes},
        {"COLUMNS", columns},
        {"BLOCKS", blocks},
        {"GROUP_CHANNELS", group_channels},
        {"ALONG_Z", pass->way == ALONG_Z},
        {"TRANSPOSING", pass->way == ALONG_Y_TRANSPOSING},
    };
    for (size_t i = 0; kernel.defines && kernel.defines[i].name; i++)
        defines[6 + i] = kernel.defines[i];
    kernel.operands = operands;
    kernel.defines = defines;
    clf_launch(c->builder, &kernel);
}

static void record_taps(const chain *c, const column_pass *pass)
{
    const taps line = pass->line->applied;
    const clf_memory weights = chain_weights(c, pass->line);
    const int64_t rounds = line.count / TAPS_IN_ROUND;
    launch_column_pass(
        c, pass, 0,
        (clf_kernel){
            .source = "gpu_taps.cl",
            .function = "taps_down_columns",
            .operands = CLF_OPERANDS(CLF_MEMORY(weights), CLF_INT(rounds), CLF_INT(line.before)),
            .defines =
                CLF_DEFINES({"ROUND", TAPS_IN_ROUND}, {"ODD_TAPS", line.count % TAPS_IN_ROUND}),
        });
}

static void record_box(const chain *c, const column_pass *pass)
{
    const taps line = pass->line->applied;
    const clf_box result = result_box(pass);
    /* Blocks lie at fixed places in the image, so that every tiling adds in the same order. */
    const int64_t phase = clf_modulo(result.origin[CLF_Y], COLUMN_BLOCK);
    const int64_t shared_rows = line.count - (COLUMN_BLOCK - 1);
    const int64_t whole_blocks = shared_rows / COLUMN_BLOCK;
    const bool presums = whole_blocks >= LEAST_BLOCKS_TO_PRESUM;

    clf_view block_sums = c->source;
    if (presums) {
        clf_box box = result;
        box.extent[CLF_Y] =
            clf_div_up(phase + result.extent[CLF_Y], COLUMN_BLOCK) + whole_blocks - 1;
        block_sums = clf_scratch_view(c->builder, CLF_F32, c->source.channels, box);
        const int64_t first_row = result.origin[CLF_Y] - phase - line.before + COLUMN_BLOCK - 1;
        const int group = COLUMN_BLOCK * 2;
        clf_launch(c->builder,
                   &(clf_kernel){
                       .source = "gpu_block_sums.cl",
                       .function = "sum_blocks",
                       .operands = CLF_OPERANDS(CLF_VIEW(c->source), CLF_VIEW(block_sums),
                                                CLF_BORDER(c->border), CLF_INT(first_row)),
                       .defines = CLF_DEFINES({"ALONG_Z", pass->way == ALONG_Z}),
                       .groups = {clf_div_up(clf_row_samples(&block_sums), group),
                                  box.extent[CLF_Y], box.extent[CLF_Z]},
                       .group_size = {group},
                   });
    }
    launch_column_pass(c, pass, phase,
                       (clf_kernel){
                           .source = "gpu_box.cl",
                           .function = "box_down_columns",
                           .operands = CLF_OPERANDS(CLF_VIEW(block_sums), CLF_INT(line.count),
                                                    CLF_FLOAT(line.weights[0])),
                           .defines = CLF_DEFINES({"ODD_ROWS", shared_rows % COLUMN_BLOCK},
                                                  {"PRESUMMED", presums}),
                       });
}

static void record_pass(chain *c, int axis, orientation way, clf_view target, bool vectorised)
{
    const line_filter *line = &c->lines[axis];
    const column_pass pass = {line, way, target, vectorised && line->recursive_sigma != 0};
    if (line->recursive_sigma != 0)
        record_recursive(c, &pass);
    else if (line->is_box && line->applied.count > COLUMN_BLOCK)
        record_box(c, &pass);
    else
        record_taps(c, &pass);
    chain_advance(c, target, axis, axis);
}

void record_columns_z(chain *c, bool vectorised)
{
    record_pass(c, CLF_Z, ALONG_Z, chain_target(c, CLF_Z, CLF_Z), vectorised);
}

void record_columns_xy(chain *c, bool vectorised)
{
    const clf_view *out = c->builder->out[0];
    if (is_identity(&c->lines[CLF_X])) {
        record_pass(c, CLF_Y, ALONG_Y, *out, vectorised);
        return;
    }
    clf_box between = out->box;
    between.origin[CLF_X] = c->source.box.origin[CLF_X];
    between.extent[CLF_X] = c->source.box.extent[CLF_X];
    record_pass(c, CLF_Y, ALONG_Y_TRANSPOSING,
                clf_scratch_view(c->builder, CLF_F32, out->channels, transposed(between)),
                vectorised);
    record_pass(c, CLF_X, ALONG_Y_TRANSPOSING, *out, vectorised);
}
