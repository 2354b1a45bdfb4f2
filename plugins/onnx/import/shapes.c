/* The operators that make constants, or that only change a value's shape or order. */
#include "nodes.h"

value import_identity(importer *imp)
{
    return input_at(imp, 0);
}

value import_dropout(importer *imp)
{
    const value is_training = has_input(imp, 2) ? constant_input(imp, 2) : no_value();
    if (constant_at(&is_training, 0) != 0)
        return REFUSE(imp->net, "it was exported for training; export the model in eval mode");
    return input_at(imp, 0);
}

value import_constant(importer *imp)
{
    if (imp->node->tensor)
        return stored_constant(imp->node->tensor);
    if (find_attribute(imp, "value_float"))
        return scalar_constant(imp->net, ONNX_FLOAT, float_attribute(imp, "value_float", 0));
    if (find_attribute(imp, "value_int"))
        return scalar_constant(imp->net, ONNX_INT64,
                               (double)integer_attribute(imp, "value_int", 0));
    const Onnx__Attribute *floats = find_attribute(imp, "value_floats");
    const Onnx__Attribute *list = floats ? floats : find_attribute(imp, "value_ints");
    if (!list)
        return REFUSE(imp->net, "it must hold plain numbers");
    const int64_t count = (int64_t)(floats ? list->n_floats : list->n_ints);
    double *elements;
    const value v = new_constant(imp->net, floats ? ONNX_FLOAT : ONNX_INT64,
                                 (dimensions){1, {count}}, &elements);
    for (int64_t i = 0; elements && i < count; i++)
        elements[i] = floats ? (double)list->floats[i] : (double)list->ints[i];
    return v;
}

static value expanded_to_input(importer *imp, value v, int input)
{
    const integers sizes = integers_of(imp, NULL, input);
    return expanded(imp->net, v, broadcast_shape(imp->net, v.shape, as_shape(imp, &sizes)));
}

value import_constant_of_shape(importer *imp)
{
    const value fill = imp->node->tensor ? stored_constant(imp->node->tensor) : no_value();
    return expanded_to_input(imp, reshaped(imp->net, fill, (dimensions){0}), 0);
}

value import_expand(importer *imp)
{
    return expanded_to_input(imp, input_at(imp, 0), 1);
}

value import_tile(importer *imp)
{
    const value v = input_at(imp, 0);
    const integers repeats = integers_of(imp, NULL, 1);
    if (repeats.count != v.shape.rank)
        return REFUSE(imp->net, "it needs a count for each dimension");
    return tiled(imp->net, v, repeats.at);
}

/* Returns a position among `rank` dimensions that may count from the end, and may lie past both. */
static int clamped_dimension(int64_t position, int rank)
{
    return (int)clf_min(clf_max(position < 0 ? position + rank : position, 0), rank);
}

value import_shape(importer *imp)
{
    const dimensions shape = input_at(imp, 0).shape;
    const int first = clamped_dimension(integer_attribute(imp, "start", 0), shape.rank);
    const int end = clamped_dimension(integer_attribute(imp, "end", shape.rank), shape.rank);
    double *sizes;
    const value v =
        new_constant(imp->net, ONNX_INT64, (dimensions){1, {clf_max(end - first, 0)}}, &sizes);
    for (int d = first; sizes && d < end; d++)
        sizes[d - first] = (double)shape.at[d];
    return v;
}

value import_reshape(importer *imp)
{
    const value v = input_at(imp, 0);
    const integers sizes = integers_of(imp, NULL, 1);
    dimensions shape = as_shape(imp, &sizes);
    int inferred = -1;
    for (int d = 0; d < shape.rank; d++) {
        if (shape.at[d] == 0 && d < v.shape.rank && !integer_attribute(imp, "allowzero", 0))
            shape.at[d] = v.shape.at[d];
        if (shape.at[d] == -1 && inferred < 0)
            shape.at[inferred = d] = 1;
    }
    if (inferred >= 0 && check_shape(imp->net, &shape))
        shape.at[inferred] = element_count(&v) / clf_max(product_of(&shape, 0, shape.rank), 1);
    return reshaped(imp->net, v, shape);
}

