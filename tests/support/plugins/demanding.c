/* Three filters that ask of the core what a large network does: a counted loop with a long body, a
 * variant that gives up on large values, and whole slices with much scratch memory. */
#include <clfilter/plugin.h>

static void configure_pointwise(clf_stage *stage)
{
    clf_set_window(stage, 0, (int64_t[CLF_AXES]){0}, (clf_border){0});
}

/* Launches one work-item for each sample of the output. */
static void launch_all(clf_builder *builder, const char *function, const clf_operand *operands)
{
    clf_launch(builder,
               &(clf_kernel){.source = "demanding.cl", .function = function, .operands = operands});
}

static void launch_one(clf_builder *builder, const char *function, const clf_operand *operands)
{
    clf_launch(builder, &(clf_kernel){.source = "demanding.cl",
                                      .function = function,
                                      .operands = operands,
                                      .groups = {1}});
}

/* ---- rounder ------------------------------------------------------------------------------ */

/* Returns a new cell that holds another's value plus 1. The 1 comes from a table. */
static clf_memory add_link(clf_builder *builder, clf_memory from)
{
    clf_memory table;
    int32_t *one = clf_table(builder, 0, sizeof *one, &table);
    if (one)
        *one = 1;
    const clf_memory to = clf_scratch(builder, sizeof(int32_t));
    launch_one(builder, "sum_of",
               CLF_OPERANDS(CLF_MEMORY(to), CLF_MEMORY(from), CLF_MEMORY(table)));
    return to;
}

/* Only the loop keeps the links out of the buffers of `base`, whose last launch is the body's
 * first, and of `sum`, whose first launch is the body's last. */
static void record_rounder(clf_builder *builder)
{
    const clf_memory base = clf_scratch(builder, sizeof(int32_t));
    const clf_memory sum = clf_scratch(builder, sizeof(int32_t));
    clf_memory cell = clf_scratch(builder, sizeof(int32_t));
    launch_one(builder, "set", CLF_OPERANDS(CLF_MEMORY(base), CLF_INT(5)));
    const clf_memory round =
        clf_begin_rounds(builder, (int64_t)clf_number(builder->stage, "count"));
    const int links = (int)clf_number(builder->stage, "links");
    if (links == 0)
        clf_end_repeat(builder);
    launch_one(builder, "sum_of",
               CLF_OPERANDS(CLF_MEMORY(cell), CLF_MEMORY(base), CLF_MEMORY(round)));
    clf_share_tables(builder, builder->stage);
    for (int i = 0; i < links; i++)
        cell = add_link(builder, cell);
    launch_one(builder, "accumulate",
               CLF_OPERANDS(CLF_MEMORY(sum), CLF_MEMORY(cell), CLF_MEMORY(round)));
    clf_end_repeat(builder);
    launch_all(
        builder, "add_cell",
        CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_MEMORY(sum), CLF_VIEW(*builder->out[0])));
}

static const clf_filter rounder = {
    .name = "rounder",
    .summary = "Adds 5, the round's number and `links` to its input in each round",
    .params =
        (const clf_param[]){
            {.name = "count", .type = CLF_PARAM_INT, .help = "of rounds", .min = 0, .max = 1e10},
            {.name = "links", .type = CLF_PARAM_INT, .help = "scratch cells", .fallback = "3"},
            {0},
        },
    .configure = configure_pointwise,
    .record = record_rounder,
};

/* ---- doubler ------------------------------------------------------------------------------ */

/* The flag must outlast a loop, and scratch memory that comes after its last launch. */
static void record_narrow(clf_builder *builder)
{
    const clf_memory flag = clf_give_up_flag(builder, "a value is over 100% of the limit");
    const clf_operand limit = CLF_FLOAT(clf_number(builder->stage, "limit"));
    clf_begin_rounds(builder, 2);
    launch_all(builder, "look_for_large",
               CLF_OPERANDS(CLF_VIEW(*builder->in[0]), limit, CLF_MEMORY(flag)));
    clf_end_repeat(builder);
    const clf_memory cell = clf_scratch(builder, sizeof(int32_t));
    launch_one(builder, "set", CLF_OPERANDS(CLF_MEMORY(cell), CLF_INT(0)));
    launch_all(builder, "double_up_to",
               CLF_OPERANDS(CLF_VIEW(*builder->in[0]), limit, CLF_VIEW(*builder->out[0])));
}

