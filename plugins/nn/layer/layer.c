/* What a layer means, and how its tensors are made. */
#include "layer.h"

#include <math.h>

enum { MATRIX_VARIANT, GPU_VARIANT, CPU_VARIANT };
enum { PIXEL_GROUP = 64, NARROW_PLANE = 4 };

float layer_bias(const layer *l, int64_t output)
{
    return output < l->outputs ? l->bias[output] : 0;
}

static float weight(const layer *l, int64_t output, int64_t input, int x, int y)
{
    const int64_t inputs = l->coarse + l->direct;
    return output < l->outputs ? l->weights[(output * inputs + input) * TAPS + y * 3 + x] : 0;
}

float direct_weight(const layer *l, int64_t output, int64_t channel, int x, int y)
{
    return channel < l->direct ? weight(l, output, l->coarse + channel, x, y) : 0;
}

float coarse_weight(const layer *l, int64_t output, int64_t channel, int x, int y)
{
    return channel < l->coarse ? weight(l, output, channel, x, y) : 0;
}

float folded_weight(const layer *l, int64_t output, int64_t channel, int phase, int x, int y)
{
    float sum = 0;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            if ((column > phase % 2) == x && (row > phase / 2) == y)
                sum += coarse_weight(l, output, channel, column, row);
    return sum;
}

static double dot(const float *weights, const clf_array *in, int64_t x, int64_t y)
{
    const double *pixel = in->samples + (y * in->extent[CLF_X] + x) * in->channels;
    double sum = 0;
    for (int64_t channel = 0; channel < in->channels; channel++)
        sum += weights[channel * TAPS] * pixel[channel];
    return sum;
}

static double convolve_at(const layer *l, const clf_array *coarse, const clf_array *direct,
                          int64_t output, int64_t centre_x, int64_t centre_y)
{
    const float *weights = l->weights + output * (l->coarse + l->direct) * TAPS;
    double sum = l->bias[output];
    for (int tap = 0; tap < TAPS; tap++) {
        const int64_t x = centre_x + tap % 3 - 1, y = centre_y + tap / 3 - 1;
        if (x < 0 || y < 0 || x >= direct->extent[CLF_X] || y >= direct->extent[CLF_Y])
            continue;
        if (coarse)
            sum += dot(weights + tap, coarse, x / 2, y / 2);
        sum += dot(weights + l->coarse * TAPS + tap, direct, x, y);
    }
    return l->rectifies ? fmax(sum, 0) : sum;
}

void layer_reference(const layer *l, const clf_array *coarse, const clf_array *direct,
                     const clf_array *out)
{
    const int side = l->pools ? 2 : 1;
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        const clf_site site = clf_array_site(out, i);
        for (int k = 0; k < side * side; k++) {
            const double value =
                convolve_at(l, coarse, direct, site.channel, site.at[CLF_X] * side + k % 2,
                            site.at[CLF_Y] * side + k / 2);
            out->samples[i] = k ? fmax(out->samples[i], value) : value;
        }
    }
}

clf_view layer_tensor(clf_builder *builder, int64_t channels, clf_box box)
{
    box.extent[CLF_Z] = clf_div_up(channels, PLANE);
    return clf_scratch_view(builder, builder->variant == MATRIX_VARIANT ? CLF_F16 : CLF_F32, PLANE,
                            box);
}

clf_view last_tensor(clf_builder *builder, int64_t channels, clf_box box)
{
    if (builder->variant != MATRIX_VARIANT || channels > NARROW_PLANE)
        return layer_tensor(builder, channels, box);
    box.extent[CLF_Z] = 1;
    return clf_scratch_view(builder, CLF_F16, NARROW_PLANE, box);
}

void record_layer(clf_builder *builder, const layer *l, const layer_views *views)
{
    switch (builder->variant) {
    case MATRIX_VARIANT: record_on_matrix_units(builder, l, views); break;
    case GPU_VARIANT: record_on_gpu(builder, l, views); break;
    default: record_on_cpu(builder, l, views);
    }
}

clf_kernel pixel_launch(const clf_builder *builder, const char *source, const char *function,
                        const clf_box *box)
{
    const int64_t group = clf_min(builder->traits->is_cpu ? PIXEL_GROUP : 4 * PIXEL_GROUP,
                                  (int64_t)builder->traits->max_group_size);
    return (clf_kernel){
        .source = source,
        .function = function,
        .groups = {clf_div_up(box->extent[CLF_X], group), box->extent[CLF_Y], box->extent[CLF_Z]},
        .group_size = {(int)group}};
}

void record_pack(clf_builder *builder, const clf_view *image, const clf_view *tensor)
{
    clf_kernel kernel = pixel_launch(builder, "tensor.cl", "pack", &tensor->box);
    kernel.operands = CLF_OPERANDS(CLF_VIEW(*image), CLF_VIEW(*tensor));
    clf_launch(builder, &kernel);
}

void record_unpack(clf_builder *builder, const clf_view *tensor, const clf_view *image)
{
    clf_launch(builder, &(clf_kernel){.source = "tensor.cl",
                                      .function = "unpack",
                                      .operands = CLF_OPERANDS(CLF_VIEW(*tensor), CLF_VIEW(*image)),
                                      .stores = CLF_STORES_SAMPLES});
}

void refuse_volumes(const clf_stage *stage)
{
    if (stage->in[0]->extent[CLF_Z] > 1)
        clf_fail(stage, CLF_ERROR_IMAGE, "it takes 2D images, and this is a volume");
}

bool has_matrix_units(const clf_traits *traits)
{
    return traits->nvidia_capability >= 80;
}

bool is_cpu(const clf_stage *stage, const clf_traits *traits)
{
    (void)stage;
    return traits->is_cpu;
}

const clf_tunable layer_tunables[] = {
    {.name = "warp_rows", .help = "rows of a warp on matrix units", .candidates = {4, 8}},
    {.name = "warp_planes", .help = "its planes of 16 outputs, at most", .candidates = {1, 2}},
    {.name = "sharing", .help = "sets of outputs that share a GPU tile", .candidates = {1, 2, 4}},
    {.name = "batch", .help = "4x4 tiles that a CPU takes at once", .candidates = {12, 24, 36, 48}},
    {0},
};
