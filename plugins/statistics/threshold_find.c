/* `threshold_find`, which chooses thresholds from histograms on the host.
 *
 * A type of up to 16 bits has a bin for each value, and so has a 32-bit integer, counted from its
 * least sample. Otsu's and the triangle method give f32 NumPy's 256 bins.
 *
 * Li's method takes no bins, but the means of the samples on either side of a threshold that moves.
 * For f32 that would take a pass for each step. Instead, a coarse histogram gives the exact mean of
 * each of 65536 bins, and with those the iteration ends within a few bins of the true threshold. A
 * fine histogram then resolves a window around that place, and the iteration is run again.
 */
#include "statistics.h"

#include <math.h>

enum { COUNTS, RANGE, FINE_COUNTS, WINDOW, COARSE_COUNTS };

enum {
    BITS = 16,
    BINS = 1 << BITS,
    /* A fine bin has 2 to this power of positions, so the window has as many coarse bins. */
    FINE_SHIFT = 5,
    WINDOW_BINS = 1 << FINE_SHIFT,
    TABLE_WORDS = sizeof(table) / sizeof(uint32_t),
};

/* Connects the image's range to a port, unless it is there already, and returns its node. */
static clf_node need_range(clf_stage *stage, int port)
{
    if (!stage->in[port]->type)
        clf_connect(stage, port, add_summary(stage, stage->in[0]->node, KEEP_RANGE, ALL_AXES));
    return stage->in[port]->node;
}

clf_node add_plain_histogram(clf_stage *stage, int range_port)
{
    const clf_shape *image = stage->in[0];
    histogram_request request = {.scale = SCALE_KEYS,
                                 .bits = image->type == CLF_U8 ? EDGE_BITS : BITS};
    if (clf_type_size(image->type) == sizeof(uint32_t)) {
        request.scale = image->type == CLF_F32 ? SCALE_EDGES : SCALE_OFFSET;
        request.range = need_range(stage, range_port);
    }
    return add_histogram(stage, image->node, request);
}

static key_range population_range(const clf_stage *stage, const uint32_t *ranges,
                                  int64_t population)
{
    const clf_shape *image = stage->state;
    return range_of(ranges, image->channels, population, count_populations(stage, image));
}

double threshold_of_histogram(const clf_stage *stage, int method, const uint32_t *counts,
                              const uint32_t *ranges, int64_t population)
{
    const clf_type type = ((const clf_shape *)stage->state)->type;
    const int64_t bins = stage->in[COUNTS]->extent[CLF_X];
    const bool has_range = clf_type_size(type) == sizeof(uint32_t);
    const key_range range =
        has_range ? population_range(stage, ranges, population) : (key_range){0};
    counts += population * bins * COUNT_WORDS;
    if (type == CLF_F32) {
        edges e;
        double between[EDGE_BINS];
        find_edges(stage, type, value_of_key(stage, type, range.low),
                   value_of_key(stage, type, range.high), &e);
        for (int bin = 0; bin < EDGE_BINS; bin++)
            between[bin] = (double)count_at(counts, bin);
        return threshold_between_edges(method, &e, between);
    }
    distribution d;
    if (!check_integer_span(stage, type, (double)range.high - range.low) ||
        !reserve_distribution(stage, (size_t)bins, &d))
        return NAN;
    for (uint32_t bin = 0; bin < bins; bin++) {
        const double value =
            count_at(counts, bin) ? value_of_key(stage, type, range.low + bin) : NAN;
        if (isfinite(value))
            add_atom(&d, value, (double)count_at(counts, bin));
    }
    const double threshold = find_threshold(stage, method, type, &d);
    free_distribution(&d);
    return threshold;
}

bool check_integer_span(const clf_stage *stage, clf_type type, double span)
{
    if (!clf_type_is_int32(type) || span < BINS)
        return true;
    clf_fail(stage, CLF_ERROR_IMAGE,
             "the samples span more than %d values, which is too many for a bin each; put convert "
             "type=f32 before it",
             BINS);
    return false;
}

/* ---- Li's method for f32 -------------------------------------------------------------------- */

/* Returns a population's threshold, and gives its position. It uses the fine counts if there are
 * any. The atoms are distances from the least sample. */
static double li_of_floats(const clf_stage *stage, const void *const *in, int64_t population,
                           double *position)
{
    const key_range range = population_range(stage, in[RANGE], population);
    const float low = (float)value_of_key(stage, CLF_F32, range.low);
    const int power = fixed_power((float)value_of_key(stage, CLF_F32, range.high) - low);
    const bool has_window = stage->in[WINDOW]->type != 0;
    const int64_t window = has_window ? ((const table *)in[WINDOW])[population].first / BINS : BINS;
    distribution d;
    if (!reserve_distribution(stage, 2 * BINS + 1, &d))
        return NAN;
    /* The least sample is an atom of its own, because the method measures from there. */
    add_atom(&d, 0, range.low <= range.high);
    for (int64_t bin = 0; bin < BINS; bin++) {
        for (int64_t i = 0; bin == window && i < BINS; i++)
            add_atom(&d, ldexp((double)(window * BINS + (i << FINE_SHIFT)), -power),
                     (double)count_at(in[FINE_COUNTS], population * BINS + i) - (bin + i == 0));
        const int64_t first = population * WEIGHED_TABLES * BINS + bin;
        const double count = (double)count_at(in[COUNTS], first) - (bin == 0);
        const double low_bytes = (double)count_at(in[COUNTS], first + ADD_LOW_BYTE * (int64_t)BINS);
        const double high_bytes =
            (double)count_at(in[COUNTS], first + ADD_HIGH_BYTE * (int64_t)BINS);
        if (count > 0 && (bin < window || bin >= window + WINDOW_BINS))
            add_atom(&d,
                     ldexp((double)(bin * BINS) + (low_bytes + 256 * high_bytes) / count, -power),
                     count);
    }
    const double distance =
        range.low <= range.high ? find_threshold(stage, METHOD_LI, CLF_F32, &d) : NAN;
    free_distribution(&d);
    *position = ldexp(distance, power);
    return (float)distance + low;
}

