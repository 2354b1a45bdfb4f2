/* Reads a DNG's lists of opcodes, which are the corrections that its camera asks for.
 *
 * A list is a count followed by opcodes, and is always big-endian. An opcode is its number, the
 * version of DNG that brought it, flags, and the size of its parameters, followed by those. The
 * opcodes that add to or multiply an area's samples become maps.
 */
#include "io/camera/sensor.h"

#include <math.h>
#include <stdio.h>

enum { GAIN_MAP = 9, DELTA_PER_ROW, DELTA_PER_COLUMN, SCALE_PER_ROW, SCALE_PER_COLUMN };
enum { IS_OPTIONAL = 1 };

static const char *const opcode_names[] = {[1] = "WarpRectilinear",
                                           "WarpFisheye",
                                           "FixVignetteRadial",
                                           "FixBadPixelsConstant",
                                           "FixBadPixelsList",
                                           "TrimBounds",
                                           "MapTable",
                                           "MapPolynomial",
                                           "GainMap",
                                           "DeltaPerRow",
                                           "DeltaPerColumn",
                                           "ScalePerRow",
                                           "ScalePerColumn",
                                           "WarpRectilinear2"};

/* ---- Numbers ------------------------------------------------------------------------------ */

/* Reading past the end gives zeros, and sets `is_short`. */
typedef struct cursor {
    const uint8_t *at;
    size_t left;
    bool is_short;
} cursor;

static cursor take_bytes(cursor *from, size_t count)
{
    from->is_short |= count > from->left;
    if (from->is_short)
        return (cursor){.is_short = true};
    const cursor taken = {.at = from->at, .left = count};
    from->at += count;
    from->left -= count;
    return taken;
}

static uint64_t take_unsigned(cursor *from, size_t bytes)
{
    const cursor taken = take_bytes(from, bytes);
    return unsigned_from_bytes(taken.at, taken.left, true);
}

static uint32_t take_long(cursor *from)
{
    return (uint32_t)take_unsigned(from, sizeof(uint32_t));
}

static double take_double(cursor *from)
{
    double number;
    const uint64_t bits = take_unsigned(from, sizeof bits);
    memcpy(&number, &bits, sizeof number);
    return number;
}

/* Returns `count` floats, each multiplied by `scale`, or NULL if they are missing. The count is a
 * double because it may be a product of any numbers in the file. */
static const double *take_floats(sensor *s, cursor *from, double count, double scale)
{
    if (from->is_short || count < 1 || count * sizeof(float) > (double)from->left)
        return NULL;
    double *values = sensor_allocate(s, (int64_t)count, sizeof *values);
    for (int64_t i = 0; values && i < (int64_t)count; i++) {
        float number;
        const uint32_t bits = take_long(from);
        memcpy(&number, &bits, sizeof number);
        values[i] = number * scale;
    }
    return values;
}

/* ---- Maps --------------------------------------------------------------------------------- */

/* This is an opcode that changes a grid of sites in some planes. Its values may have planes too, of
 * which the last serves all the later planes of the image. */
typedef struct area_opcode {
    clf_map map;
    int64_t first_plane, planes, value_planes;
    const double *values;
} area_opcode;

/* Reads the area, which stands for the whole image if it is empty. Pairs have y before x. */
static area_opcode take_area(const sensor *s, cursor *from)
{
    area_opcode op = {.value_planes = 1};
    clf_map_axis *axes = op.map.axes;
    for (int axis = CLF_Y; axis >= CLF_X; axis--) {
        axes[axis] = whole_axis(s, axis, 1);
        axes[axis].first = (int32_t)take_long(from);
    }
    for (int axis = CLF_Y; axis >= CLF_X; axis--)
        axes[axis].end = (int32_t)take_long(from);
    if (axes[CLF_X].first >= axes[CLF_X].end || axes[CLF_Y].first >= axes[CLF_Y].end)
        for (int axis = 0; axis < MOSAIC_AXES; axis++)
            axes[axis] = whole_axis(s, axis, 1);
    op.first_plane = take_long(from);
    op.planes = take_long(from);
    for (int axis = CLF_Y; axis >= CLF_X; axis--)
        axes[axis].pitch = take_long(from);
    return op;
}

