/* Chooses and records the passes of `resize` and `bin`.
 *
 * A quick kernel resamples along x and one other axis at once, if their windows are short. A
 * general kernel takes any one axis. The passes depend only on the stage and the device, never on
 * the tile, so a sample's sums are always made in the same order.
 */
#include "common/axis_passes.h"
#include "resize.h"
#include "shared.h"

#include <math.h>
#include <string.h>

enum {
    /* The quick kernels unroll their taps, up to this many. */
    MAX_QUICK_TAPS = 20,
    /* A work-group takes this many rows, and stages this many floats of each. */
    GPU_ROWS = 8,
    GPU_STAGED = 512,
    CPU_ROWS = 32,
    CPU_STAGED = 4096,
    /* A GPU's work-group also keeps the windows of its rows, in at most this many bytes. */
    Y_WINDOW_BYTES = GPU_ROWS * WINDOW_FLOATS(MAX_QUICK_TAPS) * sizeof(float),
    GPU_GROUP = 128,
    WARP_WIDTH = 32,
    /* If a vector's taps lie within this many vectors, a CPU finds them by permuting those. */
    MAX_SPAN = 4,
};

/* This is one launch. It resamples along the axes in `axes`. */
typedef struct resize_pass {
    clf_builder *builder;
    const resize_line *lines;
    axis_set axes;
    clf_view source, target;
    double divisor;
} resize_pass;

/* Returns a table with a record of WINDOW_FLOATS for each of the target's positions on an axis. */
static clf_operand window_table(const resize_pass *pass, const resize_line *line, int axis)
{
    const clf_box *box = &pass->target.box;
    const int64_t floats = WINDOW_FLOATS(line->taps);
    clf_memory memory;
    float *table = clf_table(pass->builder, span_key(&pass->target, axis),
                             (size_t)(box->extent[axis] * floats) * sizeof *table, &memory);
    for (int64_t i = 0; table && i < box->extent[axis]; i++) {
        const int32_t start = (int32_t)window_start(line, box->origin[axis] + i);
        memcpy(table + i * floats, &start, sizeof start);
        window_weights(line, box->origin[axis] + i, table + i * floats + 1, 1);
    }
    return CLF_MEMORY(memory);
}

/* Returns the table along x for a CPU. For each vector of the target's row it has a vector of ints,
 * with each lane's first sample in the input's whole row, and then a vector of weights for each
 * tap. Lanes past the row's end repeat the last. */
static clf_operand vector_table(const resize_pass *pass, const resize_line *line)
{
    const int64_t lanes = pass->builder->traits->lanes, channels = pass->target.channels;
    const int64_t samples = clf_row_samples(&pass->target), padded = clf_round_up(samples, lanes);
    clf_memory memory;
    float *table = clf_table(pass->builder, span_key(&pass->target, CLF_X),
                             (size_t)(padded * (1 + line->taps)) * sizeof *table, &memory);
    for (int64_t i = 0; table && i < padded; i++) {
        const int64_t sample = clf_min(i, samples - 1);
        const int64_t x = pass->target.box.origin[CLF_X] + sample / channels;
        const int32_t start = (int32_t)(window_start(line, x) * channels + sample % channels);
        float *lane = table + i / lanes * lanes * (1 + line->taps) + i % lanes;
        memcpy(lane, &start, sizeof start);
        window_weights(line, x, lane + lanes, lanes);
    }
    return CLF_MEMORY(memory);
}

/* Returns the most by which two windows' starts differ, if their outputs are `count` apart. */
static int64_t most_advance(const resize_line *line, int64_t count)
{
    const double advance = (double)count * line->step;
    return (int64_t)(line->method == BLOCK_MEAN ? advance : floor(advance + 1e-6) + 1);
}

/* Returns how many neighbouring outputs, at most, have their windows within `room` inputs. */
static int64_t outputs_within(const resize_line *line, int64_t room)
{
    return (int64_t)floor((double)(room - line->taps - 1) / line->step) + 1;
}

static int64_t staged_floats(const clf_builder *builder)
{
    return builder->variant == CPU_VARIANT ? CPU_STAGED : GPU_STAGED;
}

