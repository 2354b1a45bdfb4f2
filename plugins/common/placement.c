/* Works out an output's spacing, origin and transforms, and what stays of a camera's metadata. */
#include "placement.h"

#include <clfilter/colour.h>

#include <math.h>
#include <string.h>

bool follows_axes(const affine *to_input, int source[CLF_AXES])
{
    unsigned followed = 0;
    int count = 0;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        source[axis] = -1;
        for (int row = 0; row < CLF_AXES; row++) {
            if (to_input->at[row][axis] == 0)
                continue;
            source[axis] = row;
            followed |= 1u << row;
            count++;
        }
        if (source[axis] < 0)
            return false;
    }
    return count == CLF_AXES && followed == (1u << CLF_AXES) - 1;
}

bool only_moves_samples(const affine *to_input)
{
    int source[CLF_AXES];
    bool moves = follows_axes(to_input, source);
    for (int axis = 0; moves && axis < CLF_AXES; axis++) {
        const double *row = to_input->at[source[axis]];
        moves = fabs(row[axis]) == 1 && row[OFFSET_COLUMN] == floor(row[OFFSET_COLUMN]);
    }
    return moves;
}

/* ---- Spacing, origin and transforms ------------------------------------------------------- */

static double step_of(const clf_shape *shape, int axis)
{
    return shape->spacing[axis] != 0 ? shape->spacing[axis] : 1;
}

/* Returns the distance between the output's samples along an axis, or 0 if that is unknown. */
static double spacing_along(const clf_shape *in, const affine *to_input, int axis)
{
    double length = 0;
    for (int row = 0; row < CLF_AXES; row++) {
        if (to_input->at[row][axis] != 0 && in->spacing[row] == 0)
            return 0;
        length = hypot(length, to_input->at[row][axis] * in->spacing[row]);
    }
    return length;
}

/* Returns the origin of an output's axis that runs along the input's axis `source`. A reversed axis
 * keeps its range of coordinates. */
static double origin_along(const clf_stage *stage, const affine *to_input, int axis, int source)
{
    const clf_shape *in = stage->in[0];
    const double step = to_input->at[source][axis];
    const double lowest = to_input->at[source][OFFSET_COLUMN] +
                          fmin(0, step * (double)(stage->out[0]->extent[axis] - 1));
    if (in->spacing[source] != 0)
        return in->origin[source] + lowest * in->spacing[source];
    /* Without a spacing, the origin counts the image's own pixels from a corner, as EXR does. */
    return (in->origin[source] + (lowest - (fabs(step) - 1) / 2)) / fabs(step);
}

/* Returns the map that applies `second` to the result of `first`. */
static affine chained(const affine *first, const affine *second)
{
    affine both = {0};
    for (int row = 0; row < CLF_AXES; row++) {
        both.at[row][OFFSET_COLUMN] = second->at[row][OFFSET_COLUMN];
        for (int column = 0; column < AFFINE_COLUMNS; column++)
            for (int k = 0; k < CLF_AXES; k++)
                both.at[row][column] += second->at[row][k] * first->at[k][column];
    }
    return both;
}

/* Returns the map from the output's coordinates, origin + index * spacing, to the input's. */
static affine coordinate_change(const clf_stage *stage, const affine *to_input)
{
    const clf_shape *in = stage->in[0], *out = stage->out[0];
    affine change;
    for (int row = 0; row < CLF_AXES; row++) {
        double *to = change.at[row];
        to[OFFSET_COLUMN] = in->origin[row] + to_input->at[row][OFFSET_COLUMN] * step_of(in, row);
        for (int axis = 0; axis < CLF_AXES; axis++) {
            to[axis] = to_input->at[row][axis] * step_of(in, row) / step_of(out, axis);
            to[OFFSET_COLUMN] -= to[axis] * out->origin[axis];
        }
    }
    return change;
}

/* Updates an entry that maps the image's coordinates to somewhere else. If the input lacks the
 * entry, `fallback` stands for it, unless that is NULL. */
static void move_transform(clf_stage *stage, const char *name, const affine *change,
                           const affine *fallback)
{
    size_t bytes;
    const affine *given = clf_input_metadata(stage, 0, name, &bytes);
    if (!given || bytes != sizeof *given)
        given = fallback;
    if (!given)
        return;
    const affine moved = chained(change, given);
    clf_output_metadata(stage, 0, name, &moved, sizeof moved);
}

