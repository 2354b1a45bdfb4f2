/* Makes a stage's footprint from its radius and shape, or from a matrix or an image. */
#include "morphology.h"

#include "common/spacing.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_CHORDS = 1 << 18 };

/* These follow the order of the choices of `shape`. */
enum { BOX, BALL };

/* A pixel that lies exactly on a shape's surface belongs to it, so a radius grows by the share that
 * rounding may have taken from it. Files often hold their spacing as a 32-bit float. */
#define SLACK          1e-14
#define PHYSICAL_SLACK 2e-7

/* Collects chords. It only counts them if `chords` is NULL. */
static void add_chord(footprint *shape, int64_t x, int64_t y, int64_t z, int64_t length)
{
    if (shape->chords)
        shape->chords[shape->chord_count] =
            (chord){{(int32_t)x, (int32_t)y, (int32_t)z}, (int32_t)length};
    shape->chord_count++;
}

static double squared_ratio(int64_t offset, double radius)
{
    return offset ? pow((double)offset / radius, 2) : 0;
}

/* Adds the chords of the part of a ball that lies within the footprint's bounds. */
static void add_ball(footprint *shape, const double radius[CLF_AXES])
{
    const int64_t *first = shape->bounds.origin;
    for (int64_t z = first[CLF_Z]; z <= -first[CLF_Z] && shape->chord_count <= MAX_CHORDS; z++) {
        for (int64_t y = first[CLF_Y]; y <= -first[CLF_Y]; y++) {
            const double rest =
                1 - squared_ratio(z, radius[CLF_Z]) - squared_ratio(y, radius[CLF_Y]);
            if (rest < 0)
                continue;
            const int64_t half = (int64_t)fmin(radius[CLF_X] * sqrt(rest), (double)-first[CLF_X]);
            add_chord(shape, -half, y, z, 2 * half + 1);
        }
    }
}

/* Adds the runs of samples that are not 0. The samples fill the footprint's bounds. */
static void add_runs(footprint *shape, const double *samples)
{
    const int64_t *first = shape->bounds.origin, *extent = shape->bounds.extent;
    for (int64_t row = 0; row < extent[CLF_Y] * extent[CLF_Z]; row++, samples += extent[CLF_X]) {
        for (int64_t x = 0; x < extent[CLF_X]; x++) {
            const int64_t start = x;
            while (x < extent[CLF_X] && samples[x] != 0)
                x++;
            if (x > start)
                add_chord(shape, first[CLF_X] + start, first[CLF_Y] + row % extent[CLF_Y],
                          first[CLF_Z] + row / extent[CLF_Y], x - start);
        }
    }
}

/* Checks the number of chords that have been counted. Returns false after failing the stage. */
static bool check_count(const clf_stage *stage, const footprint *shape)
{
    if (shape->chord_count == 0)
        clf_fail(stage, CLF_ERROR_USAGE, "the footprint is empty, because all its samples are 0");
    else if (shape->chord_count > MAX_CHORDS)
        clf_fail(stage, CLF_ERROR_USAGE,
                 "the footprint is past the limit of %d runs along x; make it smaller, or use "
                 "radius= with shape=box",
                 MAX_CHORDS);
    return shape->chord_count > 0 && shape->chord_count <= MAX_CHORDS;
}

/* Makes room on the heap for `count` chords. Returns false after failing the stage. */
static bool reserve_chords(const clf_stage *stage, footprint *shape, size_t count)
{
    shape->chord_count = 0;
    shape->chords = calloc(count + 1, sizeof *shape->chords);
    if (!shape->chords)
        clf_fail(stage, CLF_ERROR_MEMORY, "out of host memory");
    return shape->chords != NULL;
}

int64_t count_pixels(const footprint *shape)
{
    if (shape->is_box)
        return clf_volume(shape->bounds.extent);
    int64_t pixels = 0;
    for (size_t i = 0; i < shape->chord_count; i++)
        pixels += shape->chords[i].length;
    return pixels;
}

/* Gives the radius in pixels, and the bounds of a box or ball with that radius.
 *
 * Whatever the border, an offset longer than the image leads to a sample that a shorter one reaches
 * too. The bounds leave such offsets out, so a huge radius costs no more than one that just covers
 * the image. */
static clf_box read_radius(const clf_stage *stage, double radius[CLF_AXES])
{
    const double slack = clf_number(stage, "physical") != 0 ? PHYSICAL_SLACK : SLACK;
    const bool has_constant = clf_stage_border(stage).mode == CLF_CONSTANT;
    clf_box bounds;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        radius[axis] = length_in_samples(stage, "radius", axis) * (1 + slack);
        const int64_t longest = stage->in[0]->extent[axis] - 1 + has_constant;
        const int64_t reach = (int64_t)fmin(radius[axis], (double)longest);
        bounds.origin[axis] = -reach;
        bounds.extent[axis] = 2 * reach + 1;
    }
    return bounds;
}

