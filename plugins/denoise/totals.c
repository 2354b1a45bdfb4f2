/* `denoise_totals`, the reduction that turns the bins of exposure.c into each layer's scale and
 * number of repairs. `denoise_exposure` gives the same without the totals that merging needs. */
#include "totals.h"

#include "common/groups.h"
#include "denoise.h"

enum { MAX_BINS = 1 << 28, EXPOSURE_GROUP = 64, NVIDIA_EXPOSURE_GROUP = 1024 };

/* These follow the order of the choices of `report`. */
enum { REPORT_SUMS, REPORT_SCALES };

static int64_t read_total(const float *terms, int bits)
{
    int64_t total = 0;
    for (int i = 0; i < TOTAL_TERMS; i++)
        total += (int64_t)ldexp(terms[i], bits);
    return total;
}

static int64_t channels_with_totals(int64_t bin_channels)
{
    return bin_channels + bin_channels / BIN_CHANNELS * (int64_t)TOTAL_CHANNELS;
}

/* `channels` counts those of the bins. */
static void merge_pixel(int64_t channels, float *total, const float *part)
{
    for (int64_t layer = 0; layer < channels / BIN_CHANNELS; layer++) {
        const int64_t own = layer * BIN_CHANNELS, first = channels + layer * TOTAL_CHANNELS;
        const float *sides[] = {total, part};
        totals sum = {0};
        for (size_t i = 0; i < CLF_COUNT(sides); i++)
            add_totals(&sum, read_total(sides[i] + first, LOG_BITS),
                       (int)read_total(sides[i] + first + TOTAL_TERMS, 0), sides[i][own + 1]);
        total[own] = scale_of(&sum);
        total[own + 1] = sum.repairs;
        for (int i = 0; i < TOTAL_TERMS; i++) {
            total[first + i] = term_of(sum.logarithms, i) / (1 << LOG_BITS);
            total[first + TOTAL_TERMS + i] = term_of(sum.lit, i);
        }
    }
}

/* The state is the number of the bins' channels. A total is one pixel, but a host may merge those
 * of several frames at once. */
static void merge(const void *state, void *total, const void *part, size_t count)
{
    const int64_t channels = *(const int64_t *)state, stride = channels_with_totals(channels);
    for (int64_t i = 0; i < (int64_t)count; i++)
        merge_pixel(channels, (float *)total + i * stride, (const float *)part + i * stride);
}

static void configure_totals(clf_stage *stage)
{
    int64_t *channels = stage->state = clf_allocate(stage, 1, sizeof *channels);
    if (!channels)
        return;
    *channels = stage->in[0]->channels;
    refuse_volumes(stage);
    if (clf_volume(stage->in[0]->extent) > MAX_BINS)
        clf_fail(stage, CLF_ERROR_IMAGE, "the image is past the limit of 2^28 bins");
    if (stage->in[0]->channels % BIN_CHANNELS)
        clf_fail(stage, CLF_ERROR_IMAGE, "it takes %d channels for each layer", BIN_CHANNELS);
    stage->out[0]->type = CLF_F32;
    stage->out[0]->extent[CLF_X] = stage->out[0]->extent[CLF_Y] = 1;
    stage->out[0]->channels = channels_with_totals(*channels);
    clf_set_reduction(stage, (const bool[]){true, true, true}, merge);
}

static void record_totals(clf_builder *builder)
{
    const int group = group_size_up_to(
        builder, builder->traits->nvidia_capability ? NVIDIA_EXPOSURE_GROUP : EXPOSURE_GROUP);
    clf_launch(builder,
               &(clf_kernel){
                   .source = "exposure.cl",
                   .function = "expose",
                   .operands = CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*builder->out[0]),
                                            CLF_LOCAL((size_t)group * sizeof(totals))),
                   .defines = CLF_DEFINES({"REPAIRS", false}),
                   .groups = {builder->in[0]->channels / BIN_CHANNELS},
                   .group_size = {group},
                   .stores = CLF_STORES_BITS,
               });
}

