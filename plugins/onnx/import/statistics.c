/* The operators that sum up along dimensions, and those that normalise. A sum over the channels is
 * local. One over x and y needs the whole image, and becomes the network's moments. */
#include "nodes.h"

#include <math.h>

/* Returns a value with the dimensions `along` behind all others, or undoes that. */
static value sorted_for(importer *imp, value v, dimension_set along, bool undoes)
{
    int order[MAX_RANK], count = 0;
    for (int is_along = 0; is_along < 2; is_along++) {
        for (int d = 0; d < v.shape.rank; d++) {
            if (has_dimension(along, d) != is_along)
                continue;
            order[undoes ? d : count] = undoes ? count : d;
            count++;
        }
    }
    return transposed(imp->net, v, order);
}

/* An image whose dimensions from `first` on are to be summed up. */
typedef struct grouping {
    frame f; /* This has the untangled shape. */
    int tensor, first;
    bool along[CLF_AXES], spans_picture; /* The picture is all of x and y. */
    int64_t group_size;                  /* So many neighbouring channels count together. */
} grouping;

static grouping group_from(importer *imp, value v, int first)
{
    int origins[MAX_RANK];
    v = reshaped(imp->net, v, untangled_shape(imp, &v, origins));
    grouping g = {frame_of(imp, &v, 0, 0), .group_size = 1};
    g.tensor = tensor_in(imp, &v, &g.f);
    for (int d = 0; d < v.shape.rank; d++) {
        if (origins[d] < first)
            g.first = d + 1;
        else if (g.f.roles[d] == CHANNELS)
            g.group_size *= v.shape.at[d];
        else
            g.along[g.f.roles[d]] = true;
    }
    /* An axis with one position does not show in the frame, so at another size it would be missed.
     */
    for (int axis = 0; !imp->net->status && axis < imp->axis_count; axis++)
        imp->is_bound_to_size |= has_shrunk_to_one(imp, g.tensor, axis);
    g.spans_picture = (g.along[CLF_X] || dimension_with(&g.f, CLF_X) < 0) &&
                      (g.along[CLF_Y] || dimension_with(&g.f, CLF_Y) < 0);
    return g;
}

static bool is_along_space(const grouping *g)
{
    return g->along[CLF_X] || g->along[CLF_Y] || g->along[CLF_Z];
}

static int add_moments(importer *imp, const grouping *g, int64_t group_size, float epsilon)
{
    const int64_t channels = tensor_of(imp->net, g->tensor)->channels;
    return add_operation(imp->net,
                         &(operation){OP_MOMENTS, .sources = {{g->tensor}}, .source_count = 1,
                                      .moments = {g->along[CLF_Z], group_size, epsilon},
                                      .channels = 2 * clf_round_up(channels, PLANE)});
}

/* ---- Reductions --------------------------------------------------------------------------- */

static value reduce_constant(importer *imp, reduction_kind kind, const value *v, dimensions kept)
{
    double *totals;
    const value result = new_constant(imp->net, v->type, kept, &totals);
    const int64_t count = element_count(&result), each = element_count(v) / clf_max(count, 1);
    /* The packed copy keeps a constant that repeats without end from taking for ever. */
    const value all = packed(imp->net, v);
    const step_kind step = kind == REDUCE_MAX       ? STEP_MAX
                           : kind == REDUCE_PRODUCT ? STEP_MULTIPLY
                                                    : STEP_ADD;
    for (int64_t i = 0; !imp->net->status && i < count; i++) {
        double total = kind == REDUCE_MAX ? -INFINITY : kind == REDUCE_PRODUCT ? 1 : 0;
        for (int64_t k = i * each; k < (i + 1) * each; k++)
            total = step_result(step, total, all.doubles[k]);
        total /= kind == REDUCE_MEAN ? (double)each : 1;
        totals[i] = is_real_type(v->type) ? total : v->type == ONNX_BOOL ? total > 0 : trunc(total);
    }
    return result;
}

