/* `pad`, which adds margins to an image and fills them by a border rule. */
#include "geometry.h"

typedef struct padding {
    picking picks; /* This must stay the first field. */
    int64_t before[CLF_AXES], length[CLF_AXES];
    int mode;
} padding;

static int64_t padded_position(const clf_stage *stage, int axis, int64_t at)
{
    const padding *pad = stage->state;
    return clf_border_index(pad->mode, at - pad->before[axis], pad->length[axis]);
}

static clf_box reach(const void *context, const clf_box *out)
{
    const padding *pad = context;
    clf_box in;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int64_t first = out->origin[axis] - pad->before[axis];
        hold_positions(&in, axis, first, first + out->extent[axis] - 1, pad->mode,
                       pad->length[axis]);
    }
    return in;
}

static double margin(const clf_stage *stage, const char *side, int axis)
{
    const clf_value *own = clf_param_value(stage, side);
    return (own->given ? own : clf_param_value(stage, "amount"))->axes[axis];
}

static void configure(clf_stage *stage)
{
    if (!clf_param_value(stage, "amount")->given && !clf_param_value(stage, "before")->given &&
        !clf_param_value(stage, "after")->given)
        clf_fail(stage, CLF_ERROR_USAGE, "give at least one of amount, before and after");
    padding *pad = stage->state = clf_allocate(stage, 1, sizeof *pad);
    if (!pad)
        return;
    pad->picks = (picking){{CLF_X, CLF_Y, CLF_Z}, padded_position, clf_number(stage, "value")};
    pad->mode = clf_stage_border(stage).mode;
    affine to_input = IDENTITY_MAP;
    double extent[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++) {
        pad->before[axis] = (int64_t)margin(stage, "before", axis);
        pad->length[axis] = stage->in[0]->extent[axis];
        extent[axis] =
            (double)(pad->before[axis] + pad->length[axis]) + margin(stage, "after", axis);
        to_input.at[axis][OFFSET_COLUMN] = (double)-pad->before[axis];
    }
    if (!set_extents(stage, extent))
        return;
    move_metadata(stage, &to_input);
    if (pad->mode != CLF_WRAP) {
        clf_set_box_reach(stage, 0, reach, pad);
        return;
    }
    /* A box that held both ends of an axis would hold all of it, but a window can wrap round. */
    clf_set_window(stage, 0, (const int64_t[CLF_AXES]){0}, clf_stage_border(stage));
    for (int axis = 0; axis < CLF_AXES; axis++)
        stage->reach[0]->offset[axis] = -pad->before[axis];
}

#define MARGIN(side, text)                                                                         \
    {                                                                                              \
        .name = (side), .type = CLF_PARAM_INT_AXES, .help = (text), .optional = true,              \
        .max = (double)CLF_MAX_EXTENT                                                              \
    }

const clf_filter pad_filter = {
    .name = "pad",
    .summary = "Adds margins round the image",
    .notes = "A margin may be wider than the image. Samples keep their bits, also NaN and "
             "infinity. The origin and a Bayer pattern move to the new corner.",
    .params =
        (const clf_param[]){
            MARGIN("amount", "the samples to add at both ends of each axis"),
            MARGIN("before", "the samples to add at the start of each axis, in place of `amount`"),
            MARGIN("after", "the samples to add at the end of each axis, in place of `amount`"),
            CONSTANT_BORDER_PARAMS,
            {0},
        },
    .inputs = any_input,
    .configure = configure,
    .variants = VARIANTS(record_pick),
    .reference = reference_pick,
    .examples =
        (const clf_example[]){
            {.args = "before=3,20 after=40,1"},
            {.args = "amount=2", .rank = 3},
            {0},
        },
};
