/* `threshold`. With a given value it is a pointwise filter. Otherwise it adds the stages that
 * choose a threshold and apply it. */
#include "statistics.h"

#include <math.h>

static bool has_value(const clf_stage *stage)
{
    return clf_param_value(stage, "value")->given;
}

static void configure(clf_stage *stage)
{
    const clf_shape *image = stage->in[0];
    const clf_value *method = clf_param_value(stage, "method");
    stage->out[0]->type = CLF_U8;
    drop_sample_units(stage);
    if (has_value(stage)) {
        if (!method->is_default)
            clf_fail(stage, CLF_ERROR_USAGE, "give either value or method, not both");
        return;
    }
    const clf_arg args[] = {pass_on(stage, "per_channel"),
                            {.name = "method", .text = method->text}};
    const bool stays_on_device = method->number == METHOD_OTSU && has_otsu_kernels(image->type);
    forward_levels(stage,
                   stays_on_device
                       ? clf_add_stage(stage, threshold_otsu_filter.name, image->node, args, 1)
                       : clf_add_stage(stage, threshold_find_filter.name, image->node, args, 2),
                   true);
}

static double choose_from_samples(const clf_stage *stage, const clf_array *in, int64_t population)
{
    const clf_type type = stage->in[0]->type;
    distribution d;
    if (!sort_population(stage, in, population, false, &d))
        return NAN;
    const double span = d.size ? d.atoms[d.size - 1].value - d.atoms[0].value : 0;
    const double threshold = check_integer_span(stage, type, span)
                                 ? find_threshold(stage, (int)clf_number(stage, "method"), type, &d)
                                 : NAN;
    free_distribution(&d);
    return threshold;
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const int64_t populations = count_populations(stage, stage->in[0]);
    for (int64_t population = 0; population < populations; population++) {
        const double threshold = has_value(stage) ? (float)clf_number(stage, "value")
                                                  : choose_from_samples(stage, in, population);
        for (int64_t i = population; i < clf_array_count(in); i += populations)
            out->samples[i] =
                (has_value(stage) ? (float)in->samples[i] : in->samples[i]) > threshold;
    }
}

const clf_filter threshold_filter = {
    .name = "threshold",
    .summary = "Gives 1 where a sample is above a threshold, and otherwise 0",
    .notes =
        "The result is u8. Without `value`, the threshold is chosen as scikit-image does it, "
        "and told in a note. Integers get a bin for each value, so 32-bit ones must span at "
        "most 65536 values. Floats get 256 bins, except with `li`, which resolves f32 to 2^-26 "
        "of the samples' range. NaN and infinite samples take no part in the choice, and NaN "
        "gives 0. A flat image gives 0 everywhere. `value` and the samples are compared as f32.",
    .params = (const clf_param[]){{.name = "value",
                                   .type = CLF_PARAM_FLOAT,
                                   .help = "the threshold, in the samples' units",
                                   .optional = true,
                                   .flags = CLF_PARAM_VARIES},
                                  {.name = "method",
                                   .type = CLF_PARAM_CHOICE,
                                   .help = "how to choose the threshold if no value is given",
                                   .fallback = "otsu",
                                   .choices = METHOD_CHOICES},
                                  PER_CHANNEL_PARAM,
                                  {0}},
    .inputs = (const clf_port[]){IMAGE_PORT, {0}},
    .configure = configure,
    .pointwise = "threshold.cl",
    .reference = reference,
    .examples = (const clf_example[]){{.args = "method=li", .max_sample = 250},
                                      {.args = "", .max_sample = 250},
                                      {.args = "method=triangle", .rank = 3, .max_sample = 250},
                                      {.args = "value=100", .max_sample = 250},
                                      {.args = "per_channel=false", .max_sample = 250},
                                      {0}},
};
