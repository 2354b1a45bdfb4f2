/* Sees to it that the inputs of a stage lie in the same space, whatever its filter is.
 *
 * A further input may be stored flipped or transposed against the first. configure.c then has it
 * turned, by the filter that is flagged for that. Any other difference in a known place is an
 * error. Both apply only to a port that is read position by position, which its reach tells: a
 * convolution's kernel lies in no space.
 *
 * Two images that descend from the same input are never compared. Only the pipeline itself can have
 * moved them apart, as one does that subtracts a crop from another crop.
 */
#include "internal.h"

#include <math.h>

#define WAY_OUT "add --ignore-space"

/* Two spacings that differ by less than this share are the same, but for their files' rounding. */
#define SPACING_ROUNDING 1e-3

static const char axis_letters[] = "xyz";

/* Finds the grids of two images, in one unit. Returns false unless both places are known. */
static bool find_grids(const node *first, const node *other, grid *first_grid, grid *other_grid)
{
    if (!grid_of(&first->shape, first->metadata, first_grid) ||
        !grid_of(&other->shape, other->metadata, other_grid))
        return false;
    *other_grid = grid_in_unit_of(first_grid, *other_grid);
    return true;
}

static bool are_compared(const model_builder *b, const node *first, const node *other)
{
    return other && other->input != first->input && !b->options->ignores_space;
}

/* ---- Turning an input --------------------------------------------------------------------- */

bool find_turn(const model_builder *b, const node *first, const node *other, turn *needed)
{
    grid first_grid, other_grid;
    if (!are_compared(b, first, other) || !find_grids(first, other, &first_grid, &other_grid))
        return false;
    *needed = nearest_turn(&first_grid, &other_grid);
    return !turn_changes_nothing(needed);
}

clf_status bind_turn(model_builder *b, const node *image, const turn *needed, call *use,
                     clf_error *err)
{
    const filter *turner = registry_lookup_flag(b->filters, CLF_FILTER_REORIENTS);
    *use = (call){0};
    if (!turner)
        return CLF_OK;
    double axes[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++)
        axes[axis] = (needed->is_reversed[axis] ? -1 : 1) * (needed->source[axis] + 1);
    const clf_arg arg = {.name = "axes", .numbers = axes, .count = CLF_AXES};
    model *m = b->model;
    return call_bind(use, turner, image->shape.node, &arg, 1, (int)m->nodes.count, &m->named,
                     &m->memory, err);
}

/* A filter that declares no window may read a port position by position all the same, and then that
 * image has the size of the first. */
static bool may_be_read_in_step(const wiring *ports, int port)
{
    return ports->reach[port].access == CLF_ACCESS_WHOLE &&
           same_extents(&ports->in[port]->shape, &ports->in[0]->shape);
}

bool keeps_turn(const stage *trial, int port)
{
    const wiring *ports = &trial->ports;
    grid first, other;
    return ports->reach[port].access == CLF_ACCESS_WINDOW ||
           (may_be_read_in_step(ports, port) &&
            find_grids(ports->in[0], ports->in[port], &first, &other) &&
            !compare_grids(&first, &other, SAMPLE_BY_SAMPLE).kind);
}

void note_turn(const model_builder *b, const stage *s, int port, const turn *done)
{
    bool flips = false, transposes = false;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        flips |= done->is_reversed[axis];
        transposes |= done->source[axis] != axis;
    }
    const char *const *names = b->model->input_names;
    warn(&b->notes, "%s: @%s is %s%s%s to lie as @%s does", s->user_filter->about.name,
         names[s->given[port]->input], flips ? "flipped" : "", flips && transposes ? " and " : "",
         transposes ? "transposed" : "", names[s->given[0]->input]);
}

/* ---- Checking a stage --------------------------------------------------------------------- */

/* Works out from two reaches which samples are read together. */
static pairing pairing_of(const clf_reach *first, const clf_reach *other)
{
    pairing paired = *SAMPLE_BY_SAMPLE;
    if (first->access != CLF_ACCESS_WINDOW || other->access != CLF_ACCESS_WINDOW)
        return paired;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const double scale = (double)first->step[axis] / (double)first->divisor[axis] *
                             (double)other->divisor[axis] / (double)other->step[axis];
        paired.scale[axis] = scale;
        paired.shift[axis] =
            (double)first->offset[axis] - (double)other->offset[axis] * scale + (scale - 1) / 2;
    }
    return paired;
}

static void describe_mismatch(mismatch found, clf_error *cause)
{
    const char letter = axis_letters[found.axis];
    if (found.kind == ROTATED)
        clf_error_set(cause, CLF_OK, "its %c axis is rotated by %.3g degrees", letter,
                      found.amount);
    else if (found.kind == OTHER_SPACING)
        clf_error_set(cause, CLF_OK, "its spacing along %c is %.6g times as large", letter,
                      found.amount);
    else
        clf_error_set(cause, CLF_OK, "its origin is off by %.3g along %c, counted in samples",
                      found.amount, letter);
}

