/* Finds the roles of a value's dimensions, and the rearrangement that brings it into a frame. */
#include "frames.h"

#include <string.h>

/* A rearrangement's table has at most so many entries. That serves any pixel shuffle. One that
 * moved samples across the whole image would need an entry for each, and could not be tiled. */
enum { MAX_PICKS = 1 << 18 };

static const char UNEVEN[] = "it cuts the image's rows or channels into unequal parts";

/* Returns whether a factor takes the longest steps along its axis of space, and so is the one that
 * grows with the image. */
static bool is_leading(const importer *imp, const value *v, factor f)
{
    return f.axis < CLF_AXES && f.size * f.stride == tensor_of(imp->net, v->tensor)->extent[f.axis];
}

bool has_shrunk_to_one(const importer *imp, int tensor, int axis)
{
    const operation *op = tensor_of(imp->net, tensor);
    return op->extent[axis] == 1 && op->step[axis] > 0;
}

int dimension_with(const frame *f, int role)
{
    for (int d = 0; d < f->shape.rank; d++)
        if (f->roles[d] == role)
            return d;
    return -1;
}

int64_t extent_of(const frame *f, int role)
{
    int64_t extent = 1;
    for (int d = 0; d < f->shape.rank; d++)
        extent *= f->roles[d] == role ? f->shape.at[d] : 1;
    return extent;
}

/* Returns the axis that a dimension is known to have, or that its first factor leads. */
static int role_in(const importer *imp, const value *v, const factors_by_dimension *split, int d)
{
    if (v->has_roles)
        return v->roles[d];
    const factor *first = &split->at[split->first[d]];
    return v->shape.at[d] > 1 && is_leading(imp, v, *first) ? first->axis : CHANNELS;
}

/* Gives each dimension outside `kept` the axis that it has in an image, if that is free. */
static void follow_factors(importer *imp, frame *f, const value *v, dimension_set kept)
{
    factors_by_dimension split;
    if (!is_image(v) || v->shape.rank != f->shape.rank || !split_factors(v, &split))
        return;
    for (int d = 0; d < f->shape.rank; d++) {
        const int role = role_in(imp, v, &split, d);
        if (!has_dimension(kept, d) && f->roles[d] == CHANNELS && dimension_with(f, role) < 0)
            f->roles[d] = role;
    }
}

void adopt_roles(importer *imp, frame *f, const value *other)
{
    follow_factors(imp, f, other, 0);
}

frame frame_of(importer *imp, const value *v, dimension_set spatial, dimension_set channels)
{
    frame f = {v->shape};
    for (int d = 0; d < MAX_RANK; d++)
        f.roles[d] = CHANNELS;
    follow_factors(imp, &f, v, channels);
    for (int d = f.shape.rank - 1, axis = CLF_X; d >= 0; d--) {
        if (!has_dimension(spatial, d) || f.roles[d] != CHANNELS)
            continue;
        while (axis < imp->axis_count && dimension_with(&f, axis) >= 0)
            axis++;
        if (axis < imp->axis_count)
            f.roles[d] = axis;
        else
            network_fail(imp->net, CLF_ERROR_FILE, "it works along more axes than the input has");
    }
    return f;
}

dimensions untangled_shape(importer *imp, const value *v, int origins[MAX_RANK])
{
    factors_by_dimension split;
    dimensions shape = {0};
    if (!split_factors(v, &split))
        network_fail(imp->net, CLF_ERROR_FILE, "%s", UNEVEN);
    for (int d = 0; !imp->net->status && d < v->shape.rank; d++) {
        int i = split.first[d];
        do {
            if (shape.rank == MAX_RANK)
                return REFUSE(imp->net, "it needs more than %d dimensions", MAX_RANK).shape;
            int64_t size = 1;
            for (const int first = i; i < split.first[d + 1] && (i == first || v->has_roles ||
                                                                 !is_leading(imp, v, split.at[i]));
                 i++)
                size *= split.at[i].size;
            origins[shape.rank] = d;
            shape.at[shape.rank++] = size;
        } while (i < split.first[d + 1]);
    }
    return shape;
}

