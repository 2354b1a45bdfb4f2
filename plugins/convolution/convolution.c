/* The descriptors of `convolve` and `correlate`, their `configure`, and their C reference. */
#include "convolution.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    /* Below this many weights one pass over the whole kernel is as fast as two thin ones. */
    MIN_WEIGHTS_TO_SEPARATE = 36,
};

/* Finds a line for each axis whose outer product is the kernel, and returns false if there are
 * none. A kernel with zeros is never factorised: a zero weight ignores a NaN under it, and a
 * product of lines would not. */
static bool factorise(const stencil *kernel, double *const lines[CLF_AXES])
{
    const int64_t *extent = kernel->extent;
    const int64_t strides[CLF_AXES] = {1, extent[CLF_X], extent[CLF_X] * extent[CLF_Y]};
    const double *weights = kernel->given, corner = weights[0];
    if (corner == 0)
        return false;
    for (int axis = 0; axis < CLF_AXES; axis++)
        for (int64_t i = 0; i < extent[axis]; i++)
            lines[axis][i] = weights[i * strides[axis]] / corner;
    for (int64_t i = 0; i < clf_volume(extent); i++) {
        double product = corner;
        for (int axis = 0; axis < CLF_AXES; axis++)
            product *= lines[axis][i / strides[axis] % extent[axis]];
        if (!(fabs(product - weights[i]) < fabs(weights[i]) * FLT_EPSILON))
            return false;
    }
    /* The lines along y and z are scaled to an absolute sum of 1, so that no pass leaves the range
     * of a float. The line along x, which is applied last, takes all the gain. */
    double gain = corner * kernel->scale;
    for (int axis = CLF_Z; axis >= CLF_X; axis--) {
        double size = 0;
        for (int64_t i = 0; i < extent[axis]; i++)
            size += fabs(lines[axis][i]);
        for (int64_t i = 0; i < extent[axis]; i++)
            lines[axis][i] *= axis == CLF_X ? gain : 1 / size;
        gain *= size;
    }
    return true;
}

/* Replaces the stage by one of `separable`, which is much faster, if the kernel is a product of
 * lines. */
static void forward_if_separable(clf_stage *stage, const stencil *kernel)
{
    static const char *const axis_names[] = {"x", "y", "z"};
    const clf_border border = clf_stage_border(stage);
    clf_arg args[CLF_AXES + 2] = {
        [CLF_AXES] = {.name = "border", .text = clf_param_value(stage, "border")->text},
        [CLF_AXES + 1] = {.name = "value", .numbers = &(double){border.value}},
    };
    double *lines[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++) {
        /* `separable` convolves, and would centre a reversed line of even length differently. */
        if (!kernel->flipped && kernel->extent[axis] % 2 == 0)
            return;
        const size_t count = (size_t)kernel->extent[axis];
        lines[axis] = clf_allocate(stage, count, sizeof(double));
        if (!lines[axis])
            return;
        args[axis] = (clf_arg){.name = axis_names[axis], .numbers = lines[axis], .count = count};
    }
    if (!factorise(kernel, lines))
        return;
    for (int axis = 0; !kernel->flipped && axis < CLF_AXES; axis++) {
        for (int64_t i = 0, k = kernel->extent[axis] - 1; i < k; i++, k--) {
            const double first = lines[axis][i];
            lines[axis][i] = lines[axis][k];
            lines[axis][k] = first;
        }
    }
    const clf_node result =
        clf_add_stage(stage, "separable", stage->in[0]->node, args, CLF_COUNT(args));
    if (result)
        clf_forward(stage, 0, result);
}

static void configure(clf_stage *stage, bool flipped)
{
    stencil *kernel = stage->state = clf_allocate(stage, 1, sizeof *kernel);
    if (!kernel)
        return;
    const clf_value *typed = clf_param_value(stage, "kernel");
    memcpy(kernel->extent, typed->given ? typed->extent : stage->in[KERNEL_PORT]->extent,
           sizeof kernel->extent);
    kernel->flipped = flipped;
    int64_t halo[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++) {
        halo[axis] = kernel->extent[axis] / 2;
        kernel->before[axis] = flipped ? (kernel->extent[axis] - 1) / 2 : halo[axis];
    }
    clf_set_window(stage, 0, halo, clf_stage_border(stage));
    /* The FFT's tiles then lie at the same places whatever the tiling, and so round alike. */
    fft_block(kernel, stage->alignment);
    stage->reach[KERNEL_PORT]->access = CLF_ACCESS_VALUES;
    if (!typed->given)
        return;
    *kernel = with_weights(stage, *kernel, typed->list);
    if (typed->count >= MIN_WEIGHTS_TO_SEPARATE)
        forward_if_separable(stage, kernel);
}

