/* `rescale`, and the stage that finds its percentiles by radix selection.
 *
 * A percentile lies between two samples that are neighbours in sorted order, so two percentiles
 * need four samples. Their keys are found digit by digit, from the top. For each digit a pass
 * counts the samples whose earlier digits are the right ones, and the counts give the next digit. A
 * type of up to 16 bits has one digit. A wider one has two, or three smaller ones in a small image,
 * where large tables would take more memory and time than another pass.
 */
#include "statistics.h"

#include <math.h>
#include <string.h>

enum { COUNTS, EARLIER };

enum { PERCENTILES = 2, SEARCHES = 2 * PERCENTILES, LARGE_DIGIT = 16, SMALL_DIGIT = 11 };
enum { MAX_DIGITS = 3, MAX_SMALL_PIXELS = 1 << 24 };

/* This is the state of the search for one sample. `counted` is the table for its next digit, which
 * counts nothing if an earlier search has the same. The sample has this `rank` from 0 among those
 * of the table. The percentile lies at this `fraction` of the way to the upper sample, or is NaN.
 */
typedef struct search {
    table counted;
    uint32_t unused;
    uint64_t rank;
    double fraction;
} search;

#define PERCENTILE_PARAM(param, value, becomes)                                                    \
    {                                                                                              \
        .name = (param), .type = CLF_PARAM_FLOAT, .help = "the percentile that becomes " becomes,  \
        .fallback = (value), .max = 100, .flags = CLF_PARAM_VARIES                                 \
    }

static const char *const percentile_names[PERCENTILES] = {"low", "high"};

/* Returns an argument that passes on a percentile, which may vary from run to run. */
static clf_arg pass_percentile(const clf_stage *stage, int index)
{
    const char *name = percentile_names[index];
    const clf_node node = clf_param_node(stage, name);
    return node ? (clf_arg){.name = name, .image = node} : pass_on(stage, name);
}

/* Returns where a percentile lies among `count` sorted samples. */
static double place_of(const clf_stage *stage, int index, double count)
{
    return (count - 1) * (clf_number(stage, percentile_names[index]) / 100);
}

/* Interpolates as numpy.percentile does, from the nearer sample. */
static double interpolate(double lower, double upper, double fraction)
{
    if (lower == upper || fraction == 0)
        return lower;
    const double step = (upper - lower) * (fraction < 0.5 ? fraction : fraction - 1);
    return (fraction < 0.5 ? lower : upper) + step;
}

/* Returns what the distance from the low level is divided by. */
static double span_of(const double levels[PERCENTILES])
{
    return levels[1] == levels[0] ? 1 : levels[1] - levels[0];
}

/* ---- rescale_levels ------------------------------------------------------------------------- */

static int key_bits(const clf_shape *image)
{
    return 8 * (int)clf_type_size(image->type);
}

static int digit_bits(const clf_shape *image)
{
    if (key_bits(image) <= LARGE_DIGIT)
        return key_bits(image);
    return clf_volume(image->extent) > MAX_SMALL_PIXELS ? LARGE_DIGIT : SMALL_DIGIT;
}

static int count_digits(const clf_shape *image)
{
    return (int)clf_div_up(key_bits(image), digit_bits(image));
}

/* Returns the number, from 1, of the digit that the stage finds. */
static int own_digit(const clf_stage *stage, const clf_shape *image)
{
    return (int)clf_min((int64_t)clf_number(stage, "digit"), count_digits(image));
}

static clf_node add_levels(clf_stage *stage, double digit)
{
    const clf_arg args[] = {pass_percentile(stage, 0),
                            pass_percentile(stage, 1),
                            pass_on(stage, "per_channel"),
                            {.name = "digit", .numbers = &digit}};
    return clf_add_stage(stage, rescale_levels_filter.name, stage->in[0]->node, args,
                         CLF_COUNT(args));
}

static bool is_plain(const clf_stage *stage)
{
    return clf_number(stage, "plain") != 0;
}

