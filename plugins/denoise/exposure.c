/* Adds the stages that find the automatic exposure of `denoise`, for each of its layers. They also
 * count the samples that need repair, and check the sums of light passes.
 *
 * The first is `denoise_bins`, which is here and reduces the image to small bins. The second, in
 * totals.c, reduces the bins to one pixel. Both run in tiles, so the image may be of any size.
 */
#include "denoise.h"

#include "common/groups.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    BIN_GROUP = 128,
    /* Each work-item has one float2 of local memory for the sums. */
    ITEM_BYTES = 2 * sizeof(float),
};

static const char *const channel_params[SOURCES] = {"color_channels", "albedo_channels",
                                                    "normal_channels"};

/* Returns whether an earlier job has the same guide, whose repairs must be counted only once. */
static bool repeats_guide(const denoiser *d, size_t index, int role)
{
    const source *own = &d->jobs[index].sources[role];
    for (size_t i = 0; i < index; i++)
        if (d->jobs[i].sources[role].count && d->jobs[i].sources[role].first == own->first)
            return true;
    return false;
}

/* Returns the argument that lists each job's channels for a role. */
static clf_arg list_channels(const clf_stage *stage, const denoiser *d, int role)
{
    double *list = clf_allocate(stage, 2 * d->job_count, sizeof *list);
    for (size_t i = 0; list && i < d->job_count; i++) {
        const source *s = &d->jobs[i].sources[role];
        list[2 * i] = (double)s->first;
        list[2 * i + 1] = role != COLOR && repeats_guide(d, i, role) ? 0 : (double)s->count;
    }
    return (clf_arg){.name = channel_params[role], .numbers = list, .count = 2 * d->job_count};
}

static clf_arg list_terms(const clf_stage *stage, const denoiser *d)
{
    double *list = clf_allocate(stage, TERM_FIELDS * d->term_count, sizeof *list);
    for (size_t i = 0; list && i < d->term_count; i++) {
        list[TERM_FIELDS * i + TERM_BEAUTY] = (double)d->terms[i].beauty;
        list[TERM_FIELDS * i + TERM_PASS] = (double)d->terms[i].pass;
        list[TERM_FIELDS * i + TERM_TINT] = (double)d->terms[i].tint;
    }
    return (clf_arg){.name = "terms", .numbers = list, .count = TERM_FIELDS * d->term_count};
}

static clf_node add_survey(clf_stage *stage, const denoiser *d, int port)
{
    clf_arg args[2 * SOURCES + 1] = {list_channels(stage, d, COLOR)};
    size_t count = 1;
    if (!d->repairs)
        args[count++] = (clf_arg){.name = "repair", .text = "false"};
    if (d->term_count)
        args[count++] = list_terms(stage, d);
    for (int role = ALBEDO; role < SOURCES && d->repairs && port == COLOR; role++) {
        if (!stage->in[role]->type)
            continue;
        args[count++] = list_channels(stage, d, role);
        args[count++] = (clf_arg){.name = source_names[role], .image = stage->in[role]->node};
    }
    const clf_node bins =
        clf_add_stage(stage, bins_filter.name, stage->in[port]->node, args, count);
    const clf_arg report = {.name = "report", .text = port == COLOR ? "sums" : "scales"};
    return clf_add_stage(stage, totals_filter.name, bins, &report,
                         port != COLOR || d->term_count > 0);
}

clf_node add_exposure(clf_stage *stage, const denoiser *d)
{
    return add_survey(stage, d, COLOR);
}

clf_node add_key_exposure(clf_stage *stage, job *jobs, size_t count)
{
    const denoiser key = {.jobs = jobs, .job_count = count, .repairs = wants_repair(stage)};
    return add_survey(stage, &key, KEY_FRAME_PORT);
}

/* Returns the source that a port and its parameter describe for a job. The count is 0 if the port
 * is not connected. */
