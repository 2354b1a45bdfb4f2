/* `apply_levels`, the last stage of `rescale` and of a `threshold` that chooses its value. It is no
 * pointwise filter, because it compares 32-bit integers exactly. Later stages still fuse into it.
 */
#include "statistics.h"

#include <math.h>

enum { IMAGE, LEVELS };

enum { GPU_GROUP = 256, GPU_ROWS = 8, GPU_FLOAT_ROWS = 4, CPU_SAMPLES = 1 << 16 };

void store_level(double level, double span, float fields[LEVEL_FIELDS])
{
    fields[LEVEL_ROUNDED] = (float)level;
    fields[LEVEL_REST] = isfinite(level) ? (float)(level - fields[LEVEL_ROUNDED]) : 0;
    fields[LEVEL_SPAN] = (float)span;
}

void forward_levels(clf_stage *stage, clf_node levels, bool masks)
{
    const clf_arg args[] = {{.name = "levels", .image = levels},
                            {.name = "masks", .text = masks ? "true" : "false"}};
    clf_forward(stage, 0,
                clf_add_stage(stage, apply_levels_filter.name, stage->in[IMAGE]->node, args,
                              CLF_COUNT(args)));
}

void drop_sample_units(clf_stage *stage)
{
    clf_output_metadata(stage, 0, CLF_BLACK_LEVEL, NULL, 0);
    clf_output_metadata(stage, 0, CLF_WHITE_LEVEL, NULL, 0);
}

static bool masks(const clf_stage *stage)
{
    return clf_number(stage, "masks") != 0;
}

static void configure(clf_stage *stage)
{
    const clf_shape *levels = stage->in[LEVELS];
    const int64_t populations = levels->extent[CLF_X];
    if (clf_volume(levels->extent) != populations ||
        (populations > 1 && populations != stage->in[IMAGE]->channels))
        clf_fail(stage, CLF_ERROR_IMAGE, "levels must be one pixel, or a row with one per channel");
    stage->reach[IMAGE]->access = CLF_ACCESS_WINDOW;
    stage->out[0]->type = masks(stage) ? CLF_U8 : CLF_F32;
    drop_sample_units(stage);
}

static void record(clf_builder *builder, bool is_cpu)
{
    const clf_view *in = builder->in[IMAGE], *levels = builder->in[LEVELS], *out = builder->out[0];
    const int group = is_cpu ? 1 : group_up_to(builder->traits, GPU_GROUP, 0);
    const int64_t batch = clf_type_size(in->type) == sizeof(float) ? GPU_FLOAT_ROWS : GPU_ROWS;
    const int64_t rows = is_cpu ? clf_div_up(CPU_SAMPLES, clf_row_samples(in)) : batch;
    clf_launch(builder,
               &(clf_kernel){
                   .source = "apply.cl",
                   .function = is_cpu ? "apply_to_rows" : "apply_to_packs",
                   .operands = CLF_OPERANDS(CLF_VIEW(*in), CLF_VIEW(*levels), CLF_VIEW(*out),
                                            CLF_INT(rows)),
                   .defines = CLF_DEFINES(SAMPLE_DEFINES(builder, in->type), {"BATCH", batch},
                                          {"MASKS", masks(builder->stage)},
                                          {"POPULATIONS", levels->box.extent[CLF_X]}),
                   .groups = {is_cpu ? 1 : clf_div_up(clf_row_samples(in), (int64_t)group * PACK),
                              clf_div_up(out->box.extent[CLF_Y], rows), out->box.extent[CLF_Z]},
                   .group_size = {group},
                   .stores = CLF_STORES_SAMPLES,
               });
}

static void record_for_cpu(clf_builder *builder)
{
    record(builder, true);
}

static void record_for_gpu(clf_builder *builder)
{
    record(builder, false);
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const bool gives_mask = masks(stage);
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        const double *level = in[LEVELS].samples + i % in[LEVELS].extent[CLF_X] * LEVEL_FIELDS;
        const double distance = in->samples[i] - level[LEVEL_ROUNDED] - level[LEVEL_REST];
        out->samples[i] = gives_mask ? distance > 0 : distance / level[LEVEL_SPAN];
    }
}

const clf_filter apply_levels_filter = {
    .name = "apply_levels",
    .flags = CLF_FILTER_INTERNAL,
    .summary = "Compares samples with levels or maps them by levels, for `threshold` and `rescale`",
    .params = (const clf_param[]){{.name = "masks",
                                   .type = CLF_PARAM_BOOL,
                                   .help = "give 1 above the level and otherwise 0",
                                   .fallback = "false"},
                                  {0}},
    .inputs = (const clf_port[]){IMAGE_PORT,
                                 {"levels", "each level as two terms, and its span",
                                  .min_channels = LEVEL_FIELDS, .max_channels = LEVEL_FIELDS},
                                 {0}},
    .configure = configure,
    .variants = (const clf_variant[]){{"cpu", record_for_cpu, .for_cpu = true},
                                      {"gpu", record_for_gpu, .for_gpu = true},
                                      {0}},
    .reference = reference,
    .examples =
        (const clf_example[]){
            {.args = "levels=@side masks=true", .channels = 3, .side_extent = {1, 1, 1}},
            {.args = "levels=@side", .rank = 3, .channels = 3, .side_extent = {3, 1, 1}},
            {0}},
};
