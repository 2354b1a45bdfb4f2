/* The descriptors of `warp` and `rotate`, their reach, and their C reference. */
#include "warp.h"
#include "interpolate.h"

#include <math.h>

/* These follow the order of the choices of `method`. */
enum { LINEAR, NEAREST, SPLINE };

/* A position that is this close below a tie is one that rounding has moved off it. */
#define TIE_ERROR 1e-9

#define RADIANS_PER_DEGREE (3.14159265358979323846 / 180)

void find_range(const affine *to_input, int axis, const clf_box *out, double range[2])
{
    const double *row = to_input->at[axis];
    range[0] = range[1] = row[OFFSET_COLUMN];
    for (int k = 0; k < CLF_AXES; k++) {
        const double first = row[k] * (double)out->origin[k];
        const double last = row[k] * (double)(out->origin[k] + out->extent[k] - 1);
        range[0] += fmin(first, last);
        range[1] += fmax(first, last);
    }
}

static clf_box reach(const void *context, const clf_box *out)
{
    const warping *warp = context;
    clf_box in = *out;
    for (int axis = 0; axis < warp->axes; axis++) {
        double range[2];
        find_range(&warp->to_input, axis, out, range);
        const double first = range[0] + (warp->is_nearest ? 0.5 : 0) - POSITION_ERROR;
        const double last = range[1] + (warp->is_nearest ? 0.5 : 1) + POSITION_ERROR;
        hold_positions(&in, axis, (int64_t)floor(first), (int64_t)floor(last), warp->mode,
                       warp->length[axis]);
    }
    return in;
}

/* Returns the index of the sample nearest to a position, or -1 for a constant border's value.
 * warp.cl explains the ties. */
static int64_t nearest_index(int mode, double position, int64_t length, double tie_error)
{
    const double rounded = floor(position + 0.5 + tie_error);
    const int64_t upper = clf_border_index(mode, (int64_t)rounded, length);
    if (position + 0.5 - rounded > tie_error || (mode != CLF_MIRROR && mode != CLF_REFLECT))
        return upper;
    const int64_t lower = clf_border_index(mode, (int64_t)rounded - 1, length);
    const bool is_unfolded = mode == CLF_MIRROR && lower == length - 1 && position > 0;
    return is_unfolded ? upper : clf_max(lower, upper);
}

static int64_t picked_position(const clf_stage *stage, int axis, int64_t at)
{
    const warping *warp = stage->state;
    const int source = warp->picks.source[axis];
    const double *row = warp->to_input.at[source];
    const double scaled = row[axis] * (double)at;
    return nearest_index(warp->mode, scaled + row[OFFSET_COLUMN], warp->length[source], 0);
}

/* Gives the cross product of the two columns after `axis`, with each row measured in `step`. */
static void find_normal(const affine *map, int axis, const double step[CLF_AXES],
                        double normal[CLF_AXES])
{
    const int u = (axis + 1) % CLF_AXES, v = (axis + 2) % CLF_AXES;
    for (int row = 0; row < CLF_AXES; row++) {
        const int j = (row + 1) % CLF_AXES, k = (row + 2) % CLF_AXES;
        normal[row] =
            (map->at[j][u] * map->at[k][v] - map->at[k][u] * map->at[j][v]) * step[j] * step[k];
    }
}

/* The matrix of one oblique slice often has zeros as its z column, which no sample uses, but a
 * place in the world needs all three directions. Such an axis is taken to stand upright on the
 * other two. */