static int64_t staged_bytes(const clf_builder *builder)
{
    const int64_t rows = builder->variant == CPU_VARIANT ? RESIZE_ROWS : GPU_ROWS;
    return rows * staged_floats(builder) * (int64_t)sizeof(float);
}

/* Returns how many samples of a row a work-group takes, or 0 if too few would fit. `x` is NULL if
 * that axis stays as it is. */
static int64_t strip_width(const clf_builder *builder, const resize_line *x)
{
    const bool is_cpu = builder->variant == CPU_VARIANT;
    const int64_t channels = builder->in[0]->channels;
    const int64_t unit = is_cpu ? builder->traits->lanes : WARP_WIDTH;
    /* A CPU reads whole vectors past the last tap, and a GPU starts at an aligned address. */
    const int64_t room = staged_floats(builder) - (is_cpu ? (MAX_SPAN + 1) * unit : 3);
    /* A strip may start and end in the middle of a pixel. */
    const int64_t samples =
        x ? clf_max(outputs_within(x, room / channels) - 1, 0) * channels : room;
    return clf_min(samples, CPU_STAGED) / unit * unit;
}

static bool is_quick(const clf_builder *builder, const resize_line *line, int axis)
{
    const int64_t local_bytes = builder->variant == CPU_VARIANT
                                    ? clf_cpu_local_bytes(builder->traits)
                                    : clf_gpu_local_bytes(builder->traits) - Y_WINDOW_BYTES;
    return line->taps <= MAX_QUICK_TAPS && staged_bytes(builder) <= local_bytes &&
           (axis != CLF_X || strip_width(builder, line) > 0);
}

static void launch_quick(const resize_pass *pass)
{
    clf_builder *builder = pass->builder;
    /* The kernels see y and z exchanged if they are to resample along z. */
    const bool swaps = pass->axes & AXIS_BIT(CLF_Z), is_cpu = builder->variant == CPU_VARIANT;
    const int down = swaps ? CLF_Z : CLF_Y, deep = swaps ? CLF_Y : CLF_Z;
    const resize_line unchanged = line_of_blocks(CLF_MAX_EXTENT, 1);
    const bool changes_x = pass->axes & AXIS_BIT(CLF_X);
    const resize_line *x = changes_x ? &pass->lines[CLF_X] : &unchanged;
    const resize_line *y = pass->axes & AXIS_BIT(down) ? &pass->lines[down] : &unchanged;
    const clf_operand y_table = window_table(pass, y, down);
    const clf_operand x_table = !changes_x ? y_table
                                : is_cpu   ? vector_table(pass, x)
                                           : window_table(pass, x, CLF_X);

    const int64_t lanes = is_cpu ? builder->traits->lanes : 1, channels = pass->target.channels;
    const int64_t spread = (most_advance(x, clf_div_up(lanes - 1, channels)) + 1) * channels;
    const int group = is_cpu ? 1 : group_size_up_to(builder, GPU_GROUP);
    const int64_t width = clf_max(strip_width(builder, changes_x ? x : NULL), 1);
    const int64_t height = is_cpu ? CPU_ROWS : GPU_ROWS;
    /* The CPU's kernel finds the end of its operands in the place of the last one. */
    const clf_operand y_windows =
        is_cpu ? (clf_operand){0}
               : CLF_LOCAL((size_t)(height * WINDOW_FLOATS(y->taps)) * sizeof(float));
    clf_launch(
        builder,
        &(clf_kernel){
            .source = is_cpu ? "resize_cpu.cl" : "resize_gpu.cl",
            .function = is_cpu ? "resize_strip" : "resize_tile",
            .operands = CLF_OPERANDS(CLF_VIEW(pass->source), CLF_VIEW(pass->target), x_table,
                                     y_table, CLF_FLOAT(pass->divisor), CLF_INT(width),
                                     CLF_LOCAL(staged_bytes(builder)), y_windows),
            .defines = CLF_DEFINES(
                {"CLF_LANES", lanes}, {"X_TAPS", changes_x ? x->taps : 0}, {"Y_TAPS", y->taps},
                {"SWAPS", swaps}, {"DIVIDES", pass->divisor != 1},
                {"STAGED", staged_floats(builder)}, {"ROWS", height},
                {"SPAN", is_cpu && spread <= MAX_SPAN * lanes ? clf_div_up(spread, lanes) : 0}),
            .groups = {clf_div_up(clf_row_samples(&pass->target), width),
                       clf_div_up(pass->target.box.extent[down], height),
                       pass->target.box.extent[deep]},
            .group_size = {group},
            .stores = CLF_STORES_SAMPLES});
}