/* ---- A camera's metadata ------------------------------------------------------------------ */

bool drop_entry(clf_stage *stage, const char *name)
{
    clf_output_metadata(stage, 0, name, NULL, 0);
    return clf_input_metadata(stage, 0, name, NULL) != NULL;
}

void forget_camera(clf_stage *stage)
{
    static const char *const entries[] = {
        CLF_BLACK_LEVEL,   CLF_WHITE_LEVEL,  CLF_WHITE_BALANCE,
        CLF_CAMERA_MATRIX, CLF_SIGNAL_RANGE, CLF_BASELINE_EXPOSURE,
        CLF_DEFAULT_CROP,  CLF_MOSAIC_MAPS,  CLF_COLOUR_MAPS};
    for (size_t i = 0; i < CLF_COUNT(entries); i++)
        clf_output_metadata(stage, 0, entries[i], NULL, 0);
}

/* Finds the Bayer pattern of the moved samples. As in `crop`, an image of one channel without a
 * pattern may still be a mosaic, and counts as having the default pattern of `demosaic`. */
static void move_bayer_pattern(clf_stage *stage, const affine *to_input)
{
    const bool keeps_slices = fabs(to_input->at[CLF_Z][CLF_Z]) == 1;
    if (!only_moves_samples(to_input) || !keeps_slices) {
        drop_entry(stage, CLF_BAYER_PATTERN);
        return;
    }
    const char *pattern = clf_input_metadata(stage, 0, CLF_BAYER_PATTERN, NULL);
    if (!pattern && stage->in[0]->channels == 1)
        pattern = "rggb";
    if (!pattern || strlen(pattern) != 4)
        return;
    char moved[5] = {0};
    for (int i = 0; i < 4; i++) {
        const int x = i % 2, y = i / 2;
        int64_t parity[2];
        for (int axis = CLF_X; axis <= CLF_Y; axis++) {
            const double *row = to_input->at[axis];
            parity[axis] =
                clf_modulo(llround(row[CLF_X] * x + row[CLF_Y] * y + row[OFFSET_COLUMN]), 2);
        }
        moved[i] = pattern[parity[CLF_X] + 2 * parity[CLF_Y]];
    }
    if (strcmp(moved, pattern) != 0)
        clf_output_metadata(stage, 0, CLF_BAYER_PATTERN, moved, sizeof moved);
}

/* These entries give positions in the camera's frame, and can follow only a shift of the origin. */
static void drop_camera_frame(clf_stage *stage)
{
    bool had_any = drop_entry(stage, CLF_DEFAULT_CROP);
    had_any |= drop_entry(stage, CLF_MOSAIC_MAPS);
    had_any |= drop_entry(stage, CLF_COLOUR_MAPS);
    if (had_any)
        clf_warn(stage, "the camera's gain maps and default crop no longer fit the image, and are "
                        "dropped; to apply them, put 'develop !' before it");
}

/* ---- All together ------------------------------------------------------------------------- */

static bool only_shifts(const affine *to_input)
{
    bool shifts = only_moves_samples(to_input);
    for (int axis = 0; axis < CLF_AXES; axis++)
        shifts &= to_input->at[axis][axis] == 1;
    return shifts;
}

void move_metadata(clf_stage *stage, const affine *to_input)
{
    const clf_shape *in = stage->in[0];
    clf_shape *out = stage->out[0];
    int source[CLF_AXES];
    const bool is_upright = follows_axes(to_input, source);
    for (int axis = 0; axis < CLF_AXES; axis++) {
        out->spacing[axis] = spacing_along(in, to_input, axis);
        out->origin[axis] = is_upright ? origin_along(stage, to_input, axis, source[axis])
                                       : in->origin[axis] / step_of(in, axis) * step_of(out, axis);
    }
    move_bayer_pattern(stage, to_input);
    if (only_shifts(to_input))
        return;
    const affine change = coordinate_change(stage, to_input);
    move_transform(stage, CLF_WORLD_TRANSFORM, &change, NULL);
    affine to_pixels = IDENTITY_MAP;
    for (int axis = 0; axis < CLF_AXES; axis++)
        to_pixels.at[axis][axis] = 1 / step_of(in, axis);
    move_transform(stage, CLF_SOURCE_TRANSFORM, &change, &to_pixels);
    drop_camera_frame(stage);
}
