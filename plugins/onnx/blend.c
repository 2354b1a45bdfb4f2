/* Lays out the windows, and records one loop that goes through them. */
#include "blend.h"

#include "blend_shared.h"
#include "common/groups.h"
#include "common/nn/graph/regions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { GROUP_ITEMS = 128 };

/* The weights' standard deviation is this share of a window's size. */
#define SIGMA_SHARE 0.125

/* ---- The layout --------------------------------------------------------------------------- */

blending *plan_windows(const clf_stage *stage, int axis_count, given_input *inputs)
{
    blending *b = clf_allocate(stage, 1, sizeof *b);
    const clf_value *sizes = clf_param_value(stage, "window");
    double total = 1;
    for (int axis = 0; b && axis < CLF_AXES; axis++) {
        window_row *row = &b->axes[axis];
        row->extent = stage->in[0]->extent[axis];
        row->size = axis >= axis_count      ? 1
                    : sizes->axes[axis] > 0 ? (int64_t)sizes->axes[axis]
                                            : row->extent;
        row->interval =
            clf_max((int64_t)((double)row->size * (1 - clf_number(stage, "overlap"))), 1);
        row->count = clf_div_up(clf_max(row->extent - row->size, 0), row->interval) + 1;
        total *= (double)row->count;
        for (int i = 0; i < MAX_MODEL_INPUTS; i++) {
            if (inputs[i].channels && inputs[i].extent[axis] != row->extent) {
                clf_fail(stage, CLF_ERROR_IMAGE, "with window, all images must have the same size");
                return NULL;
            }
            inputs[i].extent[axis] = row->size;
        }
    }
    if (total <= INT32_MAX)
        return b;
    clf_fail(stage, CLF_ERROR_IMAGE, "the image would have over 2^31 windows");
    return NULL;
}

/* Returns where a window begins. The last one ends with the image. An image that is smaller than a
 * window lies in its middle, between zeros. */
static int64_t start_of(const window_row *row, int64_t index)
{
    const int64_t last = row->extent - row->size;
    return last < 0 ? last / 2 : clf_min(index * row->interval, last);
}

/* Returns where a position of a window lies in its result. Ties go to the even neighbour. */
static int64_t nearest_in_result(const window_row *row, int64_t position)
{
    return llrint((double)(position * row->out_size) / (double)row->size);
}

static int64_t out_start_of(const window_row *row, int64_t index)
{
    const int64_t start = start_of(row, index);
    return start < 0 ? -clf_min(nearest_in_result(row, -start), row->out_size - 1)
                     : start * row->out_size / row->size;
}

bool place_results(blending *b, const network *net)
{
    const operation *result = tensor_of(net, net->output);
    for (int axis = 0; axis < CLF_AXES; axis++) {
        window_row *row = &b->axes[axis];
        row->out_size = result->extent[axis];
        if (fabs(result->step[axis] * (double)row->out_size - (double)row->size) > 1e-3)
            return false;
        const int64_t end = row->extent < row->size
                                ? nearest_in_result(row, row->extent - start_of(row, 0))
                                : row->extent * row->out_size / row->size;
        row->out_extent = clf_max(end + out_start_of(row, 0), 1);
    }
    return true;
}

/* A position of a result has the weight of the window's nearest position. */
static double weight_at(const window_row *row, int64_t position)
{
    const int64_t nearest = (2 * position + 1) * row->size / (2 * row->out_size);
    const double size = (double)row->size;
    const double deviations = ((double)nearest - (size - 1) / 2) / (SIGMA_SHARE * size);
    return exp(-deviations * deviations / 2);
}

/* Returns how many windows have results that begin before a position. */
static int64_t count_before(const window_row *row, int64_t position)
{
    int64_t low = 0, high = row->count;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (out_start_of(row, middle) < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Returns the windows whose results meet `out`, as a box of their indices. */
static clf_box windows_meeting(const blending *b, const clf_box *out)
{
    clf_box indices;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const window_row *row = &b->axes[axis];
        const int64_t first =
            clf_min(count_before(row, out->origin[axis] - row->out_size + 1), row->count - 1);
        indices.origin[axis] = first;
        indices.extent[axis] =
            clf_max(count_before(row, out->origin[axis] + out->extent[axis]) - first, 1);
    }
    return indices;
}

clf_box blended_region(const blending *b, const clf_box *out)
{
    clf_box region = windows_meeting(b, out);
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const window_row *row = &b->axes[axis];
        const int64_t end =
            start_of(row, region.origin[axis] + region.extent[axis] - 1) + row->size;
        region.origin[axis] = start_of(row, region.origin[axis]);
        region.extent[axis] = end - region.origin[axis];
    }
    return region;
}