void place_output(clf_stage *stage, affine to_input)
{
    double step[CLF_AXES], normal[CLF_AXES], determinant = 0;
    for (int axis = 0; axis < CLF_AXES; axis++)
        step[axis] = stage->in[0]->spacing[axis] != 0 ? stage->in[0]->spacing[axis] : 1;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        bool is_unused = stage->out[0]->extent[axis] == 1;
        for (int row = 0; row < CLF_AXES; row++)
            is_unused &= to_input.at[row][axis] == 0;
        find_normal(&to_input, axis, step, normal);
        const double length = hypot(hypot(normal[CLF_X], normal[CLF_Y]), normal[CLF_Z]);
        for (int row = 0; is_unused && length > 0 && row < CLF_AXES; row++)
            to_input.at[row][axis] = normal[row] / length * step[axis] / step[row];
    }
    find_normal(&to_input, CLF_Z, step, normal);
    for (int row = 0; row < CLF_AXES; row++)
        determinant += normal[row] * to_input.at[row][CLF_Z] * step[row];
    if (determinant == 0 && clf_input_metadata(stage, 0, CLF_WORLD_TRANSFORM, NULL))
        clf_warn(stage, "the matrix is singular, so the result has no true place in the world");
    move_metadata(stage, &to_input);
}

bool positions_fit(clf_stage *stage, const affine *to_input)
{
    clf_box whole = {0};
    for (int axis = 0; axis < CLF_AXES; axis++)
        whole.extent[axis] = stage->out[0]->extent[axis];
    for (int axis = 0; axis < CLF_AXES; axis++) {
        double range[2];
        find_range(to_input, axis, &whole, range);
        if (fmax(-range[0], range[1]) > MAX_POSITION) {
            clf_fail(stage, CLF_ERROR_IMAGE,
                     "the matrix leads to positions along %c that are past the limit of 2^30",
                     axis_letter(axis));
            return false;
        }
    }
    return true;
}

bool keeps_index(const clf_stage *stage, const affine *to_input, int axis)
{
    bool keeps = stage->out[0]->extent[axis] <= stage->in[0]->extent[axis];
    for (int k = 0; k < AFFINE_COLUMNS; k++)
        keeps &= to_input->at[axis][k] == (k == axis);
    return keeps;
}

static void configure_map(clf_stage *stage, const affine *to_input, const double extent[CLF_AXES])
{
    warping *warp = stage->state = clf_allocate(stage, 1, sizeof *warp);
    if (!warp || !set_extents(stage, extent) || !positions_fit(stage, to_input))
        return;
    warp->to_input = *to_input;
    warp->is_spline = clf_number(stage, "method") == SPLINE && !only_moves_samples(to_input);
    if (warp->is_spline) {
        forward_to_cubic(stage, to_input);
        return;
    }
    for (int axis = 0; axis < CLF_AXES; axis++)
        warp->length[axis] = stage->in[0]->extent[axis];
    warp->axes = keeps_index(stage, to_input, CLF_Z) ? 2 : CLF_AXES;
    warp->mode = clf_stage_border(stage).mode;
    warp->is_nearest = clf_number(stage, "method") == NEAREST || only_moves_samples(to_input);
    warp->picks.value = clf_number(stage, "value");
    if (warp->is_nearest && follows_axes(to_input, warp->picks.source))
        warp->picks.position = picked_position;
    clf_set_box_reach(stage, 0, reach, warp);
    place_output(stage, *to_input);
    if (!warp->is_nearest)
        prepare_to_mix(stage);
}

bool read_map(clf_stage *stage, affine *to_input, double extent[CLF_AXES])
{
    const clf_value *matrix = clf_param_value(stage, "matrix");
    const int64_t rows = matrix->count == 6 ? 2 : CLF_AXES, columns = rows + 1;
    const bool has_one_row = matrix->extent[CLF_X] == (int64_t)matrix->count;
    if ((int64_t)matrix->count != rows * columns ||
        (matrix->extent[CLF_X] != columns && !has_one_row)) {
        clf_fail(stage, CLF_ERROR_USAGE,
                 "the matrix must have 2 rows of 3 numbers, as in 1,0,5/0,1,-2, or 3 rows of 4");
        return false;
    }
    *to_input = IDENTITY_MAP;
    for (int64_t row = 0; row < rows; row++)
        for (int64_t k = 0; k < columns; k++)
            to_input->at[row][k < rows ? k : OFFSET_COLUMN] = matrix->list[row * columns + k];
    const clf_value *size = clf_param_value(stage, "size");
    for (int axis = 0; axis < CLF_AXES; axis++)
        extent[axis] = size->axes[axis] > 0 ? size->axes[axis] : (double)stage->in[0]->extent[axis];
    return true;
}