static source given_source(const clf_stage *stage, int port, size_t index)
{
    const clf_shape *in = stage->in[port];
    const clf_value *ranges = clf_param_value(stage, channel_params[port]);
    if (!in->type)
        return (source){0};
    if (memcmp(in->extent, stage->in[COLOR]->extent, sizeof in->extent) != 0)
        clf_fail(stage, CLF_ERROR_IMAGE, "the sizes of the images differ");
    if (!ranges->given)
        return (source){port, 0, clf_min(in->channels, COMPONENTS)};
    const bool is_listed = ranges->count % 2 == 0 && 2 * index < ranges->count;
    const source s = {port, is_listed ? (int64_t)ranges->list[2 * index] : 0,
                      is_listed ? (int64_t)ranges->list[2 * index + 1] : -1};
    if (s.count < (port == COLOR) || s.count > COMPONENTS ||
        s.first + clf_max(s.count, 1) > in->channels)
        clf_fail(stage, CLF_ERROR_IMAGE,
                 "%s must be a first channel and a count of 1 to 3, inside the image",
                 channel_params[port]);
    return s;
}

static void read_terms(const clf_stage *stage, denoiser *d)
{
    const clf_value *given = clf_param_value(stage, "terms");
    bool is_valid = given->count % TERM_FIELDS == 0;
    for (size_t i = 0; i < given->count; i++)
        is_valid &= given->list[i] + COMPONENTS <= (double)stage->in[COLOR]->channels &&
                    (given->list[i] >= 0 || i % TERM_FIELDS == TERM_TINT);
    if (!is_valid)
        clf_fail(stage, CLF_ERROR_IMAGE, "terms must be triples of channels inside the image");
    d->term_count = given->count / TERM_FIELDS;
    d->terms = clf_allocate(stage, d->term_count, sizeof *d->terms);
    for (size_t i = 0; d->terms && i < d->term_count; i++) {
        const double *fields = given->list + TERM_FIELDS * i;
        d->terms[i] = (term){(int64_t)fields[TERM_BEAUTY], (int64_t)fields[TERM_PASS],
                             (int64_t)fields[TERM_TINT]};
    }
}

/* The stage's state is a `denoiser` whose jobs have only their sources. */
static void configure_bins(clf_stage *stage)
{
    denoiser *d = stage->state = clf_allocate(stage, 1, sizeof *d);
    const size_t count =
        (size_t)clf_max((int64_t)clf_param_value(stage, "color_channels")->count / 2, 1);
    job *jobs = clf_allocate(stage, count, sizeof *jobs);
    if (!d || !jobs)
        return;
    *d = (denoiser){.jobs = jobs, .job_count = count, .repairs = wants_repair(stage)};
    refuse_volumes(stage);
    read_terms(stage, d);
    clf_shape *out = stage->out[0];
    out->type = CLF_F32;
    out->channels = (int64_t)count * BIN_CHANNELS + (d->term_count ? SUM_CHANNELS : 0);
    for (int port = 0; port < SOURCES; port++) {
        for (size_t i = 0; i < count; i++)
            jobs[i].sources[port] = given_source(stage, port, i);
        clf_set_window(stage, port, (int64_t[]){1, 1, 0}, (clf_border){0});
        for (int axis = CLF_X; axis <= CLF_Y; axis++) {
            clf_reach *reach = stage->reach[port];
            reach->step[axis] = stage->in[COLOR]->extent[axis];
            reach->divisor[axis] = out->extent[axis] = clf_div_up(reach->step[axis], BIN_SIDE);
        }
    }
}

static void record_bins(clf_builder *builder)
{
    const denoiser *d = builder->stage->state;
    const int64_t *size = builder->stage->in[COLOR]->extent;
    const clf_view *out = builder->out[0];
    const int group = builder->traits->is_cpu ? 1 : group_size_up_to(builder, BIN_GROUP);
    for (size_t i = 0; i < d->job_count; i++) {
        const source *s = d->jobs[i].sources;
        const clf_kernel kernel = {
            .source = "exposure.cl",
            .function = "survey_bins",
            .operands = CLF_OPERANDS(
                SOURCE_OPERANDS(builder, s[COLOR]), SOURCE_OPERANDS(builder, s[ALBEDO]),
                SOURCE_OPERANDS(builder, s[NORMAL]), CLF_INT(size[CLF_X]), CLF_INT(size[CLF_Y]),
                CLF_INT(i), CLF_VIEW(*out), CLF_LOCAL(group * ITEM_BYTES)),
            .defines = CLF_DEFINES({"REPAIRS", d->repairs}),
            .groups = {out->box.extent[CLF_X], out->box.extent[CLF_Y]},
            .group_size = {group},
            .stores = CLF_STORES_BITS,
        };
        clf_launch(builder, &kernel);
    }
    if (d->term_count)
        record_sum_survey(builder, d);
}