/* This variant takes more memory than the other, and so may need smaller tiles. */
static void record_wide(clf_builder *builder)
{
    const clf_view *in = builder->in[0];
    const clf_view copy = clf_scratch_view(builder, CLF_F32, in->channels, in->box);
    launch_all(builder, "copy", CLF_OPERANDS(CLF_VIEW(*in), CLF_VIEW(copy)));
    launch_all(builder, "double_up_to",
               CLF_OPERANDS(CLF_VIEW(copy), CLF_FLOAT(3e38), CLF_VIEW(*builder->out[0])));
}

static bool has_wide(const clf_stage *stage, const clf_traits *traits)
{
    (void)traits;
    return clf_number(stage, "wide") != 0;
}

static void configure_doubler(clf_stage *stage)
{
    configure_pointwise(stage);
    stage->out[0]->type = CLF_F32;
    if (clf_number(stage, "whole") != 0)
        stage->reach[0]->access = CLF_ACCESS_WHOLE;
    clf_set_memory_advice(stage, "try whole=false");
}

static void double_reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    (void)stage;
    for (int64_t i = 0; i < clf_array_count(out); i++)
        out->samples[i] = 2 * in->samples[i];
}

static const clf_filter doubler = {
    .name = "doubler",
    .summary = "Doubles its input, in a first variant only up to a limit",
    .params =
        (const clf_param[]){
            {.name = "limit", .type = CLF_PARAM_FLOAT, .help = "of narrow", .fallback = "1000"},
            {.name = "wide", .type = CLF_PARAM_BOOL, .help = "allow wide", .fallback = "true"},
            {.name = "whole", .type = CLF_PARAM_BOOL, .help = "forbid tiles", .fallback = "false"},
            {0},
        },
    .configure = configure_doubler,
    .variants =
        (const clf_variant[]){
            {.name = "narrow", .record = record_narrow},
            {.name = "wide", .record = record_wide, .can_run = has_wide},
            {0},
        },
    .reference = double_reference,
    .examples = (const clf_example[]){{.args = "limit=1e6"}, {.args = "limit=0.01"}, {0}},
};

/* ---- slicer ------------------------------------------------------------------------------- */

static clf_box same_box(const void *context, const clf_box *out)
{
    (void)context;
    return *out;
}

/* Only the alignment makes the views whole slices. */
static void configure_slicer(clf_stage *stage)
{
    clf_set_box_reach(stage, 0, same_box, NULL);
    const int axes = clf_number(stage, "volume") != 0 ? CLF_AXES : CLF_Z;
    for (int axis = 0; axis < axes; axis++)
        stage->alignment[axis] = stage->out[0]->extent[axis];
    clf_set_memory_advice(stage, "try window=128,128,64 overlap=0.5");
}

static void record_slicer(clf_builder *builder)
{
    const clf_view *in = builder->in[0];
    const int64_t features = (int64_t)clf_number(builder->stage, "features");
    const clf_view room = clf_scratch_view(builder, CLF_F32, features, in->box);
    launch_all(builder, "subtract_corners",
               CLF_OPERANDS(CLF_VIEW(*in), CLF_VIEW(room), CLF_VIEW(*builder->out[0])));
}

static const clf_filter slicer = {
    .name = "slicer",
    .summary = "Subtracts the first and the last sample of each slice from that slice",
    .params =
        (const clf_param[]){
            {.name = "features", .type = CLF_PARAM_INT, .help = "of scratch", .fallback = "8"},
            {.name = "volume", .type = CLF_PARAM_BOOL, .help = "whole in z", .fallback = "false"},
            {0},
        },
    .configure = configure_slicer,
    .record = record_slicer,
};

CLF_PLUGIN(&rounder, &doubler, &slicer);