static void configure_warp(clf_stage *stage)
{
    affine to_input;
    double extent[CLF_AXES];
    if (read_map(stage, &to_input, extent))
        configure_map(stage, &to_input, extent);
}

/* Returns the sine of an angle in degrees. It is exact where it is 0, 1/2 or 1. */
static double sine_of(double degrees)
{
    double reduced = remainder(degrees, 360);
    if (fabs(reduced) > 90)
        reduced = copysign(180, reduced) - reduced;
    return fabs(reduced) == 30 ? reduced / 60 : sin(reduced * RADIANS_PER_DEGREE);
}

static void configure_rotate(clf_stage *stage)
{
    const clf_shape *in = stage->in[0];
    /* The plane of the turn has the axes u and v, which are x and y for a turn about z. */
    const int about = (int)clf_number(stage, "axis");
    const int u = about == CLF_X ? CLF_Y : CLF_X, v = about == CLF_Z ? CLF_Y : CLF_Z;
    const double degrees = remainder(clf_number(stage, "degrees"), 360);
    const double sine = sine_of(degrees), cosine = sine_of(90 - degrees);
    affine to_input = IDENTITY_MAP;
    to_input.at[u][u] = to_input.at[v][v] = cosine;
    to_input.at[u][v] = -sine;
    to_input.at[v][u] = sine;

    double extent[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++) {
        double needed = 0;
        for (int k = 0; k < CLF_AXES; k++)
            needed += fabs(to_input.at[k][axis]) * (double)in->extent[k];
        extent[axis] =
            clf_number(stage, "expand") != 0 ? floor(needed + 0.5) : (double)in->extent[axis];
    }
    for (int axis = 0; axis < CLF_AXES; axis++) {
        double *row = to_input.at[axis], centre = 0;
        for (int k = 0; k < CLF_AXES; k++)
            centre += row[k] * (extent[k] - 1) / 2;
        row[OFFSET_COLUMN] = (double)(in->extent[axis] - 1) / 2 - centre;
    }
    const bool is_oblong = in->spacing[u] > 0 && in->spacing[v] > 0 &&
                           fabs(in->spacing[u] / in->spacing[v] - 1) > 0.01;
    if (is_oblong && sine != 0 && cosine != 0)
        clf_warn(stage,
                 "the spacing is %g along %c but %g along %c, so the turn skews shapes; put "
                 "'resize spacing=%g !' before it",
                 in->spacing[u], axis_letter(u), in->spacing[v], axis_letter(v),
                 fmin(in->spacing[u], in->spacing[v]));
    configure_map(stage, &to_input, extent);
}

/* ---- The C reference ---------------------------------------------------------------------- */

static double nearest_sample(const warping *warp, const clf_array *in, clf_site site,
                             const double position[CLF_AXES])
{
    for (int axis = 0; axis < CLF_AXES; axis++) {
        site.at[axis] = nearest_index(warp->mode, position[axis], in->extent[axis], TIE_ERROR);
        if (site.at[axis] < 0)
            return warp->picks.value;
    }
    return clf_array_read(in, site, (clf_border){0});
}

static double blended_sample(const clf_array *in, clf_site site, const double position[CLF_AXES],
                             clf_border border)
{
    double sum = 0;
    for (int corner = 0; corner < 1 << CLF_AXES; corner++) {
        double weight = 1;
        for (int axis = 0; axis < CLF_AXES; axis++) {
            const double below = floor(position[axis]), share = position[axis] - below;
            const int is_above = corner >> axis & 1;
            site.at[axis] = (int64_t)below + is_above;
            weight *= is_above ? share : 1 - share;
        }
        if (weight != 0)
            sum += weight * clf_array_read(in, site, border);
    }
    return sum;
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const warping *warp = stage->state;
    if (warp->picks.position) {
        reference_pick(stage, in, out);
        return;
    }
    if (warp->is_spline) {
        reference_cubic(stage, &warp->to_input, in, out);
        return;
    }
    const clf_border border = clf_stage_border(stage);
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        const clf_site site = clf_array_site(out, i);
        double position[CLF_AXES];
        for (int axis = 0; axis < CLF_AXES; axis++) {
            position[axis] = warp->to_input.at[axis][OFFSET_COLUMN];
            for (int k = 0; k < CLF_AXES; k++)
                position[axis] += warp->to_input.at[axis][k] * (double)site.at[k];
        }
        out->samples[i] = warp->is_nearest ? nearest_sample(warp, in, site, position)
                                           : blended_sample(in, site, position, border);
    }
}

