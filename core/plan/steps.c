/* Writes the OpenCL C of a stage's steps, as cl/fusion.cl calls it, and packs their numbers.
 *
 * Steps come from any plugins, and meet the host's source in one program. So they go before it,
 * out of reach of its macros, and each filter's two names are replaced by ones that cannot clash.
 */
#include "plan.h"

#include <inttypes.h>

enum { GPU_GROUP = 128, GPU_SAMPLES = 8, GPU_PIXELS = 4, CPU_SAMPLES = 1 << 15 };

/* The words that come before the first step's. */
enum { ONE, EXTENT, SHARED_WORDS = EXTENT + CLF_AXES };

/* The C type in which a pointwise function gets a parameter, or NULL if it does not get it. */
static const char *field_type(const clf_param *param)
{
    return param->type == CLF_PARAM_FLOAT    ? "float"
           : param->type <= CLF_PARAM_CHOICE ? "int"
                                             : NULL;
}

int stage_words(const stage *s)
{
    int words = (int)s->api.number_count;
    for (int i = 0; i < s->filter->param_count; i++)
        words += field_type(&s->filter->about.params[i]) != NULL;
    return words;
}

int steps_words(const stage *host)
{
    int words = SHARED_WORDS;
    for (int i = 0; i < host->step_count; i++)
        words += stage_words(host->steps[i].stage);
    return words;
}

bool steps_mix_channels(const stage *host)
{
    bool mix = false;
    for (int i = 0; i < host->step_count; i++)
        mix |= host->steps[i].stage->filter->about.mixes_channels;
    return mix;
}

int first_side_port(const stage *host)
{
    return host->filter->about.pointwise ? 1 : host->filter->input_count;
}

clf_memory steps_pack(clf_builder *builder, const stage *host)
{
    clf_memory memory;
    union {
        float real;
        int32_t integer;
    } *word = clf_constants(builder, (size_t)steps_words(host) * sizeof *word, &memory);
    if (!word)
        return memory;
    word++->real = 1;
    for (int axis = 0; axis < CLF_AXES; axis++)
        word++->integer = (int32_t)host->out[0]->shape.extent[axis];
    for (int k = 0; k < host->step_count; k++) {
        const stage *s = host->steps[k].stage;
        for (int i = 0; i < s->filter->param_count; i++) {
            const clf_param *param = &s->filter->about.params[i];
            if (param->type == CLF_PARAM_FLOAT)
                word++->real = (float)s->values[i].number;
            else if (field_type(param))
                word++->integer = (int32_t)s->values[i].number;
        }
        for (size_t i = 0; i < s->api.number_count; i++)
            word++->real = s->api.numbers[i];
    }
    return memory;
}

/* The first step with the same code as step `k`. */
static int definer(const stage *host, int k)
{
    const stage *s = host->steps[k].stage;
    int first = s->api.generated ? k : 0;
    while (host->steps[first].stage->filter != s->filter)
        first++;
    return first;
}

static void write_definition(text *out, const stage *s, int k)
{
    const clf_filter *about = &s->filter->about;
    text_format(out, "#define %s clf_step%d\n#define %s_params clf_params%d\ntypedef struct {\n",
                about->name, k, about->name, k);
    for (const clf_param *param = about->params; param->name; param++)
        if (field_type(param))
            text_format(out, "    %s %s;\n", field_type(param), param->name);
    if (s->api.number_count)
        text_format(out, "    float clf_numbers[%zu];\n", s->api.number_count);
    for (const clf_port *port = about->inputs + 1; port->name; port++)
        text_format(out, "    float %s;\n", port->name);
    text_format(out,
                "    int clf_channel, clf_channels;\n    int3 clf_position, clf_extent;\n"
                "} %s_params;\n#include \"%s\" from %d\n",
                about->name, about->pointwise, k + 1);
    if (s->api.generated)
        text_format(out, "#line 1 \"generated\"\n%s\n", s->api.generated);
    text_format(out, "#undef %s\n#undef %s_params\n", about->name, about->name);
}

static void write_input(text *out, const stage *host, const fused_step *one, int port)
{
    const node *image = one->stage->in[port];
    const int side = one->ports[port];
    if (!image)
        text_format(out, "0");
    else if (side == RUNNING_VALUE)
        text_format(out, "values[i]");
    else
        text_format(out, "clf_load(s->side%d, clf_index(s->side%d, %s, at.y, at.z))", side, side,
                    image->shape.channels == host->out[0]->shape.channels ? "at.x + i" : "x");
}

