/* The launches of `summarize`.
 *
 * Where the result has too few summaries to keep the device busy, or a line is too long for one
 * tally, the lines are cut into parts, and a second launch joins those. The length of a part comes
 * from the whole image, so that a smaller tile never needs more scratch memory.
 */
#include "statistics.h"

enum {
    MAX_LENGTH = 1 << 16, /* A tally takes no more samples than this. */
    GROUP = 256,
    WARP = 32,
    MAX_TOGETHER = 4,
    /* A GPU is kept busy by this many work-groups for each compute unit, and a CPU by this many. */
    GPU_GROUPS = 4,
    CPU_GROUPS = 2,
    /* A GPU's work-item should read at least this much before it joins its summary with others. */
    ITEM_BYTES = 256,
    MIN_ITEM_ROWS = 32,
    /* A CPU's work-item should read at least this much. */
    CPU_ITEM_BYTES = 64 << 10,
    STRIP = 2048,
    STRIP_STEP = 64,
    TALLY_LANE_BYTES = 40, /* This is the most that a lane of a tally takes. */
    CPU_SUMMARIES = 512,
};

#define SUMMARY_DEFINES(builder, how)                                                              \
    SAMPLE_DEFINES(builder, (how)->type),                                                          \
    {                                                                                              \
        "KEEP", (how)->keep                                                                        \
    }

static int64_t summary_bytes(const summarizer *how)
{
    return KEPT_WORDS(how->keep) * (int64_t)sizeof(uint32_t);
}

static double samples_in(const clf_view *view)
{
    return (double)(clf_volume(view->box.extent) * view->channels);
}

static int64_t wanted_groups(const clf_builder *builder, bool is_cpu)
{
    return (int64_t)builder->traits->compute_units * (is_cpu ? CPU_GROUPS : GPU_GROUPS);
}

/* Returns the view that takes the parts, which is the output itself if there is only one. */
static clf_view place_parts(clf_builder *builder, int axis, int64_t count)
{
    const clf_view *out = builder->out[0];
    clf_box box = out->box;
    box.extent[axis] = count;
    return count > 1 ? clf_scratch_view(builder, out->type, out->channels, box) : *out;
}

static void join_parts(clf_builder *builder, clf_view parts, int axis, bool is_cpu)
{
    const summarizer *how = builder->stage->state;
    const clf_view *out = builder->out[0];
    if (parts.id == out->id)
        return;
    const int group = is_cpu ? 1 : group_up_to(builder->traits, GROUP, summary_bytes(how));
    const int64_t team = clf_min(power_of_two_from(parts.box.extent[axis] / 2), group);
    const int64_t each = is_cpu ? CPU_SUMMARIES : 1,
                  summaries = out->box.extent[CLF_X] * how->channels;
    clf_launch(builder, &(clf_kernel){
                            .source = "parts.cl",
                            .function = "join_parts",
                            .operands = CLF_OPERANDS(CLF_VIEW(parts), CLF_VIEW(*out), CLF_INT(axis),
                                                     CLF_INT(team), CLF_INT(each),
                                                     CLF_LOCAL(group * summary_bytes(how))),
                            .defines = CLF_DEFINES(SUMMARY_DEFINES(builder, how)),
                            .groups = {clf_div_up(summaries * team, group * each),
                                       out->box.extent[CLF_Y], out->box.extent[CLF_Z]},
                            .group_size = {group},
                            .operations = samples_in(&parts),
                            .stores = CLF_STORES_BITS,
                        });
}

/* Records a summary along x, or along all axes. */
static void record_lines(clf_builder *builder, bool is_cpu)
{
    const summarizer *how = builder->stage->state;
    const clf_view *in = builder->in[0];
    const int64_t *extent = in->box.extent;
    const bool takes_rows = how->axis == CLF_X;
    const int group = is_cpu ? 1 : group_up_to(builder->traits, GROUP, summary_bytes(how));
    const int64_t together = how->channels <= MAX_TOGETHER ? how->channels : 1;
    const int64_t line = takes_rows ? extent[CLF_X] : clf_volume(extent);
    const int64_t line_bytes = clf_min(line, MAX_LENGTH) * (int64_t)clf_type_size(how->type);
    const int64_t team = clf_min(power_of_two_from(clf_div_up(line_bytes, ITEM_BYTES)), group);
    const int64_t rows = is_cpu ? clf_div_up(CPU_ITEM_BYTES, line_bytes) : 1;
    const clf_view parts = place_parts(builder, CLF_X, clf_div_up(line, MAX_LENGTH));
    const clf_operand shared = CLF_LOCAL(group * summary_bytes(how));
    clf_launch(builder,
               &(clf_kernel){
                   .source = "lines.cl",
                   .function = takes_rows ? "summarize_rows" : "summarize_view",
                   .operands = takes_rows ? CLF_OPERANDS(CLF_VIEW(*in), CLF_VIEW(parts),
                                                         CLF_INT(MAX_LENGTH), CLF_INT(team),
                                                         CLF_INT(rows), shared)
                                          : CLF_OPERANDS(CLF_VIEW(*in), CLF_VIEW(parts),
                                                         CLF_INT(MAX_LENGTH), shared),
                   .defines = CLF_DEFINES(SUMMARY_DEFINES(builder, how), {"STEP", how->channels},
                                          {"TOGETHER", together}),
                   .groups = {parts.box.extent[CLF_X] * (how->channels / together),
                              takes_rows ? clf_div_up(extent[CLF_Y] * team, group * rows) : 1,
                              takes_rows ? extent[CLF_Z] : 1},
                   .group_size = {group},
                   .operations = samples_in(in),
                   .stores = CLF_STORES_BITS,
               });
    join_parts(builder, parts, CLF_X, is_cpu);
}

