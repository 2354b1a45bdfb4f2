/* Shapes, factors, and the elements of constants. */
#include "values.h"

#include <math.h>

/* No value has more elements than this, so products of its dimensions do not overflow. */
#define MAX_ELEMENTS 0x1p60

value no_value(void)
{
    static const double zero;
    return (value){ONNX_FLOAT, .tensor = NO_TENSOR, .doubles = &zero};
}

int64_t product_of(const dimensions *shape, int first, int end)
{
    int64_t product = 1;
    for (int i = first; i < end; i++)
        product *= shape->at[i];
    return product;
}

bool check_shape(network *net, const dimensions *shape)
{
    double bound = 1;
    for (int i = 0; i < shape->rank; i++)
        bound *= shape->at[i] < 0 ? INFINITY : fmax((double)shape->at[i], 1);
    if (bound > MAX_ELEMENTS)
        network_fail(net, CLF_ERROR_FILE, "it makes a shape that is negative or too large");
    return !net->status;
}

dimensions broadcast_shape(network *net, dimensions a, dimensions b)
{
    if (a.rank < b.rank)
        return broadcast_shape(net, b, a);
    for (int i = 0; i < b.rank; i++) {
        int64_t *own = &a.at[a.rank - b.rank + i];
        if (*own != b.at[i] && *own != 1 && b.at[i] != 1)
            network_fail(net, CLF_ERROR_IMAGE, "it combines %lld with %lld elements",
                         (long long)*own, (long long)b.at[i]);
        *own = *own == 1 ? b.at[i] : *own;
    }
    return check_shape(net, &a) ? a : (dimensions){0};
}

/* ---- Factors ------------------------------------------------------------------------------ */

void append_factor(factor *factors, int *count, factor next)
{
    factor *last = *count ? &factors[*count - 1] : NULL;
    if (next.size <= 1)
        return;
    if (last && last->axis == next.axis && last->stride == next.size * next.stride)
        *last = (factor){next.axis, last->size * next.size, next.stride};
    else
        factors[(*count)++] = next;
}

bool split_factors(const value *v, factors_by_dimension *split)
{
    int count = 0, next = 0;
    factor left = {.size = 1};
    for (int d = 0; d < v->shape.rank; d++) {
        split->first[d] = count;
        for (int64_t needed = element_count(v) ? v->shape.at[d] : 1; needed > 1;) {
            if (left.size == 1)
                left = v->factors[next++];
            const int64_t taken = clf_min(needed, left.size);
            if (needed % taken || left.size % taken)
                return false;
            needed /= taken;
            left.size /= taken;
            split->at[count++] = (factor){left.axis, taken, left.stride * left.size};
        }
    }
    split->first[v->shape.rank] = count;
    return true;
}

void locate(const factor *factors, int count, int64_t index, int64_t position[REPEATS + 1])
{
    for (int i = count; i-- > 0; index /= factors[i].size)
        position[factors[i].axis] += index % factors[i].size * factors[i].stride;
}

/* ---- Constants ---------------------------------------------------------------------------- */

static value constant_of(int type, dimensions shape, const float *floats, const double *doubles)
{
    value v = {type, shape, .tensor = NO_TENSOR, .floats = floats, .doubles = doubles};
    append_factor(v.factors, &v.factor_count, (factor){CHANNELS, element_count(&v), 1});
    return v;
}

value stored_constant(const stored_tensor *tensor)
{
    dimensions shape = {tensor->rank};
    for (int i = 0; i < shape.rank; i++)
        shape.at[i] = tensor->shape[i];
    return constant_of(tensor->type, shape, tensor->floats, tensor->doubles);
}

value new_constant(network *net, int type, dimensions shape, double **elements)
{
    /* The spare element lets an empty constant be read like any other. */
    *elements = check_shape(net, &shape)
                    ? network_allocate(net, product_of(&shape, 0, shape.rank) + 1, sizeof(double))
                    : NULL;
    return *elements ? constant_of(type, shape, NULL, *elements) : no_value();
}

value scalar_constant(network *net, int type, double number)
{
    double *element;
    const value v = new_constant(net, type, (dimensions){0}, &element);
    if (element)
        *element = number;
    return v;
}

double stored_element(const value *v, int64_t offset)
{
    return v->floats ? v->floats[offset] : v->doubles ? v->doubles[offset] : 0;
}

double constant_at(const value *v, int64_t index)
{
    int64_t position[REPEATS + 1] = {0};
    locate(v->factors, v->factor_count, index, position);
    return stored_element(v, position[CHANNELS]);
}

int64_t integer_at(const value *v, int64_t index)
{
    return (int64_t)fmax(fmin(constant_at(v, index), 0x1p62), -0x1p62);
}

bool is_uniform(const value *v)
{
    return !is_image(v) && element_count(v) > 0 &&
           (v->factor_count == 0 || (v->factor_count == 1 && v->factors[0].axis == REPEATS));
}

const float *floats_of(network *net, const value *v)
{
    if (is_image(v))
        network_fail(net, CLF_ERROR_FILE, "its weights depend on the image, and must be constant");
    const bool is_in_order = v->factor_count == 1 && v->factors[0].stride == 1;
    if (v->floats && is_in_order)
        return v->floats;
    float *floats = network_allocate(net, element_count(v) + 1, sizeof *floats);
    for (int64_t i = 0, count = element_count(v); floats && i < count; i++)
        floats[i] = (float)constant_at(v, i);
    return floats;
}

value packed(network *net, const value *v)
{
    double *elements;
    const value copy = new_constant(net, v->type, v->shape, &elements);
    for (int64_t i = 0, count = element_count(v); elements && i < count; i++)
        elements[i] = constant_at(v, i);
    return copy;
}