int64_t blended_alignment(const blending *b, int axis)
{
    const window_row *row = &b->axes[axis];
    return row->count == 1 ? row->out_extent : row->interval * row->out_size / row->size;
}

/* ---- On a device -------------------------------------------------------------------------- */

static clf_memory make_table(clf_builder *builder, const blending *b)
{
    window_lists lists[CLF_AXES];
    int64_t words = CLF_AXES * (sizeof *lists / sizeof(int32_t));
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int64_t count = b->axes[axis].count;
        lists[axis] =
            (window_lists){(int)count, (int)words, (int)(words + count), (int)(words + 2 * count)};
        words += 2 * count + b->axes[axis].out_size;
    }
    clf_memory table;
    int32_t *to = clf_table(builder, 0, (size_t)words * sizeof *to, &table);
    if (to)
        memcpy(to, lists, sizeof lists);
    for (int axis = 0; to && axis < CLF_AXES; axis++) {
        const window_row *row = &b->axes[axis];
        for (int64_t i = 0; i < row->count; i++) {
            to[lists[axis].starts + i] = (int32_t)start_of(row, i);
            to[lists[axis].out_starts + i] = (int32_t)out_start_of(row, i);
        }
        for (int64_t i = 0; i < row->out_size; i++)
            memcpy(&to[lists[axis].weights + i], &(float){(float)weight_at(row, i)}, sizeof(float));
    }
    return table;
}

/* Launches a kernel of blend.cl with a work-item for each pixel of `box`. */
static void launch(clf_builder *builder, const char *function, const clf_box *box,
                   const clf_operand *operands)
{
    const int items = group_size_up_to(builder, GROUP_ITEMS);
    clf_launch(builder, &(clf_kernel){.source = "blend.cl",
                                      .function = function,
                                      .operands = operands,
                                      .groups = {clf_div_up(box->extent[CLF_X], items),
                                                 box->extent[CLF_Y], box->extent[CLF_Z]},
                                      .group_size = {items},
                                      .operations = (double)clf_volume(box->extent),
                                      .stores = CLF_STORES_BITS});
}

/* The operands from which a kernel of blend.cl finds the window of this round. */
#define WINDOW_OPERANDS(table, round, indices)                                                     \
    CLF_MEMORY(table), CLF_MEMORY(round), CLF_INT((indices).origin[CLF_X]),                        \
        CLF_INT((indices).origin[CLF_Y]), CLF_INT((indices).origin[CLF_Z]),                        \
        CLF_INT((indices).extent[CLF_X]), CLF_INT((indices).extent[CLF_Y])

void record_blended(const blending *b, network_call call)
{
    clf_builder *builder = call.builder;
    const clf_view *out = builder->out[0];
    const clf_box indices = windows_meeting(b, &out->box);
    clf_box window_box = {0}, result_box = {0};
    for (int axis = 0; axis < CLF_AXES; axis++) {
        window_box.extent[axis] = b->axes[axis].size;
        result_box.extent[axis] = b->axes[axis].out_size;
    }
    const clf_memory table = make_table(builder, b);
    launch(builder, "clear_blend", &out->box, CLF_OPERANDS(CLF_VIEW(*out)));

    const clf_memory round = clf_begin_rounds(builder, clf_volume(indices.extent));
    clf_view windows[MAX_MODEL_INPUTS];
    const clf_view *inputs[MAX_MODEL_INPUTS] = {0};
    for (int port = 0; port < MAX_MODEL_INPUTS; port++) {
        if (!builder->in[port])
            continue;
        windows[port] = clf_scratch_view(builder, CLF_F32, builder->in[port]->channels, window_box);
        inputs[port] = &windows[port];
        launch(builder, "cut_window", &window_box,
               CLF_OPERANDS(WINDOW_OPERANDS(table, round, indices), CLF_VIEW(*builder->in[port]),
                            CLF_VIEW(windows[port])));
    }
    const clf_view result = clf_scratch_view(builder, CLF_F32, out->channels, result_box);
    call.in = inputs;
    record_network(&call, &result);
    launch(builder, "blend_window", &result_box,
           CLF_OPERANDS(WINDOW_OPERANDS(table, round, indices), CLF_VIEW(result), CLF_VIEW(*out)));
    clf_end_repeat(builder);
}