/* Compares what is known of two images of which one has no place in the world. */
static mismatch compare_unplaced(const model *m, const node *first, const node *other,
                                 const pairing *paired)
{
    const char *first_unit = clf_metadata_get(first->metadata, CLF_SPACING_UNIT, NULL);
    const char *other_unit = clf_metadata_get(other->metadata, CLF_SPACING_UNIT, NULL);
    const bool can_compare_units = (metres_in(first_unit) > 0) == (metres_in(other_unit) > 0);
    const affine a = image_coordinates(&first->shape), b = image_coordinates(&other->shape);
    for (int axis = 0; axis < CLF_AXES; axis++) {
        if (other->shape.extent[axis] == 1 || first->shape.extent[axis] == 1)
            continue;
        const double ratio = b.at[axis][axis] * length_factor(other_unit, first_unit) /
                             a.at[axis][axis] / paired->scale[axis];
        if (first->shape.spacing[axis] != 0 && other->shape.spacing[axis] != 0 &&
            can_compare_units && fabs(ratio - 1) > SPACING_ROUNDING)
            return (mismatch){OTHER_SPACING, axis, ratio};
        /* An origin of 0 may just be unknown, so only an input that came with another is evidence,
         * as an EXR with a data window is. */
        const bool has_stated_origin = m->inputs[first->input]->shape.origin[axis] != 0 ||
                                       m->inputs[other->input]->shape.origin[axis] != 0;
        const double shift = b.at[axis][OFFSET_COLUMN] / b.at[axis][axis] * paired->scale[axis] -
                             a.at[axis][OFFSET_COLUMN] / a.at[axis][axis] - paired->shift[axis];
        if (has_stated_origin && fabs(shift) > paired->scale[axis] / 2)
            return (mismatch){OTHER_ORIGIN, axis, shift};
    }
    return (mismatch){NO_MISMATCH};
}

static void check_port(model_builder *b, plugin_call *pc, int port)
{
    const wiring *ports = &pc->stage->ports;
    const node *first = ports->in[0], *other = ports->in[port];
    const pairing paired = pairing_of(&ports->reach[0], &ports->reach[port]);
    grid first_grid, other_grid;
    const bool are_placed = find_grids(first, other, &first_grid, &other_grid);
    const mismatch found = are_placed ? compare_grids(&first_grid, &other_grid, &paired)
                                      : compare_unplaced(b->model, first, other, &paired);
    if (!found.kind)
        return;
    clf_error cause;
    describe_mismatch(found, &cause);
    const char *first_name = b->model->input_names[first->input];
    const char *other_name = b->model->input_names[other->input];
    if (are_placed && ports->reach[port].access == CLF_ACCESS_WINDOW) {
        plugin_call_fail(pc, CLF_ERROR_IMAGE,
                         "@%s does not lie in the space of @%s: %s. Resample it, or " WAY_OUT
                         " to pair the samples as they are stored",
                         other_name, first_name, cause.message);
    } else if (!b->has_warned[first->input][other->input]) {
        b->has_warned[first->input][other->input] = true;
        clf_warn(&pc->api,
                 "@%s may not lie in the space of @%s: %s. The samples are paired as they are "
                 "stored; if that is right, " WAY_OUT,
                 other_name, first_name, cause.message);
    }
}

void check_same_space(model_builder *b, plugin_call *pc, bool forwards)
{
    const wiring *ports = &pc->stage->ports;
    plugin_data *plugins = b->model->plugins;
    for (int port = 1; port < ports->input_count && !plugin_call_has_failed(pc); port++) {
        if (!are_compared(b, ports->in[0], ports->in[port]) ||
            ports->reach[port].access == CLF_ACCESS_VALUES)
            continue;
        /* Inputs that lie elsewhere may need another turn, and so another model. */
        if (!note_metadata_use(plugins, CLF_WORLD_TRANSFORM) ||
            !note_metadata_use(plugins, CLF_SPACING_UNIT))
            plugin_call_fail(pc, CLF_ERROR_MEMORY, "out of host memory");
        /* A stage that forwards its outputs reads nothing itself. */
        const bool is_read_in_step = ports->reach[port].access == CLF_ACCESS_WINDOW ||
                                     (may_be_read_in_step(ports, port) && !forwards);
        const bool filter_turns = reach_turns(&ports->reach[0]) || reach_turns(&ports->reach[port]);
        if (is_read_in_step && !filter_turns && !b->is_trial)
            check_port(b, pc, port);
    }
}
