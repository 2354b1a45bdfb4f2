/* A filter that changes one channel of many, to test clf_use_channels and clf_replace_channels. */
#include <clfilter/plugin.h>

static void configure(clf_stage *stage)
{
    const int64_t channels[] = {(int64_t)clf_number(stage, "channel"),
                                (int64_t)clf_number(stage, "from")};
    clf_use_channels(stage, 0, channels, 2);
    clf_replace_channels(stage, channels, 1);
    clf_set_window(stage, 0, (int64_t[]){1, 0, 0}, (clf_border){CLF_WRAP, 0});
}

static void record(clf_builder *b)
{
    clf_launch(b,
               &(clf_kernel){.source = "painter.cl",
                             .function = "paint",
                             .operands = CLF_OPERANDS(CLF_VIEW(*b->in[0]), CLF_VIEW(*b->out[0]))});
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    (void)stage;
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        clf_site left = clf_array_site(out, i);
        left.at[CLF_X]--;
        left.channel = 1;
        out->samples[i] = in->samples[2 * i] + clf_array_read(in, left, (clf_border){CLF_WRAP, 0});
    }
}

static const clf_filter paint = {
    .name = "paint",
    .summary = "Adds to a channel the left neighbour's sample of another, with a wrapped border",
    .params = (const clf_param[]){{"channel", CLF_PARAM_INT, "the channel to change"},
                                  {"from", CLF_PARAM_INT, "the channel to add"},
                                  {0}},
    .configure = configure,
    .record = record,
    .reference = reference,
};

CLF_PLUGIN(&paint);