/* ---- In plain C --------------------------------------------------------------------------- */

static bool allocate_array(clf_array *array, int64_t channels, const int64_t *extent)
{
    *array = (clf_array){.channels = channels};
    memcpy(array->extent, extent, sizeof array->extent);
    array->samples = calloc((size_t)clf_array_count(array) + 1, sizeof(double));
    return array->samples;
}

static void cut_window(const blending *b, const int64_t *index, const clf_array *in,
                       const clf_array *cut)
{
    for (int64_t i = 0; i < clf_array_count(cut); i++) {
        clf_site site = clf_array_site(cut, i);
        for (int axis = 0; axis < CLF_AXES; axis++)
            site.at[axis] += start_of(&b->axes[axis], index[axis]);
        cut->samples[i] = clf_array_read(in, site, (clf_border){CLF_CONSTANT, 0});
    }
}

static void add_result(const blending *b, const int64_t *index, const clf_array *result,
                       const clf_array *sums, const clf_array *totals)
{
    for (int64_t i = 0; i < clf_array_count(result); i++) {
        const clf_site site = clf_array_site(result, i);
        double weight = 1;
        int64_t pixel = 0;
        bool is_inside = true;
        for (int axis = CLF_Z; axis >= CLF_X; axis--) {
            const int64_t place = out_start_of(&b->axes[axis], index[axis]) + site.at[axis];
            is_inside &= place >= 0 && place < sums->extent[axis];
            pixel = pixel * sums->extent[axis] + place;
            weight *= weight_at(&b->axes[axis], site.at[axis]);
        }
        if (is_inside) {
            sums->samples[pixel * sums->channels + site.channel] +=
                fmax(weight, LEAST_WEIGHT) * result->samples[i];
            totals->samples[pixel] += site.channel ? 0 : fmax(weight, LEAST_WEIGHT);
        }
    }
}

/* The self-check compares kernels with the reference on a tiny image. That image would get a whole
 * window, which may take minutes, so the self-check is made to do without windows. */
static bool is_too_slow(const network *net, const clf_array *in)
{
    return reference_work(net) > 5e7 &&
           clf_volume(in->extent) < clf_volume(tensor_of(net, 0)->extent) / 8;
}

void blended_reference(const clf_stage *stage, const blending *b, const network *net,
                       const clf_array *in, const clf_array *out)
{
    if (is_too_slow(net, in)) {
        clf_fail(stage, CLF_ERROR_IMAGE, "its reference takes no window that dwarfs the image");
        return;
    }
    clf_array cuts[MAX_MODEL_INPUTS], result, totals;
    const window_row *rows = b->axes;
    const int64_t size[] = {rows[CLF_X].size, rows[CLF_Y].size, rows[CLF_Z].size};
    bool has_memory = allocate_array(&result, out->channels, tensor_of(net, net->output)->extent);
    has_memory &= allocate_array(&totals, 1, out->extent);
    for (int port = 0; port < MAX_MODEL_INPUTS; port++)
        has_memory &=
            allocate_array(&cuts[port], stage->in[port]->type ? in[port].channels : 0, size);
    if (!has_memory)
        clf_fail(stage, CLF_ERROR_MEMORY, "out of host memory");

    memset(out->samples, 0, (size_t)clf_array_count(out) * sizeof(double));
    const clf_array grid = {.extent = {rows[CLF_X].count, rows[CLF_Y].count, rows[CLF_Z].count}, 1};
    for (int64_t i = 0; has_memory && i < clf_array_count(&grid); i++) {
        const clf_site index = clf_array_site(&grid, i);
        for (int port = 0; port < MAX_MODEL_INPUTS; port++)
            cut_window(b, index.at, &in[port], &cuts[port]);
        network_reference(stage, net, cuts, &result);
        add_result(b, index.at, &result, out, &totals);
    }
    for (int64_t i = 0; has_memory && i < clf_array_count(out); i++)
        out->samples[i] /= totals.samples[i / out->channels];
    for (int port = 0; port < MAX_MODEL_INPUTS; port++)
        free(cuts[port].samples);
    free(result.samples);
    free(totals.samples);
}
