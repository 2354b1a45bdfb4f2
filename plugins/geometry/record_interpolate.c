/* Chooses and records the kernels of `interpolate`. No number of the matrix is compiled in. */
#include "interpolate.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    GPU_GROUP = 128,
    /* A GPU's neighbouring work-items take a patch of pixels this wide, and not one long row. The
     * samples under a patch lie in few cache lines, however it is turned. */
    GPU_PATCH = 8,
    GPU_BLOCK = 32,
    /* In the kernels that run along rows, a work-item takes this many samples of this many rows. */
    GPU_SAMPLES = 4,
    GPU_ROWS = 8,
    CPU_SAMPLES = 2048,
    CPU_ROWS = 4,
    CPU_TAP_LANES = 4,
    /* Doubles and fixed point differ by less than this, at any position up to MAX_POSITION. */
    DOUBT = 1 << 14,
    /* Sums of numbers with at most this many bits after the point are exact in both forms. */
    EXACT_BITS = 20,
};

static int64_t lanes_of(const clf_builder *builder)
{
    return builder->variant == CPU_VARIANT ? builder->traits->lanes : 1;
}

/* This is how a kernel that runs along rows cuts them up. A work-group takes `width` samples. */
typedef struct row_split {
    int group;
    int64_t width;
} row_split;

static row_split split_rows(const clf_builder *builder, int gpu_samples)
{
    if (builder->variant == CPU_VARIANT)
        return (row_split){1, CPU_SAMPLES};
    const int group = group_size_up_to(builder, GPU_GROUP);
    return (row_split){group, (int64_t)group * gpu_samples};
}

/* ---- Any matrix --------------------------------------------------------------------------- */

static clf_operand numbers_operand(clf_builder *builder)
{
    const interpolation *spline = builder->stage->state;
    clf_memory memory;
    spline_numbers *numbers = clf_constants(builder, sizeof *numbers, &memory);
    if (numbers)
        numbers->fixed = fixed_point_map(&spline->to_input, spline->length);
    for (int axis = 0; numbers && axis < CLF_AXES; axis++) {
        for (int k = 0; k < AFFINE_COLUMNS; k++) {
            const double number = spline->to_input.at[axis][k];
            int exponent;
            numbers->digits[axis][k] = (int64_t)ldexp(frexp(number, &exponent), DBL_MANT_DIG);
            numbers->exponent[axis][k] = exponent - DBL_MANT_DIG;
            if (fmod(ldexp(number, EXACT_BITS), 1) != 0)
                numbers->doubt[axis] = DOUBT;
        }
    }
    return CLF_MEMORY(memory);
}

/* Returns whether each row of the output is a weighted sum of whole rows of the input. */
static bool mixes_whole_rows(const interpolation *spline)
{
    const affine *map = &spline->to_input;
    return spline->order > 0 && !(spline->along & AXIS_BIT(CLF_X)) && map->at[CLF_X][CLF_X] == 1 &&
           map->at[CLF_Y][CLF_X] == 0 && map->at[CLF_Z][CLF_X] == 0;
}

/* Returns how many samples of a pixel's taps are loaded at once. A CPU takes four, if a row of taps
 * has that many side by side. */
static int64_t pixel_lanes(const clf_builder *builder)
{
    const interpolation *spline = builder->stage->state;
    const int64_t channels = builder->in[0]->channels;
    const int64_t taps = spline->along & AXIS_BIT(CLF_X) ? spline->order + 1 : 1;
    const bool has_rows = channels <= SPLINE_CHANNELS && taps * channels >= CPU_TAP_LANES;
    return builder->variant == CPU_VARIANT && has_rows ? CPU_TAP_LANES : 1;
}

static void record_matrix(clf_builder *builder)
{
    const interpolation *spline = builder->stage->state;
    const clf_view *in = builder->in[0], *out = builder->out[0];
    const bool is_cpu = builder->variant == CPU_VARIANT, by_rows = mixes_whole_rows(spline);
    const row_split rows = split_rows(builder, GPU_SAMPLES);
    const int side = is_cpu ? WARP_GRID : GPU_BLOCK;
    const int across = by_rows ? rows.group : (int)clf_min(rows.group, GPU_PATCH);
    const int64_t *extent = out->box.extent;
    const clf_operand numbers = numbers_operand(builder);
    clf_launch(
        builder,
        &(clf_kernel){
            .source = "interpolate.cl",
            .function = by_rows ? "interpolate_rows" : "interpolate_pixels",
            .operands = CLF_OPERANDS(CLF_VIEW(*in), CLF_VIEW(*out), numbers, CLF_INT(spline->mode),
                                     bits_operand(builder->stage, spline->picks.value)),
            .defines = CLF_DEFINES(
                {"CLF_LANES", by_rows ? lanes_of(builder) : pixel_lanes(builder)},
                {"BY_PIXELS", !by_rows}, {"ORDER", spline->order}, {"ALONG", spline->along},
                {"SAMPLE_BYTES", (int64_t)clf_type_size(in->type)}, {"CHANNELS", in->channels},
                {"AXES", CLF_AXES}, {"WIDTH", by_rows ? rows.width : side}, {"HEIGHT", side}),
            .groups = {by_rows ? clf_div_up(clf_row_samples(out), rows.width)
                               : blocks_touched(&out->box, CLF_X, side),
                       by_rows ? extent[CLF_Y] : blocks_touched(&out->box, CLF_Y, side),
                       extent[CLF_Z]},
            .group_size = {across, rows.group / across},
            .stores = CLF_STORES_SAMPLES});
}

