/* The filters that measure a whole image: `project`, `stats`, `rescale` and `threshold`.
 *
 * Each of them only adds internal stages. Two of those are reductions, which read the image, tile
 * by tile if need be. The others work on the small results of those two.
 *
 *   project    summarize -> project_finish
 *   stats      summarize -> stats_table
 *   rescale    count_samples -> rescale_levels, once for each digit -> apply_levels
 *   threshold  count_samples -> threshold_otsu or threshold_find -> apply_levels
 *
 * Every internal filter takes the image, and adds the stages that come before it. So each can be
 * run and checked by itself.
 *
 *   key         an unsigned integer, as wide as a sample, that sorts as the samples do
 *   summary     the extremes, the sum, the count and the spread of some samples
 *   spread      the sum of the squared differences from the mean
 *   population  the samples that get one level: those of a channel, or of all channels
 *   position    the integer by which a histogram counts a sample, such as its key
 *   table       one row of a histogram's bins, which covers some range of positions
 *   level       a sample value that was found for a population, such as a threshold
 */
#ifndef STATISTICS_H
#define STATISTICS_H

#include "shared.h"

#include <clfilter/plugin.h>

extern const clf_filter project_filter, project_finish_filter, stats_filter, stats_table_filter;
extern const clf_filter rescale_filter, rescale_levels_filter, apply_levels_filter;
extern const clf_filter threshold_filter, threshold_otsu_filter, threshold_find_filter;
extern const clf_filter summarize_filter, count_samples_filter;

#define IMAGE_PORT                                                                                 \
    {                                                                                              \
        .name = "in", .help = "the image", .types = CLF_ALL_TYPES                                  \
    }
#define WORDS_PORT(port_name, port_help)                                                           \
    {                                                                                              \
        .name = (port_name), .help = (port_help), .optional = true, .types = CLF_TYPE_BIT(CLF_U32) \
    }
#define PER_CHANNEL_PARAM                                                                          \
    {                                                                                              \
        .name = "per_channel", .type = CLF_PARAM_BOOL, .fallback = "true",                         \
        .help = "measure each channel by itself, and not all channels together"                    \
    }

/* ---- statistics.c: what all the filters share ----------------------------------------------- */

/* These tell a kernel the type of the image, and whether the device has doubles. */
#define SAMPLE_DEFINES(builder, type)                                                              \
    {"BYTES", (int64_t)clf_type_size(type)}, {"IS_FLOAT", clf_type_is_float(type)},                \
        {"IS_SIGNED", (type) == CLF_I16 || (type) == CLF_I32},                                     \
    {                                                                                              \
        "HAS_DOUBLES", has_doubles((builder)->traits)                                              \
    }

bool has_doubles(const clf_traits *traits);

/* Halves `wanted`, which is a power of two, until the device allows a work-group of that size in
 * which each work-item has `item_bytes` of local memory. */
int group_up_to(const clf_traits *traits, int wanted, int64_t item_bytes);

/* Returns the least power of two that is at least `count`. */
int64_t power_of_two_from(int64_t count);

static inline uint32_t sign_bit(clf_type type)
{
    return UINT32_C(1) << (8 * clf_type_size(type) - 1);
}

/* Returns the bits in which a key differs from its sample. Negative floats sort backwards. */
static inline uint32_t flipped_bits(clf_type type, bool is_negative)
{
    if (clf_type_is_float(type))
        return is_negative ? 2 * sign_bit(type) - 1 : sign_bit(type);
    return type == CLF_I16 || type == CLF_I32 ? sign_bit(type) : 0;
}

static inline uint32_t key_of_bits(clf_type type, uint32_t bits)
{
    return bits ^ flipped_bits(type, bits & sign_bit(type));
}

/* These convert between a sample's value and its key. */
uint32_t key_of_value(const clf_stage *stage, clf_type type, double value);
double value_of_key(const clf_stage *stage, clf_type type, uint32_t key);

/* Returns a number as a sample of `type` would hold it. */
double rounded_to(const clf_stage *stage, clf_type type, double value);

/* Puts the result of an added stage at the first port, and returns a lasting copy of the first
 * input's shape as it was before that. The copy is also the stage's state. It returns NULL on
 * failure. */
const clf_shape *replace_image(clf_stage *stage, clf_node result);

/* Returns the output's axis for one of the input's, when the `projected` one goes away. The other
 * axes close up, and the projected one becomes z, with a single slice. */
int moved_axis(int axis, int projected);

/* Takes the projected axis out of the names that an array file gave to its axes. */
void rename_axes(clf_stage *stage, int projected);

/* Makes the stage's output a small image that has no place in the world. */
void set_small_output(clf_stage *stage, clf_type type, int64_t width, int64_t height,
                      int64_t channels);

/* Returns the number of populations that the parameter `per_channel` makes of an image. */
int64_t count_populations(const clf_stage *stage, const clf_shape *image);

/* Returns an argument that passes on one of the stage's own numbers, truth values or choices. */
clf_arg pass_on(const clf_stage *stage, const char *name);

/* Returns the samples of a C reference's array of u32 as words, or NULL on failure. */
uint32_t *words_of(const clf_stage *stage, const clf_array *array);

/* Returns a phrase that names a population in a note, which is empty if it is the only one. */
typedef struct phrase {
    char text[40];
} phrase;
phrase name_population(int64_t population, int64_t populations);

/* ---- summary.c and summary_record.c --------------------------------------------------------- */

enum { ALL_AXES = CLF_AXES };

/* This has the layout of SUMMARY_WORDS words. */
typedef struct summary {
    uint32_t low, high;
    double sum, count, spread;
} summary;

