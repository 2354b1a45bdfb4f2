/* The two internal filters that find the automatic exposure of `denoise`, and that count the
 * samples which need repair.
 *
 * The first reduces the image to small bins, and can run in tiles. The second reduces the bins to
 * one pixel. Only the bins are needed whole, so the image may be larger than the device's memory.
 */
#include "denoise.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    MAX_BINS = 1 << 28,
    BIN_GROUP = 128,
    EXPOSURE_GROUP = 64,
    NVIDIA_EXPOSURE_GROUP = 1024,
    /* Each work-item has one float4 of local memory for the reduction. */
    ITEM_BYTES = 4 * sizeof(float),
};

static const char *const channel_params[SOURCES] = {"color_channels", "albedo_channels",
                                                    "normal_channels"};

clf_node add_exposure(clf_stage *stage, const source *sources, bool repairs)
{
    clf_arg args[2 * SOURCES] = {{.name = "repair", .text = repairs ? "true" : "false"}};
    double channels[SOURCES][2];
    size_t count = 1;
    for (int role = 0; role < (repairs ? SOURCES : 1) && sources[role].count; role++) {
        channels[role][0] = (double)sources[role].first;
        channels[role][1] = (double)sources[role].count;
        args[count++] =
            (clf_arg){.name = channel_params[role], .numbers = channels[role], .count = 2};
        if (role != COLOR)
            args[count++] =
                (clf_arg){.name = source_names[role], .image = stage->in[sources[role].port]->node};
    }
    const clf_node bins =
        clf_add_stage(stage, bins_filter.name, stage->in[COLOR]->node, args, count);
    return clf_add_stage(stage, exposure_filter.name, bins, NULL, 0);
}

/* Halves `wanted`, which is a power of two, until the device allows a work-group of that size. */
static int group_up_to(const clf_builder *builder, int wanted)
{
    while ((size_t)wanted > builder->traits->max_group_size)
        wanted /= 2;
    return wanted;
}

/* Returns the source that a port and its parameter describe. The count is 0 if the port is not
 * connected. */
static source given_source(const clf_stage *stage, int port)
{
    const clf_shape *in = stage->in[port];
    const clf_value *range = clf_param_value(stage, channel_params[port]);
    if (!in->type)
        return (source){0};
    if (memcmp(in->extent, stage->in[COLOR]->extent, sizeof in->extent) != 0)
        clf_fail(stage, CLF_ERROR_IMAGE, "the sizes of the images differ");
    if (!range->given)
        return (source){port, 0, clf_min(in->channels, COMPONENTS)};
    const source s = {port, (int64_t)range->list[0],
                      range->count == 2 ? (int64_t)range->list[1] : 0};
    if (s.count < 1 || s.count > COMPONENTS || s.first + s.count > in->channels)
        clf_fail(stage, CLF_ERROR_IMAGE,
                 "%s must be a first channel and a count of 1 to 3, inside the image",
                 channel_params[port]);
    return s;
}