/* Returns whether untangled_shape would change an image's shape, or fail. */
static bool is_tangled(const importer *imp, const value *v)
{
    factors_by_dimension split;
    if (!split_factors(v, &split))
        return true;
    for (int d = 0; d < v->shape.rank; d++)
        for (int i = split.first[d] + 1; i < split.first[d + 1]; i++)
            if (is_leading(imp, v, split.at[i]))
                return true;
    return false;
}

void settle_roles(importer *imp, int number)
{
    value *v = &imp->values[number];
    const value *large = imp->large_values ? &imp->large_values[number] : NULL;
    v->has_roles = false;
    if (imp->net->status || !v->type || !is_image(v))
        return;
    const bool is_known = large && large->has_roles && large->shape.rank == v->shape.rank;
    const frame own = frame_of(imp, v, 0, 0);
    memcpy(v->roles, is_known ? large->roles : own.roles, sizeof v->roles);
    v->has_roles = is_known || (!large && !is_tangled(imp, v));
}

/* ---- From values to tensors --------------------------------------------------------------- */

/* The factors of all dimensions that have one role. */
typedef struct factor_list {
    factor at[MAX_FACTORS + MAX_RANK];
    int count;
} factor_list;

static bool list_by_role(importer *imp, const value *v, const frame *f, factor_list *lists)
{
    factors_by_dimension split;
    if (!split_factors(v, &split))
        network_fail(imp->net, CLF_ERROR_FILE, "%s", UNEVEN);
    for (int d = 0; !imp->net->status && d < f->shape.rank; d++)
        for (int i = split.first[d]; i < split.first[d + 1]; i++)
            append_factor(lists[f->roles[d]].at, &lists[f->roles[d]].count, split.at[i]);
    return !imp->net->status;
}

static bool only_repeats(const factor_list *list)
{
    return list->count == 0 || (list->count == 1 && list->at[0].axis == REPEATS);
}

/* Sets a source's blocks along an axis, and leaves in `list` only the factors within a block. */
static void find_blocks(importer *imp, const value *v, int axis, factor_list *list,
                        tensor_source *s)
{
    const int64_t extent = tensor_of(imp->net, v->tensor)->extent[axis];
    if (list->count && list->at[0].axis == axis && is_leading(imp, v, list->at[0])) {
        s->down[axis] = list->at[0].stride;
        list->at[0].size = 1;
    } else if (list->count && only_repeats(list) && extent == 1) {
        s->down[axis] = 0;
        list->count = 0;
        imp->is_bound_to_size |= has_shrunk_to_one(imp, v->tensor, axis);
    } else {
        /* The whole axis is one block. */
        s->down[axis] = extent;
        imp->is_bound_to_size |=
            extent > 1 || (list->count && has_shrunk_to_one(imp, v->tensor, axis));
    }
    for (int i = 0; i < list->count; i++)
        s->up[axis] *= list->at[i].size;
}

static bool repeats_in_block(const factor_list *list)
{
    for (int i = 0; i < list->count; i++)
        if (list->at[i].size > 1 && list->at[i].axis != REPEATS)
            return false;
    return true;
}

static void make_picks(importer *imp, const factor_list *lists, tensor_source *s)
{
    const int64_t count = clf_volume(s->up) * s->channels;
    if (count > MAX_PICKS || s->channels > MAX_CHANNELS)
        network_fail(imp->net, CLF_ERROR_FILE,
                     "it moves samples across the whole image, or turns its axes into channels");
    pick *picks = network_allocate(imp->net, count, sizeof *picks);
    for (int64_t i = 0; picks && i < count; i++) {
        int64_t position[REPEATS + 1] = {0}, pixel = i / s->channels;
        locate(lists[CHANNELS].at, lists[CHANNELS].count, i % s->channels, position);
        for (int axis = 0; axis < CLF_AXES; pixel /= s->up[axis++])
            locate(lists[axis].at, lists[axis].count, pixel % s->up[axis], position);
        picks[i] =
            (pick){{(int32_t)position[CLF_X], (int32_t)position[CLF_Y], (int32_t)position[CLF_Z]},
                   (int32_t)position[CHANNELS]};
    }
    s->picks = picks;
}

bool require_image(importer *imp, const value *v)
{
    if (!is_image(v))
        network_fail(imp->net, CLF_ERROR_FILE,
                     "it gets a constant, and is supported only on what comes from the image");
    return !imp->net->status;
}