value import_flatten(importer *imp)
{
    const value v = input_at(imp, 0);
    const int rank = v.shape.rank, cut = clamped_dimension(integer_attribute(imp, "axis", 1), rank);
    const dimensions shape = {2, {product_of(&v.shape, 0, cut), product_of(&v.shape, cut, rank)}};
    return reshaped(imp->net, v, shape);
}

value import_squeeze(importer *imp)
{
    const value v = input_at(imp, 0);
    const integers axes = integers_of(imp, "axes", 1);
    const dimension_set dropped = dimensions_in(imp, &axes, v.shape.rank);
    dimensions shape = {0};
    for (int d = 0; d < v.shape.rank; d++)
        if (axes.count ? !has_dimension(dropped, d) : v.shape.at[d] != 1)
            shape.at[shape.rank++] = v.shape.at[d];
    return reshaped(imp->net, v, shape);
}

value import_unsqueeze(importer *imp)
{
    const value v = input_at(imp, 0);
    const integers axes = integers_of(imp, "axes", 1);
    dimensions shape = {v.shape.rank + axes.count};
    if (shape.rank > MAX_RANK)
        return REFUSE(imp->net, "it makes more than %d dimensions", MAX_RANK);
    const dimension_set added = dimensions_in(imp, &axes, shape.rank);
    for (int d = 0, from = 0; d < shape.rank; d++)
        shape.at[d] = has_dimension(added, d) ? 1 : v.shape.at[from++];
    return reshaped(imp->net, v, shape);
}

value import_transpose(importer *imp)
{
    const value v = input_at(imp, 0);
    const int rank = v.shape.rank;
    const integers given = integers_of(imp, "perm", ONLY_AN_ATTRIBUTE);
    if (given.is_given && dimensions_in(imp, &given, rank) != dimensions_from(0, rank))
        return REFUSE(imp->net, "its order must name each axis once");
    int order[MAX_RANK];
    for (int d = 0; d < rank; d++)
        order[d] = given.is_given ? dimension_at(imp, given.at[d], rank) : rank - 1 - d;
    return transposed(imp->net, v, order);
}

/* Returns a node's block size, or 0 after a failure. */
static int64_t block_size(importer *imp, const value *v)
{
    const int64_t size = integer_attribute(imp, "blocksize", 0);
    if (size < 1 || size > MAX_CHANNELS || v->shape.rank != 4 || element_count(v) == 0)
        network_fail(imp->net, CLF_ERROR_FILE, "it needs a block size and four dimensions");
    return imp->net->status ? 0 : size;
}

/* Returns whether the pixels of a block lie side by side among the channels, as in PyTorch. */
static bool is_crd(importer *imp)
{
    return choice_attribute(imp, "mode", (const char *[]){"DCR", "CRD", NULL});
}

value import_depth_to_space(importer *imp)
{
    value v = input_at(imp, 0);
    const int64_t size = block_size(imp, &v);
    if (!size)
        return no_value();
    const int64_t n = v.shape.at[0], c = v.shape.at[1] / size / size;
    const int64_t h = v.shape.at[2], w = v.shape.at[3];
    const bool has_channels_first = is_crd(imp);
    v = reshaped(imp->net, v,
                 has_channels_first ? (dimensions){6, {n, c, size, size, h, w}}
                                    : (dimensions){6, {n, size, size, c, h, w}});
    v = transposed(imp->net, v,
                   has_channels_first ? (int[]){0, 1, 4, 2, 5, 3} : (int[]){0, 3, 4, 1, 5, 2});
    return imp->net->status ? v
                            : reshaped(imp->net, v, (dimensions){4, {n, c, h * size, w * size}});
}

value import_space_to_depth(importer *imp)
{
    value v = input_at(imp, 0);
    const int64_t size = block_size(imp, &v);
    if (!size)
        return no_value();
    const int64_t n = v.shape.at[0], c = v.shape.at[1];
    const int64_t h = v.shape.at[2] / size, w = v.shape.at[3] / size;
    v = reshaped(imp->net, v, (dimensions){6, {n, c, h, size, w, size}});
    v = transposed(imp->net, v,
                   is_crd(imp) ? (int[]){0, 1, 3, 5, 2, 4} : (int[]){0, 3, 5, 1, 2, 4});
    return imp->net->status ? v
                            : reshaped(imp->net, v, (dimensions){4, {n, c * size * size, h, w}});
}
