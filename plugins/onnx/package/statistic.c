/* `onnx_statistic`, which turns a table of `stats` or `rescale_levels` into an image of one pixel,
 * which `expr` can broadcast. A table has a column for each channel that was measured. */
#include "stages.h"

#include "common/statistics_tables.h"

#include <math.h>

static statistic wanted(const clf_stage *stage)
{
    return (statistic)clf_number(stage, "which");
}

static void configure(clf_stage *stage)
{
    const clf_shape *table = stage->in[0];
    const bool is_of_stats = wanted(stage) <= DEVIATION;
    if (table->channels != (is_of_stats ? STAT_FIELDS : PERCENTILE_FIELDS) ||
        table->extent[CLF_Y] != (is_of_stats ? 2 : 1) || table->extent[CLF_Z] != 1)
        clf_fail(stage, CLF_ERROR_IMAGE, "it takes the result of %s",
                 is_of_stats ? "stats remainders=true" : "rescale_levels plain=true");
    clf_shape *out = stage->out[0];
    out->channels = clf_number(stage, "per_channel") != 0 ? table->extent[CLF_X] : 1;
    out->extent[CLF_X] = out->extent[CLF_Y] = 1;
    clf_output_metadata(stage, 0, CLF_CHANNEL_NAMES, NULL, 0);
}

/* The second row of the table has what rounding took from the first. */
static double stats_field(const clf_stage *stage, const float *table, int64_t column, int field)
{
    const int64_t width = stage->in[0]->extent[CLF_X];
    return (double)table[column * STAT_FIELDS + field] +
           table[(width + column) * STAT_FIELDS + field];
}

/* Returns the mean or the deviation of the channels from `first` up to `end` together. */
static double joint_moment(const clf_stage *stage, const float *table, int64_t first, int64_t end)
{
    double count = 0, sum = 0, spread = 0;
    for (int64_t i = first; i < end; i++) {
        const double own = stats_field(stage, table, i, STAT_COUNT);
        count += own;
        sum += own > 0 ? own * stats_field(stage, table, i, STAT_MEAN) : 0;
    }
    for (int64_t i = first; i < end; i++) {
        const double own = stats_field(stage, table, i, STAT_COUNT);
        const double distance = hypot(stats_field(stage, table, i, STAT_STD),
                                      stats_field(stage, table, i, STAT_MEAN) - sum / count);
        spread += own > 0 ? own * distance * distance : 0;
    }
    return wanted(stage) == MEAN ? sum / count : sqrt(spread / count);
}

static double level_statistic(const clf_stage *stage, const float *levels)
{
    if (wanted(stage) != SPAN)
        return levels[wanted(stage) == LOW_LEVEL ? PERCENTILE_LOW : PERCENTILE_HIGH];
    if (levels[PERCENTILE_DISTANCE] == 0)
        clf_note(stage, "both percentiles of scale_range are %g, so it divides by eps alone",
                 levels[PERCENTILE_LOW]);
    return levels[PERCENTILE_DISTANCE];
}

static void pick_on_host(const clf_stage *stage, const void *const *in, void *const *out)
{
    const float *table = in[0];
    const int64_t channels = stage->out[0]->channels, each = stage->in[0]->extent[CLF_X] / channels;
    for (int64_t i = 0; i < channels; i++) {
        const double picked = wanted(stage) <= DEVIATION
                                  ? joint_moment(stage, table, i * each, (i + 1) * each)
                                  : level_statistic(stage, table + i * PERCENTILE_FIELDS);
        ((float *)out[0])[i] = (float)(picked + clf_number(stage, "eps"));
    }
}

const clf_filter onnx_statistic_filter = {
    .name = "onnx_statistic",
    .flags = CLF_FILTER_INTERNAL,
    .summary = "Picks a statistic from a table, for the steps of a bioimage.io package",
    .params =
        (const clf_param[]){
            {.name = "which",
             .type = CLF_PARAM_INT,
             .max = SPAN,
             .fallback = "0",
             .help =
                 "0 the mean, 1 the deviation, 2 the low level, 3 the high level, 4 their span"},
            {.name = "per_channel",
             .type = CLF_PARAM_BOOL,
             .fallback = "true",
             .help = "give a value for each channel, and not one for all together"},
            {.name = "eps", .type = CLF_PARAM_FLOAT, .fallback = "0", .help = "added last"},
            {0}},
    .inputs = (const clf_port[]){{"in", "the table", .types = CLF_TYPE_BIT(CLF_F32)}, {0}},
    .configure = configure,
    .on_host = pick_on_host,
    .examples = (const clf_example[]){{.args = "which=3", .channels = PERCENTILE_FIELDS}, {0}},
};