/* Returns the mean or the maximum of each channel along a grouping's axes. */
static int reduce_space(importer *imp, const grouping *g, bool takes_maximum)
{
    if (g->spans_picture && !takes_maximum)
        return add_move(imp->net, tensor_of(imp->net, g->tensor)->channels,
                        plain_source(imp->net, add_moments(imp, g, 1, 0)));
    /* One axis at a time leaves work for many work-items. */
    int tensor = g->tensor;
    for (int axis = CLF_Z; axis >= CLF_X; axis--) {
        resampling whole = unchanged_resampling();
        whole.takes_maximum = takes_maximum;
        whole.axes[axis].method = RESAMPLE_WHOLE;
        tensor = g->along[axis] ? add_resampling(imp->net, tensor, &whole) : tensor;
    }
    return tensor;
}

/* Returns the maximum, or the sum times `weight`, of each group of channels. */
static int reduce_channels(importer *imp, int tensor, int64_t group_size, bool takes_maximum,
                           double weight)
{
    const tensor_source from = plain_source(imp->net, tensor);
    const int64_t groups = from.channels / group_size;
    float *weights = network_allocate(imp->net, from.channels, sizeof *weights);
    for (int64_t i = 0; weights && i < from.channels; i++)
        weights[i] = (float)weight;
    if (groups > 1 && group_size > 1) {
        if (takes_maximum)
            network_fail(imp->net, CLF_ERROR_FILE, "it works on only a part of the channels");
        const convolution sums = {{SINGLE_TAP, SINGLE_TAP, SINGLE_TAP}, groups, groups, weights};
        return add_convolution(imp->net, tensor, &sums);
    }
    const formula_step steps[] = {
        {STEP_LOAD}, {STEP_PER_CHANNEL, .values = weights}, {STEP_MULTIPLY, 0, 1}};
    const int result =
        add_formula(imp->net, from.channels, (formula){steps, weight == 1 ? 1 : 3}, &from, 1);
    if (!imp->net->status && group_size > 1) {
        tensor_of(imp->net, result)->pointwise.reduction =
            takes_maximum ? MAX_OF_CHANNELS : SUM_OF_CHANNELS;
        tensor_of(imp->net, result)->channels = 1;
    }
    return result;
}

static value reduce_image(importer *imp, reduction_kind kind, const value *v, int first,
                          dimensions kept)
{
    grouping g = group_from(imp, *v, first);
    if (imp->net->status)
        return no_value();
    double weight = kind == REDUCE_MEAN ? 1 / (double)g.group_size : 1;
    for (int d = g.first; d < g.f.shape.rank; d++) {
        if (kind == REDUCE_SUM && g.f.roles[d] != CHANNELS) {
            weight *= (double)g.f.shape.at[d];
            imp->is_bound_to_size = true;
        }
        g.f.shape.at[d] = 1;
    }
    const int tensor = is_along_space(&g) ? reduce_space(imp, &g, kind == REDUCE_MAX) : g.tensor;
    const int totals = imp->net->status
                           ? 0
                           : reduce_channels(imp, tensor, g.group_size, kind == REDUCE_MAX, weight);
    return reshaped(imp->net, image_of(imp, totals, g.f), kept);
}

value reduce(importer *imp, reduction_kind kind, value v, dimension_set along)
{
    int first = 0;
    for (int d = 0; d < v.shape.rank; d++)
        first += !has_dimension(along, d);
    v = sorted_for(imp, v, along, false);
    dimensions kept = v.shape;
    for (int d = first; d < kept.rank; d++)
        kept.at[d] = 1;
    v = is_image(&v) ? reduce_image(imp, kind, &v, first, kept)
                     : reduce_constant(imp, kind, &v, kept);
    return sorted_for(imp, v, along, true);
}

