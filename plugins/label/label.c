/* The descriptors of `label` and of the three stages that compute it, and their `configure`. */
#include "label.h"

#include <string.h>

// clang-format off
#define CONNECTIVITY_PARAM                                                                         \
    {.name = "connectivity", .type = CLF_PARAM_INT, .fallback = "1", .min = 1, .max = 3,           \
     .help = "along how many axes neighbours may differ: 1 gives 4 neighbours in 2D and 6 in 3D, " \
             "2 gives 8 and 18, and 3 gives 8 and 26"}
// clang-format on

static const clf_tunable tunables[] = {
    {.name = "steps",
     .help = "most steps of a walk through the sets, before another round takes over",
     .candidates = {4, 64, 256}},
    {0},
};

/* In integer types these ranges round to 0 and 1, with components of many sizes. */
static const clf_example examples[] = {
    {.args = "connectivity=2", .max_sample = 0.8},
    {.args = "connectivity=1", .rank = 3, .max_sample = 0.75},
    {.args = "connectivity=3", .rank = 3, .max_sample = 0.57},
    {0},
};

static clf_arg connectivity_arg(const clf_stage *stage)
{
    return (clf_arg){"connectivity", .numbers = &clf_param_value(stage, "connectivity")->number};
}

/* The CPU's kernels loop over long chunks, and llvmpipe would silently end those loops early. */
static bool allows_long_loops(const clf_stage *stage, const clf_traits *traits)
{
    (void)stage;
    return !strstr(traits->name, "llvmpipe");
}

/* Returns the stage's new state, or NULL after a failure. */
static const block_grid *keep_blocks(clf_stage *stage, const int64_t extent[CLF_AXES])
{
    block_grid *grid = stage->state = clf_allocate(stage, 1, sizeof *grid);
    if (grid)
        *grid = choose_blocks(extent, stage->in[0]->channels);
    return grid;
}

/* ---- label_faces -------------------------------------------------------------------------- */

static void configure_faces(clf_stage *stage)
{
    const block_grid *grid = keep_blocks(stage, stage->in[IMAGE]->extent);
    if (!grid)
        return;
    stage->out[0]->type = CLF_U32;
    clf_reach *reach = stage->reach[IMAGE];
    reach->access = CLF_ACCESS_WINDOW;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        reach->step[axis] = grid->layout.block[axis];
        reach->divisor[axis] = stage->alignment[axis] = grid->layout.summary[axis];
        stage->out[0]->extent[axis] = grid->blocks[axis] * grid->layout.summary[axis];
    }
}

static const clf_filter faces_filter = {
    .name = "label_faces",
    .summary = "Labels each block of an image by itself, and gives the labels on its faces",
    .notes = "NaN and infinity are foreground.",
    .params = (const clf_param[]){CONNECTIVITY_PARAM, {0}},
    .inputs = (const clf_port[]){{"in", "the image to label", .types = CLF_ALL_TYPES}, {0}},
    .configure = configure_faces,
    .variants =
        (const clf_variant[]){
            [CPU_VARIANT] = {.name = "cpu",
                             .record = record_faces,
                             .for_cpu = true,
                             .can_run = allows_long_loops},
            [GPU_VARIANT] = {.name = "gpu", .record = record_faces, .for_gpu = true},
            {0},
        },
    .tunables = tunables,
    .reference = faces_reference,
    .examples =
        (const clf_example[]){{.args = "connectivity=2", .rank = 3, .max_sample = 0.7}, {0}},
    .flags = CLF_FILTER_INTERNAL,
};

/* ---- label_join --------------------------------------------------------------------------- */

static void configure_join(clf_stage *stage)
{
    int64_t extent[CLF_AXES];
    double samples = (double)stage->in[0]->channels;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        extent[axis] = clf_max((int64_t)clf_param_value(stage, "size")->axes[axis], 1);
        samples *= (double)extent[axis];
    }
    if (samples > (double)CLF_MAX_SAMPLES) {
        clf_fail(stage, CLF_ERROR_USAGE, "no image has that size");
        return;
    }
    const block_grid *grid = keep_blocks(stage, extent);
    for (int axis = 0; grid && axis < CLF_AXES; axis++)
        if (stage->in[0]->extent[axis] != grid->blocks[axis] * grid->layout.summary[axis])
            clf_fail(stage, CLF_ERROR_IMAGE,
                     "its input is not what label_faces gives for that size");
}

