/* The two internal filters that estimate the noise level for `nlm3d`. The first finds a level for
 * each small block, and can run in tiles. The second takes the median of those. Only the blocks'
 * levels are needed whole, so the volume may be larger than the device's memory. The median is no
 * reduction, because the exact medians of tiles cannot be merged.
 *
 * A cell is 2x2x2 neighbouring samples. Summing a cell with alternating signs cancels everything
 * that is smooth, or constant along an axis, and leaves the noise; that sum is the cell's residual.
 * A block's level is the weighted root mean square of its cells' residuals. The rest of a cell's
 * variation is its structure, and a cell with much structure, as on an edge, gets next to no
 * weight. For pure noise the structure is independent of the residual, so the weights add no bias.
 *
 * A block with many flat cells, as outside a mask, gets the level 0 and never counts. Two other
 * kinds of block are doubtful. They get a negative level, and count only if there are next to no
 * clear blocks. One kind is low: it lies just above zero, where clipping or taking a magnitude
 * narrows the noise. The other has far more structure than white noise, as anatomy does at a coarse
 * resolution.
 */
#include "nlm.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_BLOCKS_ACROSS = 64,
    MAX_BLOCKS = 1 << 30,
    VOLUME_BLOCK_SIDE = 8,
    FLAT_BLOCK_SIDE = 16,
    OPERATIONS_PER_BLOCK = 20000,
    BLOCKS_GROUP = 32,
    MEDIAN_GROUP = 256,
    NVIDIA_MEDIAN_GROUP = 1024,
};

static int64_t block_side(const clf_shape *in)
{
    return in->extent[CLF_Z] > 1 ? VOLUME_BLOCK_SIDE : FLAT_BLOCK_SIDE;
}

/* Along all axes but the slowest, a large image is only sampled, by at most MAX_BLOCKS_ACROSS
 * blocks. Along the slowest axis the blocks stay dense, which keeps the slabs of a streamed image
 * thin. */
static void configure_blocks(clf_stage *stage)
{
    const clf_shape *in = stage->in[0];
    clf_shape *out = stage->out[0];
    clf_reach *reach = stage->reach[0];
    out->type = CLF_F32;
    reach->access = CLF_ACCESS_WINDOW;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        int64_t blocks = clf_max(1, in->extent[axis] / block_side(in));
        if (axis < (in->extent[CLF_Z] > 1 ? CLF_Z : CLF_Y))
            blocks = clf_min(blocks, MAX_BLOCKS_ACROSS);
        reach->step[axis] = in->extent[axis];
        reach->divisor[axis] = out->extent[axis] = blocks;
    }
}

static void record_blocks(clf_builder *builder)
{
    const clf_stage *stage = builder->stage;
    const int64_t *size = stage->in[0]->extent, *blocks = stage->out[0]->extent;
    const clf_view *out = builder->out[0];
    const int group = builder->traits->is_cpu
                          ? 1
                          : (int)clf_min(BLOCKS_GROUP, (int64_t)builder->traits->max_group_size);
    clf_launch(builder,
               &(clf_kernel){
                   .source = "noise.cl",
                   .function = "survey_block",
                   .operands = CLF_OPERANDS(
                       CLF_VIEW(*builder->in[0]), CLF_INT(size[CLF_X]), CLF_INT(size[CLF_Y]),
                       CLF_INT(size[CLF_Z]), CLF_INT(blocks[CLF_X]), CLF_INT(blocks[CLF_Y]),
                       CLF_INT(blocks[CLF_Z]), CLF_INT(block_side(stage->in[0])), CLF_VIEW(*out)),
                   .stores = CLF_STORES_BITS,
                   .groups = {clf_div_up(clf_row_samples(out), group), out->box.extent[CLF_Y],
                              out->box.extent[CLF_Z]},
                   .group_size = {group},
                   .operations =
                       OPERATIONS_PER_BLOCK * (double)(clf_volume(out->box.extent) * out->channels),
               });
}

/* `base` is a cell's first sample. A cell counts unless it is flat or not finite. */
typedef struct cell {
    double base, residual, structure;
    bool counts;
} cell;

/* Measures cell number `index` of the block that starts at `first`. `cells` has no samples, and
 * only gives the number of cells along each axis. */
static cell cell_of(const clf_array *in, clf_site first, const clf_array *cells, int64_t index)
{
    const clf_array shape = {.extent = {clf_min(in->extent[CLF_X], 2),
                                        clf_min(in->extent[CLF_Y], 2),
                                        clf_min(in->extent[CLF_Z], 2)},
                             .channels = 1};
    const double samples = (double)clf_array_count(&shape);
    double base = 0, alternating = 0, sum = 0, squares = 0;
    for (int64_t i = 0; i < clf_array_count(&shape); i++) {
        const clf_site step = clf_array_site(&shape, i);
        clf_site site = first;
        for (int axis = 0; axis < CLF_AXES; axis++)
            site.at[axis] += clf_array_site(cells, index).at[axis] + step.at[axis];
        const double value = clf_array_read(in, site, (clf_border){0});
        base = i ? base : value;
        alternating +=
            (value - base) * ((step.at[CLF_X] + step.at[CLF_Y] + step.at[CLF_Z]) % 2 ? -1 : 1);
        sum += value - base;
        squares += (value - base) * (value - base);
    }
    return (cell){base, fabs(alternating) / sqrt(samples),
                  squares - (sum * sum + alternating * alternating) / samples,
                  squares > 0 && isfinite(squares)};
}