static value reduce_along_listed(importer *imp, reduction_kind kind, value v)
{
    const integers axes = integers_of(imp, "axes", 1);
    if (!axes.count && integer_attribute(imp, "noop_with_empty_axes", 0))
        return v;
    const dimension_set along =
        axes.count ? dimensions_in(imp, &axes, v.shape.rank) : dimensions_from(0, v.shape.rank);
    dimensions shape = {0};
    for (int d = 0; d < v.shape.rank; d++)
        if (!has_dimension(along, d) || integer_attribute(imp, "keepdims", 1))
            shape.at[shape.rank++] = has_dimension(along, d) ? 1 : v.shape.at[d];
    return reshaped(imp->net, reduce(imp, kind, v, along), shape);
}

value import_reduce_l2(importer *imp)
{
    const value squares = combine_with(imp, STEP_POWER, input_at(imp, 0), 2);
    return apply_to(imp, STEP_SQRT, reduce_along_listed(imp, REDUCE_SUM, squares));
}

value import_reduce_max(importer *imp)
{
    return reduce_along_listed(imp, REDUCE_MAX, input_at(imp, 0));
}

value import_reduce_mean(importer *imp)
{
    return reduce_along_listed(imp, REDUCE_MEAN, input_at(imp, 0));
}

value import_reduce_prod(importer *imp)
{
    return reduce_along_listed(imp, REDUCE_PRODUCT, constant_input(imp, 0));
}

value import_reduce_sum(importer *imp)
{
    return reduce_along_listed(imp, REDUCE_SUM, input_at(imp, 0));
}

value import_global_average_pool(importer *imp)
{
    const value v = input_at(imp, 0);
    return reduce(imp, REDUCE_MEAN, v, dimensions_from(2, v.shape.rank));
}

value import_global_max_pool(importer *imp)
{
    const value v = input_at(imp, 0);
    return reduce(imp, REDUCE_MAX, v, dimensions_from(2, v.shape.rank));
}

static value softmax(importer *imp, bool takes_logarithm)
{
    const value v = input_at(imp, 0);
    /* Before opset 13, all dimensions from the axis on counted together. */
    const bool is_old = imp->model->opset < 13;
    const int d = dimension_at(imp, integer_attribute(imp, "axis", is_old ? 1 : -1), v.shape.rank);
    const dimension_set along = is_old ? dimensions_from(d, v.shape.rank) : 1u << d;
    const value lowered = combine(imp, STEP_SUBTRACT, v, reduce(imp, REDUCE_MAX, v, along));
    const value powers = apply_to(imp, STEP_EXP, lowered);
    const value total = reduce(imp, REDUCE_SUM, powers, along);
    return takes_logarithm ? combine(imp, STEP_SUBTRACT, lowered, apply_to(imp, STEP_LOG, total))
                           : combine(imp, STEP_DIVIDE, powers, total);
}

value import_softmax(importer *imp)
{
    return softmax(imp, false);
}

value import_log_softmax(importer *imp)
{
    return softmax(imp, true);
}

/* ---- Normalisation ------------------------------------------------------------------------ */

static value normalise_by_moments(importer *imp, const grouping *g, float epsilon)
{
    const int statistics = add_moments(imp, g, g->group_size, epsilon);
    tensor_source sources[] = {
        plain_source(imp->net, g->tensor), plain_source(imp->net, statistics), {0}};
    sources[1].down[CLF_X] = sources[1].down[CLF_Y] = 0;
    sources[1].down[CLF_Z] = !g->along[CLF_Z];
    sources[2] = sources[1];
    sources[2].first_channel = sources[1].channels / 2;
    const formula_step steps[] = {{STEP_LOAD, 0},
                                  {STEP_LOAD, 1},
                                  {STEP_SUBTRACT, 0, 1},
                                  {STEP_LOAD, 2},
                                  {STEP_MULTIPLY, 2, 3}};
    return image_of(imp, add_formula_in(imp, &g->f, (formula){steps, CLF_COUNT(steps)}, sources, 3),
                    g->f);
}