tensor_source source_in(importer *imp, const value *v, const frame *f)
{
    factor_list lists[CHANNELS + 1] = {0};
    if (!require_image(imp, v) || !list_by_role(imp, v, f, lists))
        return plain_source(imp->net, 0);
    tensor_source s = plain_source(imp->net, v->tensor);
    bool needs_picks = false;
    for (int axis = 0; axis < imp->axis_count; axis++) {
        find_blocks(imp, v, axis, &lists[axis], &s);
        needs_picks |= !repeats_in_block(&lists[axis]);
    }
    const factor_list *channels = &lists[CHANNELS];
    const bool keeps_channels = channels->count == 1 && channels->at[0].axis == CHANNELS &&
                                channels->at[0].size == s.channels;
    if (needs_picks || !(keeps_channels || only_repeats(channels))) {
        s.channels = extent_of(f, CHANNELS);
        make_picks(imp, lists, &s);
    } else {
        s.spreads = !keeps_channels && channels->count > 0;
    }
    return s;
}

int add_formula_in(importer *imp, const frame *f, formula steps, const tensor_source *sources,
                   int source_count)
{
    steps.steps = network_copy(imp->net, steps.steps, steps.count, sizeof *steps.steps);
    const int64_t channels = extent_of(f, CHANNELS);
    operation op = {OP_POINTWISE, .source_count = source_count, .pointwise = {steps, channels},
                    .channels = channels};
    for (int i = 0; i < source_count; i++)
        op.sources[i] = sources[i];
    for (int axis = 0; axis < CLF_AXES; axis++)
        op.extent[axis] = extent_of(f, axis);
    return add_operation(imp->net, &op);
}

int tensor_in(importer *imp, const value *v, const frame *f)
{
    const tensor_source s = source_in(imp, v, f);
    if (is_plain(imp->net, &s, extent_of(f, CHANNELS)))
        return s.tensor;
    return add_formula_in(imp, f, (formula){&(formula_step){STEP_LOAD}, 1}, &s, 1);
}

const float *channel_values_in(importer *imp, const value *v, const frame *f)
{
    factor_list lists[CHANNELS + 1] = {0};
    factors_by_dimension split;
    const value own = split_factors(v, &split) ? *v : packed(imp->net, v);
    if (!list_by_role(imp, &own, f, lists))
        return NULL;
    /* Only the places that have elements of their own need comparing, and repeats have none. */
    factor places[CLF_AXES * CLF_COUNT(lists->at)];
    int count = 0;
    int64_t place_count = 1;
    for (const factor_list *list = lists; list < lists + CLF_AXES; list++) {
        for (int i = 0; i < list->count; i++) {
            if (list->at[i].axis != REPEATS) {
                places[count++] = list->at[i];
                place_count *= list->at[i].size;
            }
        }
    }
    const int64_t channels = extent_of(f, CHANNELS);
    float *values = network_allocate(imp->net, channels, sizeof *values);
    if (!values || !network_spend(imp->net, channels * place_count, sizeof *values))
        return NULL;
    for (int64_t i = 0; !imp->net->status && i < channels * place_count; i++) {
        int64_t position[REPEATS + 1] = {0};
        locate(lists[CHANNELS].at, lists[CHANNELS].count, i % channels, position);
        locate(places, count, i / channels, position);
        const float number = (float)stored_element(&own, position[CHANNELS]);
        if (i >= channels && number != values[i % channels])
            network_fail(imp->net, CLF_ERROR_FILE,
                         "it uses a constant that differs from pixel to pixel; make that an input");
        values[i % channels] = number;
    }
    return values;
}

/* ---- From tensors to values --------------------------------------------------------------- */

value image_of(importer *imp, int tensor, frame f)
{
    if (imp->net->status)
        return no_value();
    const operation *op = tensor_of(imp->net, tensor);
    value v = {ONNX_FLOAT, f.shape, .tensor = tensor};
    int64_t channels_left = op->channels;
    for (int d = 0; d < f.shape.rank; d++) {
        const int role = f.roles[d];
        if (role == CHANNELS)
            channels_left /= f.shape.at[d];
        else
            v.shape.at[d] = op->extent[role];
        append_factor(v.factors, &v.factor_count,
                      (factor){role, v.shape.at[d], role == CHANNELS ? channels_left : 1});
    }
    return v;
}