static void configure_bins(clf_stage *stage)
{
    source *sources = stage->state = clf_allocate(stage, SOURCES, sizeof *sources);
    clf_shape *out = stage->out[0];
    refuse_volumes(stage);
    out->type = CLF_F32;
    out->channels = BIN_CHANNELS;
    for (int port = 0; sources && port < SOURCES; port++) {
        sources[port] = given_source(stage, port);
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
    const source *s = builder->stage->state;
    const int64_t *size = builder->stage->in[COLOR]->extent;
    const clf_view *out = builder->out[0];
    const int group = builder->traits->is_cpu ? 1 : group_up_to(builder, BIN_GROUP);
    clf_launch(builder,
               &(clf_kernel){
                   .source = "exposure.cl",
                   .function = "survey_bins",
                   .operands = CLF_OPERANDS(SOURCE_OPERANDS(builder, s[COLOR]),
                                            SOURCE_OPERANDS(builder, s[ALBEDO]),
                                            SOURCE_OPERANDS(builder, s[NORMAL]),
                                            CLF_INT(size[CLF_X]), CLF_INT(size[CLF_Y]), CLF_INT(0),
                                            CLF_VIEW(*out), CLF_LOCAL(group * ITEM_BYTES)),
                   .defines = CLF_DEFINES({"REPAIRS", wants_repair(builder->stage)}),
                   .groups = {out->box.extent[CLF_X], out->box.extent[CLF_Y]},
                   .group_size = {group},
                   .stores = CLF_STORES_BITS,
               });
}

/* Adds a pixel to its bin. `share` is one over the number of pixels in the bin. */
static void survey_pixel(const clf_stage *stage, const clf_array *in, int64_t x, int64_t y,
                         double share, double *bin)
{
    static const double luminance[COMPONENTS] = {LUMINANCE_WEIGHTS};
    const source *sources = stage->state;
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
    for (int64_t i = 0; i < clf_array_count(out); i += BIN_CHANNELS) {
        const clf_site bin = clf_array_site(out, i);
        int64_t begin[2], end[2];
        for (int axis = CLF_X; axis <= CLF_Y; axis++) {
            begin[axis] = bin.at[axis] * in->extent[axis] / out->extent[axis];
            end[axis] = (bin.at[axis] + 1) * in->extent[axis] / out->extent[axis];
        }
        const double pixels = (double)((end[CLF_X] - begin[CLF_X]) * (end[CLF_Y] - begin[CLF_Y]));
        for (int64_t y = begin[CLF_Y]; y < end[CLF_Y]; y++)
            for (int64_t x = begin[CLF_X]; x < end[CLF_X]; x++)
                survey_pixel(stage, in, x, y, 1 / pixels, &out->samples[i]);
    }
}

#define CHANNELS_PARAM(role)                                                                       \
    {                                                                                              \
        .name = role "_channels", .type = CLF_PARAM_INT_LIST,                                      \
        .help = "the first channel and the number of channels", .optional = true,                  \
        .max = (double)CLF_MAX_EXTENT                                                              \
    }

const clf_filter bins_filter = {
    .name = "denoise_bins",
    .flags = CLF_FILTER_INTERNAL,
    .summary =
        "Finds each 16x16 bin's luminance and counts its NaN and infinite samples, for `denoise`",
    .params = (const clf_param[]){CHANNELS_PARAM("color"),
                                  CHANNELS_PARAM("albedo"),
                                  CHANNELS_PARAM("normal"),
                                  REPAIR_PARAM,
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
    .examples = (const clf_example[]){{.args = ""}, {0}},
};

static void configure_exposure(clf_stage *stage)
{
    refuse_volumes(stage);
    if (clf_volume(stage->in[0]->extent) > MAX_BINS)
        clf_fail(stage, CLF_ERROR_IMAGE, "the image is past the limit of 2^28 bins");
    stage->out[0]->type = CLF_F32;
    stage->out[0]->extent[CLF_X] = stage->out[0]->extent[CLF_Y] = 1;
}

static void record_exposure(clf_builder *builder)
{
    const int group = group_up_to(
        builder, builder->traits->nvidia_capability ? NVIDIA_EXPOSURE_GROUP : EXPOSURE_GROUP);
    clf_launch(builder,
               &(clf_kernel){
                   .source = "exposure.cl",
                   .function = "expose",
                   .operands = CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*builder->out[0]),
                                            CLF_LOCAL(group * ITEM_BYTES)),
                   .defines = CLF_DEFINES({"REPAIRS", false}),
                   .groups = {1},
                   .group_size = {group},
                   .stores = CLF_STORES_BITS,
               });
}

static void reference_exposure(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    (void)stage;
    double logarithms = 0, lit = 0;
    for (int64_t i = 0; i < clf_array_count(in); i += BIN_CHANNELS) {
        logarithms += in->samples[i] > DARK_LUMINANCE ? log2(in->samples[i]) : 0;
        lit += in->samples[i] > DARK_LUMINANCE;
        out->samples[1] += in->samples[i + 1];
    }
    out->samples[0] = lit > 0 ? MIDDLE_GREY / exp2(logarithms / lit) : 1;
}

static void report_repairs(const clf_stage *stage, const double *samples)
{
    if (samples[1] > 0)
        clf_note(stage, "repaired %.0f NaN or infinite sample%s", samples[1],
                 samples[1] == 1 ? "" : "s");
}

const clf_filter exposure_filter = {
    .name = "denoise_exposure",
    .flags = CLF_FILTER_INTERNAL,
    .summary =
        "Reduces bins to one pixel with the exposure and the number of repairs, for `denoise`",
    .inputs = (const clf_port[]){{.name = "in",
                                  .help = "the bins",
                                  .min_channels = BIN_CHANNELS,
                                  .max_channels = BIN_CHANNELS},
                                 {0}},
    .configure = configure_exposure,
    .record = record_exposure,
    .reference = reference_exposure,
    .report = report_repairs,
    .examples = (const clf_example[]){{.args = "", .channels = 2}, {0}},
};
