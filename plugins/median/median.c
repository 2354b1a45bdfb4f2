/* The descriptors of `median` and `select_rank`, their `configure`, and their C reference. */
#include "median.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_RADIUS = 2000, MAX_WINDOW_SAMPLES = 1 << 18 };

/* Replaces the stage by a chain of one-dimensional medians, one for each axis with a radius. They
 * are stages of their own, so that each gets the variant that suits its length. */
static void forward_to_lines(clf_stage *stage, const median *m)
{
    clf_node result = stage->in[0]->node;
    for (int axis = 0; axis < CLF_AXES && result; axis++) {
        double radius[CLF_AXES] = {0};
        radius[axis] = (double)m->radius[axis];
        const clf_arg args[] = {
            {.name = "radius", .numbers = radius, .count = CLF_AXES},
            {.name = "border", .text = clf_param_value(stage, "border")->text},
            {.name = "value", .numbers = &clf_param_value(stage, "value")->number},
        };
        if (m->radius[axis])
            result = clf_add_stage(stage, "median", result, args, CLF_COUNT(args));
    }
    if (result)
        clf_forward(stage, 0, result);
}

static void configure(clf_stage *stage)
{
    median *m = stage->state = clf_allocate(stage, 1, sizeof *m);
    if (!m)
        return;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        m->radius[axis] = (int64_t)clf_param_value(stage, "radius")->axes[axis];
        m->side[axis] = 2 * m->radius[axis] + 1;
    }
    clf_set_window(stage, 0, m->radius, clf_stage_border(stage));
    const int64_t samples = clf_volume(m->side);
    m->rank = samples / 2;
    if (samples > 1 && clf_number(stage, "separable") != 0)
        forward_to_lines(stage, m);
    else if (samples > MAX_WINDOW_SAMPLES)
        clf_fail(stage, CLF_ERROR_USAGE,
                 "a window of %" PRId64 " samples is past the limit of %d; try separable=true",
                 samples, MAX_WINDOW_SAMPLES);
    else
        generate_networks(stage, m->side, m->rank, &m->networks);
}

static void configure_select_rank(clf_stage *stage)
{
    median *m = stage->state = clf_allocate(stage, 1, sizeof *m);
    if (!m)
        return;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        m->side[axis] = clf_max((int64_t)clf_param_value(stage, "size")->axes[axis], 1);
        m->radius[axis] = m->side[axis] / 2;
    }
    clf_set_window(stage, 0, m->radius, clf_stage_border(stage));
    m->rank = (int64_t)clf_number(stage, "rank");
    if (clf_volume(m->side) > MAX_WINDOW_SAMPLES || m->rank >= clf_volume(m->side))
        clf_fail(stage, CLF_ERROR_USAGE,
                 "the window must hold more samples than the rank, and at most %d",
                 MAX_WINDOW_SAMPLES);
    else
        generate_networks(stage, m->side, m->rank, &m->networks);
}

/* Orders values as the kernels do, with NaN above all others. */
static bool precedes(double a, double b)
{
    return a < b || (isnan(b) && !isnan(a));
}

/* Returns the value of a rank by Hoare's selection, which reorders the values. */
static double value_of_rank(double *values, int64_t count, int64_t rank)
{
    for (int64_t first = 0, last = count - 1; first < last;) {
        const double pivot = values[rank];
        int64_t up = first, down = last;
        while (up <= down) {
            while (precedes(values[up], pivot))
                up++;
            while (precedes(pivot, values[down]))
                down--;
            if (up > down)
                break;
            const double moved = values[up];
            values[up++] = values[down];
            values[down--] = moved;
        }
        first = down < rank ? up : first;
        last = rank < up ? down : last;
    }
    return values[rank];
}

/* Filters a whole array. `window` is scratch memory for the samples of one window. */
static void select_all(const clf_array *in, const clf_array *out, const int64_t side[CLF_AXES],
                       int64_t rank, clf_border border, double *window)
{
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        const clf_site corner = clf_site_plus(clf_array_site(out, i), -(side[CLF_X] / 2),
                                              -(side[CLF_Y] / 2), -(side[CLF_Z] / 2));
        int64_t count = 0;
        for (int64_t z = 0; z < side[CLF_Z]; z++)
            for (int64_t y = 0; y < side[CLF_Y]; y++)
                for (int64_t x = 0; x < side[CLF_X]; x++)
                    window[count++] = clf_array_read(in, clf_site_plus(corner, x, y, z), border);
        out->samples[i] = value_of_rank(window, count, rank);
    }
}

