/* `summarize`, the reduction that finds extremes, sums and spreads along one axis or along all. */
#include "statistics.h"

#include <math.h>
#include <string.h>

static const char *const keep_names[] = {"min", "max", "range", "sum", "spread", "all"};
static const char *const axis_names[] = {"x", "y", "z", "all"};
static const summary no_samples = {.low = UINT32_MAX};

clf_node add_summary(clf_stage *stage, clf_node image, int keep, int axis)
{
    const clf_arg args[] = {{.name = "keep", .text = keep_names[keep]},
                            {.name = "axis", .text = axis_names[axis]}};
    return clf_add_stage(stage, summarize_filter.name, image, args, CLF_COUNT(args));
}

static char *kept_part(summary *s, int keep)
{
    return (char *)s + FIRST_WORD(keep) * sizeof(uint32_t);
}

summary read_summary(const double *samples, int keep)
{
    summary s = no_samples;
    for (int i = 0; i < KEPT_WORDS(keep); i++) {
        const uint32_t word = (uint32_t)fmin(fmax(samples[i], 0), UINT32_MAX);
        memcpy(kept_part(&s, keep) + (size_t)i * sizeof word, &word, sizeof word);
    }
    return s;
}

/* This is `join` of summary.cl. */
static void join(summary *s, const summary *other)
{
    const double pairs = s->count * other->count, count = s->count + other->count;
    /* The products are rounded by themselves, so that equal means leave no gap. */
    const double theirs = other->sum * s->count, ours = s->sum * other->count;
    s->low = other->low < s->low ? other->low : s->low;
    s->high = other->high > s->high ? other->high : s->high;
    s->spread += other->spread;
    if (pairs > 0)
        s->spread += (theirs - ours) * (theirs - ours) / (pairs * count);
    s->sum += other->sum;
    s->count = count;
}

/* Returns a number that is largest for the sample that a minimum or a maximum must keep. */
static inline uint32_t claim_of(const summarizer *how, uint32_t bits)
{
    const bool is_nan = how->type == CLF_F16   ? (bits & 0x7fff) > 0x7c00
                        : how->type == CLF_F32 ? (bits & 0x7fffffff) > 0x7f800000
                                               : false;
    const uint32_t key = key_of_bits(how->type, bits);
    return is_nan ? UINT32_MAX : how->keep == KEEP_MAX ? key : ~key;
}

#define MERGE_EXTREMES(sample)                                                                     \
    for (size_t i = 0; i < count; i++) {                                                           \
        const sample own = ((const sample *)total)[i], other = ((const sample *)part)[i];          \
        ((sample *)total)[i] = claim_of(&how, other) > claim_of(&how, own) ? other : own;          \
    }

static void merge_extremes(summarizer how, void *total, const void *part, size_t count)
{
    switch (clf_type_size(how.type)) {
    case 1: MERGE_EXTREMES(uint8_t) break;
    case 2: MERGE_EXTREMES(uint16_t) break;
    default: MERGE_EXTREMES(uint32_t)
    }
}

static inline void merge_summaries(int keep, char *total, const char *part, size_t count)
{
    const size_t bytes = (size_t)KEPT_WORDS(keep) * sizeof(uint32_t);
    for (size_t i = 0; i < count; i++, total += bytes, part += bytes) {
        summary own = no_samples, other = no_samples;
        memcpy(kept_part(&own, keep), total, bytes);
        memcpy(kept_part(&other, keep), part, bytes);
        join(&own, &other);
        memcpy(total, kept_part(&own, keep), bytes);
    }
}

static void merge(const void *state, void *total, const void *part, size_t pixels)
{
    const summarizer *how = state;
    const size_t count = pixels * (size_t)how->channels;
    /* The constants let the compiler make quick loops for the projections, which are large. */
    switch (how->keep) {
    case KEEP_MIN:
    case KEEP_MAX: merge_extremes(*how, total, part, count); break;
    case KEEP_SUM: merge_summaries(KEEP_SUM, total, part, count); break;
    case KEEP_SPREAD: merge_summaries(KEEP_SPREAD, total, part, count); break;
    default: merge_summaries(how->keep, total, part, count);
    }
}

