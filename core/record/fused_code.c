/* Writes the OpenCL C that applies a task's steps, and packs the numbers that they take.
 *
 * The store functions of cl/image.cl call clf_apply_steps, which is written here. Parameters are
 * not part of the text, so a new value needs no new program. They travel as 32-bit words instead.
 *
 * The steps may come from any plugins, and meet the task's own source in one program. So they go
 * before that source, out of reach of its macros. The two names that each step's source defines,
 * NAME and NAME_params, are replaced by numbered ones that cannot clash.
 */
#include "internal.h"

#include <inttypes.h>

/* These words come before those of the first step: the number 1, and the output's extents. */
enum { WORD_ONE, WORD_EXTENT, SHARED_WORDS = WORD_EXTENT + CLF_AXES };

enum { MAX_UNROLLED_CHANNELS = 4 };

/* Returns the C type in which a pointwise function gets a parameter. Returns NULL for text and for
 * lists, which the function does not get. */
static const char *field_type(const clf_param *param)
{
    return param->type == CLF_PARAM_FLOAT    ? "float"
           : param->type <= CLF_PARAM_CHOICE ? "int"
                                             : NULL;
}

int stage_word_count(const stage *s)
{
    int words = (int)s->number_count;
    for (int i = 0; i < s->filter->param_count; i++)
        words += field_type(&s->filter->about.params[i]) != NULL;
    return words;
}

int task_word_count(const task *t)
{
    int words = SHARED_WORDS;
    for (int i = 0; i < t->step_count; i++)
        words += stage_word_count(t->steps[i].stage);
    return words;
}

bool steps_mix_channels(const task *t)
{
    bool mix = false;
    for (int i = 0; i < t->step_count; i++)
        mix |= t->steps[i].stage->filter->about.mixes_channels;
    return mix;
}

clf_memory pack_step_words(clf_builder *builder, const task *t)
{
    clf_memory memory;
    union {
        float real;
        int32_t integer;
    } *word = clf_constants(builder, (size_t)task_word_count(t) * sizeof *word, &memory);
    if (!word)
        return memory;
    word++->real = 1;
    for (int axis = 0; axis < CLF_AXES; axis++)
        word++->integer = (int32_t)t->ports.out[0]->shape.extent[axis];
    for (int k = 0; k < t->step_count; k++) {
        const stage *s = t->steps[k].stage;
        for (int i = 0; i < s->filter->param_count; i++) {
            const clf_param *param = &s->filter->about.params[i];
            if (param->type == CLF_PARAM_FLOAT)
                word++->real = (float)param_number(s, i, &t->numbers);
            else if (field_type(param))
                word++->integer = (int32_t)s->values[i].number;
        }
        for (size_t i = 0; i < s->number_count; i++)
            word++->real = s->numbers[i];
    }
    return memory;
}

/* Returns the step whose definition step `k` uses. Steps of one filter share the first one's,
 * unless the filter generates different code for each stage. */
static int defining_step(const task *t, int k)
{
    const stage *s = t->steps[k].stage;
    int first = s->generated ? k : 0;
    while (t->steps[first].stage->filter != s->filter)
        first++;
    return first;
}

/* Declares the struct of step `k`'s parameters, and includes the source that defines its function.
 */
static void write_definition(text *out, const stage *s, int k)
{
    const clf_filter *about = &s->filter->about;
    text_format(out, "#define %s clf_step%d\n#define %s_params clf_params%d\ntypedef struct {\n",
                about->name, k, about->name, k);
    for (const clf_param *param = about->params; param->name; param++)
        if (field_type(param))
            text_format(out, "    %s %s;\n", field_type(param), param->name);
    for (const clf_port *port = about->inputs + 1; port->name; port++)
        text_format(out, "    float %s;\n", port->name);
    text_format(out, "    int clf_channel, clf_channels;\n    int3 clf_position, clf_extent;\n");
    if (s->number_count)
        text_format(out, "    float clf_numbers[%zu];\n", s->number_count);
    text_format(out, "} %s_params;\n#include \"%s\" from %d\n", about->name, about->pointwise,
                k + 1);
    if (s->generated)
        text_format(out, "#line 1 \"generated\"\n%s\n", s->generated);
    text_format(out, "#undef %s\n#undef %s_params\n", about->name, about->name);
}

/* Writes the expression that loads a side input, which may have one channel for all of the
 * output's, and one sample for a whole axis. */
