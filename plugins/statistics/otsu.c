/* `threshold_otsu`, which finds Otsu's threshold on the device, so that a run need not wait for the
 * host in its middle. otsu.cl explains the launches. */
#include "statistics.h"

enum { COUNTS, RANGE };

/* These are the sizes of the structs in otsu.cl. */
enum {
    STEPS = 4 * OTSU_OCTAVES,
    FACTS_BYTES = (OTSU_BLOCK + STEPS) * sizeof(float) + sizeof(int64_t),
    SPLIT_BYTES = 2 * sizeof(int64_t),
    BIN_BYTES = 5 * sizeof(float) + sizeof(int64_t),
};

bool has_otsu_kernels(clf_type type)
{
    return type != CLF_F16 && !clf_type_is_int32(type);
}

static void configure(clf_stage *stage)
{
    if (!has_otsu_kernels(stage->in[0]->type) || stage->in[RANGE]->type)
        clf_fail(stage, CLF_ERROR_IMAGE, "it takes one image, of u8, u16, i16 or f32");
    set_small_output(stage, CLF_F32, count_populations(stage, stage->in[0]), 1, LEVEL_FIELDS);
    replace_image(stage, add_plain_histogram(stage, RANGE));
}

static void record(clf_builder *builder, int group)
{
    const clf_shape *image = builder->stage->state;
    const clf_view *counts = builder->in[COUNTS], *out = builder->out[0];
    /* The counts stand in for the range of integers, which the kernel does not read. */
    const clf_view *range = builder->in[RANGE] ? builder->in[RANGE] : counts;
    const int64_t blocks = counts->box.extent[CLF_X] / OTSU_BLOCK;
    const int64_t populations = out->box.extent[CLF_X];
    const clf_operand facts =
        CLF_MEMORY(clf_scratch(builder, (size_t)(populations * blocks) * FACTS_BYTES));
    const clf_operand splits =
        CLF_MEMORY(clf_scratch(builder, (size_t)(populations * blocks) * SPLIT_BYTES));
    const clf_operand workspace =
        CLF_LOCAL((size_t)OTSU_BLOCK * BIN_BYTES + (size_t)blocks * STEPS * sizeof(float) +
                  (size_t)group * SPLIT_BYTES);
    clf_kernel kernel = {
        .source = "otsu.cl",
        .function = "prepare_block",
        .operands = CLF_OPERANDS(CLF_VIEW(*counts), facts, workspace),
        .defines = CLF_DEFINES(SAMPLE_DEFINES(builder, image->type), {"BLOCKS", blocks}),
        .groups = {blocks, populations},
        .group_size = {group},
        .stores = CLF_STORES_BITS,
    };
    if (blocks > 1)
        clf_launch(builder, &kernel);
    kernel.function = "search_block";
    kernel.operands =
        CLF_OPERANDS(CLF_VIEW(*counts), CLF_VIEW(*range), facts, splits, CLF_VIEW(*out), workspace);
    clf_launch(builder, &kernel);
    kernel.function = "choose_split";
    kernel.operands = CLF_OPERANDS(splits, CLF_VIEW(*out), workspace);
    kernel.groups[0] = 1;
    if (blocks > 1)
        clf_launch(builder, &kernel);
}

static void record_for_cpu(clf_builder *builder)
{
    record(builder, 1);
}

static void record_for_gpu(clf_builder *builder)
{
    record(builder, group_up_to(builder->traits, OTSU_BLOCK, 0));
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const uint32_t *counts = words_of(stage, &in[COUNTS]);
    const uint32_t *ranges = stage->in[RANGE]->type ? words_of(stage, &in[RANGE]) : counts;
    for (int64_t i = 0; counts && ranges && i < out->extent[CLF_X]; i++) {
        double *level = out->samples + i * LEVEL_FIELDS;
        level[LEVEL_ROUNDED] = threshold_of_histogram(stage, METHOD_OTSU, counts, ranges, i);
        level[LEVEL_SPAN] = 1;
    }
}

const clf_filter threshold_otsu_filter = {
    .name = "threshold_otsu",
    .flags = CLF_FILTER_INTERNAL,
    .summary = "Chooses Otsu's thresholds from histograms, for `threshold`",
    .params = (const clf_param[]){PER_CHANNEL_PARAM, {0}},
    .inputs = (const clf_port[]){IMAGE_PORT,
                                 WORDS_PORT("range", "the image's range, which it finds itself"),
                                 {0}},
    .configure = configure,
    .variants = (const clf_variant[]){{"cpu", record_for_cpu, .for_cpu = true},
                                      {"gpu", record_for_gpu, .for_gpu = true},
                                      {0}},
    .reference = reference,
    .report = report_thresholds,
    .examples = (const clf_example[]){{.args = ""}, {.args = "per_channel=false", .rank = 3}, {0}},
};
