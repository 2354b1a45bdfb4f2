/* `gaussian` with its derivatives, and `gradient` and `laplace`, which combine one derivative for
 * each axis. */
#include "separable.h"

#include "common/spacing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ORDER = 4 };

/* These follow the order of the choices of `method`. */
enum { DIRECT, RECURSIVE };

/* Below this sigma the recursion is inaccurate, and the few direct taps are faster anyway. */
#define MIN_RECURSIVE_SIGMA 2.0

/* Returns the Hermite polynomial of a degree, in the form whose weight is exp(-x^2 / 2). */
static double hermite(int degree, double x)
{
    double value = 1, before = 0;
    for (int n = 0; n < degree; n++) {
        const double next = x * value - n * before;
        before = value;
        value = next;
    }
    return value;
}

/* On a line of one or two samples, the border rule can make the taps of a derivative cancel. This
 * lets them cancel beforehand, because in floats they would leave a rounding error as the result.
 */
static void cancel_on_short_line(const clf_stage *stage, int axis, int order, double *weights,
                                 int64_t radius)
{
    const int64_t length = stage->in[0]->extent[axis], count = 2 * radius + 1;
    const int mode = clf_stage_border(stage).mode;
    const bool is_symmetric = length == 1 || clf_border_period(mode, length) == 2;
    const bool is_flat = length == 1 && mode != CLF_CONSTANT;
    if (order % 2 ? !is_symmetric : !is_flat)
        return;
    const double sum = sum_of((taps){weights, count, radius});
    memset(weights, 0, (size_t)count * sizeof *weights);
    weights[radius] = order % 2 ? 0 : sum;
}

static double given_sigma(const clf_stage *stage, int axis)
{
    return clf_param_value(stage, "sigma")->axes[axis];
}

/* Returns the taps of a derivative of the Gaussian `smooth`, whose sigma is `sigma` samples. The
 * derivative is per unit of the sigma that the user gave. Its own factor of (-1)^order cancels with
 * that from reversing it for the kernels, which correlate. */
static line_filter differentiate(const clf_stage *stage, int axis, int order, taps smooth,
                                 double sigma)
{
    double *weights = clf_allocate(stage, (size_t)smooth.count, sizeof *weights);
    if (!weights)
        return identity_line;
    const double divisor = pow(given_sigma(stage, axis), order);
    for (int64_t i = 0; i < smooth.count; i++)
        weights[i] =
            smooth.weights[i] * hermite(order, (double)(i - smooth.before) / sigma) / divisor;
    cancel_on_short_line(stage, axis, order, weights, smooth.before);
    return (line_filter){.defined = {weights, smooth.count, smooth.before}, .keeps_border = true};
}

/* Returns the stage's Gaussian along one axis, or a derivative of it. */
static line_filter gaussian_line(const clf_stage *stage, int axis, int order, bool may_recurse)
{
    const double sigma = length_in_samples(stage, "sigma", axis);
    const bool recursive =
        may_recurse && order == 0 && sigma >= MIN_RECURSIVE_SIGMA && stage->in[0]->extent[axis] > 1;
    const double radius =
        floor((recursive ? RECURSIVE_HALO_SIGMAS : clf_number(stage, "truncate")) * sigma + 0.5);
    if (radius > MAX_RADIUS) {
        clf_fail(stage, CLF_ERROR_USAGE, "a radius of %.0f samples is past the limit of %d", radius,
                 MAX_RADIUS);
        return identity_line;
    }
    line_filter line = bell(stage, axis, (int64_t)radius, sigma);
    line.recursive_sigma = recursive ? sigma : 0;
    if (order == 0 || sigma == 0)
        return line;
    return differentiate(stage, axis, order, line.defined, sigma);
}

static void configure_gaussian(clf_stage *stage)
{
    const clf_value *type = clf_param_value(stage, "type");
    line_filter lines[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int order = (int)clf_param_value(stage, "order")->axes[axis];
        lines[axis] = gaussian_line(stage, axis, order, clf_number(stage, "method") == RECURSIVE);
        if (order > 0)
            stage->out[0]->type = CLF_F32;
        if (order > 0 && given_sigma(stage, axis) == 0)
            clf_warn(stage, "sigma is 0 along %c, so no derivative is taken along that axis",
                     "xyz"[axis]);
    }
    if (type->given)
        stage->out[0]->type = (clf_type)(CLF_U8 + (int)type->number);
    configure_lines(stage, lines);
}