/* Adds a pixel to a job's bin. `share` is one over the number of pixels in the bin. */
static void survey_pixel(const clf_stage *stage, const source *sources, const clf_array *in,
                         int64_t x, int64_t y, double share, double *bin)
{
    static const double luminance[COMPONENTS] = {LUMINANCE_WEIGHTS};
    for (int i = 0; i < COMPONENTS; i++)
        bin[0] += share * luminance[i] *
                  fmin(fmax(source_value(stage, in, sources[COLOR], x, y, i), 0), FLT_MAX);
    if (!wants_repair(stage)) {
        bin[0] = bin[0] > FLT_MAX * share * OVERFLOW_MARGIN ? INFINITY : bin[0];
        return;
    }
    for (const source *s = sources; s < sources + SOURCES; s++)
        for (int64_t i = s->first; i < s->first + s->count; i++)
            bin[1] +=
                !isfinite(clf_array_read(&in[s->port], (clf_site){{x, y}, i}, (clf_border){0}));
}

static void reference_bins(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const denoiser *d = stage->state;
    for (int64_t i = 0; i < clf_array_count(out); i += out->channels) {
        const clf_site bin = clf_array_site(out, i);
        int64_t begin[2], end[2];
        for (int axis = CLF_X; axis <= CLF_Y; axis++) {
            begin[axis] = bin.at[axis] * in->extent[axis] / out->extent[axis];
            end[axis] = (bin.at[axis] + 1) * in->extent[axis] / out->extent[axis];
        }
        const double pixels = (double)((end[CLF_X] - begin[CLF_X]) * (end[CLF_Y] - begin[CLF_Y]));
        for (int64_t y = begin[CLF_Y]; y < end[CLF_Y]; y++) {
            for (int64_t x = begin[CLF_X]; x < end[CLF_X]; x++) {
                double *to = &out->samples[i];
                for (size_t k = 0; k < d->job_count; k++, to += BIN_CHANNELS)
                    survey_pixel(stage, d->jobs[k].sources, in, x, y, 1 / pixels, to);
                if (d->term_count)
                    survey_sums(d, in->samples + (y * in->extent[CLF_X] + x) * in->channels, to);
            }
        }
    }
}

#define CHANNELS_PARAM(role)                                                                       \
    {                                                                                              \
        .name = role "_channels", .type = CLF_PARAM_INT_LIST,                                      \
        .help = "the first channel and the channel count of each layer", .optional = true,         \
        .max = (double)CLF_MAX_EXTENT                                                              \
    }

const clf_filter bins_filter = {
    .name = "denoise_bins",
    .flags = CLF_FILTER_INTERNAL,
    .summary =
        "Finds each 16x16 bin's luminance and counts its NaN and infinite samples, for `denoise`",
    .params =
        (const clf_param[]){
            CHANNELS_PARAM("color"),
            CHANNELS_PARAM("albedo"),
            CHANNELS_PARAM("normal"),
            REPAIR_PARAM,
            {.name = "terms",
             .type = CLF_PARAM_INT_LIST,
             .help = "the first channels of each term's beauty, pass and colour pass, or -1",
             .optional = true,
             .min = -1,
             .max = (double)CLF_MAX_EXTENT},
            {0}},
    .inputs =
        (const clf_port[]){
            {.name = "in", .help = "the colour"},
            {.name = "albedo", .help = "a guide, whose repairs are counted", .optional = true},
            {.name = "normal", .help = "a guide, whose repairs are counted", .optional = true},
            {0}},
    .configure = configure_bins,
    .record = record_bins,
    .reference = reference_bins,
    .examples = (const clf_example[]){{.args = ""},
                                      {.args = "color_channels=0,3,3,3 terms=0,3,6", .channels = 9},
                                      {0}},
};
