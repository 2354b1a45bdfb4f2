/* The descriptors of `separable` and `box`, and the weights that each of them defines. */
#include "separable.h"

#include <float.h>
#include <math.h>

static const char *const axis_names[] = {"x", "y", "z"};

static void divide_by_sum(const clf_stage *stage, int axis, double *weights, int64_t count)
{
    double sum = 0, size = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += weights[i];
        size += fabs(weights[i]);
    }
    if (fabs(sum) <= size * FLT_EPSILON)
        clf_fail(stage, CLF_ERROR_USAGE, "%s sums to 0, so it cannot be normalized",
                 axis_names[axis]);
    for (int64_t i = 0; sum != 0 && i < count; i++)
        weights[i] /= sum;
}

static void configure_separable(clf_stage *stage)
{
    line_filter lines[CLF_AXES] = {identity_line, identity_line, identity_line};
    bool any_given = false;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const clf_value *given = clf_param_value(stage, axis_names[axis]);
        const int64_t count = (int64_t)given->count;
        double *weights = given->given ? clf_allocate(stage, given->count, sizeof *weights) : NULL;
        if (!weights)
            continue;
        any_given = true;
        /* The kernels correlate, so a convolution's weights are reversed. */
        for (int64_t i = 0; i < count; i++)
            weights[i] = given->list[count - 1 - i];
        if (clf_number(stage, "normalize") != 0)
            divide_by_sum(stage, axis, weights, count);
        lines[axis] = (line_filter){.defined = {weights, count, (count - 1) / 2}};
    }
    if (!any_given)
        clf_fail(stage, CLF_ERROR_USAGE, "give the weights of at least one of x, y and z");
    configure_lines(stage, lines);
}

line_filter bell(const clf_stage *stage, int axis, int64_t radius, double sigma)
{
    const int64_t count = 2 * radius + 1;
    double *weights = radius ? clf_allocate(stage, (size_t)count, sizeof *weights) : NULL;
    if (!weights)
        return identity_line;
    for (int64_t i = 0; i < count; i++)
        weights[i] = exp(-0.5 * pow((double)(i - radius) / sigma, 2));
    divide_by_sum(stage, axis, weights, count);
    return (line_filter){.defined = {weights, count, radius}, .is_box = isinf(sigma)};
}

static void configure_box(clf_stage *stage)
{
    const double *radius = clf_param_value(stage, "radius")->axes;
    line_filter lines[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++)
        lines[axis] = bell(stage, axis, (int64_t)radius[axis], INFINITY);
    configure_lines(stage, lines);
}

const clf_variant line_variants[] = {
    {.name = "gpu", .record = record_gpu, .for_gpu = true, .can_run = gpu_can_run},
    {.name = "cpu", .record = record_cpu, .for_cpu = true, .can_run = cpu_can_run},
    {0},
};

const clf_tunable line_tunables[] = {
    {.name = "rows", .help = "rows of a GPU group that filters x and y", .candidates = {16, 32}},
    {.name = "group", .help = "work-items in a GPU group", .candidates = {64, 128, 256, 384}},
    {.name = "strip", .help = "samples across a CPU strip", .candidates = {512, 1024, 2048, 4096}},
    {0},
};

static const clf_filter separable = {
    .name = "separable",
    .summary = "Convolves with a line of weights along each axis",
    .notes = "The result is that of `convolve` with the product of the lines, rounded once. NaN "
             "and infinity spread over the whole window.",
    .params =
        (const clf_param[]){
            LINE_PARAM("x"),
            LINE_PARAM("y"),
            LINE_PARAM("z"),
            {.name = "normalize",
             .type = CLF_PARAM_BOOL,
             .help = "divide each line by its sum",
             .fallback = "false"},
            CLF_BORDER_PARAMS,
            {0},
        },
    .configure = configure_separable,
    .variants = line_variants,
    .tunables = line_tunables,
    .reference = reference_lines,
    .examples =
        (const clf_example[]){
            {.args = "x=-1,0,1 y=1,2,1"},
            {.args = "x=1,2,3,4 y=0.5,0.25 z=0.5,1,-0.25", .rank = 3},
            {0},
        },
};

static const clf_filter box = {
    .name = "box",
    .summary = "Takes the mean of a rectangular window",
    .notes =
        "The cost hardly grows with the radius. Nothing is ever subtracted from a running sum, "
        "so NaN, infinity and huge values affect only the windows that hold them.",
    .params =
        (const clf_param[]){
            {.name = "radius",
             .type = CLF_PARAM_INT_AXES,
             .help = "the window has 2 * radius + 1 samples a side",
             .max = MAX_RADIUS},
            CLF_BORDER_PARAMS,
            {0},
        },
    .configure = configure_box,
    .variants = line_variants,
    .tunables = line_tunables,
    .reference = reference_lines,
    .examples =
        (const clf_example[]){
            {.args = "radius=2"},
            {.args = "radius=100,17"},
            {.args = "radius=0,1,18", .rank = 3},
            {0},
        },
};

CLF_PLUGIN(&separable, &box, &gaussian_filter, &gradient_filter, &laplace_filter,
           &correlate_lines_filter, &truncate_sum_filter);
