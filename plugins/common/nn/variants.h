/* The three methods that compute conv layers, and the variants through which a filter offers them.
 */
#ifndef CONV_VARIANTS_H
#define CONV_VARIANTS_H

#include "conv_layer.h"

/* The tensors that a conv layer reads and writes. If it has a coarse input, the box of `out` must
 * start on even coordinates. If it has none, `coarse` must still be some tensor, and is not read.
 */
typedef struct conv_views {
    clf_view coarse, direct, out;
} conv_views;

/* One way to compute conv layers. All the conv layers of a stage use the same method, so that they
 * agree on the type of their tensors. */
typedef struct conv_method {
    clf_type tensor_type;
    /* The kernel can also write a single plane of this few channels; 0 if it cannot. */
    int64_t narrow_plane;
    /* Records the launch of one conv layer. */
    void (*record)(clf_builder *builder, const conv_layer *layer, const conv_views *views);
    /* Records one launch for two conv layers in a row, if they suit the method, and returns whether
     * it did. `views` has the first one's inputs and the second one's output. This may be NULL. */
    bool (*record_pair)(clf_builder *builder, const conv_layer layers[2], const conv_views *views);
} conv_method;

/* conv_matrix.c, conv_gpu.c and conv_cpu.c define these. */
extern const conv_method conv_on_matrix_units, conv_on_gpu, conv_on_cpu;

/* The tunables that the methods read. A filter with CONV_VARIANTS must list them. */
extern const clf_tunable conv_tunables[];

/* Returns whether the device has the instructions that conv_on_matrix_units needs. */
bool has_matrix_units(const clf_traits *traits);

/* The `can_run` of the CPU variant. */
bool conv_cpu_can_run(const clf_stage *stage, const clf_traits *traits);

/* Defines the array `name` of a filter's variants, one for each method. Each variant calls
 * `record(builder, method)`. `may_use_matrix` is the `can_run` of the matrix variant.
 *
 * That variant has a wide tolerance because its tensors and weights are halves. The CPU variant
 * has a small one because Winograd's method rounds more than plain sums do. */
// clang-format off
#define CONV_VARIANTS(name, record, may_use_matrix)                                                \
    static void name##_matrix(clf_builder *builder) { record(builder, &conv_on_matrix_units); }    \
    static void name##_gpu(clf_builder *builder) { record(builder, &conv_on_gpu); }                \
    static void name##_cpu(clf_builder *builder) { record(builder, &conv_on_cpu); }                \
    static const clf_variant name[] = {                                                            \
        {"matrix", name##_matrix, .for_gpu = true, .can_run = (may_use_matrix), .tolerance = 1e-2},\
        {"gpu", name##_gpu, .for_gpu = true},                                                      \
        {"cpu", name##_cpu, .for_cpu = true, .can_run = conv_cpu_can_run, .tolerance = 5e-5},      \
        {0}}
// clang-format on

/* Returns the number of columns or rows that a conv layer computes, before any pooling. */
static inline int64_t computed_extent(const conv_layer *layer, const conv_views *views, int axis)
{
    return views->out.box.extent[axis] * (layer->pools ? 2 : 1);
}

#endif
