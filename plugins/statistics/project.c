/* `project`, which takes the samples along one axis together, and its last stage, which turns the
 * summaries into samples and removes that axis. */
#include "statistics.h"

#include <math.h>

enum { OFFSET_COLUMN = CLF_AXES, COLUMNS, GPU_GROUP = 128, CPU_SAMPLES = 4096 };

static const int keep_of_op[] = {KEEP_MAX, KEEP_MIN, KEEP_SUM, KEEP_SUM, KEEP_SPREAD};

#define PROJECT_PARAMS                                                                             \
    (const clf_param[])                                                                            \
    {                                                                                              \
        {.name = "axis",                                                                           \
         .type = CLF_PARAM_CHOICE,                                                                 \
         .help = "the axis that goes away",                                                        \
         .fallback = "z",                                                                          \
         .choices = "x|y|z"},                                                                      \
            {.name = "op",                                                                         \
             .type = CLF_PARAM_CHOICE,                                                             \
             .help = "what to take of the samples along it",                                       \
             .fallback = "max",                                                                    \
             .choices = "max|min|sum|mean|std"},                                                   \
        {                                                                                          \
            0                                                                                      \
        }                                                                                          \
    }

static int axis_of(const clf_stage *stage)
{
    return (int)clf_number(stage, "axis");
}

static int op_of(const clf_stage *stage)
{
    return (int)clf_number(stage, "op");
}

static void move_world_transform(clf_stage *stage, int projected)
{
    size_t bytes;
    const double *given = clf_input_metadata(stage, 0, CLF_WORLD_TRANSFORM, &bytes);
    double moved[CLF_AXES][COLUMNS];
    if (bytes != sizeof moved)
        return;
    for (int row = 0; row < CLF_AXES; row++)
        for (int column = 0; column < COLUMNS; column++)
            moved[row][column == OFFSET_COLUMN ? column : moved_axis(column, projected)] =
                given[row * COLUMNS + column];
    clf_output_metadata(stage, 0, CLF_WORLD_TRANSFORM, moved, sizeof moved);
}

static void declare_projection(clf_stage *stage)
{
    const clf_shape *in = stage->in[0];
    clf_shape *out = stage->out[0];
    const int projected = axis_of(stage);
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int moved = moved_axis(axis, projected);
        out->extent[moved] = axis == projected ? 1 : in->extent[axis];
        out->spacing[moved] = in->spacing[axis];
        out->origin[moved] = in->origin[axis];
    }
    out->rank = (int)clf_max(in->rank - (projected < in->rank), out->extent[CLF_Y] > 1 ? 2 : 1);
    out->type = op_of(stage) <= OP_MIN ? in->type : CLF_F32;
    rename_axes(stage, projected);
    if (projected != CLF_Z) {
        move_world_transform(stage, projected);
        clf_output_metadata(stage, 0, CLF_BAYER_PATTERN, NULL, 0);
    }
}

/* Returns the site at the start of the line that an output sample stands for. */
static clf_site line_start(const clf_stage *stage, const clf_array *out, int64_t index)
{
    const clf_site site = clf_array_site(out, index);
    clf_site start = site;
    for (int axis = 0; axis < CLF_AXES; axis++)
        start.at[axis] = site.at[moved_axis(axis, axis_of(stage))];
    return start;
}

/* ---- project_finish ------------------------------------------------------------------------- */

static void configure_finish(clf_stage *stage)
{
    const int projected = axis_of(stage);
    declare_projection(stage);
    replace_image(stage,
                  add_summary(stage, stage->in[0]->node, keep_of_op[op_of(stage)], projected));
    clf_reach *reach = stage->reach[0];
    reach->access = CLF_ACCESS_WINDOW;
    reach->transposes = projected != CLF_Z;
    for (int axis = 0; axis < CLF_AXES; axis++)
        reach->output_axis[axis] = moved_axis(axis, projected);
}

static void record_finish(clf_builder *builder)
{
    const clf_stage *stage = builder->stage;
    const clf_shape *image = stage->state;
    const clf_view *out = builder->out[0];
    const bool is_cpu = builder->traits->is_cpu;
    const int group = is_cpu ? 1 : group_up_to(builder->traits, GPU_GROUP, 0);
    const int64_t each = is_cpu ? CPU_SAMPLES : 1;
    clf_launch(
        builder,
        &(clf_kernel){
            .source = "finish.cl",
            .function = "finish_projection",
            .operands =
                CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*out), CLF_INT(axis_of(stage)),
                             CLF_INT(image->extent[axis_of(stage)]), CLF_INT(each)),
            /* Sums and spreads are the same for all types, so they share a kernel. */
            .defines = CLF_DEFINES(SAMPLE_DEFINES(builder, CLF_F32), {"OP", op_of(stage)},
                                   {"KEEP", keep_of_op[op_of(stage)]}),
            .groups = {clf_div_up(clf_row_samples(out), group * each), out->box.extent[CLF_Y]},
            .group_size = {group},
            .stores = CLF_STORES_SAMPLES,
        });
}

