/* A plugin of the filters that ours are measured against: how fast the device can copy, multiply
 * and add, and do non-local means the plain way. They take only the benchmark's own packed float
 * images. */
#include <clfilter/plugin.h>

#include <string.h>

enum { GPU_GROUP = 256, CPU_COPY_VECTORS = 4096 };

static void launch(clf_builder *builder, const char *function, int lanes, int vectors_per_item)
{
    const int group = builder->traits->is_cpu ? 1 : GPU_GROUP;
    const int64_t vectors = clf_volume(builder->out[0]->box.extent) / lanes;
    clf_launch(builder,
               &(clf_kernel){
                   .source = "ceilings.cl",
                   .function = function,
                   .operands = CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*builder->out[0]),
                                            CLF_INT(vectors)),
                   .defines = CLF_DEFINES({"CLF_LANES", lanes}, {"STEPS", vectors_per_item}),
                   .groups = {clf_div_up(vectors, (int64_t)group * vectors_per_item)},
                   .group_size = {group},
               });
}

static void record_copy(clf_builder *builder)
{
    const clf_traits *traits = builder->traits;
    launch(builder, "copy_vectors", traits->is_cpu ? traits->lanes : 4,
           traits->is_cpu ? CPU_COPY_VECTORS : 1);
}

static void record_multiply_add(clf_builder *builder)
{
    launch(builder, "multiply_add", builder->traits->lanes, 1);
}

static void configure(clf_stage *stage)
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
                                .configure = configure,
                                .record = record_copy,
                                .reference = reference_copy};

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

CLF_PLUGIN(&copy, &multiply_add, &direct_nlm);
