/* `reorient`, which flips and transposes an image and leaves each sample at its place in the world.
 * The core adds it where a stage's further input is stored in another orientation than the first.
 */
#include <clfilter/plugin.h>

#include <math.h>

enum { OFFSET_COLUMN = CLF_AXES, COLUMNS };

typedef struct transform {
    double at[CLF_AXES][COLUMNS];
} transform;

/* Fills in the reach from `axes`. Returns false after failing the stage. */
static bool take_axes(clf_stage *stage, clf_reach *reach)
{
    const clf_value *axes = clf_param_value(stage, "axes");
    bool is_taken[CLF_AXES] = {false};
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int source = axes->count == CLF_AXES ? (int)fabs(axes->list[axis]) - 1 : -1;
        if (source < 0 || is_taken[source]) {
            clf_fail(stage, CLF_ERROR_USAGE,
                     "axes must have each of 1, 2 and 3 once, as in -1,3,2");
            return false;
        }
        is_taken[source] = true;
        reach->output_axis[source] = axis;
        reach->reverses[source] = axes->list[axis] < 0;
        reach->transposes |= source != axis;
    }
    reach->access = CLF_ACCESS_WINDOW;
    return true;
}

/* A reversed axis keeps its range of coordinates, and is mirrored about their middle. */
static void turn_transform(clf_stage *stage, const clf_reach *reach)
{
    size_t bytes;
    const transform *given = clf_input_metadata(stage, 0, CLF_WORLD_TRANSFORM, &bytes);
    if (bytes != sizeof *given)
        return;
    const clf_shape *in = stage->in[0];
    transform turned = *given;
    for (int source = 0; source < CLF_AXES; source++) {
        const double step = in->spacing[source] != 0 ? in->spacing[source] : 1;
        const double sum_of_ends = 2 * in->origin[source] + (double)(in->extent[source] - 1) * step;
        const bool reverses = reach->reverses[source];
        for (int row = 0; row < CLF_AXES; row++) {
            const double direction = given->at[row][source];
            turned.at[row][reach->output_axis[source]] = reverses ? -direction : direction;
            turned.at[row][OFFSET_COLUMN] += reverses ? direction * sum_of_ends : 0;
        }
    }
    clf_output_metadata(stage, 0, CLF_WORLD_TRANSFORM, &turned, sizeof turned);
}

static void configure(clf_stage *stage)
{
    clf_reach *reach = stage->reach[0];
    if (!take_axes(stage, reach))
        return;
    const clf_shape *in = stage->in[0];
    clf_shape *out = stage->out[0];
    for (int source = 0; source < CLF_AXES; source++) {
        const int axis = reach->output_axis[source];
        out->extent[axis] = in->extent[source];
        out->spacing[axis] = in->spacing[source];
        out->origin[axis] = in->origin[source];
        if (out->extent[axis] > 1 && out->rank <= axis)
            out->rank = axis + 1;
    }
    turn_transform(stage, reach);
    clf_output_metadata(stage, 0, CLF_BAYER_PATTERN, NULL, 0);
}

static clf_operand along(const clf_reach *reach, int source)
{
    return CLF_INT((reach->reverses[source] ? -1 : 1) * (reach->output_axis[source] + 1));
}

static void record(clf_builder *builder)
{
    const clf_reach *reach = builder->stage->reach[0];
    clf_launch(builder,
               &(clf_kernel){.source = "reorient.cl",
                             .function = "reorient",
                             .operands = CLF_OPERANDS(
                                 CLF_VIEW(*builder->in[0]), CLF_VIEW(*builder->out[0]),
                                 along(reach, CLF_X), along(reach, CLF_Y), along(reach, CLF_Z)),
                             .stores = CLF_STORES_BITS});
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const double *axes = clf_param_value(stage, "axes")->list;
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        const clf_site site = clf_array_site(out, i);
        clf_site source = site;
        for (int axis = 0; axis < CLF_AXES; axis++)
            source.at[(int)fabs(axes[axis]) - 1] =
                axes[axis] < 0 ? out->extent[axis] - 1 - site.at[axis] : site.at[axis];
        out->samples[i] = clf_array_read(in, source, (clf_border){0});
    }
}

static const clf_filter reorient_filter = {
    .name = "reorient",
    .summary = "Flips and transposes an image, and keeps its place in the world",
    .params =
        (const clf_param[]){
            {.name = "axes",
             .type = CLF_PARAM_INT_LIST,
             .help = "the input's axis, from 1, for each of x, y and z; negative to flip it",
             .min = -CLF_AXES,
             .max = CLF_AXES},
            {0},
        },
    .configure = configure,
    .record = record,
    .reference = reference,
    .examples =
        (const clf_example[]){
            {.args = "axes=-2,1,3"},
            {.args = "axes=3,-1,-2", .rank = 3},
            {0},
        },
    .flags = CLF_FILTER_INTERNAL | CLF_FILTER_REORIENTS,
};

CLF_PLUGIN(&reorient_filter);
