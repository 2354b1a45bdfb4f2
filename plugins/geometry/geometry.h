/* What the geometry filters share. There are four families of kernels:
 *
 *   pick     copies samples, where each axis of the output follows one of the input. It serves
 *            `flip`, `transpose`, `pad`, and those resizes and warps that come down to that.
 *   resize   takes weighted sums along the axes, for `resize` and `bin`.
 *   warp     samples the input at any affine positions, for `warp` and `rotate`.
 *   spline   evaluates B-splines by SciPy's rules, for `interpolate`. That internal filter serves
 *            `method=spline` and Python's clfilter.ndimage.
 */
#ifndef GEOMETRY_H
#define GEOMETRY_H

#include <clfilter/plugin.h>

#include "common/groups.h"
#include "common/placement.h"

extern const clf_filter reorient_filter, flip_filter, transpose_filter, pad_filter;
extern const clf_filter resize_filter, bin_filter, warp_filter, rotate_filter, interpolate_filter;

/* This is the one input of each filter, which takes 32-bit integers too. */
extern const clf_port any_input[];

static inline char axis_letter(int axis)
{
    return "xyz"[axis];
}

/* These are CLF_BORDER_PARAMS with a constant border as the default. */
// clang-format off
#define CONSTANT_BORDER_PARAMS                                                                     \
    {.name = "border", .type = CLF_PARAM_CHOICE, .help = "what lies beyond the image's edge",      \
     .fallback = "constant", .choices = "mirror|reflect|nearest|wrap|constant"},                   \
    {.name = "value", .type = CLF_PARAM_FLOAT, .help = "the sample value of a constant border",    \
     .fallback = "0"}
// clang-format on

/* ---- Variants (geometry.c) ---------------------------------------------------------------- */

/* Each filter has these two variants, which share one `record` function. */
enum { GPU_VARIANT, CPU_VARIANT };

bool has_vectors(const clf_stage *stage, const clf_traits *traits);

#define VARIANTS(function)                                                                         \
    (const clf_variant[])                                                                          \
    {                                                                                              \
        {.name = "gpu", .record = (function), .for_gpu = true},                                    \
            {.name = "cpu", .record = (function), .for_cpu = true, .can_run = has_vectors}, {0},   \
    }

/* Returns the key for a clf_table that describes a view's positions along one axis. */
int64_t span_key(const clf_view *view, int axis);

/* ---- Shapes and metadata (space.c) -------------------------------------------------------- */

/* Sets the output's extents, and raises its rank if they need that. Returns false after failing
 * the stage if the image would be too large. */
bool set_extents(clf_stage *stage, const double extent[CLF_AXES]);

/* Prepares a stage that mixes neighbouring samples, and so cannot keep all types and metadata. */
void prepare_to_mix(clf_stage *stage);

/* Does the part of that which concerns a Bayer pattern: it drops the pattern, with a warning. */
void forget_mosaic(clf_stage *stage);

/* Sets one axis of `box` to hold the samples that a border rule gives for the positions from
 * `first` to `last`, along a line of `length` samples. */
void hold_positions(clf_box *box, int axis, int64_t first, int64_t last, int mode, int64_t length);

/* ---- Copying samples (pick.c) ------------------------------------------------------------- */

typedef struct picking {
    int source[CLF_AXES]; /* Each axis of the output runs along this axis of the input. */
    /* Returns the input's position for the output's position `at` along the output's `axis`, or -1
     * where the output is `value`. */
    int64_t (*position)(const clf_stage *stage, int axis, int64_t at);
    double value;
} picking;

/* These record and compute a stage whose state starts with a `picking`. */
void record_pick(clf_builder *builder);
void reference_pick(const clf_stage *stage, const clf_array *in, const clf_array *out);

/* Returns an operand with the bits of `value` as a sample of the stage's output. */
clf_operand bits_operand(const clf_stage *stage, double value);

#endif
