/* A filter with the mistakes that clfilter-check must catch. Each example makes one of them. */
#include <clfilter/plugin.h>

enum { NONE, HALO, WRAP, RESULT, UNWRITTEN, OVERREAD, OVERRUN, VARIANT, SYNTAX, ROUNDING, ORIGIN };

static int fault_of(const clf_stage *stage)
{
    return (int)clf_number(stage, "fault");
}

static void configure(clf_stage *stage)
{
    const int64_t halo[CLF_AXES] = {fault_of(stage) == HALO ? 1 : 2};
    clf_set_window(stage, 0, halo, clf_stage_border(stage));
    stage->reach[0]->wraps &= fault_of(stage) != WRAP;
}

static void launch(clf_builder *builder, int fault)
{
    const clf_border border = clf_stage_border(builder->stage);
    clf_launch(builder,
               &(clf_kernel){
                   .source = "faulty.cl",
                   .function = "faulty",
                   .operands = CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*builder->out[0]),
                                            CLF_BORDER(border), CLF_INT(fault)),
                   .defines = fault == SYNTAX ? CLF_DEFINES({"sum", 1}) : NULL,
               });
}

static void record(clf_builder *builder)
{
    launch(builder, fault_of(builder->stage));
}

static void record_other(clf_builder *builder)
{
    const int fault = fault_of(builder->stage);
    launch(builder, fault == VARIANT ? RESULT : fault == SYNTAX ? SYNTAX : NONE);
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        for (int offset = -2; offset <= 2; offset += 2) {
            clf_site site = clf_array_site(out, i);
            site.at[CLF_X] += offset;
            out->samples[i] += clf_array_read(in, site, clf_stage_border(stage)) / 3;
        }
    }
}

static const clf_filter faulty = {
    .name = "faulty",
    .summary = "Takes a mean, wrongly",
    .params =
        (const clf_param[]){
            {.name = "fault",
             .type = CLF_PARAM_CHOICE,
             .help = "the mistake to make",
             .choices =
                 "none|halo|wrap|result|unwritten|overread|overrun|variant|syntax|rounding|origin"},
            CLF_BORDER_PARAMS,
            {0},
        },
    .configure = configure,
    .variants = (const clf_variant[]){{"usual", record}, {"other", record_other}, {0}},
    .reference = reference,
    .examples = (const clf_example[]){{"fault=none"},
                                      {"fault=halo"},
                                      {"fault=wrap"},
                                      {"fault=result"},
                                      {"fault=unwritten"},
                                      {"fault=overread"},
                                      {"fault=overrun"},
                                      {"fault=variant"},
                                      {"fault=syntax"},
                                      {"fault=rounding"},
                                      {"fault=origin"},
                                      {0}},
};

static void configure_wary(clf_stage *stage)
{
    configure(stage);
    clf_warn(stage, "this may not be what you meant");
}

static const clf_filter wary = {
    .name = "wary",
    .summary = "Takes the same mean rightly, and warns, which is no mistake",
    .params =
        (const clf_param[]){{"fault", CLF_PARAM_CHOICE, "no mistake", "none", .choices = "none"},
                            CLF_BORDER_PARAMS,
                            {0}},
    .configure = configure_wary,
    .record = record,
    .reference = reference,
    .examples = (const clf_example[]){{"fault=none"}, {0}},
};

CLF_PLUGIN(&faulty, &wary);
