/* `stats`, and its last stage, which turns each channel's summary into a row of a table. */
#include "statistics.h"

#include <math.h>
#include <stdio.h>

enum { GROUP = 64, MAX_CHANNELS = 1 << 16 };

#define STATS_PARAMS                                                                               \
    (const clf_param[])                                                                            \
    {                                                                                              \
        {.name = "remainders",                                                                     \
         .type = CLF_PARAM_BOOL,                                                                   \
         .help = "add a second row, with what rounding to f32 took from the first",                \
         .fallback = "false"},                                                                     \
        {                                                                                          \
            0                                                                                      \
        }                                                                                          \
    }
#define STATS_INPUTS                                                                               \
    (const clf_port[])                                                                             \
    {                                                                                              \
        {"in", "the image", .types = CLF_ALL_TYPES, .max_channels = MAX_CHANNELS},                 \
        {                                                                                          \
            0                                                                                      \
        }                                                                                          \
    }

static void declare_table(clf_stage *stage)
{
    static const char names[] = "count\0min\0max\0mean\0std\0sum\0nan";
    set_small_output(stage, CLF_F32, stage->in[0]->channels,
                     clf_number(stage, "remainders") != 0 ? 2 : 1, STAT_FIELDS);
    clf_output_metadata(stage, 0, CLF_CHANNEL_NAMES, names, sizeof names);
    drop_sample_units(stage);
}

/* Writes a channel's statistics for a C reference. `s` lacks the extremes. */
static void write_row(const clf_array *out, int64_t channel, summary s, double low, double high,
                      int64_t pixels)
{
    const double row[STAT_FIELDS] = {s.count,
                                     s.count > 0 ? low : NAN,
                                     s.count > 0 ? high : NAN,
                                     s.sum / s.count,
                                     sqrt(s.spread / s.count),
                                     s.sum,
                                     (double)pixels - s.count};
    for (int i = 0; i < STAT_FIELDS; i++) {
        out->samples[channel * STAT_FIELDS + i] = row[i];
        if (out->extent[CLF_Y] > 1)
            out->samples[(out->extent[CLF_X] + channel) * STAT_FIELDS + i] =
                isfinite((float)row[i]) ? row[i] - (float)row[i] : 0;
    }
}

/* ---- stats_table ---------------------------------------------------------------------------- */

static void configure_table(clf_stage *stage)
{
    declare_table(stage);
    replace_image(stage, add_summary(stage, stage->in[0]->node, KEEP_ALL, ALL_AXES));
}

/* Samples are printed with all their digits, and so are counts and the sums of integers. */
static void report_table(const clf_stage *stage, const void *data)
{
    const clf_shape *image = stage->state;
    const bool is_float = clf_type_is_float(image->type);
    const int sample_digits = is_float ? 9 : 10, sum_digits = is_float ? 12 : 16;
    for (int64_t channel = 0; channel < image->channels; channel++) {
        double row[STAT_FIELDS];
        /* A NaN is printed without its sign, which means nothing. */
        for (int i = 0; i < STAT_FIELDS; i++) {
            const double value = ((const double *)data)[channel * STAT_FIELDS + i];
            row[i] = isnan(value) ? NAN : value;
        }
        phrase left_out = {""};
        if (row[STAT_NAN] > 0)
            snprintf(left_out.text, sizeof left_out.text, " nan=%.0f", row[STAT_NAN]);
        clf_note(stage, "%scount=%.0f min=%.*g max=%.*g mean=%.10g std=%.10g sum=%.*g%s",
                 name_population(channel, image->channels).text, row[STAT_COUNT], sample_digits,
                 row[STAT_MIN], sample_digits, row[STAT_MAX], row[STAT_MEAN], row[STAT_STD],
                 sum_digits, row[STAT_SUM], left_out.text);
    }
}

static void record_table(clf_builder *builder)
{
    const clf_shape *image = builder->stage->state;
    const clf_view *out = builder->out[0];
    const int group = builder->traits->is_cpu ? 1 : group_up_to(builder->traits, GROUP, 0);
    const clf_memory exact = clf_scratch(builder, (size_t)clf_row_samples(out) * sizeof(double));
    clf_launch(builder, &(clf_kernel){
                            .source = "finish.cl",
                            .function = "finish_table",
                            .operands = CLF_OPERANDS(
                                CLF_VIEW(*builder->in[0]), CLF_VIEW(*out),
                                CLF_INT(image->extent[CLF_X]), CLF_INT(image->extent[CLF_Y]),
                                CLF_INT(image->extent[CLF_Z]), CLF_MEMORY(exact)),
                            .defines = CLF_DEFINES(SAMPLE_DEFINES(builder, image->type),
                                                   {"OP", OP_STD}, {"KEEP", KEEP_ALL}),
                            .groups = {clf_div_up(clf_row_samples(out), group)},
                            .group_size = {group},
                            .stores = CLF_STORES_BITS,
                        });
    clf_report_scratch(builder, exact, report_table);
}

static void reference_table(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const clf_shape *image = stage->state;
    for (int64_t channel = 0; channel < image->channels; channel++) {
        const summary s = read_summary(in->samples + channel * SUMMARY_WORDS, KEEP_ALL);
        write_row(out, channel, s, value_of_key(stage, image->type, s.low),
                  value_of_key(stage, image->type, s.high), clf_volume(image->extent));
    }
}

const clf_filter stats_table_filter = {
    .name = "stats_table",
    .flags = CLF_FILTER_INTERNAL,
    .summary = "Turns each channel's summary into its statistics, for `stats`",
    .params = STATS_PARAMS,
    .inputs = STATS_INPUTS,
    .configure = configure_table,
    .record = record_table,
    .reference = reference_table,
    .examples = (const clf_example[]){{.args = "", .rank = 3}, {0}},
};

/* ---- stats ---------------------------------------------------------------------------------- */

static void configure(clf_stage *stage)
{
    const clf_arg remainders = pass_on(stage, "remainders");
    declare_table(stage);
    clf_forward(stage, 0,
                clf_add_stage(stage, stats_table_filter.name, stage->in[0]->node, &remainders, 1));
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    (void)stage;
    for (int64_t channel = 0; channel < in->channels; channel++) {
        summary s = {0};
        double low = INFINITY, high = -INFINITY;
        for (int64_t i = channel; i < clf_array_count(in); i += in->channels) {
            low = fmin(low, in->samples[i]);
            high = fmax(high, in->samples[i]);
            s.count += !isnan(in->samples[i]);
            s.sum += isnan(in->samples[i]) ? 0 : in->samples[i];
        }
        for (int64_t i = channel; i < clf_array_count(in); i += in->channels)
            s.spread += isnan(in->samples[i]) ? 0 : pow(in->samples[i] - s.sum / s.count, 2);
        write_row(out, channel, s, low, high, clf_volume(in->extent));
    }
}

const clf_filter stats_filter = {
    .name = "stats",
    .summary = "Tells each channel's count, minimum, maximum, mean, standard deviation and sum",
    .notes = "NaN samples are left out, as by numpy.nanmean, and counted by themselves. Infinite "
             "ones take part. The standard deviation divides by the count. The result is a row of "
             "f32 pixels, one for each channel of the input, whose channels are count, min, max, "
             "mean, std, sum and nan. The note has more digits than f32 holds, and its counts are "
             "exact. So are the sums of the two rows that `remainders` gives, taken in doubles.",
    .params = STATS_PARAMS,
    .inputs = STATS_INPUTS,
    .configure = configure,
    .reference = reference,
    .examples = (const clf_example[]){{.args = ""}, {.args = "", .rank = 3, .channels = 1}, {0}},
};
