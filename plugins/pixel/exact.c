/* What `crop` and `convert` share for 32-bit integers.
 *
 * Both filters are pointwise, and a pointwise function gets a float, which would round such
 * samples. So each has an internal twin with the same parameters, whose kernel works in integers.
 */
#include "pixel.h"

enum { MAX_TWIN_PARAMS = 8 };

void forward_to_twin(clf_stage *stage, const clf_filter *twin)
{
    clf_arg args[MAX_TWIN_PARAMS];
    size_t count = 0;
    for (const clf_param *param = twin->params; param->name; param++) {
        const clf_value *value = clf_param_value(stage, param->name);
        if (value->given && param->type == CLF_PARAM_CHOICE)
            args[count++] = (clf_arg){param->name, .text = value->text};
        else if (value->given)
            args[count++] = (clf_arg){param->name, .numbers = &value->number};
    }
    clf_forward(stage, 0, clf_add_stage(stage, twin->name, stage->in[0]->node, args, count));
}

void launch_integer_map(clf_builder *builder, int64_t scale, int64_t offset)
{
    clf_memory table;
    int64_t *terms = clf_constants(builder, 2 * sizeof *terms, &table);
    if (!terms)
        return;
    terms[0] = scale;
    terms[1] = offset;
    const clf_kernel kernel = {
        .source = "exact.cl",
        .function = "map_integers",
        .operands =
            CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*builder->out[0]), CLF_MEMORY(table)),
        .defines = CLF_DEFINES({"IS_SCALED", scale != 1 || offset != 0}),
        .stores = CLF_STORES_SAMPLES,
    };
    clf_launch(builder, &kernel);
}
