/* `concat`, which appends the channels of a second image to those of the first. */
#include "nn.h"

#include <inttypes.h>
#include <string.h>

/* Returns whether one of these names is that of a part of a colour or a vector, as R is. */
static bool has_component(const char *names, size_t bytes)
{
    for (const char *name = names; name < names + bytes; name += strlen(name) + 1) {
        const char *dot = strrchr(name, '.');
        if (clf_channel_letter(dot ? dot + 1 : name) != '?')
            return true;
    }
    return false;
}

static bool has_name(const char *names, size_t bytes, const char *wanted)
{
    for (const char *name = names; name < names + bytes; name += strlen(name) + 1)
        if (strcmp(name, wanted) == 0)
            return true;
    return false;
}

/* Keeps names such as a microscope's, if each channel has its own. Components lose theirs without a
 * warning, so that R, G and B with a mask called Y become R, G, B and alpha. */
static void join_names(clf_stage *stage)
{
    size_t first_bytes, with_bytes;
    const char *first = clf_input_metadata(stage, 0, CLF_CHANNEL_NAMES, &first_bytes);
    const char *with = clf_input_metadata(stage, 1, CLF_CHANNEL_NAMES, &with_bytes);
    if ((!first && !with) || (first && has_component(first, first_bytes)) ||
        (with && has_component(with, with_bytes)))
        return;
    bool are_distinct = first && with;
    for (size_t at = 0; are_distinct && at < with_bytes; at += strlen(with + at) + 1)
        are_distinct = !has_name(first, first_bytes, with + at);
    if (!are_distinct) {
        clf_warn(stage, "the channels lose their names, because not every one has its own");
        return;
    }
    char *joined = clf_allocate(stage, first_bytes + with_bytes, 1);
    if (!joined)
        return;
    memcpy(joined, first, first_bytes);
    memcpy(joined + first_bytes, with, with_bytes);
    clf_output_metadata(stage, 0, CLF_CHANNEL_NAMES, joined, first_bytes + with_bytes);
}

/* Once channels have been picked, their places no longer tell where they came from. The appended
 * ones may be another file's, so they get no source. */
static void join_sources(clf_stage *stage)
{
    size_t bytes;
    const int64_t *first = clf_input_metadata(stage, 0, CLF_SOURCE_CHANNELS, &bytes);
    const size_t count = (size_t)stage->out[0]->channels, known = bytes / sizeof *first;
    int64_t *sources = first ? clf_allocate(stage, count, sizeof *sources) : NULL;
    if (!sources)
        return;
    for (size_t i = 0; i < count; i++)
        sources[i] = i < known ? first[i] : -1;
    clf_output_metadata(stage, 0, CLF_SOURCE_CHANNELS, sources, count * sizeof *sources);
}

/* Turns 32-bit integers into floats, if the other image has floats or integers of the other sign.
 */
static void mix_as_floats(clf_stage *stage)
{
    const clf_type types[] = {stage->in[0]->type, stage->in[1]->type};
    if (types[0] == types[1] || clf_type_size(types[0]) != sizeof(float) ||
        clf_type_size(types[1]) != sizeof(float))
        return;
    const clf_arg to_floats = {"type", .text = "f32"};
    for (int port = 0; port < 2; port++)
        if (types[port] != CLF_F32)
            clf_connect(stage, port,
                        clf_add_stage(stage, "convert", stage->in[port]->node, &to_floats, 1));
    stage->out[0]->type = CLF_F32;
}

static void configure(clf_stage *stage)
{
    mix_as_floats(stage);
    const clf_shape *in = stage->in[0], *with = stage->in[1];
    if (memcmp(in->extent, with->extent, sizeof in->extent) != 0)
        clf_fail(stage, CLF_ERROR_IMAGE,
                 "the sizes differ: %" PRId64 "x%" PRId64 "x%" PRId64 " and %" PRId64 "x%" PRId64
                 "x%" PRId64,
                 in->extent[CLF_X], in->extent[CLF_Y], in->extent[CLF_Z], with->extent[CLF_X],
                 with->extent[CLF_Y], with->extent[CLF_Z]);
    if (in->type != with->type)
        clf_fail(stage, CLF_ERROR_IMAGE, "the types differ: %s and %s; convert one of them",
                 clf_type_name(in->type), clf_type_name(with->type));
    stage->out[0]->channels += with->channels;
    join_names(stage);
    join_sources(stage);
    stage->reach[0]->access = stage->reach[1]->access = CLF_ACCESS_WINDOW;
}

static void record(clf_builder *builder)
{
    clf_launch(builder, &(clf_kernel){.source = "concat.cl",
                                      .function = "concat",
                                      .operands = CLF_OPERANDS(CLF_VIEW(*builder->in[0]),
                                                               CLF_VIEW(*builder->in[1]),
                                                               CLF_VIEW(*builder->out[0])),
                                      .stores = CLF_STORES_BITS});
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    (void)stage;
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        clf_site site = clf_array_site(out, i);
        const bool is_appended = site.channel >= in[0].channels;
        if (is_appended)
            site.channel -= in[0].channels;
        out->samples[i] = clf_array_read(is_appended ? &in[1] : &in[0], site, (clf_border){0});
    }
}

const clf_filter concat_filter = {
    .name = "concat",
    .summary = "Appends another image's channels",
    .inputs =
        (const clf_port[]){{.name = "in", .help = "the first channels", .types = CLF_ALL_TYPES},
                           {.name = "with",
                            .help = "the image to append, of the same size and type",
                            .types = CLF_ALL_TYPES},
                           {0}},
    .configure = configure,
    .record = record,
    .reference = reference,
    .examples = (const clf_example[]){{.args = "with=@side"}, {0}},
};
