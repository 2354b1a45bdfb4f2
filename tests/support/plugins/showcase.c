/* Small filters that exercise the less common parts of the plugin ABI: a statistic of the whole
 * image, a stage that adds a stage, a change of size, an alignment, and several inputs and outputs.
 */
#include <clfilter/plugin.h>

static const int64_t no_halo[CLF_AXES];

static void launch(clf_builder *builder, const char *function, int inputs, int outputs)
{
    clf_operand operands[5] = {0};
    for (int i = 0; i < inputs + outputs; i++)
        operands[i] = CLF_VIEW(*(i < inputs ? builder->in[i] : builder->out[i - inputs]));
    clf_launch(builder,
               &(clf_kernel){.source = "showcase.cl", .function = function, .operands = operands});
}

#define RECORD(name, inputs, outputs)                                                              \
    static void record_##name(clf_builder *builder)                                                \
    {                                                                                              \
        launch(builder, #name, inputs, outputs);                                                   \
    }

RECORD(peak, 1, 1)
RECORD(level, 2, 1)
RECORD(halve, 1, 1)
RECORD(blocks, 1, 1)
RECORD(butterfly, 2, 2)

static void configure_peak(clf_stage *stage)
{
    stage->out[0]->extent[CLF_X] = stage->out[0]->extent[CLF_Y] = 1;
}

static void configure_level(clf_stage *stage)
{
    clf_set_window(stage, 0, no_halo, (clf_border){0});
    clf_connect(stage, 1, clf_add_stage(stage, "peak", stage->in[0]->node, NULL, 0));
}

static void configure_halve(clf_stage *stage)
{
    clf_set_window(stage, 0, no_halo, (clf_border){0});
    for (int axis = CLF_X; axis <= CLF_Y; axis++) {
        stage->out[0]->extent[axis] /= 2;
        stage->reach[0]->step[axis] = 2;
    }
}

static void configure_blocks(clf_stage *stage)
{
    clf_set_window(stage, 0, no_halo, (clf_border){0});
    stage->alignment[CLF_X] = stage->alignment[CLF_Y] = 4;
}

static void configure_butterfly(clf_stage *stage)
{
    for (int port = 0; port < 2; port++)
        clf_set_window(stage, port, no_halo, (clf_border){0});
}

static const clf_filter peak = {.name = "peak",
                                .summary = "Finds each channel's largest sample",
                                .configure = configure_peak,
                                .record = record_peak};

static const clf_filter level = {.name = "level",
                                 .summary = "Divides by each channel's largest sample",
                                 .inputs =
                                     (const clf_port[]){{"in"}, {"peaks", .optional = true}, {0}},
                                 .configure = configure_level,
                                 .record = record_level};

static const clf_filter halve = {.name = "halve",
                                 .summary = "Keeps the odd rows and columns",
                                 .configure = configure_halve,
                                 .record = record_halve};

static const clf_filter blocks = {.name = "blocks",
                                  .summary = "Fills each 4x4 block with its first pixel",
                                  .configure = configure_blocks,
                                  .record = record_blocks};

static const clf_filter undeclared = {
    .name = "undeclared", .summary = "As blocks, but declares nothing", .record = record_blocks};

static const clf_filter butterfly = {
    .name = "butterfly",
    .summary = "Adds and subtracts",
    .inputs = (const clf_port[]){{"in"}, {"b", .types = CLF_TYPE_BIT(CLF_F32)}, {0}},
    .outputs = (const clf_port[]){{"sum"}, {"difference"}, {0}},
    .configure = configure_butterfly,
    .record = record_butterfly};

CLF_PLUGIN(&peak, &level, &halve, &blocks, &undeclared, &butterfly);
