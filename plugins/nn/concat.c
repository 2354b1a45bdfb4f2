/* `concat`, which appends the channels of a second image to those of the first. */
#include "nn.h"

#include <inttypes.h>
#include <string.h>

static void configure(clf_stage *stage)
{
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
    .inputs = (const clf_port[]){{.name = "in", .help = "the first channels"},
                                 {.name = "with",
                                  .help = "the image to append, of the same size and type"},
                                 {0}},
    .configure = configure,
    .record = record,
    .reference = reference,
    .examples = (const clf_example[]){{.args = "with=@side"}, {0}},
};
