/* The three methods that compute conv layers, and the variants through which a filter offers them.
 */
#ifndef CONV_VARIANTS_H
#define CONV_VARIANTS_H

#include "launch/calls.h"

/* One way to compute dense conv layers. All those of a stage use the same method, so that they
 * agree on the type of their tensors. */
typedef struct conv_method {
    clf_type tensor_type;
    /* The kernels can also write an interleaved tensor of this few channels; 0 if they cannot. */
    int64_t narrow_plane;
    /* Records the launch of one conv layer. */
    void (*record)(const operation_call *call);
    /* Records one launch for two conv layers in a row, if they suit the method, and returns whether
     * it did. Only the second reads the first one's result. This may be NULL. */
    bool (*record_pair)(const operation_call *first, const operation_call *second);
} conv_method;

/* The folders matrix, gpu and cpu define these. */
extern const conv_method conv_on_matrix_units, conv_on_gpu, conv_on_cpu;

/* The tunables that the methods read. A filter with CONV_VARIANTS must list them. */
extern const clf_tunable conv_tunables[];

/* Returns whether the device has the instructions that conv_on_matrix_units needs. */
bool has_matrix_units(const clf_traits *traits);

/* The parameter that may_use_half reads. */
// clang-format off
#define PRECISION_PARAM                                                                            \
    {.name = "precision", .type = CLF_PARAM_CHOICE,                                                \
     .help = "auto allows half precision on matrix units, and f32 forbids it",                     \
     .fallback = "auto", .choices = "auto|f32"}
// clang-format on

/* Returns whether the device has matrix units and the stage's `precision` allows their use. */
bool may_use_half(const clf_stage *stage, const clf_traits *traits);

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

#endif