/* Gives the dimensions from `first` on the mean 0 and the variance 1. */
static value normalise(importer *imp, value v, int first)
{
    const float epsilon = float_attribute(imp, "epsilon", 1e-5f);
    const grouping g = is_image(&v) ? group_from(imp, v, first) : (grouping){0};
    if (g.spans_picture && is_along_space(&g))
        return reshaped(imp->net, normalise_by_moments(imp, &g, epsilon), v.shape);
    const dimension_set along = dimensions_from(first, v.shape.rank);
    v = combine(imp, STEP_SUBTRACT, v, reduce(imp, REDUCE_MEAN, v, along));
    const value variance = reduce(imp, REDUCE_MEAN, combine_with(imp, STEP_POWER, v, 2), along);
    return combine(imp, STEP_DIVIDE, v,
                   apply_to(imp, STEP_SQRT, combine_with(imp, STEP_ADD, variance, epsilon)));
}

/* Returns an input that is a list for dimension 1, shaped to broadcast with a value of `rank`. */
static value channel_list(importer *imp, int input, int rank)
{
    const value list = input_at(imp, input);
    dimensions shape = {(int)clf_max(rank - 1, 1), {element_count(&list)}};
    for (int d = 1; d < shape.rank; d++)
        shape.at[d] = 1;
    return reshaped(imp->net, list, shape);
}

static value scale_and_shift(importer *imp, value v)
{
    v = combine(imp, STEP_MULTIPLY, v, channel_list(imp, 1, v.shape.rank));
    return combine(imp, STEP_ADD, v, channel_list(imp, 2, v.shape.rank));
}

value import_instance_normalization(importer *imp)
{
    return scale_and_shift(imp, normalise(imp, input_at(imp, 0), 2));
}

value import_group_normalization(importer *imp)
{
    const value v = input_at(imp, 0);
    const int64_t groups = integer_attribute(imp, "num_groups", 0);
    if (v.shape.rank < 2 || groups < 1)
        return REFUSE(imp->net, "it needs channels and a number of groups");
    const dimensions grouped = {
        3, {v.shape.at[0], groups, product_of(&v.shape, 1, v.shape.rank) / groups}};
    const value normal = normalise(imp, reshaped(imp->net, v, grouped), 2);
    /* Before opset 21, the scales and the shifts belonged to the groups. */
    return imp->model->opset < 21 ? reshaped(imp->net, scale_and_shift(imp, normal), v.shape)
                                  : scale_and_shift(imp, reshaped(imp->net, normal, v.shape));
}

value import_layer_normalization(importer *imp)
{
    value v = input_at(imp, 0);
    v = normalise(imp, v, dimension_at(imp, integer_attribute(imp, "axis", -1), v.shape.rank));
    v = combine(imp, STEP_MULTIPLY, v, input_at(imp, 1));
    return has_input(imp, 2) ? combine(imp, STEP_ADD, v, input_at(imp, 2)) : v;
}

value import_batch_normalization(importer *imp)
{
    const value v = input_at(imp, 0);
    const int rank = v.shape.rank;
    if (integer_attribute(imp, "training_mode", 0) || imp->node->output_count > 1)
        return REFUSE(imp->net, "it was exported for training; export the model in eval mode");
    if (!integer_attribute(imp, "spatial", 1))
        return REFUSE(imp->net, "it has statistics for each pixel, which are not supported");
    const value variance = combine_with(imp, STEP_ADD, channel_list(imp, 4, rank),
                                        float_attribute(imp, "epsilon", 1e-5f));
    const value gain =
        combine(imp, STEP_DIVIDE, channel_list(imp, 1, rank), apply_to(imp, STEP_SQRT, variance));
    const value shift = combine(imp, STEP_SUBTRACT, channel_list(imp, 2, rank),
                                combine(imp, STEP_MULTIPLY, channel_list(imp, 3, rank), gain));
    return combine(imp, STEP_ADD, combine(imp, STEP_MULTIPLY, v, gain), shift);
}