/* This gives each total as its first term, because the others are only its rounding errors. */
static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    (void)stage;
    for (int64_t first = 0; first < in->channels; first += BIN_CHANNELS) {
        double logarithms = 0, lit = 0;
        for (int64_t i = first; i < clf_array_count(in); i += in->channels) {
            logarithms += in->samples[i] > DARK_LUMINANCE ? log2(in->samples[i]) : 0;
            lit += in->samples[i] > DARK_LUMINANCE;
            out->samples[first + 1] += in->samples[i + 1];
        }
        out->samples[first] = lit > 0 ? MIDDLE_GREY / exp2(logarithms / lit) : 1;

        double *terms =
            out->samples + in->channels + first / BIN_CHANNELS * (int64_t)TOTAL_CHANNELS;
        terms[0] = logarithms;
        terms[TOTAL_TERMS] = isinf(logarithms) ? -1 : lit;
    }
}

static void report_sums(const clf_stage *stage, const double *counts)
{
    if (counts[EXCESS_COUNT] > 0)
        clf_warn(stage,
                 "the passes hold more light than their beauty in %.0f pixels, so they do not add "
                 "up to it there, before or after; do some overlap, or was the beauty denoised "
                 "already?",
                 counts[EXCESS_COUNT]);
    if (counts[REST_COUNT] > 0)
        clf_note(stage,
                 "in %.0f pixels the beauty also holds light from another pass, such as emission; "
                 "the sum is exact and clean there only if that pass is in color too",
                 counts[REST_COUNT]);
}

static void report_survey(const clf_stage *stage, const double *samples)
{
    const clf_value *report = clf_param_value(stage, "report");
    if (report->given && report->number == REPORT_SCALES) {
        if (stage->in[0]->channels == BIN_CHANNELS)
            clf_note(stage, "the exposure is held at scale=%.9g", samples[0]);
        return;
    }
    const int64_t end = stage->in[0]->channels - (report->given ? SUM_CHANNELS : 0);
    double repairs = 0;
    for (int64_t first = 0; first < end; first += BIN_CHANNELS)
        repairs += samples[first + 1];
    if (repairs > 0)
        clf_note(stage, "repaired %.0f NaN or infinite sample%s", repairs, repairs == 1 ? "" : "s");
    if (report->given && end > 0)
        report_sums(stage, samples + end);
}

static const clf_param params[] = {
    {.name = "report",
     .type = CLF_PARAM_CHOICE,
     .help = "also tell of the sums in the last bins, or tell only of the scale",
     .optional = true,
     .choices = "sums|scales"},
    {0}};
static const clf_port inputs[] = {{.name = "in", .help = "the bins", .min_channels = BIN_CHANNELS},
                                  {0}};
static const clf_example examples[] = {{.args = "", .channels = 2}, {0}};

const clf_filter totals_filter = {
    .name = "denoise_totals",
    .flags = CLF_FILTER_INTERNAL,
    .summary = "Reduces bins to one pixel with the exposure, the repairs and totals, for `denoise`",
    .params = params,
    .inputs = inputs,
    .configure = configure_totals,
    .record = record_totals,
    .reference = reference,
    .report = report_survey,
    .examples = examples,
};

static void configure_exposure(clf_stage *stage)
{
    const size_t count = (size_t)stage->in[0]->channels;
    const clf_value *report = clf_param_value(stage, "report");
    const clf_arg arg = {.name = "report", .text = report->text};
    int64_t *kept = clf_allocate(stage, count, sizeof *kept);
    for (size_t i = 0; kept && i < count; i++)
        kept[i] = (int64_t)i;
    clf_connect(stage, 0,
                clf_add_stage(stage, totals_filter.name, stage->in[0]->node, &arg, report->given));
    clf_use_channels(stage, 0, kept, count);
    clf_forward(stage, 0, stage->in[0]->node);
}

const clf_filter exposure_filter = {
    .name = "denoise_exposure",
    .flags = CLF_FILTER_INTERNAL,
    .summary = "Reduces bins to one pixel with the exposure and the number of repairs",
    .params = params,
    .inputs = inputs,
    .configure = configure_exposure,
    .examples = examples,
};