/* Returns the bounds of a matrix or an image, which is centred as in SciPy. */
static clf_box centred(const int64_t extent[CLF_AXES])
{
    clf_box bounds;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        bounds.origin[axis] = -(extent[axis] / 2);
        bounds.extent[axis] = extent[axis];
    }
    return bounds;
}

/* Returns whether the parameters name one footprint, and fails the stage if they do not. */
static bool check_choice(const clf_stage *stage, bool has_footprint)
{
    const bool has_radius = clf_param_value(stage, "radius")->given;
    const bool has_options =
        clf_number(stage, "shape") != BOX || clf_number(stage, "physical") != 0;
    if (has_radius == has_footprint)
        clf_fail(stage, CLF_ERROR_USAGE, "give either radius or footprint");
    else if (has_footprint && has_options)
        clf_fail(stage, CLF_ERROR_USAGE, "shape and physical go with radius, not with footprint");
    else
        return true;
    return false;
}

bool configure_footprint(const clf_stage *stage, morphology *m)
{
    const clf_value *matrix = clf_param_value(stage, "footprint");
    footprint *shape = &m->shape;
    m->has_image = stage->in[FOOTPRINT_PORT]->type != 0;
    if (!check_choice(stage, m->has_image || matrix->given))
        return false;
    if (m->has_image || matrix->given) {
        shape->bounds = centred(m->has_image ? stage->in[FOOTPRINT_PORT]->extent : matrix->extent);
        if (m->has_image)
            return true;
        add_runs(shape, matrix->list);
        return check_count(stage, shape);
    }
    double radius[CLF_AXES];
    shape->bounds = read_radius(stage, radius);
    shape->is_box = clf_number(stage, "shape") == BOX;
    shape->is_ball = !shape->is_box;
    if (shape->is_box)
        return true;
    add_ball(shape, radius);
    return check_count(stage, shape);
}

/* Turns each offset into its opposite, and keeps the chords in order. */
static void reflect(footprint *shape)
{
    for (int axis = 0; axis < CLF_AXES; axis++)
        shape->bounds.origin[axis] = 1 - shape->bounds.origin[axis] - shape->bounds.extent[axis];
    chord *chords = shape->chords;
    for (size_t i = 0; i < shape->chord_count; i++) {
        const int32_t *start = chords[i].start, length = chords[i].length;
        chords[i] = (chord){{1 - start[CLF_X] - length, -start[CLF_Y], -start[CLF_Z]}, length};
    }
    for (size_t i = 0; i < shape->chord_count / 2; i++) {
        const chord moved = chords[i];
        chords[i] = chords[shape->chord_count - 1 - i];
        chords[shape->chord_count - 1 - i] = moved;
    }
}

bool make_footprint(const clf_stage *stage, const double *image, bool dilates, footprint *made)
{
    const morphology *m = stage->state;
    *made = m->shape;
    if (made->is_box)
        return true;
    if (m->has_image)
        add_runs(made, image);
    if (!check_count(stage, made) || !reserve_chords(stage, made, made->chord_count))
        return false;
    if (made->is_ball) {
        double radius[CLF_AXES];
        read_radius(stage, radius);
        add_ball(made, radius);
    } else {
        add_runs(made, m->has_image ? image : clf_param_value(stage, "footprint")->list);
    }
    made->is_box = count_pixels(made) == clf_volume(made->bounds.extent);
    if (dilates)
        reflect(made);
    return true;
}

bool make_box_footprint(const clf_stage *stage, clf_box bounds, footprint *made)
{
    const int64_t *first = bounds.origin, *extent = bounds.extent;
    *made = (footprint){.bounds = bounds, .is_box = true};
    if (!reserve_chords(stage, made, (size_t)(extent[CLF_Y] * extent[CLF_Z])))
        return false;
    for (int64_t z = 0; z < extent[CLF_Z]; z++)
        for (int64_t y = 0; y < extent[CLF_Y]; y++)
            add_chord(made, first[CLF_X], first[CLF_Y] + y, first[CLF_Z] + z, extent[CLF_X]);
    return true;
}

clf_box line_of(clf_box bounds, int axis)
{
    clf_box line = {{0, 0, 0}, {1, 1, 1}};
    line.origin[axis] = bounds.origin[axis];
    line.extent[axis] = bounds.extent[axis];
    return line;
}