/* Returns a block's level, which is negative if the block is doubtful. */
static double block_level(const clf_array *in, clf_site first, const clf_array *cells)
{
    const double total = (double)clf_array_count(cells);
    double typical = 0, high = 0, least = 0, count = 0, squares = 0, weights = 0;
    double structure = 0;
    for (int64_t i = 0; i < clf_array_count(cells); i++) {
        const cell c = cell_of(in, first, cells, i);
        typical += c.counts ? c.residual / total : 0;
        least = c.counts ? fmin(least, c.base) : least;
        count += c.counts;
    }
    if (100 * count < MIN_PERCENT * total || typical == 0)
        return 0;
    for (int64_t i = 0; i < clf_array_count(cells); i++) {
        const cell c = cell_of(in, first, cells, i);
        const double weight = pow(c.structure + EDGE_SQUARES * typical * typical, -2);
        squares += c.counts ? weight * c.residual * c.residual : 0;
        structure += c.counts ? c.structure / count : 0;
        weights += c.counts ? weight : 0;
        high += c.counts && c.base > FLOOR_RESIDUALS * typical;
    }
    const double level = sqrt(squares / weights);
    const int axes = (in->extent[CLF_X] > 1) + (in->extent[CLF_Y] > 1) + (in->extent[CLF_Z] > 1);
    const bool is_white = axes == 1 || structure <= MAX_TEXTURE * level * level * ((1 << axes) - 2);
    const bool is_low = least >= 0 && 100 * high < MIN_PERCENT * count;
    const bool is_air = is_low && 100 * high < AIR_PERCENT * count;
    return is_white && !is_low ? level : is_air ? -level / RAYLEIGH_SPREAD : -level;
}

static void reference_blocks(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        clf_site first = clf_array_site(out, i);
        clf_array cells = {.channels = 1};
        for (int axis = 0; axis < CLF_AXES; axis++) {
            const int64_t next = (first.at[axis] + 1) * in->extent[axis] / out->extent[axis];
            first.at[axis] = first.at[axis] * in->extent[axis] / out->extent[axis];
            cells.extent[axis] =
                clf_min(next - first.at[axis], block_side(stage->in[0])) - (in->extent[axis] > 1);
        }
        out->samples[i] = block_level(in, first, &cells);
    }
}

const clf_filter blocks_filter = {
    .name = "nlm_blocks",
    .flags = CLF_FILTER_INTERNAL,
    .summary = "Estimates the noise level of each small block, for `nlm3d`",
    .notes = "A block that is flat, or mostly NaN, gets 0. One that lies close above zero, or is "
             "full of texture, gets its level with a minus sign.",
    .configure = configure_blocks,
    .record = record_blocks,
    .reference = reference_blocks,
    .examples = (const clf_example[]){{.args = "", .rank = 3}, {.args = ""}, {0}},
};

static void configure_noise(clf_stage *stage)
{
    if (clf_volume(stage->in[0]->extent) > MAX_BLOCKS)
        clf_fail(stage, CLF_ERROR_IMAGE, "the image is past the limit of 2^30 blocks");
    for (int axis = 0; axis < CLF_AXES; axis++)
        stage->out[0]->extent[axis] = 1;
}

static void record_noise(clf_builder *builder)
{
    const clf_traits *traits = builder->traits;
    const int64_t group = traits->is_cpu              ? 1
                          : traits->nvidia_capability ? NVIDIA_MEDIAN_GROUP
                                                      : MEDIAN_GROUP;
    clf_launch(builder,
               &(clf_kernel){
                   .source = "noise.cl",
                   .function = "median_level",
                   .operands = CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*builder->out[0]),
                                            CLF_LOCAL(sizeof(int32_t))),
                   .stores = CLF_STORES_BITS,
                   .groups = {builder->out[0]->channels},
                   .group_size = {(int)clf_min(group, (int64_t)traits->max_group_size)},
               });
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void reference_noise(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const size_t blocks = (size_t)clf_volume(in->extent);
    double *levels = clf_allocate(stage, blocks, sizeof *levels);
    for (int64_t channel = 0; levels && channel < in->channels; channel++) {
        size_t clear = 0, doubtful = 0;
        for (size_t i = 0; i < blocks; i++) {
            const double level = in->samples[(int64_t)i * in->channels + channel];
            levels[i] = isfinite(level) ? level : 0;
            clear += levels[i] > 0;
            doubtful += levels[i] < 0;
        }
        qsort(levels, blocks, sizeof *levels, ascending);
        if (clear > doubtful / MAX_DOUBTFUL_TO_CLEAR)
            out->samples[channel] = levels[blocks - clear + (clear - 1) / 2];
        else if (doubtful)
            out->samples[channel] = -levels[doubtful / 2];
    }
}

/* Tells the user the levels with all the digits of a float, so that giving them back as `sigma`
 * changes nothing. */
static void report_noise(const clf_stage *stage, const double *levels)
{
    char list[2048] = "";
    size_t length = 0;
    bool is_silent = true;
    for (int64_t i = 0; i < stage->out[0]->channels && length < sizeof list; i++) {
        length += (size_t)snprintf(list + length, sizeof list - length, "%s%.*g", i ? "," : "",
                                   FLT_DECIMAL_DIG, levels[i]);
        is_silent &= levels[i] == 0;
    }
    clf_note(stage, "estimated noise sigma=%s%s", list, is_silent ? " (the image shows none)" : "");
}

const clf_filter noise_filter = {
    .name = "nlm_noise",
    .flags = CLF_FILTER_INTERNAL,
    .summary = "Reduces the levels of blocks to one pixel with each channel's level, for `nlm3d`",
    .inputs = (const clf_port[]){{"in", "the blocks", .types = CLF_TYPE_BIT(CLF_F32)}, {0}},
    .configure = configure_noise,
    .record = record_noise,
    .reference = reference_noise,
    .report = report_noise,
    .examples = (const clf_example[]){{.args = "", .rank = 3, .channels = 2}, {0}},
};