static void configure_convolve(clf_stage *stage)
{
    configure(stage, true);
}

static void configure_correlate(clf_stage *stage)
{
    configure(stage, false);
}

static double weighted_sum(const stencil *kernel, const clf_array *in, clf_site centre,
                           clf_border border)
{
    const int64_t *extent = kernel->extent, sign = kernel->flipped ? -1 : 1;
    const double *weight = kernel->given;
    double sum = 0;
    for (int64_t z = 0; z < extent[CLF_Z]; z++) {
        for (int64_t y = 0; y < extent[CLF_Y]; y++) {
            for (int64_t x = 0; x < extent[CLF_X]; x++, weight++) {
                const clf_site site =
                    clf_site_plus(centre, sign * (x - extent[CLF_X] / 2),
                                  sign * (y - extent[CLF_Y] / 2), sign * (z - extent[CLF_Z] / 2));
                if (*weight != 0)
                    sum += *weight * clf_array_read(in, site, border);
            }
        }
    }
    return sum * kernel->scale;
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    stencil kernel = *(const stencil *)stage->state;
    if (!kernel.given)
        kernel = with_weights(stage, kernel, in[KERNEL_PORT].samples);
    const clf_border border = clf_stage_border(stage);
    for (int64_t i = 0; i < clf_array_count(out); i++)
        out->samples[i] = weighted_sum(&kernel, in, clf_array_site(out, i), border);
}

static const clf_param params[] = {
    {.name = "kernel",
     .type = CLF_PARAM_MATRIX,
     .help = "the weights, as in 1,2,1/2,4,2/1,2,1, or @image"},
    {.name = "normalize",
     .type = CLF_PARAM_BOOL,
     .help = "divide the weights by their sum",
     .fallback = "false"},
    CLF_BORDER_PARAMS,
    {0},
};

static const clf_port inputs[] = {
    {.name = "in", .help = "the image to filter"},
    {.name = "kernel", .help = "the weights, in 2D or 3D", .optional = true, .max_channels = 1},
    {0},
};

static const clf_variant variants[] = {
    {.name = "fft", .record = record_fft, .for_gpu = true, .can_run = fft_can_run},
    {.name = "gpu", .record = record_gpu, .for_gpu = true, .can_run = gpu_can_run},
    {.name = "cpu", .record = record_cpu, .for_cpu = true, .can_run = cpu_can_run},
    {.name = "naive", .record = record_naive},
    {0},
};

static const clf_tunable tunables[] = {
    {.name = "rows", .help = "outputs of one GPU work-item", .candidates = {8, 16, 24, 32}},
    {.name = "group", .help = "work-items in a GPU group", .candidates = {64, 128, 256}},
    {.name = "strip", .help = "samples across a CPU strip", .candidates = {512, 1024, 2048, 4096}},
    {0},
};

static const char notes[] =
    "A kernel with an even side is centred as in SciPy. NaN and infinity spread to every output "
    "that gives them a weight other than 0. A large kernel that is given as text and is a product "
    "of lines runs as `separable`. On a GPU, 2D kernels from about 11x11 to 51x51 go through an "
    "FFT.";

static const clf_filter convolve = {
    .name = "convolve",
    .summary = "Convolves with a 2D or 3D kernel of any size",
    .notes = notes,
    .params = params,
    .inputs = inputs,
    .configure = configure_convolve,
    .variants = variants,
    .tunables = tunables,
    .reference = reference,
    .examples =
        (const clf_example[]){
            {.args = "kernel=0,-1,0/-1,5,-1/0,-1,0"},
            {.args = "kernel=1,2,3,4/5,6,7,9 normalize=true"},
            {.args = "kernel=1,2/3,4//5,6/7,8//2,0/-1,3 normalize=true", .rank = 3},
            {.args = "kernel=@side normalize=true", .side_extent = {37, 35, 1}},
            {0},
        },
};

static const clf_filter correlate = {
    .name = "correlate",
    .summary = "Correlates with a 2D or 3D kernel: `convolve` without the flip",
    .notes = notes,
    .params = params,
    .inputs = inputs,
    .configure = configure_correlate,
    .variants = variants,
    .tunables = tunables,
    .reference = reference,
    .examples =
        (const clf_example[]){
            {.args = "kernel=1,2,3,4/5,6,7,9 normalize=true"},
            {0},
        },
};

CLF_PLUGIN(&convolve, &correlate);