static void configure_levels(clf_stage *stage)
{
    const clf_shape *image = stage->in[0];
    const int64_t populations = count_populations(stage, image);
    const int digit = own_digit(stage, image);
    histogram_request request = {.scale = SCALE_KEYS, .bits = digit_bits(image)};
    if (stage->in[EARLIER]->type)
        clf_fail(stage, CLF_ERROR_IMAGE, "it takes only the image");
    if (digit > 1) {
        request.tables = add_levels(stage, digit - 1);
        clf_connect(stage, EARLIER, request.tables);
    }
    if (digit < count_digits(image))
        set_small_output(stage, CLF_U32, populations * SEARCHES, 1,
                         sizeof(search) / sizeof(uint32_t));
    else
        set_small_output(stage, CLF_F32, populations, 1,
                         is_plain(stage) ? PERCENTILE_FIELDS : LEVEL_FIELDS);
    replace_image(stage, add_histogram(stage, image->node, request));
}

/* Starts the searches of a population from the counts of its first digit. */
static void start_searches(const clf_stage *stage, const uint32_t *counts, search *searches)
{
    const clf_shape *image = stage->state;
    double count = 0;
    for (int64_t bin = 0; bin < stage->in[COUNTS]->extent[CLF_X]; bin++)
        count += (double)count_at(counts, bin);
    for (int i = 0; i < SEARCHES; i++) {
        const double place = count > 0 ? place_of(stage, i / 2, count) : 0;
        searches[i] = (search){.counted.shift = (uint32_t)(key_bits(image) - digit_bits(image)),
                               .rank = (uint64_t)(i % 2 ? ceil(place) : floor(place)),
                               .fraction = count > 0 ? place - floor(place) : NAN};
    }
}

/* Returns the first of the searches whose table is that of search `index`. */
static int first_alike(const search *searches, int index)
{
    int first = 0;
    while (searches[first].counted.first != searches[index].counted.first)
        first++;
    return first;
}

/* Finds the next digit of a population's searches. `counts` has the tables of the searches. */
static void narrow_searches(const clf_stage *stage, const uint32_t *counts, const search *earlier,
                            search *searches)
{
    const int64_t bins = stage->in[COUNTS]->extent[CLF_X];
    for (int i = 0; i < SEARCHES; i++) {
        const uint32_t *own = counts + first_alike(earlier, i) * bins * COUNT_WORDS;
        search s = earlier[i];
        uint32_t bin = 0;
        for (; bin < bins - 1 && count_at(own, bin) <= s.rank; bin++)
            s.rank -= count_at(own, bin);
        s.counted.first += bin << s.counted.shift;
        s.counted.shift = (uint32_t)clf_max((int64_t)s.counted.shift - digit_bits(stage->state), 0);
        searches[i] = s;
        searches[i].counted.adds = first_alike(searches, i) == i ? ADD_ONE : ADD_NOTHING;
    }
}

static void finish_searches(const clf_stage *stage, const search *searches, int64_t population,
                            float *fields)
{
    const clf_shape *image = stage->state;
    const phrase name = name_population(population, count_populations(stage, image));
    double levels[PERCENTILES];
    for (int i = 0; i < PERCENTILES; i++, searches += 2)
        levels[i] = isnan(searches->fraction)
                        ? NAN
                        : interpolate(value_of_key(stage, image->type, searches[0].counted.first),
                                      value_of_key(stage, image->type, searches[1].counted.first),
                                      searches->fraction);
    if (is_plain(stage)) {
        fields[PERCENTILE_LOW] = (float)levels[0];
        fields[PERCENTILE_HIGH] = (float)levels[1];
        fields[PERCENTILE_DISTANCE] = (float)(levels[1] - levels[0]);
        return;
    }
    store_level(levels[0], span_of(levels), fields);
    if (levels[0] == levels[1])
        clf_note(stage, "%sboth levels are %.10g, which becomes 0; nothing is scaled", name.text,
                 levels[0]);
    else
        clf_note(stage, "%s%.10g becomes 0, and %.10g becomes 1", name.text, levels[0], levels[1]);
}

