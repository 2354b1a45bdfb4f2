/* A plugin of release 1.0. Never change it. */
#include <clfilter/plugin.h>

enum { TAPS = 3 };

static void configure_smear(clf_stage *stage)
{
    size_t bytes;
    clf_set_window(stage, 0, (int64_t[]){1, 0, 0}, clf_stage_border(stage));
    if (clf_param_value(stage, "weights")->count != TAPS)
        clf_fail(stage, CLF_ERROR_USAGE, "give %d weights", TAPS);
    if (clf_input_metadata(stage, 0, "camera", &bytes))
        clf_output_metadata(stage, 0, "smeared", "yes", 3);
    clf_note(stage, "smearing %d channels", (int)stage->in[0]->channels);
}

static void record_smear(clf_builder *b)
{
    clf_memory memory;
    float *weights = clf_constants(b, TAPS * sizeof *weights, &memory);
    for (int i = 0; weights && i < TAPS; i++)
        weights[i] = (float)clf_param_value(b->stage, "weights")->list[i];
    const clf_view sums = clf_scratch_view(b, CLF_F32, b->out[0]->channels, b->out[0]->box);
    clf_launch(b, &(clf_kernel){.source = "plugin.cl",
                                .function = "smear",
                                .operands = CLF_OPERANDS(CLF_VIEW(*b->in[0]), CLF_VIEW(sums),
                                                         CLF_BORDER(clf_stage_border(b->stage)),
                                                         CLF_MEMORY(memory)),
                                .defines = CLF_DEFINES({"TAPS", TAPS}),
                                .group_size = {clf_tuned(b, "group", 32)}});
    clf_launch(b, &(clf_kernel){.source = "plugin.cl",
                                .function = "copy",
                                .operands = CLF_OPERANDS(CLF_VIEW(sums), CLF_VIEW(*b->out[0])),
                                .defines = CLF_DEFINES({"TAPS", TAPS}),
                                .stores = CLF_STORES_SAMPLES});
}

static void reference_smear(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        out->samples[i] = 0;
        for (int tap = 0; tap < TAPS; tap++)
            out->samples[i] +=
                clf_param_value(stage, "weights")->list[tap] *
                clf_array_read(in, clf_site_plus(clf_array_site(out, i), tap - 1, 0, 0),
                               clf_stage_border(stage));
    }
}

static const clf_filter smear = {
    .name = "smear",
    .summary = "Correlates with three weights along x",
    .params = (const clf_param[]){{"weights", CLF_PARAM_FLOAT_LIST, "three", "0.25,0.25,0.5"},
                                  CLF_BORDER_PARAMS,
                                  {0}},
    .inputs = (const clf_port[]){{"in", "the image", .max_channels = 8}, {0}},
    .configure = configure_smear,
    .variants = (const clf_variant[]){{"first", record_smear, true, true},
                                      {"second", record_smear, true, true},
                                      {0}},
    .tunables = (const clf_tunable[]){{"group", "work-items", {16, 32}}, {0}},
    .reference = reference_smear,
    .examples = (const clf_example[]){{""}, {"weights=0.5,0,0.5", .rank = 3}, {0}},
};

static const clf_filter gain = {
    .name = "gain",
    .summary = "Multiplies",
    .params = (const clf_param[]){{"by", CLF_PARAM_FLOAT, "the factor", "2"}, {0}},
    .pointwise = "gain.cl",
};

static void configure_twice(clf_stage *stage)
{
    const clf_arg by = {.name = "by", .numbers = (const double[]){3}};
    const clf_node once = clf_add_stage(stage, "gain", stage->in[0]->node, &by, 1);
    clf_forward(stage, 0, clf_add_stage(stage, "gain", once, NULL, 0));
}

static const clf_filter twice = {
    .name = "twice", .summary = "Multiplies by 3, then by 2", .configure = configure_twice};

CLF_PLUGIN(&smear, &gain, &twice);
