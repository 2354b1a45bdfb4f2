/* One 3x3 layer of a network, for `conv2d` and for the U-Net.
 *
 * Between layers an image is a tensor: a scratch view whose slices are planes of 16 channels. Its
 * box is in the pixels of its own resolution, and it counts as 0 outside that box.
 */
#ifndef LAYER_H
#define LAYER_H

#include <clfilter/plugin.h>

enum {
    PLANE = 16,
    TAPS = 9,
    /* GPU kernels give a group this many columns; TILE_WIDTH in tensor.cl. */
    TILE_WIDTH = 32,
};

/* A layer's inputs are the channels of a coarse tensor, upsampled twofold, and then those of a
 * direct one. Most layers have no coarse one. */
typedef struct layer {
    const char *name;
    int64_t coarse, direct, outputs; /* channels */
    const float *weights, *bias;     /* by output, input, row and column; by output */
    bool fits_half;                  /* the weights were stored as halves */
    bool rectifies, pools;
} layer;

/* With a coarse input, the output's box must start on even coordinates. */
typedef struct layer_views {
    clf_view coarse, direct, out;
} layer_views;

/* ---- layer.c ------------------------------------------------------------------------------ */

/* These give 0 for channels past the last, which fill up a plane. */
float layer_bias(const layer *l, int64_t output);
float direct_weight(const layer *l, int64_t output, int64_t channel, int x, int y);
float coarse_weight(const layer *l, int64_t output, int64_t channel, int x, int y);
/* Upsampling and then 3x3 taps is 2x2 taps on the coarse tensor, with other weights for each
 * `phase` of the output: x % 2 + y % 2 * 2. Tap 0 is at (x - 1) / 2, rounded down. */
float folded_weight(const layer *l, int64_t output, int64_t channel, int phase, int x, int y);

/* The layer in plain C. `coarse` may be NULL. */
void layer_reference(const layer *l, const clf_array *coarse, const clf_array *direct,
                     const clf_array *out);

/* These serve a filter whose variants are LAYER_VARIANTS. */
clf_view layer_tensor(clf_builder *builder, int64_t channels, clf_box box);
/* For a tensor that no layer reads. With few channels its one plane may be narrower. */
clf_view last_tensor(clf_builder *builder, int64_t channels, clf_box box);
void record_layer(clf_builder *builder, const layer *l, const layer_views *views);
/* A launch with a work-item for each pixel of `box`. */
clf_kernel pixel_launch(const clf_builder *builder, const char *source, const char *function,
                        const clf_box *box);
/* Copy an image to a tensor, and back. */
void record_pack(clf_builder *builder, const clf_view *image, const clf_view *tensor);
void record_unpack(clf_builder *builder, const clf_view *tensor, const clf_view *image);
/* Fails the stage if its first input is a volume. */
void refuse_volumes(const clf_stage *stage);

bool has_matrix_units(const clf_traits *traits);
bool is_cpu(const clf_stage *stage, const clf_traits *traits);
extern const clf_tunable layer_tunables[];

/* `matrix` keeps tensors and weights in half, and `cpu` rounds more than plain sums do. */
// clang-format off
#define LAYER_VARIANTS(record, may_use_matrix)                                                     \
    (const clf_variant[]){                                                                         \
        {"matrix", record, .for_gpu = true, .can_run = (may_use_matrix), .tolerance = 1e-2},       \
        {"gpu", record, .for_gpu = true},                                                          \
        {"cpu", record, .for_cpu = true, .can_run = is_cpu, .tolerance = 5e-5},                    \
        {0}}
// clang-format on

/* ---- matrix.c, gpu.c, cpu.c --------------------------------------------------------------- */

void record_on_matrix_units(clf_builder *builder, const layer *l, const layer_views *views);
void record_on_gpu(clf_builder *builder, const layer *l, const layer_views *views);
void record_on_cpu(clf_builder *builder, const layer *l, const layer_views *views);

/* The columns or rows that a layer computes, before any pooling. */
static inline int64_t computed_extent(const layer *l, const layer_views *views, int axis)
{
    return views->out.box.extent[axis] * (l->pools ? 2 : 1);
}

#endif
