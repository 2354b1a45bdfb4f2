/* Launches a task that starts with a pointwise stage.
 *
 * The kernel in cl/pointwise.cl only copies its input. The stage and all that are fused into it do
 * their work as steps, when the kernel stores.
 */
#include "internal.h"

enum {
    GPU_GROUP_SIZE = 128,
    /* A GPU's work-item handles this many samples, or pixels if a step mixes channels. */
    GPU_SAMPLES = 8,
    GPU_PIXELS = 4,
    /* A CPU's work-group is one work-item, which handles about this many. */
    CPU_SAMPLES = 1 << 15,
};

void record_pointwise(clf_builder *builder)
{
    const clf_traits *traits = builder->traits;
    const clf_view *out = builder->out[0];
    const task *t = call_of(builder)->task;
    const bool by_pixels = steps_mix_channels(t);
    const int64_t row_length = by_pixels ? out->box.extent[CLF_X] : clf_row_samples(out);
    const int lanes = by_pixels ? 1 : traits->lanes;
    const int group_size =
        traits->is_cpu ? 1 : (int)clf_min(GPU_GROUP_SIZE, (int64_t)traits->max_group_size);
    const int iterations = traits->is_cpu ? CPU_SAMPLES / lanes
                           : by_pixels    ? GPU_PIXELS
                                          : GPU_SAMPLES;
    const int64_t rows_per_group = traits->is_cpu ? clf_div_up(CPU_SAMPLES, row_length) : 1;
    const clf_kernel kernel = {
        .source = "pointwise.cl",
        .function = by_pixels ? "pixelwise" : "pointwise",
        .operands =
            CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*out), CLF_INT(rows_per_group)),
        .defines = CLF_DEFINES({"CLF_LANES", lanes}, {"CLF_STEPS", iterations},
                               {"CLF_CHANNELS", by_pixels ? out->channels : 1},
                               {"CLF_LOADS_INPUT", first_side_port(t) > 0}),
        .groups = {clf_div_up(row_length, (int64_t)group_size * iterations * lanes),
                   clf_div_up(out->box.extent[CLF_Y], rows_per_group), out->box.extent[CLF_Z]},
        .group_size = {group_size},
        .stores = CLF_STORES_PIXELS,
    };
    clf_launch(builder, &kernel);
}