/* ---- Descriptors -------------------------------------------------------------------------- */

#define METHOD_PARAM                                                                               \
    {                                                                                              \
        .name = "method", .type = CLF_PARAM_CHOICE, .help = "how to read between the samples",     \
        .fallback = "linear", .choices = "linear|nearest|spline"                                   \
    }

const clf_filter warp_filter = {
    .name = "warp",
    .summary = "Resamples the image through an affine matrix",
    .notes =
        "The result is that of SciPy's `affine_transform` of order 1, 0 or 3, with the axes in the "
        "order x, y, z. Whole positions are the centres of samples. A 2x3 matrix treats each slice "
        "alike. The border extends the samples before they are blended, so `constant` and `wrap` "
        "are SciPy's `grid-constant` and `grid-wrap`. With `nearest`, a tie goes to the higher "
        "index. Nothing is smoothed first, so use `resize` to shrink. NaN and infinity reach the "
        "results in which they have a weight above 0. `spline` is the cubic B-spline through the "
        "samples. It is the sharpest method, but it overshoots, where integers saturate, and "
        "it spreads NaN and infinity over 15 samples to each side. The spacing and the place in "
        "the world follow the samples. With `border=wrap`, a tile that crosses an edge needs all "
        "of that axis in memory.",
    .params =
        (const clf_param[]){
            MAP_PARAMS,
            METHOD_PARAM,
            CONSTANT_BORDER_PARAMS,
            {0},
        },
    .inputs = any_input,
    .configure = configure_warp,
    .variants = VARIANTS(record_warp),
    .reference = reference,
    .examples =
        (const clf_example[]){
            {.args = "matrix=0.9,0.2,-3/-0.1,1.1,2.5"},
            {.args = "matrix=0.5,0.25,-4/-0.5,1.5,0 size=70,50 method=nearest"},
            {.args = "matrix=0.8,0.1,0.3,0/0,1.2,-0.2,1/0.05,0.1,0.7,-1", .rank = 3},
            {.args = "matrix=1.2,0.1,-0.3/-0.2,0.7,0.4 method=spline"},
            {0},
        },
};

const clf_filter rotate_filter = {
    .name = "rotate",
    .summary = "Turns the image about its centre",
    .notes =
        "The result is that of SciPy's `rotate`, whose `reshape` is `expand` here, with the "
        "methods and borders of `warp`, and NaN "
        "and infinity spread as they do there. A positive angle turns a picture anticlockwise. A "
        "turn about y or x does that to the picture whose rows are the slices. A multiple of 90 "
        "degrees copies samples exactly, unless it keeps the size of an image whose sides differ "
        "by an odd number. The turn counts in samples, whatever their spacing.",
    .params =
        (const clf_param[]){
            {.name = "degrees", .type = CLF_PARAM_FLOAT, .help = "the angle"},
            {.name = "axis",
             .type = CLF_PARAM_CHOICE,
             .help = "the axis to turn about",
             .fallback = "z",
             .choices = "x|y|z"},
            {.name = "expand",
             .type = CLF_PARAM_BOOL,
             .help = "change the size to hold the whole turned image",
             .fallback = "false"},
            METHOD_PARAM,
            CONSTANT_BORDER_PARAMS,
            {0},
        },
    .inputs = any_input,
    .configure = configure_rotate,
    .variants = VARIANTS(record_warp),
    .reference = reference,
    .examples =
        (const clf_example[]){
            {.args = "degrees=30"},
            {.args = "degrees=90 expand=true"},
            {.args = "degrees=-20 axis=y method=nearest", .rank = 3},
            {.args = "degrees=10 axis=x method=spline", .rank = 3},
            {0},
        },
};
