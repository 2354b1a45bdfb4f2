/* Filters whose parameters take numbers that change from run to run. */
#include <clfilter/plugin.h>

enum { TABLE_VALUE = 3 };

static void amplify_reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    for (int64_t i = 0; i < clf_array_count(out); i++)
        out->samples[i] = in->samples[i] * clf_number(stage, "gain");
}

static const clf_filter amplify = {
    .name = "amplify",
    .summary = "Multiplies by a gain, as a pointwise filter that needs no flag for it to vary",
    .params = (const clf_param[]){{"gain", CLF_PARAM_FLOAT, "the gain", .max = 100}, {0}},
    .pointwise = "varying_amplify.cl",
    .reference = amplify_reference,
};

static void configure_lift(clf_stage *stage)
{
    clf_set_window(stage, 0, (int64_t[]){0, 0, 0}, (clf_border){0});
}

/* The note lets a test count how often the table is filled. */
static void record_lift(clf_builder *b)
{
    clf_memory memory;
    float *table = clf_table(b, 0, sizeof *table, &memory);
    if (table) {
        clf_note(b->stage, "filling");
        *table = TABLE_VALUE;
    }
    clf_launch(
        b, &(clf_kernel){
               .source = "varying.cl",
               .function = "lift",
               .operands = CLF_OPERANDS(CLF_VIEW(*b->in[0]), CLF_VIEW(*b->out[0]),
                                        CLF_MEMORY(memory), CLF_FLOAT(clf_number(b->stage, "by"))),
           });
}

static void lift_reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    for (int64_t i = 0; i < clf_array_count(out); i++)
        out->samples[i] = in->samples[i] + TABLE_VALUE * clf_number(stage, "by");
}

static const clf_filter lift = {
    .name = "lift",
    .summary = "Adds three times a number, with a kernel of its own and a table",
    .params =
        (const clf_param[]){{"by", CLF_PARAM_FLOAT, "a number", .flags = CLF_PARAM_VARIES}, {0}},
    .configure = configure_lift,
    .record = record_lift,
    .reference = lift_reference,
};

static void configure_small_lift(clf_stage *stage)
{
    const clf_node node = clf_param_node(stage, "by");
    const clf_arg by = {"by", .numbers = node ? NULL : clf_param_value(stage, "by")->list,
                        .image = node};
    clf_forward(stage, 0, clf_add_stage(stage, "lift", stage->in[0]->node, &by, 1));
}

static const clf_filter small_lift = {
    .name = "small_lift",
    .summary = "Passes its number on to `lift`, but allows less",
    .params =
        (const clf_param[]){
            {"by", CLF_PARAM_FLOAT, "a number", .max = 10, .flags = CLF_PARAM_VARIES}, {0}},
    .configure = configure_small_lift,
};

CLF_PLUGIN(&amplify, &lift, &small_lift);
