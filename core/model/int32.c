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

const node *find_conversion(const model_builder *b, const node *image)
{
    for (size_t i = 0; i < b->stages.count; i++) {
        const stage *earlier = b->stages.at[i];
        if (earlier->filter == &conversion_filter && earlier->ports.in[0] == image)
            return earlier->ports.out[0];
    }
    return NULL;
}

call bind_conversion(const node *image)
{
    return (call){.filter = &conversion_filter, .inputs = {image->shape.node}};
}

/* Returns whether an image holds the 32-bit integers of an input, which stages may have moved. */
static bool descends_exactly(const node *image, const node *input)
{
    while (image && image->producer && clf_type_is_int32(image->shape.type))
        image = image->producer->ports.in[0];
    return image && image == input && clf_type_is_int32(input->shape.type);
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
