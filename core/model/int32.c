/* Keeps 32-bit integers from those who have not asked for them.
 *
 * Plugins and hosts of release 1.0 have the sizes of five sample types compiled in, and would take
 * u32 and i32 for 2 bytes. So a port that does not list such a type gets the image as f32, and so
 * does a host that has not opted in. The conversion is a pointwise stage of the core's own, which
 * fuses with its neighbours as any other does.
 */
#include "internal.h"

static void configure(clf_stage *api)
{
    api->out[0]->type = CLF_F32;
}

static void reference(const clf_stage *api, const clf_array *in, const clf_array *out)
{
    (void)api;
    for (int64_t i = 0; i < clf_array_count(out); i++)
        out->samples[i] = in->samples[i];
}

/* The function has nothing to do, because loading the sample has made it a float. */
static const clf_source sources[] = {
    {"int32_to_f32.cl",
     "CLF_INLINE float int32_to_f32(float value, int32_to_f32_params p) { return value; }\n"},
    {0}};

static const filter conversion_filter = {
    .about = {.name = "int32_to_f32",
              .summary = "Rounds 32-bit integers to floats",
              .params = (const clf_param[]){{0}},
              .inputs = (const clf_port[]){{"in", "the integers", .types = CLF_ALL_TYPES}, {0}},
              .outputs = (const clf_port[]){{"out", "the floats"}, {0}},
              .configure = configure,
              .pointwise = "int32_to_f32.cl",
              .variants = (const clf_variant[]){{0}},
              .tunables = (const clf_tunable[]){{0}},
              .reference = reference,
              .examples = (const clf_example[]){{0}},
              .flags = CLF_FILTER_INTERNAL},
    .input_count = 1,
    .output_count = 1,
    .plugin = &(const clf_plugin_info){.kernel_size = sizeof(clf_kernel), .sources = sources},
};

clf_status hide_int32(model_builder *b, unsigned known_types, const node **image, clf_error *err)
{
    const clf_type type = (*image)->shape.type;
    if (!clf_type_is_int32(type) || (known_types & CLF_TYPE_BIT(type)))
        return CLF_OK;
    for (size_t i = 0; i < b->stages.count; i++) {
        const stage *earlier = b->stages.at[i];
        if (earlier->filter == &conversion_filter && earlier->ports.in[0] == *image) {
            *image = earlier->ports.out[0];
            return CLF_OK;
        }
    }
    const call use = {.filter = &conversion_filter, .inputs = {(*image)->shape.node}};
    const node *outputs[MAX_PORTS];
    CLF_TRY(add_stage(b, &use, outputs, err));
    *image = outputs[0];
    return CLF_OK;
}

clf_status hide_int32_from_ports(model_builder *b, call *use, clf_error *err)
{
    for (int port = 0; port < use->filter->input_count; port++) {
        if (!use->inputs[port])
            continue;
        const node *image = b->model->nodes.at[use->inputs[port] - 1];
        CLF_TRY(hide_int32(b, use->filter->about.inputs[port].types, &image, err));
        use->inputs[port] = image->shape.node;
    }
    return CLF_OK;
}

clf_status hide_int32_from_host(model_builder *b, clf_error *err)
{
    model *m = b->model;
    m->hides_int32 = b->options->hides_int32;
    for (size_t i = 0; i < m->input_count; i++)
        m->hides_int32 &= !clf_type_is_int32(m->inputs[i]->shape.type);
    for (size_t i = 0; m->hides_int32 && i < m->output_count; i++)
        CLF_TRY(hide_int32(b, 0, &m->outputs[i], err));
    return CLF_OK;
}

/* Returns whether an image holds the 32-bit integers of an input, which stages may have moved. */
static bool descends_exactly(const node *image, const node *input)
{
    while (image && image->producer && clf_type_is_int32(image->shape.type))
        image = image->producer->ports.in[0];
    return image == input && clf_type_is_int32(input->shape.type);
}

bool model_rounds_input(const model *m, size_t index)
{
    for (size_t i = 0; i < m->stages.count; i++) {
        const stage *s = m->stages.at[i];
        const bool uses_floats =
            s->filter->about.pointwise || clf_type_is_float(s->ports.out[0]->shape.type);
        for (int port = 0; uses_floats && port < s->ports.input_count; port++)
            if (descends_exactly(s->ports.in[port], m->inputs[index]))
                return true;
    }
    return false;
}