/* ---- Sums over the axes ------------------------------------------------------------------- */

/* `gradient` and `laplace` take the derivative of this order along each axis that has a sigma. */
enum { GRADIENT_ORDER = 1, LAPLACE_ORDER = 2 };

/* Adds a stage of `gaussian` that differentiates along one axis, and returns its result. */
static clf_node add_derivative(clf_stage *stage, int axis, int order)
{
    double orders[CLF_AXES] = {0};
    orders[axis] = order;
    const clf_arg args[] = {
        {.name = "order", .numbers = orders, .count = CLF_AXES},
        {.name = "sigma", .numbers = clf_param_value(stage, "sigma")->axes, .count = CLF_AXES},
        {.name = "truncate", .numbers = &clf_param_value(stage, "truncate")->number},
        {.name = "physical", .numbers = &clf_param_value(stage, "physical")->number},
        {.name = "border", .text = clf_param_value(stage, "border")->text},
        {.name = "value", .numbers = &clf_param_value(stage, "value")->number},
    };
    return clf_add_stage(stage, "gaussian", stage->in[0]->node, args, CLF_COUNT(args));
}

/* Replaces the stage by one derivative for each axis, and a stage of `expr` that combines them.
 * `formulas` are for one, two and three derivatives. */
static void forward_to_derivatives(clf_stage *stage, int order,
                                   const char *const formulas[CLF_AXES])
{
    clf_node terms[CLF_AXES] = {0};
    int64_t halo[CLF_AXES];
    size_t count = 0;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        halo[axis] = gaussian_line(stage, axis, 0, false).defined.before;
        if (given_sigma(stage, axis) > 0)
            terms[count++] = add_derivative(stage, axis, order);
    }
    if (count == 0) {
        clf_fail(stage, CLF_ERROR_USAGE, "sigma must be above 0 along at least one axis");
        return;
    }
    stage->out[0]->type = CLF_F32;
    clf_set_window(stage, 0, halo, clf_stage_border(stage));
    const clf_arg args[CLF_AXES] = {
        {.name = "f", .text = formulas[count - 1]},
        {.name = "b", .image = terms[1]},
        {.name = "c", .image = terms[2]},
    };
    const clf_node result = terms[0] ? clf_add_stage(stage, "expr", terms[0], args, count) : 0;
    if (result)
        clf_forward(stage, 0, result);
    else
        clf_fail(stage, CLF_ERROR_PLUGIN, "it needs the filter expr, which is not installed");
}

static void configure_gradient(clf_stage *stage)
{
    static const char *const formulas[] = {"abs(a)", "sqrt(a*a+b*b)", "sqrt(a*a+b*b+c*c)"};
    forward_to_derivatives(stage, GRADIENT_ORDER, formulas);
}

static void configure_laplace(clf_stage *stage)
{
    static const char *const formulas[] = {"a", "a+b", "a+b+c"};
    forward_to_derivatives(stage, LAPLACE_ORDER, formulas);
}

static void reference_derivatives(const clf_stage *stage, const clf_array *in, const clf_array *out,
                                  int order)
{
    const size_t count = (size_t)clf_array_count(out);
    clf_array term = *out;
    term.samples = calloc(count, sizeof(double));
    if (!term.samples) {
        clf_fail(stage, CLF_ERROR_MEMORY, "out of host memory");
        return;
    }
    memset(out->samples, 0, count * sizeof(double));
    for (int along = 0; along < CLF_AXES; along++) {
        if (given_sigma(stage, along) == 0)
            continue;
        line_filter lines[CLF_AXES];
        for (int axis = 0; axis < CLF_AXES; axis++)
            lines[axis] = gaussian_line(stage, axis, axis == along ? order : 0, false);
        apply_lines(stage, lines, in, &term);
        for (size_t i = 0; i < count; i++) {
            const double so_far = out->samples[i], next = term.samples[i];
            out->samples[i] =
                order == GRADIENT_ORDER ? sqrt(so_far * so_far + next * next) : so_far + next;
        }
    }
    free(term.samples);
}

static void reference_gradient(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    reference_derivatives(stage, in, out, GRADIENT_ORDER);
}