/* The initialiser of the struct that write_definition declares. */
static void write_params(text *out, const stage *host, const fused_step *one, int *word)
{
    const stage *s = one->stage;
    text_format(out, "{");
    for (const clf_param *param = s->filter->about.params; param->name; param++)
        if (field_type(param))
            text_format(out, "as_%s(s->words[%d]), ", field_type(param), (*word)++);
    for (size_t i = 0; i < s->api.number_count; i++)
        text_format(out, "%ss->words[%d]%s, ", i ? "" : "{", (*word)++,
                    i + 1 == s->api.number_count ? "}" : "");
    for (int port = 1; port < s->filter->input_count; port++) {
        write_input(out, host, one, port);
        text_format(out, ", ");
    }
    text_format(out, "channel + i, channels, position, extent}");
}

/* Multiplying by a 1 that the compiler cannot see keeps it from making one fused multiply-add of
 * two stages, which would round differently. */
static void write_rounding(text *out, clf_type type)
{
    text_format(out, "    CLF_UNROLL\n    for (int i = 0; i < count; i++)\n");
    if (type == CLF_F32)
        text_format(out, "        values[i] *= s->words[%d];\n", ONE);
    else
        text_format(out, "        values[i] = clf_rounded(%d, values[i]);\n", type);
}

static void write_call(text *out, const stage *host, int k, int *word)
{
    const fused_step *one = &host->steps[k];
    const bool mixes = one->stage->filter->about.mixes_channels;
    const stage *before = k ? host->steps[k - 1].stage : host;
    if (before != one->stage)
        write_rounding(out, before->own_result->shape.type);
    text_format(out, "    CLF_UNROLL\n    for (int i = 0; i < %s; i++) {\n", mixes ? "1" : "count");
    text_format(out, "        const clf_params%d params = ", definer(host, k));
    write_params(out, host, one, word);
    text_format(out, ";\n        %sclf_step%d(", mixes ? "" : "values[i] = ", definer(host, k));
    if (mixes)
        text_format(out, "values");
    else
        write_input(out, host, one, 0);
    text_format(out, ", params);\n    }\n");
}

void write_steps(text *out, const stage *host)
{
    for (int k = 0; k < host->step_count; k++)
        if (definer(host, k) == k)
            write_definition(out, host->steps[k].stage, k);
    text_format(out, "#line 1 \"fused stages\"\n"
                     "struct clf_steps {\n    const float *words;\n");
    for (int port = first_side_port(host); port < host->input_count; port++)
        if (host->in[port])
            text_format(out, "    clf_image side%d;\n", port);
    text_format(
        out,
        "};\nCLF_INLINE void clf_apply_steps(const struct clf_steps *s, int3 origin, int3 at, "
        "float *values, "
        "int count)\n{\n"
        "    const int channels = %" PRId64 ";\n"
        "    const int x = (uint)at.x / channels, channel = count > 1 ? 0 : (uint)at.x %% "
        "channels;\n"
        "    const int3 position = (int3)(origin.x + x, origin.y + at.y, origin.z + at.z);\n"
        "    const int3 extent = as_int3((float3)(s->words[%d], s->words[%d], s->words[%d]));\n",
        host->out[0]->shape.channels, EXTENT + CLF_X, EXTENT + CLF_Y, EXTENT + CLF_Z);
    for (int k = 0, word = SHARED_WORDS; k < host->step_count; k++)
        write_call(out, host, k, &word);
    text_format(out, "}\n");
}

void record_pointwise(clf_builder *builder, const stage *s)
{
    const clf_traits *traits = builder->traits;
    const clf_view *out = builder->out[0];
    const bool by_pixels = steps_mix_channels(s);
    const int64_t row = by_pixels ? out->box.extent[CLF_X] : clf_row_samples(out);
    const int lanes = by_pixels ? 1 : traits->lanes;
    const int group = traits->is_cpu ? 1 : (int)clf_min(GPU_GROUP, (int64_t)traits->max_group_size);
    const int steps = traits->is_cpu ? CPU_SAMPLES / lanes : by_pixels ? GPU_PIXELS : GPU_SAMPLES;
    const int64_t rows = traits->is_cpu ? clf_div_up(CPU_SAMPLES, row) : 1;
    clf_launch(
        builder,
        &(clf_kernel){
            .source = "pointwise.cl",
            .function = by_pixels ? "pixelwise" : "pointwise",
            .operands = CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_VIEW(*out), CLF_INT(rows)),
            .defines = CLF_DEFINES({"CLF_LANES", lanes}, {"CLF_STEPS", steps},
                                   {"CLF_CHANNELS", by_pixels ? out->channels : 1}),
            .groups = {clf_div_up(row, (int64_t)group * steps * lanes),
                       clf_div_up(out->box.extent[CLF_Y], rows), out->box.extent[CLF_Z]},
            .group_size = {group},
            .stores = CLF_STORES_PIXELS,
        });
}
