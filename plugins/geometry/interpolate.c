/* The descriptor of the internal filter `interpolate`, its reach, and its C reference. */
#include "interpolate.h"

#include <math.h>

/* Returns the stage's map with `start` worked into its offsets. */
static affine whole_map(const interpolation *spline)
{
    affine map = spline->to_input;
    for (int axis = 0; axis < CLF_AXES; axis++)
        map.at[axis][OFFSET_COLUMN] += spline->start[axis] * map.at[axis][axis];
    return map;
}

static clf_box reach(const void *context, const clf_box *out)
{
    const interpolation *spline = context;
    const affine map = whole_map(spline);
    clf_box in;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int64_t length = spline->length[axis];
        const double last = (double)(length - 1);
        double range[2];
        find_range(&map, axis, out, range);
        if (!(spline->along & AXIS_BIT(axis))) {
            hold_positions(&in, axis, (int64_t)range[0], (int64_t)range[1], CLF_NEAREST, length);
            continue;
        }
        double low = range[0] - POSITION_ERROR, high = range[1] + POSITION_ERROR;
        if (spline->mode == BORDER_CUTOFF) {
            low = fmin(fmax(low, 0), last);
            high = fmin(fmax(high, 0), last);
        } else if (spline->mode == BORDER_OVERLAP && (low < 0 || high > last)) {
            low = 0;
            high = last;
        }
        const double radius = (spline->order + 1) / 2.0;
        hold_positions(&in, axis, (int64_t)ceil(low - radius), (int64_t)floor(high + radius),
                       TAP_BORDER(spline->mode), length);
    }
    return in;
}

static int64_t picked_position(const clf_stage *stage, int axis, int64_t at)
{
    const spline_taps taps = separable_taps(stage->state, axis, at);
    return taps.count ? taps.index[0] : -1;
}

/* Returns whether all positions along an axis are those of samples. A separable stage must keep
 * each index, because it has no pass for such an axis. */
static bool needs_no_taps(const clf_stage *stage, int axis)
{
    const interpolation *spline = stage->state;
    bool is_first = !spline->is_separable;
    for (int k = 0; k < AFFINE_COLUMNS; k++)
        is_first &= spline->to_input.at[axis][k] == 0;
    return spline->start[axis] == 0 && (is_first || keeps_index(stage, &spline->to_input, axis));
}

/* Returns false after failing the stage if `along` or `start` does not suit the matrix. */
static bool check_axes(clf_stage *stage)
{
    const interpolation *spline = stage->state;
    const char *fault = spline->along ? NULL : "along must name at least one axis";
    for (int axis = 0; axis < CLF_AXES; axis++) {
        if (!(spline->along & AXIS_BIT(axis)) && !needs_no_taps(stage, axis))
            fault = "along leaves out an axis that the matrix changes";
        for (int k = 0; k < CLF_AXES; k++)
            if (spline->is_separable && k != axis && spline->to_input.at[axis][k] != 0)
                fault = "start needs a diagonal matrix";
    }
    if (fault)
        clf_fail(stage, CLF_ERROR_USAGE, "%s", fault);
    return !fault;
}

static void configure(clf_stage *stage)
{
    interpolation *spline = stage->state = clf_allocate(stage, 1, sizeof *spline);
    double extent[CLF_AXES];
    if (!spline || !read_map(stage, &spline->to_input, extent) || !set_extents(stage, extent))
        return;
    const double values[] = {clf_number(stage, "value"), NAN, INFINITY, -INFINITY};
    spline->picks = (picking){{CLF_X, CLF_Y, CLF_Z}, NULL, values[(int)clf_number(stage, "fill")]};
    spline->order = (int)clf_number(stage, "order");
    spline->mode = clf_stage_border(stage).mode;
    spline->is_separable = clf_param_value(stage, "start")->given;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        spline->start[axis] = clf_param_value(stage, "start")->axes[axis];
        spline->length[axis] = stage->in[0]->extent[axis];
        spline->along |= clf_param_value(stage, "along")->axes[axis] != 0 ? AXIS_BIT(axis) : 0;
    }
    const affine map = whole_map(spline);
    if (!check_axes(stage) || !positions_fit(stage, &map))
        return;
    clf_set_box_reach(stage, 0, reach, spline);
    place_output(stage, map);
    if (spline->order > 0) {
        /* The core has warned of any straight alpha at the prefilter. */
        forget_mosaic(stage);
        stage->out[0]->type = CLF_F32;
    } else if (spline->is_separable) {
        spline->picks.position = picked_position;
    }
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    evaluate_spline(stage->state, in, out);
}

const clf_filter interpolate_filter = {
    .name = "interpolate",
    .summary = "Evaluates a B-spline through an affine matrix, by the rules of SciPy",
    .notes =
        "The input holds the spline's coefficients. Order 0 keeps the type and the bits of the "
        "samples, and the others give f32. Ties and edges are decided by the positions that "
        "SciPy computes in doubles. The borders `overlap` and `cutoff` are its `wrap` and "
        "`constant`. NaN and infinity spread over all taps, whatever their weights.",
    .params =
        (const clf_param[]){
            MAP_PARAMS,
            {.name = "start",
             .type = CLF_PARAM_FLOAT_AXES,
             .help = "added to the output's indices first; with it, the matrix must be diagonal, "
                     "and the axes are taken one at a time",
             .optional = true},
            {.name = "along",
             .type = CLF_PARAM_INT_AXES,
             .help = "1 for each axis of the spline, and 0 for one that the matrix leaves alone",
             .fallback = "1,1,0",
             .max = 1},
            {.name = "order",
             .type = CLF_PARAM_INT,
             .help = "the spline's degree",
             .fallback = "3",
             .max = MAX_SPLINE_ORDER},
            {.name = "border",
             .type = CLF_PARAM_CHOICE,
             .help = "what lies beyond the image's edge",
             .fallback = "cutoff",
             .choices = "mirror|reflect|nearest|wrap|constant|overlap|cutoff"},
            {.name = "value",
             .type = CLF_PARAM_FLOAT,
             .help = "the sample value of the borders constant and cutoff",
             .fallback = "0"},
            {.name = "fill",
             .type = CLF_PARAM_CHOICE,
             .help = "what takes the place of `value`, which must be finite",
             .fallback = "value",
             .choices = "value|nan|inf|-inf"},
            {0},
        },
    .inputs = any_input,
    .configure = configure,
    .variants = VARIANTS(record_interpolate),
    .reference = reference,
    .examples =
        (const clf_example[]){
            {.args = "matrix=0.9,0.2,-3/-0.1,1.1,2.5 border=cutoff value=3"},
            {.args = "matrix=0.7,0.1,-4.3/-0.3,1.1,0.2 size=70,50 order=0"},
            {.args = "matrix=0.8,0.1,0.3,0/0,1.2,-0.2,1/0.05,0.1,0.7,-1 along=1 order=2",
             .rank = 3},
            {.args = "matrix=1,0,0,0/0,0.8,0.6,-2/0,-0.6,0.8,3 along=0,1,1 order=1", .rank = 3},
            {.args = "matrix=1.2,0.4,-9/0.2,-0.6,3 order=5 border=overlap"},
            {.args = "matrix=0.7,0,-2/0,1.3,0 start=0.5 size=90,40 order=4"},
            {.args = "matrix=1.5,0,0,0/0,1,0,0/0,0,0.4,0 start=-1.2 along=1 border=cutoff",
             .rank = 3},
            {0},
        },
    .flags = CLF_FILTER_INTERNAL,
};
