/* Gives a value another shape or order, by editing its factors. */
#include "values.h"

#include <string.h>

value reshaped(network *net, value v, dimensions shape)
{
    if (check_shape(net, &shape) && product_of(&shape, 0, shape.rank) != element_count(&v))
        network_fail(net, CLF_ERROR_IMAGE, "it reshapes %lld elements into %lld",
                     (long long)element_count(&v), (long long)product_of(&shape, 0, shape.rank));
    v.has_roles &= shape.rank == v.shape.rank &&
                   memcmp(shape.at, v.shape.at, (size_t)shape.rank * sizeof *shape.at) == 0;
    v.shape = shape;
    return net->status ? no_value() : v;
}

/* Returns a value whose dimension i is dimension order[i] of `v`, repeated repeats[i] times. Either
 * array may be NULL. */
static value rearranged(network *net, value v, const int *order, const int64_t *repeats)
{
    factors_by_dimension split;
    if (!is_image(&v) && !split_factors(&v, &split))
        v = packed(net, &v);
    if (net->status || !split_factors(&v, &split))
        return REFUSE(net, "it cuts the image's rows or channels into unequal parts");

    value result = v;
    factor factors[MAX_FACTORS + 2 * MAX_RANK];
    int count = 0;
    dimensions bound = v.shape;
    for (int d = 0; repeats && d < v.shape.rank; d++)
        bound.at[d] = repeats[d] < 0 || (repeats[d] && v.shape.at[d] > INT64_MAX / repeats[d])
                          ? -1
                          : v.shape.at[d] * repeats[d];
    if (!check_shape(net, &bound))
        return no_value();
    for (int d = 0; d < v.shape.rank; d++) {
        const int from = order ? order[d] : d;
        result.shape.at[d] = bound.at[from];
        result.roles[d] = v.roles[from];
        append_factor(factors, &count, (factor){REPEATS, repeats ? repeats[d] : 1, 0});
        for (int i = split.first[from]; i < split.first[from + 1]; i++)
            append_factor(factors, &count, split.at[i]);
    }
    if (count > MAX_FACTORS || (is_image(&v) && element_count(&result) == 0))
        return REFUSE(net, "it leaves nothing of a tensor, or cuts it into too many parts");
    result.factor_count = element_count(&result) ? count : 0;
    for (int i = 0; i < result.factor_count; i++)
        result.factors[i] = factors[i];
    return result;
}

value transposed(network *net, value v, const int *order)
{
    return rearranged(net, v, order, NULL);
}

value with_dimension_moved(network *net, value v, int from, int to)
{
    int order[MAX_RANK];
    for (int d = 0, next = 0; d < v.shape.rank; d++) {
        next += next == from;
        order[d] = d == to ? from : next++;
    }
    return net->status ? no_value() : transposed(net, v, order);
}

value tiled(network *net, value v, const int64_t *repeats)
{
    return rearranged(net, v, NULL, repeats);
}

value expanded(network *net, value v, dimensions shape)
{
    if (net->status)
        return no_value();
    dimensions own = {shape.rank};
    int64_t repeats[MAX_RANK] = {0};
    bool grows = false;
    for (int d = 0, from = v.shape.rank - shape.rank; d < shape.rank; d++, from++) {
        own.at[d] = from < 0 ? 1 : v.shape.at[from];
        repeats[d] = own.at[d] == 1 ? shape.at[d] : 1;
        grows |= repeats[d] != 1;
    }
    v = reshaped(net, v, own);
    return grows ? tiled(net, v, repeats) : v;
}