static void reference_in_passes(const clf_stage *stage, const clf_array *in, const clf_array *out,
                                bool is_separable)
{
    const median *m = stage->state;
    const int64_t x = m->side[CLF_X], y = m->side[CLF_Y], z = m->side[CLF_Z];
    const clf_border border = clf_stage_border(stage);
    clf_array between = *out;
    double *window = calloc(MAX_WINDOW_SAMPLES + (size_t)clf_array_count(out), sizeof *window);
    if (!window) {
        clf_fail(stage, CLF_ERROR_MEMORY, "out of host memory");
    } else if (is_separable) {
        between.samples = window + MAX_WINDOW_SAMPLES;
        select_all(in, out, (int64_t[]){x, 1, 1}, x / 2, border, window);
        select_all(out, &between, (int64_t[]){1, y, 1}, y / 2, border, window);
        select_all(&between, out, (int64_t[]){1, 1, z}, z / 2, border, window);
    } else {
        select_all(in, out, m->side, m->rank, border, window);
    }
    free(window);
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    reference_in_passes(stage, in, out, clf_number(stage, "separable") != 0);
}

static void reference_select_rank(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    reference_in_passes(stage, in, out, false);
}

static const clf_variant variants[] = {
    {.name = "gpu", .record = record_gpu, .for_gpu = true, .can_run = gpu_can_run},
    {.name = "cpu", .record = record_cpu, .for_cpu = true, .can_run = cpu_can_run},
    {.name = "histogram",
     .record = record_histogram,
     .for_cpu = true,
     .can_run = histogram_can_run},
    {.name = "planes", .record = record_planes, .for_gpu = true, .can_run = planes_can_run},
    {.name = "gpu_ranks", .record = record_gpu_ranks, .for_gpu = true},
    {.name = "cpu_ranks",
     .record = record_cpu_ranks,
     .for_cpu = true,
     .can_run = cpu_ranks_can_run},
    {0},
};

static const clf_tunable tunables[] = {
    {.name = "block",
     .help = "most outputs of one network in a slice",
     .candidates = {OUTPUT_LIMITS}},
    {.name = "rows", .help = "rows of a GPU group", .candidates = {8, 16, 32}},
    {.name = "group", .help = "work-items in a GPU group", .candidates = {64, 128, 256}},
    {.name = "side", .help = "longest side of a ranked tile", .candidates = {32, 64, 128}},
    {0},
};

static const clf_filter median_filter = {
    .name = "median",
    .summary = "Takes the middle value of a rectangular window, in 2D or 3D",
    .notes = "The result is exact, and equals that of scipy.ndimage.median_filter. NaN counts as "
             "larger than "
             "infinity, so a result is NaN only if over half its window is. A window holds at most "
             "262144 samples.",
    .params =
        (const clf_param[]){
            {.name = "radius",
             .type = CLF_PARAM_INT_AXES,
             .help = "the window has 2 * radius + 1 samples a side",
             .max = MAX_RADIUS},
            {.name = "separable",
             .type = CLF_PARAM_BOOL,
             .help = "approximate the result by a median along x, then y, then z",
             .fallback = "false"},
            CLF_BORDER_PARAMS,
            {0},
        },
    .configure = configure,
    .variants = variants,
    .tunables = tunables,
    .reference = reference,
    .examples =
        (const clf_example[]){
            {.args = "radius=2"},
            {.args = "radius=1"},
            {.args = "radius=1,2,1", .rank = 3},
            {.args = "radius=3,1 separable=true"},
            {.args = "radius=2,4"},
            {0},
        },
};

/* Python's clfilter.ndimage uses this for windows with an even side, and for percentiles. */
static const clf_filter select_rank_filter = {
    .name = "select_rank",
    .summary = "Takes the value of any rank in a rectangular window",
    .notes = "The result is that of scipy.ndimage.rank_filter. NaN counts as larger than infinity.",
    .params =
        (const clf_param[]){
            {.name = "size",
             .type = CLF_PARAM_INT_AXES,
             .help = "the window's sides; 0 leaves an axis alone",
             .max = 2 * MAX_RADIUS + 1},
            {.name = "rank",
             .type = CLF_PARAM_INT,
             .help = "how many of the window's samples precede the result in ascending order",
             .max = MAX_WINDOW_SAMPLES},
            CLF_BORDER_PARAMS,
            {0},
        },
    .configure = configure_select_rank,
    .variants = variants,
    .tunables = tunables,
    .reference = reference_select_rank,
    .examples = (const clf_example[]){{.args = "size=4,2 rank=2"}, {0}},
    .flags = CLF_FILTER_INTERNAL,
};

CLF_PLUGIN(&median_filter, &select_rank_filter);