/* ---- One axis at a time ------------------------------------------------------------------- */

/* Returns the table that interpolate_axis.cl describes, for the target's positions on an axis. */
static clf_operand tap_table(clf_builder *builder, const clf_view *target, int axis)
{
    const interpolation *spline = builder->stage->state;
    const int64_t count = spline->order + 1, extent = target->box.extent[axis];
    clf_memory memory;
    int32_t *table = clf_table(builder, span_key(target, axis),
                               (size_t)(extent * 2 * count) * sizeof *table, &memory);
    for (int64_t i = 0; table && i < extent; i++) {
        const spline_taps taps = separable_taps(spline, axis, target->box.origin[axis] + i);
        float weights[MAX_SPLINE_ORDER + 1] = {0};
        for (int64_t k = 0; k < count; k++) {
            table[2 * count * i + k] = taps.count ? (int32_t)taps.index[k] : -1;
            weights[k] = (float)taps.weight[k];
        }
        /* A straight line between two ones must stay at 1, as in a mask. */
        if (spline->order == 1)
            weights[1] = 1 - weights[0];
        memcpy(table + 2 * count * i + count, weights, (size_t)count * sizeof *weights);
    }
    return CLF_MEMORY(memory);
}

/* Returns the box of a target that is not cut off along the axes that are `done`. */
static clf_operand inside_operand(clf_builder *builder, const clf_view *target, axis_set done)
{
    const interpolation *spline = builder->stage->state;
    clf_memory memory;
    inside_box *inside = clf_constants(builder, sizeof *inside, &memory);
    for (int axis = 0; inside && axis < CLF_AXES; axis++) {
        const int64_t origin = target->box.origin[axis];
        int first = 0, end = (int)target->box.extent[axis];
        if (done & AXIS_BIT(axis)) {
            while (first < end && !separable_taps(spline, axis, origin + first).count)
                first++;
            while (first < end && !separable_taps(spline, axis, origin + end - 1).count)
                end--;
        }
        inside->first[axis] = first;
        inside->end[axis] = end;
    }
    return CLF_MEMORY(memory);
}

/* Returns the pending axis to take next. The pass along x cannot use vectors, so it runs where the
 * image is smallest: after the axes that shrink, and before the others. */
static int next_axis(const clf_stage *stage, axis_set pending)
{
    for (int axis = CLF_Z; axis > CLF_X; axis--)
        if (pending & AXIS_BIT(axis) && stage->out[0]->extent[axis] < stage->in[0]->extent[axis])
            return axis;
    return pending & AXIS_BIT(CLF_X) ? CLF_X : pending & AXIS_BIT(CLF_Y) ? CLF_Y : CLF_Z;
}

static void record_passes(clf_builder *builder)
{
    const interpolation *spline = builder->stage->state;
    const int64_t height = builder->variant == CPU_VARIANT ? CPU_ROWS : GPU_ROWS;
    axis_passes passes = axis_passes_begin(builder, spline->along, CLF_F32);
    while (passes.pending) {
        const int axis = next_axis(builder->stage, passes.pending);
        const clf_view target = axis_passes_target(&passes, AXIS_BIT(axis));
        const row_split rows = split_rows(builder, axis == CLF_X ? 1 : GPU_SAMPLES);
        const clf_operand table = tap_table(builder, &target, axis);
        const clf_operand inside =
            inside_operand(builder, &target, ~passes.pending | AXIS_BIT(axis));
        /* A kernel along x finds the end of its operands in the place of the axis. */
        const clf_operand direction = axis == CLF_X ? (clf_operand){0} : CLF_INT(axis);
        clf_launch(
            builder,
            &(clf_kernel){
                .source = "interpolate_axis.cl",
                .function = axis == CLF_X ? "interpolate_across" : "interpolate_down",
                .operands =
                    CLF_OPERANDS(CLF_VIEW(passes.source), CLF_VIEW(target), table, inside,
                                 bits_operand(builder->stage, spline->picks.value), direction),
                .defines =
                    CLF_DEFINES({"CLF_LANES", lanes_of(builder)}, {"TAPS", spline->order + 1},
                                {"WIDTH", rows.width}, {"HEIGHT", height}),
                .groups = {clf_div_up(clf_row_samples(&target), rows.width),
                           clf_div_up(target.box.extent[CLF_Y], height), target.box.extent[CLF_Z]},
                .group_size = {rows.group},
                .stores = CLF_STORES_SAMPLES});
        axis_passes_advance(&passes, AXIS_BIT(axis), target);
    }
}

void record_interpolate(clf_builder *builder)
{
    const interpolation *spline = builder->stage->state;
    if (spline->picks.position)
        record_pick(builder);
    else if (spline->is_separable)
        record_passes(builder);
    else
        record_matrix(builder);
}
