/* The filter of all selections, which is the only one that the core itself provides. A selection
 * needs its kernel only if the host cannot do its work; see schedule/host_channels.c. */
#include "internal.h"

enum { GROUP_SIZE = 128 };

extern const clf_source clf_sources[]; /* The build embeds the headers of cl/ under this name. */

static void record_port(clf_builder *builder, int port)
{
    const selection *chosen = builder->stage->state;
    const clf_view *out = builder->out[0];
    int64_t count = 0;
    for (int64_t channel = 0; channel < out->channels; channel++)
        count += chosen->ports[channel] == port;
    clf_memory table;
    int32_t *pairs = clf_constants(builder, 2 * (size_t)count * sizeof *pairs, &table);
    for (int64_t channel = 0; pairs && channel < out->channels; channel++) {
        if (chosen->ports[channel] == port) {
            *pairs++ = (int32_t)chosen->sources[channel];
            *pairs++ = (int32_t)channel;
        }
    }
    const int64_t *extent = out->box.extent;
    const int64_t group = clf_min(GROUP_SIZE, (int64_t)builder->traits->max_group_size);
    const clf_kernel kernel = {
        .source = "select.cl",
        .function = "clf_select_channels",
        .operands = CLF_OPERANDS(CLF_VIEW(*builder->in[port]), CLF_VIEW(*out), CLF_MEMORY(table)),
        .defines = CLF_DEFINES({"CLF_PAIRS", count}),
        .groups = {clf_div_up(extent[CLF_X] * count, group), extent[CLF_Y], extent[CLF_Z]},
        .group_size = {(int)group},
        .stores = CLF_STORES_BITS,
    };
    clf_launch(builder, &kernel);
}

static void record(clf_builder *builder)
{
    for (int port = 0; port < MAX_PORTS && builder->in[port]; port++)
        record_port(builder, port);
}

static void reference(const clf_stage *api, const clf_array *in, const clf_array *out)
{
    const selection *chosen = api->state;
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        const int64_t pixel = i / out->channels, channel = i % out->channels;
        const clf_array *from = &in[chosen->ports[channel]];
        out->samples[i] = from->samples[pixel * from->channels + chosen->sources[channel]];
    }
}

const filter selection_filter = {
    .about = {.name = "select_channels",
              .summary = "Puts an image together from channels of others",
              .params = (const clf_param[]){{0}},
              .inputs = (const clf_port[]){{.name = "in", .help = "the first source"}, {0}},
              .outputs = (const clf_port[]){{.name = "out", .help = "the result"}, {0}},
              .variants = (const clf_variant[]){{.name = "default", .record = record}, {0}},
              .tunables = (const clf_tunable[]){{0}},
              .reference = reference,
              .examples = (const clf_example[]){{0}},
              .flags = CLF_FILTER_INTERNAL},
    .input_count = 1,
    .output_count = 1,
    .plugin = &(const clf_plugin_info){.kernel_size = sizeof(clf_kernel), .sources = clf_sources},
};