static table window_around(double position)
{
    const double first = floor(position / BINS) - WINDOW_BINS / 2.0;
    return (table){(uint32_t)fmin(fmax(first, 0), BINS - WINDOW_BINS) * BINS, FINE_SHIFT, ADD_ONE};
}

/* Adds the histograms for Li's method on f32, and returns the coarse one. */
static clf_node add_li_histograms(clf_stage *stage)
{
    const clf_node image = stage->in[0]->node, range = need_range(stage, RANGE);
    histogram_request request = {
        .scale = SCALE_FIXED, .bits = BITS, .weighs = true, .range = range};
    /* A stage that is given the coarse counts is the one that chooses the window. */
    if (stage->in[COARSE_COUNTS]->type)
        return stage->in[COARSE_COUNTS]->node;
    const clf_node coarse = add_histogram(stage, image, request);
    const clf_arg args[] = {pass_on(stage, "per_channel"),
                            {.name = "method", .text = "li"},
                            {.name = "range", .image = range},
                            {.name = "coarse", .image = coarse}};
    request.tables = clf_add_stage(stage, threshold_find_filter.name, image, args, CLF_COUNT(args));
    clf_connect(stage, WINDOW, request.tables);
    clf_connect(stage, FINE_COUNTS, add_histogram(stage, image, request));
    return coarse;
}

/* ---- The filter ----------------------------------------------------------------------------- */

static bool refines(const clf_stage *stage, const clf_shape *image)
{
    return image->type == CLF_F32 && clf_number(stage, "method") == METHOD_LI;
}

static bool has_size(const clf_shape *shape, int64_t width, int64_t height, int64_t channels)
{
    return shape->extent[CLF_X] == width && shape->extent[CLF_Y] == height &&
           shape->extent[CLF_Z] == 1 && shape->channels == channels;
}

static void configure(clf_stage *stage)
{
    const clf_shape *image = stage->in[0], *const *in = stage->in;
    const int64_t populations = count_populations(stage, image);
    const bool gives_window = in[COARSE_COUNTS]->type != 0;
    if (in[FINE_COUNTS]->type || in[WINDOW]->type ||
        (in[RANGE]->type && !has_size(in[RANGE], 1, 1, 2 * image->channels)) ||
        (gives_window &&
         !(refines(stage, image) &&
           has_size(in[COARSE_COUNTS], BINS, populations * WEIGHED_TABLES, COUNT_WORDS))))
        clf_fail(stage, CLF_ERROR_IMAGE, "its further inputs are not those that it makes itself");
    set_small_output(stage, gives_window ? CLF_U32 : CLF_F32, populations, 1,
                     gives_window ? TABLE_WORDS : LEVEL_FIELDS);
    replace_image(stage, refines(stage, image) ? add_li_histograms(stage)
                                               : add_plain_histogram(stage, RANGE));
}

static void note_threshold(const clf_stage *stage, int64_t population, double threshold)
{
    const phrase name = name_population(population, stage->out[0]->extent[CLF_X]);
    if (isnan(threshold))
        clf_note(stage, "%sthere is no finite sample, and so no threshold", name.text);
    else
        clf_note(stage, "%sthe threshold is value=%.*g", name.text,
                 threshold == floor(threshold) ? 10 : 9, threshold);
}

void report_thresholds(const clf_stage *stage, const double *levels)
{
    for (int64_t i = 0; i < stage->out[0]->extent[CLF_X]; i++, levels += LEVEL_FIELDS)
        note_threshold(stage, i, levels[LEVEL_ROUNDED] + levels[LEVEL_REST]);
}

static void find_on_host(const clf_stage *stage, const void *const *in, void *const *out)
{
    const int method = (int)clf_number(stage, "method");
    for (int64_t i = 0; i < stage->out[0]->extent[CLF_X]; i++) {
        double position = 0;
        const double threshold =
            refines(stage, stage->state)
                ? li_of_floats(stage, in, i, &position)
                : threshold_of_histogram(stage, method, in[COUNTS], in[RANGE], i);
        if (stage->in[COARSE_COUNTS]->type) {
            ((table *)out[0])[i] = window_around(position);
        } else {
            store_level(threshold, 1, (float *)out[0] + i * LEVEL_FIELDS);
            note_threshold(stage, i, threshold);
        }
    }
}

const clf_filter threshold_find_filter = {
    .name = "threshold_find",
    .flags = CLF_FILTER_INTERNAL,
    .summary = "Chooses thresholds from histograms on the host, for `threshold`",
    .params = (const clf_param[]){{.name = "method",
                                   .type = CLF_PARAM_CHOICE,
                                   .help = "how to choose",
                                   .choices = METHOD_CHOICES},
                                  PER_CHANNEL_PARAM,
                                  {0}},
    .inputs =
        (const clf_port[]){
            IMAGE_PORT,
            WORDS_PORT("range", "the image's range, if it has been found already"),
            WORDS_PORT("fine", "the counts in the window, which it finds itself"),
            WORDS_PORT("window", "the window for Li's method, which it finds itself"),
            WORDS_PORT("coarse", "counts from which to give that window instead"),
            {0}},
    .configure = configure,
    .on_host = find_on_host,
    .examples =
        (const clf_example[]){{.args = "method=triangle", .channels = 1, .max_sample = 250}, {0}},
};
