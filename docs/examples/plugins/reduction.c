/* A reduction: counts, in each column, the samples that are above a level. */
#include <clfilter/plugin.h>

/* Adds the counts of one tile to those of the tiles before it. The state is the channel count. */
static void merge(const void *state, void *total, const void *part, size_t pixels)
{
    for (size_t i = 0; i < pixels * *(const size_t *)state; i++)
        ((uint32_t *)total)[i] += ((const uint32_t *)part)[i];
}

static void configure(clf_stage *stage)
{
    size_t *channels = stage->state = clf_allocate(stage, 1, sizeof *channels);
    if (channels)
        *channels = (size_t)stage->in[0]->channels;
    stage->out[0]->type = CLF_U32;
    stage->out[0]->extent[CLF_Y] = 1;
    clf_set_reduction(stage, (const bool[]){false, true, false}, merge);
}

/* The kernel counts in the box that it is given, as if that were the whole image. */
static void record(clf_builder *b)
{
    clf_launch(b,
               &(clf_kernel){.source = "reduction.cl",
                             .function = "count_above",
                             .operands = CLF_OPERANDS(CLF_VIEW(*b->in[0]), CLF_VIEW(*b->out[0]),
                                                      CLF_FLOAT(clf_number(b->stage, "level")))});
}

static const clf_filter count_above = {
    .name = "count_above",
    .summary = "Counts the samples of each column that are above a level",
    .notes = "NaN is above no level.",
    .params =
        (const clf_param[]){{.name = "level", .type = CLF_PARAM_FLOAT, .help = "what to exceed"},
                            {0}},
    .configure = configure,
    .record = record,
    .examples = (const clf_example[]){{.args = "level=100", .max_sample = 200}, {0}},
};

CLF_PLUGIN(&count_above);