/* The grid of a gain map is given in shares of the whole active area, in which the centre of the
 * first site lies half a site from the edge. */
static void take_gain_map(sensor *s, cursor *from, area_opcode *op)
{
    clf_map_axis *axes = op->map.axes;
    for (int axis = CLF_Y; axis >= CLF_X; axis--)
        axes[axis].points = take_long(from);
    for (int axis = CLF_Y; axis >= CLF_X; axis--) {
        const double spacing = take_double(from) * (double)s->layout.active[axis];
        axes[axis].spacing = axes[axis].points > 1 ? spacing : 1;
    }
    for (int axis = CLF_Y; axis >= CLF_X; axis--) {
        const double origin = take_double(from) * (double)s->layout.active[axis] - 0.5;
        axes[axis].origin = axes[axis].points > 1 ? origin : 0;
    }
    op->map.operation = CLF_MAP_MULTIPLY;
    op->value_planes = take_long(from);
    op->values =
        take_floats(s, from, axes[CLF_X].points * axes[CLF_Y].points * (double)op->value_planes, 1);
}

/* Reads a delta or a factor for each of the area's rows or columns. */
static void take_lines(sensor *s, cursor *from, uint32_t id, area_opcode *op)
{
    const bool adds = id == DELTA_PER_ROW || id == DELTA_PER_COLUMN;
    clf_map_axis *axis = &op->map.axes[id == DELTA_PER_ROW || id == SCALE_PER_ROW ? CLF_Y : CLF_X];
    axis->points = take_long(from);
    axis->origin = axis->first;
    axis->spacing = axis->pitch;
    op->map.operation = adds ? CLF_MAP_ADD : CLF_MAP_MULTIPLY;
    const double distance = s->white - s->black[GREEN];
    if (distance > 0 && axis->points * axis->pitch >= axis->end - axis->first)
        op->values = take_floats(s, from, axis->points, adds ? s->range / distance : 1);
}

/* Adds a map for each plane that the opcode changes. Returns false if it cannot. */
static bool add_maps(sensor *s, opcode_list which, uint32_t id, cursor parameters)
{
    area_opcode op = take_area(s, &parameters);
    if (id == GAIN_MAP)
        take_gain_map(s, &parameters, &op);
    else
        take_lines(s, &parameters, id, &op);
    map_list *list = which == MOSAIC_OPCODES ? &s->mosaic_maps : &s->colour_maps;
    const int64_t end = clf_min(op.first_plane + op.planes, which == MOSAIC_OPCODES ? 1 : COLOURS);
    bool is_added = op.values != NULL;
    for (int64_t plane = op.first_plane; is_added && plane < end; plane++) {
        op.map.channel = (double)plane;
        is_added = sensor_add_map(s, list, op.map, op.values + clf_min(plane, op.value_planes - 1),
                                  op.value_planes);
    }
    return is_added;
}

/* ---- Lists -------------------------------------------------------------------------------- */

static void skip_opcode(sensor *s, opcode_list which, uint32_t id, const char *cause)
{
    const bool is_known = id < CLF_COUNT(opcode_names) && opcode_names[id];
    char step[96];
    snprintf(step, sizeof step, "%s in OpcodeList%d%s",
             is_known ? opcode_names[id] : "an unknown opcode", (int)which + 1, cause);
    sensor_skips(s, step);
}

void read_opcodes(sensor *s, opcode_list which, const uint8_t *bytes, size_t count)
{
    cursor list = {.at = bytes, .left = count};
    for (uint32_t left = take_long(&list); left > 0; left--) {
        const uint32_t id = take_long(&list);
        take_long(&list); /* The version adds nothing to the number. */
        const bool is_required = !(take_long(&list) & IS_OPTIONAL);
        const cursor parameters = take_bytes(&list, take_long(&list));
        if (list.is_short)
            break;
        const bool is_map = id >= GAIN_MAP && id <= SCALE_PER_COLUMN && which != STORED_OPCODES;
        if (is_map && !add_maps(s, which, id, parameters))
            skip_opcode(s, which, id, " (damaged or past the limits)");
        else if (!is_map && is_required)
            skip_opcode(s, which, id, "");
    }
    if (list.is_short)
        sensor_skips(s, "the end of a damaged OpcodeList");
}