static void write_side_load(text *out, int side, const node *image, const node *output)
{
    const bool has_all_channels = image->shape.channels == output->shape.channels;
    const char *sample = has_all_channels ? "at.x + i" : "x";
    if (is_broadcast_along(image, output, CLF_X))
        sample = has_all_channels ? "channel + i" : "0";
    text_format(out, "clf_load(s->side%d, clf_index(s->side%d, %s, %s, %s))", side, side, sample,
                is_broadcast_along(image, output, CLF_Y) ? "0" : "at.y",
                is_broadcast_along(image, output, CLF_Z) ? "0" : "at.z");
}

/* Writes the expression for the value at one of a step's input ports. */
static void write_input(text *out, const task *t, const fused_step *step, int port)
{
    const node *image = step->stage->ports.in[port];
    const int side = step->task_ports[port];
    if (!image)
        text_format(out, "0");
    else if (side == RUNNING_VALUE)
        text_format(out, "values[i]");
    else
        write_side_load(out, side, image, t->ports.out[0]);
}

/* Writes the code that fills the struct that write_definition declares. `*word` is the step's first
 * word, and moves on to that of the next step. The numbers are assigned one by one, because Mesa
 * would keep the struct in memory if its array had an initialiser. */
static void write_params(text *out, const task *t, const fused_step *step, int *word)
{
    const stage *s = step->stage;
    text_format(out, "{");
    for (const clf_param *param = s->filter->about.params; param->name; param++)
        if (field_type(param))
            text_format(out, "as_%s(s->words[%d]), ", field_type(param), (*word)++);
    for (int port = 1; port < s->filter->input_count; port++) {
        write_input(out, t, step, port);
        text_format(out, ", ");
    }
    text_format(out, "channel + i, channels, position, extent};\n");
    for (size_t i = 0; i < s->number_count; i++)
        text_format(out, "        params.clf_numbers[%zu] = s->words[%d];\n", i, (*word)++);
}

/* Rounds the values as storing them in the previous stage's type would, so that fusion changes no
 * result. Floats are multiplied by a 1 that the compiler cannot see. That keeps it from joining two
 * stages' arithmetic in one fused multiply-add, which would round differently. */
static void write_rounding(text *out, clf_type type)
{
    text_format(out, "    CLF_UNROLL\n    for (int i = 0; i < count; i++)\n");
    if (type == CLF_F32)
        text_format(out, "        values[i] *= s->words[%d];\n", WORD_ONE);
    else
        text_format(out, "        values[i] = clf_rounded(%d, values[i]);\n", type);
}

/* Opens a loop of `i` up to `count`, which is 1 or the number of channels. Mesa unrolls a long step
 * only if the loop has a bound that is a constant expression, and a pixel must stay in registers.
 */
static void write_loop(text *out, const char *count, int64_t channels)
{
    text_format(out,
                "#if CLF_MESA && %d\n    CLF_UNROLLED_FOR (i, %" PRId64 ") if (i < %s)\n#else\n"
                "    CLF_UNROLL for (int i = 0; i < %s; i++)\n#endif\n    {\n",
                channels <= MAX_UNROLLED_CHANNELS, channels, count, count);
}

/* Writes the loop that applies step `k` to the `count` values that are being stored. */
static void write_call(text *out, const task *t, int k, int *word)
{
    const fused_step *step = &t->steps[k];
    const bool mixes = step->stage->filter->about.mixes_channels;
    const stage *previous = k ? t->steps[k - 1].stage : t->stage;
    if (previous != step->stage)
        write_rounding(out, previous->ports.out[0]->shape.type);
    write_loop(out, mixes ? "1" : "count", t->ports.out[0]->shape.channels);
    text_format(out, "        clf_params%d params = ", defining_step(t, k));
    write_params(out, t, step, word);
    text_format(out, "        %sclf_step%d(", mixes ? "" : "values[i] = ", defining_step(t, k));
    if (mixes)
        text_format(out, "values");
    else
        write_input(out, t, step, 0);
    text_format(out, ", params);\n    }\n");
}

void write_steps(text *out, const task *t)
{
    for (int k = 0; k < t->step_count; k++)
        if (defining_step(t, k) == k)
            write_definition(out, t->steps[k].stage, k);
    text_format(out, "#line 1 \"fused stages\"\n"
                     "struct clf_steps {\n    const float *words;\n");
    for (int port = first_side_port(t); port < t->ports.input_count; port++)
        if (t->ports.in[port])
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
        t->ports.out[0]->shape.channels, WORD_EXTENT + CLF_X, WORD_EXTENT + CLF_Y,
        WORD_EXTENT + CLF_Z);
    for (int k = 0, word = SHARED_WORDS; k < t->step_count; k++)
        write_call(out, t, k, &word);
    text_format(out, "}\n");
}
