/* What the files of this plugin share. `separable`, `box` and `gaussian` each come down to one line
 * filter for each axis, and a stage's state is an array of those three. */
#ifndef SEPARABLE_H
#define SEPARABLE_H

#include "common/axis_passes.h"
#include "shared.h"

/* Weights along a line: out[i] is the sum over t of weights[t] * in[i + t - before]. */
typedef struct taps {
    const double *weights;
    int64_t count, before;
} taps;

typedef struct line_filter {
    taps defined; /* The taps as the filter defines them. The C reference uses these. */
    taps applied; /* The kernels use these, which are folded if they are far longer than the image.
                   */
    bool is_box;  /* All the applied weights are equal. */
    /* The next pass sees the value of a constant border as it was before this one, and not what
     * the weights make of it, such as the 0 of a derivative. That is what SciPy does. */
    bool keeps_border;
    double recursive_sigma; /* If this is not 0, a recursive Gaussian replaces the taps. */
} line_filter;

/* ---- separable.c, gaussian.c and ndimage.c ------------------------------------------------ */

enum { MAX_RADIUS = 1 << 20 };

extern const clf_filter gaussian_filter, gradient_filter, laplace_filter;
extern const clf_filter correlate_lines_filter, truncate_sum_filter;

#define LINE_PARAM(axis)                                                                           \
    {                                                                                              \
        .name = (axis), .type = CLF_PARAM_FLOAT_LIST, .help = "the weights along this axis",       \
        .optional = true                                                                           \
    }

/* Every filter that is made of line filters has these variants and tunables. */
extern const clf_variant line_variants[];
extern const clf_tunable line_tunables[];

/* Returns a sampled Gaussian that sums to 1. An infinite sigma makes it a box. */
line_filter bell(const clf_stage *stage, int axis, int64_t radius, double sigma);

/* ---- line.c ------------------------------------------------------------------------------- */

/* The line filter that changes nothing. */
extern const line_filter identity_line;

/* Returns whether a line filter changes nothing, and so needs no pass. */
bool is_identity(const line_filter *line);

/* Returns the sum of the weights. */
double sum_of(taps line);

/* Configures a stage from a line filter for each axis. Their `applied` taps need not be set. */
void configure_lines(clf_stage *stage, const line_filter lines[CLF_AXES]);

/* Applies a line filter along each axis, in plain C. */
void apply_lines(const clf_stage *stage, const line_filter lines[CLF_AXES], const clf_array *in,
                 const clf_array *out);

/* Computes a stage that configure_lines has set up, in plain C. */
void reference_lines(const clf_stage *stage, const clf_array *in, const clf_array *out);

/* ---- chain.c ------------------------------------------------------------------------------ */

/* A stage's passes while they are being recorded. z is filtered first, and x last. */
typedef struct chain {
    clf_builder *builder;
    const line_filter *lines;
    axis_passes passes;
    /* The border for the next pass. Its value is what the earlier passes make of a constant. */
    clf_border border;
    /* In a column pass, a work-item computes a block of this many outputs. Kernels call it BLOCK.
     */
    int64_t block;
} chain;

/* This is the length of a block. A device with few registers gets half of it. */
enum { FULL_BLOCK = 32 };

/* Starts a chain at the stage's input. */
chain chain_begin(clf_builder *builder);

/* Notes that a pass has filtered `axes` into `target`. */
void chain_advance(chain *c, axis_set axes, clf_view target);

/* Returns whether one launch may filter both x and y. Such a launch has a single border for both.
 */
bool chain_may_join_xy(const chain *c);

/* Returns constants that hold a line's applied weights as floats. */
clf_memory chain_weights(const chain *c, const line_filter *line);

/* ---- column_pass.c ------------------------------------------------------------------------ */

/* A column pass always filters down what its kernel sees as columns. */
typedef enum orientation {
    ALONG_Y,
    ALONG_Z,
    /* This also exchanges x and y in the result, so two such passes filter both axes. */
    ALONG_Y_TRANSPOSING,
} orientation;

typedef struct column_pass {
    const line_filter *line;
    orientation way;
    clf_view target;
    bool vectorised; /* A CPU work-item takes a vector of columns. Only the recursion does this. */
} column_pass;

/* Returns a view's box with the axis that is filtered in the place of y. */
clf_box oriented_box(const clf_view *view, orientation way);

/* Returns a box with x and y exchanged. */
clf_box transposed(clf_box box);

/* Returns the box of a pass's target before any transposing, with the filtered axis as y. */
clf_box result_box(const column_pass *pass);

/* Launches a kernel that is built on column_pass.cl. The caller gives its source, its function, and
 * any operands and defines of its own, which follow the common ones. Block 0 starts `lead` rows
 * before the target does. */
void launch_column_pass(const chain *c, const column_pass *pass, int64_t lead, clf_kernel kernel);

/* ---- columns.c ---------------------------------------------------------------------------- */

/* Filters z with a column pass. `vectorised` allows the form for a CPU where there is one. */
void record_columns_z(chain *c, bool vectorised);

/* Filters y, and then x if that axis has a filter, with column passes into the stage's output. */
void record_columns_xy(chain *c, bool vectorised);

/* ---- recursive.c -------------------------------------------------------------------------- */

/* The recursion has no end, so its halo is cut off after this many sigmas. */
enum { RECURSIVE_HALO_SIGMAS = 10 };

/* Records the three launches of a recursive Gaussian along one axis. */
void record_recursive(const chain *c, const column_pass *pass);

/* ---- record_gpu.c and record_cpu.c: the two variants -------------------------------------- */

/* Returns whether the device has the work-group size and local memory for the GPU kernels. */
bool gpu_can_run(const clf_stage *stage, const clf_traits *traits);

/* Records all the passes of the GPU variant. */
void record_gpu(clf_builder *builder);

/* Returns whether the device is a CPU whose local memory holds a strip for every axis. */
bool cpu_can_run(const clf_stage *stage, const clf_traits *traits);

/* Records all the passes of the CPU variant. */
void record_cpu(clf_builder *builder);

#endif