static void launch_general(const resize_pass *pass, int axis)
{
    clf_builder *builder = pass->builder;
    const resize_line *line = &pass->lines[axis];
    const bool is_cpu = builder->variant == CPU_VARIANT;
    const int64_t lanes = is_cpu && axis != CLF_X ? builder->traits->lanes : 1;
    const int group = is_cpu ? 1 : group_size_up_to(builder, GPU_GROUP);
    const int64_t *extent = pass->target.box.extent;
    const clf_operand table = window_table(pass, line, axis);
    clf_launch(
        builder,
        &(clf_kernel){.source = "resize.cl",
                      .function = "resize_axis",
                      .operands = CLF_OPERANDS(CLF_VIEW(pass->source), CLF_VIEW(pass->target),
                                               table, CLF_INT(axis), CLF_INT(line->taps),
                                               CLF_FLOAT(pass->divisor)),
                      .defines = CLF_DEFINES({"CLF_LANES", lanes}, {"DIVIDES", pass->divisor != 1}),
                      .groups = {clf_div_up(clf_row_samples(&pass->target), lanes * group),
                                 extent[CLF_Y], extent[CLF_Z]},
                      .group_size = {group},
                      .operations = 2.0 * (double)line->taps *
                                    (double)(clf_volume(extent) * pass->target.channels),
                      .stores = CLF_STORES_SAMPLES});
}

/* Returns the pending axis that shrinks most, so that later passes have less to do, or -1. A long
 * window along x is slow, because it cannot use vectors, so it waits for all that shrink. */
static int next_axis(const resize_pass *pass, axis_set pending)
{
    int best = -1;
    for (int axis = CLF_Y; axis <= CLF_Z; axis++)
        if (pending & AXIS_BIT(axis) &&
            (best < 0 || pass->lines[axis].step > pass->lines[best].step))
            best = axis;
    const bool is_x_next =
        pending & AXIS_BIT(CLF_X) &&
        (best < 0 || (pass->lines[best].step < 1 && pass->lines[CLF_X].step > 1 &&
                      !is_quick(pass->builder, &pass->lines[CLF_X], CLF_X)));
    return is_x_next ? CLF_X : best;
}

void record_resize(clf_builder *builder)
{
    const resizing *resize = builder->stage->state;
    if (resize->picks.position) {
        record_pick(builder);
        return;
    }
    const resize_line *lines = resize->lines;
    axis_set changed = 0;
    double divisor = 1;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        changed |= line_changes(&lines[axis]) ? AXIS_BIT(axis) : 0;
        divisor *= lines[axis].divisor;
    }
    resize_pass pass = {builder, lines};
    axis_passes passes = axis_passes_begin(builder, changed, CLF_F32);
    for (int axis; (axis = next_axis(&pass, passes.pending)) >= 0;) {
        const bool quick = is_quick(builder, &lines[axis], axis);
        pass.axes = AXIS_BIT(axis);
        /* The axis x joins the first quick pass if it shrinks, and otherwise the last. */
        const bool is_last = (passes.pending & ~AXIS_BIT(CLF_X)) == pass.axes;
        if (quick && is_quick(builder, &lines[CLF_X], CLF_X) && (is_last || lines[CLF_X].step > 1))
            pass.axes |= passes.pending & AXIS_BIT(CLF_X);
        pass.source = passes.source;
        pass.target = axis_passes_target(&passes, pass.axes);
        pass.divisor = passes.pending == pass.axes ? divisor : 1;
        if (quick)
            launch_quick(&pass);
        else
            launch_general(&pass, axis);
        axis_passes_advance(&passes, pass.axes, pass.target);
    }
}