static void reference_finish(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const clf_shape *image = stage->state;
    const int op = op_of(stage), keep = keep_of_op[op];
    /* Removing an axis of one sample leaves the order of the others as it is. */
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        if (op <= OP_MIN) {
            out->samples[i] = in->samples[i];
            continue;
        }
        const summary s = read_summary(in->samples + i * KEPT_WORDS(keep), keep);
        out->samples[i] = op == OP_SUM    ? s.sum
                          : op == OP_MEAN ? s.sum / (double)image->extent[axis_of(stage)]
                                          : sqrt(s.spread / s.count);
    }
}

const clf_filter project_finish_filter = {
    .name = "project_finish",
    .flags = CLF_FILTER_INTERNAL,
    .summary = "Turns the summaries along an axis into samples, for `project`",
    .params = PROJECT_PARAMS,
    .inputs = (const clf_port[]){IMAGE_PORT, {0}},
    .configure = configure_finish,
    .record = record_finish,
    .reference = reference_finish,
    .examples = (const clf_example[]){{.args = "axis=y op=mean", .rank = 3}, {0}},
};

/* ---- project -------------------------------------------------------------------------------- */

static void configure(clf_stage *stage)
{
    const clf_node image = stage->in[0]->node;
    const clf_arg args[] = {{.name = "axis", .text = clf_param_value(stage, "axis")->text},
                            {.name = "op", .text = clf_param_value(stage, "op")->text}};
    declare_projection(stage);
    const bool summary_is_result = axis_of(stage) == CLF_Z && op_of(stage) <= OP_MIN;
    clf_forward(stage, 0,
                summary_is_result ? add_summary(stage, image, keep_of_op[op_of(stage)], CLF_Z)
                                  : clf_add_stage(stage, project_finish_filter.name, image, args,
                                                  CLF_COUNT(args)));
}

static double project_line(const clf_array *in, clf_site site, int axis, int op)
{
    const double length = (double)in->extent[axis];
    double sum = 0, spread = 0, extreme = op == OP_MAX ? -INFINITY : INFINITY;
    for (site.at[axis] = 0; site.at[axis] < in->extent[axis]; site.at[axis]++) {
        const double value = clf_array_read(in, site, (clf_border){0});
        sum += value;
        if (isnan(value) || (op == OP_MAX ? value > extreme : value < extreme))
            extreme = value;
    }
    for (site.at[axis] = 0; op == OP_STD && site.at[axis] < in->extent[axis]; site.at[axis]++)
        spread += pow(clf_array_read(in, site, (clf_border){0}) - sum / length, 2);
    return op == OP_SUM    ? sum
           : op == OP_MEAN ? sum / length
           : op == OP_STD  ? sqrt(spread / length)
                           : extreme;
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    for (int64_t i = 0; i < clf_array_count(out); i++)
        out->samples[i] = project_line(in, line_start(stage, out, i), axis_of(stage), op_of(stage));
}

const clf_filter project_filter = {
    .name = "project",
    .summary = "Takes the maximum, minimum, sum, mean or standard deviation along an axis",
    .notes = "The result lacks that axis, as NumPy's does: a volume projected along x has the "
             "volume's y as its x, and z as its y. Spacing and place follow the axes, and the "
             "result lies where the first slice does. `max` and `min` keep the type. The others "
             "give f32, which is computed in doubles and rounded once. `std` divides by the number "
             "of samples. A NaN makes its line's result NaN, and so does an infinity for `std`.",
    .params = PROJECT_PARAMS,
    .inputs = (const clf_port[]){IMAGE_PORT, {0}},
    .configure = configure,
    .reference = reference,
    .examples = (const clf_example[]){{.args = "", .rank = 3},
                                      {.args = "op=std", .rank = 3},
                                      {.args = "axis=y op=mean"},
                                      {.args = "axis=x op=std", .rank = 3},
                                      {.args = "axis=x op=min"},
                                      {0}},
};