/* This says how a summary along y or z is shared out. A work-group takes `width` columns over
 * `length` rows. `strip` is the most columns that a CPU's tally has room for, and 0 on a GPU. */
typedef struct column_plan {
    int group;
    int64_t width, length, strip, local_bytes;
} column_plan;

/* Sets the length of a part, so that there are enough work-groups but none has few rows. */
static void cut_columns(const clf_builder *builder, int64_t min_length, column_plan *plan)
{
    const summarizer *how = builder->stage->state;
    const int64_t *extent = builder->stage->in[0]->extent;
    const int64_t groups =
        clf_div_up(extent[CLF_X] * how->channels, plan->width) * extent[CLF_Y + CLF_Z - how->axis];
    const int64_t parts = clf_max(wanted_groups(builder, plan->strip > 0) / groups, 1);
    plan->length = clf_min(clf_max(clf_div_up(extent[how->axis], parts), min_length), MAX_LENGTH);
}

static column_plan plan_columns_for_cpu(const clf_builder *builder)
{
    const summarizer *how = builder->stage->state;
    const int64_t *extent = builder->stage->in[0]->extent, row = extent[CLF_X] * how->channels;
    column_plan plan = {.group = 1, .strip = STRIP};
    while (plan.strip > STRIP_STEP &&
           plan.strip * TALLY_LANE_BYTES > clf_cpu_local_bytes(builder->traits))
        plan.strip /= 2;
    plan.local_bytes = plan.strip * TALLY_LANE_BYTES;
    plan.width = clf_round_up(clf_div_up(row, clf_div_up(row, plan.strip)), STRIP_STEP);
    cut_columns(builder, clf_div_up(CPU_ITEM_BYTES, plan.width), &plan);
    return plan;
}

/* A work-group is as wide as it can be while there are enough of them, but at least one warp. */
static column_plan plan_columns_for_gpu(const clf_builder *builder)
{
    const summarizer *how = builder->stage->state;
    const int64_t *extent = builder->stage->in[0]->extent, row = extent[CLF_X] * how->channels;
    column_plan plan = {.group = group_up_to(builder->traits, GROUP, PACK * summary_bytes(how))};
    plan.local_bytes = plan.group * summary_bytes(how) * PACK;
    int64_t across = clf_min(plan.group, power_of_two_from(clf_div_up(row, PACK)));
    while (across > WARP && extent[how->axis] * across >= 2 * (int64_t)MIN_ITEM_ROWS * plan.group &&
           clf_div_up(row, across * PACK) * extent[CLF_Y + CLF_Z - how->axis] <
               wanted_groups(builder, false))
        across /= 2;
    plan.width = across * PACK;
    cut_columns(builder, MIN_ITEM_ROWS * (plan.group / across), &plan);
    return plan;
}

/* Records a summary along y or z. */
static void record_columns(clf_builder *builder, bool is_cpu)
{
    const summarizer *how = builder->stage->state;
    const clf_view *in = builder->in[0];
    const column_plan plan = is_cpu ? plan_columns_for_cpu(builder) : plan_columns_for_gpu(builder);
    const int64_t count = clf_div_up(in->box.extent[how->axis], plan.length);
    const clf_view parts = place_parts(builder, how->axis, count);
    clf_launch(builder,
               &(clf_kernel){
                   .source = "columns.cl",
                   .function = "summarize_columns",
                   .operands = CLF_OPERANDS(CLF_VIEW(*in), CLF_VIEW(parts), CLF_INT(how->axis),
                                            CLF_INT(plan.length), CLF_INT(plan.width),
                                            CLF_LOCAL(plan.local_bytes)),
                   .defines = CLF_DEFINES(SUMMARY_DEFINES(builder, how), {"STRIP", plan.strip}),
                   .groups = {clf_div_up(clf_row_samples(in), plan.width), count,
                              in->box.extent[CLF_Y + CLF_Z - how->axis]},
                   .group_size = {plan.group},
                   .operations = samples_in(in),
                   .stores = CLF_STORES_BITS,
               });
    join_parts(builder, parts, how->axis, is_cpu);
}

static void record(clf_builder *builder, bool is_cpu)
{
    const summarizer *how = builder->stage->state;
    if (how->axis == CLF_Y || how->axis == CLF_Z)
        record_columns(builder, is_cpu);
    else
        record_lines(builder, is_cpu);
}

void record_summary_for_cpu(clf_builder *builder)
{
    record(builder, true);
}

void record_summary_for_gpu(clf_builder *builder)
{
    record(builder, false);
}