/* This is the state of a `summarize` stage. */
typedef struct summarizer {
    clf_type type;
    int keep, axis;
    int64_t channels;
} summarizer;

/* Adds a `summarize` stage along one axis or ALL_AXES, and returns its result. */
clf_node add_summary(clf_stage *stage, clf_node image, int keep, int axis);

/* Returns the summary whose kept words are the doubles from `samples` on, as a C reference sees
 * them. `keep` must be neither KEEP_MIN nor KEEP_MAX. */
summary read_summary(const double *samples, int keep);

void record_summary_for_cpu(clf_builder *builder);
void record_summary_for_gpu(clf_builder *builder);

/* ---- histogram.c ---------------------------------------------------------------------------- */

/* Bin i of a table counts the positions whose distance from `first`, shifted right by `shift`, is
 * i. `adds` is ADD_ONE or ADD_NOTHING. The port `tables` takes a row of pixels, one for each table
 * of each population, that start with these words. */
typedef struct table {
    uint32_t first, shift, adds;
} table;

/* With `weighs`, a population has a table for ADD_ONE, ADD_LOW_BYTE and ADD_HIGH_BYTE. */
enum { WEIGHED_TABLES = 3 };

/* These are the arguments of `count_samples`. The nodes may be 0. */
typedef struct histogram_request {
    int scale, bits;
    bool weighs;
    clf_node range, tables;
} histogram_request;

/* Adds a `count_samples` stage with the stage's own `per_channel`, and returns its result. */
clf_node add_histogram(clf_stage *stage, clf_node image, histogram_request request);

/* Returns the count of a bin, numbered through all tables. */
static inline uint64_t count_at(const uint32_t *counts, int64_t bin)
{
    return counts[bin * COUNT_WORDS] | (uint64_t)counts[bin * COUNT_WORDS + 1] << 32;
}

/* This describes the finite samples of a population. If there are none, `low` is above `high`. */
typedef struct key_range {
    uint32_t low, high;
} key_range;

/* Returns a population's range, from the words of a summary that keeps KEEP_RANGE. */
key_range range_of(const uint32_t *words, int64_t channels, int64_t population,
                   int64_t populations);

/* Returns the power of two by which SCALE_FIXED multiplies distances of up to `span`. */
int fixed_power(float span);

/* ---- distribution.c and methods.c ----------------------------------------------------------- */

/* A distribution lists the values of a population in ascending order, each with its count, which
 * is above 0. */
typedef struct atom {
    double value, count;
} atom;

typedef struct distribution {
    atom *atoms;
    size_t size;
} distribution;

/* Makes an empty distribution with room for `capacity` atoms, which the caller frees with
 * free_distribution. Returns false after failing the stage. */
bool reserve_distribution(const clf_stage *stage, size_t capacity, distribution *made);
void free_distribution(distribution *d);

/* Appends an atom, unless its count is 0 or its value is NaN. Equal values share an atom. */
void add_atom(distribution *d, double value, double count);

/* Sorts the samples of one population of a C reference's image. Infinite samples are left out
 * unless `keeps_infinity` is set. Returns false after failing the stage. */
bool sort_population(const clf_stage *stage, const clf_array *image, int64_t population,
                     bool keeps_infinity, distribution *sorted);

/* These are the edges that numpy.histogram gives to floats of `type` from `low` to `high`. */
typedef struct edges {
    const clf_stage *stage;
    clf_type type;
    double at[EDGE_BINS + 1];
} edges;

void find_edges(const clf_stage *stage, clf_type type, double low, double high, edges *found);
int bin_of(const edges *e, double value);

/* These follow the order of the choices of `method`. */
enum { METHOD_OTSU, METHOD_TRIANGLE, METHOD_LI };

#define METHOD_CHOICES "otsu|triangle|li"

/* Returns the threshold for a distribution of finite samples of `type`, or NaN if it is empty. */
double find_threshold(const clf_stage *stage, int method, clf_type type, const distribution *d);

/* Returns the threshold of METHOD_OTSU or METHOD_TRIANGLE from the counts between some edges. */
double threshold_between_edges(int method, const edges *e, const double counts[EDGE_BINS]);

/* ---- threshold_find.c ----------------------------------------------------------------------- */

/* Adds the histogram from which Otsu's or the triangle method works on the stage's first input. It
 * connects the image's range to `range_port` if the histogram depends on it. */
clf_node add_plain_histogram(clf_stage *stage, int range_port);

/* Returns a population's threshold from such a histogram, or from any other that has a bin for each
 * value. The stage's state is the image's shape. */
double threshold_of_histogram(const clf_stage *stage, int method, const uint32_t *counts,
                              const uint32_t *ranges, int64_t population);

/* Returns false, after failing the stage, if samples whose extremes lie `span` apart need too many
 * bins. */
bool check_integer_span(const clf_stage *stage, clf_type type, double span);

/* Tells the user the thresholds in an image of levels. */
void report_thresholds(const clf_stage *stage, const double *levels);

/* ---- otsu.c --------------------------------------------------------------------------------- */

/* Returns whether `threshold_otsu` takes images of this type. */
bool has_otsu_kernels(clf_type type);

/* ---- apply.c -------------------------------------------------------------------------------- */

/* Stores a level and its span as a pixel of an image of levels. */
void store_level(double level, double span, float fields[LEVEL_FIELDS]);

/* Adds the stage that applies levels to the first input, and forwards its result. */
void forward_levels(clf_stage *stage, clf_node levels, bool masks);

/* Removes the entries of the output's metadata that are in the units of the input's samples. */
void drop_sample_units(clf_stage *stage);

#endif
