/* The operators that work element by element. Constants are worked out at once, and anything with
 * an image becomes a pointwise operation. */
#include "nodes.h"

#include <float.h>
#include <math.h>

/* ---- Constants ---------------------------------------------------------------------------- */

/* These operators serve only to compute sizes, so no kernel has them. They follow the steps. */
enum { HOST_EQUAL = STEP_KINDS, HOST_MODULO, HOST_REMAINDER, HOST_WHERE, HOST_CAST };

enum { MAX_OPERANDS = 3 };

/* Returns the remainder that has the divisor's sign. */
static double modulo(double number, double divisor)
{
    const double remainder = fmod(number, divisor);
    return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

static double host_result(int kind, const double *x)
{
    switch (kind) {
    case HOST_EQUAL: return x[0] == x[1];
    case HOST_MODULO: return modulo(x[0], x[1]);
    case HOST_REMAINDER: return fmod(x[0], x[1]);
    case HOST_WHERE: return x[0] != 0 ? x[1] : x[2];
    case HOST_CAST: return x[0];
    default: return step_result((step_kind)kind, x[0], x[1]);
    }
}

static double rounded_to(int type, double number)
{
    if (type == ONNX_BOOL)
        return number != 0;
    if (!is_real_type(type))
        return trunc(number);
    return type == ONNX_DOUBLE || fabs(number) > FLT_MAX ? number : (float)number;
}

/* Works out a result of this type from constants that broadcast. */
static value evaluate(importer *imp, int kind, int type, value *operands, int count)
{
    dimensions shape = {0};
    bool is_one_number = true;
    for (int i = 0; i < count; i++) {
        shape = broadcast_shape(imp->net, shape, operands[i].shape);
        is_one_number &= is_uniform(&operands[i]);
    }
    for (int i = 0; i < count; i++)
        operands[i] = expanded(imp->net, operands[i], shape);
    /* One number that fills a whole image is not stored for each pixel. */
    double *elements;
    const value result =
        new_constant(imp->net, type, is_one_number ? (dimensions){0} : shape, &elements);
    for (int64_t index = 0, end = element_count(&result); elements && index < end; index++) {
        double x[MAX_OPERANDS] = {0};
        for (int i = 0; i < count; i++)
            x[i] = constant_at(&operands[i], index);
        elements[index] = rounded_to(type, host_result(kind, x));
    }
    return expanded(imp->net, result, shape);
}

/* ---- Images ------------------------------------------------------------------------------- */

/* Applies a step to the tensor behind an image, and to a number. The view stays as it is. */
static value combine_with_number(importer *imp, step_kind kind, value image, float number,
                                 bool is_number_first)
{
    formula_step steps[] = {{STEP_LOAD}, {STEP_NUMBER, .number = number}, {kind, 0, 1}};
    if (is_number_first)
        steps[2] = (formula_step){kind, 1, 0};
    else if (kind == STEP_POWER && (number == 2 || number == 0.5f))
        steps[2] = (formula_step){number == 2 ? STEP_MULTIPLY : STEP_SQRT, 0, 0};
    const tensor_source from = plain_source(imp->net, image.tensor);
    image.tensor =
        add_formula(imp->net, from.channels, (formula){steps, CLF_COUNT(steps)}, &from, 1);
    return imp->net->status ? no_value() : image;
}

/* The operands have the same shape. The one at `leader` is an image, and decides the frame. */
static value combine_in_frame(importer *imp, step_kind kind, value operands[2], int leader)
{
    const dimensions shape = operands[leader].shape;
    int origins[MAX_RANK];
    const dimensions untangled = untangled_shape(imp, &operands[leader], origins);
    for (int i = 0; i < 2; i++)
        operands[i] = reshaped(imp->net, operands[i], untangled);
    frame f = frame_of(imp, &operands[leader], 0, 0);
    adopt_roles(imp, &f, &operands[!leader]);

    formula_step steps[3] = {[2] = {kind, 0, 1}};
    tensor_source sources[2];
    int source_count = 0;
    for (int i = 0; i < 2; i++) {
        if (is_image(&operands[i])) {
            steps[i] = (formula_step){STEP_LOAD, source_count};
            sources[source_count++] = source_in(imp, &operands[i], &f);
        } else {
            steps[i] = (formula_step){STEP_PER_CHANNEL,
                                      .values = channel_values_in(imp, &operands[i], &f)};
        }
    }
    const int tensor = add_formula_in(imp, &f, (formula){steps, 3}, sources, source_count);
    return reshaped(imp->net, image_of(imp, tensor, f), shape);
}

/* Returns how many samples an image has that are no repeats, or 0 for a constant. */
static int64_t distinct_samples(const value *v)
{
    int64_t count = is_image(v);
    for (int i = 0; i < v->factor_count; i++)
        count *= v->factors[i].axis == REPEATS ? 1 : v->factors[i].size;
    return count;
}

value combine(importer *imp, step_kind kind, value a, value b)
{
    value operands[] = {a, b};
    if (!is_image(&a) && !is_image(&b))
        return evaluate(imp, (int)kind, a.type, operands, 2);
    const dimensions shape = broadcast_shape(imp->net, a.shape, b.shape);
    for (int i = 0; i < 2; i++)
        operands[i] = expanded(imp->net, operands[i], shape);
    const int leader = distinct_samples(&b) > distinct_samples(&a);
    if (imp->net->status)
        return no_value();
    const value *other = &operands[!leader];
    value result = is_uniform(other) ? combine_with_number(imp, kind, operands[leader],
                                                           (float)constant_at(other, 0), leader)
                                     : combine_in_frame(imp, kind, operands, leader);
    result.type = a.type;
    const bool divides_integers = kind == STEP_DIVIDE && !is_real_type(a.type);
    return divides_integers ? apply_to(imp, STEP_TRUNCATE, result) : result;
}

value combine_with(importer *imp, step_kind kind, value a, double number)
{
    return combine(imp, kind, a, scalar_constant(imp->net, a.type, number));
}

value apply_to(importer *imp, step_kind kind, value a)
{
    return combine_with(imp, kind, a, 0);
}

/* ---- Operators ---------------------------------------------------------------------------- */

value import_step(importer *imp, step_kind kind)
{
    value result = input_at(imp, 0);
    if (step_arity(kind) == 1)
        return apply_to(imp, kind, result);
    for (int i = 1; i < imp->node->input_count; i++)
        result = combine(imp, kind, result, input_at(imp, i));
    return result;
}

value import_relu(importer *imp)
{
    return combine_with(imp, STEP_MAX, input_at(imp, 0), 0);
}

value import_leaky_relu(importer *imp)
{
    return combine_with(imp, STEP_SLOPE, input_at(imp, 0), float_attribute(imp, "alpha", 0.01f));
}

value import_prelu(importer *imp)
{
    const value v = input_at(imp, 0);
    value slopes = input_at(imp, 1);
    /* Before opset 7, a list of slopes belonged to the channels. */
    if (imp->model->opset < 7 && slopes.shape.rank == 1)
        while (slopes.shape.rank < v.shape.rank - 1)
            slopes.shape.at[slopes.shape.rank++] = 1;
    return combine(imp, STEP_SLOPE, v, slopes);
}

value import_elu(importer *imp)
{
    return combine_with(imp, STEP_ELU, input_at(imp, 0), float_attribute(imp, "alpha", 1));
}

value import_gelu(importer *imp)
{
    const value x = input_at(imp, 0);
    value sign;
    if (choice_attribute(imp, "approximate", (const char *[]){"none", "tanh", NULL})) {
        const value square =
            combine_with(imp, STEP_MULTIPLY, combine_with(imp, STEP_POWER, x, 2), 0.044715);
        const value inner = combine(imp, STEP_MULTIPLY, combine_with(imp, STEP_ADD, square, 1), x);
        sign = apply_to(imp, STEP_TANH, combine_with(imp, STEP_MULTIPLY, inner, sqrt(M_2_PI)));
    } else {
        sign = apply_to(imp, STEP_ERF, combine_with(imp, STEP_MULTIPLY, x, M_SQRT1_2));
    }
    const value share = combine_with(imp, STEP_MULTIPLY, combine_with(imp, STEP_ADD, sign, 1), 0.5);
    return combine(imp, STEP_MULTIPLY, x, share);
}

/* Returns slope * x + offset, clipped to the range from 0 to 1. */
static value ramp(importer *imp, value x, double slope, double offset)
{
    x = combine_with(imp, STEP_ADD, combine_with(imp, STEP_MULTIPLY, x, slope), offset);
    return combine_with(imp, STEP_MIN, combine_with(imp, STEP_MAX, x, 0), 1);
}

value import_hard_sigmoid(importer *imp)
{
    return ramp(imp, input_at(imp, 0), float_attribute(imp, "alpha", 0.2f),
                float_attribute(imp, "beta", 0.5f));
}

value import_hard_swish(importer *imp)
{
    const value x = input_at(imp, 0);
    return combine(imp, STEP_MULTIPLY, x, ramp(imp, x, 1.0 / 6, 0.5));
}

value import_selu(importer *imp)
{
    const value elu =
        combine_with(imp, STEP_ELU, input_at(imp, 0), float_attribute(imp, "alpha", 1.67326324f));
    return combine_with(imp, STEP_MULTIPLY, elu, float_attribute(imp, "gamma", 1.05070099f));
}

/* This is log(1 + exp(x)), in a form whose exponential cannot overflow. */
value import_softplus(importer *imp)
{
    const value x = input_at(imp, 0);
    const value tail =
        apply_to(imp, STEP_EXP, apply_to(imp, STEP_NEGATE, apply_to(imp, STEP_ABS, x)));
    const value bend = apply_to(imp, STEP_LOG, combine_with(imp, STEP_ADD, tail, 1));
    return combine(imp, STEP_ADD, combine_with(imp, STEP_MAX, x, 0), bend);
}

value import_mish(importer *imp)
{
    return combine(imp, STEP_MULTIPLY, input_at(imp, 0),
                   apply_to(imp, STEP_TANH, import_softplus(imp)));
}

value import_reciprocal(importer *imp)
{
    return combine(imp, STEP_DIVIDE, scalar_constant(imp->net, ONNX_FLOAT, 1), input_at(imp, 0));
}

value import_clip(importer *imp)
{
    value v = input_at(imp, 0);
    for (int is_upper = 0; is_upper < 2; is_upper++) {
        const char *name = is_upper ? "max" : "min";
        const step_kind kind = is_upper ? STEP_MIN : STEP_MAX;
        if (has_input(imp, 1 + is_upper))
            v = combine(imp, kind, v, input_at(imp, 1 + is_upper));
        else if (find_attribute(imp, name))
            v = combine_with(imp, kind, v, float_attribute(imp, name, 0));
    }
    return v;
}

/* An image stays in float whatever its type, so a cast to half rounds nothing. */
static value cast(importer *imp, value v, int type)
{
    const bool is_integer =
        (type >= ONNX_UINT8 && type <= ONNX_INT64) || type == ONNX_UINT32 || type == ONNX_UINT64;
    if (!is_real_type(type) && !is_integer && (type != ONNX_BOOL || is_image(&v)))
        return REFUSE(imp->net, "it casts to the type number %d, which is not supported here",
                      type);
    if (is_integer && is_image(&v))
        v = apply_to(imp, STEP_TRUNCATE, v);
    else if (!is_image(&v) && !(is_real_type(type) && v.floats))
        return evaluate(imp, HOST_CAST, type, &v, 1);
    v.type = type;
    return v;
}

value import_cast(importer *imp)
{
    const int64_t type = clf_min(clf_max(integer_attribute(imp, "to", 0), 0), INT16_MAX);
    return cast(imp, input_at(imp, 0), (int)type);
}

value import_cast_like(importer *imp)
{
    return cast(imp, input_at(imp, 0), input_at(imp, 1).type);
}

value import_equal(importer *imp)
{
    return evaluate(imp, HOST_EQUAL, ONNX_BOOL,
                    (value[]){constant_input(imp, 0), constant_input(imp, 1)}, 2);
}

value import_mod(importer *imp)
{
    value operands[] = {constant_input(imp, 0), constant_input(imp, 1)};
    return evaluate(imp, integer_attribute(imp, "fmod", 0) ? HOST_REMAINDER : HOST_MODULO,
                    operands[0].type, operands, 2);
}

value import_where(importer *imp)
{
    value operands[] = {constant_input(imp, 0), constant_input(imp, 1), constant_input(imp, 2)};
    return evaluate(imp, HOST_WHERE, operands[1].type, operands, 3);
}