static const clf_filter join_filter = {
    .name = "label_join",
    .summary = "Joins the components on the faces of blocks, and numbers them",
    .params =
        (const clf_param[]){
            CONNECTIVITY_PARAM,
            {.name = "size",
             .type = CLF_PARAM_INT_AXES,
             .help = "the extents of the image that is labelled",
             .min = 1,
             .max = CLF_MAX_EXTENT},
            {0},
        },
    .inputs =
        (const clf_port[]){{"in", "a result of label_faces", .types = CLF_TYPE_BIT(CLF_U32)}, {0}},
    .configure = configure_join,
    .on_host = join_blocks,
    .flags = CLF_FILTER_INTERNAL,
};

/* ---- label_numbers ------------------------------------------------------------------------ */

/* Returns the box of the table that holds the summaries of the blocks in `out`. */
static clf_box summaries_of(const void *context, const clf_box *out)
{
    const block_layout *layout = &((const block_grid *)context)->layout;
    clf_box box;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int64_t first = out->origin[axis] / layout->block[axis];
        const int64_t end = clf_div_up(out->origin[axis] + out->extent[axis], layout->block[axis]);
        box.origin[axis] = first * layout->summary[axis];
        box.extent[axis] = (end - first) * layout->summary[axis];
    }
    return box;
}

static void configure_numbers(clf_stage *stage)
{
    if (stage->in[TABLE]->type) {
        clf_fail(stage, CLF_ERROR_USAGE, "it makes its input 'table' itself, so leave that out");
        return;
    }
    const block_grid *grid = keep_blocks(stage, stage->in[IMAGE]->extent);
    if (!grid)
        return;
    stage->out[0]->type = CLF_U32;
    stage->reach[IMAGE]->access = CLF_ACCESS_WINDOW;
    double size[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++) {
        stage->alignment[axis] = grid->layout.block[axis];
        size[axis] = (double)grid->extent[axis];
    }
    const clf_arg args[] = {
        connectivity_arg(stage),
        {.name = "size", .numbers = size, .count = CLF_AXES},
    };
    const clf_node faces = clf_add_stage(stage, faces_filter.name, stage->in[IMAGE]->node, args, 1);
    clf_connect(stage, TABLE, clf_add_stage(stage, join_filter.name, faces, args, 2));
    clf_set_box_reach(stage, TABLE, summaries_of, grid);
    stage->reach[TABLE]->only_for_tiles = fits_one_batch(grid);
}

static const clf_filter numbers_filter = {
    .name = "label_numbers",
    .summary = "Computes label, with an input of its own for the table that joins the tiles",
    .notes = "NaN and infinity are foreground.",
    .params = (const clf_param[]){CONNECTIVITY_PARAM, {0}},
    .inputs =
        (const clf_port[]){
            [IMAGE] = {"in", "the image to label", .types = CLF_ALL_TYPES},
            [TABLE] = {"table", "the filter connects this to label_join itself", .optional = true,
                       .types = CLF_ALL_TYPES},
            {0},
        },
    .configure = configure_numbers,
    .variants =
        (const clf_variant[]){
            [CPU_VARIANT] = {.name = "cpu",
                             .record = record_numbers,
                             .for_cpu = true,
                             .can_run = allows_long_loops},
            [GPU_VARIANT] = {.name = "gpu", .record = record_numbers, .for_gpu = true},
            {0},
        },
    .tunables = tunables,
    .reference = label_reference,
    .examples = examples,
    .flags = CLF_FILTER_INTERNAL,
};

/* ---- label -------------------------------------------------------------------------------- */

static void configure(clf_stage *stage)
{
    const clf_arg arg = connectivity_arg(stage);
    stage->out[0]->type = CLF_U32;
    clf_forward(stage, 0, clf_add_stage(stage, numbers_filter.name, stage->in[0]->node, &arg, 1));
}

static const clf_filter label_filter = {
    .name = "label",
    .summary = "Numbers the connected components of the foreground, in 2D or 3D",
    .notes =
        "Every sample that is not 0 is foreground, and so are NaN and infinity. Each channel is "
        "labelled by itself. The result is u32, with 0 for the background and the numbers of "
        "scipy.ndimage.label: from 1, in the order of the components' first pixels. A note "
        "gives their count. The numbers are the same in tiles, but the input is then read "
        "twice, and tables of the tiles' faces stay in host memory.",
    .params = (const clf_param[]){CONNECTIVITY_PARAM, {0}},
    .inputs =
        (const clf_port[]){{"in", "the image, in which 0 is background", .types = CLF_ALL_TYPES},
                           {0}},
    .configure = configure,
    .reference = label_reference,
    .examples = examples,
};

CLF_PLUGIN(&label_filter, &numbers_filter, &faces_filter, &join_filter);
