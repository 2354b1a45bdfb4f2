/* The benchmark's own plugin. Three of its filters find the device's ceilings for copying, reading
 * and arithmetic, and the fourth is the direct baseline for non-local means. They take only the
 * packed float images that the benchmark gives them. */
#include "baselines.h"

#include <clfilter/plugin.h>

#include <string.h>

enum { GPU_GROUP = 256, GPU_COPY_LANES = 4, GPU_READ_VECTORS = 8, CPU_COPY_VECTORS = 4096 };

/* Launches a function of ceilings.cl over the image, seen as a row of vectors. */
static void launch(clf_builder *builder, const char *function, int lanes, int vectors_per_item)
{
    const int group = builder->traits->is_cpu ? 1 : GPU_GROUP;
    const int64_t vectors = clf_volume(builder->in[0]->box.extent) / lanes;
    clf_launch(builder, &(clf_kernel){
                            .source = "ceilings.cl",
                            .function = function,
                            .operands = CLF_OPERANDS(CLF_VIEW(*builder->in[0]),
                                                     CLF_VIEW(*builder->out[0]), CLF_INT(vectors)),
                            .defines = CLF_DEFINES(
                                {"CLF_LANES", lanes}, {"VECTORS_PER_ITEM", vectors_per_item},
                                {"CHAINS", MULTIPLY_ADD_CHAINS}, {"ROUNDS", MULTIPLY_ADD_ROUNDS}),
                            .groups = {clf_div_up(vectors, (int64_t)group * vectors_per_item)},
                            .group_size = {group},
                        });
}

static void record_copy(clf_builder *builder)
{
    const clf_traits *traits = builder->traits;
    launch(builder, "copy_vectors", traits->is_cpu ? traits->lanes : GPU_COPY_LANES,
           traits->is_cpu ? CPU_COPY_VECTORS : 1);
}

static void record_read(clf_builder *builder)
{
    const clf_traits *traits = builder->traits;
    launch(builder, "read_vectors", traits->is_cpu ? traits->lanes : GPU_COPY_LANES,
           traits->is_cpu ? CPU_COPY_VECTORS : GPU_READ_VECTORS);
}

static void record_multiply_add(clf_builder *builder)
{
    launch(builder, "multiply_add", builder->traits->lanes, 1);
}

/* A window, even of one pixel, lets the benchmark check the copy on a small box. */
static void configure_copy(clf_stage *stage)
{
    stage->reach[0]->access = CLF_ACCESS_WINDOW;
}

static void reference_copy(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    (void)stage;
    memcpy(out->samples, in->samples, (size_t)clf_array_count(out) * sizeof(double));
}

static const clf_filter copy = {.name = "bench_copy",
                                .summary = "Copies as fast as the device can",
                                .configure = configure_copy,
                                .record = record_copy,
                                .reference = reference_copy};

static void configure_read(clf_stage *stage)
{
    stage->out[0]->extent[CLF_X] = stage->out[0]->extent[CLF_Y] = 1;
}

static void reference_read(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    (void)stage;
    out->samples[0] = in->samples[0];
}

static const clf_filter read_all = {.name = "bench_read",
                                    .summary = "Reads all samples, and gives the first",
                                    .configure = configure_read,
                                    .record = record_read,
                                    .reference = reference_read};

static const clf_filter multiply_add = {.name = "bench_multiply_add",
                                        .summary = "Keeps the arithmetic units full",
                                        .record = record_multiply_add};

static void record_direct_nlm(clf_builder *builder)
{
    clf_launch(builder,
               &(clf_kernel){
                   .source = "direct_nlm.cl",
                   .function = "direct_nlm",
                   .operands = CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*builder->out[0]),
                                            CLF_INT(clf_number(builder->stage, "search")),
                                            CLF_FLOAT(clf_number(builder->stage, "h"))),
               });
}

static const clf_filter direct_nlm = {
    .name = "bench_direct_nlm",
    .summary = "Non-local means with a work-item for each voxel",
    .params = (const clf_param[]){{"search", CLF_PARAM_INT, "the radius"},
                                  {"h", CLF_PARAM_FLOAT, "the strength"},
                                  {0}},
    .record = record_direct_nlm};

CLF_PLUGIN(&copy, &read_all, &multiply_add, &direct_nlm);