static void reference_laplace(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    reference_derivatives(stage, in, out, LAPLACE_ORDER);
}

/* ---- Descriptors -------------------------------------------------------------------------- */

// clang-format off
#define SIGMA_PARAMS                                                                               \
    {.name = "sigma", .type = CLF_PARAM_FLOAT_AXES,                                                \
     .help = "the standard deviation; 0 leaves an axis alone", .max = 1e5},                        \
    {.name = "truncate", .type = CLF_PARAM_FLOAT, .help = "the window's radius, in sigmas",        \
     .fallback = "4", .max = 100},                                                                 \
    {.name = "physical", .type = CLF_PARAM_BOOL,                                                   \
     .help = "sigma is in the units of the image's spacing, not in samples", .fallback = "false"}
// clang-format on

const clf_filter gaussian_filter = {
    .name = "gaussian",
    .summary = "Blurs with a Gaussian, or takes its derivatives",
    .notes =
        "NaN and infinity spread over the whole window. `method=recursive` costs the same for "
        "any sigma and ignores `truncate`; it is within 0.1% of the largest sample of the true "
        "Gaussian, spreads NaN and infinity without limit, and leaves axes with a sigma below 2 "
        "to the direct method."
        " A derivative has the kernel and the sign of scipy.ndimage.gaussian_filter, and always "
        "uses the direct method along its axis. It is per sample, or with `physical=true` per unit "
        "of the spacing.",
    .params =
        (const clf_param[]){
            SIGMA_PARAMS,
            {.name = "method",
             .type = CLF_PARAM_CHOICE,
             .help = "exact taps, or an approximation for large sigmas",
             .fallback = "direct",
             .choices = "direct|recursive"},
            CLF_BORDER_PARAMS,
            {.name = "order",
             .type = CLF_PARAM_INT_AXES,
             .help = "how often to differentiate; 1,0 gives the slope along x",
             .fallback = "0",
             .max = MAX_ORDER},
            {.name = "type",
             .type = CLF_PARAM_CHOICE,
             .help =
                 "the result's type; without it, f32 for a derivative and otherwise the input's",
             .optional = true,
             .choices = "u8|u16|i16|f16|f32"},
            {0},
        },
    .configure = configure_gaussian,
    .variants = line_variants,
    .tunables = line_tunables,
    .reference = reference_lines,
    .examples =
        (const clf_example[]){
            {.args = "sigma=2"},
            {.args = "sigma=12,9"},
            {.args = "sigma=1", .rank = 3},
            {.args = "sigma=3 method=recursive", .tolerance = 1e-3, .long_tail = true},
            {.args = "sigma=0,5,2 method=recursive",
             .rank = 3,
             .tolerance = 1e-3,
             .long_tail = true},
            /* A wider blur would leave only rounding errors of a tiny image's derivative. */
            {.args = "sigma=0.8 order=2,1"},
            {0},
        },
};

static const clf_param derivative_params[] = {SIGMA_PARAMS, CLF_BORDER_PARAMS, {0}};

#define DERIVATIVE_NOTES(scipy_name, unit)                                                         \
    "The result is `f32`, and equals that of scipy.ndimage." scipy_name " on floats. It is per "   \
    "sample" unit ", or with `physical=true` per unit of the spacing" unit ". An axis whose "      \
    "sigma is 0 adds nothing, so `sigma=2,2,0` treats each slice by itself. NaN and infinity "     \
    "spread over the whole window."

const clf_filter gradient_filter = {
    .name = "gradient",
    .summary = "Takes the length of the gradient after a Gaussian blur, which marks edges",
    .notes = DERIVATIVE_NOTES("gaussian_gradient_magnitude", ""),
    .params = derivative_params,
    .configure = configure_gradient,
    .reference = reference_gradient,
    .examples = (const clf_example[]){{.args = "sigma=1"}, {0}},
};

const clf_filter laplace_filter = {
    .name = "laplace",
    .summary = "Sums the second derivatives after a Gaussian blur, which marks blobs",
    .notes = DERIVATIVE_NOTES("gaussian_laplace", " squared"),
    .params = derivative_params,
    .configure = configure_laplace,
    .reference = reference_laplace,
    .examples = (const clf_example[]){{.args = "sigma=1", .rank = 3}, {0}},
};