static void configure(clf_stage *stage)
{
    summarizer *how = stage->state = clf_allocate(stage, 1, sizeof *how);
    if (!how)
        return;
    *how = (summarizer){stage->in[0]->type, (int)clf_number(stage, "keep"),
                        (int)clf_number(stage, "axis"), stage->in[0]->channels};
    if (how->axis != ALL_AXES && (how->keep == KEEP_RANGE || how->keep == KEEP_ALL))
        clf_fail(stage, CLF_ERROR_USAGE, "keep=%s needs axis=all", keep_names[how->keep]);
    clf_shape *out = stage->out[0];
    bool along[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++) {
        along[axis] = how->axis == axis || how->axis == ALL_AXES;
        out->extent[axis] = along[axis] ? 1 : out->extent[axis];
    }
    out->rank = how->axis == CLF_Z ? (int)clf_min(out->rank, 2) : out->rank;
    out->type = how->keep <= KEEP_MAX ? how->type : CLF_U32;
    out->channels *= KEPT_WORDS(how->keep);
    if (how->axis == CLF_Z)
        rename_axes(stage, CLF_Z);
    clf_set_reduction(stage, along, merge);
}

static void write_summary(const clf_stage *stage, summary *s, bool has_nan, double *samples)
{
    const summarizer *how = stage->state;
    if (how->keep <= KEEP_MAX) {
        *samples = has_nan
                       ? NAN
                       : value_of_key(stage, how->type, how->keep == KEEP_MIN ? s->low : s->high);
        return;
    }
    stage->core->to_double(CLF_U32, kept_part(s, how->keep), samples,
                           (size_t)KEPT_WORDS(how->keep));
    /* The last digits of a spread depend on the order of the samples, so they cannot be compared.
     */
    if (how->keep >= KEEP_SPREAD)
        samples[WORD_SPREAD - FIRST_WORD(how->keep)] = NAN;
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const summarizer *how = stage->state;
    clf_array summaries = *out, line = {.channels = 1};
    summaries.channels = in->channels;
    for (int axis = 0; axis < CLF_AXES; axis++)
        line.extent[axis] = in->extent[axis] / out->extent[axis];
    for (int64_t i = 0; i < clf_array_count(&summaries); i++) {
        const clf_site first = clf_array_site(&summaries, i);
        summary s = {.low = UINT32_MAX >> (32 - 8 * clf_type_size(how->type))};
        bool has_nan = false;
        for (int64_t k = 0; k < clf_array_count(&line); k++) {
            const clf_site step = clf_array_site(&line, k);
            const double value = clf_array_read(
                in, clf_site_plus(first, step.at[CLF_X], step.at[CLF_Y], step.at[CLF_Z]),
                (clf_border){0});
            const uint32_t key = key_of_value(stage, how->type, value);
            has_nan |= isnan(value) != 0;
            if (how->keep == KEEP_RANGE ? isfinite(value) : how->keep != KEEP_ALL || !isnan(value))
                join(&s, &(summary){key, key, value, 1, isfinite(value) ? 0 : NAN});
        }
        write_summary(stage, &s, has_nan, out->samples + i * KEPT_WORDS(how->keep));
    }
}

const clf_filter summarize_filter = {
    .name = "summarize",
    .flags = CLF_FILTER_INTERNAL,
    .summary = "Finds extremes, sums and spreads, for `project`, `stats` and `threshold`",
    .notes = "A minimum or a maximum has the input's type. The other results are 32-bit words, "
             "which hold doubles and keys. `range` leaves out NaN and infinity, and `all` NaN.",
    .params = (const clf_param[]){{.name = "keep",
                                   .type = CLF_PARAM_CHOICE,
                                   .help = "what to find",
                                   .choices = "min|max|range|sum|spread|all"},
                                  {.name = "axis",
                                   .type = CLF_PARAM_CHOICE,
                                   .help = "along which the samples are taken together",
                                   .choices = "x|y|z|all"},
                                  {0}},
    .inputs = (const clf_port[]){IMAGE_PORT, {0}},
    .configure = configure,
    .variants = (const clf_variant[]){{"cpu", record_summary_for_cpu, .for_cpu = true},
                                      {"gpu", record_summary_for_gpu, .for_gpu = true},
                                      {0}},
    .reference = reference,
    .examples = (const clf_example[]){{.args = "keep=max axis=z", .rank = 3},
                                      {.args = "keep=sum axis=y"},
                                      {.args = "keep=min axis=x", .rank = 3},
                                      {.args = "keep=range axis=all"},
                                      {.args = "keep=sum axis=all", .rank = 3},
                                      {0}},
};
