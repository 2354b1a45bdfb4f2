/* Filters with the mistakes that clfilter-check must catch without a C reference, in a further
 * input or output, in 32-bit integers or in a reduction. Each example makes one of them. */
#include <clfilter/plugin.h>

#include "careless.h"

static const int64_t no_halo[CLF_AXES];

static const clf_param fault_param[] = {
    {"fault", CLF_PARAM_CHOICE, "the mistake to make", "none", .choices = FAULT_NAMES}, {0}};

static int fault_of(const clf_stage *stage)
{
    return (int)clf_number(stage, "fault");
}

static void launch(clf_builder *builder, const char *function, const clf_operand *operands)
{
    const clf_kernel kernel = {.source = "careless.cl",
                               .function = function,
                               .operands = operands,
                               .stores = CLF_STORES_SAMPLES};
    clf_launch(builder, &kernel);
}

static void launch_plain(clf_builder *builder, const char *function)
{
    launch(builder, function,
           CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*builder->out[0]),
                        CLF_INT(fault_of(builder->stage))));
}

/* ---- stretch: no reference, and a reach that is a box or a scale -------------------------- */

static clf_box doubled_box(const void *context, const clf_box *out)
{
    clf_box in = *out;
    in.origin[CLF_X] *= 2;
    in.extent[CLF_X] = 2 * out->extent[CLF_X] + *(const int64_t *)context;
    return in;
}

/* Each output is the largest of three samples, and so looks one beyond its own two. */
static void configure_stretch(clf_stage *stage)
{
    static const int64_t beyond[] = {1, 0};
    const int fault = fault_of(stage);
    stage->out[0]->extent[CLF_X] = clf_div_up(stage->in[0]->extent[CLF_X], 2);
    if (fault == SCALED_REACH) {
        clf_set_window(stage, 0, no_halo, (clf_border){0});
        stage->reach[0]->step[CLF_X] = 2;
    } else {
        clf_set_box_reach(stage, 0, doubled_box, &beyond[fault == BOX_REACH]);
    }
}

static void record_stretch(clf_builder *builder)
{
    launch_plain(builder, "stretch");
}

static const clf_filter stretch = {
    .name = "stretch",
    .summary = "Halves the width by taking maxima",
    .params = fault_param,
    .inputs = (const clf_port[]){{"in", .types = CLF_TYPE_BIT(CLF_F32)}, {0}},
    .configure = configure_stretch,
    .record = record_stretch,
    .examples = (const clf_example[]){{"fault=none"},
                                      {"fault=box_reach"},
                                      {"fault=scaled_reach"},
                                      {"fault=unwritten"},
                                      {"fault=overread"},
                                      {"fault=fusion"},
                                      {0}},
};

/* ---- pair: ports with limits, and two outputs --------------------------------------------- */

static void configure_pair(clf_stage *stage)
{
    for (int port = 0; port < 3; port++) {
        const bool is_too_small = port == 2 && fault_of(stage) == SIDE_HALO;
        clf_set_window(stage, port, (const int64_t[CLF_AXES]){!is_too_small}, (clf_border){0});
    }
}

static void record_pair(clf_builder *builder)
{
    launch(builder, "pair",
           CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*builder->in[1]),
                        CLF_VIEW(*builder->in[2]), CLF_VIEW(*builder->out[0]),
                        CLF_VIEW(*builder->out[1]), CLF_INT(fault_of(builder->stage))));
}

static void pair_reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    (void)stage;
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        clf_site next = clf_array_site(out, i);
        next.at[CLF_X]++;
        next.channel = 0;
        for (int port = 0; port < 2; port++)
            out[port].samples[i] =
                in->samples[i] + clf_array_read(&in[port + 1], next, (clf_border){CLF_NEAREST});
    }
}

/* No image that clfilter-check usually makes would suit these ports. */
static const clf_filter pair = {
    .name = "pair",
    .summary = "Adds the next column of each of two further inputs",
    .params = fault_param,
    .inputs = (const clf_port[]){{"in", .types = CLF_TYPE_BIT(CLF_F32), .min_channels = 5,
                                  .max_channels = 6},
                                 {"b", .types = CLF_TYPE_BIT(CLF_U8), .max_channels = 1},
                                 {"c", .types = CLF_TYPE_BIT(CLF_F16), .max_channels = 1},
                                 {0}},
    .outputs = (const clf_port[]){{"with_b"}, {"with_c"}, {0}},
    .configure = configure_pair,
    .record = record_pair,
    .reference = pair_reference,
    .examples = (const clf_example[]){{"b=@side c=@side"},
                                      {"b=@side c=@side fault=side_halo"},
                                      {"b=@side c=@side fault=second_output"},
                                      {0}},
};

/* ---- relay: 32-bit integers, and a range of samples --------------------------------------- */

static void configure_relay(clf_stage *stage)
{
    clf_set_window(stage, 0, no_halo, (clf_border){0});
}

static void record_relay(clf_builder *builder)
{
    launch_plain(builder, "relay");
}

static void relay_reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    (void)stage;
    for (int64_t i = 0; i < clf_array_count(out); i++)
        out->samples[i] = in->samples[i];
}

static const clf_filter relay = {
    .name = "relay",
    .summary = "Copies integers",
    .params = fault_param,
    .inputs = (const clf_port[]){{"in", .types = CLF_TYPE_BIT(CLF_I32)}, {0}},
    .configure = configure_relay,
    .record = record_relay,
    .reference = relay_reference,
    .examples =
        (const clf_example[]){{"fault=none"},
                              {"fault=through_float"},
                              {"fault=through_float", .min_sample = -1e6, .max_sample = 1e7},
                              {0}},
};

/* ---- total: a reduction ------------------------------------------------------------------- */

static void merge_totals(const void *state, void *total, const void *part, size_t count)
{
    const int *fault = state;
    for (size_t i = 0; i < count; i++)
        ((float *)total)[i] += *fault == MERGE ? 0 : ((const float *)part)[i];
}

static void configure_total(clf_stage *stage)
{
    int *fault = stage->state = clf_allocate(stage, 1, sizeof *fault);
    if (fault)
        *fault = fault_of(stage);
    stage->out[0]->extent[CLF_X] = stage->out[0]->extent[CLF_Y] = 1;
    clf_set_reduction(stage, (const bool[CLF_AXES]){true, true}, merge_totals);
}

static void record_total(clf_builder *builder)
{
    launch_plain(builder, "total");
}

static const clf_filter total = {
    .name = "total",
    .summary = "Sums each slice",
    .params = fault_param,
    .inputs = (const clf_port[]){{"in", .types = CLF_TYPE_BIT(CLF_F32)}, {0}},
    .configure = configure_total,
    .record = record_total,
    .examples = (const clf_example[]){{"fault=none"}, {"fault=merge"}, {0}},
};

CLF_PLUGIN(&stretch, &pair, &relay, &total);
