/* The grid, operands and defines of every kernel that is built on column_pass.cl. */
#include "separable.h"

enum {
    MAX_GROUP_CHANNELS = 8,
    MAX_LIST_ITEMS = 24, /* No launch has this many operands or defines. */
};

clf_box oriented_box(const clf_view *view, orientation way)
{
    const clf_box *box = &view->box;
    if (way != ALONG_Z)
        return *box;
    return (clf_box){{box->origin[CLF_X], box->origin[CLF_Z], box->origin[CLF_Y]},
                     {box->extent[CLF_X], box->extent[CLF_Z], box->extent[CLF_Y]}};
}

clf_box transposed(clf_box box)
{
    return (clf_box){{box.origin[CLF_Y], box.origin[CLF_X], box.origin[CLF_Z]},
                     {box.extent[CLF_Y], box.extent[CLF_X], box.extent[CLF_Z]}};
}

clf_box result_box(const column_pass *pass)
{
    const clf_box box = oriented_box(&pass->target, pass->way);
    return pass->way == ALONG_Y_TRANSPOSING ? transposed(box) : box;
}

/* Returns the most work-items that a work-group may have, if it is to transpose its results in
 * local memory. */
static int64_t group_limit(const chain *c)
{
    const clf_traits *traits = c->builder->traits;
    const int64_t by_memory =
        clf_gpu_local_bytes(traits) / (c->block * (int64_t)sizeof(float)) - MAX_GROUP_CHANNELS;
    return clf_min(clf_tuned(c->builder, "group", 128),
                   clf_min(by_memory, (int64_t)traits->max_group_size));
}

/* Appends to a list that ends with zeroed entries, and has room. */
static void append_operands(clf_operand *list, const clf_operand *more)
{
    while (list->kind)
        list++;
    while (more->kind)
        *list++ = *more++;
}

static void append_defines(clf_define *list, const clf_define *more)
{
    while (list->name)
        list++;
    while (more && more->name)
        *list++ = *more++;
}

void launch_column_pass(const chain *c, const column_pass *pass, int64_t lead, clf_kernel kernel)
{
    const clf_box result = result_box(pass);
    const int64_t channels = c->passes.source.channels, row = result.extent[CLF_X] * channels;
    const bool exchanges = pass->way == ALONG_Y_TRANSPOSING && !pass->vectorised;
    const int64_t lanes = pass->vectorised ? c->builder->traits->lanes : 1;
    const int64_t most_blocks = pass->vectorised ? 1 : group_limit(c) / c->block;

    /* A work-group that transposes takes a block of pixels, in as many channels as it can. */
    const int64_t group_channels =
        exchanges ? clf_min(channels, clf_min(MAX_GROUP_CHANNELS, most_blocks)) : 1;
    const int64_t columns = pass->vectorised ? 1 : c->block * group_channels;
    const int64_t blocks = most_blocks / group_channels;
    kernel.group_size[0] = (int)(columns * blocks);
    kernel.groups[0] = exchanges ? clf_div_up(result.extent[CLF_X], c->block) *
                                       clf_div_up(channels, group_channels)
                                 : clf_div_up(row, columns * lanes);
    kernel.groups[1] = clf_div_up(lead + result.extent[CLF_Y], blocks * c->block);
    kernel.groups[2] = result.extent[CLF_Z];

    const int64_t tile_floats = exchanges ? (columns * blocks + group_channels) * c->block : 1;
    clf_operand operands[MAX_LIST_ITEMS] = {CLF_VIEW(c->passes.source), CLF_VIEW(pass->target),
                                            CLF_BORDER(c->border), CLF_INT(lead),
                                            CLF_LOCAL(tile_floats * (int64_t)sizeof(float))};
    append_operands(operands, kernel.operands);
    clf_define defines[MAX_LIST_ITEMS] = {
        {"CLF_LANES", lanes},
        {"BLOCK", c->block},
        {"COLUMNS", columns},
        {"BLOCKS", blocks},
        {"GROUP_CHANNELS", group_channels},
        {"ALONG_Z", pass->way == ALONG_Z},
        {"TRANSPOSING", pass->way == ALONG_Y_TRANSPOSING},
    };
    append_defines(defines, kernel.defines);
    kernel.operands = operands;
    kernel.defines = defines;
    kernel.stores = CLF_STORES_SAMPLES;
    clf_launch(c->builder, &kernel);
}
