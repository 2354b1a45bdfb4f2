/* `flip`, `transpose` and `reorient`, which store an image in another of its 48 orientations, and
 * leave each sample at its place in the world. The core adds `reorient` where a stage's further
 * input is stored in another orientation than the first. */
#include "geometry.h"

#include <math.h>
#include <string.h>

static int64_t turned_position(const clf_stage *stage, int axis, int64_t at)
{
    const picking *picks = stage->state;
    return stage->reach[0]->reverses[picks->source[axis]] ? stage->out[0]->extent[axis] - 1 - at
                                                          : at;
}

/* Each axis of the output runs along the input's `source` axis, and against it if `reverses`. */
static void configure_turn(clf_stage *stage, const int source[CLF_AXES],
                           const bool reverses[CLF_AXES])
{
    picking *picks = stage->state = clf_allocate(stage, 1, sizeof *picks);
    if (!picks)
        return;
    picks->position = turned_position;
    clf_reach *reach = stage->reach[0];
    reach->access = CLF_ACCESS_WINDOW;
    affine to_input = {0};
    double extent[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int from = picks->source[axis] = source[axis];
        reach->output_axis[from] = axis;
        reach->reverses[from] = reverses[axis];
        reach->transposes |= from != axis;
        extent[axis] = (double)stage->in[0]->extent[from];
        to_input.at[from][axis] = reverses[axis] ? -1 : 1;
        to_input.at[from][OFFSET_COLUMN] = reverses[axis] ? extent[axis] - 1 : 0;
    }
    if (set_extents(stage, extent))
        move_metadata(stage, &to_input);
}

static void configure_flip(clf_stage *stage)
{
    const char *letters = clf_param_value(stage, "axis")->text;
    bool reverses[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++)
        reverses[axis] = strchr(letters, axis_letter(axis)) != NULL;
    configure_turn(stage, (const int[]){CLF_X, CLF_Y, CLF_Z}, reverses);
}

static void configure_transpose(clf_stage *stage)
{
    const char *letters = clf_param_value(stage, "axes")->text;
    int source[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++)
        source[axis] = letters[axis] - axis_letter(CLF_X);
    configure_turn(stage, source, (const bool[CLF_AXES]){false});
}

static void configure_reorient(clf_stage *stage)
{
    const clf_value *axes = clf_param_value(stage, "axes");
    bool is_taken[CLF_AXES] = {false}, reverses[CLF_AXES];
    int source[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++) {
        source[axis] = axes->count == CLF_AXES ? (int)fabs(axes->list[axis]) - 1 : -1;
        if (source[axis] < 0 || is_taken[source[axis]]) {
            clf_fail(stage, CLF_ERROR_USAGE,
                     "axes must have each of 1, 2 and 3 once, as in -1,3,2");
            return;
        }
        is_taken[source[axis]] = true;
        reverses[axis] = axes->list[axis] < 0;
    }
    configure_turn(stage, source, reverses);
}

#define TURN_NOTES                                                                                 \
    "Samples keep their bits, also NaN and infinity. They keep their places in the world too, so " \
    "a viewer that follows a NIfTI's or a GeoTIFF's transform shows the same picture as before. "  \
    "The spacing and a Bayer pattern follow the samples."

const clf_filter flip_filter = {
    .name = "flip",
    .summary = "Reverses the order of the samples along some axes",
    .notes = TURN_NOTES,
    .params =
        (const clf_param[]){
            {.name = "axis",
             .type = CLF_PARAM_CHOICE,
             .help = "the axes to reverse; x exchanges left and right",
             .fallback = "x",
             .choices = "x|y|z|xy|xz|yz|xyz"},
            {0},
        },
    .inputs = any_input,
    .configure = configure_flip,
    .variants = VARIANTS(record_pick),
    .reference = reference_pick,
    .examples = (const clf_example[]){{.args = "axis=x"}, {.args = "axis=yz", .rank = 3}, {0}},
};

const clf_filter transpose_filter = {
    .name = "transpose",
    .summary = "Exchanges axes",
    .notes = TURN_NOTES " If slices become rows or columns, a streamed input is held whole.",
    .params =
        (const clf_param[]){
            {.name = "axes",
             .type = CLF_PARAM_CHOICE,
             .help = "the input's axes that become x, y and z",
             .fallback = "yxz",
             .choices = "yxz|zyx|xzy|yzx|zxy|xyz"},
            {0},
        },
    .inputs = any_input,
    .configure = configure_transpose,
    .variants = VARIANTS(record_pick),
    .reference = reference_pick,
    .examples = (const clf_example[]){{.args = ""}, {.args = "axes=yzx", .rank = 3}, {0}},
};

const clf_filter reorient_filter = {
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
    .inputs = any_input,
    .configure = configure_reorient,
    .variants = VARIANTS(record_pick),
    .reference = reference_pick,
    .examples =
        (const clf_example[]){
            {.args = "axes=-2,1,3"},
            {.args = "axes=3,-1,-2", .rank = 3},
            {0},
        },
    .flags = CLF_FILTER_INTERNAL | CLF_FILTER_REORIENTS,
};