static void find_on_host(const clf_stage *stage, const void *const *in, void *const *out)
{
    const clf_shape *image = stage->state;
    const int64_t populations = count_populations(stage, image);
    const int64_t words = clf_volume(stage->in[COUNTS]->extent) * COUNT_WORDS / populations;
    const int digit = own_digit(stage, image);
    for (int64_t i = 0; i < populations; i++) {
        const uint32_t *counts = (const uint32_t *)in[COUNTS] + i * words;
        search earlier[SEARCHES], searches[SEARCHES];
        if (digit == 1)
            start_searches(stage, counts, earlier);
        else
            memcpy(earlier, (const char *)in[EARLIER] + (size_t)i * sizeof earlier, sizeof earlier);
        narrow_searches(stage, counts, earlier, searches);
        if (digit < count_digits(image))
            memcpy((char *)out[0] + (size_t)i * sizeof searches, searches, sizeof searches);
        else
            finish_searches(stage, searches, i, (float *)out[0] + i * stage->out[0]->channels);
    }
}

const clf_filter rescale_levels_filter = {
    .name = "rescale_levels",
    .flags = CLF_FILTER_INTERNAL,
    .summary = "Finds two percentiles from histograms on the host, for `rescale`",
    .params = (const clf_param[]){PERCENTILE_PARAM("low", "1", "0"),
                                  PERCENTILE_PARAM("high", "99.8", "1"),
                                  PER_CHANNEL_PARAM,
                                  {.name = "digit",
                                   .type = CLF_PARAM_INT,
                                   .help = "stop after this digit of the keys, if they have more",
                                   .fallback = "3",
                                   .min = 1,
                                   .max = MAX_DIGITS},
                                  {.name = "plain",
                                   .type = CLF_PARAM_BOOL,
                                   .help = "give the percentiles and their distance, with no note",
                                   .fallback = "false"},
                                  {0}},
    .inputs = (const clf_port[]){IMAGE_PORT,
                                 WORDS_PORT("earlier", "the earlier digits, which it finds itself"),
                                 {0}},
    .configure = configure_levels,
    .on_host = find_on_host,
    .examples = (const clf_example[]){{.args = "", .channels = 1}, {0}},
};

/* ---- rescale -------------------------------------------------------------------------------- */

static void configure(clf_stage *stage)
{
    const bool varies = clf_param_node(stage, "low") || clf_param_node(stage, "high");
    if (!varies && clf_number(stage, "low") >= clf_number(stage, "high"))
        clf_fail(stage, CLF_ERROR_USAGE, "low must be below high");
    stage->out[0]->type = CLF_F32;
    forward_levels(stage, add_levels(stage, MAX_DIGITS), false);
}

static double sample_of_rank(const distribution *d, double rank)
{
    size_t i = 0;
    for (; i + 1 < d->size && d->atoms[i].count <= rank; i++)
        rank -= d->atoms[i].count;
    return d->size ? d->atoms[i].value : NAN;
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const int64_t populations = count_populations(stage, stage->in[0]);
    distribution d;
    for (int64_t first = 0; first < populations && sort_population(stage, in, first, true, &d);
         first++) {
        double count = 0, levels[PERCENTILES];
        for (size_t i = 0; i < d.size; i++)
            count += d.atoms[i].count;
        for (int i = 0; i < PERCENTILES; i++) {
            const double place = place_of(stage, i, count);
            levels[i] = interpolate(sample_of_rank(&d, floor(place)),
                                    sample_of_rank(&d, ceil(place)), place - floor(place));
        }
        free_distribution(&d);
        for (int64_t i = first; i < clf_array_count(in); i += populations)
            out->samples[i] = (in->samples[i] - levels[0]) / span_of(levels);
    }
}

const clf_filter rescale_filter = {
    .name = "rescale",
    .summary = "Maps the samples linearly, so that two percentiles become 0 and 1",
    .notes = "The result is f32, and is not clipped. The levels are those of numpy.percentile, "
             "exactly, and are told in a note. For a colour picture, per_channel=false keeps the "
             "balance of its colours. If both levels are the same, as in a flat image, that level "
             "is subtracted and nothing is scaled. NaN samples are not counted, and stay NaN. "
             "Infinite ones are counted, so a level that falls on one spoils the result.",
    .params = (const clf_param[]){PERCENTILE_PARAM("low", "1", "0"),
                                  PERCENTILE_PARAM("high", "99.8", "1"),
                                  PER_CHANNEL_PARAM,
                                  {0}},
    .inputs = (const clf_port[]){IMAGE_PORT, {0}},
    .configure = configure,
    .reference = reference,
    .examples = (const clf_example[]){{.args = ""},
                                      {.args = "low=0 high=100 per_channel=false", .rank = 3},
                                      {0}},
};
