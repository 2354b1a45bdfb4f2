/* The descriptor of `bilateral`, its `configure`, and its C reference. */
#include "bilateral.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_RADIUS = 2000, MAX_WINDOW_SAMPLES = 1 << 18, SIGMAS_PER_RADIUS = 3 };

static void configure(clf_stage *stage)
{
    bilateral *b = stage->state = clf_allocate(stage, 1, sizeof *b);
    if (!b)
        return;
    const clf_value *given = clf_param_value(stage, "radius");
    const bool is_separable = clf_number(stage, "separable") != 0;
    window whole;
    int64_t samples = 1;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const double sigma = whole.sigma[axis] = clf_param_value(stage, "sigma")->axes[axis];
        const double radius = given->given ? given->axes[axis] : ceil(SIGMAS_PER_RADIUS * sigma);
        if (radius > MAX_RADIUS) {
            clf_fail(stage, CLF_ERROR_USAGE,
                     "a radius of %.0f is past the limit of %d; give radius=", radius, MAX_RADIUS);
            return;
        }
        whole.radius[axis] = sigma > 0 ? (int64_t)radius : 0;
        samples *= 2 * whole.radius[axis] + 1;
        if (is_separable && whole.radius[axis]) {
            window *line = &b->passes[b->pass_count++];
            line->radius[axis] = whole.radius[axis];
            line->sigma[axis] = sigma;
        }
    }
    if (b->pass_count == 0)
        b->passes[b->pass_count++] = whole;
    b->range = clf_number(stage, "range");
    clf_set_window(stage, 0, whole.radius, clf_stage_border(stage));
    if (!is_separable && samples > MAX_WINDOW_SAMPLES)
        clf_fail(stage, CLF_ERROR_USAGE,
                 "a window of %" PRId64 " samples is past the limit of %d; try separable=true",
                 samples, MAX_WINDOW_SAMPLES);
}

/* Computes all the channels of the pixel whose first sample has the index `first`. */
static void average_pixel(const window *w, double range, const clf_array *in, clf_border border,
                          int64_t first, double *pixel)
{
    const clf_site centre = clf_array_site(in, first);
    const clf_array taps = {
        .extent = {2 * w->radius[CLF_X] + 1, 2 * w->radius[CLF_Y] + 1, 2 * w->radius[CLF_Z] + 1},
        .channels = 1};
    double total = 0;
    for (int64_t c = 0; c < in->channels; c++)
        pixel[c] = 0;
    for (int64_t tap = 0; tap < clf_array_count(&taps); tap++) {
        clf_site site = clf_array_site(&taps, tap);
        double squares = 0;
        for (int axis = 0; axis < CLF_AXES; axis++) {
            const int64_t offset = site.at[axis] - w->radius[axis];
            squares += offset ? pow((double)offset / w->sigma[axis], 2) : 0;
            site.at[axis] = centre.at[axis] + offset;
        }
        for (site.channel = 0; site.channel < in->channels; site.channel++)
            squares += pow(
                (clf_array_read(in, site, border) - in->samples[first + site.channel]) / range, 2);
        const double weight = exp(-squares / 2);
        total += weight;
        for (site.channel = 0; site.channel < in->channels; site.channel++)
            pixel[site.channel] += weight * clf_array_read(in, site, border);
    }
    for (int64_t c = 0; c < in->channels; c++)
        pixel[c] /= total;
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const bilateral *b = stage->state;
    clf_array between = *out;
    between.samples = calloc((size_t)clf_array_count(out), sizeof *between.samples);
    if (!between.samples)
        clf_fail(stage, CLF_ERROR_MEMORY, "out of host memory");
    for (int pass = 0; between.samples && pass < b->pass_count; pass++) {
        /* The passes alternate between the two arrays, so that the last writes `out`. */
        const clf_array *to = (b->pass_count - pass) % 2 ? out : &between;
        for (int64_t first = 0; first < clf_array_count(to); first += to->channels)
            average_pixel(&b->passes[pass], b->range, in, clf_stage_border(stage), first,
                          to->samples + first);
        in = to;
    }
    free(between.samples);
}

static const clf_filter bilateral_filter = {
    .name = "bilateral",
    .summary = "Smooths while keeping edges, in 2D or 3D",
    .notes =
        "A neighbour at distance d weighs exp(-d^2 / 2 sigma^2 - D^2 / 2 range^2), where D is "
        "the distance between the two pixels' values, over all channels. NaN and infinity give "
        "NaN in every window that holds them. A window holds at most 262144 pixels.",
    .params =
        (const clf_param[]){
            {.name = "sigma",
             .type = CLF_PARAM_FLOAT_AXES,
             .help = "how far it smooths, in pixels",
             .max = 1e30},
            {.name = "range",
             .type = CLF_PARAM_FLOAT,
             .help = "how much a neighbour's value may differ, in the samples' own units",
             .min = 1e-37,
             .max = 1e37},
            {.name = "radius",
             .type = CLF_PARAM_INT_AXES,
             .help = "the radius of the square window; without it, 3 sigma rounded up",
             .optional = true,
             .max = MAX_RADIUS},
            {.name = "separable",
             .type = CLF_PARAM_BOOL,
             .help = "approximate the result by a pass along x, then y, then z",
             .fallback = "false"},
            CLF_BORDER_PARAMS,
            {0},
        },
    .configure = configure,
    .variants =
        (const clf_variant[]){
            {.name = "gpu", .record = record_gpu, .for_gpu = true, .can_run = gpu_can_run},
            {.name = "cpu", .record = record_cpu, .for_cpu = true, .can_run = cpu_can_run},
            {.name = "naive", .record = record_naive},
            {0},
        },
    .tunables =
        (const clf_tunable[]){
            {.name = "rows", .help = "outputs of one work-item", .candidates = {1, 2, 4, 8}},
            {.name = "group", .help = "work-items in a GPU group", .candidates = {64, 128, 256}},
            {0},
        },
    .reference = reference,
    .examples =
        (const clf_example[]){
            {.args = "sigma=2 range=0.3 radius=4"},
            {.args = "sigma=1.5,3 range=100 radius=2,3"},
            {.args = "sigma=1 range=30000 radius=1", .rank = 3},
            {.args = "sigma=1.5 range=0.5 separable=true"},
            {.args = "sigma=0.5 range=60000"},
            {.args = "sigma=1 range=2 radius=0,2,1", .rank = 3},
            {0},
        },
};

CLF_PLUGIN(&bilateral_filter);
